"""The installed `sikia` command, run in a subprocess as users run it."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import httpx

SIKIA = Path(sys.executable).with_name("sikia")
REQUEST_TIMEOUT_S = 60


def run_cli(*arguments, check=True, **environment):
    """Run `sikia` with extra `environment` variables. The `cli` fixture is faster if no new process is needed."""
    result = subprocess.run(
        [SIKIA, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
    )
    assert not check or result.returncode == 0, result.stderr
    return result


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class ServerProcess:
    """`sikia serve` on a free port. As a context manager, it starts and stops the process."""

    def __init__(self, data_directory, *options, port=None, **environment):
        self.data_directory = data_directory
        self.port = port or find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [SIKIA, "serve", "--json", "--data", data_directory, "--port", str(self.port), *options]
        self.environment = os.environ | environment

    def start(self):
        """Start the process, and wait until it responds."""
        self.data_directory.mkdir(exist_ok=True)
        with (self.data_directory / "log.txt").open("a") as log_file:
            self.process = subprocess.Popen(
                self.command, stdout=subprocess.PIPE, stderr=log_file, text=True, env=self.environment
            )
        self.urls = json.loads(self.process.stdout.readline() or "null")
        assert self.urls, self.log
        httpx.get(f"{self.url}/health", timeout=REQUEST_TIMEOUT_S).raise_for_status()
        return self

    @property
    def log(self):
        return (self.data_directory / "log.txt").read_text()

    def kill(self):
        """Send SIGKILL, to simulate a crash."""
        self.process.kill()
        self.process.communicate()

    __enter__ = start

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()


def submit_all_answers(invitation_url, token, on_stored=lambda _: None):
    """Complete a MOS test over HTTP. `on_stored` receives (listener name, position) for each acknowledged answer."""
    # verify=False skips loading the CA bundle, which is slow and is unused over plain HTTP.
    with httpx.Client(base_url=invitation_url, timeout=REQUEST_TIMEOUT_S, verify=False) as client:
        session = client.post("listeners", json={"token": token}).raise_for_status().json()
        for position in range(len(session["trials"])):
            answer = {"responses": {"naturalness": 3}}
            client.put(f"listeners/{token}/answers/{position}", json=answer).raise_for_status()
            on_stored((session["name"], position))
