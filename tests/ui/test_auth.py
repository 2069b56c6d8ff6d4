"""Access control and privacy of a running server that has no network and no cached model."""

import re
from dataclasses import dataclass

import httpx
import pytest

from sikia.backends.config import Config
from sikia.db.database import Database
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.database import open_database
from sikia.ui.server.paths import ORGANISER_PATH
from tests.helpers.factories import create_tone_study, generate_tone, simulate_listener
from tests.helpers.server_process import ServerProcess, run_cli, submit_all_answers

# The factories put "zq" in the name of every study, system and utterance, so that a leak is easy to detect.
PROTECTED_PATHS = [
    "/",
    "/config",
    "/download?study=studyzq&file=ratings.csv",
    "/clip?study=studyzq&system=vitszq&utterance=sentencezq00",
    "/gradio_api/info",
]


@dataclass(frozen=True)
class OfflineServer:
    process: ServerProcess
    client: httpx.Client
    invitation_code: str
    database: Database

    @property
    def key(self):
        return self.process.urls["organiser"].split("=")[1]

    @property
    def organiser_headers(self):
        return {"Authorization": f"Bearer {self.key}"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server with one study that has one listener's ratings."""
    directory = tmp_path_factory.mktemp("auth")
    database = open_database(Config.from_environment(directory / "data"))
    study, code = create_tone_study(database, directory)
    simulate_listener(database, study, code)
    temporary_directory = directory / "temporary"
    temporary_directory.mkdir()
    environment = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(directory / "empty"), "TMPDIR": str(temporary_directory)}
    with (
        ServerProcess(directory / "data", **environment) as process,
        httpx.Client(base_url=process.url, timeout=60) as client,
    ):
        server = OfflineServer(process, client, code, database)
        yield server
    assert server.key not in process.log
    assert not list(temporary_directory.glob("sikia-*"))


def test_server_reports_missing_models(server):
    assert "Not on this computer yet: The Kokoro voice" in server.process.log
    assert "could not be downloaded" in server.client.post("/v1/audio/speech", json={"input": "Habari"}).text


def test_server_stores_ratings_without_client_ip_address(server):
    stored_answers = []
    submit_all_answers(f"{server.process.url}/l/{server.invitation_code}", "a" * 32, stored_answers.append)
    rows = load_study_responses(server.database, "studyzq").rows
    assert stored_answers
    assert set(stored_answers) <= set(zip(rows["listener"], rows["position"], strict=True))
    stored_files = [path for path in server.process.data_directory.rglob("*") if path.is_file()]
    assert {"sikia.db", "log.txt"} <= {path.name for path in stored_files}
    assert not [path.name for path in stored_files if b"127.0.0.1" in path.read_bytes()]


@pytest.mark.parametrize("path", PROTECTED_PATHS)
def test_organiser_route_requires_key(server, path):
    assert server.client.get(ORGANISER_PATH + path, headers=server.organiser_headers).status_code == 200
    assert server.client.get(ORGANISER_PATH + path, headers={"Authorization": "Bearer wrong"}).status_code == 401


@pytest.mark.parametrize("prefix", ["//organiser", "/%6Frganiser", "/l/x/%2E%2E/%2E%2E/organiser", "/ORGANISER"])
def test_organiser_route_leaks_nothing_under_other_spelling(server, prefix):
    for path in PROTECTED_PATHS:
        assert b"zq" not in server.client.get(server.process.url + prefix + path).content


def test_organiser_clip_route_returns_404_for_unknown_clip(server):
    path = f"{ORGANISER_PATH}/clip?study=studyzq&system=vitszq&utterance=missing"
    assert server.client.get(path, headers=server.organiser_headers).status_code == 404


@pytest.mark.parametrize(
    ("path", "expected_status"),
    [
        ("/gradio_api/upload", 404),
        (f"{ORGANISER_PATH}/gradio_api/upload", 401),
        (f"{ORGANISER_PATH}/gradio_api/run/predict", 401),
        (f"{ORGANISER_PATH}/gradio_api/queue/join", 401),
    ],
)
def test_upload_and_organiser_handlers_are_closed_without_key(server, path, expected_status):
    assert server.client.post(path, files={"files": b"x"}).status_code == expected_status


def test_public_app_does_not_serve_organiser_upload(server):
    files = {"files": ("ratings.csv", b"secretzq")}
    upload = server.client.post(f"{ORGANISER_PATH}/gradio_api/upload", files=files, headers=server.organiser_headers)
    (path,) = upload.json()
    as_organiser = server.client.get(f"{ORGANISER_PATH}/gradio_api/file={path}", headers=server.organiser_headers)
    assert as_organiser.content == b"secretzq"
    for route in ("file=", "file/", "%66ile=", "/file="):
        assert server.client.get(f"/gradio_api/{route}{path}").status_code == 404


def get_accepted_value(component, text):
    """Return `text`, or a valid value if Gradio would reject `text` before it calls the handler."""
    if component["type"] == "dataset":
        return 0
    props = component["props"]
    return props.get("value") if component["type"] == "checkbox" or props.get("label") == "Language" else text


def build_event_request(handler, components, text):
    """Return a well-formed request for a Gradio handler, with `text` in every input and event field that accepts it."""
    values = [get_accepted_value(components[component_id], text) for component_id in handler["inputs"]]
    for index in handler["component_prop_inputs"]:
        values[index] = {"value": values[index]}
    return {
        "fn_index": handler["id"],
        "session_hash": f"session{handler['id']}",
        "data": values,
        "event_data": dict.fromkeys(("word", "say", "voice", "job_id"), text),
    }


def test_public_handlers_do_not_reveal_unpublished_study(server):
    app_config = server.client.get("/config")
    handlers = [handler for handler in app_config.json()["dependencies"] if handler["backend_fn"]]
    components = {component["id"]: component for component in app_config.json()["components"]}
    responses = [
        server.client.post("/gradio_api/run/predict", json=build_event_request(handler, components, "studyzq"))
        for handler in handlers
    ]
    assert sum(response.is_success for response in responses) > 5
    assert "Traceback" not in server.process.log, server.process.log
    received_text = "".join(response.text for response in [app_config, *responses])
    assert not re.search("(tacotron|vits|sentence)zq|/l/[a-z2-9]{16}", received_text)


def test_public_page_is_compressed(server):
    page = server.client.get("/", headers={"Accept-Encoding": "gzip"})
    assert page.num_bytes_downloaded < len(page.content) / 3


def test_link_preview_creates_no_listener_and_hides_study_name(server):
    listener_count = len(load_study_responses(server.database, "studyzq").listeners)
    page = server.client.get(f"/l/{server.invitation_code}.", headers={"User-Agent": "WhatsApp/2"})
    assert "<title>Listening test</title>" in page.text
    assert "studyzq" not in page.text
    assert len(load_study_responses(server.database, "studyzq").listeners) == listener_count


@pytest.mark.parametrize(
    ("recording", "expected_message"),
    [
        pytest.param(b"words", "is not audio", id="text"),
        pytest.param(generate_tone(amplitude=0).encode(), "is silent", id="silence"),
        pytest.param(bytes(21_000_000), "limit of 20 MB", id="oversized"),
    ],
)
def test_scores_route_names_cause_of_invalid_recording(server, recording, expected_message):
    response = server.client.post("/v1/audio/scores", data={"text": "cat"}, files={"file": recording})
    assert expected_message in response.text


def test_serve_reports_port_in_use_in_one_line(server):
    result = run_cli("serve", "--port", server.process.port, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "is in use" in result.stderr
