"""Sources, propagators and correlators, against formulas written out."""

import numpy as np
import pytest

import refqcd
from refqcd import FieldError, ParameterError
from refqcd.algebra import GAMMA, GAMMA5
from refqcd.dirac import Mobius, Shamir, Shamir5d, Wilson
from refqcd.gauge import random_links, unit_links
from refqcd.lattice import ANTIPERIODIC_TIME, random_spinor
from refqcd.measurements import (
    gamma_structure,
    meson_correlator,
    midpoint_correlator,
    pion_correlator,
    point_source,
    propagator,
    wall_source,
)

EXTENTS = (2, 2, 2, 4)
LINKS = random_links(EXTENTS, seed=0, roughness=0.5)


def test_sources_are_unit_vectors_where_they_were_asked_for(backend):
    point = refqcd.to_numpy(point_source((2, 3, 5, 4), (1, 2, 4, 3), backend=backend))
    np.testing.assert_array_equal(point[:, 3, 4, 2, 1].reshape(12, 12), np.eye(12))
    assert np.count_nonzero(point) == 12
    wall = refqcd.to_numpy(wall_source((2, 3, 5, 4), 2, spins=1, precision="single", backend=backend))
    assert (wall.shape, wall.dtype) == ((3, 4, 5, 3, 2, 1, 3), np.complex64)
    assert (wall[1, 2, ..., 0, 1] == 1).all()
    assert np.count_nonzero(wall) == 3 * 30


def test_the_free_wall_propagator_is_a_sum_over_frequencies():
    quark = propagator(Wilson(unit_links(EXTENTS), 0.3, boundary=ANTIPERIODIC_TIME), wall_source(EXTENTS, 1))
    expected = sum(
        np.exp(2j * w) * np.linalg.inv((1.3 - np.cos(w)) * np.eye(4) + 1j * np.sin(w) * GAMMA[3]) / 4
        for w in np.pi * (2 * np.arange(4) + 1) / 4
    )
    np.testing.assert_allclose(quark.columns[::3, 3, 1, 0, 1, :, 0].T, expected, atol=1e-14)


@pytest.mark.parametrize("gamma", ["1", "g5", "gx", "gt g5", "gy*gz", "GXG5"])
def test_a_meson_correlator_is_positive_between_source_and_image(gamma):
    extents = (4, 4, 2, 4)
    quark = propagator(
        Wilson(unit_links(extents), 1.0, boundary=ANTIPERIODIC_TIME), point_source(extents), tolerance=1e-6
    )
    assert meson_correlator(quark, gamma)[2].real > 0


def test_a_meson_correlator_is_its_trace(backend):
    quark, antiquark = (random_spinor(EXTENTS, seed=seed, ls=12) for seed in (1, 2))
    sink, source = np.random.default_rng(0).normal(size=(2, 4, 4, 2)).view(complex)[..., 0]
    s, other = (columns.reshape(4, 3, 4, 8, 4, 3) for columns in (quark, antiquark))
    returning = np.einsum("ij,jbtxka,kl->txibla", GAMMA5, other.conj(), GAMMA5)
    bar = GAMMA[3] @ source.conj().T @ GAMMA[3]
    expected = -np.einsum("ij,kbtxja,kl,txlbia->t", sink, s, bar, returning)
    got = meson_correlator(backend.asarray(quark), sink, source, antiquark=backend.asarray(antiquark))
    np.testing.assert_allclose(refqcd.to_numpy(got), expected, rtol=1e-12)


def test_domain_wall_correlators_obey_the_axial_ward_identity():
    """Summed over time, m⟨PP⟩ + ⟨J5q P⟩ is the trace of the propagator at the source."""
    dirac = Mobius(LINKS, 0.4, 0.9, ls=4, b=1.25, c=0.25, boundary=ANTIPERIODIC_TIME)
    quark = propagator(dirac, point_source(EXTENTS, (1, 0, 1, 2)), tolerance=1e-9)
    condensate = np.trace(quark.columns[:, 2, 1, 0, 1].reshape(12, 12))
    assert np.sum(0.4 * pion_correlator(quark) + midpoint_correlator(quark)) == pytest.approx(condensate, rel=1e-7)


def test_columns_can_be_solved_a_few_at_a_time(backend):
    sources = random_spinor(EXTENTS, seed=3, ls=3)
    apart = propagator(Wilson(backend.asarray(LINKS), 8.0), backend.asarray(sources), at_once=2, tolerance=1e-6)
    with refqcd.use_backend("numpy"):
        np.testing.assert_allclose(Wilson(LINKS, 8.0)(refqcd.to_numpy(apart.columns)), sources, atol=1e-4)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: point_source(EXTENTS, (0, 0, 0, 4)), ParameterError, "t = 4"),
        (lambda: wall_source(EXTENTS, -1), ParameterError, "0 to 3"),
        (lambda: gamma_structure("g7"), ParameterError, "product of gx"),
        (lambda: meson_correlator(point_source(EXTENTS)[:3]), FieldError, "12, t"),
        (lambda: midpoint_correlator(point_source(EXTENTS)), ParameterError, "domain-wall"),
        (lambda: propagator(Shamir5d(LINKS, 0.1, 1.8, ls=12), point_source(EXTENTS)), ParameterError, "parity"),
        (lambda: propagator(Shamir(LINKS, 0.1, 1.8, ls=12).dagger, point_source(EXTENTS)), FieldError, "Ls = 12"),
    ],
)
def test_bad_requests_are_refused(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
