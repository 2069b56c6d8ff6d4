// The pupil reports that a teacher has opened, stored in the teacher's browser, and their aggregation.

import { hashWordList } from "./lesson.js";
import { localStore } from "../shared/storage.js";

/** @import { PupilReport } from "./score-link.js" */

const REPORTS_STORAGE_KEY = "sikia:class";
// Excel needs the byte order mark to read UTF-8, and so Sinhala names.
const BYTE_ORDER_MARK = "\ufeff";
const FORMULA_PATTERN = /^\s*[=+\-@]/;

/** @returns {PupilReport[]} */
function listAllReports() {
  return localStore.get(REPORTS_STORAGE_KEY) ?? [];
}

/** @param {PupilReport} report */
export function listPrompts(report) {
  return report.items.map(({ item }) => item);
}

/** @param {PupilReport} report */
export function getListKey(report) {
  return hashWordList(report.title, listPrompts(report));
}

/**
 * Store `report`. Only the latest report per pupil and word list is kept, whatever order the links are opened in.
 * @param {PupilReport} report
 */
export function saveReport(report) {
  const storedReports = listAllReports();
  const isSamePupilAndList = (stored) =>
    stored.id === report.id && stored.name === report.name && getListKey(stored) === getListKey(report);
  if (storedReports.some((stored) => isSamePupilAndList(stored) && stored.at > report.at)) return;
  localStore.set(REPORTS_STORAGE_KEY, [...storedReports.filter((stored) => !isSamePupilAndList(stored)), report]);
}

export function deleteReports(listKey) {
  localStore.set(REPORTS_STORAGE_KEY, listAllReports().filter((report) => getListKey(report) !== listKey));
}

/** Return the keys of the word lists that have reports, most recently reported first. */
export function listReportedListKeys() {
  const newestFirst = listAllReports().sort((left, right) => right.at.localeCompare(left.at));
  return [...new Set(newestFirst.map(getListKey))];
}

/** Return the reports of one word list, by pupil name. */
export function listReports(listKey) {
  return listAllReports()
    .filter((report) => getListKey(report) === listKey)
    .sort((left, right) => left.name.localeCompare(right.name));
}

/** @param {PupilReport} report */
export function countAttemptedPrompts(report) {
  return report.items.filter(({ best }) => best !== null).length;
}

/**
 * @param {PupilReport} report
 * @param {number} passScore
 */
export function countPassedPrompts(report, passScore) {
  return report.items.filter(({ best }) => best >= passScore).length;
}

/**
 * Return the prompts that were attempted and have not passed.
 * @param {PupilReport} report
 * @param {number} passScore
 */
export function listFailedPrompts(report, passScore) {
  return report.items.filter(({ best }) => best !== null && best < passScore).map(({ item }) => item);
}

/** Quote `value`, and prefix an apostrophe if a spreadsheet would evaluate it as a formula (CSV injection). */
function formatCsvCell(value) {
  const text = String(value ?? "");
  const escapedText = FORMULA_PATTERN.test(text) ? `'${text}` : text;
  return `"${escapedText.replaceAll('"', '""')}"`;
}

/**
 * Return a CSV file with a row per pupil.
 * @param {PupilReport[]} reports At least one, all of the same word list.
 * @param {number} passScore
 */
export function formatReportsCsv(reports, passScore) {
  const header = ["pupil", "sent", "practised", "said well", "missed sounds", ...listPrompts(reports[0])];
  const rows = reports.map((report) => [
    report.name,
    report.at.split("T")[0],
    countAttemptedPrompts(report),
    countPassedPrompts(report, passScore),
    report.missed.join(" "),
    ...report.items.map(({ best }) => best),
  ]);
  const lines = [header, ...rows].map((cells) => `${cells.map(formatCsvCell).join(",")}\r\n`);
  return BYTE_ORDER_MARK + lines.join("");
}
