"""Speak and the listener page in the system's Firefox.

Marionette drives it, because Playwright supports only its own patched Firefox build.
"""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

import sikia
from sikia.listening.analysis.responses import load_study_responses
from tests.helpers.audio_capture import (
    AUDIO_CAPTURE_SCRIPT,
    expect_audio_played,
    get_captured_audio,
    get_last_played_clip,
    wait_for_played_duration,
)
from tests.helpers.browser import (
    CLICK_TIMER_SCRIPT,
    CLIP_PREFETCH_EXPRESSION,
    DISABLE_DOUBLE_CLICK_GUARD_SCRIPT,
    POLLING_INTERVAL_MS,
    TIMEOUT_MS,
    enable_double_click_guard,
)
from tests.helpers.factories import SYSTEMS, identify_system
from tests.helpers.requirements import require_program
from tests.helpers.server_process import find_free_port

TEXT_INPUT_SELECTOR = "#speech-text textarea"


class FirefoxPage:
    """The subset of Playwright's `Page` that these tests and the audio capture helpers need."""

    def __init__(self, marionette):
        self.marionette = marionette

    def goto(self, url):
        self.marionette.navigate(url)
        self._inject_scripts()

    def reload(self):
        self.marionette.refresh()
        self._inject_scripts()

    def evaluate(self, expression):
        return self.marionette.execute_script(f"return {expression}", sandbox=None)

    def wait_for_function(self, expression):
        wait = Wait(self.marionette, TIMEOUT_MS / 1000, POLLING_INTERVAL_MS / 1000)
        wait.until(lambda _: self.evaluate(f"Boolean({expression})"), message=expression)

    def wait_for_text(self, text):
        self.wait_for_function(f"document.body.innerText.includes({text!r})")

    def click_button(self, name, double_click=False):
        # Gradio's tabs are buttons too: the visible ones have a role, and their hidden copies a tabindex.
        xpath = f"//button[normalize-space()='{name}'][not(@role)][not(@tabindex)]"
        button = self.marionette.find_element(By.XPATH, xpath)
        if not double_click:
            button.click()
            return
        self.marionette.execute_script("arguments[0].scrollIntoView({block: 'center'})", [button])
        with enable_double_click_guard(self):
            mouse = self.marionette.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
            mouse.click(element=button).click().perform()

    def fill_input(self, selector, text):
        text_input = self.marionette.find_element(By.CSS_SELECTOR, selector)
        text_input.clear()
        text_input.send_keys(text)

    def _inject_scripts(self):
        audio_capture_script = AUDIO_CAPTURE_SCRIPT.read_text(encoding="utf-8")
        for script in (audio_capture_script, CLICK_TIMER_SCRIPT, DISABLE_DOUBLE_CLICK_GUARD_SCRIPT):
            self.marionette.execute_script(script, sandbox=None)


@contextmanager
def run_null_audio_sink(runtime_directory):
    """On Linux, run PulseAudio with a null sink and point PULSE_SERVER at it. Firefox plays nothing without a sink."""
    if sys.platform != "linux":
        yield
        return
    socket_path = runtime_directory / "pulse.socket"
    command = [
        require_program(shutil.which("pulseaudio"), "PulseAudio"),
        "-n",
        "--daemonize=no",
        "--exit-idle-time=-1",
        "--load=module-null-sink",
        f"--load=module-native-protocol-unix auth-anonymous=1 socket={socket_path}",
    ]
    environment = {"HOME": runtime_directory, "XDG_RUNTIME_DIR": runtime_directory}
    with (
        subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as pulseaudio,
        pytest.MonkeyPatch.context() as monkeypatch,
    ):
        monkeypatch.setenv("PULSE_SERVER", f"unix:{socket_path}")
        try:
            yield
        finally:
            pulseaudio.terminate()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    firefox_path = require_program(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    runtime_directory = tmp_path_factory.mktemp("firefox")
    # A proxy on a closed port blocks every request except those to localhost, which bypass proxies.
    preferences = {
        "network.proxy.type": 1,
        "network.proxy.socks": "127.0.0.1",
        "network.proxy.socks_port": find_free_port(),
    }
    log_path = str(runtime_directory / "gecko.log")
    with run_null_audio_sink(runtime_directory):
        marionette = Marionette(
            bin=firefox_path, headless=True, port=find_free_port(), gecko_log=log_path, prefs=preferences
        )
        marionette.start_session()
        marionette.timeout.implicit = TIMEOUT_MS / 1000
        yield FirefoxPage(marionette)
        marionette.quit(clean=True, in_app=False)
        marionette.cleanup()


def speak_text(page, text, double_click=False):
    page.fill_input(TEXT_INPUT_SELECTOR, text)
    page.click_button("Speak", double_click)


def rate_by_system(page, trial_index, replay=False):
    """Rate the first system 1 and the second 2, after first selecting another score. Double-click Next."""
    page.wait_for_function(f"document.querySelector('progress')?.value === {trial_index}")
    if replay:
        page.wait_for_function("document.querySelector('.play-button:not(.active)')")
        page.marionette.find_element(By.CSS_SELECTOR, ".play-button").click()
    page.wait_for_function("audioCapture.completedClips.length && document.querySelector('input:enabled')")
    radios = page.marionette.find_elements(By.CSS_SELECTOR, "input[type=radio]")
    radios[-1].click()
    radios[SYSTEMS.index(identify_system(get_last_played_clip(page)))].click()
    page.evaluate("audioCapture.completedClips.length = 0")
    page.click_button("Next", double_click=True)


@pytest.mark.model
def test_speak_plays_stops_and_recovers_from_disconnection_and_reload(page, fault_proxy):
    page.goto(fault_proxy.url)
    speak_text(page, "Habari.", double_click=True)
    expect_audio_played(page, sikia.speak("Habari.", "sw"))

    speak_text(page, "Mvua itanyesha kesho jioni. " * 10)
    wait_for_played_duration(page, 0.5)
    page.click_button("Stop")
    assert page.evaluate("audioCapture.isSilent()")
    get_captured_audio(page)

    expected_audio = sikia.speak("Karibu.", "sw")
    fault_proxy.disconnect()
    speak_text(page, "Karibu.")
    page.wait_for_text("No connection")
    fault_proxy.reconnect()
    expect_audio_played(page, expected_audio)

    page.reload()
    page.wait_for_function(f"document.querySelector({TEXT_INPUT_SELECTOR!r})?.value === 'Karibu.'")
    page.click_button("Speak")
    expect_audio_played(page, expected_audio)


def test_listener_page_stores_ratings_despite_reload_and_disconnection(page, fault_proxy, database, create_study):
    study, code = create_study()
    page.goto(f"{fault_proxy.url}/l/{code}")
    page.click_button("I agree, start")
    rate_by_system(page, 0)

    page.reload()
    # The clip may have autoplayed before the capture script was injected again.
    rate_by_system(page, 1, replay=True)
    page.evaluate(CLIP_PREFETCH_EXPRESSION)
    fault_proxy.disconnect()
    rate_by_system(page, 2)
    page.wait_for_text("No connection")
    fault_proxy.reconnect()
    rate_by_system(page, 3)

    page.wait_for_text("Thank you!")
    rows = load_study_responses(database, study.name).rows
    assert sorted(zip(rows["system"], rows["score"], strict=True)) == [(SYSTEMS[0], 1)] * 2 + [(SYSTEMS[1], 2)] * 2
