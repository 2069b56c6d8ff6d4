"""Creates .venv and installs Sikia into it, at the versions in constraints.txt. Uses only the standard library."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV_DIRECTORY = ROOT / ".venv"
BIN_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN_DIRECTORY / "python"
DEPENDENCY_FILES = ("pyproject.toml", "constraints.txt", ".python-version")


def install_project(extras: str) -> None:
    """Install Sikia in editable mode with the comma-separated `extras`, unless .venv is already up to date."""
    inputs = b"".join((ROOT / name).read_bytes() for name in DEPENDENCY_FILES) + f"{ROOT} {extras}".encode()
    marker_path = VENV_DIRECTORY / f"installed-{hashlib.sha256(inputs).hexdigest()[:16]}"
    if marker_path.exists():
        return
    print("Installing Sikia into .venv. The first time takes a few minutes.", flush=True)
    create_environment((ROOT / ".python-version").read_text(encoding="utf-8").strip())
    run_or_exit(PYTHON, "-m", "pip", "install", "--quiet", get_pinned_requirement("uv"))
    if sys.platform == "linux" and not shutil.which("nvidia-smi"):
        install_cpu_torch(PYTHON, get_pinned_requirement("torch"))
    uv_install = (PYTHON, "-m", "uv", "pip", "install", "--python", PYTHON, "--constraint", "constraints.txt")
    index_options = get_uv_index_options()
    run_or_exit(*uv_install, *index_options, "--editable", f".[{extras}]")
    # Resemblyzer declares webrtcvad, but can be imported only with its replacement, webrtcvad-wheels.
    run_or_exit(*uv_install, *index_options, "--no-deps", "resemblyzer")
    marker_path.touch()


def create_environment(python_version: str) -> None:
    """Create .venv for `python_version`, replacing an environment of any other version.

    If the running interpreter has another version, uv finds the required one on this computer, or downloads it.
    """
    config_path = VENV_DIRECTORY / "pyvenv.cfg"
    if config_path.exists() and f"= {python_version}." in config_path.read_text(encoding="utf-8"):
        return
    if platform.python_version().startswith(f"{python_version}."):
        venv.create(VENV_DIRECTORY, clear=True, with_pip=True)
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        venv.create(temporary_directory, with_pip=True)
        temporary_python = Path(temporary_directory) / PYTHON.relative_to(VENV_DIRECTORY)
        run_or_exit(temporary_python, "-m", "pip", "install", "--quiet", get_pinned_requirement("uv"))
        required_python = (temporary_python, "-m", "uv", "run", "--no-project", "--python", python_version, "python")
        run_or_exit(*required_python, "-m", "venv", "--clear", VENV_DIRECTORY)


def get_uv_index_options() -> list[str]:
    """Return the uv options for pip's configured package index, because uv does not read pip's configuration."""
    result = subprocess.run([PYTHON, "-m", "pip", "config", "get", "global.index-url"], capture_output=True, text=True)
    index_url = os.environ.get("PIP_INDEX_URL") or result.stdout.strip()
    return ["--default-index", index_url] if index_url else []


def get_pinned_requirement(package: str) -> str:
    """Return the line of constraints.txt that pins `package`."""
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    return next(line for line in lines if line.startswith(f"{package}=="))


def install_cpu_torch(python: Path, torch_requirement: str) -> None:
    """Install a CPU-only build of PyTorch if one is reachable. The default Linux build adds gigabytes of CUDA."""
    print("Looking for a build of PyTorch without CUDA.", flush=True)
    from_pip_index = ("pip", "install", "--no-deps", f"{torch_requirement}+cpu")
    from_pytorch_index = ("uv", "pip", "install", "--python", python, "--no-deps", "--torch-backend", "cpu")
    for arguments in (from_pip_index, (*from_pytorch_index, torch_requirement)):
        if subprocess.run([python, "-m", *arguments], capture_output=True).returncode == 0:
            return
    print("None is reachable, so the default build will be installed. It is a few gigabytes larger.", flush=True)


def run_or_exit(*command: str | Path, working_directory: Path = ROOT) -> None:
    """Run `command`, and exit with its status if it fails."""
    if exit_status := subprocess.call(command, cwd=working_directory):
        sys.exit(exit_status)
