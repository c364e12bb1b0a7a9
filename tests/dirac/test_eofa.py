"""The Möbius operator of the exact one-flavour algorithm."""

import numpy as np
import pytest

import refqcd
from refqcd.dirac import Mobius, MobiusEofa
from refqcd.gauge import random_links
from refqcd.lattice import random_spinor

EXTENTS = (2, 2, 2, 2)
LINKS = random_links(EXTENTS, seed=1)
MOBIUS = {"mass": 0.3, "m5": 1.4, "b": 2.3, "c": 1.1}
TERM = {"shift": -0.6, "chirality": 1, "mq1": 0.2, "mq2": 0.45, "mq3": 0.9}


@pytest.mark.parametrize("chirality", [1, -1])
def test_the_added_term_is_the_formula_in_powers_of_alpha(chirality):
    ls, alpha = 5, MOBIUS["b"] + MOBIUS["c"]
    psi, s = random_spinor(EXTENTS, seed=2, ls=ls), np.arange(ls)
    z1, z2, z3 = ((alpha + 1) ** ls + TERM[name] * (alpha - 1) ** ls for name in ("mq1", "mq2", "mq3"))
    norm = 2 * TERM["shift"] * alpha * (TERM["mq3"] - TERM["mq2"]) * (alpha + 1) ** (2 * ls) * z1 / (z2 * z3)
    u = norm * (1 - alpha) ** s / (alpha + 1) ** (ls + s + 1)
    want = Mobius(LINKS, ls=ls, **MOBIUS)(psi)
    if chirality == 1:
        want[..., :2, :] += np.multiply.outer(u, psi[-1, ..., :2, :])
    else:
        want[..., 2:, :] -= np.multiply.outer(u[::-1], psi[0, ..., 2:, :])
    got = MobiusEofa(LINKS, ls=ls, **MOBIUS, **TERM | {"chirality": chirality})(psi)
    np.testing.assert_allclose(got, want, atol=1e-13)


def test_a_long_fifth_dimension_does_not_overflow():
    dirac, psi = MobiusEofa(LINKS, ls=300, **MOBIUS, **TERM), random_spinor(EXTENTS, seed=2, ls=300)
    assert np.abs(dirac.diagonal_inverse()(dirac.diagonal()(psi)) - psi).max() < 1e-12


@pytest.mark.parametrize(
    ("change", "cause"), [({"chirality": 0}, "chirality"), ({"b": 1j}, "b must be"), ({"b": -1, "c": 0}, "infinite")]
)
def test_mistakes_are_named(change, cause):
    with pytest.raises(refqcd.ParameterError, match=cause):
        MobiusEofa(LINKS, ls=4, **MOBIUS | TERM | change)
