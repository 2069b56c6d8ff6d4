// The Speak tab's view of a response from /v1/readings: the normalised text, the model's input symbols and the tokens.

import { createElement, createSecondaryButton } from "../shared/dom.js";

const LANGUAGE_NAMES = { sw: "Swahili", si: "Sinhala", en: "English" };

const getNormalisedText = (token) => token.words.map((word) => word.text).join(" ");
const isNormalised = (token) => getNormalisedText(token) !== token.raw_text;

function createTokenSummary(token) {
  const languageNames = new Set(token.words.map((word) => LANGUAGE_NAMES[word.lang]));
  const tags = [
    [...languageNames].join(" + "),
    token.semiotic_class !== "word" && token.semiotic_class,
    token.words.some((word) => word.guessed) && "guessed",
  ];
  return [
    createElement("b", {}, token.raw_text),
    isNormalised(token) && createElement("span", {}, getNormalisedText(token)),
    createElement("span", { class: "ipa" }, token.words.map((word) => word.ipa).join(" ")),
    createElement("span", { class: "aside" }, tags.filter(Boolean).join(" · ")),
  ];
}

function createTokenItem(token, selectAlternative) {
  const summary = createTokenSummary(token);
  const buttons = token.alternatives.map(({ title, say }) =>
    createSecondaryButton(title, () => selectAlternative(token.raw_text, say))
  );
  const content = buttons.length
    ? createElement("details", { name: "token" }, createElement("summary", {}, summary), buttons)
    : summary;
  return createElement("li", { class: isNormalised(token) && "normalised" }, content);
}

/** `selectAlternative(word, say)` is called when the user selects another pronunciation of a token. */
export function createReadingCard(reading, selectAlternative) {
  const modelInputs = reading.voices.map(({ name, symbols }) => [
    createElement("h2", {}, `Given to ${name}`),
    createElement("p", { class: "ipa model-symbols" }, symbols),
  ]);
  return createElement(
    "section",
    { class: "card" },
    createElement("h2", {}, "Spoken as"),
    createElement("p", { class: "normalised-text", lang: reading.lang }, reading.spoken),
    modelInputs,
    createElement(
      "details",
      {},
      createElement("summary", {}, "Word by word"),
      createElement("p", { class: "aside" }, "Tap a word that is read wrongly, and choose another way."),
      createElement(
        "ul",
        { class: "token-list" },
        reading.tokens.map((token) => createTokenItem(token, selectAlternative)),
      ),
    ),
  );
}
