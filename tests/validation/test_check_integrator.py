"""The reversibility and the order of a user's integrator."""

import numpy as np
import pytest

import refqcd
from refqcd import FieldError
from refqcd.conventions import from_convention, get_convention, to_convention
from refqcd.dynamics import GaugeAction, Integrator, force_gradient, leapfrog, minimum_norm
from refqcd.validation import check_integrator

EXTENTS, ACTION = (4, 2, 2, 4), GaugeAction.wilson(5.7)
HAMILTONIAN = leapfrog(ACTION, 1).hamiltonian


@pytest.fixture(autouse=True)
def fused():
    with refqcd.use_backend("numpy-fused"):
        yield


def of(scheme, action=ACTION, **options):
    return lambda links, momenta, length, steps: scheme(action, steps)(links, momenta, length, **options)


def with_kicks(*kicks):
    return of(lambda action, steps: Integrator(action, steps, kicks))


def check(integrate, order, **options):
    report = check_integrator(integrate, order=order, **{"hamiltonian": HAMILTONIAN, "extents": EXTENTS, **options})
    return {result.case: result for result in report.results}


def failures(results):
    return [name for name, result in results.items() if not result]


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize(("scheme", "order"), [(leapfrog, 2), (minimum_norm, 2), (force_gradient, 4)])
def test_right_integrators_pass_with_their_order_and_with_no_higher_one(scheme, order, precision):
    results = check(of(scheme), order, precision=precision)
    assert (list(results), failures(results)) == (["reversibility", "order", "energy"], [])
    assert results["order"].where["order"] == pytest.approx(order, abs=0.2)
    assert check(of(scheme), order + 1, precision=precision)["order"].status == "fail"


@pytest.mark.parametrize(
    ("integrate", "order", "failing"),
    [
        (with_kicks((1.0, 0.0), (0.0, 0.0)), 2, ["reversibility", "order", "energy"]),
        (with_kicks((0.5 + 1e-8, 0.0), (0.5 - 1e-8, 0.0)), 2, ["reversibility"]),
        (of(leapfrog, cutoff=10), 2, ["reversibility"]),
        (with_kicks((1 / 6, 0.0), (2 / 3, 1.01 / 24), (1 / 6, 0.0)), 4, ["order", "energy"]),
        (of(leapfrog, 1.0001 * ACTION), 2, ["energy"]),
    ],
    ids=["Euler", "uneven kicks", "series", "gradient's weight", "another action"],
)
def test_each_fault_fails_the_checks_that_it_concerns(integrate, order, failing):
    results = check(integrate, order)
    assert failures(results) == failing
    assert all(results[name].status == "fail" for name in failing)


def test_a_codes_layout_and_momenta():
    convention = get_convention("openqcd", momentum_factor=-0.5)

    def native(links, momenta):
        options = {"convention": convention, "extents": EXTENTS}
        return from_convention(links, kind="links", **options), -2 * from_convention(momenta, kind="algebra", **options)

    def integrate(links, momenta, length, steps):
        links, momenta = of(leapfrog)(*native(links, momenta), length, steps)
        return to_convention(links, convention, kind="links"), to_convention(-momenta / 2, convention, kind="algebra")

    assert not failures(check(integrate, 2, convention=convention, hamiltonian=lambda *x: HAMILTONIAN(*native(*x))))


def test_what_is_not_checked_is_said():
    report = check_integrator(of(force_gradient), order=2, extents=EXTENTS)
    assert report
    assert "more than is claimed" in str(report)
    assert "no `hamiltonian`" in str(report)


def test_an_integrator_that_does_nothing_or_diverges_does_not_pass():
    assert "does not move" in check(lambda u, p, *_: (u, p), 2)["reversibility"].message
    assert check(lambda u, p, *_: (u, np.nan * p), 2)["reversibility"].causes[0].id == "non-finite"
    with pytest.raises(FieldError, match="must return the links and the momenta"):
        check(lambda *_: None, 2)
