import { strictEqual } from "node:assert";
import { ScreenChangeGuard } from "../../ui/js/listening-test/screen-change-guard.js";

/** Send an event to `guard`, and return whether the guard let it through. */
function isAccepted(guard, timeStamp, { detail = 1, type = "click" } = {}) {
  let isCancelled = false;
  guard.handleEvent({ type, timeStamp, detail, preventDefault: () => isCancelled = true, stopPropagation() {} });
  return !isCancelled;
}

/** Return a guard that saw a click at 1000 ms change the screen at `screenShownAtMs`. */
function createGuardAfterNavigation(screenShownAtMs = 1010) {
  const guard = new ScreenChangeGuard();
  isAccepted(guard, 1000);
  guard.recordScreenChange(screenShownAtMs);
  return guard;
}

Deno.test("ScreenChangeGuard accepts an immediate click on the first screen", () => {
  const guard = new ScreenChangeGuard();
  guard.recordScreenChange(1000);
  strictEqual(isAccepted(guard, 1001), true);
});

for (const [inputName, options] of [["tap", {}], ["Enter", { detail: 0 }], ["mousedown", { type: "mousedown" }]]) {
  Deno.test(`ScreenChangeGuard drops a second ${inputName} within the interval`, () => {
    strictEqual(isAccepted(createGuardAfterNavigation(), 1200, options), false);
  });
}

Deno.test("ScreenChangeGuard drops a tap that was made while a slow phone rendered the screen", () => {
  strictEqual(isAccepted(createGuardAfterNavigation(2500), 1900), false);
});

Deno.test("ScreenChangeGuard drops a slow double click that the operating system reports", () => {
  strictEqual(isAccepted(createGuardAfterNavigation(), 1800, { detail: 2 }), false);
});

Deno.test("ScreenChangeGuard accepts a click after the interval", () => {
  strictEqual(isAccepted(createGuardAfterNavigation(), 1510), true);
});

Deno.test("ScreenChangeGuard accepts a double click that starts on the current screen", () => {
  const guard = createGuardAfterNavigation();
  isAccepted(guard, 2000);
  strictEqual(isAccepted(guard, 2100, { detail: 2 }), true);
});
