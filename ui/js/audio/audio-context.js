// The page's single AudioContext, and audio focus.
//
// Safari starts an AudioContext only during a user gesture, and synthesised audio arrives after the gesture has ended.
// So one context is created on the first gesture and shared by every player and by the recorder.

import { TAB_CHANGE_EVENT } from "../shared/dom.js";

const USER_GESTURE_EVENTS = ["click", "touchend", "keydown"];

/** @type {?AudioContext} */
let sharedContext = null;
let currentFocusLostCallback = () => {};

/**
 * Set the audio session type. Does nothing outside Safari, which alone has the Audio Session API.
 * @param {"playback" | "play-and-record"} type "playback" is audible with an iPhone's silent switch on, but disables
 *   the microphone.
 */
export function setAudioSessionType(type) {
  const audioSession = navigator["audioSession"];
  if (audioSession) audioSession.type = type;
}

/** Return the shared context, creating or resuming it if necessary. */
export function getAudioContext() {
  if (!sharedContext) {
    setAudioSessionType("playback");
    sharedContext = new AudioContext();
  }
  if (sharedContext.state !== "running") sharedContext.resume();
  return sharedContext;
}

/**
 * Stop the player that holds the audio focus, so that only one plays at a time.
 * @param {() => void} onFocusLost Called when another player acquires the focus.
 */
export function acquireAudioFocus(onFocusLost = () => {}) {
  const previousCallback = currentFocusLostCallback;
  currentFocusLostCallback = onFocusLost;
  if (previousCallback !== onFocusLost) previousCallback();
}

/**
 * Copy `samples` into a new mono buffer.
 * @param {Float32Array} samples May be empty, though an AudioBuffer may not: the buffer then holds one zero.
 * @param {number} sampleRateHz
 */
export function createMonoBuffer(samples, sampleRateHz) {
  const buffer = getAudioContext().createBuffer(1, Math.max(1, samples.length), sampleRateHz);
  buffer.getChannelData(0).set(samples);
  return buffer;
}

/**
 * @param {AudioBuffer} buffer
 * @param {number} startTimeS On the context's clock. 0 starts immediately.
 * @returns {AudioBufferSourceNode}
 */
export function playBuffer(buffer, startTimeS = 0) {
  const source = new AudioBufferSourceNode(getAudioContext(), { buffer });
  source.connect(source.context.destination);
  source.start(startTimeS);
  return source;
}

for (const eventName of USER_GESTURE_EVENTS) addEventListener(eventName, getAudioContext, { capture: true });
document.addEventListener(TAB_CHANGE_EVENT, () => acquireAudioFocus());
