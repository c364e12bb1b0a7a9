"""Gauge fixing. Its single steps have gold from Grid and MILC."""

import numpy as np
import pytest

import refqcd
from refqcd import gauge
from refqcd.solvers import ConvergenceError

EXTENTS = (2, 4, 2, 3)
LINKS = gauge.random_links(EXTENTS, seed=1, roughness=0.4)


def theta(links, directions):
    delta = sum(np.roll(links[mu], 1, 3 - mu) - links[mu] for mu in directions)
    delta, n = delta - delta.conj().mT, links.shape[-1]
    squares = np.linalg.norm(delta, axis=(-2, -1)) ** 2 - abs(np.einsum("...aa", delta)) ** 2 / n
    return squares.mean(axis=tuple(3 - mu for mu in directions)) / n


@pytest.mark.parametrize("directions", [(0, 1, 2, 3), (0, 1, 2), (0, 2)])
def test_theta_is_that_of_each_slice(directions):
    np.testing.assert_allclose(gauge.gauge_condition(LINKS, directions), theta(LINKS, directions), 1e-13, strict=False)


@pytest.mark.parametrize(
    ("method", "colours"), [("overrelaxation", 2), ("overrelaxation", 5), ("fourier", 4), ("descent", 3)]
)
def test_a_pure_gauge_is_undone_on_each_slice(method, colours):
    g = gauge.random_links(EXTENTS, seed=2, roughness=0.3, colours=colours)[0]
    links = gauge.transform_links(g, gauge.unit_links(EXTENTS, colours=colours))
    fixed = gauge.fix_gauge(links, "Coulomb", method=method, tolerance=1e-18)
    assert theta(fixed.links, (0, 1, 2)).max() == pytest.approx(fixed.theta, rel=1e-4)
    np.testing.assert_allclose(fixed.links[:3] - np.eye(colours), 0, 0, 1e-8)
    np.testing.assert_allclose(gauge.transform_links(fixed.transform, links), fixed.links, 0, 1e-13)


def test_acceleration_saves_steps():
    plain, accelerated = (gauge.fix_gauge(LINKS, method=m, tolerance=1e-8).steps for m in ("descent", "fourier"))
    assert 2 * accelerated < plain


def test_no_convergence_is_an_error_that_names_the_slice():
    with pytest.raises(ConvergenceError, match="did not converge: after 7 steps") as error:
        gauge.fix_gauge(LINKS, "coulomb", max_steps=7)
    last = error.value.solution.links
    np.testing.assert_array_equal(last, gauge.overrelaxation(LINKS, 1.7, steps=7, directions=(0, 1, 2)).links)
    assert f"on the slice t = {theta(last, (0, 1, 2)).argmax()}," in str(error.value)
    with pytest.raises(ConvergenceError, match="not finite"):
        gauge.fix_gauge(LINKS * np.nan, "coulomb")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs even extents"),
        ({"gauge": "lorenz"}, "unknown gauge"),
        ({"gauge": (1, 1)}, "gauge fixing needs two to four"),
        ({"alpha": 0.1}, "takes omega, and not alpha"),
        ({"omega": 2}, "below 2"),
        ({"method": "descent", "alpha": -0.1}, "positive"),
        ({"tolerance": 0}, "positive"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(refqcd.RefqcdError, match=message):
        gauge.fix_gauge(LINKS, **options)
