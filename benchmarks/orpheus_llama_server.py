"""Check Orpheus against a real llama.cpp server, with a small Llama that was trained to emit fixed frames.

    python -m benchmarks.orpheus_llama_server PATH_TO_LLAMA_SERVER

It needs the `gguf` package.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gguf
import httpx
import numpy as np

import sikia
from sikia.backends.config import Config
from sikia.backends.tts.installation import add_voice
from sikia.backends.tts.orpheus import tokens
from sikia.backends.tts.orpheus.remote_model import InferenceServer, connect_to_model
from sikia.backends.tts.orpheus.snac_decoder import load_snac_decoder
from sikia.backends.tts.registry import VoiceRegistry
from tests.helpers import tiny_models
from tests.helpers.server_process import find_free_port

API_KEY = "secret"
CONTEXT_LENGTH = 256
STARTUP_DELAY_S = 5
FIRST_CUSTOM_TOKEN_ID = 128_256


def write_gguf(model: Any, tokeniser: Any, output_path: Path) -> None:
    """Convert a `transformers` Llama and its byte-level tokeniser to llama.cpp's format."""
    config = model.config
    writer = gguf.GGUFWriter(output_path, "llama")
    writer.add_context_length(4096)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)

    token_ids = range(config.vocab_size)
    control_ids = range(tokens.BEGIN_OF_TEXT_ID, tokens.FIRST_AUDIO_TOKEN_ID)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(
        [
            tokeniser.convert_ids_to_tokens(token_id) or f"<custom_token_{token_id - FIRST_CUSTOM_TOKEN_ID}>"
            for token_id in token_ids
        ]
    )
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token_id in control_ids else gguf.TokenType.NORMAL for token_id in token_ids]
    )
    writer.add_token_merges(["ĉ ĉ"])
    writer.add_bos_token_id(tokens.BEGIN_OF_TEXT_ID)
    writer.add_eos_token_id(tokens.END_OF_SPEECH_ID)

    tensor_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach().numpy()
        # llama.cpp's RoPE rotates adjacent pairs of channels, whereas transformers' rotates the two halves.
        if "q_proj" in name or "k_proj" in name:
            weight = weight.reshape(-1, 2, config.head_dim // 2, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        writer.add_tensor(tensor_names.get_name(name, (".weight",)), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def run_llama_server(executable: Path, model_path: Path) -> Generator[str]:
    """Yield the base URL of a server for `model_path`."""
    port = find_free_port()
    command = [executable, "-m", model_path, "--host", "127.0.0.1", "--port", str(port), "--api-key", API_KEY]
    command += ["--ctx-size", str(CONTEXT_LENGTH), "--parallel", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(STARTUP_DELAY_S)
            base_url = f"http://127.0.0.1:{port}"
            httpx.get(f"{base_url}/health").raise_for_status()
            yield base_url
        finally:
            process.kill()


def check_server(executable: Path, work_directory: Path) -> None:
    frames = np.random.default_rng(0).integers(0, tokens.CODEBOOK_SIZE, (6, tokens.SLOT_COUNT)).tolist()
    tokeniser = tiny_models.create_orpheus_tokeniser()
    model_path = work_directory / "tiny.gguf"
    write_gguf(tiny_models.train_llama({"Watu wawili.": frames}, tokeniser), tokeniser, model_path)
    snac_directory = tiny_models.create_snac_directory(work_directory / "snac")
    expected_samples = np.concatenate(list(load_snac_decoder(snac_directory).decode_utterance(frames, seed=0)))

    with run_llama_server(executable, model_path) as base_url:
        registry = VoiceRegistry(Config.from_environment())
        add_voice(registry, "served", f"{base_url}/v1", settings={"snac": str(snac_directory), "api_key": API_KEY})
        samples = sikia.speak("Watu 2", "sw", "served", seed=0).samples
        print(f"Maximum error against the trained waveform: {np.abs(samples - expected_samples).max():.0e}")
        voice = registry.get_voice("served", "sw")
        print(f"The weights hash is repeatable: {voice.hash_weights() == voice.hash_weights()}")

        # After this prompt, the context has room for one frame.
        prompt_ids = tokens.build_prompt([5] * 243)
        remote_model = connect_to_model(InferenceServer(base_url, 60, API_KEY), "")
        print(f"With a full context: {remote_model.generate_frames(prompt_ids, 0, tokens.SamplingParameters())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("executable", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work_directory:
        os.environ["SIKIA_DATA"] = work_directory
        check_server(arguments.executable, Path(work_directory))


if __name__ == "__main__":
    main()
