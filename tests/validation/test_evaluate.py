"""`refqcd evaluate`: what it writes, its exit statuses and its messages."""

import json

import numpy as np
import pytest

import site_loops
from refqcd.validation import compare

LINKS = site_loops.haar_links((3, 2, 1, 2), 1)
CASE = {"kernel": "stout", "family": "stout", "inputs": ["links"], "params": {"rho": 0.1}, "outputs": ["out"]}


@pytest.fixture
def evaluate(tmp_path, run_refqcd):
    np.save(tmp_path / "links.npy", LINKS)

    def run(cases, *arguments):
        manifest = {"format": 1, "convention": "refqcd", "inputs": ".", "cases": cases}
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        return run_refqcd("evaluate", tmp_path, "--out", tmp_path / "out", *arguments)

    return run


def test_it_computes_the_selected_cases_and_reads_no_stored_output(evaluate, tmp_path):
    (tmp_path / "wilson_hop.npz").write_text("not an array")
    run = evaluate({"wilson_hop": CASE, "other": {**CASE, "family": "other"}}, "--only", "STO*")
    assert (run.returncode, run.stdout.split()[:3]) == (0, ["Wrote", "1", "case"])
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["wilson_hop.npz"]
    with np.load(tmp_path / "out" / "wilson_hop.npz") as written:
        assert compare(written["out"], site_loops.stout(LINKS, 0.1), 1e-14)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel": "stuot"}, "kernel 'stuot'. Did you mean 'stout'?"),
        ({"params": {"rho": 0.1, "step": 2}}, "unknown parameter 'step'. Did you mean 'steps'?"),
        ({"params": {}}, "the parameter rho is missing"),
        ({"params": {"rho": "much"}}, "rho must be a real number"),
        ({"inputs": ["absent"]}, "absent.npy is missing"),
        ({"inputs": ["links", "links"]}, "takes 1 input"),
    ],
)
def test_a_slip_in_the_last_case_is_named_before_anything_is_written(evaluate, tmp_path, changes, message):
    run = evaluate({"first": CASE, "last": CASE | changes})
    assert run.returncode == 2
    assert message in run.stderr
    assert not (tmp_path / "out").exists()


def test_selecting_nothing_is_status_2(evaluate):
    run = evaluate({"first": CASE}, "--only", "second")
    assert run.returncode == 2
    assert "is selected by second" in run.stderr


def test_a_folder_without_a_manifest_is_status_2(run_refqcd, tmp_path):
    run = run_refqcd("evaluate", tmp_path, "--out", tmp_path / "out")
    assert run.returncode == 2
    assert "manifest.json is missing" in run.stderr
