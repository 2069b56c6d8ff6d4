import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { PcmStream } from "../../ui/js/audio/pcm-stream.js";

const SAMPLE_RATE_HZ = 24000;
const AMPLITUDE = 0.5;
// Frames this close to either end see the zeros beyond the signal.
const EDGE_FRAME_COUNT = 100;

function computeSine(frequencyHz, sampleRateHz, index) {
  return AMPLITUDE * Math.sin((2 * Math.PI * frequencyHz * index) / sampleRateHz);
}

/** Return 0.1 s of a sine wave as 16-bit PCM. */
function generateSineBytes(frequencyHz) {
  const toSample = (_, index) => Math.round(32768 * computeSine(frequencyHz, SAMPLE_RATE_HZ, index));
  return new Uint8Array(Int16Array.from({ length: SAMPLE_RATE_HZ / 10 }, toSample).buffer);
}

function createCompleteStream(bytes, outputSampleRateHz) {
  const stream = new PcmStream(SAMPLE_RATE_HZ, outputSampleRateHz);
  stream.appendBytes(bytes);
  stream.isComplete = true;
  return stream;
}

/** Return the power of `stream`'s difference from `getExpectedFrame`, in dB relative to the sine's power. */
function measureErrorDb(stream, getExpectedFrame) {
  const frames = stream.readFrames(0, stream.frameCount);
  const errors = frames.map((frame, index) => frame - getExpectedFrame(index));
  const innerErrors = errors.slice(EDGE_FRAME_COUNT, -EDGE_FRAME_COUNT);
  const errorPower = innerErrors.reduce((sum, error) => sum + error ** 2, 0) / innerErrors.length;
  return 10 * Math.log10(errorPower / (AMPLITUDE ** 2 / 2));
}

for (const outputSampleRateHz of [24000, 44100, 48000]) {
  Deno.test(`PcmStream resamples a 5 kHz sine to ${outputSampleRateHz} Hz with an error below -55 dB`, () => {
    const stream = createCompleteStream(generateSineBytes(5000), outputSampleRateHz);
    strictEqual(stream.frameCount, outputSampleRateHz / 10);
    const errorDb = measureErrorDb(stream, (index) => computeSine(5000, outputSampleRateHz, index));
    ok(errorDb < -55, `The error is ${errorDb} dB.`);
  });
}

Deno.test("PcmStream attenuates a sine above the output's Nyquist frequency", () => {
  const aliasDb = measureErrorDb(createCompleteStream(generateSineBytes(11000), 16000), () => 0);
  ok(aliasDb < -55, `The alias is at ${aliasDb} dB.`);
});

Deno.test("PcmStream gives the same frames when chunks split samples and are read as they arrive", () => {
  const bytes = generateSineBytes(440);
  const stream = new PcmStream(SAMPLE_RATE_HZ, 44100);
  const frames = [];
  const readNewFrames = () => frames.push(...stream.readFrames(frames.length, stream.frameCount - frames.length));
  const oddChunkBytes = 333;
  for (let offset = 0; offset < bytes.length; offset += oddChunkBytes) {
    stream.appendBytes(bytes.subarray(offset, offset + oddChunkBytes));
    readNewFrames();
  }
  stream.isComplete = true;
  readNewFrames();
  deepStrictEqual(Float32Array.from(frames), createCompleteStream(bytes, 44100).readFrames(0, 4410));
});

Deno.test("PcmStream.peaks holds the peak amplitude of each 10 ms", () => {
  deepStrictEqual(createCompleteStream(generateSineBytes(1000), 48000).peaks, Array(10).fill(AMPLITUDE));
});

Deno.test("PcmStream.endsInSilence needs 20 ms of zeros", () => {
  const stream = createCompleteStream(generateSineBytes(1000), 48000);
  const tenMsOfZeros = new Uint8Array(2 * SAMPLE_RATE_HZ / 100);
  stream.appendBytes(tenMsOfZeros);
  strictEqual(stream.endsInSilence, false);
  stream.appendBytes(tenMsOfZeros);
  strictEqual(stream.endsInSilence, true);
});

Deno.test("PcmStream.toWavBlob writes a canonical WAV file", async () => {
  const stream = createCompleteStream(Uint8Array.of(1, 0, 255, 255), 48000);
  // Python's `wave` module writes these bytes for the samples [1, -1] at 24 kHz.
  const expectedHex =
    "524946462800000057415645666d74201000000001000100c05d000080bb00000200100064617461040000000100ffff";
  strictEqual((await stream.toWavBlob().bytes()).toHex(), expectedHex);
});
