"""Downloads by the real hub client, from a local fake hub."""

import socket
from dataclasses import replace

import pytest

from sikia.backends.errors import ModelError
from sikia.backends.models.hub import (
    HubModel,
    ModelNotDownloadedError,
    download_repository_files,
    track_download_progress,
)
from sikia.backends.pronunciation.whisper_encoder import WHISPER_ENCODER_MODEL
from sikia.backends.tts.kokoro.engine import KOKORO_MODEL
from tests.helpers.factories import generate_tone
from tests.helpers.fake_hub import COMMIT_HASH, serve_fake_hub

TEST_MODEL = HubModel("The test model", "owner/model", ("weights/model.bin",), size_mb=2)


@pytest.fixture(autouse=True)
def hub_cache_directory(tmp_path, monkeypatch):
    """An empty hub cache, with the client offline. The client reads its environment only on import."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("SIKIA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "hub-cache"


def set_hub_endpoint(monkeypatch, url):
    url_template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url)
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", url_template)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)


@pytest.fixture
def fake_hub(tmp_path, monkeypatch):
    model_path = tmp_path / "hub" / TEST_MODEL.repo / TEST_MODEL.files[0]
    model_path.parent.mkdir(parents=True)
    model_path.write_bytes(bytes(2_000_000))
    with serve_fake_hub(tmp_path / "hub", gated_repos=["owner/gated"]) as url:
        set_hub_endpoint(monkeypatch, url)
        yield


def write_corrupt_snapshot(hub_cache_directory, repo, files):
    repo_directory = hub_cache_directory / f"models--{repo.replace('/', '--')}"
    contents = {"refs/main": COMMIT_HASH} | {f"snapshots/{COMMIT_HASH}/{file}": "{truncated" for file in files}
    for name, content in contents.items():
        (repo_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (repo_directory / name).write_text(content)


def test_get_file_path_downloads_missing_file(fake_hub, config):
    assert TEST_MODEL.get_file_path("weights/model.bin", config.models).read_bytes() == bytes(2_000_000)


def test_get_file_path_raises_typed_error_when_downloads_are_disabled(config):
    with pytest.raises(ModelNotDownloadedError, match=r"^The test model is not on this server yet\.$"):
        TEST_MODEL.get_file_path("weights/model.bin", replace(config.models, allow_download=False))


def test_track_download_progress_reports_megabytes(fake_hub):
    reports = []
    with track_download_progress(lambda *report: reports.append(report)):
        TEST_MODEL.download()
    assert ("Downloading: 2 of 2 MB", 1.0) in reports


def test_track_download_progress_ignores_download_after_block(fake_hub):
    reports = []
    with track_download_progress(lambda *report: reports.append(report)):
        pass
    TEST_MODEL.download()
    assert reports == []


@pytest.mark.parametrize(("repo", "remedy"), [("owner/gated", "Accept its terms"), ("owner/absent", "no such model")])
def test_download_repository_files_explains_rejected_request(fake_hub, repo, remedy):
    with pytest.raises(ModelError, match=remedy):
        download_repository_files(repo, ["model.bin"], check_connection=True)


def test_download_repository_files_explains_refused_connection(monkeypatch):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        set_hub_endpoint(monkeypatch, f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}")
        with pytest.raises(ModelError, match=r"cannot be reached\. Check your connection") as raised:
            TEST_MODEL.download()
    assert "Error" not in str(raised.value)


@pytest.mark.parametrize("command", ["speak", "score"])
@pytest.mark.parametrize(
    ("is_complete", "expected_message"), [(True, "is damaged. Remove it with"), (False, "could not be downloaded")]
)
def test_cli_reports_unusable_cached_model_in_one_line(
    cli, hub_cache_directory, tmp_path, command, is_complete, expected_message
):
    for model in (KOKORO_MODEL, WHISPER_ENCODER_MODEL):
        write_corrupt_snapshot(hub_cache_directory, model.repo, model.files if is_complete else model.files[1:])
    audio_path = tmp_path / "audio.wav"
    generate_tone().pad_silence(1, 1).save(audio_path)
    arguments = {"speak": ["--lang", "sw", "leo", "-o", audio_path], "score": ["cat", audio_path]}
    result = cli(command, *arguments[command], check=False)
    assert expected_message in result.stderr
    assert result.stderr.count("\n") == 1
