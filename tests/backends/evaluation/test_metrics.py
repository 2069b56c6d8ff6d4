"""Each metric is checked against an independent implementation, or on a signal whose result is known."""

import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sikia
from sikia.backends.asr.error_rates import ErrorRateScorer
from sikia.backends.audio import Audio, concatenate_audio
from sikia.backends.errors import ModelError
from sikia.backends.evaluation.acoustic_metrics import (
    compute_dtw_path,
    compute_f0_metrics,
    compute_mel_cepstral_distortion,
)
from sikia.backends.evaluation.mos_predictors import load_utmos, predict_dnsmos
from sikia.backends.evaluation.quality_checks import CerThreshold, detect_quality_flags, get_cer_threshold
from sikia.backends.evaluation.speaker_similarity import compute_speaker_embedding, compute_speaker_similarity
from tests.helpers.factories import generate_tone

TEXT = "Wakulima wanategemea mvua za msimu kwa kilimo chao."
# Like tarepan/SpeechMOS, this has no __init__.py, imports torchaudio and loads weights from PyTorch's cache.
# Its score is the duration in seconds times the weight, plus the bias.
SPEECHMOS_FILES = {
    "hubconf.py": """
        dependencies = ["torch", "torchaudio"]
        import torch
        from speechmos.utmos22.strong.model import Model
        def utmos22_strong():
            model = Model(1, 1)
            model.load_state_dict(torch.hub.load_state_dict_from_url("http://127.0.0.1/utmos.pt"))
            return model
    """,
    "speechmos/utmos22/fairseq_alt.py": "RATE = 16000",
    "speechmos/utmos22/strong/model.py": """
        import torch, torchaudio
        from ..fairseq_alt import RATE
        class Model(torch.nn.Linear):
            def forward(self, wave, sr):
                wave = torchaudio.functional.resample(wave, orig_freq=sr, new_freq=RATE)
                return super().forward(torch.tensor([wave.shape[1] / RATE]))
    """,
}


@pytest.fixture(scope="module")
def female_speech():
    return sikia.speak(TEXT, "sw", "kokoro-female")


@pytest.fixture(scope="module")
def male_speech():
    return sikia.speak(TEXT, "sw", "kokoro-male")


@pytest.fixture
def speechmos_directory(tmp_path, monkeypatch):
    import torch

    for relative_path, code in SPEECHMOS_FILES.items():
        (tmp_path / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / relative_path).write_text(textwrap.dedent(code))
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save({"weight": torch.ones(1, 1), "bias": torch.ones(1)}, tmp_path / "hub/checkpoints/utmos.pt")
    return tmp_path


def compute_librosa_cepstra(audio):
    import librosa

    mel = librosa.feature.melspectrogram(
        y=audio.resample(16_000).samples, sr=16_000, n_fft=1024, hop_length=256, n_mels=80, pad_mode="reflect"
    )
    is_within_40_db = mel.sum(0) >= mel.sum(0).max() / 1e4
    mel_db = librosa.power_to_db(mel[:, is_within_40_db], top_db=40)
    return librosa.feature.mfcc(S=mel_db * np.log(10) / 20, n_mfcc=14, norm=None)[1:] / 80


def generate_glide(sample_count):
    frequencies_hz = np.linspace(120, 240, sample_count)
    return Audio(np.sin(2 * np.pi * frequencies_hz.cumsum() / 16_000).astype(np.float32), 16_000)


def detect_flags(audio, hypothesis=TEXT, text=TEXT):
    """Return the flags of `audio`. A `hypothesis` of None stands for an ASR failure."""
    scorer = ErrorRateScorer("sw")
    error_rates = None if hypothesis is None else scorer.compute_error_rates(text, hypothesis)
    return detect_quality_flags(audio, scorer.get_words(text), error_rates, CerThreshold(0.9, ""))


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 99))
def test_dtw_path_cost_matches_librosa(row_count, column_count, seed):
    import librosa

    costs = np.random.default_rng(seed).random((row_count, column_count))
    expected = librosa.sequence.dtw(C=costs, backtrack=False)[-1, -1]
    assert costs[compute_dtw_path(costs)].sum() == pytest.approx(expected)


@pytest.mark.model
def test_mcd_matches_librosa(female_speech, male_speech):
    import librosa

    costs, path = librosa.sequence.dtw(compute_librosa_cepstra(female_speech), compute_librosa_cepstra(male_speech))
    expected = 10 / np.log(10) * np.sqrt(2) * costs[-1, -1] / len(path)
    assert compute_mel_cepstral_distortion(female_speech, male_speech) == pytest.approx(expected, rel=1e-3)


@pytest.mark.model
def test_mcd_ignores_gain(male_speech):
    assert compute_mel_cepstral_distortion(male_speech, male_speech.apply_gain(0.1)) < 0.01


def test_f0_rmse_equals_difference_between_tones():
    assert compute_f0_metrics(generate_tone(200, 1), generate_tone(150, 1)).rmse_hz == pytest.approx(50, abs=0.5)


def test_f0_correlation_ignores_time_stretch():
    assert compute_f0_metrics(generate_glide(16_000), generate_glide(24_000)).correlation > 0.99


def test_speaker_similarity_is_cosine_to_centroid():
    assert compute_speaker_similarity([1, 0], [[1, 0], [0, 1]]) == pytest.approx(0.5**0.5)


@pytest.mark.model
def test_speaker_similarity_is_higher_for_same_speaker(female_speech, male_speech):
    references = [compute_speaker_embedding(female_speech.slice_seconds(2, 9))]
    same_speaker = compute_speaker_similarity(compute_speaker_embedding(female_speech.slice_seconds(0, 2)), references)
    other_speaker = compute_speaker_similarity(compute_speaker_embedding(male_speech), references)
    assert same_speaker > other_speaker + 0.1


@pytest.mark.model
def test_dnsmos_background_score_drops_with_noise(male_speech):
    clean = male_speech.pad_silence(0, 9.1 - male_speech.duration_s)
    noise = np.random.default_rng(0).normal(0, 0.03, len(clean.samples)).astype(np.float32)
    noisy = Audio(clean.samples + noise, clean.sample_rate)
    assert predict_dnsmos(noisy).background < predict_dnsmos(clean).background - 1


@pytest.mark.model
def test_utmos_loads_from_speechmos_layout_without_breaking_dnsmos(speechmos_directory):
    clip = generate_tone(duration_s=2.5, sample_rate=24_000)
    dnsmos_before = predict_dnsmos(clip)
    assert load_utmos(speechmos_directory).predict(clip) == 3.5
    assert predict_dnsmos(clip) == dnsmos_before


def test_load_utmos_error_names_no_command_line_option():
    with pytest.raises(ModelError, match="SpeechMOS") as error_info:
        load_utmos(None)
    assert "--" not in str(error_info.value)


def test_cer_threshold_is_three_standard_deviations_above_reference_mean():
    assert get_cer_threshold("any", "sw", [0.1, 0.1, 0.2, 0.3, 0.3]).character_error_rate == pytest.approx(0.5)


@pytest.mark.model
@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [
        pytest.param(TEXT, (), id="correct"),
        pytest.param(None, (), id="asr-failure"),
        pytest.param(TEXT.replace("mvua za msimu ", ""), ("skipped",), id="deletion"),
        pytest.param(TEXT.replace("kilimo", "kilimo kwa kilimo"), ("repeated",), id="insertion"),
    ],
)
def test_quality_flags_detect_transcript_errors(female_speech, hypothesis, expected):
    assert detect_flags(female_speech, hypothesis) == expected


@pytest.mark.model
@pytest.mark.parametrize(
    ("expected_flag", "corrupt"),
    [
        ("empty", lambda audio: audio.apply_gain(0)),
        ("pace", lambda audio: audio.slice_seconds(0, 1)),
        ("repeated", lambda audio: concatenate_audio([audio.slice_seconds(0, 2), audio.slice_seconds(1.203, 9)])),
        ("clipping", lambda audio: Audio(np.clip(audio.samples * 9, -1, 1), audio.sample_rate)),
    ],
)
def test_quality_flags_detect_corrupted_audio(female_speech, expected_flag, corrupt):
    assert detect_flags(corrupt(female_speech)) == (expected_flag,)


@pytest.mark.model
def test_quality_flags_allow_repeated_audio_when_text_repeats(female_speech):
    audio = concatenate_audio([female_speech, female_speech])
    assert detect_flags(audio, hypothesis=None, text=f"{TEXT} {TEXT}") == ()
