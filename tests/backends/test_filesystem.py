from concurrent.futures import ThreadPoolExecutor

from sikia.backends.filesystem import write_atomically


def test_write_atomically_never_exposes_partial_content_to_concurrent_threads(tmp_path):
    path = tmp_path / "file"
    contents = [bytes([byte_value]) * 200_000 for byte_value in range(64)]

    def write_and_read(content):
        write_atomically(path, content)
        return path.read_bytes()

    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(write_and_read, contents)) <= set(contents)
    assert list(tmp_path.iterdir()) == [path]
