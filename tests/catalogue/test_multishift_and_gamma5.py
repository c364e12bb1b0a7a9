"""Multishift solves and γ5·M, against dense matrices, and as users check them."""

import numpy as np
import pytest

import site_loops
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.entry import Call
from refqcd.catalogue.inputs import Lattice
from refqcd.conventions import get_convention
from refqcd.validation import check_folder, check_kernel, evaluate, export
from refqcd.validation.comparison.reference import Reference
from stand_in_functions import right_function

LATTICE, SHIFTS, BOUNDARY = Lattice((2, 2, 2, 4)), (0.9, 0.02, 300.0), (1, 1j, 1, -1)
SMALL = {"extents": LATTICE.extents, "precisions": "double"}
GAMMA5 = np.diag([1, 1, -1, -1])


def call_of(kernel, **params):
    entry = CATALOGUE[kernel]
    params = entry.read(params)
    return Call(entry, entry.seeded_inputs(params, LATTICE, 0), params)


def dense(apply, shape):
    size = np.prod(shape)
    return apply(np.eye(size, dtype=complex).reshape(size, *shape)).reshape(size, size).T


def odd_components(shape):
    return np.broadcast_to(site_loops.site_parities(LATTICE.extents)[..., None, None], shape).ravel() == 1


def wilson_schur_form(links, shape):
    """On the odd sites, for mass 0.4."""
    hop, odd = dense(lambda psi: site_loops.hop(links, psi, BOUNDARY), shape), odd_components(shape)
    return (4.4 * np.eye(len(hop)) - hop @ hop / (4 * 4.4))[odd][:, odd]


def assert_solves(call, normal):
    psi, solutions = call.inputs[-1], call.run()
    odd = odd_components(psi.shape)
    assert list(solutions) == ["x0", "x1", "x2"]
    for shift, x in zip(SHIFTS, solutions.values(), strict=True):
        want = np.linalg.solve(normal + shift * np.eye(len(normal)), psi.ravel()[odd])
        np.testing.assert_allclose(x.ravel()[odd], want, rtol=0, atol=1e-12 * np.abs(want).max())
        assert not x.ravel()[~odd].any()


def test_a_wilson_multishift_solve_matches_the_dense_matrix():
    call = call_of("wilson_multishift", mass=0.4, shifts=SHIFTS, form="schur", parity=1, dagger=True, boundary=BOUNDARY)
    schur = wilson_schur_form(call.inputs[0], call.inputs[1].shape)
    assert_solves(call, schur @ schur.conj().T)


def test_a_staggered_multishift_solve_matches_the_dense_matrix():
    call = call_of("improved_staggered_multishift", mass=0.1, scale=2, shifts=SHIFTS, parity=1)
    *links, psi = call.inputs
    hop, odd = (
        dense(lambda x: CATALOGUE["improved_staggered_hop"].function(*links, x), psi.shape),
        odd_components(psi.shape),
    )
    assert_solves(call, (4 * 0.1**2 * np.eye(len(hop)) - hop @ hop)[odd][:, odd])


def test_each_shift_has_its_own_true_residual():
    reference = Reference(call_of("staggered_multishift", mass=0.1, shifts=SHIFTS, parity=0))
    for name, x in reference.outputs.items():
        assert reference.system(name).residual(1.001 * x) == pytest.approx(1e-3)


def multishift_results(fault, **options):
    def solver(links, psi, **params):
        return fault(list(right_function("wilson_multishift")(links, psi, **params).values()))

    params = {"shifts": SHIFTS, "form": "schur_left", "parity": 1}
    return check_kernel(solver, "wilson_multishift", variants="wilson_multishift", params=params, **SMALL, **options)


def test_a_right_multishift_solver_passes_with_its_residual():
    (result,) = multishift_results(lambda xs: xs).results
    assert result.status == "pass"
    assert result.true_residual < 1e-14


@pytest.mark.parametrize(
    "fault",
    [lambda xs: [xs[1], xs[0], xs[2]], lambda xs: [*xs[:2], xs[2] * (1 + 1e-9)]],
    ids=["sorted", "one is loose"],
)
def test_a_wrong_multishift_solver_fails_even_if_only_its_smallest_solution_is_wrong(fault):
    assert [result.status for result in multishift_results(fault).results] == ["fail"]


def test_gamma5_times_a_schur_form_matches_the_dense_matrix():
    call = call_of("wilson_gamma5", mass=0.4, form="schur", parity=1, boundary=BOUNDARY)
    links, psi = call.inputs
    odd = odd_components(psi.shape)
    want = wilson_schur_form(links, psi.shape) @ psi.ravel()[odd]
    np.testing.assert_allclose((GAMMA5 @ call.run()["out"]).ravel()[odd], want, rtol=0, atol=1e-13)


@pytest.mark.parametrize(("twist_sign", "sign"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_gamma5_has_the_sign_that_the_convention_gives_it(twist_sign, sign):
    def hermitian(links, psi, *, mass, boundary):
        return sign * GAMMA5 @ ((4 + mass) * psi - site_loops.hop(links, psi, boundary) / 2)

    convention = get_convention("refqcd", twist_sign=twist_sign)
    report = check_kernel(hermitian, "wilson_gamma5", convention=convention, variants="wilson_gamma5", **SMALL)
    assert bool(report) == (sign == twist_sign)


@pytest.mark.parametrize("kernel", ["staggered_multishift", "wilson_gamma5"])
def test_an_export_can_be_evaluated_and_checked(kernel, tmp_path):
    export([kernel], tmp_path, convention="quda", extents=LATTICE.extents, stages=True)
    evaluate(tmp_path, tmp_path, overwrite=True)
    assert {(result.kernel, result.status) for result in check_folder(tmp_path).results} == {(kernel, "pass")}
