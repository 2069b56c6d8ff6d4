import io
import shutil
import weakref
import zipfile
from itertools import product

import av
import numpy as np
import pytest
import soundfile

from sikia.backends.audio import Audio, decode_audio
from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.tts.base import Voice
from sikia.listening.stimuli import discovery
from sikia.listening.stimuli.discovery import build_stimulus_grid, open_stimulus_set
from sikia.listening.stimuli.flac_padding import pad_flac
from sikia.listening.stimuli.preprocessing import preprocess_stimuli
from sikia.listening.stimuli.signal_generation import apply_low_pass, generate_huggins_pitch
from sikia.listening.studies.management import list_studies
from sikia.listening.studies.settings import parse_study_settings
from tests.helpers.factories import (
    SYSTEMS,
    create_study_from_clips,
    create_tone_study,
    generate_tone,
    measure_pitch,
    write_clips,
)

SYSTEM_A, SYSTEM_B = SYSTEMS[:2]


def preprocess(**raw_settings):
    """Return the manifest, and the stimuli by (system, utterance id)."""
    settings = parse_study_settings(raw_settings)
    with open_stimulus_set(Config.from_environment(), settings) as stimulus_set:
        manifest, stimuli = preprocess_stimuli(stimulus_set, settings)
    return manifest, {(stimulus.system, stimulus.utterance_id): stimulus for stimulus in stimuli}


def decode_stimulus(stimulus):
    return decode_audio(stimulus.flac, "The stimulus", max_duration_s=60)


def save_audio(path, audio):
    path.parent.mkdir(parents=True, exist_ok=True)
    audio.save(path)


def save_with_title_tag(path, audio, container_format, codec):
    """Encode `audio` with FFmpeg, with the system's name in the file's metadata."""
    with av.open(str(path), "w", format=container_format) as container:
        container.metadata["title"] = SYSTEM_A
        stream = container.add_stream(codec, rate=48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(audio.samples[None], format="fltp", layout="mono")
        frame.sample_rate = audio.sample_rate
        container.mux([*stream.encode(frame), *stream.encode(None)])


def test_create_study_reports_every_invalid_clip_and_saves_nothing(database, tmp_path):
    clip_directory = write_clips(tmp_path / "clips", sentence_count=6)
    system_directory = clip_directory / SYSTEM_A
    (system_directory / "sentencezq00.wav").unlink()
    generate_tone(amplitude=0.0005).save(system_directory / "sentencezq01.wav")
    (system_directory / "sentencezq02.wav").write_text("not audio")
    Audio(np.clip(generate_tone(amplitude=3).samples, -1, 1), 16_000).save(system_directory / "sentencezq03.wav")
    shutil.copy(system_directory / "sentencezq04.wav", clip_directory / SYSTEM_B)
    generate_tone(123).save(clip_directory / SYSTEM_B / "sentencezq05.flac")
    with pytest.raises(InputError) as error_info:
        create_study_from_clips(database, clip_directory)
    for expected_text in (
        "00 is missing",
        "01.wav is silent",
        "02.wav is not audio",
        "03.wav is clipped",
        "04.wav is a duplicate",
        "two files",
    ):
        assert expected_text in str(error_info.value)
    assert list_studies(database) == []


@pytest.mark.parametrize(
    ("test", "message"), [("mushra", "directory named reference"), ("preference", "at least two systems")]
)
def test_create_study_names_system_that_protocol_lacks(database, tmp_path, test, message):
    with pytest.raises(InputError, match=message):
        create_tone_study(database, tmp_path, SYSTEMS[:1], test=test)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_preprocess_stimuli_rejects_truncated_file(tmp_path, suffix):
    (tmp_path / "ours").mkdir()
    data = generate_tone(duration_s=3).encode(suffix.upper())
    (tmp_path / "ours" / f"1.{suffix}").write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match=f"ours/1.{suffix} is (truncated|not audio)"):
        preprocess(clips=tmp_path)


def test_preprocess_stimuli_converts_any_format_to_untagged_mono_flac(tmp_path):
    directory = tmp_path / SYSTEM_A
    directory.mkdir()
    for stem, sample_rate, subtype in [("a", 96_000, "PCM_24"), ("b", 8_000, "PCM_U8"), ("c", 44_100, "FLOAT")]:
        samples = generate_tone(440, 1, sample_rate).samples
        soundfile.write(directory / f"{stem}.wav", np.column_stack([samples, 0 * samples]), sample_rate, subtype)
    for filename, container_format, codec in [
        ("d.mp3", "mp3", "libmp3lame"),
        ("e.wav", "ogg", "libopus"),  # The suffix does not match the format.
        ("f.m4a", "ipod", "aac"),
    ]:
        save_with_title_tag(directory / filename, generate_tone(440, 1, 48_000), container_format, codec)
    manifest, stimuli = preprocess(clips=tmp_path)
    assert manifest.sample_rate == 48_000
    assert len(stimuli) == 6
    for stimulus in stimuli.values():
        assert soundfile.info(io.BytesIO(stimulus.flac)).channels == 1
        assert measure_pitch(stimulus.flac) == pytest.approx(440, abs=2)
        assert SYSTEM_A.encode() not in stimulus.flac


@pytest.fixture(scope="module")
def mixed_level_result(tmp_path_factory):
    """The result of `preprocess` for a short quiet clip, a loud clip with long silences, and a clip with a click."""
    directory = tmp_path_factory.mktemp("clips")
    clicking_audio = generate_tone(duration_s=2, amplitude=0.02)
    clicking_audio.samples[16_000] = 0.9
    save_audio(directory / SYSTEM_A / "click.wav", clicking_audio)
    save_audio(directory / SYSTEM_A / "quiet.wav", generate_tone(duration_s=0.1, amplitude=0.01))
    save_audio(directory / SYSTEM_A / "loud.wav", generate_tone(duration_s=1, amplitude=0.9).pad_silence(2, 1))
    return preprocess(clips=directory)


def test_preprocess_stimuli_normalises_to_common_loudness_without_clipping(mixed_level_result):
    manifest, stimuli = mixed_level_result
    assert manifest.loudness_lufs < -23
    for audio in map(decode_stimulus, stimuli.values()):
        assert audio.loudness_lufs == pytest.approx(manifest.loudness_lufs, abs=0.1)
        assert audio.peak < 0.9


def test_preprocess_stimuli_warns_of_click_that_lowers_loudness(mixed_level_result):
    manifest, _ = mixed_level_result
    assert f"{SYSTEM_A}/click" in manifest.warnings[-1]


def test_preprocess_stimuli_equalises_edge_silence(mixed_level_result):
    _, stimuli = mixed_level_result
    for audio in map(decode_stimulus, stimuli.values()):
        audible_times_s = np.flatnonzero(np.abs(audio.samples) > 0.002) / audio.sample_rate
        assert [audible_times_s[0], audio.duration_s - audible_times_s[-1]] == pytest.approx([0.15, 0.15], abs=0.02)


def test_preprocess_stimuli_records_original_duration_and_gain(mixed_level_result):
    _, stimuli = mixed_level_result
    assert stimuli[SYSTEM_A, "loud"].metadata["seconds"] == 4
    assert stimuli[SYSTEM_A, "loud"].metadata["gain_db"] < 0 < stimuli[SYSTEM_A, "quiet"].metadata["gain_db"]


def test_preprocess_stimuli_trims_background_noise(tmp_path):
    audio = generate_tone(duration_s=1).pad_silence(1.5, 0.5)
    audio.samples[:] += np.random.default_rng(0).normal(0, 0.003, len(audio.samples))
    save_audio(tmp_path / SYSTEM_A / "1.wav", audio)
    _, stimuli = preprocess(clips=tmp_path)
    assert decode_stimulus(stimuli[SYSTEM_A, "1"]).duration_s == pytest.approx(1 + 2 * 0.15, abs=0.05)


@pytest.mark.parametrize("defect", ["none", "dc_offset", "inverted_channel"])
def test_preprocess_stimuli_tolerates_recording_defect(tmp_path, defect):
    signal = generate_tone(duration_s=0.5).pad_silence(1, 1).samples
    noise = np.random.default_rng(0).normal(0, 1e-4, len(signal))
    samples = {"none": signal, "dc_offset": signal + 0.001, "inverted_channel": np.c_[signal, noise - signal]}[defect]
    (tmp_path / SYSTEM_A).mkdir()
    soundfile.write(tmp_path / SYSTEM_A / "1.wav", samples, 16_000, "FLOAT")
    stimulus = preprocess(clips=tmp_path)[1][SYSTEM_A, "1"]
    assert decode_stimulus(stimulus).duration_s == pytest.approx(0.5 + 2 * 0.15, abs=0.025)
    assert measure_pitch(stimulus.flac) == pytest.approx(300, abs=5)


@pytest.mark.parametrize(("setting", "expected_rate"), [({}, 24_000), ({"sample_rate": "lowest"}, 16_000)])
def test_preprocess_stimuli_selects_common_sample_rate_and_warns(tmp_path, setting, expected_rate):
    save_audio(tmp_path / SYSTEM_A / "1.wav", generate_tone(sample_rate=16_000))
    save_audio(tmp_path / SYSTEM_B / "1.wav", generate_tone(sample_rate=24_000))
    manifest, _ = preprocess(clips=tmp_path, **setting)
    assert manifest.sample_rate == expected_rate
    assert f"{SYSTEM_A} 16000 Hz" in manifest.warnings[0]
    assert ('sample_rate = "lowest"' in manifest.warnings[0]) == (not setting)


def write_mushra_clips(directory, reference_sample_rate):
    save_audio(directory / "ours" / "1.wav", generate_tone(sample_rate=24_000))
    save_audio(directory / "reference" / "1.wav", generate_tone(sample_rate=reference_sample_rate))
    return directory


def test_mushra_omits_anchor_above_reference_bandwidth(database, tmp_path):
    study = create_study_from_clips(database, write_mushra_clips(tmp_path / "clips", 11_025), test="mushra")
    assert study.conditions == [("ours", "reference", "(anchor 3.5 kHz)")]
    assert "(anchor 7 kHz)" in study.manifest.warnings[-1]


def test_mushra_rejects_reference_without_bandwidth_for_any_anchor(tmp_path):
    with pytest.raises(InputError, match="sliders"):
        preprocess(clips=write_mushra_clips(tmp_path, 8_000), test="mushra")


def test_zip_with_macos_metadata_matches_directory_and_is_not_extracted(tmp_path):
    clip_directory = write_clips(tmp_path / "outer" / "clips")
    (clip_directory / SYSTEM_A / ".DS_Store").write_text("x")
    (clip_directory / SYSTEM_B / "sentencezq00.wav").rename(clip_directory / SYSTEM_B / "SENTENCEZQ00.WAV")
    zip_path = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "outer")
    with zipfile.ZipFile(zip_path, "a") as archive:
        archive.writestr(f"__MACOSX/clips/{SYSTEM_A}/._sentencezq00.wav", "x")
        archive.writestr("../escaped.wav", "x")
    assert preprocess(clips=zip_path)[0] == preprocess(clips=clip_directory)[0]
    assert list(tmp_path.parent.glob("escaped*")) == []


def test_open_stimulus_set_rejects_zip_above_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(discovery, "MAX_ZIP_BYTES", 1000)
    with pytest.raises(InputError, match="exceeds the limit"):
        preprocess(clips=shutil.make_archive(tmp_path / "all", "zip", write_clips(tmp_path / "clips")))


@pytest.mark.parametrize(
    "path_template",
    [
        "{system}_{id}.wav",
        "clips/{system}_{id}.wav",
        "clips\\{system}\\{id}.wav",
        "{system}/{system}_{id}.wav",
        "all/clips/{system}/{id}.wav",
    ],
)
def test_open_stimulus_set_infers_systems_from_zip_layout(tmp_path, path_template):
    zip_path = tmp_path / "my clips.zip"
    keys = list(product(["ours", "baseline"], ["01", "02"]))
    with zipfile.ZipFile(zip_path, "w") as archive:
        for index, (system, utterance_id) in enumerate(keys):
            wav = generate_tone(300 + 50 * index).encode()
            archive.writestr(path_template.format(system=system, id=utterance_id), wav)
        for non_audio_name in ("README", path_template.format(system="ours", id="01").replace(".wav", ".pdf")):
            archive.writestr(non_audio_name, "About these clips")
    assert build_stimulus_grid(zip_path).missing_count == 0
    assert set(preprocess(clips=zip_path)[1]) == set(keys)


def test_open_stimulus_set_rejects_flat_zip_without_system_names(tmp_path):
    with zipfile.ZipFile(tmp_path / "clips.zip", "w") as archive:
        for index in range(4):
            archive.writestr(f"{index}.wav", generate_tone(300 + index).encode())
    with pytest.raises(InputError, match="do not identify a system"):
        preprocess(clips=tmp_path / "clips.zip")


@pytest.fixture
def synthesis_settings(tmp_path):
    """Settings for one voice on three sentences, with a human recording of the first."""
    (tmp_path / "sentences.txt").write_text("Habari.\nAsante.\nKaribu.\n")
    save_audio(tmp_path / "human" / "1.wav", generate_tone())
    paths = {"sentences": tmp_path / "sentences.txt", "recordings": tmp_path / "human"}
    return paths | {"voices": ["kokoro-male"], "lang": "sw", "seed": 7}


@pytest.fixture
def synthesis_calls(monkeypatch):
    """Replaces synthesis with tones. Each call appends how many earlier results are still in memory."""
    live_counts = []
    sample_references = []

    def synthesise_tone(*_):
        live_counts.append(sum(reference() is not None for reference in sample_references))
        audio = generate_tone(400 + 100 * len(sample_references))
        sample_references.append(weakref.ref(audio.samples))
        return audio

    monkeypatch.setattr(Voice, "synthesise", synthesise_tone)
    monkeypatch.setattr(Voice, "get_provenance", lambda *_, **__: None)
    return live_counts


@pytest.mark.model
def test_preprocess_stimuli_synthesises_sentences_and_records_provenance(synthesis_settings):
    manifest, stimuli = preprocess(**synthesis_settings)
    assert manifest.systems == ["kokoro-male", "reference"]
    assert stimuli["kokoro-male", "1"].metadata.items() >= {"voice": "kokoro-male", "seed": 7}.items()


def test_synthesised_clips_are_generated_once_and_not_kept_in_memory(synthesis_settings, synthesis_calls):
    _, stimuli = preprocess(**synthesis_settings)
    assert synthesis_calls == [0, 1, 1]  # Only the previous clip is still referenced, by the loop that validates it.
    pitches_hz = [measure_pitch(stimuli["kokoro-male", utterance_id].flac) for utterance_id in ("1", "2", "3")]
    assert pitches_hz == pytest.approx([400, 500, 600], abs=3)


@pytest.mark.parametrize(("limit", "clip_count"), [(2, 3), (3, 4)], ids=["synthesised", "with-recordings"])
def test_open_stimulus_set_applies_file_limit_before_synthesis(
    synthesis_settings, synthesis_calls, monkeypatch, limit, clip_count
):
    monkeypatch.setattr(discovery, "MAX_FILE_COUNT", limit)
    with pytest.raises(InputError, match=f"at most {limit} clips, got {clip_count}"):
        preprocess(**synthesis_settings)
    assert synthesis_calls == []


def test_pad_flac_equalises_size_and_preserves_samples():
    audio = generate_tone()
    padded_flac = pad_flac(audio.encode("FLAC"), 20_000)
    assert len(padded_flac) == len(pad_flac(generate_tone(900, 0.1).encode("FLAC"), 20_000))
    assert np.array_equal(soundfile.read(io.BytesIO(padded_flac), dtype="int16")[0], audio.to_pcm16())


def test_pad_flac_returns_different_bytes_on_each_call():
    flac = generate_tone().encode("FLAC")
    assert pad_flac(flac, 20_000) != pad_flac(flac, 20_000)


@pytest.mark.parametrize(
    ("frequency_hz", "min_gain_db", "max_gain_db"), [(3400, -0.1, 0.1), (4000, -200, -25), (4500, -200, -50)]
)
def test_apply_low_pass_meets_bs_1534_mask(frequency_hz, min_gain_db, max_gain_db):
    audio = generate_tone(frequency_hz, duration_s=1, sample_rate=48_000)
    gain_db = 20 * np.log10(apply_low_pass(audio, cutoff_hz=3500).samples.std() / audio.samples.std())
    assert min_gain_db < gain_db < max_gain_db


def test_generate_huggins_pitch_differs_between_channels_only_in_correct_burst():
    left_channel, right_channel = generate_huggins_pitch(correct_burst=2, seed=0, loudness_lufs=-23)
    max_differences = np.abs(left_channel.samples - right_channel.samples).reshape(3, -1).max(axis=1)
    assert max_differences[1] > 0.01
    assert max_differences[[0, 2]].max() < 1e-6
