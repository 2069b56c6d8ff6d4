// <sikia-speech>: requests speech as streamed PCM, and plays it while the rest is still being synthesised.

import { acquireAudioFocus, getAudioContext } from "./audio-context.js";
import { BufferScheduler } from "./buffer-scheduler.js";
import { PcmStream } from "./pcm-stream.js";
import { drawWaveform } from "./waveform.js";
import { postToApi } from "../shared/api-client.js";
import { ApiError } from "../shared/api-error.js";
import {
  createElement,
  createNotice,
  createSecondaryButton,
  NETWORK_ERROR_MESSAGE,
  scrollIntoViewport,
  showBusyWhile,
  TAB_CHANGE_EVENT,
} from "../shared/dom.js";

const PCM_SAMPLE_RATE_HZ = 24000;
const DOWNLOAD_URL_LIFETIME_MS = 60000;
const INTERRUPTED_MESSAGE = "The connection broke before all of the speech had come.";

class SpeechElement extends HTMLElement {
  /** Called when synthesis has finished without an error. */
  onSynthesised = () => {};

  /** `request` is the body for `speechUrl`, without `response_format`. */
  constructor(speechUrl, request) {
    super();
    this.speechUrl = speechUrl;
    this.request = request;
    this.stream = null;
    this.scheduler = null;
    /** The AbortController of the synthesis in progress, or null. */
    this.synthesis = null;
    this.isPlaying = false;
    this.isTruncated = false;
    this.pausedPositionS = 0;
    this.expectedDurationS = 0;
    this.animationFrameId = 0;
  }

  connectedCallback() {
    this.playButton = createSecondaryButton("Play", () => (this.isPlaying ? this.pause() : this.play()));
    this.stopButton = createSecondaryButton("Stop", this.stop);
    this.canvas = createElement("canvas", { width: 1200, height: 112 });
    this.seekBar = createElement("input", {
      type: "range",
      min: 0,
      max: 1,
      step: 0.01,
      "aria-label": "Place in the speech",
      oninput: () => this.seek(),
    });
    this.statusText = createElement("p", { class: "aside", role: "status" });
    this.wavLink = createElement(
      "a",
      { class: "secondary-button", download: `${this.request.voice}.wav` },
      "Download WAV",
    );
    this.downloadRow = createElement(
      "div",
      { class: "button-row", hidden: true },
      this.wavLink,
      createSecondaryButton("MP3", ({ target }) => this.downloadEncoded("mp3", target)),
      createSecondaryButton("Opus, for WhatsApp", ({ target }) => this.downloadEncoded("opus", target)),
    );
    this.errorArea = createElement("div");
    this.replaceChildren(
      createElement("div", { class: "button-row" }, this.playButton, this.stopButton),
      createElement("div", { class: "waveform" }, this.canvas, this.seekBar),
      this.statusText,
      this.downloadRow,
      this.errorArea,
    );
    document.addEventListener(TAB_CHANGE_EVENT, this.cancelSynthesis);
    this.updateControls();
  }

  disconnectedCallback() {
    document.removeEventListener(TAB_CHANGE_EVENT, this.cancelSynthesis);
    this.stop();
    URL.revokeObjectURL(this.wavLink.href);
  }

  /** The duration that the waveform spans. During synthesis, it is at least the server's estimate. */
  get durationS() {
    const receivedDurationS = this.stream?.durationS ?? 0;
    return this.synthesis ? Math.max(this.expectedDurationS, receivedDurationS) : receivedDurationS;
  }

  get positionS() {
    return this.scheduler?.positionS ?? this.pausedPositionS;
  }

  play() {
    acquireAudioFocus(this.pause);
    this.isPlaying = true;
    const needsAudio = !this.stream || (this.isTruncated && !this.pausedPositionS);
    if (needsAudio && !this.synthesis) this.synthesise();
    this.scheduleAudio();
  }

  /** Synthesises the speech without playing it. */
  prefetch() {
    if (!this.stream && !this.synthesis) this.synthesise();
  }

  pause = () => {
    this.pausedPositionS = this.positionS;
    this.scheduler?.stop();
    this.scheduler = null;
    this.isPlaying = false;
    this.updateControls();
  };

  stop = () => {
    this.pause();
    this.pausedPositionS = 0;
    if (this.synthesis) {
      this.synthesis.abort();
      this.synthesis = null;
      this.stream = null;
      this.statusText.textContent = "Stopped.";
    }
    this.updateControls();
  };

  cancelSynthesis = () => {
    if (this.synthesis) this.stop();
  };

  seek() {
    const wasPlaying = this.isPlaying;
    const targetPositionS = this.seekBar.value * this.durationS;
    this.pause();
    this.pausedPositionS = Math.min(targetPositionS, this.stream.durationS);
    if (wasPlaying) this.play();
    else this.updateControls();
  }

  scheduleAudio() {
    if (this.isPlaying && this.stream) {
      this.scheduler ??= new BufferScheduler(this.stream, this.pausedPositionS, this.stop);
      this.scheduler.scheduleBuffers();
    }
    this.updateControls();
  }

  async synthesise() {
    const synthesis = new AbortController();
    this.synthesis = synthesis;
    this.stream = null;
    this.pausedPositionS = 0;
    this.expectedDurationS = 0;
    this.isTruncated = false;
    this.errorArea.replaceChildren();
    this.statusText.textContent = "Making speech…";
    try {
      await this.receivePcm(synthesis.signal);
    } catch (error) {
      if (synthesis.signal.aborted) return;
      this.isTruncated = true;
      this.showSynthesisError(error);
    }
    this.synthesis = null;
    if (!this.stream) return this.stop();
    this.stream.isComplete = true;
    this.scheduleAudio();
    if (!this.isTruncated) this.onSynthesised();
  }

  async receivePcm(signal) {
    const startTimeMs = performance.now();
    const getElapsedS = () => (performance.now() - startTimeMs) / 1000;
    const response = await postToApi(this.speechUrl, { ...this.request, response_format: "pcm" }, signal);
    const firstChunkLatencyS = getElapsedS();
    this.expectedDurationS = Number(response.headers.get("Expected-Seconds"));
    const reader = response.body.getReader();
    const stream = new PcmStream(PCM_SAMPLE_RATE_HZ, getAudioContext().sampleRate);
    for (;;) {
      const { done, value: bytes } = await reader.read();
      if (signal.aborted) throw signal.reason;
      if (done) break;
      stream.appendBytes(bytes);
      this.stream = stream;
      const percentage = Math.min(99, Math.round((100 * stream.durationS) / this.expectedDurationS));
      this.statusText.textContent = `Making speech… ${percentage}%`;
      this.scheduleAudio();
    }
    this.statusText.textContent = [
      `${stream.durationS.toFixed(1)} s of speech`,
      `first sound in ${firstChunkLatencyS.toFixed(2)} s`,
      `real-time factor ${(getElapsedS() / stream.durationS).toFixed(2)}`,
    ].join(" · ");
    this.wavLink.href = URL.createObjectURL(stream.toWavBlob());
    this.downloadRow.hidden = false;
  }

  showSynthesisError(error) {
    const networkMessage = this.stream ? INTERRUPTED_MESSAGE : NETWORK_ERROR_MESSAGE;
    const retryButton = createSecondaryButton("Try again", () => {
      this.stop();
      this.play();
    });
    this.errorArea.replaceChildren(
      createNotice(error instanceof ApiError ? error.message : networkMessage),
      retryButton,
    );
    this.statusText.textContent = "";
    scrollIntoViewport(this);
  }

  /** Downloads the speech in `format`. Synthesis is deterministic, so the file holds the audio that was played. */
  async downloadEncoded(format, button) {
    if (button.hasAttribute("aria-busy")) return;
    this.errorArea.replaceChildren();
    const fetchBlob = async () =>
      (await postToApi(this.speechUrl, { ...this.request, response_format: format })).blob();
    try {
      const href = URL.createObjectURL(await showBusyWhile(button, fetchBlob()));
      createElement("a", { href, download: `${this.request.voice}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_URL_LIFETIME_MS);
    } catch (error) {
      this.errorArea.replaceChildren(createNotice(error instanceof ApiError ? error.message : NETWORK_ERROR_MESSAGE));
    }
  }

  updateControls() {
    this.playButton.textContent = this.isPlaying ? "Pause" : "Play";
    this.stopButton.disabled = !this.isPlaying && !this.synthesis && !this.pausedPositionS;
    this.seekBar.disabled = !this.stream;
    this.animationFrameId ||= requestAnimationFrame(() => this.drawFrame());
  }

  drawFrame() {
    const { positionS, durationS } = this;
    const playedFraction = this.isPlaying || positionS ? positionS / durationS : 1;
    drawWaveform(this.canvas, this.stream?.peaks ?? [], durationS, playedFraction);
    this.seekBar.value = positionS / durationS || 0;
    this.animationFrameId = this.isPlaying ? requestAnimationFrame(() => this.drawFrame()) : 0;
  }
}

customElements.define("sikia-speech", SpeechElement);

export function createSpeechElement(speechUrl, request) {
  return new SpeechElement(speechUrl, request);
}
