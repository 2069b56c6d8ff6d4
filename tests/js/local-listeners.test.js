import { deepStrictEqual, strictEqual } from "node:assert";
import fixture from "./fixtures/listener-storage.json" with { type: "json" };
import { installStorage } from "./helpers.js";
import { DraftStore } from "../../ui/js/listening-test/draft-store.js";
import { formatListenerLabel, LocalListeners } from "../../ui/js/listening-test/local-listeners.js";

// The fixture is a browser's storage as commit 4350039 wrote it. Baraka paused, and then Amina started.
const baseUrl = `/l/${fixture.code}`;

function loadListeners(externalId = "") {
  installStorage(fixture.offline);
  return new LocalListeners(baseUrl, externalId);
}

Deno.test("LocalListeners.listAll reads the pinned storage format, latest first", () => {
  const labels = loadListeners().listAll().map((listener) => formatListenerLabel(listener, "en"));
  deepStrictEqual(labels, ["● Amina", "★ Baraka"]);
});

Deno.test("LocalListeners.getCurrent reads the pinned storage format", () => {
  const { nickname, done, total } = loadListeners().getCurrent();
  deepStrictEqual({ nickname, done, total }, { nickname: "Amina", done: 2, total: 4 });
});

Deno.test("LocalListeners.listAll hides the listeners of another crowd worker id", () => {
  deepStrictEqual(loadListeners("worker7").listAll(), []);
});

Deno.test("LocalListeners.saveAsCurrent gives a new listener an unused symbol", () => {
  const listeners = loadListeners();
  listeners.saveAsCurrent("new-token", {});
  strictEqual(listeners.getCurrent().mark, "▲");
});

Deno.test("LocalListeners.saveAsCurrent keeps the fields that it does not change", () => {
  const listeners = loadListeners();
  const listener = listeners.getCurrent();
  listeners.saveAsCurrent(listener.token, { done: 3 });
  deepStrictEqual(listeners.getCurrent(), { ...listener, done: 3 });
});

Deno.test("LocalListeners.markFinished does not restore a removed listener", () => {
  const listeners = loadListeners();
  listeners.markFinished("withdrawn-token");
  strictEqual(listeners.getByToken("withdrawn-token"), null);
});

for (const language of ["zulu", "zu_ZA", "isi Zulu", ""]) {
  Deno.test(`formatListenerLabel formats the start time when the language is "${language}"`, () => {
    const listener = { mark: "★", began: 0 };
    strictEqual(formatListenerLabel(listener, language), formatListenerLabel(listener, undefined));
  });
}

Deno.test("DraftStore.loadDraft reads the pinned storage format", () => {
  const draft = new DraftStore(baseUrl).loadDraft(loadListeners().getCurrent().token, 2);
  deepStrictEqual(draft, { responses: { naturalness: 5 }, comment: "", plays: { 1: 1 }, shares: { 1: 1 } });
});

Deno.test("DraftStore.removeAllDrafts keeps the drafts of other listeners", () => {
  const listDraftKeys = (storage) => Object.keys(storage).filter((key) => key.includes(":draft:"));
  new DraftStore(baseUrl).removeAllDrafts(loadListeners().getCurrent().token);
  deepStrictEqual(listDraftKeys(localStorage), listDraftKeys(fixture.afterWithdrawal.localStorage));
});
