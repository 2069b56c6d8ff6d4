// The browser half of `HtmlPanel` (ui/components/html_panel.py) and its subclasses.
//
// Each update replaces the panel's whole content. A custom element in a panel therefore reads its attributes once, in
// `connectedCallback`, and is always disconnected before its successor is connected.

import { hasClickedButton } from "./double-click-guard.js";
import { sikia } from "./globals.js";
import { waitUntilRestored } from "./page-state.js";
import { createElement, scrollIntoViewport } from "../shared/dom.js";
import { tabStore } from "../shared/storage.js";

const RESTORABLE_SELECTOR = "sikia-job, sikia-player";
const LAYOUT_SETTLE_MS = 1500;

const getHeading = (root) => root.querySelector("h2")?.textContent;

function openDialog(dialog) {
  dialog.onclose = () => dialog.remove();
  dialog.showModal();
}

class HtmlPanel {
  /**
   * @param {any} element The root element that Gradio provides.
   * @param {object} options
   * @param {boolean} options.isResult Whether the panel shows the result of a click, and so scrolls into view.
   * @param {string} options.storageName The name under which a job or a test is stored for a reload, or "" for none.
   * @param {(eventName: string, data: object) => void} trigger Triggers one of the component's Gradio events.
   */
  constructor(element, { isResult, storageName }, trigger) {
    this.element = element;
    this.isResult = isResult;
    this.storageKey = storageName && `sikia:view:${location.pathname}:${storageName}`;
    this.deferredHtml = null;

    element.addEventListener("click", ({ target }) => {
      const button = target.closest("button");
      button?.closest("dialog")?.close();
      if (button?.dataset.action) trigger("submit", JSON.parse(button.dataset.action));
    });
    element.addEventListener("sikia-job-error", () => this.revealResult());
    element.addEventListener("sikia-job-success", async ({ detail }) => {
      await waitUntilRestored(); // A restored job can end before the handler's inputs are restored.
      trigger("end", detail);
    });
    // Media events do not bubble.
    for (const eventName of ["pause", "ended"]) {
      element.addEventListener(eventName, () => this.deferredHtml && this.render(this.deferredHtml), { capture: true });
    }
  }

  getStoredHtml() {
    return (this.storageKey && tabStore.get(this.storageKey)) || "";
  }

  /** `html` is trusted: the server's templates have escaped it. */
  render(html) {
    const template = createElement("template");
    template.innerHTML = html;
    const { content } = template;

    // A periodic refresh of the same report must not interrupt playback, or close a section that is being read.
    const isRefresh = !this.isResult && getHeading(this.element) === getHeading(content);
    const isPlaying = [...this.element.querySelectorAll("audio")].some((audio) => !audio.paused);
    this.deferredHtml = isRefresh && isPlaying ? html : null;
    if (this.deferredHtml) return;
    if (isRefresh) this.copyOpenSections(content);

    this.persistHtml(content.querySelector(RESTORABLE_SELECTOR) ? html : "");
    this.element.replaceChildren(content);
    this.element.querySelector("a[data-auto-download]")?.click();
    const dialog = this.element.querySelector("dialog");
    if (dialog) openDialog(dialog);
    else this.revealResult();
  }

  /** Stores the HTML that the panel shows after a reload. */
  persistHtml(html) {
    if (this.storageKey) tabStore.set(this.storageKey, html);
  }

  copyOpenSections(content) {
    const openTitles = [...this.element.querySelectorAll("details[open] > summary")].map((title) => title.textContent);
    for (const summary of content.querySelectorAll("summary")) {
      if (openTitles.includes(summary.textContent)) summary.parentElement.open = true;
    }
  }

  /** Scrolls to a result, unless it was restored by a reload. */
  revealResult() {
    if (!this.isResult || !hasClickedButton() || !this.element.firstElementChild) return;
    const group = this.element.closest(".result-group");
    if (!group) return scrollIntoViewport(this.element);
    // The group's other components, such as a gr.Dataframe, render after this panel.
    const observer = new ResizeObserver(() => scrollIntoViewport(group));
    observer.observe(group);
    setTimeout(() => observer.disconnect(), LAYOUT_SETTLE_MS);
  }
}

sikia.mountHtmlPanel = ({ element, props, watch, trigger }, options) => {
  const panel = new HtmlPanel(element, options, trigger);
  panel.render(props.value?.html ?? panel.getStoredHtml());
  watch("value", () => panel.render(props.value?.html ?? ""));
};
