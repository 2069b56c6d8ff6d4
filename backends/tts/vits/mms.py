"""VITS models in the transformers layout, such as Meta's MMS-TTS."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from sikia.backends.errors import ModelError
from sikia.backends.text.swahili.g2p import to_swahili_spelling
from sikia.backends.text.types import SpeechUnit, Word, join_units
from sikia.backends.tts.base import read_model_config, read_model_json, reject_ipa_input
from sikia.backends.tts.metadata import ModelInfo, VoiceMetadata
from sikia.backends.tts.phone_mapping import adapt_loanword
from sikia.backends.tts.vits.engine import (
    DEFAULT_DURATION_NOISE_SCALE,
    DEFAULT_NOISE_SCALE,
    VitsCheckpoint,
    VitsEngine,
    intersperse_blank,
    pad_token_ids,
)

LANG_BY_ISO_639_3 = {"swh": "sw", "swc": "sw", "swa": "sw", "sin": "si", "eng": "en"}
BLANK_TOKEN_ID = 0
DEFAULT_SAMPLE_RATE = 16_000


class TransformersVitsEngine(VitsEngine):
    name = "transformers-vits"
    weight_patterns = ("*.safetensors",)

    def matches(self, path: Path) -> bool:
        return read_model_config(path).get("model_type") == "vits"

    def read_model_info(self, path: Path) -> ModelInfo:
        config = read_model_json(path / "config.json")
        language = read_model_json(path / "tokenizer_config.json").get("language") or "eng"
        return ModelInfo(
            languages=(LANG_BY_ISO_639_3.get(language, language),),
            description="A transformers VITS model.",
            settings={
                "noise": config.get("noise_scale", DEFAULT_NOISE_SCALE),
                "duration_noise": config.get("noise_scale_duration", DEFAULT_DURATION_NOISE_SCALE),
                "length": 1 / config.get("speaking_rate", 1.0),
            },
        )

    def load_checkpoint_config(self, metadata: VoiceMetadata) -> VitsCheckpoint:
        model_directory = Path(metadata.path)
        config_path = model_directory / "config.json"
        tokeniser_config = read_model_json(model_directory / "tokenizer_config.json")
        vocabulary = read_model_json(model_directory / "vocab.json")
        if tokeniser_config.get("is_uroman"):
            raise ModelError(
                "Models that need uroman romanisation (is_uroman in tokenizer_config.json) are not supported. "
                "Choose a model that takes its language's own script."
            )

        def to_token_ids(symbols: str) -> list[int]:
            token_ids = [vocabulary[symbol] for symbol in symbols.strip()]
            if tokeniser_config.get("add_blank", True):
                token_ids = intersperse_blank(token_ids, BLANK_TOKEN_ID)
            return pad_token_ids(token_ids, BLANK_TOKEN_ID)

        expects_ipa = tokeniser_config.get("phonemize", True)
        return VitsCheckpoint(
            files=[
                config_path,
                *sorted(model_directory.glob("*.safetensors")),
                *sorted(model_directory.glob("pytorch_model*.bin")),
            ],
            sample_rate=read_model_json(config_path).get("sampling_rate", DEFAULT_SAMPLE_RATE),
            vocabulary=vocabulary,
            to_symbols=_to_ipa if expects_ipa else partial(_to_graphemes, lang=metadata.languages[0]),
            to_token_ids=to_token_ids,
            convert=partial(_convert, model_directory),
        )


def _to_ipa(units: Sequence[SpeechUnit]) -> str:
    return join_units(units, "ipa")


def _to_graphemes(units: Sequence[SpeechUnit], lang: str) -> str:
    reject_ipa_input(units)
    respelt_units = [_respell_word(unit, lang) if isinstance(unit, Word) else unit for unit in units]
    return join_units(respelt_units, "text").lower()


def _respell_word(word: Word, lang: str) -> Word:
    """Spell a loanword or a user's pronunciation from its phones, which Swahili's phonemic orthography allows."""
    word = adapt_loanword(word, lang)
    return replace(word, text=to_swahili_spelling(word)) if word.has_explicit_phones and word.lang == "sw" else word


def _convert(model_directory: Path, output_directory: Path) -> None:
    from transformers import VitsModel

    from sikia.backends.tts.vits.torch_export import export_vits_model, remove_weight_norm

    model, loading_info = cast(Any, VitsModel.from_pretrained(model_directory, output_loading_info=True))
    # transformers initialises missing weights randomly and raises no error. Inference does not use the posterior.
    missing_keys = [
        key for key in loading_info["missing_keys"] if "post_" not in key and not key.startswith("posterior")
    ]
    if missing_keys:
        raise ModelError(
            f"The model in {model_directory.name} is missing weights, such as {min(missing_keys)}. Download it again."
        )
    export_vits_model(remove_weight_norm(model.float()), output_directory)
