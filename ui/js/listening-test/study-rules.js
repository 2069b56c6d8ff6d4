// The two rules that the page must apply without the server. tests/js/test_study_rules.py checks that they agree with
// `sikia.listening.participation`.

// What remains in a URL when a crowd platform has not substituted its template, as in {{%PROLIFIC_PID%}}.
const UNFILLED_TEMPLATE_PATTERN = /[{}%$[\]<>]/;

/**
 * Whether `text`, from the URL, is a usable crowd worker id.
 * @param {string} text
 */
export function isValidWorkerId(text) {
  return text.trim() !== "" && !UNFILLED_TEMPLATE_PATTERN.test(text);
}

/**
 * Return the trial that `answer` appends to the session, or null.
 *
 * An unplayable test trial is retried once, at the end. Practice trials and set-up steps are not retried.
 * @param {import("./types.js").BlindTrial} trial
 * @param {import("./types.js").Answer} answer
 */
export function getRetryTrial(trial, answer) {
  const needsRetry = answer.unplayable && !trial.step && !trial.is_retry;
  return needsRetry ? { ...trial, is_retry: true, plays_used: answer.plays ?? 0 } : null;
}
