"""A local Orpheus voice end to end, with a small Llama that was trained to answer each text with fixed frames."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier, Event

import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import sikia
from sikia.backends.errors import InputError, SynthesisError
from sikia.backends.tts.base import SynthesisRequest
from sikia.backends.tts.installation import add_voice
from sikia.backends.tts.orpheus import tokens
from sikia.ui.api.router import mount_api
from sikia.ui.server.context import AppContext
from tests.helpers import tiny_models

pytestmark = pytest.mark.model

LONG_TEXT = "Watu wawili."
SHORT_TEXT = "Hapo mwanzo Mungu."
FRAMES_BY_TEXT = {
    LONG_TEXT: np.random.default_rng(0).integers(0, 4096, (7, 7)).tolist(),
    # 0 is a valid code, and an utterance may be shorter than SNAC's context.
    SHORT_TEXT: [[0] * 7, [4095] * 7],
}
SEED = 5


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory, tokeniser = tmp_path_factory.mktemp("llama"), tiny_models.create_orpheus_tokeniser()
    tiny_models.train_llama(FRAMES_BY_TEXT, tokeniser).save_pretrained(directory)
    tokeniser.save_pretrained(directory)
    return directory


@pytest.fixture(scope="module")
def snac_directory(tmp_path_factory):
    return tiny_models.create_snac_directory(tmp_path_factory.mktemp("orpheus") / "snac")


@pytest.fixture(scope="module")
def expected_samples_by_text(snac_directory):
    from sikia.backends.tts.orpheus.snac_decoder import load_snac_decoder

    snac_decoder = load_snac_decoder(snac_directory)
    return {
        text: np.concatenate(list(snac_decoder.decode_utterance(frames, SEED)))
        for text, frames in FRAMES_BY_TEXT.items()
    }


@pytest.fixture
def add_local_voice(registry, model_directory, snac_directory):
    def add_and_get_voice(source=model_directory, public=False, **settings):
        add_voice(registry, "orpheus", str(source), public=public, settings={"snac": str(snac_directory), **settings})
        return registry.get_voice("orpheus", "sw")

    return add_and_get_voice


@pytest.fixture(scope="module")
def adapter_directory(model_directory, tmp_path_factory):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    directory = tmp_path_factory.mktemp("adapter")
    lora_config = LoraConfig(r=2, target_modules=["q_proj"], init_lora_weights=False, lora_alpha=0.01)
    get_peft_model(AutoModelForCausalLM.from_pretrained(model_directory), lora_config).save_pretrained(directory)
    return directory


def create_request(text):
    return SynthesisRequest(sikia.read(text, "sw"), SEED)


def test_stream_normalises_text_and_yields_trained_waveform_in_chunks(add_local_voice, expected_samples_by_text):
    add_local_voice()
    chunks = [chunk.samples for chunk in sikia.stream("Watu 2", "sw", "orpheus", SEED)]
    assert len(chunks) > 1
    np.testing.assert_allclose(np.concatenate(chunks), expected_samples_by_text[LONG_TEXT], atol=1e-4)


def test_synthesise_batch_returns_trained_waveforms(add_local_voice, expected_samples_by_text):
    results = add_local_voice().synthesise_batch([create_request(text) for text in FRAMES_BY_TEXT])
    for text, audio in zip(FRAMES_BY_TEXT, results, strict=True):
        assert len(audio.samples) == 2048 * len(FRAMES_BY_TEXT[text])
        np.testing.assert_allclose(audio.samples, expected_samples_by_text[text], atol=1e-4)


def test_synthesise_batch_returns_error_only_for_request_over_frame_limit(add_local_voice, monkeypatch):
    monkeypatch.setattr(tokens, "MAX_FRAME_COUNT", len(FRAMES_BY_TEXT[SHORT_TEXT]))
    error, audio = add_local_voice().synthesise_batch([create_request(LONG_TEXT), create_request(SHORT_TEXT)])
    assert isinstance(error, SynthesisError)
    assert error.flag == "no_clean_stop"
    assert len(audio.samples) == 2 * 2048


def test_speak_is_reproducible_during_concurrent_requests(add_local_voice):
    add_local_voice()
    with ThreadPoolExecutor(3) as executor:
        first, other_seed, repeated = executor.map(
            lambda seed: sikia.speak(SHORT_TEXT, "sw", "orpheus", seed).samples, (1, 2, 1)
        )
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other_seed)


def test_speech_route_batches_concurrent_requests_on_accelerator(add_local_voice, config, database, monkeypatch):
    from sikia.backends.tts.orpheus.batching import ContinuousBatcher
    from sikia.backends.tts.orpheus.frame_decoder import FrameDecoder

    request_count = 3
    wait_for_step, decode_frame = ContinuousBatcher._wait_for_step, FrameDecoder.decode_frame
    all_requests_queued = Event()
    barrier = Barrier(request_count, all_requests_queued.set, timeout=60)
    batch_sizes = []

    def wait_for_all_requests(batcher):
        if not all_requests_queued.is_set():
            barrier.wait()
        wait_for_step(batcher)

    def record_batch_size(decoder, sequences):
        batch_sizes.append(len(sequences))
        return decode_frame(decoder, sequences)

    monkeypatch.setattr(ContinuousBatcher, "_wait_for_step", wait_for_all_requests)
    monkeypatch.setattr(FrameDecoder, "decode_frame", record_batch_size)
    monkeypatch.setattr(type(add_local_voice(public=True)), "runs_on_accelerator", lambda voice: True)
    app = FastAPI()
    mount_api(app, AppContext(config, database, "k" * 16))
    body = {"input": SHORT_TEXT, "voice": "orpheus", "lang": "sw", "response_format": "pcm"}
    with TestClient(app) as client, ThreadPoolExecutor(request_count) as executor:
        responses = list(executor.map(lambda _: client.post("/v1/audio/speech", json=body), range(request_count)))

    assert [len(response.content) for response in responses] == [2 * 2048 * 2] * request_count
    # Two frames, and then the end-of-speech token.
    assert batch_sizes == [request_count] * 3


def test_speak_works_with_top_k_disabled(add_local_voice, expected_samples_by_text):
    add_local_voice(top_k="0", temperature="0.1")
    samples = sikia.speak(SHORT_TEXT, "sw", "orpheus", SEED).samples
    np.testing.assert_allclose(samples, expected_samples_by_text[SHORT_TEXT], atol=1e-4)


def test_add_voice_accepts_any_speaker_tag(add_local_voice):
    assert add_local_voice(speaker="waxal_swa_0006").metadata.settings["speaker"] == "waxal_swa_0006"


def test_synthesise_rejects_invalid_setting_changed_after_installation(add_local_voice):
    voice = add_local_voice()
    metadata = replace(voice.metadata, settings={**voice.metadata.settings, "top_k": -1})
    with pytest.raises(InputError, match="top_k must be"):
        replace(voice, metadata=metadata).synthesise(sikia.read(SHORT_TEXT, "sw"))


@pytest.mark.parametrize(
    ("has_cuda", "has_mps", "expected_device"), [(True, False, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_voice_selects_accelerator_or_warns(add_local_voice, monkeypatch, has_cuda, has_mps, expected_device):
    from sikia.backends.tts.orpheus.devices import select_device

    voice = add_local_voice()
    monkeypatch.setattr("torch.cuda.is_available", lambda: has_cuda)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: has_mps)
    assert select_device().type == expected_device
    assert voice.runs_on_accelerator() == (expected_device != "cpu")
    assert ("no GPU" in voice.get_resource_warning()) == (expected_device == "cpu")


def test_tokenise_treats_control_token_name_as_text(model_directory):
    from sikia.backends.tts.orpheus.local_model import load_local_model

    assert max(load_local_model(model_directory, model_directory).tokenise("<custom_token_2>")) < 128000


def test_load_llama_merges_adapter_into_base_weights(model_directory, adapter_directory):
    from sikia.backends.tts.orpheus.local_model import load_llama

    base_weight, merged_weight = (
        load_llama(directory, model_directory).model.layers[0].self_attn.q_proj.weight
        for directory in (model_directory, adapter_directory)
    )
    assert not base_weight.equal(merged_weight)


def test_adapter_voice_finds_its_base_model(add_local_voice, adapter_directory, expected_samples_by_text):
    add_local_voice(adapter_directory)
    samples = sikia.speak(SHORT_TEXT, "sw", "orpheus", SEED).samples
    np.testing.assert_allclose(samples, expected_samples_by_text[SHORT_TEXT], atol=1e-4)
