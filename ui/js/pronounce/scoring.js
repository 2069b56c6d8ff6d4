// Interpretation of a /v1/audio/scores result. docs/api.md describes its fields.

/**
 * @typedef {object} ScoreThresholds On the 0-100 scale. The server supplies them in the page's config.
 * @property {number} pass The minimum score of an accepted word.
 * @property {number} weak A phone or word below this score is weak.
 */

/** Stands for a lexical stress error in a list of missed phones. */
export const STRESS_ERROR = "stress";

/**
 * Return the CSS class that colours `score`.
 * @param {number} score
 * @param {ScoreThresholds} thresholds
 */
export function getScoreBand(score, thresholds) {
  if (score >= thresholds.pass) return "good";
  return score >= thresholds.weak ? "fair" : "weak";
}

/** Whether a syllable other than the expected one was clearly stressed. */
export function hasStressError({ stress }) {
  return Boolean(stress) && stress.heard !== null && stress.heard !== stress.expected;
}

/**
 * Return the IPA of each canonical phone that has a correction, and `STRESS_ERROR` for each misplaced stress.
 * @param {any} result The score of a word or of a phrase. Insertions have no canonical phone, and are omitted.
 * @returns {string[]}
 */
export function listMissedPhones(result) {
  const missedPhones = [];
  for (const wordScore of result.words ?? [result]) {
    const { correction, phones } = wordScore;
    if (correction && correction.added_at === null) missedPhones.push(phones[correction.position].ipa);
    if (hasStressError(wordScore)) missedPhones.push(STRESS_ERROR);
  }
  return missedPhones;
}
