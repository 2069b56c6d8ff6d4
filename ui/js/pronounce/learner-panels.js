// The views of the attempt history: the learner selection on a shared device, and a prompt's past scores.

import {
  clearHistory,
  listAllAttempts,
  listCurrentLearnerAttempts,
  listLearners,
  listPromptScores,
  selectLearner,
  selectNewLearner,
} from "./attempt-history.js";
import { translate } from "./i18n.js";
import { createElement, createSecondaryButton } from "../shared/dom.js";

const MAX_LISTED_LEARNER_COUNT = 8;
const MAX_LISTED_SCORE_COUNT = 12;

/**
 * Create a card that asks whether a new learner or a previous one is using the device.
 * @param {() => void} onSelected
 */
export function createLearnerSelection(onSelected) {
  const newLearnerButton = createSecondaryButton(translate("new_learner"), () => {
    selectNewLearner();
    onSelected();
  });
  const learnerButtons = listLearners().slice(0, MAX_LISTED_LEARNER_COUNT).map(({ id, name, lastPrompt }) => {
    const label = name ? translate("i_am", { name }) : translate("unnamed", { word: lastPrompt });
    return createSecondaryButton(label, () => {
      selectLearner(id);
      onSelected();
    });
  });
  return createElement(
    "section",
    { class: "card" },
    createElement("h2", { class: "title" }, translate("who")),
    createElement("div", { class: "button-row" }, newLearnerButton, learnerButtons),
  );
}

/**
 * Create the current learner's recent scores for `prompt`, and a button that clears the history of all learners.
 * @param {string} prompt
 * @param {() => void} onCleared
 */
export function createHistoryPanel(prompt, onCleared) {
  const storedAttemptCount = listAllAttempts().length;
  const scores = listPromptScores(listCurrentLearnerAttempts(), prompt).slice(-MAX_LISTED_SCORE_COUNT);
  const scoresLabel = translate("tries", { word: prompt.toLowerCase() });
  const clearButton = createSecondaryButton(translate("clear"), () => {
    if (!confirm(translate("confirm_clear", { count: storedAttemptCount }))) return;
    clearHistory();
    onCleared();
  });
  clearButton.classList.add("danger");
  return createElement(
    "div",
    {},
    scores.length > 0 && createElement("p", {}, scoresLabel, " ", createElement("b", {}, scores.join(" → "))),
    storedAttemptCount > 0 && createElement("div", { class: "button-row" }, clearButton),
  );
}
