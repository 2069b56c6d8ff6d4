// The client of the /v1 HTTP API.

import { ApiError, HttpStatus } from "./api-error.js";
import { localStore } from "./storage.js";

const API_KEY_STORAGE_KEY = "sikia:api-key";
// `Headers.set` throws on the invisible characters that a pasted key can carry.
const NON_VISIBLE_ASCII_PATTERN = /[^!-~]/g;

/**
 * Send a POST request. If the server requires an API key, prompt for it, save it in `localStore` and send again.
 * @param {string} url
 * @param {FormData | object} body Sent as a multipart form if it is a `FormData`, and otherwise as JSON.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>} A successful response, with its body unread.
 * @throws {ApiError} If the server responds with an error, or the user dismisses the prompt.
 */
export async function postToApi(url, body, signal) {
  const isForm = body instanceof FormData;
  while (true) {
    const headers = new Headers(isForm ? {} : { "Content-Type": "application/json" });
    const savedKey = localStore.get(API_KEY_STORAGE_KEY);
    if (savedKey) headers.set("Authorization", `Bearer ${savedKey}`);
    const response = await fetch(url, { method: "POST", headers, body: isForm ? body : JSON.stringify(body), signal });
    if (response.ok) return response;

    const { error } = await response.json();
    const needsKey = response.status === HttpStatus.UNAUTHORIZED;
    const enteredKey = needsKey && prompt("This server needs a key. Ask whoever runs it.");
    if (!enteredKey) throw new ApiError(response.status, error.message, error.code);
    localStore.set(API_KEY_STORAGE_KEY, enteredKey.replace(NON_VISIBLE_ASCII_PATTERN, ""));
  }
}
