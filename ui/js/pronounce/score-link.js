// A pupil's scores, encoded in a link for the teacher.
//
// The payload is base64url JSON in the URL fragment, which browsers never send to the server. Links that pupils have
// already sent must keep opening, so the JSON keys are fixed.

export const SCORE_LINK_PREFIX = "#class=";
export const MAX_NAME_CHARACTERS = 40;
const MAX_LIST_LENGTH = 100;
const MAX_SCORE = 100;

/**
 * @typedef {object} PupilReport A decoded link. The teacher's browser stores it in this format.
 * @property {string} id The learner's id on the pupil's device.
 * @property {string} name
 * @property {string} at When the link was created, in ISO 8601.
 * @property {string} title The word list's title.
 * @property {{item: string, tries: number, best: ?number}[]} items Each prompt, its attempt count and its best score.
 * @property {string[]} missed The distinct values of `listMissedPhones` over all attempts.
 */

/** Unpadded base64url has only letters, digits, "-" and "_", so chat apps recognise the whole URL as one link. */
function encodeBase64Url(text) {
  const base64 = btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function decodeBase64Url(encoded) {
  const binary = atob(encoded.replaceAll("-", "+").replaceAll("_", "/"));
  return new TextDecoder().decode(Uint8Array.from(binary, (character) => character.charCodeAt(0)));
}

function isValidScore(value) {
  return Number.isInteger(value) && value >= 0 && value <= MAX_SCORE;
}

/**
 * Return the URL fragment, with its "#", that holds the progress in `lesson`.
 * @param {import("./lesson.js").Lesson} lesson
 * @param {string} learnerId
 * @param {string} name
 * @param {number} createdAtMs Milliseconds since the epoch.
 */
export function encodeScoreLink(lesson, learnerId, name, createdAtMs) {
  const payload = {
    id: learnerId,
    name,
    at: createdAtMs,
    title: lesson.title,
    items: lesson.listProgress().map(({ prompt, attemptCount, bestScore }) => [prompt, attemptCount, bestScore]),
    missed: [...new Set(lesson.listAttempts().flatMap((attempt) => attempt.missed))],
  };
  return SCORE_LINK_PREFIX + encodeBase64Url(JSON.stringify(payload));
}

/**
 * Decode and validate an untrusted URL fragment.
 * @param {string} fragment Starts with `SCORE_LINK_PREFIX`.
 * @returns {?PupilReport} Null if `fragment` is truncated or malformed.
 */
export function decodeScoreLink(fragment) {
  try {
    const payload = JSON.parse(decodeBase64Url(fragment.slice(SCORE_LINK_PREFIX.length)));
    return {
      id: String(payload.id),
      name: payload.name.trim().slice(0, MAX_NAME_CHARACTERS),
      at: new Date(payload.at).toISOString(),
      title: payload.title.trim(),
      items: payload.items.slice(0, MAX_LIST_LENGTH).map(([prompt, attemptCount, bestScore]) => ({
        item: String(prompt),
        tries: Number(attemptCount) || 0,
        best: isValidScore(bestScore) ? bestScore : null,
      })),
      missed: payload.missed.slice(0, MAX_LIST_LENGTH).map(String),
    };
  } catch {
    return null;
  }
}
