"""A kernel whose result is not unique is judged by its conditions on every path."""

import shutil

import numpy as np
import pytest

from refqcd import ParameterError, get_backend
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.conditions import Condition, Conditions
from refqcd.catalogue.entry import ONE_STAGE, SITE_LOCAL, entry
from refqcd.catalogue.inputs import Spinor
from refqcd.catalogue.roles import Role
from refqcd.conventions.normalisation import Normalisation
from refqcd.lattice.kinds import SPINOR
from refqcd.parameters import Real
from refqcd.validation import check_folder, check_kernel, compare_folders, evaluate, export
from refqcd.validation.selftest.plan import checks_of
from refqcd_backends import backend_of

EXTENTS = (2, 2, 2, 4)


def root(psi: Spinor, *, factor: Real):
    """Either square root of (factor ψ)²."""
    return psi * (factor if backend_of(psi) == get_backend("numpy") else -factor)


def squares(call, candidate):
    want = (call.params["factor"] * call.inputs[0]) ** 2
    error = np.abs(candidate.outputs["out"] ** 2 - want).max() / np.abs(want).max()
    yield Condition("square", error, candidate.tolerance, "its square is wrong", where={"output": "out"})


@pytest.fixture(autouse=True)
def listed():
    entry(
        "root",
        outputs={"out": SPINOR},
        settings={"factor": Role.COUPLING(0.7, -1.9)},
        normalisation=Normalisation.NONE,
        stages=ONE_STAGE,
        reach=SITE_LOCAL,
        conditions=Conditions(("out",), squares),
    )(root)
    yield
    del CATALOGUE["root"]


def any_root(psi, factor):
    return factor * psi * np.random.default_rng().choice([1, -1], psi.shape).astype(psi.dtype)


def test_a_function_may_give_another_right_result_at_each_call():
    assert check_kernel(any_root, "root", extents=EXTENTS)


def into_half_of_the_buffer(psi, factor, out):
    out[:2] = any_root(psi, factor)[:2]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda psi, factor: any_root(psi, factor) + 1e-9, "condition"),
        (lambda psi, factor: any_root(psi, 2 * factor), "parameter"),
        (lambda psi, factor: any_root(psi, factor).conj(), "conjugated"),
        (lambda psi, factor: any_root(psi, factor).astype(np.complex64).astype(complex), "precision"),
        (lambda psi, factor: any_root(psi, factor) * np.nan, "non-finite"),
        (into_half_of_the_buffer, "unwritten"),
    ],
)
def test_a_wrong_function_fails_with_a_true_cause(function, cause):
    failure = check_kernel(function, "root", extents=EXTENTS, precisions="double").failures[0]
    assert [own.id for own in failure.causes] == [cause]
    assert "wrong too" not in failure.causes[0].text


def test_folders_and_baselines_take_any_right_result_and_no_other(tmp_path):
    def with_output(name, change):
        folder = shutil.copytree(tmp_path / "first", tmp_path / name)
        change(np.fromfile(folder / "root.out.bin", complex)).tofile(folder / "root.out.bin")
        return folder

    export("root", tmp_path / "first", extents=EXTENTS)
    evaluate(tmp_path / "first", tmp_path / "first")
    right, wrong = with_output("right", np.negative), with_output("wrong", lambda out: 1j * out)
    assert check_folder(right)
    assert compare_folders(right, tmp_path / "first")
    assert check_folder(wrong).failures[0].where["condition"] == "square"
    assert compare_folders(wrong, right).failures[0].causes[0].text == "Its square is wrong."
    assert "the baseline's that are wrong" in compare_folders(right, wrong).failures[0].causes[0].text
    assert compare_folders(wrong, with_output("as wrong", lambda out: 1j * out))


def test_another_backend_may_give_another_right_result():
    results = [check.run() for check in checks_of(CATALOGUE["root"], [], "strict", whole=True)]
    assert {(result.status, result.precision) for result in results} == {("pass", "double"), ("pass", "single")}


def test_samples_are_refused(tmp_path):
    with pytest.raises(ParameterError, match="not unique"):
        export("root", tmp_path, extents=(8, 8, 8, 8), sampled=True)
