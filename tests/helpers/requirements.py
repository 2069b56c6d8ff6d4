"""External programs that tests depend on."""

import os

import pytest


def require_program(location, name):
    """Return `location` if it is set. Otherwise skip the test, or fail it in CI, where every program must exist."""
    if location:
        return location
    if os.environ.get("CI"):
        pytest.fail(f"{name} is required in CI, and was not found.")
    pytest.skip(f"{name} was not found.")
