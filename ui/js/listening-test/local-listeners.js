// The listeners who have started a study on this device. These records are never sent to the server.

import { localStore, tabStore } from "../shared/storage.js";

// Each listener on a shared phone gets a symbol. Unlike emoji, these are in every phone's fonts.
const SYMBOLS = ["★", "●", "▲", "■", "♥", "♦", "♣", "♠", "♪", "▼"];
/** @type {Intl.DateTimeFormatOptions} */
const START_TIME_FORMAT = { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };

/**
 * @typedef {object} LocalListener The stored format.
 * @property {string} token
 * @property {number} began The start time, in milliseconds since the epoch.
 * @property {string} mark One of `SYMBOLS`.
 * @property {string} externalId A crowd worker's id, or "".
 * @property {string} [nickname]
 * @property {number} [done] The answered trial count.
 * @property {number} [total] The trial count. Absent until the server has accepted the listener.
 * @property {boolean} [finished]
 */

export class LocalListeners {
  /**
   * @param {string} baseUrl The study's link, as "/l/CODE".
   * @param {string} externalId Only listeners with this crowd worker id are listed.
   */
  constructor(baseUrl, externalId) {
    this.keyPrefix = `sikia:${baseUrl}:person:`;
    this.currentTokenKey = `sikia:${baseUrl}:current`;
    this.externalId = externalId;
  }

  /** @returns {LocalListener[]} By descending start time. */
  listAll() {
    return localStore.listValues(this.keyPrefix)
      .filter((listener) => listener.externalId === this.externalId)
      .sort((left, right) => right.began - left.began);
  }

  /** @returns {?LocalListener} */
  getByToken(token) {
    return localStore.get(this.keyPrefix + token);
  }

  /** Return the listener whom this browser tab is showing, if any. */
  getCurrent() {
    const currentToken = tabStore.get(this.currentTokenKey);
    return this.listAll().find((listener) => listener.token === currentToken);
  }

  /**
   * Create or update the listener with `token`, and make them the current one.
   * @param {string} token
   * @param {Partial<LocalListener>} changes
   */
  saveAsCurrent(token, changes) {
    const defaults = { token, began: Date.now(), mark: this.chooseSymbol(), externalId: this.externalId };
    localStore.set(this.keyPrefix + token, { ...defaults, ...this.getByToken(token), ...changes });
    tabStore.set(this.currentTokenKey, token);
  }

  /** Record that the listener with `token` has finished, unless they have been removed. */
  markFinished(token) {
    const listener = this.getByToken(token);
    if (listener) localStore.set(this.keyPrefix + token, { ...listener, finished: true });
  }

  clearCurrent() {
    tabStore.remove(this.currentTokenKey);
  }

  removeByToken(token) {
    localStore.remove(this.keyPrefix + token);
  }

  /** Return the first unused symbol. Symbols repeat once all are in use. */
  chooseSymbol() {
    const usedSymbols = this.listAll().map((listener) => listener.mark);
    return SYMBOLS.find((symbol) => !usedSymbols.includes(symbol)) ?? SYMBOLS[usedSymbols.length % SYMBOLS.length];
  }
}

/**
 * Return the listener's symbol, followed by their nickname or else their start time.
 * @param {LocalListener} listener
 * @param {string} language
 */
export function formatListenerLabel({ mark = "", nickname, began }, language) {
  return `${mark} ${nickname || formatStartTime(new Date(began), language)}`.trim();
}

function formatStartTime(date, language) {
  try {
    return date.toLocaleString(language, START_TIME_FORMAT);
  } catch {
    // An added language is named after its file, such as "zulu", which need not be a valid BCP 47 tag.
    return date.toLocaleString(undefined, START_TIME_FORMAT);
  }
}
