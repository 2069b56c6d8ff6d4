"""Measure the latency from an answer to the next clip's playback, on a 1.6 Mbit/s link with 150 ms of latency.

The baseline is a stock Gradio form with a `gr.Audio` component.

python -m benchmarks.slow_network_latency DATA_DIRECTORY
"""

import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.helpers.study_setup import create_speech_study, serve_gradio_form
from tests.helpers.browser import launch_chromium
from tests.helpers.server_process import ServerProcess

TRIAL_COUNT = 6
PAGE_LOAD_TIMEOUT_MS = 120_000
# For the DevTools protocol, whose units are milliseconds and bytes per second.
NETWORK_CONDITIONS = {"offline": False, "latency": 150, "downloadThroughput": 200_000, "uploadThroughput": 94_000}
# Hooking the `src` setter also finds detached and shadow-DOM media elements, whose events do not reach `window`.
LATENCY_PROBE_SCRIPT = """
window.latenciesMs = [];
window.endedClipCount = 0;
let clickTimeMs = null;
addEventListener("click", () => { clickTimeMs = performance.now(); }, true);

function handlePlaying() {
  if (clickTimeMs !== null) latenciesMs.push(performance.now() - clickTimeMs);
  clickTimeMs = null;
}
function handleEnded() {
  window.endedClipCount = latenciesMs.length;
}
const srcDescriptor = Object.getOwnPropertyDescriptor(HTMLMediaElement.prototype, "src");
Object.defineProperty(HTMLMediaElement.prototype, "src", {
  ...srcDescriptor,
  set(url) {
    this.addEventListener("playing", handlePlaying);
    this.addEventListener("ended", handleEnded);
    srcDescriptor.set.call(this, url);
  },
});
"""


@dataclass(frozen=True)
class PageLatency:
    load_duration_s: float
    median_trial_latency_ms: float


def measure_page_latency(browser: Browser, url: str, start_button_name: str) -> PageLatency:
    """Load `url` over the throttled link, click `start_button_name`, and answer `TRIAL_COUNT` trials."""
    with browser.new_page() as page:
        page.add_init_script(LATENCY_PROBE_SCRIPT)
        page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", NETWORK_CONDITIONS)
        start_time_s = time.perf_counter()
        page.goto(url, wait_until="commit")
        page.get_by_role("button", name=start_button_name).click(timeout=PAGE_LOAD_TIMEOUT_MS)
        load_duration_s = time.perf_counter() - start_time_s

        for trial_index in range(TRIAL_COUNT):
            page.wait_for_function("count => endedClipCount === count", arg=trial_index + 1)
            page.get_by_role("radio").nth(3).check()
            page.get_by_role("button", name="Next", exact=True).click()
        page.wait_for_function("count => latenciesMs.length > count", arg=TRIAL_COUNT)
        # The first latency follows the start button, not an answer.
        return PageLatency(load_duration_s, statistics.median(page.evaluate("latenciesMs")[1:]))


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        sync_playwright() as playwright,
        launch_chromium(playwright) as browser,
    ):
        work_directory = Path(temporary_directory)
        link_path = create_speech_study(work_directory, system_count=2)
        with (
            ServerProcess(work_directory / "data", "--listen-only") as server,
            serve_gradio_form(work_directory) as baseline_url,
        ):
            sikia_latency = measure_page_latency(browser, server.url + link_path, "I agree")
            baseline_latency = measure_page_latency(browser, baseline_url, "Next")

    for name, latency in (("Sikia", sikia_latency), ("Gradio form", baseline_latency)):
        print(
            f"{name}: first load {latency.load_duration_s:.1f} s; "
            f"answer to next clip {latency.median_trial_latency_ms:.0f} ms (median of {TRIAL_COUNT})"
        )
    print(f"{baseline_latency.median_trial_latency_ms / sikia_latency.median_trial_latency_ms:.0f}x faster")


if __name__ == "__main__":
    main()
