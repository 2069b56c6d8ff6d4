// Gapless playback of a PcmStream, as a sequence of short AudioBuffers.

import { createMonoBuffer, getAudioContext, playBuffer } from "./audio-context.js";

const BUFFER_DURATION_S = 0.5;
const MAX_SCHEDULED_AHEAD_S = 3;
const START_DELAY_S = 0.05;
// A complete sentence plays immediately. A partial sentence is pre-buffered, and for longer after an underrun.
const INITIAL_PREBUFFER_S = 0.25;
const UNDERRUN_PREBUFFER_S = 2;

export class BufferScheduler {
  /**
   * @param {import("./pcm-stream.js").PcmStream} stream Its output rate must be the shared context's rate.
   * @param {number} startOffsetS The position in `stream` to play from.
   * @param {() => void} onEnded Called when `stream` is complete and has played to its end.
   */
  constructor(stream, startOffsetS, onEnded) {
    this.stream = stream;
    this.onEnded = onEnded;
    this.context = getAudioContext();
    this.sampleRateHz = this.context.sampleRate;
    /** @type {Set<AudioBufferSourceNode>} */
    this.activeSources = new Set();
    this.prebufferS = INITIAL_PREBUFFER_S;
    /** The first frame of `stream` that is not scheduled yet. */
    this.nextStreamFrame = Math.round(startOffsetS * this.sampleRateHz);
    /** The end of the scheduled audio, in frames of the context's clock. */
    this.scheduleEndFrame = 0;
  }

  get scheduledAheadS() {
    return Math.max(0, this.scheduleEndFrame / this.sampleRateHz - this.context.currentTime);
  }

  /** The playback position in the stream. */
  get positionS() {
    return Math.max(0, this.nextStreamFrame / this.sampleRateHz - this.scheduledAheadS);
  }

  /** Schedule received audio, up to `MAX_SCHEDULED_AHEAD_S` ahead. Call this whenever the stream grows or completes. */
  scheduleBuffers() {
    const { stream, sampleRateHz } = this;
    while (this.scheduledAheadS < MAX_SCHEDULED_AHEAD_S && this.nextStreamFrame < stream.frameCount) {
      const availableFrameCount = stream.frameCount - this.nextStreamFrame;
      if (!this.scheduledAheadS) {
        const isMidSentence = !stream.isComplete && !stream.endsInSilence;
        if (isMidSentence && availableFrameCount < this.prebufferS * sampleRateHz) return;
        this.prebufferS = UNDERRUN_PREBUFFER_S;
      }
      const frameCount = Math.min(availableFrameCount, Math.round(BUFFER_DURATION_S * sampleRateHz));
      this.scheduleFrames(stream.readFrames(this.nextStreamFrame, frameCount));
    }
    if (stream.isComplete && !this.activeSources.size) this.onEnded();
  }

  /** @param {Float32Array} frames */
  scheduleFrames(frames) {
    const buffer = createMonoBuffer(frames, this.sampleRateHz);
    if (!this.scheduledAheadS) {
      this.scheduleEndFrame = Math.ceil((this.context.currentTime + START_DELAY_S) * this.sampleRateHz);
    }
    const source = playBuffer(buffer, this.scheduleEndFrame / this.sampleRateHz);
    this.scheduleEndFrame += frames.length;
    this.nextStreamFrame += frames.length;
    this.activeSources.add(source);
    source.onended = () => {
      this.activeSources.delete(source);
      this.scheduleBuffers();
    };
  }

  /** Cancel all scheduled audio, without calling `onEnded`. */
  stop() {
    for (const source of this.activeSources) {
      source.onended = null;
      source.stop();
    }
    this.activeSources.clear();
  }
}
