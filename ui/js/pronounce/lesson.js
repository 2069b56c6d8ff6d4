// The current learner's progress through a word list, and the choice of the next prompt.

import { listCurrentLearnerAttempts, listPromptScores } from "./attempt-history.js";

// A prompt that has not passed after this many attempts is not offered again.
const MAX_ATTEMPTS_PER_PROMPT = 3;

/**
 * @typedef {object} PromptProgress
 * @property {string} prompt
 * @property {number} attemptCount
 * @property {?number} bestScore Null before the first attempt.
 */

/**
 * Return the key that identifies a word list: a 32-bit polynomial hash, in base 36. Stored attempts hold this key.
 *
 * Progress is per list, so a new list starts from zero even if it repeats some prompts.
 * @param {string} title
 * @param {string[]} prompts
 */
export function hashWordList(title, prompts) {
  let hash = 0;
  for (const character of [title, ...prompts].join("\n")) {
    hash = (Math.imul(hash, 31) + character.codePointAt(0)) >>> 0;
  }
  return hash.toString(36);
}

export class Lesson {
  /**
   * @param {string} title
   * @param {string[]} prompts
   * @param {number} passScore The minimum score that completes a prompt.
   */
  constructor(title, prompts, passScore) {
    this.title = title;
    this.prompts = prompts;
    this.passScore = passScore;
    this.listKey = hashWordList(title, prompts);
  }

  listAttempts() {
    return listCurrentLearnerAttempts().filter((attempt) => attempt.list === this.listKey);
  }

  /** @returns {PromptProgress[]} In list order. */
  listProgress() {
    const attempts = this.listAttempts();
    return this.prompts.map((prompt) => {
      const scores = listPromptScores(attempts, prompt);
      return { prompt, attemptCount: scores.length, bestScore: scores.length ? Math.max(...scores) : null };
    });
  }

  countPassedPrompts() {
    return this.listProgress().filter(({ bestScore }) => bestScore >= this.passScore).length;
  }

  /**
   * Choose the prompt after `currentPrompt`, wrapping round: unattempted prompts first, then those that have not passed.
   * @param {string} currentPrompt It need not be in the list.
   * @returns {PromptProgress | undefined} Undefined when the lesson is finished.
   */
  chooseNextPrompt(currentPrompt) {
    const progress = this.listProgress();
    const currentIndex = progress.findIndex(({ prompt }) => prompt.toLowerCase() === currentPrompt.toLowerCase());
    const rotatedProgress = [...progress.slice(currentIndex + 1), ...progress.slice(0, currentIndex + 1)];
    const pending = rotatedProgress.filter(
      ({ attemptCount, bestScore }) => bestScore < this.passScore && attemptCount < MAX_ATTEMPTS_PER_PROMPT,
    );
    const otherPending = pending.filter((entry) => entry !== progress[currentIndex]);
    if (otherPending.length) return otherPending.find(({ attemptCount }) => attemptCount === 0) ?? otherPending[0];
    // Only the current prompt can remain. Skipping it without an attempt finishes the lesson.
    return pending.find(({ attemptCount }) => attemptCount > 0);
  }
}
