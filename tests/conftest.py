import os
import secrets
import subprocess
from dataclasses import replace

import pytest
import sqlalchemy
from hypothesis import HealthCheck, settings

from sikia.backends.config import Config
from sikia.backends.tts.registry import VoiceRegistry
from sikia.listening.database import open_database
from tests.helpers.requirements import require_program

USER_ENVIRONMENT_VARIABLES = ("SIKIA_DATA", "SIKIA_DATABASE", "SIKIA_KEY", "SIKIA_API_KEY", "SIKIA_ORIGINS")
# A browser test can lose a race with the page's layout on a saturated CPU. The summary lists every rerun.
BROWSER_RERUN_COUNT = 2

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure():
    """Hide the developer's own settings from fixtures of every scope."""
    for name in USER_ENVIRONMENT_VARIABLES:
        os.environ.pop(name, None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Apply the `browser`, `flaky` and `postgres` markers."""
    for item in items:
        if item.path.parent.name == "browser":
            item.add_marker("browser")
            item.add_marker(pytest.mark.flaky(reruns=BROWSER_RERUN_COUNT))
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        has_postgres_parameter = any(isinstance(value, str) and value == "postgres" for value in parameters)
        if has_postgres_parameter or "postgres_server_url" in item.fixturenames:
            item.add_marker("postgres")


@pytest.fixture(autouse=True)
def data_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SIKIA_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def config(data_directory):
    return Config.from_environment()


@pytest.fixture
def registry(config):
    return VoiceRegistry(config)


@pytest.fixture
def database(config):
    database = open_database(config)
    yield database
    database.close()


@pytest.fixture
def cli(capsys):
    """A function that runs the `sikia` command in this process, and returns a `subprocess.CompletedProcess`."""
    from sikia.ui.cli.main import run_command

    def run_in_process(*arguments, check=True):
        capsys.readouterr()
        exit_status = run_command([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert not check or exit_status == 0, output.err
        return subprocess.CompletedProcess(arguments, exit_status, output.out, output.err)

    return run_in_process


def create_postgres_database(server_url, template="template0"):
    name = f"test_{secrets.token_hex(6)}"
    engine = sqlalchemy.create_engine(f"{server_url}/postgres", isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {template}")
    engine.dispose()
    return name


@pytest.fixture(scope="session")
def postgres_server_url():
    """The server that scripts/test.py starts."""
    return require_program(os.environ.get("SIKIA_TEST_POSTGRES"), "PostgreSQL")


@pytest.fixture(scope="session")
def postgres_template(postgres_server_url):
    """The name of a migrated database, which is faster to copy than to migrate again."""
    name = create_postgres_database(postgres_server_url)
    open_database(replace(Config.from_environment(), database_url=f"{postgres_server_url}/{name}")).close()
    return name


@pytest.fixture
def postgres(postgres_server_url, postgres_template, monkeypatch):
    """The URL of a new, migrated database, which SIKIA_DATABASE is set to."""
    url = f"{postgres_server_url}/{create_postgres_database(postgres_server_url, postgres_template)}"
    monkeypatch.setenv("SIKIA_DATABASE", url)
    return url


@pytest.fixture
def empty_postgres(postgres_server_url, monkeypatch):
    """The URL of a new database without tables, which SIKIA_DATABASE is set to."""
    url = f"{postgres_server_url}/{create_postgres_database(postgres_server_url)}"
    monkeypatch.setenv("SIKIA_DATABASE", url)
    return url
