"""The Orpheus language model on a vLLM or llama.cpp server.

The server's output is not constrained to the grammar, so every token id is validated before any audio is decoded.
"""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sikia.backends.errors import ModelError, SynthesisError
from sikia.backends.models.runtime import cache_model
from sikia.backends.tts.orpheus import tokens
from sikia.backends.tts.orpheus.tokens import END_OF_SPEECH_ID, SLOT_COUNT, Frame, SamplingParameters

if TYPE_CHECKING:
    import httpx

    from sikia.backends.tts.orpheus.snac_decoder import SnacDecoder

MAX_ATTEMPT_COUNT = 3
RETRY_SEED_STEP = 7919
SERVER_SEED_LIMIT = 2**31
CONNECT_TIMEOUT_S = 5
# vLLM and llama.cpp close a connection after 5 s of idleness, and a request sent at that moment would fail.
KEEPALIVE_TIMEOUT_S = 3
MAX_ERROR_BODY_CHARACTERS = 200
PROBE_TEXT = "openbible_swa_0001: Habari za asubuhi."
PROBE_TOKEN_COUNT = 14
END_OF_SPEECH_TEXT = "<custom_token_2>"


@dataclass(frozen=True)
class InferenceServer:
    base_url: str
    """With or without the /v1 suffix that OpenAI's clients are given."""
    timeout_s: float
    api_key: str = field(default="", repr=False)

    def request_json(self, path: str, body: dict[str, Any] | None, list_field: str) -> dict[str, Any]:
        """POST `body` to `path`, or GET `path` if `body` is None, and return the JSON response.

        Raises `ModelError` if the request fails, or if the response has no list named `list_field`.
        """
        import httpx

        try:
            response = _get_http_client().request(
                "GET" if body is None else "POST",
                self.base_url.rstrip("/").removesuffix("/v1") + path,
                json=body,
                headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
                timeout=httpx.Timeout(self.timeout_s, connect=CONNECT_TIMEOUT_S),
            )
            content = response.raise_for_status().json()
        except httpx.TimeoutException:
            raise ModelError(
                f"The voice's server did not respond within timeout_s={self.timeout_s:g}. Check its load."
            ) from None
        except httpx.HTTPStatusError:
            if response.status_code == httpx.codes.UNAUTHORIZED:
                raise ModelError("The voice's server requires an API key. Set the voice's api_key to it.") from None
            raise ModelError(
                f"The voice's server returned HTTP {response.status_code} for {path}: "
                f"{response.text[:MAX_ERROR_BODY_CHARACTERS]}"
            ) from None
        except httpx.HTTPError, httpx.InvalidURL:
            raise ModelError("The voice's server cannot be reached. Check its URL, and that it is running.") from None
        except ValueError:
            content = None
        if not (isinstance(content, dict) and isinstance(content.get(list_field), list)):
            raise ModelError(
                f"The voice's server responded to {path} with no {list_field} list. It must be vLLM or llama.cpp."
            )
        return content


@dataclass(frozen=True)
class ServerCompletion:
    token_ids: list[Any]
    """As the server sent them, not yet validated."""
    has_stopped: bool
    """Whether the model ended the sequence, as opposed to a length limit."""


@dataclass(frozen=True)
class RemoteModel:
    server: InferenceServer
    name: str
    is_llama_cpp: bool
    origin: str
    """The server's metadata about the model's files."""

    def probe_identity(self) -> tuple[str, str, list[Any]]:
        """Return a substitute for a hash of the weights: the name, the origin and a fixed text's greedy output."""
        prompt_ids = tokens.build_prompt(self.tokenise(PROBE_TEXT))
        completion = self._request_completion(prompt_ids, 0, SamplingParameters(temperature=0), PROBE_TOKEN_COUNT)
        return self.name, self.origin, completion.token_ids[:PROBE_TOKEN_COUNT]

    def tokenise(self, text: str) -> list[int]:
        if self.is_llama_cpp:
            body = {"model": self.name, "content": text, "parse_special": False}
        else:
            body = {"model": self.name, "prompt": text, "add_special_tokens": False}
        return list(self.server.request_json("/tokenize", body, "tokens")["tokens"])

    def generate_audio(
        self,
        prompts: Sequence[list[int]],
        seeds: Sequence[int],
        sampling: SamplingParameters,
        snac_decoder: SnacDecoder,
    ) -> Generator[tuple[int, np.ndarray | SynthesisError]]:
        with ThreadPoolExecutor(len(prompts)) as executor:
            results = list(executor.map(partial(self.generate_frames, sampling=sampling), prompts, seeds))
        for prompt_index, (result, seed) in enumerate(zip(results, seeds, strict=True)):
            if isinstance(result, SynthesisError):
                yield prompt_index, result
            else:
                for samples in snac_decoder.decode_utterance(result, seed):
                    yield prompt_index, samples

    def generate_frames(
        self, prompt_ids: list[int], seed: int, sampling: SamplingParameters
    ) -> list[Frame] | SynthesisError:
        """Return the frames for `prompt_ids`. A response that breaks the grammar is retried with another seed."""
        max_token_count = SLOT_COUNT * tokens.get_max_frame_count(prompt_ids) + 1
        for attempt_index in range(MAX_ATTEMPT_COUNT):
            attempt_seed = (seed + attempt_index * RETRY_SEED_STEP) % SERVER_SEED_LIMIT
            completion = self._request_completion(prompt_ids, attempt_seed, sampling, max_token_count)
            if not completion.has_stopped:
                return tokens.create_truncation_error()
            token_ids = completion.token_ids
            try:
                return tokens.parse_frames(token_ids[:-1] if token_ids[-1:] == [END_OF_SPEECH_ID] else token_ids)
            except SynthesisError as error:
                grammar_error = error
        return grammar_error

    def _request_completion(
        self, prompt_ids: list[int], seed: int, sampling: SamplingParameters, max_token_count: int
    ) -> ServerCompletion:
        body: dict[str, Any] = {
            "model": self.name,
            "prompt": prompt_ids,
            "seed": seed,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "top_k": sampling.top_k,
        }
        if self.is_llama_cpp:
            # Its defaults differ from the model card's: a penalty window of 64 tokens, min-p, and temperature last.
            body |= {
                "n_predict": max_token_count,
                "repeat_penalty": sampling.repetition_penalty,
                "repeat_last_n": len(prompt_ids) + max_token_count,
                "samplers": ["penalties", "temperature", "top_k", "top_p"],
                "stop": [END_OF_SPEECH_TEXT],
                "cache_prompt": False,
                "return_tokens": True,
            }
            return _parse_llama_cpp_completion(self.server.request_json("/completion", body, "tokens"))
        body |= {
            "max_tokens": max_token_count,
            "repetition_penalty": sampling.repetition_penalty,
            "stop_token_ids": [END_OF_SPEECH_ID],
            "skip_special_tokens": False,
            "return_token_ids": True,
        }
        return _parse_vllm_completion(self.server.request_json("/v1/completions", body, "choices"))


def connect_to_model(server: InferenceServer, requested_name: str) -> RemoteModel:
    """Select the model `requested_name` on `server`.

    An empty name selects the server's only adapter, which vLLM lists with a parent, or else its only model.
    """
    entries = server.request_json("/v1/models", None, "data")["data"]
    models = [entry for entry in entries if isinstance(entry, dict) and "id" in entry]
    if requested_name:
        candidates = [model for model in models if model["id"] == requested_name]
    else:
        candidates = [model for model in models if model.get("parent")] or models
    # One model may be listed under several names.
    if len({model.get("root") or model["id"] for model in candidates}) != 1:
        if not models:
            raise ModelError("The voice's server lists no model. Load an Orpheus model on it.")
        names = ", ".join(str(model["id"]) for model in models)
        raise ModelError(f"The model setting must be one of the server's models ({names}), got {requested_name!r}.")
    selected_model = candidates[0]
    origin = str([selected_model.get(key) for key in ("root", "parent", "meta")])
    return RemoteModel(server, selected_model["id"], selected_model.get("owned_by") == "llamacpp", origin)


@cache_model
def _get_http_client() -> httpx.Client:
    """Return the connection pool that all requests share. It is unbounded, since the server queues requests."""
    import httpx

    return httpx.Client(limits=httpx.Limits(max_connections=None, keepalive_expiry=KEEPALIVE_TIMEOUT_S))


def _parse_llama_cpp_completion(response: dict[str, Any]) -> ServerCompletion:
    token_ids = response["tokens"]
    # With a full context, the server either stopped early or dropped the start of the prompt.
    if response.get("truncated"):
        return ServerCompletion(token_ids, has_stopped=False)
    # A GGUF file that does not declare the end-of-speech token generates past it.
    if END_OF_SPEECH_ID in token_ids:
        return ServerCompletion(token_ids[: token_ids.index(END_OF_SPEECH_ID)], has_stopped=True)
    return ServerCompletion(token_ids, has_stopped=response.get("stop_type") in ("eos", "word"))


def _parse_vllm_completion(response: dict[str, Any]) -> ServerCompletion:
    choice: dict[str, Any] = next(iter(response["choices"]), {})
    if not isinstance(choice.get("token_ids"), list):
        raise ModelError("The vLLM server returned no token ids. Upgrade it to a release with return_token_ids.")
    return ServerCompletion(choice["token_ids"], has_stopped=choice.get("finish_reason") == "stop")
