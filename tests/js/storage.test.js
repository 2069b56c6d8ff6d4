import { deepStrictEqual, strictEqual } from "node:assert";
import { FakeStorage } from "./helpers.js";
import { JsonStore } from "../../ui/js/shared/storage.js";

function createStore(entries) {
  const storage = new FakeStorage(entries);
  return { storage, store: new JsonStore(() => storage) };
}

Deno.test("JsonStore writes JSON to Web Storage", () => {
  const { storage, store } = createStore();
  store.set("key", { score: 4 });
  strictEqual(storage.getItem("key"), '{"score":4}');
  strictEqual(store.isPersistent(), true);
});

Deno.test("JsonStore.get returns null for an absent key", () => {
  strictEqual(createStore().store.get("key"), null);
});

Deno.test("JsonStore.listValues skips a value that is not JSON", () => {
  deepStrictEqual(createStore({ key1: '{"trunc', key2: "4" }).store.listValues("key"), [4]);
});

Deno.test("JsonStore.get returns the latest value when storage is full", () => {
  const { storage, store } = createStore({ key: '"old"' });
  storage.setFull(true);
  store.set("key", "new");
  strictEqual(store.get("key"), "new");
  strictEqual(store.isPersistent(), false);
});

Deno.test("JsonStore.listKeys lists a key once when storage is full", () => {
  const { storage, store } = createStore({ key: '"old"' });
  storage.setFull(true);
  store.set("key", "new");
  deepStrictEqual(store.listKeys(""), ["key"]);
});

Deno.test("JsonStore is persistent again after a later write succeeds", () => {
  const { storage, store } = createStore();
  storage.setFull(true);
  store.set("key", "unsaved");
  storage.setFull(false);
  store.set("key", "saved");
  strictEqual(store.get("key"), "saved");
  strictEqual(store.isPersistent(), true);
});

Deno.test("JsonStore.remove deletes both the stored and the unsaved value", () => {
  const { storage, store } = createStore({ key: '"old"' });
  storage.setFull(true);
  store.set("key", "new");
  store.remove("key");
  strictEqual(store.get("key"), null);
});

Deno.test("JsonStore falls back to memory when storage is blocked", () => {
  const store = new JsonStore(() => {
    throw new DOMException("Access is denied.", "SecurityError");
  });
  strictEqual(store.isPersistent(), false);
  store.set("key", 1);
  deepStrictEqual(store.listValues("k"), [1]);
});

Deno.test("JsonStore.listValues filters by prefix and sorts by key", () => {
  const { store } = createStore({ "a:2": "2", "b:0": "0", "a:1": "1" });
  deepStrictEqual(store.listValues("a:"), [1, 2]);
});
