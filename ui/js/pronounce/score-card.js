// Renders a /v1/audio/scores result: the overall score, a bar per phone, the correction and the lexical stress.

import { translate } from "./i18n.js";
import { getScoreBand, hasStressError } from "./scoring.js";
import { createElement } from "../shared/dom.js";

/** @import { ScoreThresholds } from "./scoring.js" */

// Selects between two messages for a score that has not passed. The scorer has no such threshold.
const MIN_NEARLY_MESSAGE_SCORE = 55;

function formatEncouragement(score, thresholds) {
  if (score >= thresholds.pass) return translate("well_said");
  return translate(score >= MIN_NEARLY_MESSAGE_SCORE ? "nearly" : "good_try");
}

function formatVerdict(wordScore, thresholds) {
  const { verdict, word, score } = wordScore;
  if (verdict === "another word") return translate("another_word", { word });
  if (verdict === "unsure" || verdict === "skipped") return translate(verdict);
  if (verdict === "well said" && hasStressError(wordScore)) return translate("only_stress");
  return formatEncouragement(score, thresholds);
}

function createHeader(title, score, verdictText, thresholds) {
  const scaleSuffix = createElement("small", {}, " / 100");
  return [
    createElement("h2", { class: "title", lang: "en" }, title),
    createElement("p", { class: `score ${getScoreBand(score, thresholds)}` }, String(score), scaleSuffix),
    createElement("p", { class: "verdict" }, verdictText),
  ];
}

/** Create one column of the phone chart. `isCorrected` marks the phone that the correction refers to. */
function createPhoneColumn({ className, caption, bar, ipa, letters, isCorrected }) {
  return createElement(
    "li",
    { class: className },
    createElement("span", {}, caption),
    bar,
    createElement("span", { class: "ipa" }, ipa),
    createElement("span", { class: "graphemes" }, letters),
    isCorrected && createElement("span", { role: "img", "aria-label": translate("this_sound") }, "▲"),
  );
}

/** Create a column for each canonical phone, and one for an inserted phone if the correction is an insertion. */
function createPhoneChart({ word, phones, correction }, thresholds) {
  const isInsertion = Number.isInteger(correction?.added_at);
  const columns = phones.map(({ score, ipa, letters }, phoneIndex) =>
    createPhoneColumn({
      className: getScoreBand(score, thresholds),
      caption: String(score),
      bar: createElement("span", { class: "bar", style: `--score: ${score}%` }),
      ipa,
      letters,
      isCorrected: !isInsertion && correction?.position === phoneIndex,
    })
  );
  if (isInsertion) {
    const insertionColumn = createPhoneColumn({
      className: "inserted",
      caption: translate("extra"),
      bar: createElement("span", { class: "bar" }, "+"),
      ipa: correction.sounded_like,
      letters: correction.letters,
      isCorrected: true,
    });
    columns.splice(correction.added_at, 0, insertionColumn);
  }
  return createElement("ol", { class: "phones", "aria-label": translate("each_sound", { word }) }, columns);
}

/** Describe an insertion, substitution or deletion. Return the headline, and a sentence on what was recognised. */
function formatCorrection({ phones, correction }) {
  const { added_at: insertionIndex, sounded_like: realisedIpa, heard_word: recognisedWord } = correction;
  const canonicalPhone = phones[correction.position];
  const realisedPhoneText = translate("sound", { ...correction, ipa: realisedIpa });
  if (insertionIndex === 0) return [translate("added_first"), `${realisedPhoneText}.`];
  if (insertionIndex === phones.length) return [translate("added_last"), `${realisedPhoneText}.`];
  if (insertionIndex !== null) return [translate("added_before", canonicalPhone), `${realisedPhoneText}.`];

  const headline = translate(canonicalPhone.letters ? "practise_letters" : "practise", canonicalPhone);
  // `realisedIpa` is null if the realised phone is uncertain, and "" for a deletion.
  if (realisedIpa === null) return [headline, ""];
  if (realisedIpa) return [headline, translate("sounded_like", { sound: realisedPhoneText })];
  return [headline, translate(recognisedWord ? "unheard_word" : "unheard", { word: recognisedWord })];
}

function createCorrectionTip(wordScore) {
  const [headline, explanation] = formatCorrection(wordScore);
  const articulationTip = createElement("span", { lang: "en" }, wordScore.correction.tip);
  return createElement("p", { class: "tip" }, createElement("b", {}, headline), ` ${explanation} `, articulationTip);
}

function createStressFeedback(wordScore) {
  const { syllables, expected: expectedIndex, heard: realisedIndex } = wordScore.stress;
  const syllableElements = syllables.map((syllable, index) => {
    if (index === expectedIndex) return createElement("b", { title: translate("strongest") }, syllable);
    return createElement("span", { class: index === realisedIndex && "weak" }, syllable);
  });
  const tipValues = { heard: syllables[realisedIndex], expected: syllables[expectedIndex] };
  return [
    createElement("p", { class: "syllables", lang: "en" }, syllableElements),
    hasStressError(wordScore) && createElement("p", { class: "tip" }, translate("wrong_stress", tipValues)),
  ];
}

function createWordDetails(wordScore, thresholds) {
  return [
    !wordScore.skipped && createPhoneChart(wordScore, thresholds),
    wordScore.correction && createCorrectionTip(wordScore),
    wordScore.stress && createStressFeedback(wordScore),
    wordScore.guessed && createElement("p", { class: "aside" }, translate("guessed", wordScore)),
  ];
}

/** Return the lowest-scoring word if it has not passed, or else the first word with a stress error, if any. */
function findWordToPractise(wordScores, thresholds) {
  const lowest = wordScores.reduce((minimum, wordScore) => (wordScore.score < minimum.score ? wordScore : minimum));
  return lowest.score < thresholds.pass ? lowest : wordScores.find(hasStressError);
}

/**
 * @param {any} wordScore
 * @param {ScoreThresholds} thresholds
 * @param {Element[]} buttons
 */
export function createWordCard(wordScore, thresholds, buttons) {
  return createElement(
    "section",
    { class: "card" },
    createHeader(wordScore.word, wordScore.score, formatVerdict(wordScore, thresholds), thresholds),
    createWordDetails(wordScore, thresholds),
    createElement("div", { class: "button-row" }, buttons),
  );
}

/**
 * Create a card with a button per word. A click shows that word's details.
 * @param {any} phraseScore
 * @param {ScoreThresholds} thresholds
 * @param {object} controls
 * @param {Element[]} controls.buttons Shown at the bottom of the card.
 * @param {(wordScore: any) => Element[]} controls.createWordButtons Creates the buttons below a word's details.
 * @param {(wordScore: any) => void} controls.onWordClick Not called for a skipped word.
 */
export function createPhraseCard(phraseScore, thresholds, { buttons, createWordButtons, onWordClick }) {
  const { text, score, words: wordScores } = phraseScore;
  const detailsContainer = createElement("div");

  function selectWord(wordScore) {
    for (const [index, button] of wordSelectors.entries()) {
      button.setAttribute("aria-pressed", String(wordScores[index] === wordScore));
    }
    const summary = createElement(
      "p",
      { class: "word-summary" },
      createElement("b", { lang: "en" }, wordScore.word),
      wordScore.skipped ? ". " : ` ${wordScore.score}. `,
      formatVerdict(wordScore, thresholds),
    );
    const buttonRow = createElement("div", { class: "button-row" }, createWordButtons(wordScore));
    detailsContainer.replaceChildren(
      createElement("div", {}, summary, createWordDetails(wordScore, thresholds), buttonRow),
    );
  }

  function createWordSelector(wordScore) {
    const { word, score, skipped: isSkipped } = wordScore;
    const onclick = () => {
      selectWord(wordScore);
      if (!isSkipped) onWordClick(wordScore);
    };
    const className = isSkipped ? "weak skipped" : getScoreBand(score, thresholds);
    const scoreLabel = createElement("small", {}, isSkipped ? "–" : String(score));
    return createElement("button", { type: "button", class: className, onclick }, word, scoreLabel);
  }

  const wordSelectors = wordScores.map(createWordSelector);
  const wordToPractise = findWordToPractise(wordScores, thresholds);
  if (wordToPractise) selectWord(wordToPractise);
  return createElement(
    "section",
    { class: "card" },
    createHeader(text, score, formatEncouragement(score, thresholds), thresholds),
    createElement("p", { class: "phrase", lang: "en" }, wordSelectors),
    createElement("p", { class: "aside" }, translate("tap_word")),
    detailsContainer,
    createElement("div", { class: "button-row" }, buttons),
  );
}
