import io

import numpy as np
import pytest
import soundfile

from sikia.backends.audio import Audio, decode_audio, write_audio_chunks
from sikia.backends.errors import InputError
from tests.helpers.factories import generate_tone


def generate_sine(duration_s, amplitude=1.0):
    """Return a 1 kHz sine at 48 kHz."""
    times_s = np.arange(int(48_000 * duration_s)) / 48_000
    return Audio((amplitude * np.sin(2 * np.pi * 1000 * times_s)).astype(np.float32), 48_000)


@pytest.mark.parametrize("duration_s", [2, 0.1])
def test_loudness_of_full_scale_1_khz_sine_matches_bs_1770(duration_s):
    assert generate_sine(duration_s).loudness_lufs == pytest.approx(-3.01, abs=0.1)


def test_compute_frame_powers_returns_mean_square_without_dc_offset():
    audio = Audio(generate_sine(0.1, amplitude=0.5).samples + np.float32(0.2), 48_000)
    assert audio.compute_frame_powers() == pytest.approx([0.5**2 / 2] * 10, rel=1e-4)


def test_compute_frame_levels_db_floors_digital_silence():
    assert generate_sine(0.03, amplitude=0).compute_frame_levels_db() == pytest.approx([-120] * 3)


def test_decode_audio_rejects_playlist_that_references_another_file(tmp_path):
    generate_tone().save(tmp_path / "other.wav")
    (tmp_path / "playlist.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="not audio"):
        decode_audio(tmp_path / "playlist.wav", "playlist.wav", max_duration_s=10)


def test_decode_audio_rejects_small_file_that_exceeds_max_duration():
    compressed_silence = Audio(np.zeros(8000 * 600, np.float32), 8000).encode("FLAC")
    with pytest.raises(InputError, match="longer than 30 seconds"):
        decode_audio(compressed_silence, "silence.flac", max_duration_s=30)


def test_decode_audio_accepts_tags_that_are_not_utf_8():
    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", 16_000, 1, "PCM_16", format="WAV") as wav_file:
        wav_file.title = "cafe"
        wav_file.write(generate_tone().samples)
    content = buffer.getvalue().replace(b"cafe", "café".encode("latin-1"))
    assert decode_audio(content, "tagged.wav", max_duration_s=10).duration_s == pytest.approx(0.3)


def test_write_audio_chunks_leaves_existing_file_intact_when_suffix_is_unsupported(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("content")
    with pytest.raises(InputError, match="suffix must be one of"):
        write_audio_chunks(path, [generate_tone()])
    assert path.read_text() == "content"
