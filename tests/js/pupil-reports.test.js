import { deepStrictEqual, match, strictEqual } from "node:assert";
import fixture from "./fixtures/pronounce-storage.json" with { type: "json" };
import { installStorage } from "./helpers.js";
import {
  deleteReports,
  formatReportsCsv,
  getListKey,
  listReportedListKeys,
  listReports,
  saveReport,
} from "../../ui/js/pronounce/pupil-reports.js";

// The fixture holds a teacher's storage, and the CSV file of it, as commit 4350039 wrote them.
const LIST_KEY = "pcb4ew";
const PASS_SCORE = 80;
const pinnedReports = JSON.parse(fixture.teacher.localStorage["sikia:class"]);
const [report] = pinnedReports;
const laterReport = { ...report, at: "2099-01-01T00:00:00.000Z" };

Deno.test("formatReportsCsv turns the pinned storage format into the pinned CSV", () => {
  installStorage(fixture.teacher);
  strictEqual(formatReportsCsv(listReports(LIST_KEY), PASS_SCORE), fixture.csv);
});

Deno.test("formatReportsCsv escapes formulas and quotes", () => {
  match(formatReportsCsv([{ ...report, name: '=A1&"x"' }], PASS_SCORE), /\r\n"'=A1&""x""",/);
});

Deno.test("saveReport writes the pinned storage format", () => {
  installStorage();
  pinnedReports.forEach(saveReport);
  deepStrictEqual({ ...localStorage }, fixture.teacher.localStorage);
});

Deno.test("saveReport keeps a pupil's latest report, in either order of opening", () => {
  for (const reports of [[report, laterReport], [laterReport, report]]) {
    installStorage();
    reports.forEach(saveReport);
    deepStrictEqual(listReports(LIST_KEY), [laterReport]);
  }
});

Deno.test("deleteReports keeps the reports of other word lists", () => {
  installStorage(fixture.teacher);
  const otherListReport = { ...laterReport, title: "Week 4" };
  saveReport(otherListReport);
  deepStrictEqual(listReportedListKeys(), [getListKey(otherListReport), LIST_KEY]);
  deleteReports(LIST_KEY);
  deepStrictEqual(listReportedListKeys(), [getListKey(otherListReport)]);
});
