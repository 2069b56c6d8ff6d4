"""Install what is missing, then run the linters and the tests. Arguments are passed to pytest."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bootstrap import BIN_DIRECTORY, PYTHON, ROOT, install_project, run_or_exit

SOURCE_PACKAGES = ("backends", "db", "listening", "ui")
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
# With more workers than this, a browser on two cores misses its timeouts.
WORKER_COUNT = 2


def find_program(*names: str) -> str | None:
    return next(filter(None, map(shutil.which, names)), None)


def find_postgres_directory() -> Path | None:
    """Return the directory of PostgreSQL's server programs, which Debian does not put on PATH."""
    initdb = find_program("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(initdb).parent if initdb else None


def install_system_packages() -> None:
    """Install the missing test dependencies with apt, if running as root.

    A test whose program is still missing is skipped, or fails if the CI environment variable is set.
    """
    locations = {
        "chromium-headless-shell": find_program("chromium-headless-shell"),
        "firefox-esr": find_program("firefox-esr", "firefox"),
        "nginx-light": find_program("nginx"),
        "postgresql": find_postgres_directory(),
        "pulseaudio": find_program("pulseaudio"),
    }
    missing_packages = [package for package, location in locations.items() if not location]
    if missing_packages and IS_ROOT and find_program("apt-get"):
        os.environ["DEBIAN_FRONTEND"] = "noninteractive"
        run_or_exit("apt-get", "update", "-qq")
        run_or_exit("apt-get", "install", "-y", "-qq", *missing_packages)


@contextlib.contextmanager
def run_postgres_server() -> Iterator[None]:
    """Run a temporary PostgreSQL server on a free port, if it is installed, and set SIKIA_TEST_POSTGRES."""
    if not (postgres_directory := find_postgres_directory()):
        yield
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user = "postgres" if IS_ROOT else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run_postgres_program(program: str, *arguments: str) -> None:
            command = [postgres_directory / program, "-D", f"{directory}/data", *arguments]
            subprocess.run(command, cwd=directory, user=user, check=True, stdout=subprocess.DEVNULL)

        run_postgres_program(
            "initdb", "--auth=trust", "--username=sikia", "--encoding=UTF8", "--no-locale", "--no-sync"
        )
        server_options = f"-p {port} -h 127.0.0.1 -k {directory} -c fsync=off"
        run_postgres_program("pg_ctl", "start", "-l", f"{directory}/log", "-o", server_options)
        os.environ["SIKIA_TEST_POSTGRES"] = f"postgresql+psycopg://sikia@127.0.0.1:{port}"
        try:
            yield
        finally:
            run_postgres_program("pg_ctl", "stop", "-m", "immediate")


def check_javascript() -> None:
    deno = BIN_DIRECTORY / "deno"
    run_or_exit(deno, "fmt", "--check")
    run_or_exit(deno, "lint")
    run_or_exit(deno, "check", "ui/js")
    run_or_exit(deno, "test", "--no-check")


def check_python() -> None:
    run_or_exit(BIN_DIRECTORY / "ruff", "check", ".")
    run_or_exit(BIN_DIRECTORY / "ruff", "format", "--check", ".")
    # mypy and import-linter need the root directory to be named after the package. The source is copied, because
    # creating a symbolic link is a privileged operation on Windows.
    source_paths = [*ROOT.glob("*.py"), *(path for name in SOURCE_PACKAGES for path in (ROOT / name).rglob("*.py"))]
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        for source_path in source_paths:
            destination = directory / "sikia" / source_path.relative_to(ROOT)
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source_path, destination)
        config_path = ROOT / "pyproject.toml"
        mypy_options = ("--config-file", config_path, "--cache-dir", ROOT / ".mypy_cache")
        run_or_exit(BIN_DIRECTORY / "mypy", *mypy_options, "-p", "sikia", working_directory=directory)
        run_or_exit(BIN_DIRECTORY / "lint-imports", config_path, "--no-cache", working_directory=directory)


def main() -> None:
    # Without cached bytecode, every process that the tests start would compile the libraries again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Each worker has one core. Further threads of a model would busy-wait on the other worker's.
    os.environ |= {"SIKIA_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ThreadPoolExecutor() as executor:
        system_installation = executor.submit(install_system_packages)
        install_project("evaluate,piper,postgres,test")
        model_download = executor.submit(run_or_exit, PYTHON, "-m", "tests.helpers.prefetch")
        check_javascript()
        check_python()
        system_installation.result()
        model_download.result()
    if not find_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"):
        run_or_exit(PYTHON, "-m", "playwright", "install", "chromium")
    with run_postgres_server():
        run_or_exit(PYTHON, "-m", "pytest", "-n", str(WORKER_COUNT), *sys.argv[1:])


if __name__ == "__main__":
    main()
