from pathlib import Path

from sikia.backends.filesystem import write_atomically
from sikia.backends.models.runtime import cache_until_modified


def test_cache_until_modified_parses_unchanged_file_once(tmp_path):
    path = tmp_path / "file.txt"
    path.write_text("a b")
    parse = cache_until_modified(lambda path: path.read_text().split())
    assert parse(path) is parse(path)


def test_cache_until_modified_detects_immediate_replacement_of_equal_size(tmp_path):
    path = tmp_path / "file.txt"
    parse = cache_until_modified(Path.read_text)
    for content in ("a", "b"):
        write_atomically(path, content.encode())
        assert parse(path) == content
