"""Momenta, the link update and the integrators, against plain formulas."""

import math

import numpy as np
import pytest

import refqcd
from gauge_paths import assert_close, exponential, trace
from refqcd import FieldError, ParameterError, dynamics, gauge
from refqcd.dynamics import GaugeAction, force_gradient, leapfrog, minimum_norm

EXTENTS = (2, 2, 2, 3)
LINKS, MOMENTA = gauge.random_links(EXTENTS, seed=1, roughness=0.5), dynamics.random_momenta(EXTENTS, seed=2)
FAST, SLOW = GaugeAction.wilson(4.0), GaugeAction({"+x+x+t-x-x-t": -1.5}, symmetrised=False)
THIRD = GaugeAction({"+y+t-y-t": 1.0}, symmetrised=False)
ORDERS = {
    "leapfrog": (lambda n: leapfrog(FAST, n), 2),
    "minimum norm": (lambda n: minimum_norm(FAST, n), 2),
    "force gradient": (lambda n: force_gradient(FAST, n), 4),
    "three scales": (lambda n: minimum_norm(SLOW, n, inner=leapfrog(THIRD, 2, inner=leapfrog(FAST, 1))), 2),
    "nested force gradient": (lambda n: force_gradient(SLOW, n, inner=force_gradient(FAST, 1)), 4),
}


def test_random_momenta_have_the_weight_of_their_action():
    momenta = dynamics.random_momenta((4, 4, 4, 8), seed=3)
    count = 4 * 4**3 * 8
    assert_close(dynamics.momentum_action(momenta), -trace(momenta @ momenta).sum().real / 2)
    assert abs(dynamics.momentum_action(momenta, less=4)) < 3 * math.sqrt(4 * count)
    assert np.allclose((abs(momenta) ** 2).mean(axis=(0, 1, 2, 3, 4)), 1 - np.eye(3) / 3, rtol=0.1)


@pytest.mark.parametrize("step", [0.35, -1e-9, 0, 11.0])
def test_the_exact_update_is_the_exponential(step):
    assert_close(dynamics.update_links(LINKS, MOMENTA, step), exponential(step * MOMENTA) @ LINKS)


@pytest.mark.parametrize("cutoff", [1, 6, 8])
def test_the_series_ends_with_its_cutoff(cutoff):
    series = sum(np.linalg.matrix_power(0.6 * MOMENTA, n) / math.factorial(n) for n in range(cutoff + 1))
    assert_close(dynamics.update_links(LINKS, MOMENTA, 0.6, cutoff=cutoff), series @ LINKS)


@pytest.mark.parametrize(("make", "order"), ORDERS.values(), ids=list(ORDERS))
def test_integrators_are_reversible_and_conserve_energy_to_their_order(make, order):
    links, momenta = make(2)(LINKS, MOMENTA, 0.3)
    back = make(2)(links, -momenta, 0.3)
    assert_close(back[0], LINKS)
    assert_close(-back[1], MOMENTA)
    energy = make(1).hamiltonian
    coarse, fine = (energy(*make(n)(LINKS, MOMENTA, 0.08)) - energy(LINKS, MOMENTA) for n in (2, 4))
    assert math.log2(coarse / fine) == pytest.approx(order, abs=0.05)


def test_an_inner_integrator_takes_the_place_of_each_drift():
    def kicked(action, links, momenta, time):
        return momenta - 2 * time * action.force(links)

    links, momenta = LINKS, kicked(SLOW, LINKS, MOMENTA, 0.15)
    for _ in range(3):
        momenta = kicked(FAST, links, momenta, 0.05)
        links = exponential(0.1 * momenta) @ links
        momenta = kicked(FAST, links, momenta, 0.05)
    got = leapfrog(SLOW, 1, inner=leapfrog(FAST, 3))(LINKS, MOMENTA, 0.3)
    assert_close(got[0], links)
    assert_close(got[1], kicked(SLOW, links, momenta, 0.15))


def test_kicks_that_meet_share_their_force():
    class Counted(GaugeAction):
        calls = 0

        def _force(self, links):
            self.calls += 1
            return super()._force(links)

    outer, inner = Counted.wilson(1.0), Counted.wilson(2.0)
    minimum_norm(outer, 2, inner=leapfrog(inner, 3))(LINKS, MOMENTA, 0.1)
    assert (outer.calls, inner.calls) == (5, 13)


def test_single_precision_stays_single():
    fields = force_gradient(FAST, 1)(LINKS.astype(np.complex64), MOMENTA.astype(np.complex64), 0.1, cutoff=8)
    assert [field.dtype for field in fields] == [np.complex64] * 2


@pytest.mark.parametrize(
    "move",
    [
        lambda u, p: dynamics.update_links(u, p, 0.1),
        lambda u, p: dynamics.update_links(u, p, 0.1, cutoff=8),
        lambda u, p: dynamics.update_momenta(FAST, u, p, 0.1),
        lambda u, p: leapfrog(FAST, 1)(u, p, 0.1),
        leapfrog(FAST, 1).hamiltonian,
    ],
)
def test_fields_outside_the_group_or_the_algebra_are_errors(move):
    with pytest.raises(FieldError, match="links are not in the group"):
        move(1.001 * LINKS, MOMENTA)
    with pytest.raises(FieldError, match="momenta are not in the algebra"):
        move(LINKS, 1j * MOMENTA)
    with pytest.raises(FieldError, match="shape of the links"):
        move(LINKS, MOMENTA[:, :2])


def test_bad_parameters_are_refused():
    for make, words in (
        (lambda: leapfrog(FAST, 0), "number of steps"),
        (lambda: leapfrog(gauge.gauge_force, 1), "takes an Action"),
        (lambda: dynamics.update_momenta(gauge.gauge_force, LINKS, MOMENTA, 0.1), "takes an Action"),
        (lambda: dynamics.Smeared(gauge.gauge_action, gauge.stout), "takes an Action"),
        (lambda: leapfrog(FAST, 1, inner=SLOW), "another Integrator"),
        (lambda: leapfrog(FAST, 1)(LINKS, MOMENTA, math.inf), "length"),
        (lambda: dynamics.update_links(LINKS, MOMENTA, 0.1, cutoff=0), "cutoff"),
    ):
        with pytest.raises(ParameterError, match=words):
            make()


def test_a_nested_trajectory_is_the_same_on_every_backend(backend):
    extents, integrator = (2, 2, 4, 4), force_gradient(SLOW, 1, inner=leapfrog(FAST, 1))

    def run(name):
        start = (
            gauge.random_links(extents, seed=1, backend=name),
            dynamics.random_momenta(extents, seed=2, backend=name),
        )
        end = integrator(*start, 0.2)
        return list(map(refqcd.to_numpy, (*end, integrator.hamiltonian(*end))))

    got = run(backend)
    with refqcd.use_backend("numpy"):
        for ours, want in zip(got, run("numpy"), strict=True):
            assert_close(ours, want)
