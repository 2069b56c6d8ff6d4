// The configuration that ui/components/pronunciation_practice.py passes. <sikia-class> gets only `thresholds`.

/**
 * @typedef {object} WordList
 * @property {string} name The menu label, which is also its translation key.
 * @property {string} title
 * @property {string[]} items The prompts: words or phrases.
 * @property {boolean} [is_teacher_list] Whether the list came from a teacher's ?words= link.
 */

/**
 * @typedef {object} PronounceConfig
 * @property {string} api_url The base URL of the /v1 API.
 * @property {WordList[]} word_lists The first is selected initially.
 * @property {Record<string, Record<string, string>>} locales The files of ui/locales, by language code.
 * @property {boolean} has_wavlm Whether the server has the optional WavLM scorer.
 * @property {import("./scoring.js").ScoreThresholds} thresholds
 */

/**
 * @param {Element} element
 * @returns {PronounceConfig}
 */
export function parseConfig(element) {
  return JSON.parse(element.getAttribute("config"));
}
