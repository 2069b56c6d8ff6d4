// Timers and the double-click interval.

/** Two clicks within this interval count as one double click. */
export const DOUBLE_CLICK_INTERVAL_MS = 500;

/**
 * Return the interval that the double-click guards apply.
 *
 * Browser tests override it through `globalThis.sikiaDoubleClickIntervalMs`, so that they need not wait between clicks.
 * @returns {number}
 */
export function getDoubleClickIntervalMs() {
  return globalThis.sikiaDoubleClickIntervalMs ?? DOUBLE_CLICK_INTERVAL_MS;
}

/**
 * @param {number} durationMs
 * @returns {Promise<void>}
 */
export function sleep(durationMs) {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}
