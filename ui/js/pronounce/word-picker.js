// The controls that select the prompt: a text input, a word list menu, and a radio button per list item.

import { translate } from "./i18n.js";
import { Lesson } from "./lesson.js";
import { getScoreBand } from "./scoring.js";
import { createElement, NO_AUTOCORRECT_ATTRIBUTES, scrollIntoViewport } from "../shared/dom.js";
import { tabStore } from "../shared/storage.js";

const MAX_LARGE_FONT_CHARACTERS = 18;
// In the smaller font, on a phone.
const CHARACTERS_PER_ROW = 28;

export class WordPicker {
  /**
   * @param {import("./config.js").WordList[]} wordLists
   * @param {import("./scoring.js").ScoreThresholds} thresholds
   * @param {() => void} onPromptChange
   */
  constructor(wordLists, thresholds, onPromptChange) {
    this.wordLists = wordLists;
    this.thresholds = thresholds;
    this.onPromptChange = onPromptChange;
    // The selection survives a reload. The key includes the query, which identifies a teacher's list.
    this.storageKey = `sikia:word:${location.search}`;
    const savedSelection = tabStore.get(this.storageKey);

    const listOptions = wordLists.map(({ name }) =>
      createElement("option", { value: name, selected: name === savedSelection?.list }, translate(name))
    );
    this.listSelect = createElement("select", { onchange: () => this.setPrompt(this.wordList.items[0]) }, listOptions);
    this.listField = createElement("label", { class: "form-field" }, translate("lists"), this.listSelect);
    this.promptInput = createElement("textarea", {
      class: "prompt-input",
      rows: 1,
      lang: "en",
      "aria-label": translate("word"),
      oninput: () => this.handlePromptChange(),
      onkeydown: (event) => {
        if (event.key === "Enter") event.preventDefault();
      },
      ...NO_AUTOCORRECT_ATTRIBUTES,
    });
    this.promptInput.value = savedSelection?.word ?? this.wordList.items[0];
    this.promptOptions = createElement("div", {
      class: "prompt-options",
      role: "radiogroup",
      lang: "en",
      "aria-label": translate("pick"),
    });
  }

  /** The word or phrase to pronounce, with its whitespace normalised. */
  get prompt() {
    return this.promptInput.value.trim().replace(/\s+/g, " ");
  }

  get wordList() {
    return this.wordLists[this.listSelect.selectedIndex];
  }

  get lesson() {
    return new Lesson(this.wordList.title, this.wordList.items, this.thresholds.pass);
  }

  setPrompt(prompt) {
    this.promptInput.value = prompt;
    this.handlePromptChange();
  }

  handlePromptChange() {
    tabStore.set(this.storageKey, { list: this.listSelect.value, word: this.promptInput.value });
    this.onPromptChange();
  }

  /** Rebuild the radio buttons with the current best scores, and fit the text input to the prompt. */
  render() {
    const hadFocus = this.promptOptions.contains(document.activeElement);
    const options = this.lesson.listProgress().map((progress) => this.createPromptOption(progress));
    this.promptOptions.replaceChildren(...options);
    if (hadFocus) this.promptOptions.querySelector(":checked")?.focus({ preventScroll: true });
    this.promptInput.classList.toggle("long", this.prompt.length > MAX_LARGE_FONT_CHARACTERS);
    this.promptInput.rows = Math.max(1, Math.ceil(this.prompt.length / CHARACTERS_PER_ROW));
  }

  /** @param {import("./lesson.js").PromptProgress} progress */
  createPromptOption({ prompt, bestScore }) {
    const radio = createElement("input", {
      type: "radio",
      name: "word",
      value: prompt,
      checked: prompt.toLowerCase() === this.prompt.toLowerCase(),
      onchange: () => {
        this.setPrompt(prompt);
        scrollIntoViewport(this.promptInput);
      },
    });
    const scoreLabel = bestScore !== null &&
      createElement("small", { class: getScoreBand(bestScore, this.thresholds) }, String(bestScore));
    return createElement("label", {}, radio, createElement("span", {}, prompt), scoreLabel);
  }
}
