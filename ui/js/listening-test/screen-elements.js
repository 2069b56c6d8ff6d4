// Elements that several screens use. ui/static/listening-test.css styles them.

import { createElement } from "../shared/dom.js";

/**
 * Create a button that runs `action` inside the controller's error boundary.
 * @param {import("./listening-test.js").ListeningTestElement} controller
 * @param {any} label
 * @param {() => unknown} action
 * @param {Record<string, any>} attributes
 */
export function createButton(controller, label, action, attributes = { class: "secondary-action" }) {
  const onclick = () => controller.runAction(action);
  return createElement("button", { type: "button", onclick, ...attributes }, label);
}

/** Create the button that Enter clicks. A screen has at most one. */
export function createPrimaryButton(controller, label, action) {
  return createButton(controller, label, action, { class: "primary-action" });
}

/** Create the live region that says why the primary button is locked. Insert it directly before that button. */
export function createHint() {
  return createElement("p", { class: "hint", "aria-live": "polite" });
}

/**
 * @param {HTMLElement} hint From `createHint`.
 * @param {string} text
 * @param {{isWarning?: boolean}} options `isWarning` highlights the response to an action that failed.
 */
export function updateHint(hint, text, { isWarning = false } = {}) {
  // Screen readers announce every assignment to a live region, even of the same text.
  if (isWarning || hint.textContent !== text) hint.textContent = text;
  hint.classList.toggle("warning", isWarning);
}

export function createActionRow(...children) {
  return createElement("div", { class: "action-row" }, children);
}

export function createLead(text) {
  return createElement("p", { class: "lead" }, text);
}

export function createBanner(text) {
  return createElement("p", { class: "banner" }, text);
}

/** Create a banner that screen readers announce immediately. */
export function createAlert(text) {
  return createElement("p", { class: "banner", role: "alert" }, text);
}
