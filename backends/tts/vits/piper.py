"""Piper voices: an .onnx model with its .onnx.json configuration beside it."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from sikia.backends.errors import InputError
from sikia.backends.tts.base import read_model_json
from sikia.backends.tts.metadata import ModelInfo, VoiceMetadata
from sikia.backends.tts.vits.engine import VitsCheckpoint, VitsEngine, intersperse_blank
from sikia.backends.tts.vits.piper_g2p import to_espeak_symbols, to_piper_graphemes

PIPER_VOICES_REPO = "rhasspy/piper-voices"
BOS_SYMBOL = "^"
EOS_SYMBOL = "$"
PAD_SYMBOL = "_"
MAX_LISTED_SPEAKER_COUNT = 20
_VOICE_NAME = re.compile(
    r"(?P<locale>(?P<family>[a-z]{2,3})_[A-Z]{2})-(?P<name>\w+)-(?P<quality>x_low|low|medium|high)"
)


def get_piper_hub_source(voice_name: str) -> str | None:
    """Return the hub source of a voice name such as en_US-ljspeech-medium, or None for a name of another form."""
    if match := _VOICE_NAME.fullmatch(voice_name):
        return "/".join([PIPER_VOICES_REPO, *match.group("family", "locale", "name", "quality"), f"{voice_name}.onnx"])
    return None


class PiperEngine(VitsEngine):
    name = "piper"
    weight_patterns = ("*.onnx",)

    def matches(self, path: Path) -> bool:
        return path.suffix == ".onnx" or any(path.glob("*.onnx.json"))

    def locate_model(self, path: Path) -> Path:
        if path.suffix == ".onnx":
            return path
        model_paths = [model_path for model_path in path.glob("*.onnx") if _get_config_path(model_path).exists()]
        if not model_paths:
            raise InputError(f"{path.name} holds a Piper .onnx.json file, but not its .onnx model.")
        if len(model_paths) > 1:
            raise InputError(f"{path.name} holds several Piper voices. Give the path of one .onnx file.")
        return model_paths[0]

    def read_model_info(self, path: Path) -> ModelInfo:
        config = read_model_json(_get_config_path(path))
        scales = config["inference"]
        lang = config.get("language", {}).get("family") or config["espeak"]["voice"][:2]
        settings = {
            "noise": scales["noise_scale"],
            "duration_noise": scales["noise_w"],
            "length": scales["length_scale"],
        }
        if config.get("num_speakers", 1) > 1:
            settings["speaker"] = next(iter(config.get("speaker_id_map") or ["0"]))
        return ModelInfo(languages=(lang,), description=f"Piper, {path.stem}.", settings=settings)

    def load_checkpoint_config(self, metadata: VoiceMetadata) -> VitsCheckpoint:
        model_path = Path(metadata.path)
        config_path = _get_config_path(model_path)
        config = read_model_json(config_path)
        settings = metadata.settings
        speaker_id = _resolve_speaker_id(config, str(settings["speaker"])) if "speaker" in settings else 0
        vocabulary = {symbol: token_ids[0] for symbol, token_ids in config["phoneme_id_map"].items()}

        def to_token_ids(symbols: str) -> list[int]:
            token_ids = intersperse_blank([vocabulary[symbol] for symbol in symbols], vocabulary[PAD_SYMBOL])
            return [vocabulary[BOS_SYMBOL], *token_ids, vocabulary[EOS_SYMBOL]]

        expects_graphemes = config.get("phoneme_type") == "text"
        return VitsCheckpoint(
            files=[model_path, config_path],
            sample_rate=config["audio"]["sample_rate"],
            vocabulary=vocabulary,
            to_symbols=to_piper_graphemes
            if expects_graphemes
            else partial(to_espeak_symbols, config["espeak"]["voice"]),
            to_token_ids=to_token_ids,
            convert=partial(_convert, model_path, speaker_id),
            speaker_id=speaker_id,
        )


def _get_config_path(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.name}.json")


def _resolve_speaker_id(config: dict[str, Any], speaker: str) -> int:
    """Look `speaker` up as a name in the model's speaker map, or else as a numeric id."""
    speaker_ids = config.get("speaker_id_map") or {}
    speaker_count = config.get("num_speakers", 1)
    if speaker in speaker_ids:
        return int(speaker_ids[speaker])
    if speaker.isdecimal() and int(speaker) < speaker_count:
        return int(speaker)
    speaker_names = list(speaker_ids)[:MAX_LISTED_SPEAKER_COUNT]
    name_hint = f" or a name such as {', '.join(speaker_names)}" if speaker_names else ""
    raise InputError(f"speaker must be an id in [0, {speaker_count - 1}]{name_hint}, got {speaker!r}.")


def _convert(model_path: Path, speaker_id: int, output_directory: Path) -> None:
    # Imported here, because only a cache miss needs the `onnx` package.
    from sikia.backends.tts.vits.piper_conversion import convert_piper_model

    convert_piper_model(model_path, speaker_id, output_directory)
