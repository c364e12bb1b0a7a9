"""Gauge files that other programs wrote. They are not ours to ship; tests/io/README.md says where they are."""

import os
from pathlib import Path

import pytest


def real_file(name):
    folder = os.environ.get("REFQCD_CONFIGS")
    if not folder:
        pytest.skip("set REFQCD_CONFIGS to a folder with the files listed in tests/io/README.md")
    path = Path(folder) / name
    if not path.exists() and Path(folder).is_dir():
        pytest.skip(f"{name} is not in REFQCD_CONFIGS")
    return path


def gold_file(name):
    """Return a file of the folder `gold`, which lies beside the one that REFQCD_CONFIGS names."""
    folder = os.environ.get("REFQCD_CONFIGS")
    if not folder or not (path := Path(folder).absolute().parent / "gold" / name).exists():
        pytest.skip(f"there is no gold/{name} beside REFQCD_CONFIGS")
    return path
