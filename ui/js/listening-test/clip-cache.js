// An in-memory cache that prefetches the clips of upcoming trials.

export const REFERENCE_SLOT = 0;
const PREFETCH_TRIAL_COUNT = 3;

/**
 * Return the slots of `trial`'s clips: `REFERENCE_SLOT` if it has a labelled reference, then 1, 2... in display order.
 * @param {import("./types.js").BlindTrial} trial
 */
export function listClipSlots(trial) {
  const ratedSlots = Array.from({ length: trial.clips }, (_, index) => index + 1);
  return trial.reference ? [REFERENCE_SLOT, ...ratedSlots] : ratedSlots;
}

export class ClipCache {
  /** @param {import("./retrying-client.js").RetryingClient} client */
  constructor(client) {
    this.client = client;
    /** @type {Map<string, Promise<string>>} */
    this.objectUrlsByPath = new Map();
    /** @type {Promise<unknown>} Settles when every requested clip has loaded or failed. */
    this.lastDownload = Promise.resolve();
  }

  /**
   * Return a clip's object URL, downloading the clip if it is not cached.
   *
   * Downloads are sequential, so that a later clip never competes with the next one for bandwidth.
   * @returns {Promise<string>}
   */
  getObjectUrl(token, trialIndex, slot) {
    const path = `clips/${token}/${trialIndex}/${slot}`;
    if (!this.objectUrlsByPath.has(path)) {
      const objectUrl = this.lastDownload.then(async () => URL.createObjectURL(await this.client.sendRequest(path)));
      this.lastDownload = objectUrl.catch(() => this.objectUrlsByPath.delete(path));
      this.objectUrlsByPath.set(path, objectUrl);
    }
    return this.objectUrlsByPath.get(path);
  }

  /**
   * Queue the clips of the trial at `startIndex` and of the `PREFETCH_TRIAL_COUNT` trials after it.
   * @param {import("./types.js").Session} session
   * @param {number} startIndex
   * @param {number} serverTrialCount Later trials are retries that the server may not have stored yet.
   */
  prefetchClips(session, startIndex, serverTrialCount) {
    const endIndex = Math.min(startIndex + 1 + PREFETCH_TRIAL_COUNT, serverTrialCount);
    for (let trialIndex = startIndex; trialIndex < endIndex; trialIndex++) {
      for (const slot of listClipSlots(session.trials[trialIndex])) {
        // Playing the clip requests it again, and reports the error then.
        this.getObjectUrl(session.token, trialIndex, slot).catch(() => {});
      }
    }
  }

  evictTrial(token, trialIndex) {
    for (const [path, objectUrl] of this.objectUrlsByPath) {
      if (!path.startsWith(`clips/${token}/${trialIndex}/`)) continue;
      this.objectUrlsByPath.delete(path);
      objectUrl.then(URL.revokeObjectURL, () => {});
    }
  }
}
