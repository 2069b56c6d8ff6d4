// <sikia-class config="{...}">: the teacher's tables, one per word list, built from the score links that pupils send.

import { parseConfig } from "./config.js";
import {
  countAttemptedPrompts,
  countPassedPrompts,
  deleteReports,
  formatReportsCsv,
  getListKey,
  listFailedPrompts,
  listPrompts,
  listReportedListKeys,
  listReports,
  saveReport,
} from "./pupil-reports.js";
import { decodeScoreLink, SCORE_LINK_PREFIX } from "./score-link.js";
import { getScoreBand, STRESS_ERROR } from "./scoring.js";
import { createElement, createNotice, createSecondaryButton, setUrlHash } from "../shared/dom.js";
import { tabStore } from "../shared/storage.js";

/** @import { PupilReport } from "./score-link.js" */
/** @import { ScoreThresholds } from "./scoring.js" */

// Holds {name, list} for the link that this browser tab opened last, or {} if that link was invalid.
const LAST_LINK_STORAGE_KEY = "sikia:class-link";
const MAX_LISTED_ERROR_COUNT = 8;
const FALLBACK_TITLE_PROMPT_COUNT = 3;
const INVALID_LINK_MESSAGE = "That link is cut short or changed. Ask the pupil to send it again.";

/** If the URL is a score link, store its report and point the URL at the Pronounce tab. Return whether it was. */
function importScoreLink() {
  if (!location.hash.startsWith(SCORE_LINK_PREFIX)) return false;
  const report = decodeScoreLink(location.hash);
  if (report) saveReport(report);
  tabStore.set(LAST_LINK_STORAGE_KEY, report ? { name: report.name, list: getListKey(report) } : {});
  setUrlHash("pronounce");
  return true;
}

/**
 * Create a line that lists the most frequent of `values`, with their counts.
 * @param {string} label
 * @param {string[]} values
 */
function createFrequencyLine(label, values) {
  const countByValue = new Map();
  for (const value of values) countByValue.set(value, (countByValue.get(value) ?? 0) + 1);
  const text = [...countByValue]
    .sort(([, leftCount], [, rightCount]) => rightCount - leftCount)
    .slice(0, MAX_LISTED_ERROR_COUNT)
    .map(([value, count]) => `${value} (${count})`)
    .join(", ");
  return createElement("p", {}, createElement("b", {}, label), " ", text || "none");
}

/**
 * @param {PupilReport[]} reports
 * @param {number} passScore
 */
function createErrorSummary(reports, passScore) {
  const failedPrompts = reports.flatMap((report) => listFailedPrompts(report, passScore));
  const missedPhones = reports.flatMap((report) => report.missed);
  const phoneLabels = missedPhones.map((phone) => (phone === STRESS_ERROR ? "the stress" : `/${phone}/`));
  return [
    createFrequencyLine("Words that pupils still miss:", failedPrompts),
    createFrequencyLine("Sounds that pupils missed:", phoneLabels),
  ];
}

/**
 * @param {PupilReport} report
 * @param {ScoreThresholds} thresholds
 */
function createPupilRow(report, thresholds) {
  const scoreCells = report.items.map(({ best }) =>
    createElement("td", { class: best !== null && getScoreBand(best, thresholds) }, String(best ?? "–"))
  );
  return createElement(
    "tr",
    {},
    createElement("th", { scope: "row" }, report.name),
    createElement("td", {}, `${countAttemptedPrompts(report)} of ${report.items.length}`),
    createElement("td", {}, String(countPassedPrompts(report, thresholds.pass))),
    scoreCells,
  );
}

/**
 * @param {PupilReport[]} reports
 * @param {ScoreThresholds} thresholds
 */
function createScoreTable(reports, thresholds) {
  const columnNames = ["Pupil", "Practised", "Said well", ...listPrompts(reports[0])];
  const headerCells = columnNames.map((name) => createElement("th", { scope: "col" }, name));
  const table = createElement(
    "table",
    {},
    createElement("thead", {}, createElement("tr", {}, headerCells)),
    createElement("tbody", {}, reports.map((report) => createPupilRow(report, thresholds))),
  );
  return createElement("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "The class" }, table);
}

class TeacherReportElement extends HTMLElement {
  connectedCallback() {
    this.thresholds = parseConfig(this).thresholds;
    this.lastLink = tabStore.get(LAST_LINK_STORAGE_KEY);
    this.render();
    // Each pupil's link may open in another browser tab.
    addEventListener("storage", this.render);
  }

  disconnectedCallback() {
    removeEventListener("storage", this.render);
  }

  render = () => {
    this.replaceChildren(...listReportedListKeys().map((listKey) => this.createListCard(listKey)));
    if (this.lastLink && !this.lastLink.list) this.prepend(createNotice(INVALID_LINK_MESSAGE));
  };

  createListCard(listKey) {
    const { thresholds, lastLink } = this;
    const reports = listReports(listKey);
    const title = reports[0].title || listPrompts(reports[0]).slice(0, FALLBACK_TITLE_PROMPT_COUNT).join(", ");
    const pupilCountText = `${reports.length} ${reports.length === 1 ? "pupil" : "pupils"}`;
    const isJustOpened = lastLink?.list === listKey;
    const csvUrl = `data:text/csv;charset=utf-8,${encodeURIComponent(formatReportsCsv(reports, thresholds.pass))}`;
    const removeTable = () => {
      if (!confirm(`Remove the scores of ${pupilCountText} from this browser?`)) return;
      deleteReports(listKey);
      this.render();
    };
    return createElement(
      "details",
      { class: "card results", open: isJustOpened },
      createElement("summary", {}, `Your class: ${title} (${pupilCountText})`),
      isJustOpened &&
        createElement("p", { class: "success", role: "status" }, `${lastLink.name}’s scores are in the table.`),
      createErrorSummary(reports, thresholds.pass),
      createScoreTable(reports, thresholds),
      createElement("p", { class: "aside" }, "Each pupil’s best score. The table is kept in this browser alone."),
      createElement(
        "p",
        { class: "button-row" },
        createElement("a", { class: "secondary-button", href: csvUrl, download: "class.csv" }, "Save as CSV"),
        createSecondaryButton("Remove this table", removeTable),
      ),
    );
  }
}

// This runs at load time, before the page restores its tab from the URL fragment.
importScoreLink();
addEventListener("hashchange", () => {
  if (importScoreLink()) location.reload();
});
customElements.define("sikia-class", TeacherReportElement);
