"""`check` with several folders writes one report."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from refqcd.validation import evaluate, export

REPORTS = ("--json", "r.json", "--junit", "r.xml", "--html", "r.html")


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """Two folders with a case of the same name, which is wrong in the second."""
    monkeypatch.chdir(tmp_path)
    for name in ("cpu", "my gpu"):
        export("wilson_hop", name, extents=(4, 2, 2, 4))
        evaluate(name, name)
    (-np.fromfile("my gpu/wilson_hop.out.bin")).tofile("my gpu/wilson_hop.out.bin")


def results():
    return json.loads(Path("r.json").read_text())["results"]


def junit_names():
    return [case.get("name") for case in ElementTree.parse("r.xml").iter("testcase")]


def test_cases_of_one_name_stay_apart_in_every_report(run_refqcd):
    run = run_refqcd("check", "cpu", "my gpu", *REPORTS)
    assert run.returncode == 1
    assert [(r["folder"], r["case"], r["status"]) for r in results()] == [
        ("cpu", "wilson_hop", "pass"),
        ("my gpu", "wilson_hop", "fail"),
    ]
    for text in (run.stdout, Path("r.html").read_text()):
        assert all(words in text for words in ("cpu: wilson_hop", "my gpu: wilson_hop", "1 passed, 1 failed"))
    joint, alone = junit_names(), []
    for result, status in zip(results(), (0, 1), strict=True):
        assert run_refqcd(*shlex.split(result["replay"])[1:], *REPORTS).returncode == status
        alone += junit_names()
    assert joint == alone
    assert len(set(joint)) == 2


def test_unusable_folders_are_errors_beside_the_other_results(run_refqcd):
    Path("my gpu/wilson_hop.out.bin").unlink()
    run = run_refqcd("check", "absent", "my gpu", "cpu", *REPORTS)
    assert run.returncode == 2
    assert [(r["folder"], r["status"]) for r in results()] == [
        ("absent", "error"),
        ("my gpu", "error"),
        ("cpu", "pass"),
    ]
    assert "absent/manifest.json is missing" in run.stderr
    assert "absent/manifest.json is missing" in Path("r.html").read_text()
    assert ElementTree.parse("r.xml").getroot().get("errors") == "2"


def test_a_folder_that_is_named_twice_counts_once(run_refqcd):
    run = run_refqcd("check", "cpu", "my gpu/../cpu")
    assert run.returncode == 0
    assert "1 passed, 0 failed" in run.stdout
