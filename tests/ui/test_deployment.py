"""Server processes: replicas, crashes, shutdown and the restrictions of a shared server."""

import random
import secrets
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from sikia.backends.config import Config
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.database import open_database
from tests.helpers.factories import SYSTEMS, create_tone_study
from tests.helpers.server_process import ServerProcess, submit_all_answers


def test_two_servers_on_postgres_keep_design_balanced(postgres, tmp_path):
    database = open_database(Config.from_environment())
    study, code = create_tone_study(database, tmp_path, SYSTEMS, 8)
    with (
        ServerProcess(tmp_path / "first", "--listen-only") as first_server,
        ServerProcess(tmp_path / "second", "--listen-only") as second_server,
    ):
        invitation_urls = [f"{server.url}/l/{code}" for server in (first_server, second_server)]

        def run_listener(_):
            """Send every request to both servers at once, as a retry through a load balancer might."""
            token = secrets.token_hex(16)
            with ThreadPoolExecutor(2) as executor:
                list(executor.map(lambda url: submit_all_answers(url, token), invitation_urls))

        with ThreadPoolExecutor(12) as executor:
            list(executor.map(run_listener, range(12)))
    rows = load_study_responses(database, study.name).rows
    assert list(Counter(zip(rows["system"], rows["utterance"], strict=True)).values()) == [3] * 32


def test_acknowledged_answers_survive_sigkill(database, data_directory, tmp_path):
    study, code = create_tone_study(database, tmp_path, sentence_count=14)
    server = ServerProcess(data_directory, "--listen-only")
    acknowledged_answers = set()

    def submit_until_disconnected():
        with pytest.raises(httpx.TransportError):
            while True:
                submit_all_answers(f"{server.url}/l/{code}", secrets.token_hex(16), acknowledged_answers.add)

    for _ in range(3):
        server.start()
        target_count = len(acknowledged_answers) + 20
        threads = [threading.Thread(target=submit_until_disconnected) for _ in range(4)]
        for thread in threads:
            thread.start()
        while len(acknowledged_answers) < target_count:
            time.sleep(random.random() / 20)
        server.kill()
        for thread in threads:
            thread.join()
    rows = load_study_responses(database, study.name).rows
    assert acknowledged_answers <= set(zip(rows["listener"], rows["position"], strict=True))


def test_shutdown_during_request_logs_no_traceback(data_directory):
    with ServerProcess(data_directory, "--listen-only") as server:
        connection = socket.create_connection(("127.0.0.1", server.port))
        connection.sendall(b"POST /l/x/listeners HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
        httpx.get(f"{server.url}/health")
    connection.close()
    assert "Cancel 1 running task" in server.log
    assert "Traceback" not in server.log


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("shared")
    environment = {"HF_HUB_CACHE": str(directory / "hub"), "HF_HUB_OFFLINE": "1"}
    with ServerProcess(directory / "data", "--public-url", "https://sikia.test", **environment) as server:
        yield server


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        pytest.param({}, "The organiser can download it", id="download"),
        pytest.param({"voice": __file__}, "There is no voice", id="path as voice"),
        pytest.param({"input": "leo " * 2000}, "at most 5,000 characters", id="long text"),
        pytest.param({"input": "leo " * 100_000}, "larger than the limit", id="large body"),
    ],
)
def test_shared_server_rejects_speech_request(shared_server, fields, expected_message):
    response = httpx.post(f"{shared_server.url}/v1/audio/speech", json={"input": "leo", "lang": "sw", **fields})
    assert expected_message in response.json()["error"]["message"]
