"""Actions, forces, flow and observables with open and SF boundaries, against a lattice that has their slices."""

from dataclasses import replace

import numpy as np
import pytest

from bounded_lattices import BOUNDARIES, action, last_slice, unfolded
from refqcd import FieldError, ParameterError, gauge, to_numpy
from refqcd.algebra import exp_su3, traceless_antihermitian
from refqcd.lattice import TimeBoundary

EXTENTS = (3, 2, 1, 4)
LINKS = gauge.random_links(EXTENTS, seed=1, roughness=0.5)
EVERY_BOUNDARY = pytest.mark.parametrize("boundary", BOUNDARIES, ids=lambda boundary: boundary.ends)


@EVERY_BOUNDARY
@pytest.mark.parametrize("c1", [0.0, -0.331])
def test_the_action_is_the_sum_of_its_loops(boundary, c1):
    got = gauge.gauge_action(LINKS, 2.5, c1=c1, time_boundary=boundary)
    assert got == pytest.approx(2.5 * action(LINKS, boundary, c1), rel=1e-13)


@EVERY_BOUNDARY
def test_the_force_is_the_derivative_on_every_slice(boundary):
    force = gauge.gauge_force(LINKS, 2.5, c1=-0.331, time_boundary=boundary)
    noise = np.random.default_rng(0).normal(size=(*LINKS.shape, 2)).view(complex)[..., 0]
    for directions, t in ((directions, t) for directions in (slice(0, 3), 3) for t in range(EXTENTS[3])):
        x = np.zeros_like(LINKS)
        x[directions, t] = traceless_antihermitian(noise)[directions, t]
        at = [
            gauge.gauge_action(exp_su3(n * 2e-4 * x) @ LINKS, 2.5, c1=-0.331, time_boundary=boundary)
            for n in (1, -1, 2, -2)
        ]
        slope = (8 * (at[0] - at[1]) - (at[2] - at[3])) / (12 * 2e-4)
        assert -2 * np.einsum("...ab,...ba", x, force).real.sum() == pytest.approx(slope, rel=1e-9, abs=1e-9)


@EVERY_BOUNDARY
@pytest.mark.parametrize("c1", [0.0, gauge.SYMANZIK_C1])
def test_the_flow_follows_the_force_and_doubles_it_on_open_boundaries(boundary, c1):
    start = boundary.imposed(LINKS)
    ahead, behind = (gauge.symanzik_flow(LINKS, step, c1=c1, time_boundary=boundary) for step in (1e-6, -1e-6))
    force = gauge.gauge_force(LINKS, 6.0, c1=c1, time_boundary=replace(boundary, cg=1, cg_prime=1))
    force[:3, 0] *= 2
    force[:3, -1] *= 1 if boundary.ends_with_sf else 2
    np.testing.assert_allclose((ahead - behind) / 2e-6, -force @ start, atol=1e-7)
    assert np.array_equal(ahead[:3, 0], start[:3, 0]) == boundary.starts_with_sf
    assert ahead[3, -1].any() == boundary.ends_with_sf


@EVERY_BOUNDARY
def test_the_field_strength_is_that_between_the_boundaries(boundary):
    longer, last = unfolded(LINKS, boundary), last_slice(LINKS, boundary)
    want = gauge.field_strength(longer, traceless=True)
    want[:, [0, last]] = 0
    options = {"traceless": True, "time_boundary": boundary}
    np.testing.assert_allclose(gauge.field_strength(LINKS, **options), want[:, : EXTENTS[3]], atol=1e-15)
    assert gauge.energy_density(LINKS, **options) == pytest.approx((np.abs(want) ** 2).sum() / np.prod(EXTENTS))
    charges = gauge.topological_charge_density(longer, traceless=True)[1:last]
    assert gauge.topological_charge(LINKS, **options) == pytest.approx(charges.sum(), abs=1e-14)


@EVERY_BOUNDARY
def test_the_mean_plaquette_is_that_of_the_action_at_tree_level(boundary):
    count = 6 * np.prod(EXTENTS[:3]) * last_slice(LINKS, boundary)
    want = 1 - action(LINKS, replace(boundary, cg=1, cg_prime=1), 0.0) / count
    assert gauge.plaquette(LINKS, time_boundary=boundary) == pytest.approx(want, abs=1e-14)
    assert gauge.plaquette_energy_density(LINKS, time_boundary=boundary) == pytest.approx(36 * (1 - want))


@pytest.mark.parametrize("ends", ["open", "sf", "open-sf"])
def test_the_unit_field_has_no_action_and_means_of_1(ends):
    unit, own = gauge.unit_links(EXTENTS), TimeBoundary(ends, cg=0.7)
    assert gauge.gauge_action(unit, 6, c1=-0.331, time_boundary=own) == 0
    for mean in (gauge.plaquette, gauge.rectangle):
        assert [mean(unit, planes, time_boundary=own) for planes in ("all", "spatial", "xt")] == [1, 1, 1]


def test_sf_boundaries_on_every_backend(backend):
    links, own = gauge.random_links((6, 3, 5, 4), seed=1), BOUNDARIES[1]

    def results(field):
        flowed = gauge.wilson_flow(field, 0.02, time_boundary=own)
        return flowed, gauge.topological_charge_density(field, traceless=True, time_boundary=own)

    for got, want in zip(results(backend.asarray(links)), results(links), strict=True):
        np.testing.assert_allclose(to_numpy(got), want, atol=1e-13)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ends": "closed"}, "unknown time boundary"),
        ({"phi": (1, 2, 3)}, "whose sum is 0"),
        ({"phi_prime": (1,)}, "three angles"),
        ({"cf_prime": float("nan")}, "cf_prime must be a finite"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ParameterError, match=message):
        TimeBoundary(**options)


def test_a_lattice_that_is_too_short_is_refused():
    with pytest.raises(FieldError, match="need 4 time slices"):
        gauge.plaquette(gauge.unit_links((2, 2, 2, 3)), time_boundary=TimeBoundary())
