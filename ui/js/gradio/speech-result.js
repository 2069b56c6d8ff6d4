// The browser half of `SpeechPlayer` (ui/components/speech_player.py). It gets the text front end's output from
// /v1/readings, waits for the voices' models to load, and then renders one <sikia-speech> for each voice.

import { getRecentlyClickedButton } from "./double-click-guard.js";
import { fetchWithRetry, retryUntilConnected } from "./fetch-retry.js";
import { sikia } from "./globals.js";
import { createReadingCard } from "./reading-card.js";
import { createSpeechElement } from "../audio/speech-player.js";
import { postToApi } from "../shared/api-client.js";
import { createElement, createNotice, scrollIntoViewport, showBusyWhile } from "../shared/dom.js";

const MAX_LISTED_UNREAD_COUNT = 30;
let requestCount = 0;

class SpeechResult {
  constructor(element, { apiUrl, voiceLoadUrl }, trigger) {
    this.element = element;
    this.apiUrl = apiUrl;
    this.voiceLoadUrl = voiceLoadUrl;
    this.selectAlternative = (word, say) => trigger("submit", { word, say });
    this.loadedVoiceNames = new Set();
    this.currentRequest = null;
  }

  /** Speaks `request`. A later call supersedes this one. */
  async speak(request, voiceNames) {
    this.currentRequest = request;
    const isSuperseded = () => this.currentRequest !== request;
    const fetchReading = async (signal) =>
      (await postToApi(`${this.apiUrl}/readings`, { ...request, voices: voiceNames }, signal)).json();
    try {
      const reading = await showBusyWhile(getRecentlyClickedButton(), retryUntilConnected(fetchReading, isSuperseded));
      for (const voice of reading?.voices ?? []) {
        if (!voice.is_cached && !isSuperseded()) await this.loadVoice(voice.name, reading.lang, isSuperseded);
      }
      if (!isSuperseded()) this.showSpeech(request, reading);
    } catch (error) {
      if (!isSuperseded()) this.show(createNotice(error.message));
    }
  }

  /** Resolves once the voice's model is loaded, and shows the progress of a download meanwhile. */
  async loadVoice(voiceName, lang, isSuperseded) {
    if (this.loadedVoiceNames.has(voiceName)) return;
    const headers = { "Content-Type": "application/json" };
    const body = JSON.stringify({ voice: voiceName, lang });
    const response = await fetchWithRetry(this.voiceLoadUrl, { method: "POST", headers, body });
    const { job, error } = await response.json();
    if (!response.ok) throw new Error(error);
    if (isSuperseded()) return;
    if (job) {
      const progress = createElement("sikia-job", { src: job.url, label: job.title });
      this.show(progress);
      await new Promise((resolve, reject) => {
        progress.addEventListener("sikia-job-success", resolve);
        progress.addEventListener("sikia-job-error", () => reject(new Error(progress.textContent)));
      });
    }
    this.loadedVoiceNames.add(voiceName);
  }

  showSpeech(request, reading) {
    const players = reading.voices.map((voice) =>
      createSpeechElement(`${this.apiUrl}/audio/speech`, { ...request, voice: voice.name })
    );
    const voiceCards = reading.voices.map(({ name, about, resource_warning }, index) =>
      createElement(
        "section",
        { class: "card" },
        createElement("h2", {}, name),
        players[index],
        createElement("p", { class: "aside" }, about, " ", resource_warning),
      )
    );
    const unread = reading.unread.slice(0, MAX_LISTED_UNREAD_COUNT);
    this.show(
      unread.length ? createNotice(`Not spoken: ${unread.join("  ")}`) : "",
      createElement("div", { class: "voice-cards" }, voiceCards),
      createReadingCard(reading, this.selectAlternative),
    );
    const [firstPlayer, secondPlayer] = players;
    // The second voice is synthesised afterwards, so that it does not delay the first.
    if (secondPlayer) firstPlayer.onSynthesised = () => secondPlayer.prefetch();
    const isTabVisible = firstPlayer.offsetParent !== null;
    if (isTabVisible) firstPlayer.play();
  }

  show(...children) {
    this.element.replaceChildren(...children);
    scrollIntoViewport(this.element);
  }
}

/** Builds the component's value. The parameters are the values of `SpeechControls`, in order. */
sikia.createSpeechRequest = (text, lang, voice, secondVoice, speed, seed, lexicon, plainNumbers) => {
  const request = {
    input: text ?? "",
    lang,
    // An emptied number field is null. JSON omits undefined, so the server's default applies.
    speed: speed ?? undefined,
    seed: typeof seed === "number" ? Math.round(seed) : undefined,
    lexicon: lexicon ?? "",
    plain_numbers: plainNumbers,
  };
  const voiceNames = secondVoice && secondVoice !== voice ? [voice, secondVoice] : [voice];
  requestCount += 1;
  // Gradio ignores an update that equals the current value, so each request has a revision of its own.
  return { request, voiceNames, revision: requestCount };
};

sikia.mountSpeechPlayer = ({ element, props, watch, trigger }, options) => {
  const result = new SpeechResult(element, options, trigger);
  watch("value", () => result.speak({ ...props.value.request }, [...props.value.voiceNames]));
};
