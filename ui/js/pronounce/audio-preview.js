// Playback of a complete audio file: the synthesised reference, or the learner's recording.

import { acquireAudioFocus, createMonoBuffer, getAudioContext, playBuffer } from "../audio/audio-context.js";
import { showBusyWhile } from "../shared/dom.js";

/** The browser has no decoder for the file's format. */
export class AudioDecodeError extends Error {}

/** @param {Response | Blob} file */
async function decodeAudio(file) {
  const encodedBytes = await file.arrayBuffer();
  try {
    return await getAudioContext().decodeAudioData(encodedBytes);
  } catch (error) {
    throw new AudioDecodeError(error?.message);
  }
}

/** Return the first channel of `buffer` from `startS` to `endS`. */
function sliceBuffer(buffer, startS, endS) {
  const { sampleRate } = buffer;
  return createMonoBuffer(buffer.getChannelData(0).subarray(startS * sampleRate, endS * sampleRate), sampleRate);
}

/**
 * Acquire the audio focus, then load and play a file. If the focus is lost while loading, neither play nor throw.
 * @param {() => Promise<Response> | Blob} loadFile
 * @param {object} options
 * @param {?Element} [options.button] Shows a spinner while loading.
 * @param {?{start_s: number, end_s: number}} [options.segment] Play only this span, such as one word of a phrase.
 * @throws {AudioDecodeError} Or any error of `loadFile`.
 */
export async function playAudio(loadFile, { button = null, segment = null } = {}) {
  let source = null;
  let hasFocus = true;
  acquireAudioFocus(() => {
    hasFocus = false;
    source?.stop();
  });
  const loadBuffer = async () => decodeAudio(await loadFile());
  try {
    const buffer = await showBusyWhile(button, loadBuffer());
    if (hasFocus) source = playBuffer(segment ? sliceBuffer(buffer, segment.start_s, segment.end_s) : buffer);
  } catch (error) {
    if (hasFocus) throw error;
  }
}
