const ID_BYTES = 16;

/**
 * Return 32 random hexadecimal digits, for a listener token or an answer id.
 *
 * The client generates both, so that joining and answering are idempotent. `crypto.randomUUID` is unavailable over
 * plain HTTP, as on a Wi-Fi address.
 */
export function generateRandomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(ID_BYTES));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
