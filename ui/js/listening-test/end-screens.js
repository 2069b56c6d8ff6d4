// The screens on which a session stops: paused, uploading, completed, rejected, withdrawn or failed.

import { formatListenerLabel } from "./local-listeners.js";
import { createActionRow, createAlert, createButton, createLead, createPrimaryButton } from "./screen-elements.js";
import { showJoinScreen, showListenerSelection } from "./start-screens.js";
import { ApiError } from "../shared/api-error.js";
import { createElement } from "../shared/dom.js";
import { localStore } from "../shared/storage.js";

/** @import { ListeningTestElement } from "./listening-test.js" */

const COMPLETION_REDIRECT_DELAY_MS = 2500;
// Long enough to read the reason.
const REJECTION_REDIRECT_DELAY_MS = 6000;
// For an error that occurs before the study's strings have loaded.
const FALLBACK_STRINGS = { unexpected_error: "Something went wrong.", try_again: "Try again" };

/**
 * @param {ListeningTestElement} controller
 * @param {number} answeredCount
 */
export function showPaused(controller, answeredCount) {
  const { localise, session } = controller;
  const progress = localise("progress", { done: answeredCount, total: session.trials.length });
  const resumeLabel = `${localise("continue")} (${progress})`;
  controller.showTitledScreen(
    localise("title"),
    createListenerLabel(controller),
    createLead(localise(localStore.isPersistent() ? "paused" : "paused_unsaved")),
    createPrimaryButton(controller, resumeLabel, () => controller.resumeSession(session.token)),
    createSessionActions(controller),
  );
  controller.leaveSession();
}

/**
 * Ask the listener to wait while the outbox delivers their last answers.
 * @param {ListeningTestElement} controller
 */
export async function showUploadPending(controller) {
  controller.showMessage(controller.localise("saving"), createSessionActions(controller));
  const isScreenCurrent = controller.watchScreen();
  await controller.outbox.flush();
  // Another browser tab may have delivered the last answer, and received the completion.
  if (isScreenCurrent()) await controller.checkSessionEnded();
}

/**
 * Show the outcome in `controller.session.completion`, with a crowd platform's code and return link.
 * @param {ListeningTestElement} controller
 * @param {{autoRedirect: boolean}} options `autoRedirect` is false when a listener revisits a finished session.
 */
export function showCompletion(controller, { autoRedirect }) {
  const { localise, session, study } = controller;
  const { code, redirect: redirectUrl, refusal: rejectionKey } = session.completion;
  controller.localListeners.markFinished(session.token);
  controller.showTitledScreen(
    localise(rejectionKey ? "title" : "thanks"),
    createListenerLabel(controller),
    createLead(localise(rejectionKey || (code || redirectUrl ? "finished_one_more_step" : "finished"))),
    code && createElement("p", {}, localise("code"), createElement("strong", { class: "completion-code" }, code)),
    redirectUrl && createElement("a", { class: "redirect-link", href: redirectUrl }, localise("go_back")),
    !rejectionKey && createElement("p", { class: "muted" }, localise("your_id", session)),
    createSessionActions(controller),
  );
  // If the URL does not carry the completion code, the listener has to copy the code from this screen.
  if (autoRedirect && redirectUrl && redirectUrl.includes(code) && study.kind !== "preview") {
    const isScreenCurrent = controller.watchScreen();
    const delayMs = rejectionKey ? REJECTION_REDIRECT_DELAY_MS : COMPLETION_REDIRECT_DELAY_MS;
    setTimeout(() => isScreenCurrent() && location.assign(redirectUrl), delayMs);
  }
}

/**
 * Show that a withdrawal is queued, and then that the server has carried it out.
 * @param {ListeningTestElement} controller
 */
export async function showWithdrawal(controller) {
  const { localise } = controller;
  controller.leaveSession();
  controller.showMessage(localise(localStore.isPersistent() ? "withdrawing" : "saving"));
  const isScreenCurrent = controller.watchScreen();
  await controller.outbox.flush();
  if (isScreenCurrent()) controller.showMessage(localise("withdrawn"));
}

/**
 * Show an error that no other screen handles, with a button that starts again from the stored state.
 * @param {ListeningTestElement} controller
 * @param {unknown} error
 */
export function showError(controller, error) {
  const strings = { ...FALLBACK_STRINGS, ...controller.study?.strings };
  const isFromServer = error instanceof ApiError;
  const message = isFromServer ? error.message : strings.unexpected_error;
  controller.session = null;
  controller.showScreen(message, [
    createAlert(message),
    // A reload would lose the queued answers if Web Storage is blocked.
    createPrimaryButton(controller, strings.try_again, () => controller.restart()),
    !isFromServer && createElement("p", { class: "muted error-detail", lang: "en" }, String(error)),
  ]);
}

/** Return the current listener's symbol and name, or "" if the device cannot be shared. */
function getCurrentListenerLabel({ allowsSharedDevice, currentListener, study }) {
  // `currentListener` is null if the listener has withdrawn in another browser tab.
  return allowsSharedDevice && currentListener ? formatListenerLabel(currentListener, study.language) : "";
}

function createListenerLabel(controller) {
  const label = getCurrentListenerLabel(controller);
  return label && createElement("p", { class: "listener-label" }, label);
}

/**
 * Create the buttons that switch to another listener and that withdraw the current one.
 * @param {ListeningTestElement} controller
 */
function createSessionActions(controller) {
  const { localise, localListeners } = controller;
  const { token, name } = controller.session;
  const confirmationText = `${getCurrentListenerLabel(controller)}\n${localise("withdraw_confirm")}`.trim();
  const switchListener = () => {
    if (localListeners.listAll().length > 1) showListenerSelection(controller);
    else showJoinScreen(controller);
  };
  const withdrawListener = async () => {
    if (!confirm(confirmationText)) return;
    controller.outbox.enqueueWithdrawal(token);
    localListeners.removeByToken(token);
    controller.drafts.removeAllDrafts(token);
    await showWithdrawal(controller);
  };
  const isStoredOnServer = name !== "";
  return createActionRow(
    controller.allowsSharedDevice && createButton(controller, localise("someone_else"), switchListener),
    isStoredOnServer && createButton(controller, localise("withdraw"), withdrawListener),
  );
}
