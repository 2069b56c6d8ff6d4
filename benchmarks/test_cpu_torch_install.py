"""How scripts/bootstrap.py finds a CPU build of PyTorch, with real pip and uv against a local HTTPS proxy.

    python -m pytest benchmarks/test_cpu_torch_install.py

These tests are outside the CI suite because each creates a virtual environment and RSA keys.
"""

import os
import runpy
import socketserver
import ssl
import subprocess
import sys
import threading
import venv
import zipfile
from http.server import SimpleHTTPRequestHandler
from importlib.metadata import distribution
from pathlib import Path

import pytest

BOOTSTRAP_PATH = Path(__file__).parents[1] / "scripts" / "bootstrap.py"


def write_cpu_wheel(directory):
    directory.mkdir(parents=True)
    with zipfile.ZipFile(directory / "torch-9.0+cpu-py3-none-any.whl", "w") as wheel:
        wheel.writestr("torch/__init__.py", "")
        wheel.writestr("torch-9.0+cpu.dist-info/METADATA", "Metadata-Version: 2.1\nName: torch\nVersion: 9.0+cpu\n")
        wheel.writestr("torch-9.0+cpu.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("torch-9.0+cpu.dist-info/RECORD", "")


def create_certificate(directory, options):
    command = f"openssl req -x509 -newkey rsa:2048 -nodes {options}"
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)


@pytest.fixture
def proxy_url(tmp_path):
    """An HTTPS proxy that serves the directory `web` for every host, or responds with 403 if it does not exist."""

    class ProxyHandler(SimpleHTTPRequestHandler):
        def do_CONNECT(self):
            if not (tmp_path / "web").exists():
                return self.send_error(403)
            host = self.path.split(":")[0]
            stem = self.client_address[1]
            extensions = f"-addext subjectAltName=DNS:{host} -addext basicConstraints=CA:FALSE"
            files = f"-CA ca.pem -CAkey ca.key -keyout {stem}.key -out {stem}.pem"
            create_certificate(tmp_path, f"-subj /CN={host} {extensions} {files}")
            tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls_context.load_cert_chain(tmp_path / f"{stem}.pem", tmp_path / f"{stem}.key")
            self.send_response(200)
            self.end_headers()
            with tls_context.wrap_socket(self.connection, server_side=True) as tunnel:
                return SimpleHTTPRequestHandler(tunnel, self.client_address, self.server, directory=tmp_path / "web")

    create_certificate(tmp_path, "-subj /CN=test -keyout ca.key -out ca.pem")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), ProxyHandler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()


@pytest.fixture
def python(proxy_url, tmp_path, monkeypatch):
    """The interpreter of a new environment whose pip and uv reach only the proxy and the directory `mirror`."""
    venv.create(tmp_path / "env", with_pip=True)
    (site_packages,) = (tmp_path / "env" / "lib").glob("*/site-packages")
    uv = distribution("uv")
    for name in ("uv", f"uv-{uv.version}.dist-info"):
        (site_packages / name).symlink_to(uv.locate_file(name))
    (tmp_path / "env" / "bin" / "uv").symlink_to(Path(sys.executable).with_name("uv"))

    for name in [name for name in os.environ if name.upper().startswith(("PIP_", "UV_", "NO_PROXY", "SSL_"))]:
        monkeypatch.delenv(name)
    environment = {
        "https_proxy": proxy_url,
        "HTTPS_PROXY": proxy_url,
        "SSL_CERT_FILE": tmp_path / "ca.pem",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": tmp_path / "mirror",
        "UV_NO_CONFIG": "1",
        "UV_NO_CACHE": "1",
        "UV_HTTP_RETRIES": "0",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path / "env" / "bin" / "python"


@pytest.mark.skipif(sys.platform != "linux", reason="Only the default Linux build includes CUDA")
@pytest.mark.parametrize("wheel_directory", ["mirror", "web/whl/cpu/torch", None], ids=["mirror", "index", "absent"])
def test_install_cpu_torch_installs_wheel_only_when_available(python, tmp_path, wheel_directory):
    if wheel_directory:
        write_cpu_wheel(tmp_path / wheel_directory)
    runpy.run_path(BOOTSTRAP_PATH)["install_cpu_torch"](python, "torch==9.0")
    packages = subprocess.check_output([python, "-m", "pip", "freeze"], text=True).split()
    expected = ["torch==9.0+cpu"] if wheel_directory else []
    assert [package for package in packages if package.startswith("torch")] == expected
