"""Non-intrusive mean opinion score (MOS) predictors: DNSMOS P.835 and UTMOS."""

import hashlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from sikia.backends.audio import Audio
from sikia.backends.errors import ModelError
from sikia.backends.evaluation.types import DnsmosScores
from sikia.backends.mel import MEL_SAMPLE_RATE_HZ
from sikia.backends.models.runtime import cache_model

# The key in `Evaluation.not_measured` when UTMOS is unavailable.
UTMOS_METRIC_NAME = "UTMOS"


@dataclass(frozen=True)
class UtmosModel:
    predict: Callable[[Audio], float]
    weights_hash: str


def to_16khz_waveform(audio: Audio) -> np.ndarray:
    """Resample to 16 kHz, and clip the resampler's overshoot to [-1, 1], as the pretrained predictors require."""
    return np.clip(audio.resample(MEL_SAMPLE_RATE_HZ).samples, -1, 1)


def predict_dnsmos(audio: Audio) -> DnsmosScores:
    from speechmos import dnsmos

    scores = dnsmos.run(to_16khz_waveform(audio), MEL_SAMPLE_RATE_HZ)
    return DnsmosScores(
        overall=float(scores["ovrl_mos"]), speech=float(scores["sig_mos"]), background=float(scores["bak_mos"])
    )


@cache_model
def load_utmos(repository_directory: Path | None) -> UtmosModel:
    """Load UTMOS22 from a local copy of github.com/tarepan/SpeechMOS.

    This executes the code in `repository_directory`, so the path must never come from a web request.

    Raises:
        ModelError: `repository_directory` is None, or its model fails to load.
    """
    if not repository_directory:
        raise ModelError("no copy of SpeechMOS was given, and its weights are not on a package index or the hub")
    import speechmos
    import torch

    # Shim for speechmos 0.0.1.1 (DNSMOS, from PyPI), which has the same import name as tarepan/SpeechMOS.
    # Their submodules do not overlap, so one package path can serve both.
    speechmos.__path__.append(str(repository_directory.resolve() / "speechmos"))
    try:
        with _stub_torchaudio():
            model = torch.hub.load(str(repository_directory), "utmos22_strong", source="local")
    except Exception as error:  # Third-party code can raise any exception.
        raise ModelError(f"{repository_directory} failed to load: {error}") from error
    digest = hashlib.sha256()
    for tensor in model.state_dict().values():
        digest.update(tensor.numpy().tobytes())

    @torch.inference_mode()
    def predict(audio: Audio) -> float:
        return float(model(torch.from_numpy(to_16khz_waveform(audio))[None], MEL_SAMPLE_RATE_HZ))

    return UtmosModel(predict, digest.hexdigest())


@contextmanager
def _stub_torchaudio() -> Iterator[None]:
    """Provide a stub `torchaudio` module, unless the real one is already imported.

    Shim for `utmos22_strong` in tarepan/SpeechMOS, which uses torchaudio only to resample its input to 16 kHz. The
    input is already at that rate, and torchaudio's default wheel does not load beside a CPU-only build of PyTorch.
    """
    stub: Any = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("torchaudio", None))
    stub.functional = SimpleNamespace(resample=lambda wave, orig_freq, new_freq: wave)
    sys.modules.setdefault("torchaudio", stub)
    try:
        yield
    finally:
        if sys.modules["torchaudio"] is stub:
            del sys.modules["torchaudio"]
