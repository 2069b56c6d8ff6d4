// DOM helpers that the custom elements share.

/** Dispatched on `document` when the user switches to another Gradio tab. */
export const TAB_CHANGE_EVENT = "sikia-tab-change";
export const NETWORK_ERROR_MESSAGE = "The server cannot be reached. Check your connection and try again.";
/** For text inputs whose content must reach the server exactly as typed. */
export const NO_AUTOCORRECT_ATTRIBUTES = {
  autocomplete: "off",
  autocorrect: "off",
  autocapitalize: "off",
  spellcheck: "false",
};
const SCROLL_MARGIN_PX = 12;

/**
 * Create an element, in the style of hyperscript.
 * @param {string} tagName
 * @param {Record<string, any>} attributes A name that starts with "on" sets an event handler. `true` sets a boolean
 *   attribute; `false`, null and undefined omit the attribute.
 * @param {...any} children Nested arrays are flattened and falsy values are dropped. Strings become text nodes, so
 *   user input is never parsed as HTML.
 * @returns {any}
 */
export function createElement(tagName, attributes = {}, ...children) {
  const element = document.createElement(tagName);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Create an inline error or warning that screen readers announce. */
export function createNotice(...children) {
  return createElement("p", { class: "notice", role: "alert" }, children);
}

/**
 * @param {string} label
 * @param {(event: any) => unknown} onclick
 * @returns {HTMLButtonElement}
 */
export function createSecondaryButton(label, onclick) {
  return createElement("button", { type: "button", class: "secondary-button", onclick }, label);
}

/**
 * Show a spinner on `button` until `promise` settles.
 * @template T
 * @param {?Element} button
 * @param {Promise<T>} promise
 * @returns {Promise<T>}
 */
export async function showBusyWhile(button, promise) {
  button?.setAttribute("aria-busy", "true");
  try {
    return await promise;
  } finally {
    button?.removeAttribute("aria-busy");
  }
}

/**
 * Scroll by the minimum distance that shows all of `element`, or half a viewport of it if it is too tall to fit.
 * @param {Element} element
 */
export function scrollIntoViewport(element) {
  const { top, height } = element.getBoundingClientRect();
  if (!height) return;
  const fitsViewport = height < innerHeight - 2 * SCROLL_MARGIN_PX;
  const targetBottom = top + (fitsViewport ? height : innerHeight / 2);
  if (top < 0) scrollBy(0, top - SCROLL_MARGIN_PX);
  else if (targetBottom > innerHeight) scrollBy(0, targetBottom + SCROLL_MARGIN_PX - innerHeight);
}

/**
 * Replace the URL's fragment without adding a history entry.
 * @param {string} fragment Without the "#".
 */
export function setUrlHash(fragment) {
  // Gradio's page has a <base> element. A bare "#fragment" would resolve against it and drop the ?words= query.
  history.replaceState(history.state, "", `${location.pathname}${location.search}#${fragment}`);
}
