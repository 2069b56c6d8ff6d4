// The screens before the first trial: the listener selection, the welcome and the questionnaire.

import { formatListenerLabel } from "./local-listeners.js";
import {
  createActionRow,
  createAlert,
  createButton,
  createHint,
  createLead,
  createPrimaryButton,
  updateHint,
} from "./screen-elements.js";
import { isValidWorkerId } from "./study-rules.js";
import { createElement, NO_AUTOCORRECT_ATTRIBUTES } from "../shared/dom.js";
import { localStore } from "../shared/storage.js";

/** @import { ListeningTestElement } from "./listening-test.js" */

const MAX_NICKNAME_CHARACTERS = 20;
// The server's limit.
const MAX_QUESTIONNAIRE_ANSWER_CHARACTERS = 200;

/**
 * Ask which of this device's listeners is present.
 * @param {ListeningTestElement} controller
 */
export function showListenerSelection(controller) {
  const { localise, study, localListeners } = controller;
  const optionAttributes = { class: "secondary-action listener-option" };
  const createOption = (label, action) => createButton(controller, label, action, optionAttributes);
  const listenerOptions = localListeners.listAll().map((listener) => {
    const { token, done = 0, total, finished } = listener;
    const progress = total ? ` (${localise("progress", { done, total })})` : "";
    const status = finished ? localise("has_finished") : localise("continue") + progress;
    const name = createElement("b", {}, formatListenerLabel(listener, study.language));
    return createOption([name, " ", status], () => controller.resumeSession(token));
  });
  const newListenerOption = createOption(localise("someone_else"), () => showJoinScreen(controller));
  controller.leaveSession();
  controller.showTitledScreen(localise("who_is_here"), listenerOptions, newListenerOption);
}

/**
 * Show the first incomplete step of joining, or the reason that the study cannot be joined.
 * @param {ListeningTestElement} controller
 * @param {?string} alertKey The translation key of a message to show first.
 */
export function showJoinScreen(controller, alertKey = null) {
  const { study, localListeners, drafts } = controller;
  controller.leaveSession();
  const errorKey = getJoinErrorKey(study, localListeners.externalId);
  if (errorKey) showJoinRefusal(controller, errorKey);
  else if (drafts.loadJoinDraft().hasConsented && study.about.length) showQuestionnaire(controller);
  else showWelcome(controller, alertKey);
}

/**
 * Show why a new listener cannot join. This device's earlier listeners can still continue.
 * @param {ListeningTestElement} controller
 * @param {string} reasonKey
 */
export function showJoinRefusal(controller, reasonKey) {
  controller.drafts.removeJoinDraft();
  controller.showMessage(controller.localise(reasonKey), createSelectionLink(controller));
}

/** Return a button that goes back to the listener selection, or false if there is no listener to select. */
function createSelectionLink(controller) {
  const hasListeners = controller.allowsSharedDevice && controller.localListeners.listAll().length > 0;
  const showSelection = () => showListenerSelection(controller);
  return hasListeners && createActionRow(createButton(controller, controller.localise("back"), showSelection));
}

/**
 * Show the study's description and consent text.
 * @param {ListeningTestElement} controller
 * @param {?string} alertKey
 */
function showWelcome(controller, alertKey) {
  const { localise, study, drafts } = controller;
  const nicknameInput = createElement("input", {
    type: "text",
    maxlength: MAX_NICKNAME_CHARACTERS,
    value: drafts.loadJoinDraft().nickname,
    oninput: () => drafts.updateJoinDraft({ nickname: nicknameInput.value }),
    ...NO_AUTOCORRECT_ATTRIBUTES,
  });
  const handleStart = () => {
    drafts.updateJoinDraft({ hasConsented: true });
    return study.about.length ? showQuestionnaire(controller) : controller.joinStudy({});
  };
  controller.showTitledScreen(
    localise("title"),
    alertKey && createAlert(localise(alertKey)),
    createElement("p", { class: "estimate" }, localise("cost", study)),
    createLanguageButtons(controller, alertKey),
    createLead(localise("welcome")),
    localStore.isPersistent() && createElement("p", {}, localise("can_pause")),
    controller.allowsSharedDevice && createElement("label", { class: "muted" }, localise("nickname"), nicknameInput),
    createElement("p", { class: "consent" }, localise("consent")),
    createPrimaryButton(controller, localise("start"), handleStart),
    createSelectionLink(controller),
    createElement("p", { class: "shortcut-help" }, localise("keys")),
  );
}

/**
 * Return the translation key of the reason that a new listener cannot join, or null.
 * @param {import("./types.js").StudyInfo} study
 * @param {string} externalId
 */
function getJoinErrorKey(study, externalId) {
  if (!study.open) return "closed";
  // A crowd worker may have started on another device. Only the server can tell, when they join.
  if (study.is_full && !externalId) return "full";
  if (study.id_parameter && study.kind === "shared" && !isValidWorkerId(externalId)) return "no_worker_id";
  return null;
}

/** Return the language switcher, or null if the study has one language. */
function createLanguageButtons(controller, alertKey) {
  const { languages, language: currentLanguage } = controller.study;
  if (Object.keys(languages).length < 2) return null;
  const switchLanguage = async (language) => {
    if (await controller.selectLanguage(language)) showJoinScreen(controller, alertKey);
  };
  const buttons = Object.entries(languages).map(([language, nativeName]) =>
    createButton(controller, nativeName, () => switchLanguage(language), {
      class: "secondary-action",
      lang: language,
      "aria-pressed": String(language === currentLanguage),
    })
  );
  return createElement("div", { class: "languages" }, buttons);
}

/** Create a radio group whose values are choice indices, or a text field if the question has no choices. */
function createQuestionnaireField({ id, text, choices, is_required: isRequired }, initialValue) {
  if (!choices.length) {
    const maxlength = MAX_QUESTIONNAIRE_ANSWER_CHARACTERS;
    const input = createElement("input", { type: "text", name: id, maxlength, value: initialValue });
    return createElement("label", { class: "text-field" }, text, input);
  }
  const options = choices.map((choice, choiceIndex) => {
    const checked = String(choiceIndex) === initialValue;
    const radio = createElement("input", { type: "radio", name: id, value: choiceIndex, checked });
    return createElement("label", { class: "choice" }, radio, createElement("span", {}, choice));
  });
  return createElement("fieldset", { name: id }, createElement("legend", {}, text, isRequired && " *"), options);
}

/**
 * Ask the study's questions about the listener, then join.
 * @param {ListeningTestElement} controller
 */
function showQuestionnaire(controller) {
  const { localise, drafts } = controller;
  const questions = controller.study.about;
  const savedAnswers = drafts.loadJoinDraft().answers;
  const fields = questions.map((question) => createQuestionnaireField(question, savedAnswers[question.id]));
  const hint = createHint();
  const readAnswers = () => Object.fromEntries(new FormData(form));
  const handleInput = () => {
    drafts.updateJoinDraft({ answers: readAnswers() });
    updateHint(hint, "");
  };
  const form = createElement("form", { onsubmit: (event) => event.preventDefault(), oninput: handleInput }, fields);
  const handleSubmit = () => {
    const answers = readAnswers();
    const unansweredIndex = questions.findIndex((question) => question.is_required && !(question.id in answers));
    if (unansweredIndex < 0) return controller.joinStudy(answers);
    updateHint(hint, localise("about_required"), { isWarning: true });
    controller.scrollToElement(fields[unansweredIndex]);
  };
  const returnToWelcome = () => {
    drafts.updateJoinDraft({ hasConsented: false });
    showJoinScreen(controller);
  };
  const hasRequiredQuestion = questions.some((question) => question.is_required);
  controller.showTitledScreen(
    localise("about_title"),
    createElement("p", {}, localise(hasRequiredQuestion ? "about_required" : "about_optional")),
    form,
    hint,
    createPrimaryButton(controller, localise("next"), handleSubmit),
    createActionRow(createButton(controller, localise("back"), returnToWelcome)),
  );
}
