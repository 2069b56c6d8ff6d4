// Shared set-up of the Deno unit tests.

/** An in-memory Web Storage. As in a browser, its keys are its own enumerable properties. */
export class FakeStorage {
  #isFull = false;

  constructor(entries = {}) {
    Object.assign(this, entries);
  }

  /** Make `setItem` throw, or work again. */
  setFull(isFull) {
    this.#isFull = isFull;
  }

  get length() {
    return Object.keys(this).length;
  }

  getItem(key) {
    return Object.hasOwn(this, key) ? this[key] : null;
  }

  setItem(key, value) {
    if (this.#isFull) throw new DOMException("Storage is full.", "QuotaExceededError");
    this[key] = value;
  }

  removeItem(key) {
    delete this[key];
  }
}

/** Replace both global stores with fakes that hold `snapshot`'s entries. */
export function installStorage(snapshot = {}) {
  for (const name of ["localStorage", "sessionStorage"]) {
    Object.defineProperty(globalThis, name, { value: new FakeStorage(snapshot[name]), configurable: true });
  }
}

/** Return the result of scoring a word, with only the fields that the attempt history reads. */
export function createWordScore(score, overrides = {}) {
  return { score, phones: [], correction: null, ...overrides };
}
