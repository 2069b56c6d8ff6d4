// <sikia-job src="URL" label="..." [cancellable]>: polls a background job (ui/server/jobs.py) and shows its progress.
// On success it empties itself and dispatches `sikia-job-success`. On failure it shows the error and dispatches
// `sikia-job-error`.

import { fetchWithRetry } from "./fetch-retry.js";
import { createElement, createNotice, createSecondaryButton } from "../shared/dom.js";

class JobProgressElement extends HTMLElement {
  connectedCallback() {
    const label = this.getAttribute("label") ?? "Working";
    this.url = this.getAttribute("src");
    this.progressBar = createElement("progress", { "aria-label": label });
    this.stepText = createElement("p", { class: "aside job-step" });
    this.stopButton = createSecondaryButton("Stop", () => this.cancelJob());
    const status = createElement("p", { role: "status" }, `${label}…`);
    const stopButton = this.hasAttribute("cancellable") && this.stopButton;
    this.replaceChildren(createElement("div", { class: "card" }, status, this.progressBar, this.stepText, stopButton));
    this.pollJob();
  }

  async pollJob() {
    while (this.isConnected) {
      // The server delays its response while the job is running, so this loop needs no sleep.
      const status = await (await fetchWithRetry(this.url)).json();
      if (status.state !== "running") return this.showOutcome(status);
      this.stepText.textContent = status.step;
      if (status.fraction === null) this.progressBar.removeAttribute("value");
      else this.progressBar.value = status.fraction;
    }
  }

  cancelJob() {
    this.stopButton.disabled = true;
    this.stopButton.textContent = "Stopping…";
    fetchWithRetry(this.url, { method: "DELETE" });
  }

  /** `status` is the job's final status, or an error response, which has only `error`. */
  showOutcome(status) {
    const hasSucceeded = status.state === "succeeded";
    this.replaceChildren(...(hasSucceeded ? [] : [createNotice(status.error)]));
    const eventName = hasSucceeded ? "sikia-job-success" : "sikia-job-error";
    this.dispatchEvent(new CustomEvent(eventName, { bubbles: true, detail: { job_id: status.id } }));
  }
}

customElements.define("sikia-job", JobProgressElement);
