import { deepStrictEqual, strictEqual } from "node:assert";
import { installStorage } from "./helpers.js";
import { DraftStore } from "../../ui/js/listening-test/draft-store.js";
import { distributePlayCount, TrialPlayback } from "../../ui/js/listening-test/trial-playback.js";
import { ApiError } from "../../ui/js/shared/api-error.js";

const MAX_PLAY_COUNT = 2;
const SLOT = 1;

/** Create the playback of a fake trial. `playError` rejects `audio.play`, and `clipError` rejects the download. */
function createPlayback({ playError = null, clipError = null, plays = {} } = {}) {
  const controller = {
    isVisible: true,
    sessionCheckCount: 0,
    audio: { play: () => playError ? Promise.reject(playError) : Promise.resolve() },
    stopAudio() {},
    getClipUrl: () => clipError ? Promise.reject(clipError) : Promise.resolve("blob:clip"),
    checkSessionEnded: () => controller.sessionCheckCount++,
  };
  controller.currentTrial = { controller, trialIndex: 0, handleStateChange() {} };
  const playback = new TrialPlayback(controller.currentTrial, MAX_PLAY_COUNT, false, { plays, shares: {} });
  return { playback, controller };
}

Deno.test("distributePlayCount gives the remainder to the first slots", () => {
  deepStrictEqual(distributePlayCount(4, [0, 1, 2]), { 0: 2, 1: 1, 2: 1 });
});

Deno.test("distributePlayCount omits slots with no plays", () => {
  deepStrictEqual(distributePlayCount(1, [1, 2]), { 1: 1 });
});

Deno.test("DraftStore.copyPlayCounts gives a retry the exact play counts, and nothing else", () => {
  installStorage();
  const drafts = new DraftStore("/l/code");
  drafts.saveDraft("a", 0, { responses: { preference: 1 }, comment: "text", plays: { 2: 2 }, shares: { 2: 1 } });
  drafts.copyPlayCounts("a", 0, 5);
  deepStrictEqual(drafts.loadDraft("a", 5, { 1: 1, 2: 1 }), {
    responses: {},
    comment: "",
    plays: { 2: 2 },
    shares: {},
  });
});

Deno.test("TrialPlayback.mergePlayCounts keeps the higher count of each slot", () => {
  const { playback } = createPlayback({ plays: { 1: 2, 2: 0 } });
  playback.mergePlayCounts({ 1: 1, 2: 1, 3: 1 });
  deepStrictEqual(playback.playCountBySlot, { 1: 2, 2: 1, 3: 1 });
});

Deno.test("TrialPlayback does not count a play that a decoding error cuts short", async () => {
  const { playback, controller } = createPlayback();
  await playback.playClip(SLOT);
  strictEqual(playback.countRemainingPlays(SLOT), MAX_PLAY_COUNT - 1);
  controller.audio.onerror();
  strictEqual(playback.countRemainingPlays(SLOT), MAX_PLAY_COUNT);
});

for (const [errorName, expectsFailure] of [["NotSupportedError", true], ["NotAllowedError", false]]) {
  Deno.test(`TrialPlayback.hasFailed is ${expectsFailure} after ${errorName}`, async () => {
    const { playback } = createPlayback({ playError: new DOMException("", errorName) });
    await playback.playClip(SLOT);
    strictEqual(playback.hasFailed, expectsFailure);
  });
}

Deno.test("TrialPlayback checks the session when the server refuses a clip", async () => {
  const { playback, controller } = createPlayback({ clipError: new ApiError(404, "There is no such trial.") });
  await playback.playClip(SLOT);
  strictEqual(controller.sessionCheckCount, 1);
});

Deno.test("TrialPlayback ignores a refused clip once another screen has replaced its trial", async () => {
  const { playback, controller } = createPlayback({ clipError: new ApiError(404, "There is no such trial.") });
  const pendingPlay = playback.playClip(SLOT);
  controller.currentTrial = null;
  await pendingPlay;
  strictEqual(controller.sessionCheckCount, 0);
});
