// A growing buffer of 16-bit mono PCM, with a polyphase windowed-sinc resampler.
//
// Web Audio resamples each AudioBuffer in isolation, which clicks at every chunk boundary. Here the filter reads across
// the boundaries. An AudioContext at the stream's own rate would need no resampler, but the page's single context (see
// audio-context.js) also plays learners' recordings, which a 24 kHz context would band-limit to 12 kHz.

export const PEAKS_PER_SECOND = 100;
const FILTER_HALF_LENGTH = 16;
const FILTER_LENGTH = 2 * FILTER_HALF_LENGTH;
const PHASE_COUNT = 512;
const BYTES_PER_SAMPLE = 2;
const PCM16_FULL_SCALE = 32768;
const MIN_TRAILING_SILENCE_S = 0.02;
const WAV_HEADER_BYTES = 44;

/**
 * Build a Blackman-windowed sinc low-pass filter for each fractional delay from 0 to 1 sample.
 * @param {number} cutoffRatio The cut-off as a fraction of the input's Nyquist frequency.
 * @returns {Float32Array} Shape (PHASE_COUNT + 1, FILTER_LENGTH), row-major.
 */
function buildFilterBank(cutoffRatio) {
  const filterBank = new Float32Array((PHASE_COUNT + 1) * FILTER_LENGTH);
  for (let phase = 0; phase <= PHASE_COUNT; phase++) {
    for (let tap = 0; tap < FILTER_LENGTH; tap++) {
      const angle = Math.PI * (tap + 1 - FILTER_HALF_LENGTH - phase / PHASE_COUNT);
      const windowAngle = angle / FILTER_HALF_LENGTH;
      const blackman = 0.42 + 0.5 * Math.cos(windowAngle) + 0.08 * Math.cos(2 * windowAngle);
      const sinc = angle ? Math.sin(cutoffRatio * angle) / angle : cutoffRatio;
      filterBank[phase * FILTER_LENGTH + tap] = blackman * sinc;
    }
  }
  return filterBank;
}

/** Build the RIFF header of a 16-bit mono PCM WAV file with `dataBytes` bytes of samples. */
function buildWavHeader(sampleRateHz, dataBytes) {
  const header = new Uint8Array(WAV_HEADER_BYTES);
  const view = new DataView(header.buffer);
  const writeAscii = (offset, text) => header.set(new TextEncoder().encode(text), offset);
  writeAscii(0, "RIFF");
  view.setUint32(4, WAV_HEADER_BYTES - 8 + dataBytes, true);
  writeAscii(8, "WAVEfmt ");
  view.setUint32(16, 16, true); // Size of the format chunk.
  view.setUint16(20, 1, true); // Format tag: integer PCM.
  view.setUint16(22, 1, true); // Channel count.
  view.setUint32(24, sampleRateHz, true);
  view.setUint32(28, sampleRateHz * BYTES_PER_SAMPLE, true); // Bytes per second.
  view.setUint16(32, BYTES_PER_SAMPLE, true); // Block alignment.
  view.setUint16(34, 8 * BYTES_PER_SAMPLE, true); // Bits per sample.
  writeAscii(36, "data");
  view.setUint32(40, dataBytes, true);
  return header;
}

/** Audio that is still being received. A "sample" is at the input rate, and a "frame" is at the output rate. */
export class PcmStream {
  /**
   * @param {number} sampleRateHz The rate of the bytes given to `appendBytes`.
   * @param {number} outputSampleRateHz The rate of the frames that `readFrames` returns.
   */
  constructor(sampleRateHz, outputSampleRateHz) {
    this.sampleRateHz = sampleRateHz;
    this.outputSampleRateHz = outputSampleRateHz;
    this.bytes = new Uint8Array(0);
    this.byteCount = 0;
    this.samples = new Int16Array(0);
    /** @type {number[]} The peak amplitude, in [0, 1], of each 1 / PEAKS_PER_SECOND seconds. */
    this.peaks = [];
    /** The receiver sets this after the last chunk. */
    this.isComplete = false;
    this.filterBank = buildFilterBank(Math.min(1, outputSampleRateHz / sampleRateHz));
  }

  get durationS() {
    return this.samples.length / this.sampleRateHz;
  }

  /** The number of readable frames. Until the stream is complete, it excludes those that lack filter look-ahead. */
  get frameCount() {
    const usableSampleCount = this.samples.length - (this.isComplete ? 0 : FILTER_HALF_LENGTH);
    return Math.floor((usableSampleCount * this.outputSampleRateHz) / this.sampleRateHz);
  }

  /** Whether the audio so far ends in digital silence, as it does at a sentence boundary. */
  get endsInSilence() {
    const tailSampleCount = Math.round(MIN_TRAILING_SILENCE_S * this.sampleRateHz);
    return this.samples.subarray(-tailSampleCount).every((sample) => sample === 0);
  }

  /** @param {Uint8Array} chunk Little-endian PCM. A chunk may end in the middle of a sample. */
  appendBytes(chunk) {
    const byteCount = this.byteCount + chunk.length;
    if (byteCount > this.bytes.length) {
      const grownBytes = new Uint8Array(2 * byteCount);
      grownBytes.set(this.bytes);
      this.bytes = grownBytes;
    }
    this.bytes.set(chunk, this.byteCount);
    this.byteCount = byteCount;

    const firstNewIndex = this.samples.length;
    this.samples = new Int16Array(this.bytes.buffer, 0, Math.floor(byteCount / BYTES_PER_SAMPLE));
    for (let index = firstNewIndex; index < this.samples.length; index++) {
      const peakIndex = Math.floor((index * PEAKS_PER_SECOND) / this.sampleRateHz);
      const amplitude = Math.abs(this.samples[index]) / PCM16_FULL_SCALE;
      this.peaks[peakIndex] = Math.max(this.peaks[peakIndex] ?? 0, amplitude);
    }
  }

  /**
   * Resample a span of the stream to the output rate.
   * @param {number} startFrame
   * @param {number} frameCount
   * @returns {Float32Array} Amplitudes, with full scale at 1.
   */
  readFrames(startFrame, frameCount) {
    const { samples, filterBank } = this;
    const frames = new Float32Array(frameCount);
    for (let frameIndex = 0; frameIndex < frameCount; frameIndex++) {
      const samplePosition = ((startFrame + frameIndex) * this.sampleRateHz) / this.outputSampleRateHz;
      const firstSampleIndex = Math.floor(samplePosition) + 1 - FILTER_HALF_LENGTH;
      const filterOffset = Math.round((samplePosition % 1) * PHASE_COUNT) * FILTER_LENGTH;
      const endTap = Math.min(FILTER_LENGTH, samples.length - firstSampleIndex);
      let sum = 0;
      for (let tap = Math.max(0, -firstSampleIndex); tap < endTap; tap++) {
        sum += samples[firstSampleIndex + tap] * filterBank[filterOffset + tap];
      }
      frames[frameIndex] = sum / PCM16_FULL_SCALE;
    }
    return frames;
  }

  /** Return the received samples, unresampled, as a WAV file. */
  toWavBlob() {
    const header = buildWavHeader(this.sampleRateHz, this.samples.byteLength);
    return new Blob([header, this.samples], { type: "audio/wav" });
  }
}
