"""The HTTP API, called with OpenAI's own client."""

import json
import re
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest

import sikia
from sikia.backends.audio import decode_audio
from sikia.backends.config import Config
from sikia.backends.tts.installation import add_voice
from sikia.backends.tts.registry import VoiceRegistry
from tests.helpers.fault_proxy import FaultProxy
from tests.helpers.server_process import ServerProcess

pytestmark = pytest.mark.model

API_KEY = "a-key-of-some-length"
ALLOWED_ORIGIN = "https://app.example"
PIPER_SOURCE = "rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
TEXT = "Habari za asubuhi. Karibu sana."
PCM_BYTES_PER_SECOND = 2 * 24_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("api") / "data"
    registry = VoiceRegistry(Config.from_environment(data_directory))
    add_voice(registry, "piper", PIPER_SOURCE, public=True)
    add_voice(registry, "hiddenzq", PIPER_SOURCE, public=False)
    with ServerProcess(data_directory, SIKIA_API_KEY=API_KEY, SIKIA_ORIGINS=ALLOWED_ORIGIN) as server:
        yield server
    assert "Traceback" not in server.log


@pytest.fixture(scope="module")
def openai():
    """The library, which is too slow to import while tests are collected."""
    import openai

    return openai


@pytest.fixture(scope="module")
def client(openai, server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=API_KEY, max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def http_client(server):
    headers = {"Authorization": f"Bearer {API_KEY}"}
    with httpx.Client(base_url=f"{server.url}/v1", headers=headers, timeout=180) as client:
        yield client


@pytest.fixture(scope="module")
def expected_audio(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("SIKIA_DATA", str(tmp_path_factory.mktemp("empty")))
        return sikia.speak(TEXT, "sw")


def request_speech(client, text=TEXT, voice="kokoro-female", **options):
    return client.audio.speech.create(model="tts-1", voice=voice, input=text, **options)


def decode_response(content):
    return decode_audio(content, "The response", max_duration_s=60)


@pytest.mark.parametrize(
    ("response_format", "magic_bytes"),
    [(None, rb"ID3|\xff[\xf2-\xfb]"), ("opus", b"OggS"), ("aac", rb"\xff\xf1"), ("flac", b"fLaC"), ("wav", b"RIFF")],
)
def test_speech_is_encoded_in_requested_format(client, expected_audio, response_format, magic_bytes):
    content = request_speech(client, **({"response_format": response_format} if response_format else {})).content
    assert re.match(magic_bytes, content)
    audio = decode_response(content).resample(24_000)
    assert audio.duration_s == pytest.approx(expected_audio.duration_s, abs=0.15)
    # The maximum over lags allows for the codec's delay.
    expected_prefix = expected_audio.samples[:9000]
    gain = np.correlate(audio.samples[:12_000], expected_prefix).max() / np.sum(expected_prefix**2)
    assert gain == pytest.approx(1, abs=0.2)


def test_pcm_equals_python_api_output(client, expected_audio):
    assert request_speech(client, response_format="pcm").content == expected_audio.to_pcm16().tobytes()


def test_pcm_is_resampled_to_24_khz(client):
    pcm = request_speech(client, "Good morning to you.", "piper", response_format="pcm").content
    wav = request_speech(client, "Good morning to you.", "piper", response_format="wav").content
    assert len(pcm) / PCM_BYTES_PER_SECOND == pytest.approx(decode_response(wav).duration_s, abs=0.01)


@pytest.mark.parametrize("speed", [0.25, 1.5, 4])
def test_speed_scales_duration_over_openai_range(client, expected_audio, speed):
    duration_s = len(request_speech(client, response_format="pcm", speed=speed).content) / PCM_BYTES_PER_SECOND
    assert duration_s * speed == pytest.approx(expected_audio.duration_s, rel=0.35)


@pytest.mark.parametrize(
    ("text", "voice", "extra_body", "expected_lang"),
    [
        ("Habari za leo", "alloy", {}, "sw"),
        ("Good morning to you", "nova", {}, "en"),
        ("Kaka na dada", "alloy", {}, "sw"),
        ("ආයුබෝවන්", "alloy", {}, "si"),
        ("mata ada meeting ekak thiyenawa", "alloy", {}, "si"),
        ("25", "kokoro-english", {}, "en"),
        ("25", {"id": "kokoro-male"}, {"lang": "si"}, "si"),
        ("mama", "alloy", {"phones": "M AA1 M AH0"}, "en"),
    ],
)
def test_language_is_detected_from_text_and_voice_unless_given(client, text, voice, extra_body, expected_lang):
    response = request_speech(client, text, voice, extra_body=extra_body).response
    assert response.headers["Content-Language"] == expected_lang


def test_speech_is_streamed_before_synthesis_ends(openai, server):
    with FaultProxy(server) as proxy, openai.OpenAI(base_url=f"{proxy.url}/v1", api_key=API_KEY) as client:
        proxy.stall_speech_after(6000)
        speech_api = client.audio.speech.with_streaming_response
        with speech_api.create(model="tts-1", voice="alloy", input=f"{TEXT} " * 150) as response:
            assert "content-length" not in response.headers
            assert decode_response(next(response.iter_bytes(4000))).peak > 0.05


@pytest.mark.parametrize(
    ("options", "error_type", "expected_message", "expected_param"),
    [
        ({"text": " "}, "BadRequestError", "The text is empty", None),
        ({"speed": 5}, "BadRequestError", "speed: ", "speed"),
        ({"response_format": "wma"}, "BadRequestError", "'mp3'", "response_format"),
        ({"voice": "hiddenzq"}, "APIStatusError", "There is no voice", None),
        ({"extra_headers": {"Authorization": "Bearer no"}}, "AuthenticationError", "needs its API key", None),
    ],
)
def test_errors_follow_openai_schema(openai, client, options, error_type, expected_message, expected_param):
    with pytest.raises(getattr(openai, error_type)) as raised:
        request_speech(client, **options)
    assert expected_message in raised.value.body["message"]
    assert (raised.value.type, raised.value.param) == ("invalid_request_error", expected_param)


def test_models_route_lists_engines(client):
    assert [model.id for model in client.models.list()] == ["kokoro", "piper"]


def test_hidden_voice_is_never_listed(http_client):
    voice_list = http_client.get("/audio/voices")
    unknown_voice_error = http_client.post("/audio/speech", json={"input": "Hi", "voice": "nobody"})
    assert {"kokoro-female", "piper"} <= {voice["id"] for voice in voice_list.json()["voices"]}
    assert "hiddenzq" not in voice_list.text + unknown_voice_error.text


def test_reading_equals_cli_output(cli, http_client):
    expected = json.loads(cli("read", "--json", "--lang", "sw", "Watu 25 leo.").stdout)
    assert http_client.post("/readings", json={"input": "Watu 25 leo.", "lang": "sw"}).json() == expected


def test_reading_describes_tokens_and_requested_voices(http_client):
    reading = http_client.post("/readings", json={"input": "Watu 2", "voices": [None, "kokoro-male"]}).json()
    assert reading["lang"] == "sw"
    assert [word["text"].lower() for token in reading["tokens"] for word in token["words"]] == ["watu", "wawili"]
    assert [voice["name"] for voice in reading["voices"]] == ["kokoro-female", "kokoro-male"]


def test_reading_rejects_hidden_voice(http_client):
    response = http_client.post("/readings", json={"input": "Hello", "lang": "en", "voices": ["hiddenzq"]})
    assert "There is no voice" in response.json()["error"]["message"]


def test_reading_drops_lone_surrogate(http_client):
    body = b'{"input": "leo \\ud83d"}'
    response = http_client.post("/readings", content=body, headers={"Content-Type": "application/json"})
    assert response.json()["spoken"] == "leo"


def test_reading_error_names_missing_content_type(http_client):
    response = http_client.post("/readings", content=b'{"input": "leo"}')
    assert "application/json" in response.json()["error"]["message"]


@pytest.mark.parametrize("text", ["teacher", "good morning"])
def test_score_equals_cli_output(cli, http_client, tmp_path, text):
    recording_path = tmp_path / "recording.mp3"
    sikia.speak(text, "en").save(recording_path)
    expected = json.loads(cli("score", text, recording_path, "--json").stdout)
    response = http_client.post("/audio/scores", data={"text": text}, files={"file": recording_path.read_bytes()})
    assert response.json() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts the bytes that a process writes")
def test_large_recording_is_not_written_to_disk(server, http_client):
    def count_written_bytes():
        return int(re.search(r"wchar: (\d+)", Path(f"/proc/{server.process.pid}/io").read_text())[1])

    recording = sikia.speak("cat", "en").pad_silence(10, 10).resample(192_000).encode()
    initial_count = count_written_bytes()
    assert http_client.post("/audio/scores", data={"text": "cat"}, files={"file": recording}).json()["score"] >= 80
    assert count_written_bytes() - initial_count < len(recording) / 10


@pytest.mark.parametrize("body", [{"json": {}}, {"files": {"file": b"x"}}, {"files": {"text": b"x"}}])
def test_scores_error_names_missing_form_fields(http_client, body):
    response = http_client.post("/audio/scores", **body)
    assert response.status_code == 400
    assert "`file`" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("origin", "expected_header", "expected_status"),
    [(ALLOWED_ORIGIN, ALLOWED_ORIGIN, 200), ("https://other.example", None, 403)],
)
def test_cors_admits_only_allowed_origins(http_client, origin, expected_header, expected_status):
    preflight_headers = {
        "Origin": origin,
        "Authorization": "",
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type",
    }
    preflight = http_client.options("/readings", headers=preflight_headers)
    response = http_client.post("/readings", json={"input": "leo"}, headers={"Origin": origin})
    assert preflight.headers.get("Access-Control-Allow-Origin") == expected_header
    assert response.headers.get("Access-Control-Allow-Origin") == expected_header
    assert response.status_code == expected_status


def test_openapi_schema_lists_only_api_routes(server):
    paths = httpx.get(f"{server.url}/openapi.json").json()["paths"]
    assert sorted(paths) == ["/v1/audio/scores", "/v1/audio/speech", "/v1/audio/voices", "/v1/models", "/v1/readings"]


def test_openapi_schema_keeps_released_speech_fields(server):
    schemas = httpx.get(f"{server.url}/v1/openapi.json").json()["components"]["schemas"]
    released_fields = "input lang lexicon plain_numbers model voice response_format speed stream_format seed phones"
    assert set(released_fields.split()) <= set(schemas["SpeechRequest"]["properties"])
