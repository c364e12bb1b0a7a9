"""The pytest plugin, in a suite of a user's."""

import os
import re
import shlex
import subprocess
import sys

SUITE = """
import pytest
from refqcd.dirac import WilsonHop


def deaf_to_dagger(links, psi, *, parity, dagger, boundary):
    return WilsonHop(links, boundary=boundary).onto(parity)(psi)


class TestKernels:
    @pytest.mark.refqcd(
        "wilson_hop", half=True, extents=(4, 2, 2, 6), precisions="single",
        variants=lambda p: p["parity"] == 1 and p["boundary"][0] in (1, 1j) and not (p["xpay"] and p["dagger"]),
    )
    def test_hop(self, refqcd_check):
        refqcd_check(deaf_to_dagger)
"""


def run(folder, command):
    program, *arguments = shlex.split(command)
    assert program == "python"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def test_each_variant_is_a_test_and_a_failure_can_be_replayed(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --strict-markers\n")
    start = tmp_path / "started here"
    (start / "my tests").mkdir(parents=True)
    (start / "my tests" / "test_mine.py").write_text(SUITE)
    first = run(start, "python -m pytest")
    assert first.returncode == 1
    assert re.search(r"\d+ failed, \d+ passed, \d+ skipped", first.stdout)
    assert re.search(r"unchecked: \d+ of \d+ variants of .*test_hop", first.stdout)
    assert "cause [dagger]" in first.stdout
    summary = first.stdout.partition("= refqcd =")[2].partition("short test summary")[0]
    assert (summary.count("cause [dagger]"), "same reason in" in summary, "not touched" in summary) == (1, True, True)
    assert "BlindSpotWarning: with the extent y = 2" in first.stdout
    headline, line = re.findall(
        r"^(FAIL .*boundary=\(0\+1j.*)\n(?:  .*\n)*?  replay: (.*)", first.stdout, re.MULTILINE
    )[-1]
    again = run(start, line)
    assert re.search("= 1 failed in", again.stdout)
    assert headline in again.stdout


def test_a_test_whose_variants_are_all_skipped_fails_the_run(tmp_path):
    suite = "import pytest\ndef absent(x): raise NotImplementedError\n@pytest.mark.refqcd('blas.norm2')\n"
    (tmp_path / "test_absent.py").write_text(f"{suite}def test_absent(refqcd_check): refqcd_check(absent)")
    result = run(tmp_path, "python -m pytest")
    assert (result.returncode, "nothing was compared" in result.stdout) == (1, True)


def test_no_test_passes_without_comparing_its_kernel(tmp_path):
    suite = """
import numpy as np, pytest
mark = pytest.mark.refqcd("blas.axy", extents=(2, 2, 2, 2), precisions="double")
def absent(x, y, a): raise NotImplementedError
@mark
def test_forgot(refqcd_check): pass
@mark
@pytest.mark.parametrize("function", [lambda x, y, a: a * x, absent])
def test_two(refqcd_check, function): refqcd_check(function)
@pytest.mark.refqcd("blas.axy", extents=(2, 2, 2, 2), params={"a": 2})
def test_narrow(refqcd_check): refqcd_check(lambda x, y: 2 * x)
"""
    (tmp_path / "test_mine.py").write_text(suite)
    result = run(tmp_path, "python -m pytest")
    assert result.returncode == 1
    assert re.findall(r"FAILED test_mine.py::(.*): nothing was compared", result.stdout) == [
        "test_forgot",
        "test_two[absent]",
    ]
    assert "test_narrow, blas.axy was checked with one value only of a" in result.stdout


def test_a_replay_line_of_release_0_1_still_selects_its_variant(tmp_path):
    (tmp_path / "test_mine.py").write_text(SUITE)
    line = "python -m pytest 'test_mine.py::TestKernels::test_hop[wilson_hop-parity=1,boundary=(1,1,1,1)-single]'"
    assert "= 1 passed" in run(tmp_path, line).stdout


def test_a_slip_in_the_mark_is_named(tmp_path):
    mark = "import pytest\n@pytest.mark.refqcd('wilson_hopp')\n"
    (tmp_path / "test_slip.py").write_text(f"{mark}def test_slip(refqcd_check): pass")
    (tmp_path / "test_unmarked.py").write_text("def test_unmarked(refqcd_check): pass")
    result = run(tmp_path, "python -m pytest")
    assert result.returncode == 2
    assert "Did you mean 'wilson_hop'?" in result.stdout
    assert "test_unmarked needs both the fixture refqcd_check and the mark" in result.stdout


def test_a_suite_that_does_not_use_it_loads_neither_numpy_nor_refqcd(tmp_path):
    body = "assert {'numpy', 'refqcd', 'refqcd_pytest'} & set(sys.modules) == {'refqcd_pytest'}"
    (tmp_path / "test_plain.py").write_text(f"import sys\ndef test_plain(): {body}")
    result = run(tmp_path, "python -m pytest -p no:hypothesispytest")
    assert result.returncode == 0, result.stdout
