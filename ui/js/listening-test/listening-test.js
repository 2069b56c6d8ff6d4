// <sikia-player src="/l/CODE">: a listening test, on the listener page or in the Listen tab.
//
// The element owns the session and navigates between screens. An optional <script type="application/json"> child holds
// the study info, which saves a request. <p> children are the placeholder until the first screen is ready.
//
// This directory also runs on old phones (Chrome 86, Safari 14), so it uses no newer syntax, such as private methods.

import { ClipCache } from "./clip-cache.js";
import { DraftStore } from "./draft-store.js";
import { showCompletion, showError, showPaused, showUploadPending, showWithdrawal } from "./end-screens.js";
import { handleKeyDown } from "./keyboard-shortcuts.js";
import { LocalListeners } from "./local-listeners.js";
import { Outbox } from "./outbox.js";
import { generateRandomId } from "./random-id.js";
import { RetryingClient } from "./retrying-client.js";
import { ScreenChangeGuard } from "./screen-change-guard.js";
import { createActionRow, createAlert, createBanner, createButton, createLead } from "./screen-elements.js";
import { showJoinRefusal, showJoinScreen, showListenerSelection } from "./start-screens.js";
import { getRetryTrial } from "./study-rules.js";
import { TrialScreen } from "./trial.js";
import { ApiError, HttpStatus } from "../shared/api-error.js";
import { createElement } from "../shared/dom.js";
import { localStore } from "../shared/storage.js";

const LANGUAGE_STORAGE_KEY = "sikia:language";

export class ListeningTestElement extends HTMLElement {
  /** @type {?import("./types.js").StudyInfo} */
  study = null;
  /** @type {?import("./types.js").Session} */
  session = null;
  /** @type {?TrialScreen} Null on every other screen. */
  currentTrial = null;
  /** The trial count when the session was fetched. Trials beyond it are retries that were appended locally. */
  serverTrialCount = 0;
  screenChangeCount = 0;
  screenChangeGuard = new ScreenChangeGuard();

  connectedCallback() {
    const baseUrl = this.getAttribute("src");
    const inlineStudyJson = this.querySelector("script")?.textContent;
    this.study = inlineStudyJson ? JSON.parse(inlineStudyJson) : null;
    this.audio = createElement("audio");
    this.connectivityStatus = createElement("p", { class: "connectivity-status", role: "status" });
    this.screen = createElement("div", { class: "screen", tabindex: -1, role: "group" }, ...this.querySelectorAll("p"));
    this.replaceChildren(this.connectivityStatus, this.screen, this.audio);
    for (const type of ["mousedown", "click"]) this.addEventListener(type, this.screenChangeGuard, { capture: true });
    document.addEventListener("keydown", this.keyDownListener);
    addEventListener("storage", this.storageListener);

    this.client = new RetryingClient(baseUrl, (isOnline) => this.showConnectivity(isOnline));
    this.clipCache = new ClipCache(this.client);
    this.drafts = new DraftStore(baseUrl);
    this.outbox = new Outbox(
      this.client,
      (token, response) => this.runAction(() => this.handleDelivery(token, response.completion)),
      (token) => this.runAction(() => this.handleRejectedAnswer(token)),
    );
    this.runAction(() => this.start());
  }

  disconnectedCallback() {
    document.removeEventListener("keydown", this.keyDownListener);
    removeEventListener("storage", this.storageListener);
    this.client.close();
    this.stopAudio();
  }

  keyDownListener = (event) => handleKeyDown(event, this);
  storageListener = () => this.currentTrial?.loadSavedPlayCounts();

  /** The error boundary: run `action`, and show the error screen if it throws or its promise rejects. */
  async runAction(action) {
    try {
      await action();
    } catch (error) {
      showError(this, error);
      // The rethrown error reaches the console, with its stack.
      if (!(error instanceof ApiError)) throw error;
    }
  }

  async start() {
    const query = new URLSearchParams(location.search);
    await this.applySavedLanguage(query.has("lang"));
    const idParameter = this.study.id_parameter;
    this.localListeners = new LocalListeners(this.client.baseUrl, (idParameter && query.get(idParameter)) || "");
    this.outbox.flush();
    await this.showInitialScreen();
  }

  /** Fetch the study again, in case it has changed, and start from the stored state. */
  async restart() {
    if (this.study) await this.reloadStudy(this.study.language);
    await this.start();
  }

  /** False inside a Gradio tab that is not selected. */
  get isVisible() {
    return this.offsetParent !== null;
  }

  /** Whether several listeners may use this link on one device. Personal and crowd links identify one listener. */
  get allowsSharedDevice() {
    return this.study.kind !== "personal" && !this.localListeners.externalId;
  }

  get currentListener() {
    return this.localListeners.getByToken(this.session.token);
  }

  // Language

  /** Return the study's string for `key`, with each {name} placeholder replaced from `values`. */
  localise = (key, values = {}) =>
    this.study.strings[key].replace(/\{(\w+)\}/g, (placeholder, name) => values[name] ?? placeholder);

  fetchStudy(language) {
    return this.client.sendRequest(`study?lang=${encodeURIComponent(language)}`);
  }

  /** Replace `study`, behind the loading screen. */
  async reloadStudy(language) {
    this.showLoading();
    this.study = await this.fetchStudy(language);
  }

  /** Load the study in this device's saved language, unless the URL or an existing session fixes the language. */
  async applySavedLanguage(hasLanguageInUrl) {
    const savedLanguage = localStore.get(LANGUAGE_STORAGE_KEY) ?? "";
    if (!this.study) {
      this.study = await this.fetchStudy(savedLanguage);
      return;
    }
    const { token, languages, language } = this.study;
    const canSwitch = !hasLanguageInUrl && !token && savedLanguage in languages;
    if (canSwitch && savedLanguage !== language) await this.reloadStudy(savedLanguage);
  }

  /** Switch to `language`. Return false if the listener leaves the screen, or selects another, before it loads. */
  async selectLanguage(language) {
    localStore.set(LANGUAGE_STORAGE_KEY, language);
    const isScreenCurrent = this.watchScreen();
    const study = await this.fetchStudy(language);
    if (!isScreenCurrent() || localStore.get(LANGUAGE_STORAGE_KEY) !== language) return false;
    this.study = study;
    return true;
  }

  // Screens

  /** On a shared device, resume automatically only if this browser tab was in the middle of joining or of a session. */
  showInitialScreen() {
    const listeners = this.localListeners.listAll();
    const currentListener = this.localListeners.getCurrent();
    const soleToken = !this.allowsSharedDevice && (this.study.token ?? listeners[0]?.token);
    if (soleToken && this.outbox.hasWithdrawal(soleToken)) return showWithdrawal(this);
    if (soleToken) return this.resumeSession(soleToken);
    if (currentListener && !currentListener.finished) return this.resumeSession(currentListener.token);
    const isJoining = this.drafts.loadJoinDraft().hasConsented;
    return listeners.length && !isJoining ? showListenerSelection(this) : showJoinScreen(this);
  }

  /** Return a predicate that holds until the current screen is replaced. A delayed navigation must check it. */
  watchScreen() {
    const { screenChangeCount } = this;
    return () => this.isConnected && this.screenChangeCount === screenChangeCount;
  }

  /**
   * Replace the current screen.
   * @param {string} accessibleName
   * @param {any[]} children
   * @param {?TrialScreen} trial
   */
  showScreen(accessibleName, children, trial = null) {
    this.stopAudio();
    this.currentTrial = trial;
    this.screenChangeCount += 1;
    this.screenChangeGuard.recordScreenChange(performance.now());
    this.lang = this.study?.language ?? "en";
    const previewBanner = this.study?.kind === "preview" && createBanner(this.localise("preview"));
    this.screen.replaceChildren(createElement("div", {}, previewBanner, children));
    this.screen.setAttribute("aria-label", accessibleName);
    // Refocusing makes screen readers announce the new screen.
    this.screen.blur();
    this.screen.focus({ preventScroll: true });
    if (this.getBoundingClientRect().top < 0) this.scrollIntoView();
  }

  showTitledScreen(title, ...children) {
    this.showScreen(title, [createElement("h1", {}, title), children]);
  }

  showMessage(message, ...children) {
    this.showTitledScreen(this.localise("title"), createLead(message), children);
  }

  /** Scroll `element` into view. Scrolling moves other controls under the finger, as a new screen does. */
  scrollToElement(element) {
    const previousTopPx = element.getBoundingClientRect().top;
    element.scrollIntoView({ block: "nearest" });
    const hasMoved = element.getBoundingClientRect().top !== previousTopPx;
    if (hasMoved) this.screenChangeGuard.recordScreenChange(performance.now());
  }

  showLoading() {
    this.showTitledScreen(this.localise("title"), createElement("p", {}, this.localise("loading")));
  }

  showConnectivity(isOnline) {
    const offlineKey = localStore.isPersistent() ? "offline" : "offline_unsaved";
    this.connectivityStatus.textContent = isOnline || !this.study ? "" : this.localise(offlineKey);
  }

  // Sessions

  async joinStudy(questionnaireAnswers) {
    const token = generateRandomId();
    this.localListeners.saveAsCurrent(token, { nickname: this.drafts.loadJoinDraft().nickname.trim() });
    const joinRequest = {
      token,
      about: questionnaireAnswers,
      language: this.study.language,
      external_id: this.localListeners.externalId,
    };
    const fetchSession = () => this.client.sendRequest("listeners", "POST", joinRequest);
    await this.openSession(token, fetchSession, { autoRedirect: true });
  }

  resumeSession(token, { autoRedirect = false } = {}) {
    return this.openSession(token, () => this.client.sendRequest(`listeners/${token}`), { autoRedirect });
  }

  /**
   * Fetch a session, and show its first unanswered trial or its completion.
   * @param {string} token
   * @param {() => Promise<import("./types.js").Session>} fetchSession
   * @param {{autoRedirect: boolean}} completionOptions For `showCompletion`.
   */
  async openSession(token, fetchSession, completionOptions) {
    this.session = null;
    this.showLoading();
    await this.outbox.flush(); // A queued entry can append a retry trial, end the session or delete the listener.
    let session;
    try {
      session = await fetchSession();
    } catch (error) {
      return this.handleSessionError(token, error);
    }
    this.drafts.removeJoinDraft();
    // The server returns the existing session of a personal link or crowd worker id, which has its own token.
    if (session.token !== token) this.localListeners.removeByToken(token);
    // After a rejected answer the server's progress is authoritative, and the later trials are presented again.
    const hadRejectedAnswer = this.outbox.hasRejectedAnswer(token);
    if (hadRejectedAnswer) this.outbox.discardEntries(token);
    if (session.language !== this.study.language) await this.reloadStudy(session.language);
    this.session = session;
    this.serverTrialCount = session.trials.length;
    this.localListeners.saveAsCurrent(session.token, { done: session.answered, total: session.trials.length });
    if (session.completion) showCompletion(this, completionOptions);
    else await this.advanceToTrial(session.answered, hadRejectedAnswer ? "answered_elsewhere" : null);
  }

  /** Detach the screen from the session, so that a late response for that listener cannot replace the screen. */
  leaveSession() {
    this.session = null;
    this.localListeners.clearCurrent();
  }

  async handleSessionError(token, error) {
    const hadJoined = Boolean(this.localListeners.getByToken(token)?.total);
    const isRefused = error.status === HttpStatus.FORBIDDEN;
    const isUnknown = error.status === HttpStatus.NOT_FOUND;
    if (isUnknown || !hadJoined) {
      this.localListeners.removeByToken(token);
      this.outbox.discardEntries(token);
      this.drafts.removeAllDrafts(token);
    }
    if (!isRefused && !isUnknown) throw error;
    // The study may have closed or filled up. A revision deletes its listeners, and may change its questions too.
    await this.reloadStudy(this.study.language);
    if (isRefused) showJoinRefusal(this, this.study.open ? "full" : "closed");
    else showJoinScreen(this, hadJoined ? "start_again" : null);
  }

  /** Ask the server whether the session has ended or been deleted, and if so show the applicable screen. */
  async checkSessionEnded() {
    const { token } = this.session;
    const isScreenCurrent = this.watchScreen();
    const hasEnded = await this.client.sendRequest(`listeners/${token}`).then(
      (session) => Boolean(session.completion),
      () => true,
    );
    if (hasEnded && isScreenCurrent()) await this.resumeSession(token, { autoRedirect: true });
  }

  handleDelivery(token, completion) {
    if (!completion) return;
    this.localListeners.markFinished(token);
    if (!this.isSessionInProgress(token)) return;
    this.session.completion = completion;
    showCompletion(this, { autoRedirect: true });
  }

  async handleRejectedAnswer(token) {
    if (this.isSessionInProgress(token)) await this.resumeSession(token, { autoRedirect: true });
  }

  isSessionInProgress(token) {
    return token === this.session?.token && !this.session.completion;
  }

  // Trials

  /**
   * Show the trial at `trialIndex`, or the upload screen after the last trial.
   * @param {number} trialIndex
   * @param {?string} alertKey The translation key of a message to show above the trial.
   */
  advanceToTrial(trialIndex, alertKey = null) {
    const { localise, session } = this;
    const trialCount = session.trials.length;
    this.localListeners.saveAsCurrent(session.token, { done: trialIndex, total: trialCount });
    if (trialIndex === trialCount) return showUploadPending(this);

    this.clipCache.prefetchClips(session, trialIndex, this.serverTrialCount);
    const trial = new TrialScreen(this, trialIndex);
    const progressText = localise("progress", { done: trialIndex + 1, total: trialCount });
    const progressHeader = createElement(
      "div",
      { class: "progress-header" },
      this.allowsSharedDevice && createElement("span", { "aria-hidden": "true" }, this.currentListener.mark),
      createElement("progress", { value: trialIndex, max: trialCount, "aria-label": progressText }),
      createElement("h1", {}, progressText),
    );
    const content = [
      alertKey && createAlert(localise(alertKey)),
      progressHeader,
      trial.createContent(),
      createActionRow(createButton(this, localise("pause"), () => showPaused(this, trialIndex))),
    ];
    this.showScreen(progressText, content, trial);
    trial.start();
  }

  /**
   * Queue `answer` and advance, without waiting for the server.
   * @param {number} trialIndex
   * @param {import("./types.js").Answer} answer
   */
  submitAnswer(trialIndex, answer) {
    const { token, trials } = this.session;
    const retryTrial = getRetryTrial(trials[trialIndex], answer);
    if (retryTrial) {
      this.drafts.copyPlayCounts(token, trialIndex, trials.length);
      trials.push(retryTrial);
    }
    this.outbox.enqueueAnswer(token, trialIndex, answer);
    this.drafts.removeDraft(token, trialIndex);
    this.outbox.flush();
    this.runAction(() => this.advanceToTrial(trialIndex + 1));
    this.clipCache.evictTrial(token, trialIndex);
  }

  async getClipUrl(trialIndex, slot) {
    const { token } = this.session;
    // The server creates a retry trial only when it receives the "unplayable" answer.
    if (trialIndex >= this.serverTrialCount) await this.outbox.flush();
    return this.clipCache.getObjectUrl(token, trialIndex, slot);
  }

  /** Pause the audio element without notifying the trial. */
  stopAudio() {
    Object.assign(this.audio, { onplay: null, onpause: null, onerror: null, ontimeupdate: null });
    this.audio.pause();
  }
}

customElements.define("sikia-player", ListeningTestElement);
