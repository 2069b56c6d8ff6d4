"""Inference for the neural grapheme-to-phoneme (G2P) models.

Each model is a BiLSTM tagger that labels every input symbol with a chunk of zero to two phones. `training/g2p.py`
trains the English and Sinhala models, and `training/transliteration.py` reuses the architecture for romanised Sinhala.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sikia.backends.models.runtime import create_onnx_session

if TYPE_CHECKING:
    import onnxruntime

# Tensor names inside the shipped ONNX files.
INPUT_NAME = "symbols"
OUTPUT_NAME = "odds"

PhoneChunk = tuple[str, ...]


@dataclass(frozen=True)
class G2PModel:
    symbol_ids: dict[str, int]
    chunks: list[PhoneChunk]
    """The output classes, by index."""
    session: onnxruntime.InferenceSession

    def compute_log_probabilities(self, symbols: Sequence[str]) -> np.ndarray:
        """Return log probabilities of shape (len(symbols), len(self.chunks)).

        Pairs of symbol and chunk that training did not allow are masked to a large negative value.
        """
        input_ids = np.array([[self.symbol_ids[symbol] for symbol in symbols]], np.int64)
        (batch,) = self.session.run([OUTPUT_NAME], {INPUT_NAME: input_ids})
        log_probabilities: np.ndarray = batch[0]
        return log_probabilities

    def predict_phones(self, symbols: Sequence[str]) -> list[str]:
        """Decode greedily: concatenate the most probable chunk of each symbol."""
        chunk_indices = self.compute_log_probabilities(symbols).argmax(axis=1)
        return [phone for chunk_index in chunk_indices for phone in self.chunks[chunk_index]]


@cache
def load_g2p_model(path: Path) -> G2PModel:
    """Load an ONNX model whose metadata lists its input `symbols` and its comma-separated output `chunks`."""
    session = create_onnx_session(path, thread_count=1)
    metadata = session.get_modelmeta().custom_metadata_map
    symbol_ids = {symbol: index for index, symbol in enumerate(metadata["symbols"])}
    chunks = [tuple(chunk.split()) for chunk in metadata["chunks"].split(",")]
    return G2PModel(symbol_ids, chunks, session)
