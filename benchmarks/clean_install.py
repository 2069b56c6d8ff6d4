"""Smoke test of a clean installation: synthesis, scoring and a study, from a git URL and then from a wheel.

    python -m benchmarks.clean_install

It installs the last commit without constraints.txt, so every dependency is at its newest allowed release.
"""

import json
import subprocess
import tempfile
import venv
from pathlib import Path

import httpx

from benchmarks.helpers.timing import ROOT
from tests.helpers.server_process import ServerProcess, submit_all_answers

CREATE_DEMO_SCRIPT = """
from sikia.backends.config import Config
from sikia.listening.database import open_database
from sikia.listening.studies.demo import get_demo_link_path

get_demo_link_path(open_database(Config.from_environment()), "sw")
"""


def run_smoke_test(bin_directory: Path, working_directory: Path) -> str:
    """Use the installation in `bin_directory`, including its package data, and return a one-line summary."""
    data_directory = working_directory / "data"

    def run_json_command(*arguments: object) -> dict:
        command = [bin_directory / "sikia", *map(str, arguments), "--json", "--data", data_directory]
        return json.loads(subprocess.check_output(command, cwd=working_directory))

    (working_directory / "clips" / "system").mkdir(parents=True)
    run_json_command("speak", "--lang", "si", "මගේ Xiaomi phone එක", "-o", "clips/system/a.wav")
    run_json_command("speak", "--lang", "en", "street", "-o", "clips/system/b.wav")
    score = run_json_command("score", "street", "clips/system/b.wav")["score"]
    link_path = run_json_command("study", "create", "first", "--clips", "clips")["link"]

    server = ServerProcess(data_directory)
    server.command[0] = bin_directory / "sikia"
    with server:
        for path in ("/", link_path, "/-/static/noto-sans-sinhala.woff2"):
            httpx.get(server.url + path).raise_for_status()
        submit_all_answers(server.url + link_path, "a" * 32)
    demo_command = [bin_directory / "python", "-c", CREATE_DEMO_SCRIPT]
    subprocess.run(demo_command, cwd=working_directory, env={"SIKIA_DATA": data_directory}, check=True)
    rating_count = run_json_command("summarise", "--study", "first", "-o", "report")["systems"][0]["n"]
    return f"score {score}, {rating_count} ratings"


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        venv.create(directory / "env", with_pip=True)
        bin_directory = directory / "env" / "bin"
        pip = [bin_directory / "pip", "--quiet"]
        git_url = f"git+{ROOT.as_uri()}"

        subprocess.run([*pip, "install", git_url], check=True)
        print("From git:", run_smoke_test(bin_directory, directory / "git"), flush=True)

        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", directory, git_url], check=True)
        (wheel_path,) = directory.glob("*.whl")
        subprocess.run([*pip, "install", "--force-reinstall", "--no-deps", wheel_path], check=True)
        wheel_mb = wheel_path.stat().st_size / 1e6
        print(f"From a wheel of {wheel_mb:.1f} MB:", run_smoke_test(bin_directory, directory / "wheel"))


if __name__ == "__main__":
    main()
