// JSON key-value stores on Web Storage.

/** A JSON store that falls back to memory, for the lifetime of the page, when Web Storage is blocked or full. */
export class JsonStore {
  /** @param {() => Storage} getStorage Called on each access: where storage is blocked, reading the global throws. */
  constructor(getStorage) {
    this.getStorage = getStorage;
    /** @type {Map<string, string>} The writes that Web Storage rejected. Each is newer than the stored value. */
    this.unsavedValues = new Map();
  }

  /** Whether every value will survive a reload. */
  isPersistent() {
    return this.unsavedValues.size === 0 && this.tryStorageOperation((storage) => storage.length) !== undefined;
  }

  /**
   * @param {string} key
   * @returns {any} The parsed value, or null if `key` is absent or its value is not JSON.
   */
  get(key) {
    const json = this.unsavedValues.get(key) ?? this.tryStorageOperation((storage) => storage.getItem(key));
    try {
      return JSON.parse(json ?? "null");
    } catch {
      return null;
    }
  }

  /**
   * @param {string} key
   * @param {any} value
   */
  set(key, value) {
    const json = JSON.stringify(value);
    try {
      this.getStorage().setItem(key, json);
      this.unsavedValues.delete(key);
    } catch {
      this.unsavedValues.set(key, json);
    }
  }

  /** @param {string} key */
  remove(key) {
    this.unsavedValues.delete(key);
    this.tryStorageOperation((storage) => storage.removeItem(key));
  }

  /**
   * @param {string} prefix
   * @returns {string[]} The keys that start with `prefix` and have a readable value, sorted.
   */
  listKeys(prefix) {
    const storedKeys = this.tryStorageOperation(Object.keys) ?? [];
    const allKeys = new Set([...storedKeys, ...this.unsavedValues.keys()]);
    return [...allKeys].filter((key) => key.startsWith(prefix) && this.get(key) !== null).sort();
  }

  /**
   * @param {string} prefix
   * @returns {any[]} The values of the keys that start with `prefix`, in key order.
   */
  listValues(prefix) {
    return this.listKeys(prefix).map((key) => this.get(key));
  }

  /** @param {string} prefix */
  removeByPrefix(prefix) {
    for (const key of this.listKeys(prefix)) this.remove(key);
  }

  /**
   * @template T
   * @param {(storage: Storage) => T} operation
   * @returns {T | undefined} The result of `operation`, or undefined if storage is blocked.
   */
  tryStorageOperation(operation) {
    try {
      return operation(this.getStorage());
    } catch {
      return undefined;
    }
  }
}

/** Shared by all tabs of this browser, and kept after they close. */
export const localStore = new JsonStore(() => globalThis.localStorage);
/** Private to this browser tab. Survives a reload. */
export const tabStore = new JsonStore(() => globalThis.sessionStorage);
