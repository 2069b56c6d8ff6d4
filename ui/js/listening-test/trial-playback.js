// Playback of one trial's clips, with play counts and played fractions.

import { ApiError } from "../shared/api-error.js";

const MIN_PLAYED_FRACTION = 0.9;
// A switch with less audio remaining starts the new clip from its beginning. Chromium fails with a demuxer error on a
// seek into the last two frames of a FLAC file, which last 0.51 s at 16 kHz.
const MIN_REMAINING_AFTER_SEEK_S = 0.6;
// `audio.play` rejects with these when autoplay is blocked, or on a pause. Neither is a fault of the clip.
const PLAY_INTERRUPTION_ERROR_NAMES = ["NotAllowedError", "AbortError"];

/**
 * Return the fraction of the current clip that has played. Spans that were skipped by seeking do not count.
 * @param {HTMLAudioElement} audio
 */
function measurePlayedFraction({ played, duration }) {
  let playedDurationS = 0;
  for (let index = 0; index < played.length; index++) playedDurationS += played.end(index) - played.start(index);
  return playedDurationS / duration;
}

/**
 * Divide `totalPlayCount` evenly among `slots`, with any remainder going to the first slots.
 *
 * The server keeps only a trial's total, so a retry on another device starts from this estimate.
 * @param {number} totalPlayCount
 * @param {number[]} slots
 * @returns {Record<number, number>} The play count, by slot.
 */
export function distributePlayCount(totalPlayCount, slots) {
  const entries = slots.map((slot, index) => [slot, Math.ceil((totalPlayCount - index) / slots.length)]);
  return Object.fromEntries(entries.filter(([, playCount]) => playCount > 0));
}

export class TrialPlayback {
  /**
   * @param {import("./trial.js").TrialScreen} trial
   * @param {?number} maxPlayCount Per clip. Null for no limit.
   * @param {boolean} switchesSeamlessly As in MUSHRA: selecting another clip continues from the same relative position,
   *   and partial plays accumulate.
   * @param {import("./draft-store.js").Draft} draft Supplies the initial play counts and played fractions.
   */
  constructor(trial, maxPlayCount, switchesSeamlessly, draft) {
    this.trial = trial;
    this.maxPlayCount = maxPlayCount;
    this.switchesSeamlessly = switchesSeamlessly;
    this.playCountBySlot = draft.plays;
    this.playedFractionBySlot = draft.shares;
    /** @type {?number} The slot that is loading or playing. */
    this.activeSlot = null;
    /** @type {?number} The slot that was started most recently. */
    this.lastSlot = null;
    this.isLoading = false;
    /** Whether any clip has been downloaded, or refused by the server. */
    this.hasSettledDownload = false;
    /** Whether the most recent play ended in an error. */
    this.hasFailed = false;
  }

  get totalPlayCount() {
    return Object.values(this.playCountBySlot).reduce((sum, playCount) => sum + playCount, 0);
  }

  /** A clip with no plays remaining counts as complete, so that an interruption cannot lock the responses permanently. */
  isPlaybackComplete(slot) {
    const isExhausted = this.countRemainingPlays(slot) <= 0 && this.activeSlot !== slot;
    return this.playedFractionBySlot[slot] >= MIN_PLAYED_FRACTION || isExhausted;
  }

  countRemainingPlays(slot) {
    return this.maxPlayCount ? this.maxPlayCount - (this.playCountBySlot[slot] ?? 0) : Infinity;
  }

  /** Raise each play count to that in `playCountBySlot`, which another browser tab may have saved. */
  mergePlayCounts(playCountBySlot) {
    for (const [slot, playCount] of Object.entries(playCountBySlot)) {
      this.playCountBySlot[slot] = Math.max(this.playCountBySlot[slot] ?? 0, playCount);
    }
  }

  async playClip(slot) {
    if (this.activeSlot === slot || this.countRemainingPlays(slot) <= 0) return;
    const { controller, trialIndex } = this.trial;
    const { audio } = controller;
    const isSeamlessSwitch = this.switchesSeamlessly && this.activeSlot !== null && !this.isLoading;
    const startFraction = isSeamlessSwitch ? audio.currentTime / audio.duration : 0;
    const isStillActive = () => controller.currentTrial === this.trial && this.activeSlot === slot;
    controller.stopAudio();
    this.lastSlot = slot;
    this.hasFailed = false;
    this.setActiveSlot(slot, { isLoading: true });
    try {
      const clipUrl = await controller.getClipUrl(trialIndex, slot);
      this.hasSettledDownload = true;
      if (!isStillActive()) return;
      // The user may have switched to another Gradio tab during the download.
      if (!controller.isVisible) return this.setActiveSlot(null);
      audio.onloadedmetadata = () => {
        const startTimeS = startFraction * audio.duration;
        if (startTimeS && audio.duration - startTimeS >= MIN_REMAINING_AFTER_SEEK_S) audio.currentTime = startTimeS;
      };
      audio.src = clipUrl; // Assigning it, even unchanged, rewinds and resets `audio.played`.
      await audio.play();
    } catch (error) {
      this.hasSettledDownload = true;
      if (!isStillActive()) return;
      this.hasFailed = !PLAY_INTERRUPTION_ERROR_NAMES.includes(error.name);
      this.setActiveSlot(null);
      if (error instanceof ApiError) await controller.checkSessionEnded();
      return;
    }
    if (!isStillActive()) return;
    this.playCountBySlot[slot] = (this.playCountBySlot[slot] ?? 0) + 1;
    this.trackAudioEvents(slot);
    this.setActiveSlot(slot);
  }

  /** Track the audio element, which a phone call can pause, and a headset button can pause, resume and restart. */
  trackAudioEvents(slot) {
    const { audio } = this.trial.controller;
    const previousFraction = this.playedFractionBySlot[slot] ?? 0;
    const updatePlayedFraction = () => {
      const fraction = measurePlayedFraction(audio);
      // Without seamless switching, a play counts only once it has stopped.
      if (this.switchesSeamlessly) this.playedFractionBySlot[slot] = previousFraction + fraction;
      else if (audio.paused) this.playedFractionBySlot[slot] = Math.max(previousFraction, fraction);
    };
    let hasEnded = false;

    audio.ontimeupdate = () => {
      const wasPlaybackComplete = this.isPlaybackComplete(slot);
      updatePlayedFraction();
      this.trial.showClipProgress(slot, audio.currentTime / audio.duration);
      if (this.switchesSeamlessly && !wasPlaybackComplete && this.isPlaybackComplete(slot)) {
        this.trial.handleStateChange();
      }
    };
    audio.onerror = () => {
      // A play that a decoding error cut short does not count towards the limit.
      this.trial.controller.stopAudio();
      this.playCountBySlot[slot] -= 1;
      this.hasFailed = true;
      this.setActiveSlot(null);
    };
    audio.onpause = () => {
      updatePlayedFraction();
      // A restart that `onplay` blocked leaves the slot inactive, and the clip still counts as ended.
      hasEnded = audio.ended || (hasEnded && this.activeSlot !== slot);
      this.setActiveSlot(null);
      if (hasEnded) this.trial.handleClipEnd();
    };
    audio.onplay = () => {
      if (hasEnded && this.countRemainingPlays(slot) <= 0) return audio.pause();
      if (hasEnded) this.playCountBySlot[slot] += 1;
      this.setActiveSlot(slot);
    };
  }

  setActiveSlot(slot, { isLoading = false } = {}) {
    this.activeSlot = slot;
    this.isLoading = isLoading;
    this.trial.handleStateChange();
  }
}
