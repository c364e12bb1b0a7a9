"""Rounding, an early stop and a slightly wrong formula are told apart."""

import numpy as np
import pytest

import other_code as code
import seeded_cases as cases
from refqcd.algebra import GAMMA5
from refqcd.dirac import Clover, Staggered, Wilson
from refqcd.solvers import solve
from refqcd.validation import check_kernel
from seeded_cases import ids

EXTENTS = (4, 2, 4, 6)


def solved(make, kernel="wilson_solve", dtype=complex, precision="double", **options):
    def function(links, psi, *, mass, boundary):
        return solve(make(links.astype(dtype), mass, boundary=boundary), psi.astype(dtype), **options).x

    return check_kernel(function, kernel, variants=kernel, precisions=precision, extents=EXTENTS).results[-1]


@pytest.mark.parametrize(
    ("make", "kernel", "options"),
    [
        (Wilson, "wilson_solve", {"tolerance": 1e-9}),
        (Wilson, "wilson_solve", {"tolerance": 1e-7, "parity": None}),
        (Wilson, "wilson_solve", {"tolerance": 1e-5}),
        (Wilson, "wilson_solve", {"tolerance": 1e-2, "precision": "single"}),
        (Staggered, "staggered_solve", {"tolerance": 1e-7}),
    ],
)
def test_a_solver_that_stops_early_is_given_its_true_residual(make, kernel, options):
    result = solved(make, kernel, **options)
    assert ids(result) == ["not-converged"]
    assert f"{result.true_residual:.1e}" in result.causes[0].text


def test_a_solver_in_single_precision_has_not_stopped_early():
    assert ids(solved(Wilson, dtype=np.complex64)) == ["precision"]


def noisy(links):
    return links + 1e-6 * np.random.default_rng(0).normal(size=links.shape)


@pytest.mark.parametrize("tolerance", [None, 1e-8])
@pytest.mark.parametrize(
    "make",
    [
        lambda links, mass, boundary: Wilson(links, mass + 1e-6, boundary=boundary),
        lambda links, mass, boundary: Wilson(links, mass, boundary=(1, 1, 1, -1 + 1e-5j)),
        lambda links, mass, boundary: Wilson(noisy(links), mass, boundary=boundary),
        lambda links, mass, boundary: Wilson(np.stack([(1 + 1e-6) * links[0], *links[1:]]), mass, boundary=boundary),
        lambda links, mass, boundary: Clover(links, mass, 1e-6, boundary=boundary),
    ],
    ids=["mass", "boundary", "noise", "anisotropy", "clover"],
)
def test_a_solver_of_a_slightly_wrong_equation_has_not_stopped_early(make, tolerance):
    result = solved(make, tolerance=tolerance)
    assert result.status == "fail"
    assert "not-converged" not in ids(result)


def test_a_term_in_single_precision_is_rounding():
    links, psi = cases.GRID_WILSON.inputs
    hop = code.dslash(code.antiperiodic(links).astype(np.complex64), psi.astype(np.complex64)).astype(np.complex64)
    assert ids(cases.GRID_WILSON.check(4.1 * psi - hop / 2)) == ["precision"]


@pytest.mark.parametrize("term", [lambda links, psi: GAMMA5 @ psi, lambda links, psi: code.one_hop(links, psi, 1, 1)])
def test_a_systematic_error_of_that_size_is_not(term):
    case = cases.GRID_WILSON
    assert "precision" not in ids(case.check(case.out() + 1e-7 * term(*case.inputs)))


def test_a_number_is_said_to_be_rounded_only_if_it_is_in_that_format():
    case = cases.Setup("grid", "plaquette", "U", {})
    assert ids(case.check(case.out() + 1e-8)) == ["unexplained"]
    assert ids(case.check(case.out().astype(np.float32).astype(float))) == ["precision"]
