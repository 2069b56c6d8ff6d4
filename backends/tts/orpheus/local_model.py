"""The Orpheus language model in this process, on a GPU if there is one."""

import threading
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from transformers import AutoModelForCausalLM, AutoTokenizer

from sikia.backends.errors import ModelError, SynthesisError
from sikia.backends.scheduler import check_preemption
from sikia.backends.tts.orpheus.batching import ContinuousBatcher
from sikia.backends.tts.orpheus.devices import select_device
from sikia.backends.tts.orpheus.frame_decoder import FrameDecoder
from sikia.backends.tts.orpheus.snac_decoder import SnacDecoder
from sikia.backends.tts.orpheus.tokens import SamplingParameters


class LocalModel:
    """A `transformers` Llama and its tokeniser, shared by all concurrent requests."""

    def __init__(self, model: Any, tokeniser: Any) -> None:
        self._batcher = ContinuousBatcher(FrameDecoder(model), check_preemption)
        self._tokeniser = tokeniser
        # `encode` reconfigures the Rust tokeniser, which is an error while another thread is using it.
        self._tokeniser_lock = threading.Lock()

    def tokenise(self, text: str) -> list[int]:
        with self._tokeniser_lock:
            return list(self._tokeniser.encode(text, add_special_tokens=False, split_special_tokens=True))

    def generate_audio(
        self,
        prompts: Sequence[list[int]],
        seeds: Sequence[int],
        sampling: SamplingParameters,
        snac_decoder: SnacDecoder,
    ) -> Generator[tuple[int, np.ndarray | SynthesisError]]:
        return self._batcher.generate_audio(prompts, seeds, sampling, snac_decoder)


def load_llama(model_directory: Path, base_directory: Path) -> Any:
    """Load the model in `base_directory`. A different `model_directory` holds a PEFT adapter, which is merged in."""
    if not base_directory.is_dir():
        raise FileNotFoundError(base_directory)  # transformers would take the path for a hub id.
    model, loading_info = cast(
        Any, AutoModelForCausalLM.from_pretrained(base_directory, dtype="auto", output_loading_info=True)
    )
    if missing_keys := loading_info["missing_keys"]:
        raise ModelError(
            f"The checkpoint in {base_directory.name} lacks weights, such as {min(missing_keys)}. Download it again."
        )
    if model_directory == base_directory:
        return model
    from peft import PeftModel

    return PeftModel.from_pretrained(model, model_directory).merge_and_unload()


def load_local_model(model_directory: Path, base_directory: Path) -> LocalModel:
    """Load the weights as `load_llama` does. An adapter's own tokeniser is preferred to its base model's."""
    model = load_llama(model_directory, base_directory).to(select_device())
    has_own_tokeniser = (model_directory / "tokenizer.json").exists()
    return LocalModel(model, AutoTokenizer.from_pretrained(model_directory if has_own_tokeniser else base_directory))
