// A persistent queue of answers and withdrawals. An entry is removed only after the server has acknowledged it.

import { localStore } from "../shared/storage.js";

// Trial indices are zero-padded, so that the keys sort in trial order.
const TRIAL_INDEX_DIGITS = 5;

/**
 * @typedef {object} OutboxEntry The stored format: either an answer or a withdrawal.
 * @property {string} token
 * @property {number} [position] The trial index.
 * @property {import("./types.js").Answer} [answer]
 * @property {boolean} [isDeletion]
 */

export class Outbox {
  /**
   * @param {import("./retrying-client.js").RetryingClient} client
   * @param {(token: string, response: any) => void} onDelivered
   * @param {(token: string) => void} onRejected
   */
  constructor(client, onDelivered, onRejected) {
    this.client = client;
    this.onDelivered = onDelivered;
    this.onRejected = onRejected;
    this.keyPrefix = `sikia:${client.baseUrl}:answer:`;
    /** @type {Set<string>} Listeners with a rejected answer. `flush` skips their entries. */
    this.rejectedTokens = new Set();
    /** @type {?Promise<void>} */
    this.activeFlush = null;
  }

  /** Queue `answer`, unless another browser tab has already queued one for the same trial. */
  enqueueAnswer(token, trialIndex, answer) {
    const key = this.getListenerPrefix(token) + String(trialIndex).padStart(TRIAL_INDEX_DIGITS, "0");
    if (!localStore.get(key)) localStore.set(key, { token, position: trialIndex, answer });
  }

  /** Replace the listener's queued answers with a request to delete all their data. */
  enqueueWithdrawal(token) {
    this.discardEntries(token);
    localStore.set(`${this.getListenerPrefix(token)}deletion`, { token, isDeletion: true });
  }

  hasWithdrawal(token) {
    return localStore.listValues(this.getListenerPrefix(token)).some((entry) => entry.isDeletion);
  }

  hasRejectedAnswer(token) {
    return this.rejectedTokens.has(token);
  }

  /** Remove the listener's entries, and clear any rejection. */
  discardEntries(token) {
    localStore.removeByPrefix(this.getListenerPrefix(token));
    this.rejectedTokens.delete(token);
  }

  /**
   * Send the entries of every listener on this device, in order. Concurrent calls share one run.
   * @returns {Promise<void>} Resolves when no sendable entry remains.
   */
  flush() {
    if (!this.activeFlush) this.activeFlush = this.sendEntries();
    return this.activeFlush;
  }

  async sendEntries() {
    await null; // Yield, so that `flush` assigns `activeFlush` before the `finally` block clears it.
    try {
      for (let key = this.findNextKey(); key; key = this.findNextKey()) await this.sendEntry(key);
    } finally {
      this.activeFlush = null;
    }
  }

  async sendEntry(key) {
    /** @type {OutboxEntry} */
    const { token, position, answer, isDeletion } = localStore.get(key);
    let response;
    try {
      response = isDeletion
        ? await this.client.sendRequest(`listeners/${token}`, "DELETE")
        : await this.client.sendRequest(`listeners/${token}/answers/${position}`, "PUT", answer);
    } catch {
      // The server rejects a withdrawal only if the study no longer exists.
      if (isDeletion) localStore.remove(key);
      // The entry is absent if the listener withdrew during the request. That withdrawal must not be skipped.
      else if (localStore.get(key)) this.rejectedTokens.add(token);
      this.onRejected(token);
      return;
    }
    localStore.remove(key);
    this.onDelivered(token, response);
  }

  findNextKey() {
    return localStore.listKeys(this.keyPrefix).find((key) => !this.rejectedTokens.has(localStore.get(key).token));
  }

  getListenerPrefix(token) {
    return `${this.keyPrefix}${token}:`;
  }
}
