"""Coqui VITS checkpoints in VoiceLK's layout: config.json and .pth files. The Coqui library is not needed.

The weights are renamed to those of transformers' `VitsModel`, which has the same architecture, and exported from there.
"""

import re
from functools import partial
from pathlib import Path
from typing import Any

from sikia.backends.errors import ModelError
from sikia.backends.tts.base import read_model_config, read_model_json
from sikia.backends.tts.metadata import ModelInfo, VoiceMetadata
from sikia.backends.tts.vits.engine import (
    DEFAULT_DURATION_NOISE_SCALE,
    DEFAULT_NOISE_SCALE,
    VitsCheckpoint,
    VitsEngine,
    intersperse_blank,
    pad_token_ids,
)
from sikia.backends.tts.vits.voicelk_g2p import load_voicelk_lexicon, to_voicelk_symbols

# In order of preference.
CHECKPOINT_PATTERNS = ("best_model.pth", "best_model_*.pth", "checkpoint_*.pth", "*.pth")
# Beside the checkpoint, or where VoiceLK's repository has it.
LEXICON_FILES = ("lexicon.json", "model_engine/lexicon.json")
TRAINING_ONLY_PREFIXES = ("disc.", "posterior_encoder.", "duration_predictor.post_")
DEFAULT_HIDDEN_SIZE = 192
# Coqui's `model_args`, and their names in transformers' `VitsConfig`.
CONFIG_KEY_MAP = {
    "hidden_channels": "hidden_size",
    "hidden_channels_ffn_text_encoder": "ffn_dim",
    "num_heads_text_encoder": "num_attention_heads",
    "num_layers_text_encoder": "num_hidden_layers",
    "kernel_size_text_encoder": "ffn_kernel_size",
    "kernel_size_flow": "wavenet_kernel_size",
    "dilation_rate_flow": "wavenet_dilation_rate",
    "num_layers_flow": "prior_encoder_num_wavenet_layers",
    "resblock_kernel_sizes_decoder": "resblock_kernel_sizes",
    "resblock_dilation_sizes_decoder": "resblock_dilation_sizes",
    "upsample_rates_decoder": "upsample_rates",
    "upsample_initial_channel_decoder": "upsample_initial_channel",
    "upsample_kernel_sizes_decoder": "upsample_kernel_sizes",
}
# Applied in order, these substitutions turn a Coqui state-dict key into the transformers key.
WEIGHT_NAME_SUBSTITUTIONS = {
    r"^text_encoder\.emb\.": "text_encoder.embed_tokens.",
    r"^text_encoder\.proj\.": "text_encoder.project.",
    r"attn_layers\.(\d+)\.conv_o": r"layers.\1.attention.out_proj",
    r"attn_layers\.(\d+)\.conv_([qkv])": r"layers.\1.attention.\2_proj",
    r"attn_layers\.(\d+)": r"layers.\1.attention",
    r"norm_layers_1\.(\d+)": r"layers.\1.layer_norm",
    r"norm_layers_2\.(\d+)": r"layers.\1.final_layer_norm",
    r"ffn_layers\.(\d+)": r"layers.\1.feed_forward",
    r"\.(pre|proj|post)\.": r".conv_\1.",
    r"\.convs\.": ".conv_dds.",
    r"convs_sep": "convs_dilated",
    r"convs_1x1": "convs_pointwise",
    r"\.enc\.": ".wavenet.",
    r"^waveform_decoder": "decoder",
    r"\.ups\.": ".upsampler.",
    r"gamma$": "weight",
    r"beta$": "bias",
    r"translation$": "translate",
}
# The direction tensor of weight normalisation, in torch's current and legacy naming.
_WEIGHT_NORM_DIRECTION = re.compile(r"(parametrizations\.weight\.original1|weight_v)$")


class CoquiEngine(VitsEngine):
    name = "coqui-vits"
    weight_patterns = ("*.pth",)

    def matches(self, path: Path) -> bool:
        return "characters" in read_model_config(path)

    def locate_model(self, path: Path) -> Path:
        return path if path.suffix == ".pth" else super().locate_model(path)

    def read_model_info(self, path: Path) -> ModelInfo:
        return ModelInfo(
            languages=("si", "en"),
            description=f"VoiceLK, a Coqui VITS model ({_find_checkpoint(path).name}).",
            settings={"noise": DEFAULT_NOISE_SCALE, "duration_noise": DEFAULT_DURATION_NOISE_SCALE, "length": 1.0},
            licence="not stated by its authors",
        )

    def load_checkpoint_config(self, metadata: VoiceMetadata) -> VitsCheckpoint:
        checkpoint_path = _find_checkpoint(Path(metadata.path))
        model_directory = checkpoint_path.parent
        config_path = model_directory / "config.json"
        config = read_model_json(config_path)
        symbols = _list_symbols(config)
        vocabulary = {symbol: token_id for token_id, symbol in enumerate(symbols)}

        def to_token_ids(text: str) -> list[int]:
            token_ids = [vocabulary[symbol] for symbol in text]
            if config.get("add_blank", True):
                token_ids = intersperse_blank(token_ids, blank_id=len(symbols) - 1)
            return pad_token_ids(token_ids, vocabulary[" "])

        files = [config_path, checkpoint_path]
        lexicon = {}
        for lexicon_path in (model_directory / name for name in LEXICON_FILES):
            if lexicon_path.exists():
                files.append(lexicon_path)
                lexicon = load_voicelk_lexicon(lexicon_path)
                break
        return VitsCheckpoint(
            files=files,
            sample_rate=config["audio"]["sample_rate"],
            vocabulary=vocabulary,
            to_symbols=partial(to_voicelk_symbols, lexicon=lexicon),
            to_token_ids=to_token_ids,
            convert=partial(_convert, checkpoint_path, config.get("model_args", {}), len(symbols)),
        )


def _find_checkpoint(path: Path) -> Path:
    """Return `path` if it is a file, or else the directory's best model, or else its checkpoint of the highest step."""
    if path.is_file():
        return path
    for pattern in CHECKPOINT_PATTERNS:
        if checkpoint_paths := list(path.glob(pattern)):
            return max(checkpoint_paths, key=_parse_training_step)
    raise FileNotFoundError(path)


def _parse_training_step(checkpoint_path: Path) -> int:
    return int(re.sub("[^0-9]", "", checkpoint_path.stem) or 0)


def _list_symbols(config: dict[str, Any]) -> list[str]:
    """Return the vocabulary in the order of Coqui's `VitsCharacters`. Raise `ModelError` for other kinds of model."""
    characters = config["characters"]
    letters = characters["characters"] + (characters.get("phonemes") or "")
    has_unsupported_option = (
        config.get("use_phonemes")
        or config.get("enable_eos_bos_chars")
        or config.get("model_args", {}).get("use_speaker_embedding")
    )
    has_ipa_characters = str(characters.get("characters_class")).endswith("VitsCharacters") and "ə" in letters
    if has_unsupported_option or not has_ipa_characters:
        raise ModelError(
            "Unsupported Coqui model. Like VoiceLK's, its config.json must use VitsCharacters with IPA characters, "
            "and none of use_phonemes, enable_eos_bos_chars and use_speaker_embedding."
        )
    return [characters["pad"], *characters["punctuations"], *letters, "<BLNK>"]


class _PickleStub:
    """Replaces every non-tensor class in a checkpoint during unpickling, so that no pickled code runs."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


def _convert(checkpoint_path: Path, model_args: dict[str, Any], symbol_count: int, output_directory: Path) -> None:
    import torch
    from transformers import VitsConfig, VitsModel

    from sikia.backends.tts.vits.torch_export import export_vits_model, remove_weight_norm

    stubs = [(_PickleStub, name) for name in torch.serialization.get_unsafe_globals_in_checkpoint(checkpoint_path)]
    with torch.serialization.safe_globals(stubs):  # type: ignore[arg-type]
        state_dict = torch.load(checkpoint_path, "cpu", weights_only=True, mmap=True)["model"]
    embedding_count = len(state_dict["text_encoder.emb.weight"])
    if embedding_count != symbol_count:
        raise ModelError(
            f"config.json lists {symbol_count} symbols, but {checkpoint_path.name} has {embedding_count} embeddings. "
            "Use the config.json of the same training run."
        )

    options = {key: model_args[coqui_key] for coqui_key, key in CONFIG_KEY_MAP.items() if coqui_key in model_args}
    flow_size = options.get("hidden_size", DEFAULT_HIDDEN_SIZE)
    model = remove_weight_norm(VitsModel(VitsConfig(vocab_size=symbol_count, flow_size=flow_size, **options)))
    load_result = model.load_state_dict(_to_transformers_state_dict(state_dict), strict=False)
    if missing_keys := [key for key in load_result.missing_keys if not key.startswith(TRAINING_ONLY_PREFIXES)]:
        raise ModelError(f"{checkpoint_path.name} does not match the VITS architecture: {missing_keys[0]} is missing.")
    export_vits_model(model, output_directory)


def _to_transformers_state_dict(coqui_state_dict: dict[str, Any]) -> dict[str, Any]:
    """Rename the inference weights, and fold weight normalisation into them."""
    state_dict = {}
    for name, weight in coqui_state_dict.items():
        if name.startswith(TRAINING_ONLY_PREFIXES):
            continue
        if match := _WEIGHT_NORM_DIRECTION.search(name):
            magnitude = coqui_state_dict[name.replace("original1", "original0").replace("weight_v", "weight_g")]
            weight = magnitude * weight / weight.norm(dim=(1, 2), keepdim=True)
            name = name[: match.start()] + "weight"
        for pattern, replacement in WEIGHT_NAME_SUBSTITUTIONS.items():
            name = re.sub(pattern, replacement, name)
        # The attention projections are 1x1 convolutions in Coqui, and linear layers in transformers.
        is_attention_projection = name.endswith("_proj.weight") and ".attention." in name
        state_dict[name] = weight[..., 0] if is_attention_projection else weight
    return state_dict
