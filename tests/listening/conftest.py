import shutil
from contextlib import closing

import pytest

from sikia.db.database import Database
from sikia.listening.database import DATABASE_FILENAME, open_database


@pytest.fixture(scope="session")
def sqlite_template_path(tmp_path_factory):
    """An empty, migrated SQLite file, which is faster to copy than to migrate again."""
    path = tmp_path_factory.mktemp("template") / DATABASE_FILENAME
    Database(path).close()
    return path


@pytest.fixture
def database(config, sqlite_template_path):
    """An empty SQLite database in the data directory."""
    config.create_data_directory()
    shutil.copy(sqlite_template_path, config.data_directory)
    with closing(open_database(config)) as database:
        yield database


@pytest.fixture(params=["sqlite", "postgres"])
def any_database(request):
    """An empty database of each dialect, for tests of SQL and concurrency."""
    if request.param == "sqlite":
        yield request.getfixturevalue("database")
    else:
        with closing(Database(request.getfixturevalue("postgres"))) as database:
            yield database
