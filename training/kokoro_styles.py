"""Derive the built-in style vectors from Kokoro's voice files (hexgrad, Apache-2.0).

    npm pack kokoro-js && tar xzf kokoro-js-*.tgz
    python -m training.kokoro_styles package/voices

A voice file holds one style vector per utterance length. The vectors lie on a smooth curve, so only a few are stored.
"""

import sys
from pathlib import Path

import numpy as np

from sikia.backends.tts.kokoro.engine import MAX_SYMBOL_COUNT, STYLES_PATH

STYLE_DIMENSION = 256
# The weight of each Kokoro speaker in each style, selected with whisper-small on sentences that no benchmark uses.
# Mixing speakers of several languages weakens each speaker's accent.
SPEAKER_WEIGHTS = {
    "kokoro-female.sw": {"hf_alpha": 0.6, "hf_beta": 0.2, "ef_dora": 0.1, "bf_emma": 0.1},
    "kokoro-male.sw": {"hm_omega": 0.35, "hm_psi": 0.25, "em_alex": 0.2, "bm_george": 0.1, "am_onyx": 0.1},
    "kokoro-female.si": {"hf_alpha": 1},
    "kokoro-male.si": {"hm_omega": 1},
    "kokoro-english.en": {"af_heart": 1},
}
STORED_SYMBOL_COUNTS = np.array([1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 33, 42, 54, 70, 90, 120, 160, 210, 300, 510])


def read_voice_file(voices_directory: Path, speaker: str) -> np.ndarray:
    """Return the style vectors of `speaker`, as [510, 256]. Row n - 1 is for an utterance of n symbols."""
    return np.fromfile(voices_directory / f"{speaker}.bin", np.float32).reshape(MAX_SYMBOL_COUNT, STYLE_DIMENSION)


def main(voices_directory: Path) -> None:
    styles = {}
    for style_name, weights in SPEAKER_WEIGHTS.items():
        mixture = sum(weight * read_voice_file(voices_directory, speaker) for speaker, weight in weights.items())
        styles[style_name] = np.asarray(mixture)[STORED_SYMBOL_COUNTS - 1]
    np.savez_compressed(STYLES_PATH, lengths=STORED_SYMBOL_COUNTS, **styles)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
