"""The validator can fail, and says why."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from refqcd import FieldError, to_numpy
from refqcd.catalogue import CATALOGUE
from refqcd.gauge import random_links, unit_links
from refqcd.io import write_gauge
from refqcd.validation import compare, validate
from refqcd.validation.folders.gold import GOLD_PROGRAMS, packaged_gold
from refqcd.validation.selftest.self_checks import Check

CASE = "stout_4d_1step"


@pytest.fixture
def gold(tmp_path):
    """A copy of the gold data, cut down to one of Grid's cases."""
    shutil.copytree(packaged_gold() / "inputs", tmp_path / "inputs")
    for program in GOLD_PROGRAMS:
        manifest = json.loads((packaged_gold() / program / "manifest.json").read_text())
        manifest["cases"] = {CASE: manifest["cases"][CASE]} if program == "grid" else {}
        (tmp_path / program).mkdir()
        (tmp_path / program / "manifest.json").write_text(json.dumps(manifest))
    shutil.copy(packaged_gold() / "grid" / f"{CASE}.npz", tmp_path / "grid")
    return tmp_path


def stored_file(gold):
    return gold / "grid" / f"{CASE}.npz"


def change_output(gold, change):
    with np.load(stored_file(gold)) as stored:
        out = stored["out"]
    np.savez(stored_file(gold), out=change(out))


def add_to_one_element(amount):
    def change(out):
        out[2, 1, 0, 3, 5, 1, 2] += amount
        return out

    return change


def only_failure(gold):
    report = validate(only=[CASE], gold=gold)
    assert not report.passed
    (failure,) = report.results
    assert (failure.status, failure.against) == ("fail", "grid")
    return failure


def test_the_untouched_copy_passes(gold):
    assert validate(only=[CASE], gold=gold).passed


def test_a_copy_with_the_programs_of_the_release_only_passes(gold):
    for program in ("milc", "openqcd", "tmlqcd"):
        shutil.rmtree(gold / program)
    assert validate(only=[CASE], gold=gold).passed


def test_a_raw_dump_in_its_codes_order_passes_until_two_sites_are_exchanged(gold):
    folder = shutil.copytree(packaged_gold() / "openqcd", gold / "openqcd", dirs_exist_ok=True)
    assert validate(only=["dw_theta"], gold=gold).passed
    sites = np.fromfile(folder / "dw_theta.out.bin").reshape(-1, 24)
    sites[[0, 1]] = sites[[1, 0]]
    sites.tofile(folder / "dw_theta.out.bin")
    (failure,) = validate(only=["dw_theta"], gold=gold).results
    assert (failure.status, failure.against) == ("fail", "openqcd")


def test_one_element_off_by_1e_9_fails(gold):
    change_output(gold, add_to_one_element(1e-9))
    failure = only_failure(gold)
    assert failure.error == pytest.approx(1e-9, rel=0.1)
    assert "element [2, 1, 0, 3, 5, 1, 2]" in failure.message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (add_to_one_element(np.nan), "NaN or infinite in 1 of"),
        (add_to_one_element(np.inf), "NaN or infinite in 1 of"),
        (lambda out: out[:, :2], "the shape is"),
        (lambda out: out[None], "the shape is"),
        (lambda out: out.astype(np.complex64), "the type is"),
    ],
)
def test_a_nan_or_another_shape_or_type_fails(gold, change, message):
    change_output(gold, change)
    assert message in only_failure(gold).message


def test_a_missing_gold_file_fails(gold):
    stored_file(gold).unlink()
    assert f"{CASE}.npz is missing" in only_failure(gold).message


@pytest.mark.parametrize("kept", [0, 100, -100])
def test_a_truncated_gold_file_fails(gold, kept):
    stored_file(gold).write_bytes(stored_file(gold).read_bytes()[:kept])
    assert f"{CASE}.npz is damaged" in only_failure(gold).message


def test_a_nan_does_not_equal_a_nan():
    assert not compare(np.array([np.nan]), np.array([np.nan]), 1.0)


def break_kernel(monkeypatch, kernel, change):
    entry = CATALOGUE[kernel]
    broken = replace(entry, function=lambda *fields, **params: change(entry.function(*fields, **params)))
    monkeypatch.setitem(CATALOGUE, kernel, broken)


def test_a_kernel_that_raises_fails_and_the_others_are_still_checked(monkeypatch):
    def refuse(_):
        raise RuntimeError("these types do not mix")

    break_kernel(monkeypatch, "link_trace", refuse)
    results = validate(only=["link_trace", "plaquette"], backends=["numpy"]).results
    assert {(result.kernel, result.status) for result in results} >= {("link_trace", "fail"), ("plaquette", "pass")}
    assert {r.message for r in results if r.status == "fail"} == {"it raised RuntimeError: these types do not mix"}


def test_a_fault_of_one_backend_fails_there_alone(monkeypatch):
    break_kernel(monkeypatch, "link_trace", lambda out: out if isinstance(out, np.ndarray | np.generic) else out * 1.01)
    report = validate(only=["link_trace"], backends=["numpy", "strict"])
    assert {failure.backend for failure in report.failures} == {"strict"}
    assert "numpy" in {failure.against for failure in report.failures}


def test_a_fault_that_all_backends_share_fails_an_identity(monkeypatch):
    break_kernel(monkeypatch, "stout", lambda out: out * (1 + 1e-9))
    report = validate(only=["stout unitarity"])
    assert [failure.against for failure in report.failures] == ["identity"]


def test_the_command_exits_with_1_and_names_the_failure(run_refqcd, monkeypatch, tmp_path):
    assert run_refqcd("validate", "--only", CASE, "--jobs", 1).returncode == 0
    break_kernel(monkeypatch, "stout", lambda out: out * (1 + 1e-9))
    run = run_refqcd("validate", "--only", CASE, "--jobs", 1, "--json", tmp_path / "report.json")
    assert run.returncode == 1
    assert f"FAIL {CASE} on numpy (double) against grid: error 1.0e-09 > tolerance 1e-13" in run.stdout
    assert [result["status"] for result in json.loads((tmp_path / "report.json").read_text())["results"]] == ["fail"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "no_such_kernel"], "nothing is selected by no_such_kernel; the families are"),
        (["--backend", "nunpy"], "unknown backend 'nunpy'; choose from numpy"),
        (["--json", "no/such/folder/report.json"], "does not exist"),
        (["--html", "."], "it is a folder"),
    ],
)
def test_the_command_exits_with_2_for_a_request_that_cannot_be_used(run_refqcd, arguments, message):
    run = run_refqcd("validate", *arguments)
    assert run.returncode == 2
    assert message in run.stderr


def test_a_backend_that_cannot_run_is_skipped_or_if_named_an_error(run_refqcd, monkeypatch):
    monkeypatch.setattr(
        "refqcd_backends.registry.why_unusable", lambda name, _: None if name == "numpy" else "it is away"
    )
    run = run_refqcd("validate", "--only", "blas.axy", "--jobs", 1)
    assert run.returncode == 0
    assert "skip on strict, cupy, cupy-fused, dask-cupy: it is away" in run.stdout
    run = run_refqcd("validate", "--backend", "cupy")
    assert (run.returncode, run.stderr) == (2, "refqcd: error: backend cupy cannot run: it is away\n")


def test_a_quick_run_compiles_the_gold_of_a_propagator_if_it_can(monkeypatch):
    def backends_of_gold():
        results = validate(only=["wilson_pion"]).results
        return [result.backend for result in results if result.against == "grid"]

    monkeypatch.setattr(Check, "run", lambda check: check.skipped("it is only planned"))
    assert backends_of_gold() == ["numpy-fused"]
    monkeypatch.setattr("refqcd_backends.registry.why_unusable", lambda _, fused: "it is away" if fused else None)
    assert backends_of_gold() == ["numpy"]


def test_a_configuration_replaces_the_seeded_links(run_refqcd, monkeypatch, tmp_path):
    links, seen, entry = random_links((4, 6, 4, 4), seed=5), [], CATALOGUE["stout"]

    def watched(field, **params):
        seen.append(to_numpy(field))
        return entry.function(field, **params)

    monkeypatch.setitem(CATALOGUE, "stout", replace(entry, function=watched))
    write_gauge(tmp_path / "single.nersc", links, format="nersc", precision="single")
    run = run_refqcd("validate", "--gauge", tmp_path / "single.nersc", "--only", "stout unitarity")
    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "1 passed, 0 failed, 0 skipped")
    assert compare(seen.pop(), links, 1e-6)
    assert validate(gauge=links, only=["stout[[]steps=3]"], backends=["strict"])
    assert compare(seen[0], links, 1e-14)


@pytest.mark.parametrize(
    ("links", "message"),
    [(random_links((4, 4, 3, 4), seed=1), "even extents of 4 or more"), (2 * unit_links((4,) * 4), r"not in SU\(3\)")],
)
def test_a_configuration_that_cannot_serve_is_refused(links, message):
    with pytest.raises(FieldError, match=message):
        validate(gauge=links)
