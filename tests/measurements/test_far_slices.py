"""Correlators that fall by many orders of magnitude: right on every slice, or NaN with a warning."""

import functools
import json

import numpy as np
import pytest

import refqcd
from refqcd.dirac import Asqtad, Clover, Hisq, Shamir, Staggered, TwistedClover, TwistedMass, Wilson
from refqcd.gauge import random_links, unit_links
from refqcd.io import write_gauge
from refqcd.lattice import ANTIPERIODIC_TIME, with_precision
from refqcd.measurements import (
    meson_correlator,
    midpoint_correlator,
    pion_correlator,
    point_source,
    propagator,
    wall_source,
)


def hopping_expansion(dirac, source):
    """Sum the series of M⁻¹ in the hops, which needs no norm, until no slice changes any more."""
    inverse, hop = dirac.diagonal_inverse(), dirac.off_diagonal()
    x = term = inverse(source)
    axes = (-5, -4, -3, -2, -1)
    while not (abs(term).max(axes) < 1e-16 * abs(x).max(axes)).all():
        term = -inverse(hop(term))
        x = x + term
    return x


@pytest.mark.parametrize(
    ("action", "spins", "options", "error"),
    [
        (Wilson, 4, {}, 1e-12),
        (Wilson, 4, {"tolerance": 1e-6, "parity": None, "method": "bicgstab"}, 1e-4),
        (Wilson, 4, {"tolerance": 1e-10, "inner_precision": "single", "at_once": 1}, 1e-8),
        (functools.partial(Clover, csw=1.3), 4, {}, 1e-12),
        (functools.partial(TwistedMass, mu=3.0), 4, {}, 1e-12),
        (functools.partial(TwistedClover, mu=3.0, csw=1.3), 4, {}, 1e-12),
        (Staggered, 1, {"tolerance": 1e-10}, 1e-8),
        (Asqtad, 1, {}, 1e-12),
        (Hisq, 1, {}, 1e-12),
    ],
)
def test_a_heavy_quark_is_right_on_every_slice(action, spins, options, error):
    extents = (2, 2, 2, 48)
    dirac = action(random_links(extents, seed=1, roughness=0.4), 12.0)
    sources = point_source(extents, (0, 1, 0, 5), spins=spins)[:2]
    expected = pion_correlator(hopping_expansion(dirac, sources))
    assert expected.min() < 1e-40
    np.testing.assert_allclose(pion_correlator(propagator(dirac, sources, **options)), expected, rtol=error)


def test_the_far_slices_on_every_backend(backend):
    """With a wall source on free links, a Wilson quark's C(t) falls by (1 + mass)² from slice to slice."""
    extents = (2, 2, 4, 12)
    dirac = Wilson(backend.asarray(unit_links(extents)), 99.0, boundary=(1, 1, 1, 0))
    source = backend.asarray(wall_source(extents)[0])
    correlator = refqcd.to_numpy(pion_correlator(propagator(dirac, source, tolerance=1e-6)))
    np.testing.assert_allclose(correlator[1:], 8 * 100.0 ** (-2 * np.arange(2, 13)), rtol=1e-4)


def test_domain_wall_correlators_are_right_on_every_slice():
    extents, ls = (2, 2, 2, 16), 8
    dirac, eta = Shamir(random_links(extents, seed=1, roughness=0.4), 0.1, -8.0, ls=ls), point_source(extents)[0]
    source = np.zeros((ls, *eta.shape), complex)
    source[0] = eta
    y = hopping_expansion(dirac, source)
    quark = propagator(dirac, eta, tolerance=1e-8)
    for found, plus, minus in ((pion_correlator(quark), -1, 0), (midpoint_correlator(quark), 3, 4)):
        expected = pion_correlator(np.concatenate([y[plus, ..., :2, :], y[minus, ..., 2:, :]], axis=-2))
        np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_slices_that_underflow_are_nan_with_a_warning():
    extents = (2, 2, 2, 32)
    links, sources = random_links(extents, seed=1, roughness=0.4), point_source(extents)
    expected = pion_correlator(hopping_expansion(Wilson(links, 1e3), sources))
    quark = propagator(Wilson(with_precision(links, "single"), 1e3), with_precision(sources, "single"))
    assert quark.unresolved == tuple(range(7, 26))
    for correlator in (pion_correlator, meson_correlator):
        with pytest.warns(RuntimeWarning, match="does not resolve t = 7 to 25,"):
            found = correlator(quark)
        np.testing.assert_allclose(found, np.where(np.isin(range(32), quark.unresolved), np.nan, expected), rtol=1e-3)


def test_slices_that_the_iterations_do_not_reach_are_nan_with_a_warning():
    extents = (2, 2, 2, 64)
    dirac, source = Wilson(random_links(extents, seed=1, roughness=0.4), 12.0), point_source(extents)[0]
    quark = propagator(dirac, source, tolerance=1e-6, max_iterations=12)
    with pytest.warns(RuntimeWarning, match="max_iterations"):
        found = pion_correlator(quark)
    kept = ~np.isnan(found)
    assert (quark.iterations, kept[0], kept[32]) == (12, True, False)
    np.testing.assert_allclose(found[kept], pion_correlator(hopping_expansion(dirac, source))[kept], rtol=1e-4)


@pytest.mark.parametrize("tolerance", [None, 1e-12, 1e-5])
def test_a_slice_that_cancels_is_nan_in_place_of_its_noise(tolerance):
    """On 2³ sites the free spatial hops vanish, and C(T/2) is 0 by antiperiodicity."""
    extents = (2, 2, 2, 64)
    dirac = Asqtad(unit_links(extents), 3.0, boundary=ANTIPERIODIC_TIME)
    source = point_source(extents, (1, 0, 0, 3), spins=1)[0]
    with pytest.warns(RuntimeWarning, match="does not resolve t = 35,"):
        found = pion_correlator(propagator(dirac, source, tolerance=tolerance))
    np.testing.assert_allclose(found[36:], found[34:6:-1], rtol=1e3 * (tolerance or 1e-14))


def test_measure_gives_null_and_a_warning_for_such_slices(run_refqcd, tmp_path):
    write_gauge(tmp_path / "links.npy", random_links((2, 2, 2, 32), seed=1, roughness=0.4))
    options = ("--action", "staggered", "--mass", 1e10, "--backend", "numpy", "--plot", tmp_path / "pion.svg")
    run = run_refqcd("measure", tmp_path / "links.npy", *options, "--json", tmp_path / "pion.json")
    rows = json.loads((tmp_path / "pion.json").read_text())["pion"]["results"]
    assert run.returncode == 0
    assert "refqcd: warning: the solve does not resolve t = 11 to 21," in run.stderr
    assert [row["t"] for row in rows if row["correlator"] is None] == list(range(11, 22))
    assert [row["t"] for row in rows[9:24] if row["effective_mass"] is not None] == []
