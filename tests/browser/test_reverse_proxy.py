"""The app behind nginx, with HTTPS and a path prefix, configured as docs/deployment.md shows."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.helpers.browser import DESKTOP, TIMEOUT_MS, answer_trial, download_file, expect_completion_screen, open_tab
from tests.helpers.requirements import require_program
from tests.helpers.server_process import ServerProcess, find_free_port

DEPLOYMENT_GUIDE_PATH = Path(__file__).parents[2] / "docs" / "deployment.md"
DOCUMENTED_PORT = "7860"
ERROR_LOG_NAME = "errors.log"
NGINX_CONFIG_TEMPLATE = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path client_body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        {location_block}
    }}
}}
"""
SELF_SIGNED_CERTIFICATE_COMMAND = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost "
    "-keyout key.pem -out cert.pem"
).split()


@pytest.fixture
def upstream_port():
    return find_free_port()


@pytest.fixture
def public_url(upstream_port, tmp_path):
    """The URL at which a running nginx forwards to `upstream_port`."""
    nginx_path = require_program(shutil.which("nginx"), "nginx")
    port = find_free_port()
    guide = DEPLOYMENT_GUIDE_PATH.read_text(encoding="utf-8")
    location_block = re.search("```nginx\n(.*?)```", guide, re.DOTALL)[1].replace(DOCUMENTED_PORT, str(upstream_port))
    (tmp_path / "nginx.conf").write_text(NGINX_CONFIG_TEMPLATE.format(port=port, location_block=location_block))
    subprocess.run(SELF_SIGNED_CERTIFICATE_COMMAND, cwd=tmp_path, check=True, capture_output=True)

    with subprocess.Popen([nginx_path, "-p", tmp_path, "-c", "nginx.conf", "-e", ERROR_LOG_NAME]) as nginx:
        # nginx writes its pid file once it is listening.
        while not (tmp_path / "nginx.pid").exists():
            assert nginx.poll() is None, (tmp_path / ERROR_LOG_NAME).read_text()
            time.sleep(0.05)
        yield f"https://127.0.0.1:{port}/sikia"
        nginx.terminate()


def test_nginx_logs_no_invitation_code_when_upstream_is_down(public_url, tmp_path):
    response = httpx.get(f"{public_url}/l/secretzq", verify=False, timeout=TIMEOUT_MS / 1000)

    assert response.status_code == 502
    assert "secretzq" not in (tmp_path / ERROR_LOG_NAME).read_text()


@pytest.mark.model
def test_organiser_listener_and_public_pages_work_behind_nginx(
    public_url, upstream_port, data_directory, create_study, open_page
):
    _, code = create_study(sentence_count=1)
    with ServerProcess(data_directory, "--public-url", public_url, port=upstream_port) as server:
        organiser_page = open_page(server.urls["organiser"], DESKTOP, ignore_https_errors=True)
        invitation_url = organiser_page.get_by_role("link", name=code).get_attribute("href")
        assert invitation_url == f"{public_url}/l/{code}"

        listener_page = open_page(invitation_url, ignore_https_errors=True)
        listener_page.get_by_role("button", name="I agree").click()
        answer_trial(listener_page, 0, 4)
        expect_completion_screen(listener_page)

        assert download_file(organiser_page, "Download a backup").startswith(b"SQLite format 3")
        open_tab(organiser_page, "Results")
        expect(organiser_page.get_by_role("group", name="Means")).to_contain_text("4.00")

        public_page = open_page(server.urls["url"], ignore_https_errors=True)
        public_page.get_by_role("button", name="Habari za asubuhi").click()
        expect(public_page.get_by_role("link", name="Download WAV")).to_be_visible()
