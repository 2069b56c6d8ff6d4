"""The built-in voices: Kokoro-82M, conditioned on style vectors that ship in the package."""

import json
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from sikia.backends.audio import Audio, Samples
from sikia.backends.config import ModelConfig
from sikia.backends.errors import InputError, ModelError, SikiaError
from sikia.backends.models.conversion_cache import convert_and_cache_model
from sikia.backends.models.hub import HubModel
from sikia.backends.models.runtime import cache_model, is_out_of_memory_error
from sikia.backends.text.chunking import split_into_chunks
from sikia.backends.text.types import Pause, PhonemisedText, SpeechUnit
from sikia.backends.tts.base import SynthesisRequest, Voice, get_pause_duration_s
from sikia.backends.tts.kokoro import f0_predictor
from sikia.backends.tts.kokoro.model import (
    ADAIN_PREDICTOR_PATH,
    SAMPLE_RATE,
    SAMPLES_PER_STEP,
    FirstStageOutput,
    KokoroModel,
)
from sikia.backends.tts.kokoro.symbols import get_phone_token_spans, to_kokoro_symbols
from sikia.backends.tts.metadata import VoiceMetadata
from sikia.backends.tts.phone_mapping import SymbolMapper

GRAPH_FILE = "onnx/model.onnx"
TOKENISER_FILE = "tokenizer.json"
KOKORO_MODEL = HubModel(
    title="The Kokoro voice",
    repo="onnx-community/Kokoro-82M-v1.0-ONNX",
    files=(GRAPH_FILE, TOKENISER_FILE),
    size_mb=326,
)
STYLES_PATH = Path(__file__).with_name("assets") / "styles.npz"

BOUNDARY_TOKEN_ID = 0
# The model's context length, without the two boundary tokens.
MAX_SYMBOL_COUNT = 510
# The speaking rate rises as the input nears the context length, so text is split well below it.
MAX_SEGMENT_SYMBOL_COUNT = 250
# The first vocoder stage needs a complete segment before any audio can play. To limit that latency, a first sentence
# longer than this is split at a pause, if it has one.
FIRST_SEGMENT_SYMBOL_COUNT = 90
FADE_DURATION_S = 0.005
# At its default rate, the model speaks Swahili's open syllables too fast.
SWAHILI_SPEAKING_RATE = 0.87


class KokoroVoice(Voice):
    is_stochastic = False

    def load(self) -> None:
        load_kokoro_model(self.config)

    def list_model_files(self) -> list[Path]:
        graph_path = KOKORO_MODEL.get_file_path(GRAPH_FILE, self.config)
        return [graph_path, STYLES_PATH, ADAIN_PREDICTOR_PATH, f0_predictor.F0_MODEL_PATH]

    def to_model_symbols(self, phonemised_text: PhonemisedText) -> str:
        return to_kokoro_symbols(phonemised_text.units)

    def get_symbol_substitutions(self, phonemised_text: PhonemisedText) -> dict[str, str]:
        mapper = SymbolMapper(_load_vocabulary(self.config), self.metadata.name)
        mapper.map_symbols(to_kokoro_symbols(phonemised_text.units))
        return mapper.substitutions

    def generate_chunks(self, request: SynthesisRequest) -> Iterator[Audio]:
        model = load_kokoro_model(self.config)
        for segment_index, (first_stage, pause_s) in enumerate(self.encode_segments(request)):
            total_sample_count = len(first_stage.speech_steps) * SAMPLES_PER_STEP
            sample_count = 0
            for samples in model.stream_waveform(first_stage, low_latency=segment_index == 0):
                audio = Audio(samples, SAMPLE_RATE).soft_clip()
                if sample_count == 0:
                    audio = audio.apply_fade(FADE_DURATION_S, 0)
                sample_count += len(samples)
                if sample_count == total_sample_count:
                    audio = audio.apply_fade(0, FADE_DURATION_S).pad_silence(0, pause_s)
                yield audio

    def encode_segments(self, request: SynthesisRequest) -> Iterator[tuple[FirstStageOutput, float]]:
        """Split the text into segments, and yield each one's first-stage output and following pause in seconds."""
        text = request.phonemised_text
        model = load_kokoro_model(self.config)
        mapper = SymbolMapper(_load_vocabulary(self.config), self.metadata.name)
        is_swahili = text.lang == "sw" and all(token.semiotic_class != "ipa" for token in text.tokens)
        speed = request.speed * (SWAHILI_SPEAKING_RATE if is_swahili else 1)
        for units in split_into_chunks(
            text.units, _count_symbols, MAX_SEGMENT_SYMBOL_COUNT, FIRST_SEGMENT_SYMBOL_COUNT
        ):
            symbols = mapper.map_symbols(to_kokoro_symbols(units))
            if not isinstance(units[-1], Pause):
                symbols += "."  # Without final punctuation, the model truncates the last phone.
            style = get_style_vector(self.metadata.name, text.lang, len(symbols))
            prosody = model.predict_prosody(*build_kokoro_inputs(symbols, style, speed, self.config))
            # The training data of the F0 predictor has no questions.
            if is_swahili and units[-1].text != "?":
                prosody = f0_predictor.apply_swahili_f0(prosody, units, get_phone_token_spans(units))
            yield model.run_first_stage(prosody), get_pause_duration_s(units) / request.speed


def build_kokoro_inputs(symbols: str, style: Samples, speed: float, config: ModelConfig) -> list[np.ndarray]:
    """Return the inputs of the stock ONNX model: token ids [1, len(symbols) + 2], style [1, 256] and speed [1]."""
    if len(symbols) > MAX_SYMBOL_COUNT:
        raise InputError("One word is too long to say. Break it up with spaces.")
    vocabulary = _load_vocabulary(config)
    token_ids = [BOUNDARY_TOKEN_ID, *(vocabulary[symbol] for symbol in symbols), BOUNDARY_TOKEN_ID]
    return [np.array([token_ids], np.int64), style[None], np.array([speed], np.float32)]


def get_style_vector(voice_name: str, lang: str, symbol_count: int) -> Samples:
    """Return the style vector [256] for an utterance of `symbol_count` symbols.

    Kokoro's style varies smoothly with the utterance length, so it is interpolated between a few stored lengths.
    """
    styles = _load_styles()
    lengths = styles["lengths"]
    vectors = styles[f"{voice_name}.{lang}"]
    position = float(np.interp(symbol_count, lengths, np.arange(len(lengths))))
    index = min(int(position), len(lengths) - 2)
    style: Samples = (vectors[index] + (position - index) * (vectors[index + 1] - vectors[index])).astype(np.float32)
    return style


@cache_model
def load_kokoro_model(config: ModelConfig) -> KokoroModel:
    """Download, convert and load Kokoro, once per process and `config`."""
    graph_path = KOKORO_MODEL.get_file_path(GRAPH_FILE, config)
    try:
        model_directory = convert_and_cache_model("kokoro-parts", [graph_path], partial(_convert, graph_path), config)
        return KokoroModel(model_directory, config)
    except SikiaError, OSError:
        raise
    except Exception as error:  # The errors of ONNX Runtime share no base class.
        if is_out_of_memory_error(error):
            raise ModelError(f"{KOKORO_MODEL.title} cannot load: out of memory. Close other programs.") from error
        raise KOKORO_MODEL.build_corruption_error() from error


def _convert(graph_path: Path, output_directory: Path) -> None:
    # Imported here, because only a cache miss needs the `onnx` package.
    from sikia.backends.tts.kokoro.conversion import convert_kokoro_model

    convert_kokoro_model(graph_path, output_directory)


def _count_symbols(unit: SpeechUnit) -> int:
    """Count the symbols of `unit`, plus one for the space after it."""
    return len(to_kokoro_symbols([unit])) + 1


@cache
def _load_styles() -> dict[str, Samples]:
    return dict(np.load(STYLES_PATH))


@cache
def _load_vocabulary(config: ModelConfig) -> dict[str, int]:
    tokeniser_path = KOKORO_MODEL.get_file_path(TOKENISER_FILE, config)
    try:
        return dict(json.loads(tokeniser_path.read_text(encoding="utf-8"))["model"]["vocab"])
    except ValueError as error:
        raise KOKORO_MODEL.build_corruption_error() from error


def _build_metadata(name: str, languages: tuple[str, ...], description: str) -> VoiceMetadata:
    return VoiceMetadata(
        name, languages, engine="kokoro", licence="Apache-2.0", about=description, source=KOKORO_MODEL.repo
    )


_ACCENT_NOTICE = (
    "Not a native accent: the model never heard Swahili or Sinhala. Its Swahili melody is from native readers."
)
ENGLISH_VOICE = _build_metadata("kokoro-english", ("en",), "Kokoro-82M, female, American English.")
BUILT_IN_VOICES = (
    _build_metadata("kokoro-female", ("sw", "si"), f"Kokoro-82M, female. {_ACCENT_NOTICE}"),
    _build_metadata("kokoro-male", ("sw", "si"), f"Kokoro-82M, male. {_ACCENT_NOTICE}"),
    ENGLISH_VOICE,
)
