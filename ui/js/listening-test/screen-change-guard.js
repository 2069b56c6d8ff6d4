// Drops the second click of a double click, double tap or double Enter when the first click has changed the screen.
// That click would hit a control that the listener has not seen: it could submit a form, select a choice or use a play.

import { getDoubleClickIntervalMs } from "../shared/timing.js";

export class ScreenChangeGuard {
  /** When the current screen appeared, on the `performance.now` clock. */
  screenShownAtMs = 0;
  /** Whether any click has been accepted. Until then, no click can be a second click. */
  hasAcceptedClick = false;
  hasAcceptedClickOnScreen = false;

  recordScreenChange(timeMs) {
    this.screenShownAtMs = timeMs;
    this.hasAcceptedClickOnScreen = false;
  }

  /**
   * Whether `event` repeats a click on an earlier screen.
   *
   * `timeStamp` is the time of the input, so this includes a tap that a slow phone delivers late.
   * @param {{timeStamp: number, detail: number}} event `detail` is the operating system's click count.
   */
  isSecondClick({ timeStamp, detail }) {
    if (!this.hasAcceptedClick || this.hasAcceptedClickOnScreen) return false;
    return detail > 1 || timeStamp - this.screenShownAtMs < getDoubleClickIntervalMs();
  }

  /** @param {MouseEvent} event A "mousedown" or "click" event, in its capture phase. */
  handleEvent(event) {
    if (this.isSecondClick(event)) {
      // Cancelling "mousedown" keeps the focus off a text field, which would open the on-screen keyboard.
      event.preventDefault();
      event.stopPropagation();
    } else if (event.type === "click") {
      this.hasAcceptedClick = this.hasAcceptedClickOnScreen = true;
    }
  }
}
