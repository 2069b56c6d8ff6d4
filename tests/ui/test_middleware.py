import pytest
from fastapi.testclient import TestClient

from sikia.ui.server.app import create_app
from sikia.ui.server.context import AppContext
from sikia.ui.server.middleware import CLOSED_GRADIO_ROUTES
from tests.helpers.factories import create_tone_study

# Each of these was checked to neither serve nor store a file.
REVIEWED_GRADIO_ROUTES = {
    *("api", "call", "cancel", "heartbeat", "queue", "reset", "run"),
    *("app_id", "info", "login_check", "theme.css", "token", "user"),
}


@pytest.fixture
def client(config, database):
    return TestClient(create_app(AppContext(config, database, "k" * 16), listen_only=True))


def test_deny_list_leaves_open_only_reviewed_gradio_routes():
    import gradio as gr
    from gradio.routes import App

    paths = App.create_app(gr.Blocks(analytics_enabled=False)).openapi()["paths"]
    open_paths = [path for path in paths if path.startswith("/gradio_api/") and not CLOSED_GRADIO_ROUTES.match(path)]
    assert {path.split("/")[2] for path in open_paths} == REVIEWED_GRADIO_ROUTES


@pytest.mark.parametrize("path", ["/", "/config", "/v1/models"])
def test_listen_only_app_serves_no_other_page(client, path):
    assert client.get(path).status_code == 404


def test_body_limit_applies_without_content_length(client):
    chunks = (b" " * 100_000 for _ in range(3))
    response = client.post("/l/code/listeners", content=chunks, headers={"Content-Type": "application/json"})
    assert response.status_code == 413


def test_error_responses_carry_security_headers(client):
    response = client.get("/organiser/")
    assert (response.status_code, response.headers["Referrer-Policy"]) == (401, "no-referrer")


def test_join_rate_limit_admits_burst_of_1000_from_one_address(client, database, tmp_path):
    _, code = create_tone_study(database, tmp_path, sentence_count=1)
    with client:
        statuses = [client.post(f"/l/{code}/listeners", json={"token": "a" * 32}).status_code for _ in range(1200)]
    assert set(statuses[:1000]) == {200}
    assert 429 in statuses[1000:]
