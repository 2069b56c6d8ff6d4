// Resends requests until the connection returns.
//
// After one failed request, Gradio ignores every event and then reloads the page. It has no retry option, so this module
// wraps `fetch` for the events that bypass the queue (RETRYABLE_EVENT in ui/components/events.py).

import { getRecentlyClickedButton } from "./double-click-guard.js";
import { sikia } from "./globals.js";
import { ApiError, HttpStatus } from "../shared/api-error.js";
import { createElement, showBusyWhile } from "../shared/dom.js";
import { sleep } from "../shared/timing.js";

const GRADIO_EVENT_PATH = "/gradio_api/run/";
// One timeout for each attempt that a reachable server leaves unanswered. The server keeps running an abandoned
// handler, so the length of this list bounds the number of copies. The second attempt replaces a dead connection.
const RESPONSE_TIMEOUTS_MS = [30_000, 300_000];
const HEALTH_CHECK_TIMEOUT_MS = 10_000;
const RETRY_INTERVAL_MS = 1000;
const ERROR_NOTICE_DURATION_MS = 10_000;
const TIMEOUT_MESSAGE = "Sikia took too long to answer. Try again, perhaps with less data.";
const REJECTED_INPUT_MESSAGE = "Sikia could not use this form. Reload the page, and try again.";
const HTTP_GATEWAY_TIMEOUT = 504;
const PROXY_ERROR_STATUSES = [502, 503, HTTP_GATEWAY_TIMEOUT];

const nativeFetch = globalThis.fetch.bind(globalThis);
const offlineNotice = createElement(
  "p",
  { class: "page-notice", role: "status" },
  "No connection. Nothing is lost: Sikia will carry on when it is back.",
);
let offlineRequestCount = 0;

class ResponseTimeoutError extends Error {}

/** Calls `sendRequest(signal)`, and throws `ResponseTimeoutError` if it has not settled after `timeoutMs`. */
async function sendWithTimeout(sendRequest, timeoutMs) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), timeoutMs);
  try {
    return await sendRequest(controller.signal);
  } catch (error) {
    throw controller.signal.aborted ? new ResponseTimeoutError() : error;
  } finally {
    clearTimeout(timer);
  }
}

function isJson(response) {
  return Boolean(response.headers.get("Content-Type")?.includes("json"));
}

function isServerReachable() {
  const checkHealth = async (signal) => isJson(await nativeFetch(`${sikia.pathPrefix}/health`, { signal }));
  return sendWithTimeout(checkHealth, HEALTH_CHECK_TIMEOUT_MS).catch(() => false);
}

/**
 * Calls `sendRequest(signal)` until it resolves, and shows a notice while the server is unreachable.
 * Rethrows an `ApiError`, and throws one if the server is reachable but has used up `RESPONSE_TIMEOUTS_MS`.
 * Resolves to undefined once `isCancelled()` is true.
 */
export async function retryUntilConnected(sendRequest, isCancelled = () => false) {
  let timeoutCount = 0;
  let isOffline = false;
  try {
    while (!isCancelled()) {
      try {
        return await sendWithTimeout(sendRequest, RESPONSE_TIMEOUTS_MS[timeoutCount]);
      } catch (error) {
        if (error instanceof ApiError) throw error;
        if (error instanceof ResponseTimeoutError && await isServerReachable()) {
          timeoutCount += 1;
          if (timeoutCount === RESPONSE_TIMEOUTS_MS.length) throw new ApiError(HTTP_GATEWAY_TIMEOUT, TIMEOUT_MESSAGE);
          continue;
        }
      }
      if (!isOffline) offlineRequestCount += 1;
      isOffline = true;
      if (!offlineNotice.isConnected) document.body.append(offlineNotice);
      await sleep(RETRY_INTERVAL_MS);
    }
  } finally {
    if (isOffline) offlineRequestCount -= 1;
    if (!offlineRequestCount) offlineNotice.remove();
  }
}

/** Fetches a complete response from Sikia. Throws if a proxy or a captive portal answered instead. */
async function fetchFromServer(url, options) {
  const response = await nativeFetch(url, options);
  if (response.status === HttpStatus.UNAUTHORIZED) location.reload(); // Signed out: the reload shows the sign-in page.
  if (!isJson(response) && response.status === HTTP_GATEWAY_TIMEOUT) throw new ResponseTimeoutError();
  if (!isJson(response) && (response.ok || PROXY_ERROR_STATUSES.includes(response.status))) {
    throw new Error(`Expected JSON from ${url}, got status ${response.status} with another content type.`);
  }
  return new Response(await response.blob(), response);
}

/** Like `fetch`, but waits for the connection. A timeout resolves to an error response, and never rejects. */
export async function fetchWithRetry(url, options = {}) {
  try {
    return await retryUntilConnected((signal) => fetchFromServer(url, { ...options, signal }));
  } catch (error) {
    const headers = { "Content-Type": "application/json" };
    return new Response(JSON.stringify({ error: error.message }), { status: error.status, headers });
  }
}

/** Sends a Gradio event, and shows its error if it fails. Gradio shows an error only for an event in its queue. */
async function sendEvent(url, options) {
  const response = await fetchWithRetry(url, options);
  if (!response.ok) {
    // The message is null if an input failed Gradio's checks before the handler ran.
    const { error } = await response.clone().json().catch(() => ({}));
    const errorNotice = createElement("p", { class: "page-notice", role: "alert" }, error ?? REJECTED_INPUT_MESSAGE);
    document.body.append(errorNotice);
    setTimeout(() => errorNotice.remove(), ERROR_NOTICE_DURATION_MS);
  }
  return response;
}

globalThis.fetch = (url, options) => {
  if (!String(url).includes(GRADIO_EVENT_PATH)) return nativeFetch(url, options);
  return showBusyWhile(getRecentlyClickedButton(), sendEvent(url, options));
};
