"""Orpheus on a mock server, whose response fields are those in the source of vLLM and llama.cpp."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import sikia
from sikia.backends.errors import ModelError, SynthesisError
from sikia.backends.tts.installation import add_voice
from sikia.backends.tts.orpheus.remote_model import InferenceServer, connect_to_model
from sikia.backends.tts.orpheus.tokens import SamplingParameters, build_prompt
from tests.helpers import tiny_models

FRAMES = [tuple(frame) for frame in np.random.default_rng(0).integers(0, 4096, (3, 7)).tolist()]
VALID_IDS = [*tiny_models.frames_to_token_ids(FRAMES), 128258]
WRONG_SLOT_IDS = [VALID_IDS[1], *VALID_IDS[1:]]
ADAPTER_ENTRY = {"id": "swa06", "root": "/adapter", "parent": "orpheus"}


class MockRequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connection_count += 1

    def do_GET(self):
        if self.path != "/v1/models":
            self.send_error(404)
        elif self.headers.get("Authorization") != self.server.authorization:
            self.send_error(401)
        else:
            self.send_json({"data": [{"owned_by": self.server.backend, **model} for model in self.server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tokenize":
            self.send_json({"tokens": [7, 8]})
            return
        self.server.requests.append(body)
        if not self.server.responses:
            return  # The connection stays open, and the client times out.
        token_ids = self.server.responses.pop(0)
        if self.path == "/completion":
            self.send_json({"tokens": token_ids, **self.server.stop_fields})
        else:
            self.send_json({"choices": [{"token_ids": token_ids, "finish_reason": "stop"}]})

    def send_json(self, content):
        body = json.dumps(content).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_): ...


class MockInferenceServer(ThreadingHTTPServer):
    """Answers each completion request with the next list of token ids in `responses`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.backend = "vllm"
        self.models = [{"id": "orpheus", "root": "/orpheus", "parent": None}]
        self.authorization = None
        self.stop_fields = {"stop_type": "eos", "truncated": False}
        self.responses = []
        self.requests = []
        self.connection_count = 0


@pytest.fixture
def server():
    with MockInferenceServer() as mock_server:
        threading.Thread(target=mock_server.serve_forever, args=[0.01], daemon=True).start()
        yield mock_server
        mock_server.shutdown()


@pytest.fixture(scope="module")
def snac_directory(tmp_path_factory):
    return tiny_models.create_snac_directory(tmp_path_factory.mktemp("orpheus") / "snac")


@pytest.fixture
def add_remote_voice(registry, server, snac_directory):
    def add_and_get_voice(**settings):
        add_voice(registry, "orpheus", f"{server.url}/v1", settings={"snac": str(snac_directory), **settings})
        return registry.get_voice("orpheus", "sw")

    return add_and_get_voice


def connect(server, requested_name=""):
    return connect_to_model(InferenceServer(server.url, timeout_s=60), requested_name)


def generate_frames(server):
    return connect(server).generate_frames(build_prompt([7, 8]), 0, SamplingParameters())


@pytest.mark.parametrize("backend", ["vllm", "llamacpp"])
def test_generate_frames_retries_grammar_error_with_new_seed(server, backend):
    server.backend, server.responses = backend, [WRONG_SLOT_IDS, VALID_IDS]
    assert generate_frames(server) == FRAMES
    assert len({request["seed"] for request in server.requests}) == 2


def test_generate_frames_returns_grammar_error_after_three_attempts(server):
    server.responses = [VALID_IDS[1:], ["x"] * 7, [], VALID_IDS]
    error = generate_frames(server)
    assert error.flag == "grammar"
    assert "not whole frames" in str(error)


@pytest.mark.parametrize(
    "stop_fields", [{"stop_type": "limit", "truncated": False}, {"stop_type": "eos", "truncated": True}]
)
def test_generate_frames_rejects_truncated_llama_cpp_response(server, stop_fields):
    server.backend, server.stop_fields, server.responses = "llamacpp", stop_fields, [VALID_IDS[:14]]
    error = generate_frames(server)
    assert error.flag == "no_clean_stop"
    assert "cut off" in str(error)


def test_request_json_reports_timeout(server):
    with pytest.raises(ModelError, match=r"did not respond within timeout_s=0\.1"):
        InferenceServer(server.url, timeout_s=0.1).request_json("/v1/completions", {"prompt": [7]}, "choices")


def test_requests_share_one_connection(server):
    for _ in range(3):
        connect(server).tokenise("Watu")
    assert server.connection_count == 1


def test_connect_reports_missing_api_key(server):
    server.authorization = "Bearer secretzq"
    with pytest.raises(ModelError, match="requires an API key"):
        connect(server)


@pytest.mark.parametrize("requested_name", ["", "unknown"])
def test_connect_lists_models_when_selection_is_ambiguous_or_unknown(server, requested_name):
    server.models += [ADAPTER_ENTRY, {"id": "swa07", "root": "/later", "parent": "orpheus"}]
    with pytest.raises(ModelError, match="orpheus, swa06, swa07"):
        connect(server, requested_name)


def test_probe_identity_keeps_format_that_stored_hashes_depend_on(server):
    server.responses = [VALID_IDS]
    assert connect(server).probe_identity() == ("orpheus", "['/orpheus', None, None]", VALID_IDS[:14])


@pytest.mark.model
@pytest.mark.parametrize(("backend", "penalty_field"), [("vllm", "repetition_penalty"), ("llamacpp", "repeat_penalty")])
def test_remote_voice_sends_prompt_and_sampling_of_model_card(server, add_remote_voice, backend, penalty_field):
    server.backend, server.responses = backend, [VALID_IDS]
    add_remote_voice()
    sikia.speak("Watu", "sw", "orpheus")
    (request,) = server.requests
    assert request["prompt"] == [128259, 128000, 7, 8, 128009, 128260, 128261, 128257]
    assert (request["temperature"], request["top_p"], request[penalty_field]) == (0.4, 0.95, 1.1)


@pytest.mark.model
def test_remote_voice_decodes_frames_of_response(server, add_remote_voice, snac_directory):
    from sikia.backends.tts.orpheus.snac_decoder import load_snac_decoder

    server.responses = [VALID_IDS]
    add_remote_voice()
    expected_samples = np.concatenate(list(load_snac_decoder(snac_directory).decode_utterance(FRAMES, 5)))
    np.testing.assert_allclose(sikia.speak("Watu", "sw", "orpheus", seed=5).samples, expected_samples, atol=1e-4)


@pytest.mark.model
def test_remote_voice_raises_grammar_error(server, add_remote_voice):
    server.responses = [WRONG_SLOT_IDS] * 3
    add_remote_voice()
    with pytest.raises(SynthesisError, match="not whole frames"):
        sikia.speak("Watu", "sw", "orpheus")


@pytest.mark.model
def test_remote_voice_applies_timeout_setting(server, add_remote_voice):
    add_remote_voice(timeout_s="1")
    with pytest.raises(ModelError, match="timeout_s=1"):
        sikia.speak("Watu", "sw", "orpheus")


@pytest.mark.model
def test_remote_voice_keeps_adapter_selected_when_added(server, add_remote_voice):
    server.models += [ADAPTER_ENTRY]
    server.responses = [VALID_IDS]
    voice = add_remote_voice()
    server.models += [{"id": "swa07", "root": "/later", "parent": "orpheus"}]
    voice.synthesise(sikia.read("Watu", "sw"))
    assert server.requests[0]["model"] == "swa06"


@pytest.mark.model
def test_remote_voice_hides_api_key(server, add_remote_voice, cli):
    server.authorization, server.responses = "Bearer secretzq", [VALID_IDS]
    provenance = add_remote_voice(api_key="secretzq").get_provenance(0)
    voice_listing = cli("voices", "--json").stdout
    assert "orpheus" in voice_listing
    assert "secretzq" not in str(provenance) + voice_listing


@pytest.mark.model
def test_hash_weights_changes_only_when_greedy_output_does(server, add_remote_voice):
    server.responses = [VALID_IDS, VALID_IDS, VALID_IDS[7:]]
    voice = add_remote_voice()
    first_hash, repeated_hash, changed_hash = (voice.hash_weights() for _ in range(3))
    assert first_hash == repeated_hash != changed_hash
