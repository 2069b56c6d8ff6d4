// Drops the second click of a double click, which would hit whatever the first click had rendered at that position.
// `trigger_mode="once"` is no substitute: it covers only the same button, and only while its request is pending.

import { DOUBLE_CLICK_INTERVAL_MS, getDoubleClickIntervalMs } from "../shared/timing.js";

const MAX_DOUBLE_CLICK_DISTANCE_PX = 24;
let lastClick = null;

function isSecondClick(event) {
  if (!lastClick || event.timeStamp - lastClick.timeStamp >= getDoubleClickIntervalMs()) return false;
  const isFromKeyboard = event.detail === 0;
  if (isFromKeyboard) return lastClick.button.contains(event.target);
  return Math.hypot(event.clientX - lastClick.x, event.clientY - lastClick.y) < MAX_DOUBLE_CLICK_DISTANCE_PX;
}

// The second mousedown would move the focus away from the Cancel button of a dialog that the first click opened.
addEventListener("mousedown", (event) => {
  if (isSecondClick(event)) event.preventDefault();
}, { capture: true });

addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  // The listening test has its own guard, because a fast listener clicks successive buttons at one position.
  if (!event.isTrusted || target.closest("sikia-player")) return;
  if (isSecondClick(event)) {
    event.preventDefault();
    event.stopImmediatePropagation();
    return;
  }
  const button = target.closest("button, a[download]");
  if (button) lastClick = { button, timeStamp: event.timeStamp, x: event.clientX, y: event.clientY };
}, { capture: true });

/** Returns the button that was clicked within the double-click interval, or null. */
export function getRecentlyClickedButton() {
  return lastClick && performance.now() - lastClick.timeStamp < DOUBLE_CLICK_INTERVAL_MS ? lastClick.button : null;
}

export function hasClickedButton() {
  return lastClick !== null;
}
