"""Assertions on the audio that a page has played, as recorded by audio-capture.js.

`page` is any object with Playwright's `evaluate` and `wait_for_function`.
"""

import base64
from pathlib import Path

import numpy as np
import pytest

from sikia.backends.audio import Audio

AUDIO_CAPTURE_SCRIPT = Path(__file__).with_name("audio-capture.js")
EMPTY_CAPTURE_SAMPLE_RATE_HZ = 48_000
DURATION_TOLERANCE_S = 0.02
# A click at a chunk boundary, or a lost or repeated chunk, gives a far lower correlation.
MIN_WAVEFORM_CORRELATION = 0.995


def get_captured_audio(page):
    """Return the Web Audio output since the previous call, without its gaps."""
    capture = page.evaluate("audioCapture.drain()")
    sample_bytes = b"".join(base64.b64decode(chunk) for chunk in capture["chunks"])
    return Audio(np.frombuffer(sample_bytes, np.float32), capture.get("sampleRate") or EMPTY_CAPTURE_SAMPLE_RATE_HZ)


def get_last_played_clip(page):
    """Return the encoded bytes of the last <audio> clip that played to its end."""
    return base64.b64decode(page.evaluate("audioCapture.getLastClipBase64()"))


def wait_for_played_duration(page, duration_s):
    page.wait_for_function(f"audioCapture.getTotalDurationS() >= {duration_s - DURATION_TOLERANCE_S / 2}")


def wait_for_silence(page):
    page.wait_for_function("audioCapture.isSilent()")


def assert_same_audio_prefix(actual, expected):
    """Assert that the waveforms match over the duration of the shorter one."""
    expected = expected.resample(actual.sample_rate)
    sample_count = min(len(actual.samples), len(expected.samples))
    correlation = np.corrcoef(actual.samples[:sample_count], expected.samples[:sample_count])[0, 1]
    assert correlation > MIN_WAVEFORM_CORRELATION


def expect_audio_played(page, expected):
    """Wait for playback, and assert that the page played all of `expected`, once, and nothing else."""
    wait_for_played_duration(page, expected.duration_s)
    wait_for_silence(page)
    actual = get_captured_audio(page)
    assert actual.duration_s == pytest.approx(expected.duration_s, abs=DURATION_TOLERANCE_S)
    assert_same_audio_prefix(actual, expected)
