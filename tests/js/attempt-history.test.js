import { deepStrictEqual, notStrictEqual, strictEqual } from "node:assert";
import fixture from "./fixtures/pronounce-storage.json" with { type: "json" };
import { createWordScore, installStorage } from "./helpers.js";
import {
  clearHistory,
  getCurrentLearnerId,
  listAllAttempts,
  listCurrentLearnerAttempts,
  listLearners,
  saveAttempt,
  selectLearner,
  setCurrentLearnerName,
} from "../../ui/js/pronounce/attempt-history.js";

// The fixture is a browser's storage as commit 4350039 wrote it.
const LIST_KEY = "pcb4ew";
const SECOND_LEARNER_ID = "mwa3xa8j";
const SUBSTITUTION = { phones: [{ ipa: "l" }, { ipa: "aɪ" }], correction: { position: 0, added_at: null } };

Deno.test("listLearners reads the pinned storage format, most recent first", () => {
  installStorage(fixture.pupil);
  deepStrictEqual(listLearners(), [
    { id: SECOND_LEARNER_ID, name: "Amani", lastPrompt: "light" },
    { id: "", name: "නිමල්", lastPrompt: "ice cream" },
  ]);
});

Deno.test("listCurrentLearnerAttempts omits the attempts of other learners", () => {
  installStorage(fixture.pupil);
  deepStrictEqual(listCurrentLearnerAttempts().map(({ score }) => score), [100]);
});

Deno.test("listCurrentLearnerAttempts gives attempts without a learner id to the first learner", () => {
  installStorage({ localStorage: { "sikia:attempts": '[{"word":"street","score":91}]' } });
  deepStrictEqual(listCurrentLearnerAttempts(), [{ word: "street", score: 91 }]);
  selectLearner(SECOND_LEARNER_ID);
  deepStrictEqual(listCurrentLearnerAttempts(), []);
});

Deno.test("saveAttempt and the learner setters write the pinned storage format", () => {
  installStorage();
  saveAttempt("Light", createWordScore(70, SUBSTITUTION), LIST_KEY);
  saveAttempt("ice cream", { score: 96, words: [createWordScore(95), createWordScore(97)] }, LIST_KEY);
  setCurrentLearnerName("නිමල්");
  selectLearner(SECOND_LEARNER_ID);
  saveAttempt("light", createWordScore(100), LIST_KEY);
  setCurrentLearnerName("Amani");
  const { "sikia:pronounce-language": _language, ...expectedEntries } = fixture.pupil.localStorage;
  deepStrictEqual({ ...localStorage }, expectedEntries);
});

Deno.test("saveAttempt records substitutions and stress errors, but not insertions", () => {
  installStorage();
  const words = [
    createWordScore(60, SUBSTITUTION),
    createWordScore(70, { ...SUBSTITUTION, correction: { position: 1, added_at: 2 } }),
    createWordScore(90, { stress: { expected: 1, heard: 0 } }),
    createWordScore(90, { stress: { expected: 1, heard: null } }),
  ];
  saveAttempt("a phrase", { score: 75, words }, LIST_KEY);
  deepStrictEqual(listAllAttempts()[0].missed, ["l", "stress"]);
});

Deno.test("saveAttempt drops the oldest attempt beyond 2000", () => {
  const attempts = Array.from({ length: 2000 }, (_, index) => ({ word: `word${index}`, score: 50 }));
  installStorage({ localStorage: { "sikia:attempts": JSON.stringify(attempts) } });
  saveAttempt("newest", createWordScore(90), LIST_KEY);
  const words = listAllAttempts().map(({ word }) => word);
  deepStrictEqual([words.length, words[0], words.at(-1)], [2000, "word1", "newest"]);
});

Deno.test("clearHistory deletes attempts and names, and selects a new learner", () => {
  installStorage(fixture.pupil);
  clearHistory();
  deepStrictEqual(listAllAttempts(), []);
  strictEqual(localStorage.getItem("sikia:learners-names"), null);
  notStrictEqual(getCurrentLearnerId(), SECOND_LEARNER_ID);
});
