import { deepStrictEqual, match, strictEqual } from "node:assert";
import fixture from "./fixtures/pronounce-storage.json" with { type: "json" };
import { installStorage } from "./helpers.js";
import { selectLearner } from "../../ui/js/pronounce/attempt-history.js";
import { Lesson } from "../../ui/js/pronounce/lesson.js";
import { decodeScoreLink, encodeScoreLink } from "../../ui/js/pronounce/score-link.js";

// The fixture holds two links that commit 4350039 encoded, and the reports that it decoded from them.
const pinnedReports = JSON.parse(fixture.teacher.localStorage["sikia:class"]);
const VALID_PAYLOAD = { id: "x", name: "Amani", at: 0, title: "", items: [], missed: [] };

function decodePayload(overrides) {
  const bytes = new TextEncoder().encode(JSON.stringify({ ...VALID_PAYLOAD, ...overrides }));
  return decodeScoreLink(`#class=${bytes.toBase64({ alphabet: "base64url", omitPadding: true })}`);
}

Deno.test("decodeScoreLink reads the pinned link format", () => {
  deepStrictEqual(fixture.scoreLinkHashes.map(decodeScoreLink), pinnedReports);
});

Deno.test("encodeScoreLink writes the pinned link format", () => {
  installStorage(fixture.pupil);
  const lesson = new Lesson("Week 3", ["light", "ice cream", "river"], 80);
  const fragments = pinnedReports.map(({ id, name, at }) => {
    selectLearner(id);
    return encodeScoreLink(lesson, id, name, Date.parse(at));
  });
  deepStrictEqual(fragments, fixture.scoreLinkHashes);
});

Deno.test("encodeScoreLink round-trips a name through URL-safe characters only", () => {
  installStorage();
  const name = "???>>>"; // In standard base64 this gives both "/" and "+".
  const fragment = encodeScoreLink(new Lesson("", ["a"], 80), "", name, 0);
  match(fragment, /^#class=[\w-]+$/);
  strictEqual(decodeScoreLink(fragment).name, name);
});

Deno.test("decodeScoreLink returns null for every truncation of a link", () => {
  const [fragment] = fixture.scoreLinkHashes;
  for (let length = "#class=".length; length < fragment.length; length++) {
    strictEqual(decodeScoreLink(fragment.slice(0, length)), null);
  }
});

Deno.test("decodeScoreLink returns null when a field has the wrong type", () => {
  for (const overrides of [{ name: 5 }, { at: "never" }, { items: {} }, { missed: null }]) {
    strictEqual(decodePayload(overrides), null);
  }
});

Deno.test("decodeScoreLink discards scores that are not integers from 0 to 100", () => {
  const report = decodePayload({ items: [-1, 0, 50.5, "90", 100, 101].map((score) => ["word", 1, score]) });
  deepStrictEqual(report.items.map(({ best }) => best), [null, 0, null, null, 100, null]);
});

Deno.test("decodeScoreLink truncates an oversized name and list", () => {
  const report = decodePayload({ name: "n".repeat(500), items: Array(500).fill(["word", 1, 50]) });
  deepStrictEqual([report.name.length, report.items.length], [40, 100]);
});
