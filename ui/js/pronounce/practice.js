// <sikia-pronounce config="{...}">: records or uploads an utterance, shows its pronunciation score, and steps the
// learner through a word list.

import { listLearners, saveAttempt } from "./attempt-history.js";
import { AudioDecodeError, playAudio } from "./audio-preview.js";
import { parseConfig } from "./config.js";
import { createLanguageSelector, getLanguage, setLocales, translate } from "./i18n.js";
import { createHistoryPanel, createLearnerSelection } from "./learner-panels.js";
import { getMicrophoneErrorKey, startRecording } from "./recorder.js";
import { createPhraseCard, createWordCard } from "./score-card.js";
import { createShareForm } from "./share-form.js";
import { WordPicker } from "./word-picker.js";
import { acquireAudioFocus } from "../audio/audio-context.js";
import { postToApi } from "../shared/api-client.js";
import { ApiError } from "../shared/api-error.js";
import {
  createElement,
  createNotice,
  createSecondaryButton,
  scrollIntoViewport,
  TAB_CHANGE_EVENT,
} from "../shared/dom.js";
import { tabStore } from "../shared/storage.js";

const REFERENCE_VOICE = "kokoro-english";
const SLOW_SPEAKING_RATE = 0.65;
const UPLOAD_FILE_TYPES = "audio/*,video/3gpp,video/mp4,.m4a,.opus,.amr";

/** Return the learner's message for an error of scoring, synthesis or playback. */
function formatError(error) {
  if (error instanceof ApiError) return translate(error.code, {}, error.message);
  return translate(error instanceof AudioDecodeError ? "cannot_play" : "unreachable");
}

class PronunciationPracticeElement extends HTMLElement {
  /** @type {?AbortController} Cancels the current attempt, whether it is being recorded or scored. */
  attemptController = null;
  /** @type {"idle" | "opening" | "recording"} */
  microphoneState = "idle";
  /** @type {?import("./recorder.js").ActiveRecording} The latest recording. */
  recording = null;

  connectedCallback() {
    this.config = parseConfig(this);
    setLocales(this.config.locales);
    document.addEventListener(TAB_CHANGE_EVENT, this.cancelRecording);
    this.render();
  }

  disconnectedCallback() {
    document.removeEventListener(TAB_CHANGE_EVENT, this.cancelRecording);
    this.attemptController?.abort();
  }

  // Rendering

  render() {
    this.lang = getLanguage();
    // Several pupils often open a teacher's list on one phone, so each browser tab asks once who the learner is.
    const learnerConfirmedKey = `sikia:asked-who:${location.search}`;
    const showPractice = () => {
      tabStore.set(learnerConfirmedKey, true);
      this.renderPractice();
    };
    const isSharedDevice = this.config.word_lists[0].is_teacher_list && listLearners().length > 0;
    if (isSharedDevice && !tabStore.get(learnerConfirmedKey)) {
      this.replaceChildren(createLearnerSelection(showPractice));
    } else showPractice();
  }

  renderPractice() {
    const { word_lists: wordLists, thresholds } = this.config;
    this.picker = new WordPicker(wordLists, thresholds, () => this.resetView());
    const onclick = () => this.toggleRecording();
    this.recordButton = createElement("button", { type: "button", class: "record-button", onclick });
    this.errorContainer = createElement("div");
    this.resultContainer = createElement("div", { class: "attempt-result", "aria-live": "polite" });
    this.progressContainer = createElement("div", { class: "button-row lesson-progress" });
    this.shareContainer = createElement("div");
    this.historyContainer = createElement("div");
    const synthesisePrompt = (options) => this.synthesiseReference(this.picker.prompt, options);
    this.replaceChildren(
      createElement("div", { class: "selectors" }, this.picker.listField, createLanguageSelector(() => this.render())),
      this.picker.promptInput,
      createElement(
        "div",
        { class: "button-row" },
        this.createPlayButton(translate("hear"), () => synthesisePrompt()),
        this.createPlayButton(translate("hear_slowly"), () => synthesisePrompt({ speed: SLOW_SPEAKING_RATE })),
      ),
      this.recordButton,
      this.errorContainer,
      this.resultContainer,
      this.progressContainer,
      this.picker.promptOptions,
      this.shareContainer,
      this.createUploadRow(),
      this.historyContainer,
      createElement("p", { class: "aside" }, translate("privacy")),
    );
    this.resetView();
    if (!globalThis.isSecureContext) this.errorContainer.append(createNotice(translate(getMicrophoneErrorKey())));
  }

  createUploadRow() {
    const fileInput = createElement("input", { type: "file", accept: UPLOAD_FILE_TYPES, hidden: true });
    fileInput.onchange = () => {
      const [file] = fileInput.files;
      if (file) this.scoreRecording(file, this.resetAttempt());
      fileInput.value = ""; // Otherwise, choosing the same file again fires no "change" event.
    };
    this.wavlmCheckbox = createElement("input", { type: "checkbox" });
    return createElement(
      "div",
      { class: "button-row" },
      createSecondaryButton(translate("upload"), () => fileInput.click()),
      this.config.has_wavlm &&
        createElement("label", { class: "secondary-button" }, this.wavlmCheckbox, " Score with WavLM"),
      fileInput,
    );
  }

  /** Remove everything that belongs to the previous prompt or learner. */
  resetView() {
    this.resetAttempt();
    this.renderProgress();
  }

  renderProgress() {
    const { lesson, wordList, prompt } = this.picker;
    const nextLabel = translate(lesson.chooseNextPrompt(prompt) ? "next" : "finish");
    const nextButton = createSecondaryButton(nextLabel, () => this.advanceLesson());
    nextButton.classList.add("filled");
    const canShare = wordList.is_teacher_list && lesson.listAttempts().length > 0;
    this.picker.render();
    this.progressContainer.replaceChildren(createElement("span", {}, this.formatProgress("progress")), nextButton);
    this.shareContainer.replaceChildren(canShare ? createShareForm(lesson) : "");
    this.historyContainer.replaceChildren(createHistoryPanel(prompt, () => this.resetView()));
  }

  formatProgress(translationKey) {
    const { lesson } = this.picker;
    return translate(translationKey, { done: lesson.countPassedPrompts(), count: lesson.prompts.length });
  }

  showStatus(className, text) {
    this.resultContainer.replaceChildren(createElement("p", { class: className }, text));
  }

  showError(message, ...buttons) {
    this.errorContainer.replaceChildren(createNotice(message), ...buttons);
    scrollIntoViewport(this.errorContainer);
  }

  advanceLesson() {
    const next = this.picker.lesson.chooseNextPrompt(this.picker.prompt);
    if (!next) {
      this.resetAttempt();
      this.showStatus("success", this.formatProgress("finished"));
      scrollIntoViewport(this.shareContainer.firstElementChild ?? this.resultContainer);
      return;
    }
    this.picker.setPrompt(next.prompt);
    if (next.attemptCount > 0) this.showStatus("note", translate("once_more"));
    scrollIntoViewport(this.picker.promptInput);
  }

  // Playback

  /** @param {object} options Further fields of the /v1/audio/speech request. */
  synthesiseReference(text, options = {}) {
    const request = { input: text, lang: "en", voice: REFERENCE_VOICE, response_format: "wav", ...options };
    return postToApi(`${this.config.api_url}/audio/speech`, request);
  }

  playPreview(loadFile, options) {
    playAudio(loadFile, options).catch((error) => this.showError(formatError(error)));
  }

  createPlayButton(label, loadFile) {
    return createSecondaryButton(label, ({ target }) => {
      this.cancelRecording();
      this.errorContainer.replaceChildren();
      this.playPreview(loadFile, { button: target });
    });
  }

  /** Create buttons that synthesise the canonical and the recognised pronunciation, if the result has the latter. */
  createComparisonButtons({ word, correction }) {
    if (!correction?.heard_phones) return [];
    const { heard_word: recognisedWord, heard_phones: phones } = correction;
    const recognisedLabel = translate(recognisedWord ? "hear_word" : "hear_mistake", { word: recognisedWord });
    return [
      this.createPlayButton(translate("hear_word", { word }), () => this.synthesiseReference(word)),
      this.createPlayButton(recognisedLabel, () => this.synthesiseReference(word, { phones })),
    ];
  }

  // Recording and scoring

  /**
   * Cancel the current attempt, stop playback, and clear the result.
   * @returns {AbortSignal} The signal of the next attempt.
   */
  resetAttempt() {
    this.attemptController?.abort();
    this.attemptController = new AbortController();
    acquireAudioFocus();
    this.setMicrophoneState("idle");
    this.errorContainer.replaceChildren();
    this.resultContainer.replaceChildren();
    return this.attemptController.signal;
  }

  cancelRecording = () => {
    if (this.microphoneState !== "idle") this.resetAttempt();
  };

  /** @param {"idle" | "opening" | "recording"} state */
  setMicrophoneState(state) {
    const labelKey = { idle: "record", opening: "opening", recording: "say" }[state];
    this.microphoneState = state;
    this.recordButton.textContent = translate(labelKey, { word: this.picker.prompt });
    this.recordButton.classList.toggle("recording", state === "recording");
  }

  toggleRecording() {
    if (this.microphoneState === "idle") this.recordAndScore();
    else if (this.microphoneState === "recording") this.recording.stop();
  }

  async recordAndScore() {
    const signal = this.resetAttempt();
    const { prompt } = this.picker;
    if (!prompt) return this.showError(translate("type_first"));
    this.setMicrophoneState("opening");
    let recording;
    try {
      const onLevel = (level) => this.recordButton.style.setProperty("--level", level);
      recording = await startRecording({ isPhrase: prompt.includes(" "), signal, onLevel });
    } catch (error) {
      if (signal.aborted) return;
      this.setMicrophoneState("idle");
      return this.showError(translate(getMicrophoneErrorKey(error)));
    }
    if (signal.aborted) return;
    this.recording = recording;
    this.setMicrophoneState("recording");
    const audio = await recording.audio;
    if (signal.aborted) return;
    this.setMicrophoneState("idle");
    this.scoreRecording(audio, signal);
  }

  /**
   * @param {Blob} audio
   * @param {AbortSignal} signal
   */
  async scoreRecording(audio, signal) {
    this.showStatus("aside", translate("listening"));
    scrollIntoViewport(this.resultContainer);
    const form = new FormData();
    form.set("text", this.picker.prompt);
    form.set("file", audio, "recording");
    if (this.wavlmCheckbox.checked) form.set("scorer", "wavlm");
    try {
      const response = await postToApi(`${this.config.api_url}/audio/scores`, form, signal);
      const result = await response.json();
      if (!signal.aborted) this.showScore(result, audio);
    } catch (error) {
      if (signal.aborted) return;
      this.resultContainer.replaceChildren();
      const isRetryable = !(error instanceof ApiError) || error.isRetryable;
      const retry = () => this.scoreRecording(audio, this.resetAttempt());
      this.showError(formatError(error), isRetryable ? createSecondaryButton(translate("send_again"), retry) : "");
    }
  }

  showScore(result, audio) {
    const { thresholds } = this.config;
    const playRecordingButton = this.createPlayButton(translate("hear_take"), () => audio);
    const card = result.words
      ? createPhraseCard(result, thresholds, {
        buttons: [playRecordingButton],
        createWordButtons: (wordScore) => this.createComparisonButtons(wordScore),
        onWordClick: (wordScore) => this.playPreview(() => audio, { segment: wordScore }),
      })
      : createWordCard(result, thresholds, [...this.createComparisonButtons(result), playRecordingButton]);
    this.resultContainer.replaceChildren(card);
    saveAttempt(this.picker.prompt, result, this.picker.lesson.listKey);
    this.renderProgress();
    scrollIntoViewport(this.resultContainer);
  }
}

customElements.define("sikia-pronounce", PronunciationPracticeElement);
