"""Run axe-core on every page, at desktop width in the light theme and at phone width in the dark theme.

npm pack axe-core && tar xzf axe-core-*.tgz
python -m benchmarks.accessibility package/axe.min.js
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from sikia.backends.config import Config
from sikia.listening.database import open_database
from tests.helpers.browser import (
    DESKTOP,
    PHONE,
    TIMEOUT_MS,
    launch_chromium,
    open_tab,
    play_trial_clips,
    save_screenshot,
    wait_for_trial,
)
from tests.helpers.factories import SYSTEMS, create_tone_study, simulate_listener
from tests.helpers.pronounce_page import synthesise_english, upload_recording
from tests.helpers.server_process import ServerProcess

AXE_OPTIONS = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]}
# axe measures contrast, so tab contents must have loaded and their transitions must have ended.
RENDER_DELAY_MS = 700
MAX_SNIPPET_CHARACTERS = 130


def create_studies(work_directory: Path, data_directory: Path) -> dict[str, str]:
    """Create a study for each main form of question, and rate the MOS study. Return invitation codes by protocol."""
    code_by_protocol = {}
    with closing(open_database(Config.from_environment(data_directory))) as database:
        for protocol in ("mushra", "transcription", "mos"):
            systems = (SYSTEMS[0], "reference")
            study, code = create_tone_study(database, work_directory, systems, name=protocol, test=protocol)
            code_by_protocol[protocol] = code
            if protocol == "mos":
                for score in (2, 3, 5):
                    simulate_listener(database, study, code, lambda _, score=score: score)
    return code_by_protocol


def visit_screens(page: Page, server: ServerProcess, code_by_protocol: dict[str, str]) -> Iterator[str]:
    """Navigate `page` through the app, yielding each screen's name while that screen is displayed."""
    page.goto(server.url)
    page.get_by_role("button", name="Habari za").click()
    page.get_by_role("link", name="Download WAV").wait_for()
    yield "speak"

    open_tab(page, "Pronounce")
    upload_recording(page, synthesise_english("sweet").encode())
    page.locator(".score").wait_for()
    yield "pronounce"

    for tab in ("Listen", "Results"):
        open_tab(page, tab)
        yield tab.lower()

    page.goto(f"{server.url}/organiser")
    yield "sign-in"

    page.goto(server.urls["organiser"])
    for tab in ("Studies", "Results", "Evaluate", "Plan", "Voices"):
        open_tab(page, tab)
        yield f"organiser-{tab.lower()}"

    for protocol, code in code_by_protocol.items():
        page.goto(f"{server.url}/l/{code}")
        yield "welcome"
        page.keyboard.press("Enter")
        wait_for_trial(page, 0)
        play_trial_clips(page)
        yield f"trial-{protocol}"


def find_violations(page: Page, axe_source: str) -> list[tuple[str, str]]:
    """Return the rule id and an HTML snippet for each element of `page` that violates a rule."""
    page.evaluate(axe_source)
    violations = page.evaluate("options => axe.run(options)", AXE_OPTIONS)["violations"]
    return [
        (violation["id"], node["html"][:MAX_SNIPPET_CHARACTERS])
        for violation in violations
        for node in violation["nodes"]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("axe_path", type=Path, help="The path of axe.min.js.")
    axe_source = parser.parse_args().axe_path.read_text(encoding="utf-8")

    screens_by_violation = defaultdict(set)
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        sync_playwright() as playwright,
        launch_chromium(playwright) as browser,
    ):
        data_directory = Path(temporary_directory) / "data"
        code_by_protocol = create_studies(Path(temporary_directory), data_directory)
        with ServerProcess(data_directory) as server:
            for device, colour_scheme in ((DESKTOP, "light"), (PHONE, "dark")):
                page = browser.new_page(**device, color_scheme=colour_scheme)
                page.set_default_timeout(TIMEOUT_MS)
                for screen_name in visit_screens(page, server, code_by_protocol):
                    page.wait_for_timeout(RENDER_DELAY_MS)
                    save_screenshot(page, f"axe-{screen_name}-{colour_scheme}")
                    for violation in find_violations(page, axe_source):
                        screens_by_violation[violation].add(screen_name)

    for (rule_id, html_snippet), screen_names in screens_by_violation.items():
        print(rule_id, sorted(screen_names), html_snippet)
    print(f"{len(screens_by_violation)} violations of WCAG 2.1 A and AA")


if __name__ == "__main__":
    main()
