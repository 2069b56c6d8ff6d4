// The JSON of the listener routes. `sikia.listening.participation` defines it.

/**
 * @typedef {object} StudyInfo What the page loads before a listener joins.
 * @property {boolean} open Whether new listeners can join. A listener who has joined can always finish.
 * @property {boolean} is_full
 * @property {"shared" | "personal" | "preview"} kind The kind of invitation link.
 * @property {?string} token The listener who has already started with this personal link or crowd worker id.
 * @property {string} language
 * @property {Record<string, string>} languages The native name of each language, by code.
 * @property {Record<string, string>} strings The translations for `language`, by key.
 * @property {{id: string, text: string, choices: string[], is_required: boolean}[]} about The questionnaire.
 * @property {boolean} comments Whether trials have a comment field.
 * @property {?number} most_plays The maximum play count per clip.
 * @property {string} id_parameter The query parameter that holds a crowd worker's id.
 * @property {Record<string, Omit<Question, "id">>} questions
 */

/**
 * @typedef {object} Question
 * @property {string} id
 * @property {"scale" | "sliders" | "text" | "words"} form
 * @property {string} text
 * @property {string[]} labels
 * @property {number} lowest The score of the first label.
 */

/**
 * @typedef {object} BlindTrial A trial without the names of its systems.
 * @property {string} step "practice" or a set-up step. Empty for test trials, repeats and attention checks alike.
 * @property {number} clips The clip count, excluding the labelled reference.
 * @property {boolean} reference Whether there is a labelled reference.
 * @property {string[]} questions Question ids.
 * @property {string} text The sentence, if the study shows it.
 * @property {boolean} is_retry
 * @property {number} plays_used In a retry, the total play count of the first presentation. Otherwise 0.
 */

/**
 * @typedef {object} Session
 * @property {string} token
 * @property {string} name The listener's pseudonym. Empty if the server refused to store the listener.
 * @property {string} language
 * @property {number} answered The count of stored answers.
 * @property {BlindTrial[]} trials
 * @property {?Completion} completion
 */

/**
 * @typedef {object} Completion How a session ended.
 * @property {string} code A crowd platform's completion code, or its screen-out code if `refusal` is set.
 * @property {string} redirect A crowd platform's return URL, likewise.
 * @property {?string} refusal The translation key of the rejection reason, if the listener was rejected.
 */

/**
 * @typedef {object} Answer
 * @property {string} [answer_id] The idempotency key. Answers that were queued before this field existed have none.
 * @property {Record<string, number | string | number[]>} [responses] By question id.
 * @property {boolean} [unplayable]
 * @property {string} comment
 * @property {number} plays
 * @property {number} seconds
 */

export {};
