"""The manual's routes, and the tabs' links to it."""

import re
from urllib.parse import urljoin

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from sikia.ui.gradio_apps import MANUAL_LINKS, ORGANISER_TABS, PUBLIC_TABS
from sikia.ui.routes.manual import create_manual_router
from sikia.ui.server.error_handlers import add_error_handlers


@pytest.fixture(scope="module")
def client():
    app = FastAPI()
    add_error_handlers(app)
    app.include_router(create_manual_router("/sikia"))
    return TestClient(app)


def assert_link_resolves(client, url):
    path, _, anchor = url.partition("#")
    response = client.get(path)
    assert response.status_code == 200, url
    assert not anchor or f'id="{anchor}"' in response.text, url


def test_every_tab_links_to_existing_section(client):
    for build_tab in [*PUBLIC_TABS.values(), *ORGANISER_TABS.values()]:
        assert_link_resolves(client, f"/manual/{MANUAL_LINKS[build_tab][1]}")


def test_links_and_images_of_every_page_resolve(client):
    page_names = re.findall(r'<li><a href="([\w-]+\.md)"', client.get("/manual/first-study.md").text)
    assert "results.md" in page_names
    urls = {
        urljoin(f"/manual/{page_name}", link)
        for page_name in page_names
        for link in re.findall(r'(?:href|src)="(?!https?:|data:)([^"]+)"', client.get(f"/manual/{page_name}").text)
    }
    for url in urls:
        assert_link_resolves(client, url)


def test_page_renders_tables(client):
    assert "<td><code>mos</code></td>" in client.get("/manual/studies.md").text


def test_root_redirects_under_path_prefix(client):
    assert client.get("/manual", follow_redirects=False).headers["location"] == "/sikia/manual/first-study.md"


@pytest.mark.parametrize("path", ["missing.md", "images/missing.png", "images"])
def test_unknown_file_is_not_found(client, path):
    assert client.get(f"/manual/{path}").status_code == 404
