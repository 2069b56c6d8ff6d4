"""Regenerate the screenshots in docs/images. The ratings that they show are simulated.

python -m scripts.take_screenshots
"""

import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

import sikia
from sikia.backends.config import Config
from sikia.db.records import SpeechTrial
from sikia.listening.database import open_database
from sikia.listening.studies.creation import create_study
from sikia.listening.studies.demo import DEMO_SENTENCES
from sikia.listening.studies.invitations import get_link_path
from sikia.listening.studies.settings import parse_study_settings
from tests.helpers.browser import (
    DISABLE_DOUBLE_CLICK_GUARD_SCRIPT,
    GRADIO_REQUEST_COUNTER_SCRIPT,
    PHONE,
    TIMEOUT_MS,
    click_button,
    get_field,
    launch_chromium,
    open_tab,
    play_trial_clips,
    wait_for_trial,
    wait_until_settled,
)
from tests.helpers.factories import simulate_listener
from tests.helpers.gradio_components import get_table, upload_file
from tests.helpers.server_process import ServerProcess

IMAGE_DIRECTORY = Path(__file__).parents[1] / "docs" / "images"
LAPTOP = {"viewport": {"width": 900, "height": 760}}
PUBLIC_URL = "https://example.org"
PLANNED_LISTENER_COUNT = 40
LISTENER_COUNT = 20
RATING_STANDARD_DEVIATION = 0.8
ANIMATION_DURATION_MS = 600
# The evaluation runs ASR on every clip, which takes minutes on a busy CPU.
EVALUATION_TIMEOUT_MS = 900_000


@dataclass(frozen=True)
class SimulatedSystem:
    voice_name: str
    speed: float
    mean_rating: float


SYSTEMS = {
    "baseline": SimulatedSystem("kokoro-male", speed=1.5, mean_rating=2.8),
    "ours": SimulatedSystem("kokoro-female", speed=1.0, mean_rating=3.9),
}


def synthesise_clips(clip_directory: Path) -> None:
    sentences = DEMO_SENTENCES["sw"]
    for system_name, system in SYSTEMS.items():
        (clip_directory / system_name).mkdir(parents=True)
        for line_number, sentence in enumerate(sentences, 1):
            audio = sikia.speak(sentence, "sw", system.voice_name, speed=system.speed)
            audio.save(clip_directory / system_name / f"{line_number}.wav")
    (clip_directory / "texts.txt").write_text("\n".join(sentences), encoding="utf-8")


def create_rated_study(config: Config, clip_directory: Path) -> str:
    """Create a study with simulated ratings, and return the path of its invitation link."""
    database = open_database(config)
    study = create_study(
        config,
        database,
        "pilot",
        parse_study_settings({"clips": clip_directory, "planned_listeners": PLANNED_LISTENER_COUNT}),
    )
    invitation_path = get_link_path(database, study)
    rng = random.Random(0)

    def sample_rating(trial: SpeechTrial) -> int:
        rating = round(rng.gauss(SYSTEMS[trial.systems[0]].mean_rating, RATING_STANDARD_DEVIATION))
        return min(5, max(1, rating))

    for _ in range(LISTENER_COUNT):
        simulate_listener(database, study, invitation_path.removeprefix("/l/"), sample_rating)
    return invitation_path


def open_page(browser: Browser, url: str, device: dict[str, Any] = LAPTOP) -> Page:
    page = browser.new_context(**device).new_page()
    page.set_default_timeout(TIMEOUT_MS)
    page.add_init_script(path=GRADIO_REQUEST_COUNTER_SCRIPT)
    page.add_init_script(DISABLE_DOUBLE_CLICK_GUARD_SCRIPT)
    page.goto(url)
    wait_until_settled(page)
    return page


def save_image(page: Page, name: str, top_text: str = "") -> None:
    """Save the viewport as `name`.png, after scrolling `top_text` to its top."""
    if top_text:
        page.get_by_text(top_text).filter(visible=True).first.evaluate(
            "element => scrollBy(0, element.getBoundingClientRect().top - 24)"
        )
    page.wait_for_timeout(ANIMATION_DURATION_MS)
    page.screenshot(path=IMAGE_DIRECTORY / f"{name}.png")


def capture_public_pages(browser: Browser, base_url: str, invitation_path: str) -> None:
    page = open_page(browser, base_url, PHONE)
    page.get_by_role("textbox", name="Text").fill("Watu 25 walifika saa 1:30 asubuhi.")
    click_button(page, "Speak")
    expect(page.get_by_text("s of speech")).to_be_visible()
    save_image(page, "speak")

    open_tab(page, "Pronounce")
    page.get_by_role("textbox", name="English word").fill("thin")
    mispronunciation = {"name": "recording", "mimeType": "audio/wav", "buffer": sikia.speak("tin", "en").encode()}
    page.locator("sikia-pronounce input[type=file]").set_input_files(mispronunciation)
    expect(page.get_by_text("/ 100")).to_be_visible()
    save_image(page, "pronounce")

    page = open_page(browser, f"{base_url}/#pronounce")
    click_button(page, "For teachers: share a list of your own")
    page.get_by_role("textbox", name="Words").fill("thin, three, river, valley")
    click_button(page, "Make a link")
    expect(page.get_by_text("Give this link")).to_be_visible()
    save_image(page, "class-link", "For teachers")

    page = open_page(browser, base_url + invitation_path, PHONE)
    page.get_by_role("button", name="I agree").click()
    wait_for_trial(page, 0)
    play_trial_clips(page)
    page.keyboard.type("4")
    save_image(page, "listen")


def capture_organiser_pages(browser: Browser, organiser_url: str, clip_directory: Path) -> None:
    page = open_page(browser, organiser_url)
    expect(page.get_by_role("heading", name="Invitation link")).to_be_visible()
    save_image(page, "studies")

    click_button(page, "New study")
    click_button(page, "Questions about the listener, and who passes")
    get_field(page, "Listener question 1").fill("Is Swahili your first language?")
    page.get_by_role("checkbox", name="Yes", exact=True).check()
    save_image(page, "new-study", "Questions about the listener")

    open_tab(page, "Results")
    expect(page.get_by_role("heading", name="How natural")).to_be_visible()
    save_image(page, "results", "Enough listeners")

    open_tab(page, "Plan")
    click_button(page, "Plan", page.get_by_role("tabpanel"))
    expect(get_table(page)).to_be_visible()
    save_image(page, "plan", "How much ratings vary")

    open_tab(page, "Voices")
    expect(page.get_by_role("heading", name="kokoro-male")).to_be_visible()
    save_image(page, "voices")

    open_tab(page, "Evaluate")
    weekly_directories = [
        (clip_directory / system_name).rename(clip_directory / f"week{week}")
        for week, system_name in enumerate(SYSTEMS, 1)
    ]
    page.get_by_role("checkbox", name="kokoro-female").uncheck()
    upload_file(page, clip_directory / "texts.txt")
    click_button(page, "Clips, recordings and settings")
    get_field(page, "Folders of clips").fill("\n".join(map(str, weekly_directories)))
    click_button(page, "Evaluate")
    expect(page.get_by_role("heading", name="The clips, worst first")).to_be_visible(timeout=EVALUATION_TIMEOUT_MS)
    save_image(page, "evaluate", "Character error rate: ")


def main() -> None:
    expect.set_options(timeout=TIMEOUT_MS)
    with tempfile.TemporaryDirectory() as temporary_directory, sync_playwright() as playwright:
        clip_directory = Path(temporary_directory) / "clips"
        data_directory = Path(temporary_directory) / "data"
        synthesise_clips(clip_directory)
        invitation_path = create_rated_study(Config.from_environment(data_directory), clip_directory)
        with (
            ServerProcess(data_directory, "--public-url", PUBLIC_URL) as server,
            launch_chromium(playwright) as browser,
        ):
            capture_organiser_pages(browser, server.urls["organiser"].replace(PUBLIC_URL, server.url), clip_directory)
            capture_public_pages(browser, server.url, invitation_path)


if __name__ == "__main__":
    main()
