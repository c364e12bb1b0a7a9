"""Slips in the routines that many terms share, and in what follows the paths, are measured and named."""

import numpy as np
import pytest

from mechanical_mutants.judge import NAMED, check, judge
from mechanical_mutants.mutation import planted
from refqcd.validation.diagnosis.terms.multiplying import EACH_SLIP, product_slips, times_with

HOP = {"parity": 0, "dagger": False, "xpay": False, "a": 1.0, "boundary": (1, 1, 1, -1), "phases": "milc"}
ONE_STEP = {"steps": 1, "directions": (0, 1, 2, 3)}
FAULTS = {
    # No list of slips has these two tables.
    "table of a hop": (
        ("staggered_hop", "site_coordinates", "rest // dims[mu]", "rest // dims[mu] + 2 * (mu == 1)", HOP),
        "the forward x neighbour of the site (0, 0, 0, 0) is (1, 0, 2, 0), not (1, 0, 0, 0)",
    ),
    "table of staples": (
        ("ape", "neighbour_table", "coords[mu] - distance", "3 * coords[mu] - distance", {"alpha": 0.55, **ONE_STEP}),
        "the backward x neighbour of the site (1, 0, 0, 0) is (2, 0, 0, 0), not (0, 0, 0, 0)",
    ),
    "table of a sum": (
        ("plaquette", "site_index", "at[0] +", "at[1] +", {"planes": "all"}),
        "takes the coordinate y for x",
    ),
    "product in a density": (
        ("topological_charge", "mult_an", "c[:, i, j]", "c[:, k, j]", {"traceless": True}),
        "that adds to c[kj]",
    ),
    "product in a sum of squares": (
        ("energy_density", "mult_nn", "a[:, i, 2]", "a[:, i, 1]", {"traceless": True, "planes": "spatial"}),
        "takes a[i1]·b[kj] for k = 2; so does the product of the field strengths",
    ),
    "product with the exponential": (
        ("stout", "mult_nn", "return c", "return a", {"rho": 0.1, **ONE_STEP}),
        "with rho = 0, the links come out as 1",
    ),
    "trace that uniform fields hide": (
        ("stout", "remove_trace", "range(3)", "range(2)", {"rho": 0.1, **ONE_STEP}),
        "has a slip in its colour indices",
    ),
    "projection": (
        ("ape", "cofactors", "j in range(3)", "j in range(2)", {"alpha": 0.55, **ONE_STEP}),
        "The sum of paths is right, and its projection is wrong: the result is not unitary",
    ),
    "second order of an inverse": (
        ("clover_term_inverse", "clover_term_inverse", "left[..., i, :] -=", "left[..., i, :] +=", {}),
        "each term X[ik]·X[kj] with k ≠ i and k < j has the opposite sign",
    ),
    "imaginary part of a trace": (
        ("plaquette", "plaquette", ".real", ".imag", {"planes": "all"}),
        "the imaginary part of its trace",
    ),
    "one component twice": (
        ("blas.axpyZpbx", "axpyZpbx", "range(12)", "range(-1, 12)", {"a": 0.7, "b": -0.3}),
        "for component 11 → 11",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_it_is_named(fault):
    (*change, params), words = FAULTS[fault]
    mutant = planted(*change)
    result = check(mutant.program, params)
    assert words in result.causes[0].text
    assert judge(mutant, params, result) == (NAMED, "")


def test_a_projected_smearing_in_place_is_named():
    result = check(planted("ape", "ape", "u.copy()", "u").program, {"alpha": 0.55, **ONE_STEP})
    assert result.causes[0].id == "in-place"
    assert "direction by direction from x" in result.causes[0].text


def test_the_slips_of_the_product_are_the_same_one_by_one_and_all_at_once():
    a, b = np.random.default_rng(0).normal(size=(2, 3, 3, 2)).view(complex)
    each = np.concatenate([times_with(slip, a, b) for slip in product_slips()], axis=-1)
    np.testing.assert_allclose(times_with(EACH_SLIP, *(x.repeat(each.shape[-1], -1) for x in (a, b))), each, atol=1e-14)
    transposed = each[..., product_slips().index("gives a·bᵀ")]
    np.testing.assert_allclose(transposed, a[..., 0] @ b[..., 0].T, atol=1e-14)
