// Microphone recording that stops automatically at the end of the utterance.

import { EndpointDetector, FRAME_INTERVAL_MS } from "./endpoint-detector.js";
import { getAudioContext, setAudioSessionType } from "../audio/audio-context.js";

const MAX_WORD_DURATION_MS = 8000;
const MAX_PHRASE_DURATION_MS = 25000;
const BITS_PER_SECOND = 64000;
// The browser's voice processing modulates the gain and can clip, which the scorer would take for a mispronunciation.
const RAW_AUDIO_CONSTRAINTS = {
  echoCancellation: false,
  noiseSuppression: false,
  autoGainControl: false,
  channelCount: 1,
};

/**
 * @typedef {object} ActiveRecording
 * @property {Promise<Blob>} audio Resolves when the recording stops.
 * @property {() => void} stop Stops the recording early.
 */

/**
 * Return the translation key that explains why the microphone is unavailable.
 * @param {Error} [error] From `startRecording`. Not needed on an insecure origin, where recording always fails.
 */
export function getMicrophoneErrorKey(error) {
  if (!globalThis.isSecureContext) return "needs_https";
  return error.name === "NotAllowedError" ? "not_allowed" : "no_microphone";
}

async function openMicrophone() {
  setAudioSessionType("play-and-record");
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: RAW_AUDIO_CONSTRAINTS });
  } catch (error) {
    setAudioSessionType("playback");
    throw error;
  }
}

/** @param {MediaStream} stream */
function closeMicrophone(stream) {
  for (const track of stream.getTracks()) track.stop();
  setAudioSessionType("playback");
}

/**
 * Open the microphone, and record until the utterance ends or reaches its maximum duration.
 * @param {object} options
 * @param {boolean} options.isPhrase
 * @param {AbortSignal} options.signal Stops the recording.
 * @param {(level: number) => void} options.onLevel Receives a level meter value in [0, 1] for each frame.
 * @returns {Promise<ActiveRecording>}
 */
export async function startRecording({ isPhrase, signal, onLevel }) {
  const stream = await openMicrophone();
  const context = getAudioContext();
  const analyser = context.createAnalyser();
  const microphoneSource = context.createMediaStreamSource(stream);
  microphoneSource.connect(analyser);
  const mediaRecorder = new MediaRecorder(stream, { audioBitsPerSecond: BITS_PER_SECOND });
  const stop = () => {
    if (mediaRecorder.state === "recording") mediaRecorder.stop();
  };

  const detector = new EndpointDetector(context.sampleRate, { isPhrase });
  const maxDurationMs = isPhrase ? MAX_PHRASE_DURATION_MS : MAX_WORD_DURATION_MS;
  const frame = new Float32Array(analyser.fftSize);
  const startTimeMs = performance.now();
  const timerId = setInterval(() => {
    analyser.getFloatTimeDomainData(frame);
    const elapsedMs = performance.now() - startTimeMs;
    if (detector.processFrame(frame, elapsedMs) || elapsedMs > maxDurationMs || signal.aborted) stop();
    // The square root compresses the range, so that quiet speech moves the meter.
    onLevel(Math.min(1, 2 * Math.sqrt(detector.frameRms)));
  }, FRAME_INTERVAL_MS);

  const audio = new Promise((resolve) => {
    mediaRecorder.ondataavailable = ({ data }) => {
      clearInterval(timerId);
      microphoneSource.disconnect();
      closeMicrophone(stream);
      resolve(data);
    };
  });
  mediaRecorder.start();
  return { audio, stop };
}
