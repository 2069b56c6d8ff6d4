"""An evaluation measures the checkpoint that was named, with its current weights.

The voices have random weights and output noise. Their `gain` scales the output, so the peak identifies the checkpoint.
"""

import os
import shutil
from unittest.mock import Mock

import pytest

import sikia
from sikia.backends.audio import decode_audio
from sikia.backends.errors import InputError
from sikia.backends.evaluation import latency
from sikia.backends.evaluation.pipeline import run_evaluation
from sikia.backends.evaluation.report_figures import build_plot_panels
from sikia.backends.evaluation.storage import save_evaluation
from sikia.backends.evaluation.types import EvaluationOptions
from sikia.backends.tts.installation import add_voice

pytestmark = pytest.mark.model


@pytest.fixture(autouse=True)
def isolated_model_cache(monkeypatch, tmp_path_factory):
    """One temporary cache for these tests, so that identical weights are converted once."""
    monkeypatch.setenv("SIKIA_CACHE", str(tmp_path_factory.getbasetemp() / "checkpoint-cache"))


@pytest.fixture
def tiny_models():
    from tests.helpers import tiny_models

    return tiny_models


@pytest.fixture
def evaluate(config, tmp_path):
    """A function that runs a quick evaluation without ASR: the recogniser is a directory that has no weights."""
    texts_path = tmp_path / "texts.txt"
    texts_path.write_text("මම කරනවා.\nමම.\n")

    def run_quick_evaluation(output_directory=None, **options):
        options = EvaluationOptions("si", texts_path, recogniser=str(tmp_path), quick=True, **options)
        return run_evaluation(config, options, output_directory)

    return run_quick_evaluation


def measure_peaks(evaluation):
    return [decode_audio(clip.audio_path, "", 60).peak for clip in evaluation.clips]


def test_replaced_weights_are_resynthesised_despite_same_size_and_mtime(registry, evaluate, tiny_models, tmp_path):
    weights_path = tiny_models.create_voicelk_directory(tmp_path) / "best_model.pth"
    add_voice(registry, "week", str(weights_path.parent))
    before = evaluate(tmp_path / "output", voices=["week"])
    expected_peaks = [2 * peak for peak in measure_peaks(before)]

    stat = weights_path.stat()
    tiny_models.create_voicelk_directory(tmp_path, gain=2)
    os.utime(weights_path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    after = evaluate(tmp_path / "output", voices=["week"])

    assert measure_peaks(after) == pytest.approx(expected_peaks, rel=0.02)
    assert before.systems["week"].voice.provenance.weights != after.systems["week"].voice.provenance.weights


def test_add_voice_loads_named_checkpoint_instead_of_best_model(registry, tiny_models, tmp_path):
    add_voice(registry, "best", str(tiny_models.create_voicelk_directory(tmp_path)))
    directory = tiny_models.create_voicelk_directory(tmp_path, "checkpoint_300000.pth", gain=2)
    add_voice(registry, "week2", str(directory / "checkpoint_300000.pth"))
    assert sikia.speak("මම", "si", "week2").peak == pytest.approx(2 * sikia.speak("මම", "si", "best").peak, rel=0.02)


def test_add_voice_rejects_named_weights_that_loader_would_ignore(registry, tiny_models, tmp_path):
    tiny_models.create_mms_voice(tmp_path / "mms")
    shutil.copy(tmp_path / "mms/model.safetensors", tmp_path / "mms/step-9.safetensors")
    with pytest.raises(InputError, match=r"step-9\.safetensors"):
        add_voice(registry, "nine", str(tmp_path / "mms/step-9.safetensors"))


def test_training_directory_is_evaluated_by_step_and_incrementally(evaluate, tiny_models, tmp_path, monkeypatch):
    tiny_models.create_voicelk_directory(tmp_path, "checkpoint_900.pth", gain=1)
    training_directory = tiny_models.create_voicelk_directory(tmp_path, "checkpoint_1000.pth", gain=2)
    evaluate(checkpoints=training_directory)
    tiny_models.create_voicelk_directory(tmp_path, "best_model_1100.pth", gain=3)
    synthesise_spy = Mock(wraps=latency.synthesise_timed)
    monkeypatch.setattr(latency, "synthesise_timed", synthesise_spy)

    evaluation = evaluate(checkpoints=training_directory)
    save_evaluation(evaluation)

    assert list(evaluation.systems) == ["step-900", "step-1000", "step-1100"]
    assert {call.args[1].metadata.name for call in synthesise_spy.call_args_list} == {"step-1100"}
    first_sentence_peaks = measure_peaks(evaluation)[::2]
    assert [peak / first_sentence_peaks[0] for peak in first_sentence_peaks] == pytest.approx([1, 2, 3], rel=0.1)
    assert {panel.steps for panel in build_plot_panels(evaluation)} == {(900, 1000, 1100)}
    assert "1,000" in (evaluation.directory / "plot.svg").read_text()


def test_sweep_makes_one_system_per_value_and_pools_seeds(registry, evaluate, tiny_models, tmp_path):
    add_voice(registry, "v", str(tiny_models.create_voicelk_directory(tmp_path)))
    evaluation = evaluate(voices=["v"], seeds=[1, 2, 3], sweep=["length=1, 2"])
    assert list(evaluation.systems) == ["v length=1", "v length=2"]
    for system in evaluation.systems.values():
        assert (system.error_summary.clip_count, system.metrics["rtf"].n) == (6, 2)
    assert evaluation.clips[6].duration_s > 1.5 * evaluation.clips[0].duration_s


def test_sweep_rejects_voice_without_settings(evaluate):
    with pytest.raises(InputError, match="no settings"):
        evaluate(voices=["kokoro-male"], sweep=["noise=1"])
