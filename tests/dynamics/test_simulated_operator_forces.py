"""The gradients of the operators that codes simulate with, against finite differences."""

import functools

import pytest

from bounded_lattices import BOUNDARIES
from force_checks import slope_error
from refqcd.dirac import Clover, HasenbuschTwist, TwistedClover, TwistedDoublet
from refqcd.dynamics import BoundedGaugeAction, LogDeterminant, MatrixElement, TwoFlavour
from refqcd.gauge import random_links
from refqcd.lattice import EVEN, ODD, random_spinor, take_parity

EXTENTS, PHASES = (2, 2, 2, 4), (1j, 1, 1, -1)
LINKS = random_links(EXTENTS, seed=1, roughness=0.5)
OPEN, SF, OPEN_SF = BOUNDARIES
OPERATORS = {
    "exponential": lambda u: Clover(u, 0.1, 1.3, exponential=True, boundary=PHASES),
    "even twist": lambda u: TwistedClover(u, 0.1, 0.3, 1.3, twisted_parity=EVEN, boundary=PHASES),
    "Hasenbusch": lambda u: HasenbuschTwist(u, 0.1, 0.3, 1.3, boundary=PHASES),
    "symmetric Hasenbusch": lambda u: HasenbuschTwist(u, 0.1, 0.3, 1.3, symmetric=True, boundary=PHASES),
    "doublet": lambda u: TwistedDoublet(u, 0.1, 0.3, 0.17, boundary=PHASES),
    "clover doublet": lambda u: TwistedDoublet(u, 0.1, 0.3, 0.17, 1.3, boundary=PHASES),
    "split clover doublet": lambda u: TwistedDoublet(u, 0.1, 0.17, 0.3, 1.3, boundary=PHASES),
    "open": lambda u: TwistedClover(u, 0.1, 0.3, 1.3, exponential=True, time_boundary=OPEN),
    "sf": lambda u: TwistedClover(u, 0.1, 0.3, 1.3, twisted_parity=EVEN, time_boundary=SF),
    "open-sf": lambda u: Clover(u, 0.1, 1.3, time_boundary=OPEN_SF),
}


def fields(name):
    return [random_spinor(EXTENTS, seed=seed, ls=2 if "doublet" in name else None) for seed in (2, 3)]


@pytest.mark.parametrize("name", OPERATORS)
def test_the_operator_its_schur_form_and_its_determinant(name):
    make, (chi, psi) = OPERATORS[name], fields(name)
    halves = [take_parity(field, EVEN) for field in (chi, psi)]
    action = MatrixElement(make, chi, psi) + MatrixElement(lambda u: make(u).schur(EVEN, "left").dagger, *halves)
    assert slope_error(action + LogDeterminant(make, ODD, slices=2 if "doublet" in name else None), LINKS) < 1e-9


def test_a_whole_action_between_sf_boundaries():
    make = functools.partial(Clover, mass=2.0, csw=1.3, time_boundary=SF)
    action = BoundedGaugeAction(3.4, SF, c1=-1 / 12) + TwoFlavour(make, make(LINKS).dagger(fields("sf")[0]))
    assert slope_error(action, links := SF.imposed(LINKS)) < 1e-9
    assert not action.force(links)[:3, 0].any()
