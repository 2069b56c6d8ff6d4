import { strictEqual } from "node:assert";
import { EndpointDetector, FRAME_INTERVAL_MS } from "../../ui/js/pronounce/endpoint-detector.js";

const SAMPLE_RATE_HZ = 48000;
// The default `fftSize` of an AnalyserNode.
const FRAME_SAMPLE_COUNT = 2048;

function generateVowel(amplitude, f0Hz = 120) {
  const getSample = (_, index) => amplitude * Math.sin((2 * Math.PI * f0Hz * index) / SAMPLE_RATE_HZ);
  return Float32Array.from({ length: FRAME_SAMPLE_COUNT }, getSample);
}

/** Generate uniform white noise with the Park-Miller generator, so that every run is the same. */
function generateNoise(amplitude) {
  const modulus = 2 ** 31 - 1;
  let state = 1;
  return Float32Array.from({ length: FRAME_SAMPLE_COUNT }, () => {
    state = (state * 48271) % modulus;
    return amplitude * (2 * state / modulus - 1);
  });
}

const SILENCE = generateNoise(0.001);
const VOWEL = generateVowel(0.3);

/**
 * Return the time of the first frame at which the utterance has ended, or null.
 * @param {[Float32Array, number][]} segments Each frame, and the duration in milliseconds for which it repeats.
 */
function detectEndpointMs(segments, isPhrase = false) {
  const detector = new EndpointDetector(SAMPLE_RATE_HZ, { isPhrase });
  const frames = segments.flatMap(([frame, durationMs]) => Array(durationMs / FRAME_INTERVAL_MS).fill(frame));
  const endIndex = frames.findIndex((frame, index) => detector.processFrame(frame, (index + 1) * FRAME_INTERVAL_MS));
  return endIndex < 0 ? null : (endIndex + 1) * FRAME_INTERVAL_MS;
}

// 720 ms and 1620 ms are the first frame times beyond the end silences of 700 ms and 1600 ms.
for (const f0Hz of [80, 120, 400]) {
  Deno.test(`EndpointDetector ends a word 700 ms after a ${f0Hz} Hz vowel`, () => {
    strictEqual(detectEndpointMs([[SILENCE, 300], [generateVowel(0.3, f0Hz), 300], [SILENCE, 3000]]), 600 + 720);
  });
}

Deno.test("EndpointDetector lets a phrase pause for longer than a word", () => {
  const segments = [[SILENCE, 300], [VOWEL, 300], [SILENCE, 1200], [VOWEL, 300], [SILENCE, 3000]];
  strictEqual(detectEndpointMs(segments, true), 2100 + 1620);
});

Deno.test("EndpointDetector extends a word through a final fricative", () => {
  strictEqual(detectEndpointMs([[SILENCE, 300], [VOWEL, 300], [generateNoise(0.1), 300], [SILENCE, 3000]]), 900 + 720);
});

Deno.test("EndpointDetector ends a word over a steady hum", () => {
  const hum = generateVowel(0.05, 100);
  strictEqual(detectEndpointMs([[hum, 1500], [VOWEL, 300], [hum, 3000]]), 1800 + 720);
});

Deno.test("EndpointDetector does not take an unvoiced breath for a word", () => {
  strictEqual(detectEndpointMs([[SILENCE, 300], [generateNoise(0.3), 600], [SILENCE, 3000]]), null);
});

Deno.test("EndpointDetector does not take one voiced frame for a word", () => {
  strictEqual(detectEndpointMs([[SILENCE, 300], [VOWEL, 30], [SILENCE, 3000]]), null);
});

Deno.test("EndpointDetector ignores sound during the warm-up", () => {
  strictEqual(detectEndpointMs([[SILENCE, 30], [VOWEL, 90], [SILENCE, 3000]]), null);
});
