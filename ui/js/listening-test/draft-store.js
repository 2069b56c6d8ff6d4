// The saved state of unfinished forms and trials, so that a reload neither loses an input nor resets a play limit.

import { localStore, tabStore } from "../shared/storage.js";

/**
 * @typedef {object} Draft The stored format.
 * @property {Record<string, any>} responses By question id.
 * @property {string} comment
 * @property {Record<number, number>} plays The play count, by clip slot.
 * @property {Record<number, number>} shares The played fraction, by clip slot.
 */

/**
 * @typedef {object} JoinDraft The inputs of the screens before joining.
 * @property {string} nickname
 * @property {boolean} hasConsented
 * @property {Record<string, FormDataEntryValue>} answers The questionnaire's, by question id.
 */

/** @returns {Draft} */
function createEmptyDraft(playCountBySlot) {
  return { responses: {}, comment: "", plays: playCountBySlot, shares: {} };
}

export class DraftStore {
  /** @param {string} baseUrl The study's link, as "/l/CODE". */
  constructor(baseUrl) {
    this.keyPrefix = `sikia:${baseUrl}:draft:`;
    this.joinDraftKey = `sikia:${baseUrl}:join-draft`;
  }

  /** @returns {JoinDraft} This browser tab's draft. Another tab may belong to another person. */
  loadJoinDraft() {
    return tabStore.get(this.joinDraftKey) ?? { nickname: "", hasConsented: false, answers: {} };
  }

  /** @param {Partial<JoinDraft>} changes */
  updateJoinDraft(changes) {
    tabStore.set(this.joinDraftKey, { ...this.loadJoinDraft(), ...changes });
  }

  removeJoinDraft() {
    tabStore.remove(this.joinDraftKey);
  }

  /**
   * @param {string} token
   * @param {number} trialIndex
   * @param {Record<number, number>} initialPlayCounts By clip slot. Used if no draft is saved.
   * @returns {Draft}
   */
  loadDraft(token, trialIndex, initialPlayCounts = {}) {
    return localStore.get(this.getKey(token, trialIndex)) ?? createEmptyDraft(initialPlayCounts);
  }

  /** Start the draft of a retry with the play counts of its first presentation, and with nothing else. */
  copyPlayCounts(token, trialIndex, retryIndex) {
    this.saveDraft(token, retryIndex, createEmptyDraft(this.loadDraft(token, trialIndex).plays));
  }

  /** @param {Draft} draft */
  saveDraft(token, trialIndex, draft) {
    localStore.set(this.getKey(token, trialIndex), draft);
  }

  removeDraft(token, trialIndex) {
    localStore.remove(this.getKey(token, trialIndex));
  }

  removeAllDrafts(token) {
    localStore.removeByPrefix(this.getKey(token, ""));
  }

  getKey(token, trialIndex) {
    return `${this.keyPrefix}${token}:${trialIndex}`;
  }
}
