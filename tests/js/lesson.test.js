import { deepStrictEqual, strictEqual } from "node:assert";
import fixture from "./fixtures/pronounce-storage.json" with { type: "json" };
import { createWordScore, installStorage } from "./helpers.js";
import { saveAttempt, selectLearner } from "../../ui/js/pronounce/attempt-history.js";
import { Lesson } from "../../ui/js/pronounce/lesson.js";

const PASS_SCORE = 80;

/** Create a lesson of the prompts a, b and c, in which each prompt has the given scores so far. */
function createLesson(scoresByPrompt) {
  installStorage();
  const lesson = new Lesson("Title", ["a", "b", "c"], PASS_SCORE);
  for (const [prompt, scores] of Object.entries(scoresByPrompt)) {
    for (const score of scores) saveAttempt(prompt, createWordScore(score), lesson.listKey);
  }
  return lesson;
}

Deno.test("Lesson.listProgress finds attempts under the pinned list key", () => {
  installStorage(fixture.pupil);
  selectLearner("");
  deepStrictEqual(new Lesson("Week 3", ["light", "ice cream", "river"], PASS_SCORE).listProgress(), [
    { prompt: "light", attemptCount: 1, bestScore: 70 },
    { prompt: "ice cream", attemptCount: 1, bestScore: 96 },
    { prompt: "river", attemptCount: 0, bestScore: null },
  ]);
});

Deno.test("Lesson ignores attempts at the same prompt in another list", () => {
  createLesson({ a: [100] });
  strictEqual(new Lesson("Next week", ["a", "b", "c"], PASS_SCORE).countPassedPrompts(), 0);
});

Deno.test("Lesson.countPassedPrompts compares each best score with the pass score", () => {
  strictEqual(createLesson({ a: [PASS_SCORE, 10], b: [PASS_SCORE - 1] }).countPassedPrompts(), 1);
});

const NEXT_PROMPT_CASES = [
  { behaviour: "follows list order", scores: {}, current: "a", expected: "b" },
  { behaviour: "wraps round", scores: { c: [90] }, current: "c", expected: "a" },
  { behaviour: "ignores case", scores: {}, current: "B", expected: "c" },
  { behaviour: "starts at the first prompt after a typed one", scores: {}, current: "typed", expected: "a" },
  { behaviour: "prefers an unattempted prompt to a failed one", scores: { b: [10] }, current: "a", expected: "c" },
  { behaviour: "returns to a failed prompt", scores: { a: [10], b: [90], c: [90] }, current: "c", expected: "a" },
  { behaviour: "repeats the last failed prompt", scores: { a: [90], b: [90], c: [10] }, current: "c", expected: "c" },
  { behaviour: "ends when the last prompt is skipped", scores: { a: [90], b: [90] }, current: "c" },
  { behaviour: "ends after three failures", scores: { a: [10, 20, 30], b: [90], c: [90] }, current: "c" },
];
for (const { behaviour, scores, current, expected } of NEXT_PROMPT_CASES) {
  Deno.test(`Lesson.chooseNextPrompt ${behaviour}`, () => {
    strictEqual(createLesson(scores).chooseNextPrompt(current)?.prompt, expected);
  });
}
