"""The gradients of the operators that codes simulate with, against finite differences."""

import functools

import numpy as np
import pytest

from bounded_lattices import BOUNDARIES
from force_checks import slope_error
from refqcd.dirac import Clover, HasenbuschTwist, TwistedClover, TwistedDoublet
from refqcd.dynamics import BoundedGaugeAction, LogDeterminant, MatrixElement, Ratio, Rational, TwoFlavour
from refqcd.gauge import random_links
from refqcd.lattice import EVEN, ODD, TimeBoundary, random_spinor, take_parity
from refqcd.solvers import ConvergenceError, Inverse, bicgstab, cg, cgnr
from refqcd.validation import check_kernel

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


@pytest.mark.parametrize("form", [None, "asymmetric", "left"])
def test_what_a_field_holds_on_a_boundary_is_ignored(form):
    def make(links, mass=8.0):
        dirac = Clover(links, mass, 1.3, time_boundary=OPEN)
        return (0.1 * (dirac.schur(ODD, form) if form else dirac)).dagger

    phi = take_parity(fields("open")[0], ODD) if form else fields("open")[0]
    inside, operator = phi * np.array([0, 1, 1, 0]).reshape(4, 1, 1, 1, 1, 1), make(LINKS)
    for result in (
        lambda field: TwoFlavour(make, field).force(LINKS),
        lambda field: Rational(make, field, [0.1, 0.5], [1, 2], constant=0.3).action(LINKS),
        lambda field: Ratio(make, lambda links: make(links, 9.0), field).action(LINKS),
        lambda field: cg(operator.normal, field).x,
        lambda field: bicgstab(operator, field).x,
        Inverse(operator),
    ):
        np.testing.assert_array_equal(result(phi), result(inside))


def test_an_undeclared_boundary_is_a_singular_operator():
    dirac = TwistedClover(LINKS, 2.0, 0.1, 1.2, time_boundary=OPEN)
    with pytest.raises(ConvergenceError, match="singular"):
        cgnr(dirac.diagonal() + dirac.off_diagonal(), fields("open")[0])


@pytest.mark.parametrize(
    ("mu", "factor", "precision", "passes"),
    [(0.0, 0, "double", True), (0.0, 1, "single", True), (0.3, 1, "single", True), (0.3, 1.002, "single", False)],
)
@pytest.mark.usefixtures("verdicts_only")
def test_the_exponentials_determinant_is_judged_by_the_terms_that_cancel(mu, factor, precision, passes):
    def function(links):
        make = functools.partial(TwistedClover, mass=0.1, mu=mu, csw=1.3, exponential=True, time_boundary=own)
        action, force = LogDeterminant(make).action_and_force(links)
        return action, factor * force

    own, params = TimeBoundary("open"), {"mass": 0.1, "csw": 1.3, "mu": mu, "exponential": True}
    options = {"params": params, "precisions": precision, "extents": EXTENTS}
    assert bool(check_kernel(function, "bounded_clover_log_determinant", **options)) == passes


def test_a_sum_solves_once_for_its_action_and_its_force():
    make, iterations = functools.partial(Clover, mass=8.0, csw=1.3), []
    quarks = TwoFlavour(make, fields("clover")[0], progress=lambda count, _: iterations.append(count))
    whole = 0.5 * quarks - 2 * LogDeterminant(make, EVEN) + 3 * BoundedGaugeAction(3.4, OPEN)
    action, force = whole.action_and_force(LINKS)
    assert iterations.count(1) == 1
    assert action == pytest.approx(whole.action(LINKS), rel=1e-14)
    np.testing.assert_array_equal(force, whole.force(LINKS))
