"""Fixtures for the tests of files."""

import pytest


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file").write_bytes(content)
        return tmp_path / "file"

    return save
