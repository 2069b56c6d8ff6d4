import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import soundfile
import typer

from sikia.listening.studies.management import load_study
from sikia.ui.cli.main import app
from tests.helpers.factories import generate_tone, simulate_listener, write_clips
from tests.helpers.server_process import run_cli

RELEASED_OPTIONS = json.loads(Path(__file__).with_name("released-cli-options.json").read_text(encoding="utf-8"))


def parse_json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(("command_line", "expected_options"), RELEASED_OPTIONS.items())
def test_command_keeps_released_options(command_line, expected_options):
    command = typer.main.get_command(app)
    for name in command_line.split():
        command = command.commands[name]
    assert set(expected_options) <= {option for parameter in command.params for option in parameter.opts}


def test_read_prints_one_object_per_line_when_a_line_is_invalid(cli, tmp_path):
    text_path = tmp_path / "text.txt"
    text_path.write_text("watu 2\n你好\nleo\n", encoding="utf-8-sig")
    result = cli("read", "--lang", "sw", "--file", text_path, "--json", check=False)
    assert [line["spoken"] for line in parse_json_lines(result)] == ["watu wawili", None, "leo"]
    assert result.returncode == 1
    assert "Line 2" in result.stderr


@pytest.mark.model
def test_speak_writes_24_khz_audio_that_scores_well(cli, tmp_path):
    audio_path = tmp_path / "teacher.wav"
    cli("speak", "--lang", "en", "teacher", "-o", audio_path)
    assert soundfile.info(audio_path).samplerate == 24_000
    assert json.loads(cli("score", "teacher", audio_path, "--json").stdout)["score"] >= 80


@pytest.mark.model
def test_score_table_continues_after_invalid_rows(cli, tmp_path):
    cli("speak", "--lang", "en", "teacher", "-o", tmp_path / "teacher.wav")
    generate_tone(amplitude=0).save(tmp_path / "silent.wav")
    table_path = tmp_path / "recordings.csv"
    table_path.write_text("Audio,Word,Phones\nsilent.wav,cat,\nmissing.wav,cat,\nteacher.wav,teacher,T IY CH ER\n")
    silent_row, missing_row, valid_row = parse_json_lines(cli("--json", "score", "--table", table_path))
    assert (silent_row["score"], missing_row["score"]) == (None, None)
    assert "silent" in silent_row["error"]
    assert valid_row["score"] == json.loads(cli("score", "teacher", tmp_path / "teacher.wav", "--json").stdout)["score"]
    assert [phone["phone"] for phone in valid_row["phones"]] == ["T", "IY", "CH", "ER"]


@pytest.fixture
def rated_study(cli, database, tmp_path):
    """The name of a study whose three listeners rated every clip 2, 3 and 4 respectively."""
    description = json.loads(
        cli("study", "create", "pilot", "--clips", write_clips(tmp_path / "clips"), "--json").stdout
    )
    code = description["link"].removeprefix("/l/")
    for score in (2, 3, 4):
        simulate_listener(database, load_study(database, "pilot"), code, lambda _, score=score: score)
    return "pilot"


def test_study_export_writes_one_row_per_rating(cli, rated_study, tmp_path):
    cli("study", "export", rated_study, "-o", tmp_path / "ratings.csv")
    assert pd.read_csv(tmp_path / "ratings.csv")["score"].tolist() == [2] * 4 + [3] * 4 + [4] * 4


def test_summarise_prints_means_and_writes_report(cli, rated_study, tmp_path):
    summary = json.loads(cli("summarise", "--study", rated_study, "--json", "-o", tmp_path / "report").stdout)
    assert [(row["n"], row["mean"]) for row in summary["systems"]] == [(6, 3)] * 2
    assert "Methods" in (tmp_path / "report" / "report.html").read_text()


def test_summarise_gives_same_pairs_for_study_and_its_export(cli, rated_study, tmp_path):
    cli("study", "export", rated_study, "-o", tmp_path / "ratings.csv")
    study_summary = json.loads(cli("summarise", "--study", rated_study, "--json").stdout)
    file_summary = json.loads(cli("summarise", tmp_path / "ratings.csv", "--json").stdout)
    assert study_summary["pairs"] == file_summary["pairs"]


def test_study_invite_adds_links_to_existing_ones(cli, rated_study):
    first_links = json.loads(cli("study", "invite", rated_study, "--count", 2, "--json").stdout)
    all_links = json.loads(cli("study", "invite", rated_study, "--count", 3, "--json").stdout)
    assert (len(all_links), all_links[:2]) == (5, first_links)


@pytest.mark.parametrize(
    "command_line", ["--json --data DIR study list", "--data=DIR study list --json", "study list --data DIR --json"]
)
def test_global_options_apply_before_or_after_command(cli, rated_study, data_directory, monkeypatch, command_line):
    monkeypatch.setenv("SIKIA_DATA", str(data_directory.with_name("other")))
    result = cli(*(argument.replace("DIR", str(data_directory)) for argument in command_line.split()))
    assert [study["name"] for study in json.loads(result.stdout)] == [rated_study]


def test_command_without_subcommand_starts_server(cli, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr("sikia.ui.server.runner.run_server", lambda *arguments: calls.append(arguments))
    cli("--port", 8123, "--data", tmp_path)
    ((config, options, _),) = calls
    assert (config.data_directory, options.port) == (tmp_path, 8123)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["read", "--lang", "sw", ""], "empty"),
        (["read", "x"], "--lang"),
        (["speak", "--lang", "sw", "--voice", "nobody", "leo", "-o", "x.wav"], "kokoro-female"),
        (["score", "cat", __file__], "not audio"),
        (["study", "export", "none", "-o", "x.csv"], "no study called"),
        (["study", "invite", "none", "--count", "-1"], "--count"),
        (["backup"], "Check --data"),
        (["--port", "1", "serve"], "only --data and --json"),
        ([""], "No such command"),
    ],
)
def test_error_is_one_line_on_standard_error(cli, arguments, expected_message):
    result = cli(*arguments, "--json", check=False)
    assert result.returncode
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert expected_message in result.stderr


def test_installed_command_exits_with_error_status():
    result = run_cli("read", "--lang", "sw", "", check=False)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)


@pytest.mark.parametrize(
    ("arguments", "unused_libraries"),
    [
        (["--help"], {"numpy", "sqlalchemy"}),
        (["read", "--lang", "si", "මම 5"], {"sqlalchemy"}),
        pytest.param(["score", "cat", "tone.wav"], {"sqlalchemy"}, marks=pytest.mark.model),
    ],
)
def test_command_does_not_import_heavy_libraries(arguments, unused_libraries, tmp_path):
    generate_tone().pad_silence(1, 1).save(tmp_path / "tone.wav")
    command = [sys.executable, "-X", "importtime", "-c", "from sikia.ui.cli.main import run; run()", *arguments]
    import_log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    imported_modules = {line.split("|")[-1].strip() for line in import_log.splitlines()}
    assert "typer" in imported_modules
    assert not imported_modules & {"torch", "gradio", "transformers", *unused_libraries}
