// The speech player's waveform display.

import { PEAKS_PER_SECOND } from "./pcm-stream.js";

const BAR_COUNT = 120;
const BAR_WIDTH_PX = 6;
const MIN_BAR_HEIGHT_PX = 3;
// Bars are normalised to the highest peak. This floor keeps near-silence from filling the canvas.
const MIN_FULL_HEIGHT_AMPLITUDE = 0.1;
const UNPLAYED_OPACITY = 0.3;

/**
 * Draw a peak envelope as vertical bars.
 * @param {HTMLCanvasElement} canvas
 * @param {number[]} peaks `PcmStream.peaks`, which may cover less than `durationS`.
 * @param {number} durationS The duration that the canvas's width represents.
 * @param {number} playedFraction Bars before this fraction of the width are opaque.
 */
export function drawWaveform(canvas, peaks, durationS, playedFraction) {
  const context = canvas.getContext("2d");
  const { width, height } = canvas;
  const maxPeak = peaks.reduce((max, peak) => Math.max(max, peak), MIN_FULL_HEIGHT_AMPLITUDE);
  const peaksPerBar = (durationS * PEAKS_PER_SECOND) / BAR_COUNT;
  context.clearRect(0, 0, width, height);
  context.fillStyle = getComputedStyle(canvas).getPropertyValue("--accent");
  for (let barIndex = 0; barIndex < BAR_COUNT; barIndex++) {
    const barPeaks = peaks.slice(Math.floor(barIndex * peaksPerBar), Math.ceil((barIndex + 1) * peaksPerBar));
    const barHeight = Math.max(MIN_BAR_HEIGHT_PX, (height * Math.max(0, ...barPeaks)) / maxPeak);
    context.globalAlpha = barIndex / BAR_COUNT < playedFraction ? 1 : UNPLAYED_OPACITY;
    context.fillRect((barIndex * width) / BAR_COUNT, (height - barHeight) / 2, BAR_WIDTH_PX, barHeight);
  }
}
