// The form with which a pupil sends their scores to the teacher.

import { getCurrentLearnerId, getLearnerName, setCurrentLearnerName } from "./attempt-history.js";
import { translate } from "./i18n.js";
import { encodeScoreLink, MAX_NAME_CHARACTERS } from "./score-link.js";
import { createElement } from "../shared/dom.js";

/**
 * Share `url` through the Web Share API, or else copy it to the clipboard.
 * @param {string} url
 * @param {Element} fallbackContainer Displays `url` for manual copying, in case both methods fail.
 */
async function shareUrl(url, fallbackContainer) {
  const status = createElement("p", { role: "status" }, translate("copy_this"));
  const urlInput = createElement("input", {
    class: "score-link",
    readonly: true,
    value: url,
    "aria-label": translate("copy_this"),
    onfocus: () => urlInput.select(),
  });
  fallbackContainer.replaceChildren(status, urlInput);
  try {
    if (navigator.share) return await navigator.share({ url });
    await navigator.clipboard.writeText(url);
    status.textContent = translate("copied");
  } catch {
    // The pupil dismissed the share sheet, or the page lacks clipboard permission.
  }
}

/** @param {import("./lesson.js").Lesson} lesson */
export function createShareForm(lesson) {
  const nameInput = createElement("input", {
    required: true,
    pattern: ".*\\S.*",
    maxlength: MAX_NAME_CHARACTERS,
    value: getLearnerName(getCurrentLearnerId()),
    oninput: () => setCurrentLearnerName(nameInput.value.trim()),
  });
  const fallbackContainer = createElement("div");
  const onsubmit = (event) => {
    event.preventDefault();
    const fragment = encodeScoreLink(lesson, getCurrentLearnerId(), nameInput.value.trim(), Date.now());
    shareUrl(location.origin + location.pathname + fragment, fallbackContainer);
  };
  const submitButton = createElement("button", { class: "secondary-button filled" }, translate("send"));
  return createElement(
    "form",
    { class: "card", onsubmit },
    createElement("label", { class: "form-field" }, translate("name"), nameInput),
    createElement("div", { class: "button-row" }, submitButton),
    fallbackContainer,
  );
}
