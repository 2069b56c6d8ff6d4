// The HTTP client of the listener routes. Every route is idempotent, so any request can be retried.

import { ApiError } from "../shared/api-error.js";
import { sleep } from "../shared/timing.js";

// The first attempt's timeouts. They grow linearly with each attempt, so that even a very slow link succeeds.
const JSON_TIMEOUT_MS = 8000;
const CLIP_TIMEOUT_MS = 40000;
const INITIAL_BACKOFF_MS = 300;
const MAX_BACKOFF_MS = 3000;

export class RetryingClient {
  /**
   * @param {string} baseUrl The study's link, as "/l/CODE".
   * @param {(isOnline: boolean) => void} onConnectivity Called after each attempt.
   */
  constructor(baseUrl, onConnectivity) {
    this.baseUrl = baseUrl;
    this.onConnectivity = onConnectivity;
    this.isClosed = false;
  }

  /** Stop retrying GET requests, whose promises then never settle. Answers and deletions are still delivered. */
  close() {
    this.isClosed = true;
  }

  /**
   * Send a request, and retry it with exponential backoff and jitter until the server gives a final response.
   * @param {string} path Relative to `baseUrl`.
   * @param {string} method
   * @param {object} [body] Sent as JSON.
   * @returns {Promise<any>} A Blob for a clip, and otherwise the parsed JSON.
   * @throws {ApiError} If the server rejects the request.
   */
  async sendRequest(path, method = "GET", body = undefined) {
    const baseTimeoutMs = path.startsWith("clips") ? CLIP_TIMEOUT_MS : JSON_TIMEOUT_MS;
    for (let retryCount = 0; !this.isClosed || method !== "GET"; retryCount++) {
      const result = await attemptRequest(`${this.baseUrl}/${path}`, method, body, baseTimeoutMs * (retryCount + 1));
      this.onConnectivity(result !== null);
      if (result instanceof ApiError) throw result;
      if (result !== null) return result;
      const backoffMs = Math.min(INITIAL_BACKOFF_MS * 2 ** retryCount, MAX_BACKOFF_MS);
      await sleep(backoffMs * (0.5 + Math.random()));
    }
    return new Promise(() => {});
  }
}

/** Send one request. Return the response's content, a non-retryable `ApiError`, or null if a retry may succeed. */
async function attemptRequest(url, method, body, timeoutMs) {
  // Safari before 16 lacks `AbortSignal.timeout`.
  const abortController = new AbortController();
  const timerId = setTimeout(() => abortController.abort(), timeoutMs);
  try {
    const headers = body ? { "Content-Type": "application/json" } : {};
    const response = await fetch(url, { method, headers, body: JSON.stringify(body), signal: abortController.signal });
    const isClip = response.headers.get("Content-Type") === "audio/flac";
    // A proxy's error page or a captive portal is not JSON, so parsing throws and the attempt counts as offline.
    const content = await (isClip ? response.blob() : response.json());
    if (response.ok) return content;
    const error = new ApiError(response.status, content.error);
    return content.error && !error.isRetryable ? error : null;
  } catch {
    return null;
  } finally {
    clearTimeout(timerId);
  }
}
