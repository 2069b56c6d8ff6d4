// Streaming endpointing: energy-based voice activity detection (VAD) with a voicing check.

export const FRAME_INTERVAL_MS = 30;
const WORD_END_SILENCE_MS = 700;
// A learner may pause within a phrase to read the next word.
const PHRASE_END_SILENCE_MS = 1600;
const MIN_VOICED_DURATION_MS = 60;
// Frames are ignored while the microphone's level settles.
const WARM_UP_MS = 150;
// A frame is active if its RMS exceeds all three of these: an absolute level, and ratios to two running estimates.
const MIN_ACTIVE_RMS = 0.004;
const MIN_RATIO_TO_NOISE_FLOOR = 3;
const MIN_RATIO_TO_SPEECH_PEAK = 1 / 15;
const MIN_F0_HZ = 70;
const PITCH_SAMPLE_RATE_HZ = 8000;
const YIN_THRESHOLD = 0.3;

/** @param {Float32Array} samples */
function computeRms(samples) {
  return Math.sqrt(samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length);
}

/** Downsample by summing each `factor` samples. The gain is irrelevant to YIN. */
function decimate(samples, factor) {
  const decimated = new Float32Array(Math.floor(samples.length / factor));
  for (let index = 0; index < decimated.length * factor; index++) {
    decimated[Math.floor(index / factor)] += samples[index];
  }
  return decimated;
}

/**
 * Whether `samples` is periodic, as a vowel is and a breath is not.
 *
 * This is YIN's absolute threshold on the cumulative mean normalised difference (de Cheveigné and Kawahara, 2002).
 * @param {Float32Array} samples
 * @param {number} sampleRateHz
 */
function isVoiced(samples, sampleRateHz) {
  const decimationFactor = Math.round(sampleRateHz / PITCH_SAMPLE_RATE_HZ);
  const decimated = decimate(samples, decimationFactor);
  const maxLag = Math.floor(sampleRateHz / decimationFactor / MIN_F0_HZ);
  let cumulativeDifference = 0;
  for (let lag = 1; lag <= maxLag; lag++) {
    let difference = 0;
    for (let index = 0; index + maxLag < decimated.length; index++) {
      difference += (decimated[index] - decimated[index + lag]) ** 2;
    }
    cumulativeDifference += difference;
    if (difference * lag < YIN_THRESHOLD * cumulativeDifference) return true;
  }
  return false;
}

/** Detects the end of an utterance: voiced speech, followed by silence. */
export class EndpointDetector {
  /**
   * @param {number} sampleRateHz
   * @param {{isPhrase: boolean}} options A phrase needs a longer silence than a word.
   */
  constructor(sampleRateHz, { isPhrase }) {
    this.sampleRateHz = sampleRateHz;
    this.endSilenceMs = isPhrase ? PHRASE_END_SILENCE_MS : WORD_END_SILENCE_MS;
    /** The RMS of the latest frame. */
    this.frameRms = 0;
    this.noiseFloorRms = Infinity;
    this.speechPeakRms = 0;
    this.voicedDurationMs = 0;
    this.lastActiveTimeMs = 0;
  }

  /**
   * Update the detector. Call this every `FRAME_INTERVAL_MS`.
   * @param {Float32Array} samples The microphone's latest samples, in [-1, 1].
   * @param {number} elapsedMs The time since recording started.
   * @returns {boolean} Whether the utterance has ended.
   */
  processFrame(samples, elapsedMs) {
    this.frameRms = computeRms(samples);
    if (elapsedMs < WARM_UP_MS) return false;
    this.noiseFloorRms = Math.min(this.noiseFloorRms, this.frameRms);
    const activityThreshold = Math.max(
      MIN_ACTIVE_RMS,
      MIN_RATIO_TO_NOISE_FLOOR * this.noiseFloorRms,
      MIN_RATIO_TO_SPEECH_PEAK * this.speechPeakRms,
    );
    if (this.frameRms > activityThreshold) {
      this.lastActiveTimeMs = elapsedMs;
      if (isVoiced(samples, this.sampleRateHz)) {
        this.voicedDurationMs += FRAME_INTERVAL_MS;
        this.speechPeakRms = Math.max(this.speechPeakRms, this.frameRms);
      }
    }
    return this.voicedDurationMs >= MIN_VOICED_DURATION_MS && elapsedMs - this.lastActiveTimeMs > this.endSilenceMs;
  }
}
