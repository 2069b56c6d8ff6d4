// <sikia-link>: a URL to share, with a button that copies it to the clipboard.

import { sleep } from "../shared/timing.js";

const FEEDBACK_DURATION_MS = 3000;

class CopyLinkElement extends HTMLElement {
  connectedCallback() {
    const button = this.querySelector("button");
    button.onclick = async () => {
      button.textContent = (await this.copyUrl()) ? "Copied" : "Selected: now copy it";
      await sleep(FEEDBACK_DURATION_MS);
      button.textContent = "Copy";
    };
  }

  /** Returns whether the URL was copied. If it was not, it is left selected. */
  async copyUrl() {
    const link = this.querySelector(".share-url");
    try {
      await navigator.clipboard.writeText(link.textContent);
      return true;
    } catch {
      // `navigator.clipboard` is undefined outside a secure context, such as HTTP on a LAN address.
      getSelection().selectAllChildren(link);
      return document.execCommand("copy");
    }
  }
}

customElements.define("sikia-link", CopyLinkElement);
