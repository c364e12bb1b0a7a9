"""Functions that write into `out=`, and kernels with several right-hand sides."""

import numpy as np
import pytest

import other_code as code
from refqcd import ParameterError
from refqcd.dirac import Wilson
from refqcd.lattice import random_spinor
from refqcd.solvers import solve
from refqcd.validation import check_folder, check_kernel, evaluate, export

EXTENTS = (4, 2, 2, 6)


def verdict(function, kernel="wilson_hop", variants=None, precisions="double", **options):
    report = check_kernel(
        function, kernel, variants=variants or kernel, precisions=precisions, extents=EXTENTS, **options
    )
    return report.results[-1]


def writing(how):
    def hop(links, psi, *, out):
        how(out, code.dslash(links, psi))

    return hop


def but_the_last_slice(out, result):
    out[:-1] = result[:-1]


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_function_that_fills_its_buffer_passes(precision):
    assert verdict(writing(np.copyto), precisions=precision)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (but_the_last_slice, "192 of 1152 elements of out were never written; all of them have t = 5"),
        (lambda out, result: None, "1152 of 1152 elements of out were never written"),
        (lambda out, result: np.add(out, result, out=out), "were added to what the buffer held"),
        (lambda out, result: np.copyto(out, 0 * out + result), "the buffer is read before it is written"),
    ],
)
@pytest.mark.parametrize("precision", ["double", "single"])
def test_unwritten_and_accumulated_elements_show(how, words, precision):
    result = verdict(writing(how), precisions=precision)
    assert (result.status, [cause.id for cause in result.causes]) == ("fail", ["unwritten"])
    assert words in result.causes[0].text


def test_another_fault_in_a_buffer_keeps_its_own_cause():
    assert verdict(writing(lambda out, result: np.copyto(out, result.conj()))).causes[0].id == "conjugated"


def test_a_kernel_of_one_parity_may_leave_the_other_alone():
    def hop(links, psi, *, parity, out):
        np.copyto(out, code.dslash(links, psi), where=sum(code.coordinates(psi)) % 2 == parity)

    assert verdict(hop, variants="wilson_hop[parity=1]")


def test_buffers_come_by_name_and_numbers_are_still_returned():
    def update(x, y, z, *, a, b, out):
        out["x"][...], out["y"][...] = z + b * x, y + a * x

    def axpy_norm(x, y, *, a, out):
        out[...] = y + a * x
        return np.vdot(out, out).real

    assert verdict(update, "blas.axpyZpbx")
    assert verdict(axpy_norm, "blas.axpyNorm")


def test_each_right_hand_side_differs_so_that_mixing_them_shows():
    assert verdict(lambda links, psi: code.dslash(links, psi), rhs=3)
    result = verdict(lambda links, psi: code.dslash(links, psi[[0, 1, 1]]), rhs=3)
    assert (result.status, result.where["wrong_elements_by_rhs"]) == ("fail", [0, 0, 1152])
    assert "confined to rhs 2" in " ".join(result.observations)


def test_right_hand_sides_in_another_place_are_named():
    result = verdict(lambda links, psi: np.moveaxis(code.dslash(links, psi), 0, -1).reshape(psi.shape), rhs=3)
    assert "in the order [t, z, y, x, spin, colour, rhs]" in result.causes[0].text


def test_right_hand_sides_come_before_the_slices_and_keep_the_diagnosis():
    def hop(links, psi, dagger=False):
        assert psi.shape[:2] == (2, 4)
        return code.dslash(links, psi, dagger)

    assert verdict(hop, "domain_wall_hop", variants="domain_wall_hop[dagger=True]", rhs=2)
    assert verdict(lambda links, psi: hop(links, psi, True), "domain_wall_hop", rhs=2).causes[0].id == "dagger"


def test_each_right_hand_side_has_its_own_reductions():
    assert verdict(lambda x, y: (x.conj() * y).reshape(3, -1).sum(axis=1), "blas.cDotProduct", rhs=3)
    assert not verdict(lambda x, y: [np.vdot(x[0], y[0])] * 3, "blas.cDotProduct", rhs=3)


def test_each_right_hand_side_must_be_solved():
    def solver(last_tolerance):
        def solutions(links, psi, *, mass, boundary):
            dirac = Wilson(links, mass, boundary=boundary)
            return np.stack([solve(dirac, b, tolerance=t).x for b, t in zip(psi, (1e-13, last_tolerance), strict=True)])

        return solutions

    assert verdict(solver(1e-13), "wilson_solve", rhs=2)
    assert verdict(solver(1e-6), "wilson_solve", rhs=2).true_residual > 1e-8


def test_a_kernel_without_fermions_has_no_right_hand_sides(tmp_path):
    with pytest.raises(ParameterError, match="stout does not act on a fermion field"):
        verdict(lambda links, rho: links, "stout", rhs=2)
    with pytest.raises(ParameterError, match="stout does not act on a fermion field"):
        export("stout", tmp_path, rhs=2)


@pytest.mark.parametrize("convention", ["refqcd", "quda"])
def test_right_hand_sides_pass_through_files_with_their_stages(run_refqcd, tmp_path, convention):
    options = ("--set", "form=schur", "--set", "parity=odd", "--extents", "4x2x2x2", "--ls", 2, "--rhs", 3)
    assert run_refqcd("export", "mobius", "--out", tmp_path, "--convention", convention, *options).returncode == 0
    assert "rhs 3" in (tmp_path / "cases/mobius.txt").read_text()
    evaluate(tmp_path, tmp_path)
    assert all(check_folder(tmp_path).results)
    np.fromfile(tmp_path / "mobius.out.bin").reshape(3, -1)[::-1].tofile(tmp_path / "mobius.out.bin")
    assert [failure.case for failure in check_folder(tmp_path).failures] == ["mobius"]


def test_an_input_may_bring_right_hand_sides_each_of_which_is_judged_on_its_own_scale(tmp_path):
    psi = np.stack([size * random_spinor(EXTENTS, seed=seed) for seed, size in enumerate((1, 1e-20))])
    export("wilson_hop", tmp_path, inputs={"psi": psi}, params={"boundary": (1,) * 4}, override={"files": "npy"})
    right = code.dslash(np.load(tmp_path / "inputs/links.npy"), psi)
    np.save(tmp_path / "wilson_hop.out.npy", right)
    assert check_folder(tmp_path)
    np.save(tmp_path / "wilson_hop.out.npy", right * np.reshape([1, 2], (2, *[1] * 6)))
    assert not check_folder(tmp_path)


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("open_contraction", r"its output out \(spin matrix\) has no axis for them"),
        ("wilson_force", r"its output force \(algebra field\) has no axis for them"),
        ("meson_channels", r"its input \w+ \(propagator of one colour\) is a set of fermion fields already"),
        ("meson_contraction", r"its input quark \(propagator\) is a set of fermion fields already"),
        ("block_orthonormalise", r"its input \w+ \(near-null vectors\) is a set of fermion fields already"),
    ],
)
def test_a_kernel_of_fermion_fields_says_why_it_takes_no_right_hand_sides(kernel, reason, tmp_path):
    with pytest.raises(ParameterError, match=reason):
        check_kernel(lambda *fields, **params: None, kernel, rhs=2)
    with pytest.raises(ParameterError, match=reason):
        export(kernel, tmp_path, rhs=2, extents=(4, 4, 4, 4))
