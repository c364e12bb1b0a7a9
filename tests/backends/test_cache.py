"""The disk cache may lose time, but never give wrong code or stop a run."""

import os
import stat
import subprocess
import sys

import pytest

from refqcd_backends.fused.cache import cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REFQCD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_key_is_the_source_and_the_target(folder):
    assert cached("cpu", "source", lambda: b"first") == b"first"
    assert cached("cpu", "source", lambda: b"second") == b"first"
    assert cached("gpu", "source", lambda: b"third") == b"third"
    assert cached("cpu", "other", lambda: b"fourth") == b"fourth"


def test_it_is_private(folder):
    cached("cpu", "source", lambda: b"code")
    (entry,) = folder.iterdir()
    assert (stat.S_IMODE(folder.stat().st_mode), stat.S_IMODE(entry.stat().st_mode)) == (0o700, 0o600)
    entry.chmod(0o666)
    assert cached("cpu", "source", lambda: b"rebuilt") == b"rebuilt"


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"?"])
def test_a_damaged_entry_is_built_again(folder, damage):
    cached("cpu", "source", lambda: b"code")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached("cpu", "source", lambda: b"rebuilt") == b"rebuilt"
    assert cached("cpu", "source", lambda: b"again") == b"rebuilt"


def test_it_may_be_unwritable(folder):
    folder.write_text("a file, where the folder should be")
    assert cached("cpu", "source", lambda: b"code") == b"code"


def test_processes_share_it_at_the_same_time(folder):
    program = (
        "import numpy, refqcd, refqcd.algebra\n"
        "with refqcd.use_backend('numpy-fused'): print(refqcd.algebra.norm2(numpy.full((2,) * 6, 1j)))"
    )
    runs = [subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, env=os.environ) for _ in range(3)]
    assert [run.communicate()[0].strip() for run in runs] == [b"64.0"] * 3
    assert len(list(folder.iterdir())) == 1
