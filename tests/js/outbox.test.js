import { deepStrictEqual, strictEqual } from "node:assert";
import fixture from "./fixtures/listener-storage.json" with { type: "json" };
import { installStorage } from "./helpers.js";
import { Outbox } from "../../ui/js/listening-test/outbox.js";
import { ApiError } from "../../ui/js/shared/api-error.js";

/** Create an outbox whose client records each request, and rejects those for which `shouldReject(path)` is true. */
function createOutbox({ baseUrl = "/l/code", snapshot = {}, shouldReject = () => false } = {}) {
  installStorage(snapshot);
  const requests = [];
  const rejectedTokens = [];
  const client = {
    baseUrl,
    async sendRequest(path, method, body) {
      requests.push({ path, method, body });
      if (await shouldReject(path)) throw new ApiError(409, "Conflict.");
      return {};
    },
  };
  const outbox = new Outbox(client, () => {}, (token) => rejectedTokens.push(token));
  return { outbox, requests, rejectedTokens };
}

const listPaths = (requests) => requests.map(({ path }) => path);

Deno.test("Outbox.flush sends answers in numeric trial order and removes them", async () => {
  const { outbox, requests } = createOutbox();
  for (const trialIndex of [10, 9]) outbox.enqueueAnswer("a", trialIndex, {});
  await outbox.flush();
  deepStrictEqual(listPaths(requests), ["listeners/a/answers/9", "listeners/a/answers/10"]);
  strictEqual(localStorage.length, 0);
});

Deno.test("Outbox.flush sends each answer once when called concurrently", async () => {
  const { outbox, requests } = createOutbox();
  outbox.enqueueAnswer("a", 0, {});
  await Promise.all([outbox.flush(), outbox.flush()]);
  strictEqual(requests.length, 1);
});

Deno.test("Outbox.flush sends an answer that was queued after an empty flush", async () => {
  const { outbox, requests } = createOutbox();
  await outbox.flush();
  outbox.enqueueAnswer("a", 0, {});
  await outbox.flush();
  strictEqual(requests.length, 1);
});

Deno.test("Outbox keeps an answer in storage until the server responds", async () => {
  const storedCounts = [];
  const { outbox } = createOutbox({ shouldReject: () => void storedCounts.push(localStorage.length) });
  outbox.enqueueAnswer("a", 0, {});
  await outbox.flush();
  deepStrictEqual(storedCounts, [1]);
});

Deno.test("Outbox.enqueueAnswer keeps the first answer to a trial", async () => {
  const { outbox, requests } = createOutbox();
  outbox.enqueueAnswer("a", 0, { comment: "first" });
  outbox.enqueueAnswer("a", 0, { comment: "second" });
  await outbox.flush();
  deepStrictEqual(requests.map(({ body }) => body), [{ comment: "first" }]);
});

Deno.test("Outbox skips only the rejected listener's later answers", async () => {
  const { outbox, requests, rejectedTokens } = createOutbox({ shouldReject: (path) => path.includes("/a/") });
  for (const [token, trialIndex] of [["a", 0], ["a", 1], ["b", 0]]) outbox.enqueueAnswer(token, trialIndex, {});
  await outbox.flush();
  deepStrictEqual(listPaths(requests), ["listeners/a/answers/0", "listeners/b/answers/0"]);
  deepStrictEqual(rejectedTokens, ["a"]);
  strictEqual(outbox.hasRejectedAnswer("a"), true);
});

Deno.test("Outbox sends a withdrawal that was queued while an answer was being rejected", async () => {
  const { outbox, requests } = createOutbox({
    shouldReject(path) {
      if (!path.includes("answers")) return false;
      outbox.enqueueWithdrawal("a");
      return true;
    },
  });
  outbox.enqueueAnswer("a", 0, {});
  await outbox.flush();
  deepStrictEqual(requests.map(({ method }) => method), ["PUT", "DELETE"]);
});

Deno.test("Outbox drops a withdrawal that the server rejects", async () => {
  const { outbox } = createOutbox({ shouldReject: () => true });
  outbox.enqueueWithdrawal("a");
  await outbox.flush();
  strictEqual(outbox.hasWithdrawal("a"), false);
});

// The fixture is a browser's storage as commit 4350039 wrote it.
const baseUrl = `/l/${fixture.code}`;
const token = JSON.parse(fixture.offline.sessionStorage[`sikia:${baseUrl}:current`]);
const selectOutboxEntries = (storage) => Object.entries(storage).filter(([key]) => key.includes(":answer:"));

Deno.test("Outbox sends stored answers that have no answer id unchanged", async () => {
  const { outbox, requests } = createOutbox({ baseUrl, snapshot: fixture.offline });
  await outbox.flush();
  deepStrictEqual(listPaths(requests), [`listeners/${token}/answers/0`, `listeners/${token}/answers/1`]);
  deepStrictEqual(requests[0].body, { responses: { naturalness: 4 }, comment: "", plays: 1, seconds: 0.408 });
});

Deno.test("Outbox.enqueueAnswer writes the pinned storage format", () => {
  const { outbox } = createOutbox({ baseUrl });
  const expectedEntries = selectOutboxEntries(fixture.offline.localStorage);
  expectedEntries.forEach(([, json], trialIndex) => outbox.enqueueAnswer(token, trialIndex, JSON.parse(json).answer));
  deepStrictEqual(Object.entries(localStorage), expectedEntries);
});

Deno.test("Outbox.enqueueWithdrawal replaces queued answers, in the pinned storage format", () => {
  const { outbox } = createOutbox({ baseUrl, snapshot: fixture.offline });
  outbox.enqueueWithdrawal(token);
  deepStrictEqual(selectOutboxEntries(localStorage), selectOutboxEntries(fixture.afterWithdrawal.localStorage));
  strictEqual(outbox.hasWithdrawal(token), true);
});
