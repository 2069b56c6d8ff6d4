// Keyboard shortcuts: Enter clicks the primary button, Space plays a clip, and the digits answer.

// Safari reports this key code, and not `isComposing`, while an input method editor (IME) is composing, as for Sinhala.
const IME_COMPOSITION_KEY_CODE = 229;

/** Whether `event` is a shortcut, as opposed to text input or a key press meant for another part of the page. */
function isShortcutEvent(event, controller) {
  const { target } = event;
  const isForOtherControl = !controller.contains(target) &&
    target.closest("button, a, input, textarea, select, summary");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const isComposing = event.isComposing || event.keyCode === IME_COMPOSITION_KEY_CODE;
  const isTyping = target.matches("textarea, select") || (target.matches("input[type=text]") && event.key !== "Enter");
  return controller.isVisible && !(isForOtherControl || hasModifier || isComposing || isTyping);
}

/**
 * @param {any} event A "keydown" event from anywhere in the document.
 * @param {import("./listening-test.js").ListeningTestElement} controller
 */
export function handleKeyDown(event, controller) {
  if (!isShortcutEvent(event, controller)) return;
  const { target, key } = event;
  const trial = controller.currentTrial;
  if (/^[0-9]$/.test(key)) {
    if (!event.repeat) trial?.answerWithDigit(Number(key));
    return;
  }
  const isSpace = key === " ";
  if (!isSpace && key !== "Enter") return;
  const keepsDefaultAction = target.matches(".secondary-action, summary, a") ||
    (isSpace && (!trial || target.matches(".play-button")));
  if (keepsDefaultAction) return;
  event.preventDefault();
  if (event.repeat) return;
  if (isSpace) trial.playNextClip();
  else controller.screen.querySelector(".primary-action")?.click();
}
