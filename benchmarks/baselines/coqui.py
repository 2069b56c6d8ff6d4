"""The coqui-tts baseline: a VITS model of VoiceLK's architecture, with random weights.

Run it in a separate environment that has Sikia, `coqui-tts` and `six`:

    python -m benchmarks.baselines.coqui create MODEL_DIRECTORY [small]
    python -m benchmarks.baselines.coqui serve MODEL_DIRECTORY

`create` writes a model and its noise-free output; `small` makes it the test fixture. `serve` synthesises each line of
IPA on standard input, and prints the duration of the audio as JSON.
"""

import json
import sys
import time
from importlib.machinery import ModuleSpec
from pathlib import Path
from unittest.mock import MagicMock

# The load time includes the imports below.
START_TIME = time.perf_counter()
# Coqui imports these two packages, although VITS uses neither. Their PyPI builds fail to import with a CPU-only torch.
for package_name in ("torchaudio", "torchcodec"):
    sys.modules[package_name] = MagicMock(__spec__=ModuleSpec(package_name, None), __version__="2.13.0")

import numpy as np  # noqa: E402
import torch  # noqa: E402
from TTS.tts.configs.shared_configs import CharactersConfig  # noqa: E402
from TTS.tts.configs.vits_config import VitsConfig  # noqa: E402
from TTS.tts.models.vits import Vits, VitsArgs  # noqa: E402

IPA_CHARACTERS = "abdefghijklmnoprstuvwzæðŋɑɔɖəɛɪɭɲɳʃʈʊʋʌʒˈˌː\u032aθ"
# The input of expected.npy.
REFERENCE_IPA = "mamə karənəʋaː ."
SMALL_MODEL_ARGS = {
    "num_layers_text_encoder": 2,
    "num_layers_flow": 2,
    "num_layers_posterior_encoder": 1,
    "upsample_initial_channel_decoder": 32,
}


def synthesise_ipa(model: Vits, ipa: str) -> np.ndarray:
    token_ids = torch.tensor([model.tokenizer.text_to_ids(ipa)])
    return model.inference(token_ids)["model_outputs"].numpy().ravel()


def create_model(model_directory: Path, is_small: bool) -> None:
    from tests.helpers.tiny_models import generate_coqui_weights

    characters = CharactersConfig(
        "TTS.tts.models.vits.VitsCharacters",
        pad="<PAD>",
        blank="<BLNK>",
        characters=IPA_CHARACTERS,
        punctuations="!\"',.? ",
    )
    model_args = VitsArgs(init_discriminator=not is_small, **(SMALL_MODEL_ARGS if is_small else {}))
    config = VitsConfig(model_args=model_args, characters=characters, text_cleaner="basic_cleaners")
    model = Vits(config).eval()
    shapes = {name: list(weight.shape) for name, weight in model.state_dict().items()}
    model.load_state_dict(generate_coqui_weights(shapes))

    model_directory.mkdir(parents=True, exist_ok=True)
    config.save_json(model_directory / "config.json")
    if is_small:  # The tests regenerate the weights from their names and shapes.
        (model_directory / "shapes.json").write_text(json.dumps(shapes, separators=(",", ":")))
    else:
        torch.save({"model": model.state_dict(), "step": 295537, "epoch": 1}, model_directory / "best_model.pth")
    model.inference_noise_scale = model.inference_noise_scale_dp = 0
    np.save(model_directory / "expected.npy", synthesise_ipa(model, REFERENCE_IPA))


def serve_model(model_directory: Path) -> None:
    from sikia.backends.evaluation.latency import get_peak_memory_mb

    config = VitsConfig()
    config.load_json(model_directory / "config.json")
    model = Vits(config)
    model.load_checkpoint(config, model_directory / "best_model.pth", eval=True)
    model.inference_noise_scale_dp = 0.8
    load_s = time.perf_counter() - START_TIME
    for line in sys.stdin:
        duration_s = len(synthesise_ipa(model, line.strip())) / config.audio.sample_rate
        response = {"duration_s": duration_s, "load_s": load_s, "peak_memory_mb": get_peak_memory_mb()}
        print(json.dumps(response), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "create":
        create_model(Path(sys.argv[2]), is_small="small" in sys.argv[3:])
    else:
        serve_model(Path(sys.argv[2]))
