"""Forces against differences of their actions."""

import numpy as np
import pytest

from force_checks import EXTENTS, OPERATORS, PHASES, field_for, slope_error
from refqcd import FieldError, ParameterError, TraceError, dirac, to_numpy
from refqcd.dynamics import (
    GaugeAction,
    LogDeterminant,
    MatrixElement,
    Ratio,
    Rational,
    Smeared,
    SquaredNorms,
    TwoFlavour,
    link_gradient,
)
from refqcd.gauge import (
    ape,
    over_improved_stout,
    random_gauge_transformation,
    random_links,
    stout,
    transform_links,
    unit_links,
)
from refqcd.lattice import EVEN, ODD, take_parity, with_precision
from refqcd.solvers import ConvergenceError, Inverse

LINKS = random_links(EXTENTS, seed=3, roughness=0.6)
SMALL = (2, 2, 2, 4)
FEW = random_links(SMALL, seed=4, roughness=0.6)
COSTLY = ("asqtad", "hisq", "hisq_su3")
FORMS = {
    "whole": lambda m: m,
    "asymmetric": lambda m: m.schur(ODD),
    "left, daggered": lambda m: m.schur(EVEN, "left").dagger,
    "right, scaled": lambda m: m.scaled(0.7 - 0.2j).schur(ODD, "right"),
}


def element(name, form="whole", extents=EXTENTS):
    fields = (field_for(name, seed, half=form != "whole", extents=extents) for seed in (1, 2))
    return MatrixElement(lambda u: FORMS[form](OPERATORS[name](u)), *fields)


@pytest.mark.parametrize(
    ("name", "form"),
    # The forms are composed alike for all operators, so those with costly links take one.
    [(name, form) for name in OPERATORS for form in FORMS if name not in COSTLY or form == "asymmetric"],
)
def test_every_form_of_every_operator_has_the_force_of_its_matrix_element(name, form):
    links, extents = (LINKS, EXTENTS) if form == "whole" or name == "hisq" else (FEW, SMALL)
    assert slope_error(element(name, form, extents), links) < 1e-9


def small(name, seed, half=True):
    return field_for(name, seed, half=half, extents=SMALL)


def heavy_clover(mass):
    return lambda u: dirac.Clover(u, mass, 1.3, boundary=PHASES).schur(ODD, "left")


ACTIONS = {
    "two flavours": 0.5 * TwoFlavour(heavy_clover(12.0), small("clover", 1)),
    "ratio": -2 * Ratio(heavy_clover(12.0), heavy_clover(1.0), small("clover", 1)),
    "rational": Rational(
        lambda u: OPERATORS["hisq"](u).hop.onto(ODD), small("hisq", 1), [9.0, 3.0], [0.3, -0.7], constant=0.4
    ),
    "norms": SquaredNorms(heavy_clover(0.1), [small("clover", 1), small("clover", 2)], [0.3, -0.7]),
    "inverse in a product": MatrixElement(
        lambda u: heavy_clover(0.1)(u).dagger @ Inverse(heavy_clover(12.0)(u)) @ heavy_clover(0.5)(u),
        small("clover", 1),
        small("clover", 2),
    ),
    "laplacian": MatrixElement(
        lambda u: dirac.GaussianSmearing(u, 0.8, 5) + dirac.CovariantShift(u, 2) @ dirac.Laplacian(u),
        *(small("wilson", seed, half=False) for seed in (1, 2)),
    ),
    "log determinant": LogDeterminant(OPERATORS["anisotropic"], EVEN),
    "twisted log determinant": LogDeterminant(OPERATORS["twisted_clover"]),
    "sum": 0.5 * (element("clover", "asymmetric", SMALL) + 3 * GaugeAction.wilson(2.0))
    - 2 * LogDeterminant(OPERATORS["clover"], EVEN),
    "stout": Smeared(element("clover", "asymmetric", SMALL), lambda u: stout(u, 0.12, steps=5)),
    "spatial stout": Smeared(element("wilson", extents=SMALL), lambda u: stout(u, 0.12, directions=[0, 1, 2])),
    "over-improved": Smeared(element("staggered", extents=SMALL), lambda u: over_improved_stout(u, 0.06, -0.25)),
    "ape": Smeared(element("wilson", extents=SMALL), lambda u: ape(u, 0.4)),
    "smeared in the operator": MatrixElement(
        lambda u: dirac.Wilson(stout(u, 0.1), 0.1), *(small("wilson", seed, half=False) for seed in (1, 2))
    ),
}


@pytest.mark.parametrize("name", ACTIONS)
def test_an_action_has_the_force_of_its_differences(name):
    assert slope_error(ACTIONS[name], FEW) < 1e-9


DEGENERATE = {
    "free": unit_links(SMALL),
    "pure gauge": transform_links(random_gauge_transformation(SMALL, seed=1), unit_links(SMALL)),
    "nearly free": random_links(SMALL, seed=1, roughness=1e-9),
    "two equal eigenvalues": np.eye(3) * np.exp(0.3j * np.angle(FEW[..., :1, :1]) * np.array([1, 1, -2])),
}


@pytest.mark.parametrize("links", DEGENERATE.values(), ids=DEGENERATE)
@pytest.mark.parametrize("action", [element("hisq", extents=SMALL), ACTIONS["stout"]], ids=["hisq", "stout"])
def test_degenerate_links_give_the_right_force(action, links):
    assert slope_error(action, links) < 1e-9


def test_the_log_determinant_is_that_of_the_blocks():
    blocks = take_parity(dirac.CloverTerm.from_links(FEW, -3.9, 1.3).blocks(), ODD)
    want = np.linalg.slogdet(blocks + 0.3j * np.eye(6))[1].sum()
    got = LogDeterminant(lambda u: dirac.TwistedClover(u, -3.9, 0.3, 1.3), ODD).action(FEW)
    assert got == pytest.approx(want, rel=1e-13)
    constant = LogDeterminant(OPERATORS["mobius"], EVEN, slices=4)
    matrices = OPERATORS["mobius"](FEW).diagonal().matrices
    assert constant.action(FEW) == pytest.approx(16 * 6 * np.linalg.slogdet(matrices)[1].sum(), rel=1e-13)
    assert not constant.force(FEW).any()


def test_the_gradient_holds_for_changes_that_leave_the_group():
    generator, (chi, psi) = np.random.default_rng(1), (small("hisq", seed, half=False) for seed in (1, 2))
    links, change = (FEW + 0.1 * generator.normal(size=(*FEW.shape, 2)).view(complex)[..., 0] for _ in range(2))
    values = [np.vdot(chi, OPERATORS["hisq"](links + n * 1e-4 * change)(psi)).real for n in (2, 1, -1, -2)]
    gradient = link_gradient(OPERATORS["hisq"], links, chi, psi)
    assert np.vdot(gradient, change).real == pytest.approx(np.dot(values, [-1, 8, -8, 1]) / 12e-4, rel=1e-9)


def test_a_solve_that_does_not_converge_is_an_error():
    for action in (
        TwoFlavour(heavy_clover(0.1), small("clover", 1), max_iterations=2),
        Rational(heavy_clover(0.1), small("clover", 1), [0.1, 1.0], [1.0, 2.0], max_iterations=2),
        Ratio(heavy_clover(0.1), heavy_clover(1.0), small("clover", 1), max_iterations=2),
    ):
        with pytest.raises(ConvergenceError, match="solve inside the force did not converge"):
            action.force(FEW)


def test_links_outside_the_group_are_an_error():
    with pytest.raises(FieldError, match="not in the group"):
        ACTIONS["stout"].force(1.01 * FEW)


def test_a_step_that_the_tape_cannot_see_is_an_error_and_no_zero():
    psi = small("wilson", 1, half=False)
    with pytest.raises(TraceError, match="without a derivative"):
        link_gradient(lambda u: dirac.Wilson(to_numpy(u), 0.1), FEW, psi, psi)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda psi: TwoFlavour(dirac.Wilson(FEW, 0.1), psi), "function of the links"),
        (lambda psi: TwoFlavour(dirac.WilsonHop, psi), "must return an Operator"),
        (lambda psi: Rational(OPERATORS["wilson"], psi, [0.1, 0.2], [1.0]), "list of 2"),
        (lambda psi: LogDeterminant(heavy_clover(0.1)), "whole DiracOperator"),
        (lambda psi: LogDeterminant(lambda u: dirac.Wilson(u, -4.0)), "singular"),
    ],
)
def test_an_action_without_a_meaning_is_refused(make, words):
    with pytest.raises(ParameterError, match=words):
        make(small("wilson", 1, half=False)).action(FEW)


def test_operators_share_the_derivative_of_the_links_that_they_prepare_in_two_precisions():
    chi, psi = small("clover", 1), small("clover", 2)
    schur = heavy_clover(0.1)

    def twice(links):
        return Rounded(built := schur(links)) + built

    want = 2 * link_gradient(schur, FEW, chi, psi)
    np.testing.assert_allclose(link_gradient(twice, FEW, chi, psi), want, rtol=0, atol=1e-5 * np.abs(want).max())


class Rounded(dirac.Operator):
    """A user's own operator, which says nothing about derivatives."""

    def __init__(self, original):
        self.original = original

    def __call__(self, psi):
        return with_precision(self.original(with_precision(psi, "single")), "double")

    def _adjoint(self):
        return Rounded(self.original.dagger)
