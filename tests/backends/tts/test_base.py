import errno

import pytest

from sikia.backends.errors import ModelError
from sikia.backends.tts.base import translate_load_errors


@pytest.mark.parametrize(
    ("error", "expected_cause"),
    [
        (MemoryError(), "out of memory"),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), "out of memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "out of memory"),
        (RuntimeError("Exception during initialization: std::bad_alloc"), "out of memory"),
        (OSError(errno.ENOSPC, "No space left on device"), "No space left on device"),
        (ModuleNotFoundError(name="torch"), "the Python module torch cannot be imported"),
        (FileNotFoundError(), "its files are missing"),
        (KeyError("audio"), "its files are damaged"),
    ],
)
def test_translate_load_errors_names_cause(error, expected_cause):
    with pytest.raises(ModelError, match=f"narrator cannot load: {expected_cause}"), translate_load_errors("narrator"):
        raise error
