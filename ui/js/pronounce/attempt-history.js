// The learners who use this device, and their scored attempts. They are stored only in this browser.

import { listMissedPhones } from "./scoring.js";
import { localStore } from "../shared/storage.js";

const ATTEMPTS_STORAGE_KEY = "sikia:attempts";
const CURRENT_LEARNER_STORAGE_KEY = "sikia:learner";
const LEARNER_NAMES_STORAGE_KEY = "sikia:learners-names";
const MAX_STORED_ATTEMPT_COUNT = 2000;
const FIRST_LEARNER_ID = "";

/**
 * @typedef {object} Attempt The stored format. The earliest format has only `word` and `score`.
 * @property {string} word The prompt, in lower case.
 * @property {number} score
 * @property {string} [learner] The learner's id.
 * @property {string} [list] The word list's key, from `hashWordList`.
 * @property {string[]} [missed] From `listMissedPhones`.
 */

/** @returns {Attempt[]} The attempts of all learners, oldest first. */
export function listAllAttempts() {
  return localStore.get(ATTEMPTS_STORAGE_KEY) ?? [];
}

/** An attempt in the earliest format, which has no learner id, belongs to the first learner. */
function getLearnerId(attempt) {
  return attempt.learner ?? FIRST_LEARNER_ID;
}

/** @returns {string} */
export function getCurrentLearnerId() {
  return localStore.get(CURRENT_LEARNER_STORAGE_KEY) ?? FIRST_LEARNER_ID;
}

export function selectLearner(learnerId) {
  localStore.set(CURRENT_LEARNER_STORAGE_KEY, learnerId);
}

export function selectNewLearner() {
  selectLearner(Math.random().toString(36).slice(2, 10));
}

/** @returns {string} "" if the learner has not entered a name. */
export function getLearnerName(learnerId) {
  return localStore.get(LEARNER_NAMES_STORAGE_KEY)?.[learnerId] ?? "";
}

export function setCurrentLearnerName(name) {
  const nameById = localStore.get(LEARNER_NAMES_STORAGE_KEY);
  localStore.set(LEARNER_NAMES_STORAGE_KEY, { ...nameById, [getCurrentLearnerId()]: name });
}

/** Return each learner who has an attempt, most recently active first. */
export function listLearners() {
  const lastPromptById = new Map();
  for (const attempt of listAllAttempts().reverse()) {
    const learnerId = getLearnerId(attempt);
    if (!lastPromptById.has(learnerId)) lastPromptById.set(learnerId, attempt.word);
  }
  return Array.from(lastPromptById, ([id, lastPrompt]) => ({ id, name: getLearnerName(id), lastPrompt }));
}

/** @returns {Attempt[]} Oldest first. */
export function listCurrentLearnerAttempts() {
  const learnerId = getCurrentLearnerId();
  return listAllAttempts().filter((attempt) => getLearnerId(attempt) === learnerId);
}

/**
 * Return the scores of those `attempts` that were made at `prompt`, ignoring case.
 * @param {Attempt[]} attempts
 * @param {string} prompt
 */
export function listPromptScores(attempts, prompt) {
  return attempts.filter((attempt) => attempt.word === prompt.toLowerCase()).map((attempt) => attempt.score);
}

/**
 * Append an attempt by the current learner, dropping the oldest beyond `MAX_STORED_ATTEMPT_COUNT`.
 * @param {string} prompt
 * @param {any} result The response of /v1/audio/scores.
 * @param {string} listKey
 */
export function saveAttempt(prompt, result, listKey) {
  const attempt = {
    word: prompt.toLowerCase(),
    score: result.score,
    learner: getCurrentLearnerId(),
    list: listKey,
    missed: listMissedPhones(result),
  };
  localStore.set(ATTEMPTS_STORAGE_KEY, [...listAllAttempts(), attempt].slice(-MAX_STORED_ATTEMPT_COUNT));
}

/** Delete every learner's attempts and name, and select a new learner. */
export function clearHistory() {
  localStore.remove(ATTEMPTS_STORAGE_KEY);
  localStore.remove(LEARNER_NAMES_STORAGE_KEY);
  selectNewLearner();
}
