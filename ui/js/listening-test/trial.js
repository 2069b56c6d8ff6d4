// The screen of one trial: its clips and its questions. Responses unlock once every clip has been played to its end.

import { listClipSlots, REFERENCE_SLOT } from "./clip-cache.js";
import { generateRandomId } from "./random-id.js";
import { createQuestionFieldset, MAX_SLIDER_SCORE, MAX_TEXT_CHARACTERS } from "./response-inputs.js";
import {
  createActionRow,
  createBanner,
  createButton,
  createHint,
  createLead,
  createPrimaryButton,
  updateHint,
} from "./screen-elements.js";
import { distributePlayCount, TrialPlayback } from "./trial-playback.js";
import { createElement } from "../shared/dom.js";

const SLIDER_CLIP_LABELS = "ABCDEFGHIJKL";
const COMPARISON_CLIP_LABELS = "ABX";
// Set-up steps override the study's play limit. Null means no limit.
const MAX_PLAY_COUNT_BY_STEP = { "volume": null, "headphone example": null, "headphones": 1 };
const INSTRUCTION_KEY_BY_STEP = { "volume": "volume", "headphone example": "headphone_example" };

export class TrialScreen {
  /**
   * @param {import("./listening-test.js").ListeningTestElement} controller
   * @param {number} trialIndex
   */
  constructor(controller, trialIndex) {
    const { study, session } = controller;
    this.controller = controller;
    this.token = session.token;
    this.trialIndex = trialIndex;
    this.blindTrial = session.trials[trialIndex];
    this.slots = listClipSlots(this.blindTrial);
    this.questions = this.blindTrial.questions.map((id) => ({ id, ...study.questions[id] }));
    this.hasSliders = this.questions.some((question) => question.form === "sliders");
    this.startTimeMs = Date.now();
    /** The question that a digit key answers. */
    this.shortcutQuestionIndex = 0;
    /** @type {Map<number, HTMLButtonElement>} By slot. */
    this.playButtons = new Map();
    /** @type {?HTMLInputElement} */
    this.transcriptInput = null;

    const initialPlayCounts = distributePlayCount(this.blindTrial.plays_used, this.slots);
    const draft = controller.drafts.loadDraft(this.token, trialIndex, initialPlayCounts);
    this.responses = draft.responses;
    this.initialComment = draft.comment;
    const { step } = this.blindTrial;
    const maxPlayCount = step in MAX_PLAY_COUNT_BY_STEP ? MAX_PLAY_COUNT_BY_STEP[step] : study.most_plays;
    this.playback = new TrialPlayback(this, maxPlayCount, this.hasSliders, draft);
  }

  get unplayedSlots() {
    return this.slots.filter((slot) => !this.playback.isPlaybackComplete(slot));
  }

  get isUnlocked() {
    return this.unplayedSlots.length === 0;
  }

  get hasRemainingPlays() {
    return this.slots.some((slot) => this.playback.countRemainingPlays(slot) > 0);
  }

  get firstUnansweredQuestion() {
    return this.questions.find(({ id, form }) => {
      const response = this.responses[id];
      return form === "sliders" ? response.includes(null) : response === undefined;
    });
  }

  createContent() {
    const { controller } = this;
    const { localise } = controller;
    const { step, text, is_retry: isRetry } = this.blindTrial;
    // A rated clip's play button is beside its slider, if it has one.
    const topRowSlots = this.slots.filter((slot) => !this.hasSliders || slot === REFERENCE_SLOT);
    const topRowButtons = topRowSlots.map((slot) => this.createPlayButton(slot));
    this.playLimitStatus = createElement("p", { class: "play-limit", "aria-live": "polite" });
    this.hint = createHint();
    this.fieldsets = this.questions.map((question, index) => createQuestionFieldset(this, question, index));
    this.submitButton = createPrimaryButton(controller, localise("next"), () => this.submitResponses());
    const skipButton = createButton(controller, localise("did_not_play"), () => this.reportUnplayable());
    // A "words" question displays the sentence itself.
    const showsSentence = text && this.questions.every(({ form }) => form !== "words");
    return [
      step === "practice" && createBanner(localise("practice")),
      isRetry && createBanner(localise(this.hasRemainingPlays ? "retry" : "retry_no_plays")),
      step in INSTRUCTION_KEY_BY_STEP && createLead(localise(INSTRUCTION_KEY_BY_STEP[step])),
      showsSentence && createElement("blockquote", {}, text),
      createElement("div", { class: "clips" }, topRowButtons),
      this.playback.maxPlayCount && this.playLimitStatus,
      this.fieldsets,
      this.hint,
      this.submitButton,
      createActionRow(this.createCommentSection(), skipButton),
    ];
  }

  /** Create `commentInput`. Return its disclosure element, or null if this trial takes no comment. */
  createCommentSection() {
    const { localise, study } = this.controller;
    const label = localise("add_comment");
    this.commentInput = createElement(
      "textarea",
      { rows: 2, maxlength: MAX_TEXT_CHARACTERS, "aria-label": label, oninput: () => this.handleStateChange() },
      this.initialComment,
    );
    if (!study.comments || !this.questions.length) return null;
    const summary = createElement("summary", {}, label);
    return createElement("details", { open: Boolean(this.initialComment) }, summary, this.commentInput);
  }

  createPlayButton(slot) {
    const button = createButton(this.controller, "", () => this.playback.playClip(slot), { class: "play-button" });
    this.playButtons.set(slot, button);
    return button;
  }

  getClipLabel(slot) {
    const { localise } = this.controller;
    if (slot === REFERENCE_SLOT) return localise("reference");
    if (this.blindTrial.clips > 1) return (this.hasSliders ? SLIDER_CLIP_LABELS : COMPARISON_CLIP_LABELS)[slot - 1];
    if (this.blindTrial.reference) return localise("clip");
    return localise(this.playback.isPlaybackComplete(slot) ? "play_again" : "play");
  }

  /** Call this once the content is in the document. It autoplays, unless that would use up a limited play. */
  start() {
    this.updateControls();
    if (!this.playback.maxPlayCount && !this.isUnlocked) this.playNextClip();
  }

  /** Play the first unplayed clip, or else cycle through the clips. Does nothing while a clip is active. */
  playNextClip() {
    const { activeSlot, lastSlot } = this.playback;
    if (activeSlot !== null) return;
    const followingSlot = this.slots[(this.slots.indexOf(lastSlot) + 1) % this.slots.length];
    this.playback.playClip(this.unplayedSlots[0] ?? followingSlot);
  }

  handleClipEnd() {
    const { lastSlot, maxPlayCount } = this.playback;
    if (this.isUnlocked) this.transcriptInput?.focus();
    else if (this.playback.isPlaybackComplete(lastSlot) && !maxPlayCount && !this.hasSliders) this.playNextClip();
  }

  setResponse(questionId, response) {
    this.responses[questionId] = response;
    this.handleStateChange();
  }

  /** Save the draft and update the controls, unless another screen has replaced this one. */
  handleStateChange() {
    if (this.controller.currentTrial !== this) return;
    this.controller.drafts.saveDraft(this.token, this.trialIndex, {
      responses: this.responses,
      comment: this.commentInput.value,
      plays: this.playback.playCountBySlot,
      shares: this.playback.playedFractionBySlot,
    });
    this.updateControls();
  }

  /** Count the plays of this trial in another browser tab towards the limit. */
  loadSavedPlayCounts() {
    this.playback.mergePlayCounts(this.controller.drafts.loadDraft(this.token, this.trialIndex).plays);
    this.updateControls();
  }

  updateControls() {
    for (const [slot, button] of this.playButtons) this.updatePlayButton(slot, button);
    for (const fieldset of this.fieldsets) {
      for (const input of fieldset.querySelectorAll("input")) input.disabled = !this.isInputEnabled(input);
    }
    const canSubmit = this.isUnlocked && !this.firstUnansweredQuestion;
    this.submitButton.setAttribute("aria-disabled", String(!canSubmit));
    const { localise } = this.controller;
    const { playback } = this;
    const count = playback.countRemainingPlays(playback.lastSlot ?? this.slots[0]);
    updateHint(this.playLimitStatus, localise("plays_left", { count }));
    if (playback.hasFailed) this.showWarning(localise("playback_failed"));
    else updateHint(this.hint, this.formatHint());
  }

  isInputEnabled(input) {
    if (input.matches(".transcript")) return true;
    if (!this.hasSliders) return this.isUnlocked;
    // ITU-R BS.1534: only the slider of the clip that is being listened to can move.
    const slot = Number(input.dataset.slot);
    return slot === this.playback.lastSlot && this.playback.playCountBySlot[slot] > 0;
  }

  updatePlayButton(slot, button) {
    const { localise } = this.controller;
    const { playback } = this;
    const isActive = playback.activeSlot === slot;
    const isOnlyClip = this.slots.length === 1;
    const showsPlayedMark = playback.isPlaybackComplete(slot) && !isOnlyClip;
    const statusKey = playback.isLoading ? "loading" : "playing";
    const label = isActive && isOnlyClip ? localise(statusKey) : this.getClipLabel(slot);
    button.textContent = label;
    button.setAttribute("aria-label", showsPlayedMark ? `${label}, ${localise("heard")}` : label);
    button.classList.toggle("active", isActive);
    button.classList.toggle("played", showsPlayedMark);
    button.disabled = !isActive && playback.countRemainingPlays(slot) <= 0;
    if (!isActive) button.style.removeProperty("--progress");
  }

  showClipProgress(slot, fraction) {
    this.playButtons.get(slot).style.setProperty("--progress", `${100 * fraction}%`);
  }

  /** Return what the listener must still play or rate, or "" if the controls make that evident. */
  formatHint() {
    const { localise } = this.controller;
    const formatClips = (slots) => ({ clips: slots.map((slot) => this.getClipLabel(slot)).join(", ") });
    if (!this.isUnlocked) {
      return localise(this.slots.length > 1 ? "still_to_hear" : "listen_first", formatClips(this.unplayedSlots));
    }
    const question = this.firstUnansweredQuestion;
    if (question?.form !== "sliders") return "";
    const unratedSlots = this.slots.filter((slot) => this.responses[question.id][slot - 1] === null);
    return `${localise("still_to_rate", formatClips(unratedSlots))} ${localise("play_to_rate")}`;
  }

  showWarning(text) {
    updateHint(this.hint, text, { isWarning: true });
  }

  /** Select option `digit` of the next question, or set the last played clip's slider: 1 is 10, and 0 is 100. */
  answerWithDigit(digit) {
    if (!this.fieldsets.length) return;
    const questionIndex = Math.min(this.shortcutQuestionIndex, this.fieldsets.length - 1);
    const inputs = this.fieldsets[questionIndex].querySelectorAll("input");
    if (!this.hasSliders) return inputs[digit - 1]?.click();
    const slider = inputs[this.playback.lastSlot - 1];
    if (!slider || slider.disabled) return;
    slider.value = String(digit ? 10 * digit : MAX_SLIDER_SCORE);
    slider.dispatchEvent(new Event("input"));
  }

  submitResponses() {
    const { localise } = this.controller;
    if (!this.isUnlocked) return this.showWarning(this.formatHint());
    const unansweredQuestion = this.firstUnansweredQuestion;
    if (unansweredQuestion) {
      this.showWarning(this.formatHint() || localise("answer_first"));
      this.controller.scrollToElement(this.fieldsets[this.questions.indexOf(unansweredQuestion)]);
      return;
    }
    const isTranscriptBlank = this.transcriptInput && !this.transcriptInput.value.trim();
    if (!isTranscriptBlank || confirm(localise("blank_confirm"))) this.finishTrial({ responses: this.responses });
  }

  /** Skip the trial. One that will not be retried cannot be skipped while its clip is still downloading. */
  reportUnplayable() {
    const isFinalAttempt = this.blindTrial.is_retry || this.blindTrial.step === "headphones";
    const awaitsDownload = this.hasRemainingPlays && !this.playback.hasSettledDownload;
    if (!isFinalAttempt || !awaitsDownload) return this.finishTrial({ unplayable: true });
    this.playback.playClip(this.slots.find((slot) => this.playback.countRemainingPlays(slot) > 0));
    this.showWarning(this.controller.localise("still_loading"));
  }

  /** @param {{responses: object} | {unplayable: true}} outcome */
  finishTrial(outcome) {
    this.controller.submitAnswer(this.trialIndex, {
      ...outcome,
      answer_id: generateRandomId(),
      comment: this.commentInput.value,
      plays: Math.max(0, this.playback.totalPlayCount - this.blindTrial.plays_used),
      seconds: Math.max(0, Date.now() - this.startTimeMs) / 1000,
    });
  }
}
