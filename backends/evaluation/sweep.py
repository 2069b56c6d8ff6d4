"""Expand the options into the voices to evaluate: named voices and training checkpoints, at each swept setting."""

import re
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.evaluation.types import EvaluationOptions
from sikia.backends.tts.base import Voice
from sikia.backends.tts.installation import create_voice, override_settings
from sikia.backends.tts.registry import VoiceRegistry

MAX_VOICE_COUNT = 100
_CHECKPOINT_NAME_PATTERN = re.compile(
    r"""
    .* step [-_=]? (?P<piper_step> [0-9]+ ) .* \.onnx    # A Piper export: epoch=9-step=5000.onnx
    | .* [-_] (?P<coqui_step> [0-9]+ ) \. (pth | onnx)   # Coqui: checkpoint_5000.pth, best_model_5000.pth
    | checkpoint- (?P<trainer_step> [0-9]+ )             # A directory written by the transformers Trainer
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class VoiceCandidate:
    """A voice to evaluate as the system `name`."""

    name: str
    voice: Voice
    step: int | None = None
    """The training step, for a checkpoint."""
    variant: str = ""
    """The swept settings, such as "noise=0.3 length=1"."""


def list_voice_candidates(config: Config, options: EvaluationOptions) -> list[VoiceCandidate]:
    """Return every requested voice and checkpoint with every combination of the settings in `options.sweep`."""
    base_candidates = [
        VoiceCandidate(name, VoiceRegistry(config).get_voice(name, options.lang))
        for name in dict.fromkeys(options.voices)
    ]
    if options.checkpoints:
        for step, path in _find_checkpoints(options.checkpoints).items():
            voice = create_voice(f"step-{step}", str(path), options.lang, {}, config.models)
            base_candidates.append(VoiceCandidate(voice.metadata.name, voice, step))

    combinations = product(*map(_parse_sweep, options.sweep))
    candidates = [
        _apply_settings(candidate, dict(combination)) for combination in combinations for candidate in base_candidates
    ]
    if len(candidates) > MAX_VOICE_COUNT:
        raise InputError(
            f"An evaluation can have at most {MAX_VOICE_COUNT} voices, got {len(candidates)}. "
            "Use fewer checkpoints or swept values."
        )
    return list({candidate.name: candidate for candidate in candidates}.values())


def _find_checkpoints(directory: Path) -> dict[int, Path]:
    """Return the checkpoints in `directory` by training step, in ascending order."""
    if not directory.is_dir():
        raise InputError(f"checkpoints must be a directory, got {directory}.")
    paths_by_step = {}
    for path in sorted(directory.iterdir()):
        if match := _CHECKPOINT_NAME_PATTERN.fullmatch(path.name):
            paths_by_step[int(match["piper_step"] or match["coqui_step"] or match["trainer_step"])] = path
    if not paths_by_step:
        raise InputError(f"{directory.name} has no checkpoint with a step in its name, such as checkpoint_5000.pth.")
    return dict(sorted(paths_by_step.items()))


def _parse_sweep(sweep: str) -> list[tuple[str, str]]:
    """Parse "noise=0.3,1" into [("noise", "0.3"), ("noise", "1")]."""
    key, _, values = sweep.partition("=")
    if not re.fullmatch(r"[\w., -]+", values):
        raise InputError(f"A swept setting must have the form noise=0.3,0.667,1, got {sweep!r}.")
    return [(key.strip(), value.strip()) for value in values.split(",")]


def _apply_settings(candidate: VoiceCandidate, overrides: dict[str, str]) -> VoiceCandidate:
    if not overrides:
        return candidate
    metadata = candidate.voice.metadata
    metadata = replace(metadata, settings=override_settings(metadata.settings, overrides))
    variant = " ".join(f"{key}={value}" for key, value in overrides.items())
    voice = replace(candidate.voice, metadata=metadata)
    return VoiceCandidate(f"{candidate.name} {variant}", voice, candidate.step, variant)
