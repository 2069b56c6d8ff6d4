import base64
import io
import socket
from types import SimpleNamespace

import psutil
import pytest
import segno

from sikia.ui.server.context import AppContext
from sikia.ui.server.public_url import BaseUrl, ShareLink, get_base_url


@pytest.fixture(autouse=True)
def network_interfaces(monkeypatch):
    """A laptop with Docker, unplugged Ethernet and Wi-Fi. Nothing is sent to these addresses."""
    addresses = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "192.168.9.9", "wlan0": "192.168.1.23"}
    entries = {name: [SimpleNamespace(family=socket.AF_INET, address=address)] for name, address in addresses.items()}
    statistics = {name: SimpleNamespace(isup=name != "eth0") for name in addresses}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: statistics)


@pytest.mark.parametrize(
    ("host", "public_url", "request_url", "expected"),
    [
        ("127.0.0.1", "", "http://localhost:7860/organiser/x", ("http://localhost:7860", "this computer")),
        ("0.0.0.0", "", "http://127.0.0.1:81/x", ("http://192.168.1.23:81", "this network")),
        ("0.0.0.0", "", "http://lab.local:7860/x", ("http://lab.local:7860", "this network")),
        ("127.0.0.1", "", "https://tunnel.example.org/x", ("https://tunnel.example.org", "anywhere")),
        ("0.0.0.0", "https://example.org/sikia/", "http://127.0.0.1/x", ("https://example.org/sikia", "anywhere")),
    ],
)
def test_get_base_url_selects_widest_audience(config, database, host, public_url, request_url, expected):
    context = AppContext(config, database, "key", public_url, host=host)
    assert get_base_url(context, request_url) == BaseUrl(*expected)


def test_qr_code_encodes_absolute_url():
    expected_png = io.BytesIO()
    segno.make_qr("https://example.org/l/abc").save(expected_png, "png", scale=8)
    data_url = BaseUrl("https://example.org", "anywhere").build_link("/l/abc").qr_code
    assert base64.b64decode(data_url.split(",")[1]) == expected_png.getvalue()


def test_qr_code_is_none_when_url_is_too_long():
    assert ShareLink("https://example.org/?words=" + "word," * 700, "anywhere").qr_code is None
