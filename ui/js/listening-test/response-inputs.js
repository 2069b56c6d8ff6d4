// The inputs for each form of question. Each reads its initial value from `trial.responses[question.id]`, and reports
// changes through `trial.setResponse`.

import { createElement, NO_AUTOCORRECT_ATTRIBUTES } from "../shared/dom.js";

/** @import { TrialScreen } from "./trial.js" */
/** @import { Question } from "./types.js" */

/** The server's limit on a transcript or a comment. */
export const MAX_TEXT_CHARACTERS = 2000;
export const MAX_SLIDER_SCORE = 100;

/**
 * Create a radio button for each category of a rating scale. The response is the category's score.
 * @param {TrialScreen} trial
 * @param {Question} question
 * @param {number} questionIndex
 */
function createScaleInputs(trial, question, questionIndex) {
  return question.labels.map((label, labelIndex) => {
    const score = question.lowest + labelIndex;
    const radio = createElement("input", {
      type: "radio",
      name: question.id,
      value: score,
      checked: trial.responses[question.id] === score,
      onchange: () => {
        trial.shortcutQuestionIndex = questionIndex + 1;
        trial.setResponse(question.id, score);
      },
    });
    const shortcutDigit = createElement("kbd", {}, String(labelIndex + 1));
    return createElement("label", { class: "choice" }, radio, shortcutDigit, createElement("span", {}, label));
  });
}

/**
 * Create a play button and a slider for each clip. The response is one score per clip, null until it is set.
 * @param {TrialScreen} trial
 * @param {Question} question
 */
function createSliderInputs(trial, question) {
  const scores = trial.responses[question.id] ?? Array(trial.blindTrial.clips).fill(null);
  trial.responses[question.id] = scores;
  const sliderRows = scores.map((initialScore, clipIndex) => {
    const slot = clipIndex + 1;
    const scoreOutput = createElement("output", {}, String(initialScore ?? "–"));
    const updateScore = () => {
      if (slider.disabled) return;
      scores[clipIndex] = Number(slider.value);
      scoreOutput.value = scores[clipIndex];
      trial.setResponse(question.id, scores);
    };
    const slider = createElement("input", {
      type: "range",
      min: 0,
      max: MAX_SLIDER_SCORE,
      value: initialScore ?? MAX_SLIDER_SCORE / 2,
      "data-slot": slot,
      "aria-label": trial.getClipLabel(slot),
      oninput: updateScore,
      // A tap on the thumb at its initial position fires neither "input" nor "click".
      onpointerup: updateScore,
    });
    // With several slider questions, only the first has play buttons.
    const clipControl = trial.playButtons.has(slot) ? trial.getClipLabel(slot) : trial.createPlayButton(slot);
    return createElement("div", { class: "slider-row" }, clipControl, slider, scoreOutput);
  });
  const labels = question.labels.map((label) => createElement("span", {}, label));
  return [createElement("div", { class: "slider-labels", "aria-hidden": "true" }, labels), sliderRows];
}

/**
 * Create a text field. The response is the transcript.
 * @param {TrialScreen} trial
 * @param {Question} question
 */
function createTranscriptInput(trial, question) {
  trial.responses[question.id] = trial.responses[question.id] ?? "";
  trial.transcriptInput = createElement("input", {
    type: "text",
    class: "transcript",
    maxlength: MAX_TEXT_CHARACTERS,
    "aria-label": question.text,
    value: trial.responses[question.id],
    oninput: () => trial.setResponse(question.id, trial.transcriptInput.value),
    ...NO_AUTOCORRECT_ATTRIBUTES,
  });
  return trial.transcriptInput;
}

/**
 * Create a checkbox for each word. The response is the indices of the words marked as wrong, and may be empty.
 * @param {TrialScreen} trial
 * @param {Question} question
 */
function createWordInputs(trial, question) {
  const markedIndices = new Set(trial.responses[question.id]);
  trial.responses[question.id] = [...markedIndices];
  const choices = trial.blindTrial.text.split(" ").map((word, wordIndex) => {
    const checkbox = createElement("input", {
      type: "checkbox",
      checked: markedIndices.has(wordIndex),
      onchange: () => {
        if (checkbox.checked) markedIndices.add(wordIndex);
        else markedIndices.delete(wordIndex);
        trial.setResponse(question.id, [...markedIndices]);
      },
    });
    return createElement("label", { class: "choice" }, checkbox, createElement("span", {}, word));
  });
  return createElement("div", { class: "word-choices" }, choices);
}

const INPUT_FACTORY_BY_FORM = {
  scale: createScaleInputs,
  sliders: createSliderInputs,
  text: createTranscriptInput,
  words: createWordInputs,
};

/**
 * @param {TrialScreen} trial
 * @param {Question} question
 * @param {number} questionIndex
 * @returns {HTMLFieldSetElement}
 */
export function createQuestionFieldset(trial, question, questionIndex) {
  const inputs = INPUT_FACTORY_BY_FORM[question.form](trial, question, questionIndex);
  return createElement("fieldset", {}, createElement("legend", {}, question.text), inputs);
}
