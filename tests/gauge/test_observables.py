"""Observables against paths that are walked step by step."""

import numpy as np
import pytest

import refqcd
from gauge_paths import EXTENTS, assert_close, clover, gaussian_links, path, trace
from refqcd import gauge

LINKS = gauge.random_links(EXTENTS, seed=1, roughness=0.6)
CHOICES = {"all": gauge.PLANES, "spatial": [(0, 1), (0, 2), (1, 2)], "temporal": [(0, 3), (1, 3), (2, 3)]}
CHOICES |= {"xz": [(0, 2)], " TY ": [(1, 3)]}


def mean_trace(links, loops):
    return np.mean([trace(path(links, *steps)) for steps in loops]) / links.shape[-1]


@pytest.mark.parametrize("colours", [1, 2, 3, 4])
@pytest.mark.parametrize("planes", CHOICES)
def test_loops_of_links_that_are_not_unitary(planes, colours):
    links, steps = gaussian_links(colours), [(mu + 1, nu + 1) for mu, nu in CHOICES[planes]]
    plaquette = mean_trace(links, [(m, n, -m, -n) for m, n in steps]).real
    rectangles = [(a, a, b, -a, -a, -b) for m, n in steps for a, b in ((m, n), (n, m))]
    assert_close(gauge.plaquette(links, planes), plaquette, 1e-12)
    assert_close(gauge.rectangle(links, planes), mean_trace(links, rectangles).real, 1e-12)
    assert_close(gauge.plaquette_energy_density(links, planes), 2 * colours * len(steps) * (1 - plaquette), 1e-12)


def test_two_colours_on_every_backend(backend):
    links = gaussian_links(2) + np.eye(2)
    placed = backend.asarray(links)
    assert_close(refqcd.to_numpy(gauge.link_trace(placed)), trace(links).real.mean() / 2)
    assert_close(refqcd.to_numpy(gauge.plaquette(placed, "zt")), mean_trace(links, [(3, 4, -3, -4)]).real)


@pytest.mark.parametrize("direction", range(4))
def test_polyakov_loop(direction):
    assert_close(gauge.polyakov_loop(LINKS, direction), mean_trace(LINKS, [[direction + 1] * EXTENTS[direction]]))


def test_polyakov_loop_of_a_single_slice():
    assert_close(gauge.polyakov_loop(LINKS[:, :1]), trace(LINKS[3, :1]).mean() / 3)


@pytest.mark.parametrize("traceless", [False, True])
@pytest.mark.parametrize("links", [LINKS, gaussian_links(2)], ids=["SU(3)", "2x2"])
def test_field_strength_energy_and_charge(links, traceless):
    planes = [(0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3)]
    xy, xz, yz, xt, yt, zt = strength = np.stack([clover(links, *plane, traceless) for plane in planes])
    assert_close(gauge.field_strength(links, traceless=traceless), strength)
    energies = -trace(strength @ strength).real.mean(axis=(1, 2, 3, 4))
    for name, part in (("all", slice(6)), ("spatial", slice(3)), ("temporal", slice(3, 6)), ("yt", slice(4, 5))):
        assert_close(gauge.energy_density(links, name, traceless=traceless), energies[part].sum())
    density = -trace(xy @ zt - xz @ yt + yz @ xt).real / (4 * np.pi**2)
    assert_close(gauge.topological_charge_density(links, traceless=traceless), density)
    assert abs(gauge.topological_charge(links, traceless=traceless) - density.sum()) < 1e-14 * np.abs(density).sum()


NUMBERS = {
    "plaquette": gauge.plaquette,
    "rectangle": gauge.rectangle,
    "link trace": gauge.link_trace,
    "Polyakov loop": gauge.polyakov_loop,
    "plaquette energy": gauge.plaquette_energy_density,
    "energy": lambda links: gauge.energy_density(links, traceless=True),
    "charge": lambda links: gauge.topological_charge(links, traceless=True),
    "action": lambda links: gauge.gauge_action(links, 6, c1=gauge.IWASAKI_C1),
}


@pytest.mark.parametrize("name", NUMBERS)
def test_numbers_are_double_arrays_without_axes_and_lazy_on_dask(name):
    import dask

    def refuse(*_, **__):
        raise AssertionError("a graph was computed")

    single = LINKS.astype(np.complex64)
    eager = NUMBERS[name](single)
    assert isinstance(eager, np.ndarray)
    assert (eager.shape, eager.real.dtype) == ((), np.float64)
    with dask.config.set(scheduler=refuse):
        lazy = NUMBERS[name](refqcd.get_backend("dask", chunks=(None, None, (3, -1), (1, -1))).asarray(single))
    assert (lazy.shape, lazy.dtype) == ((), eager.dtype)
    assert_close(lazy.compute(), eager, 1e-5)


@pytest.mark.parametrize(
    "function", [gauge.field_strength, gauge.energy_density, gauge.topological_charge, gauge.topological_charge_density]
)
def test_the_trace_of_f_is_an_explicit_choice(function):
    with pytest.raises(TypeError, match="traceless"):
        function(LINKS)
    with pytest.raises(refqcd.ParameterError, match="traceless must be True"):
        function(LINKS, traceless="no")


@pytest.mark.parametrize("name", NUMBERS)
@pytest.mark.parametrize("wrong", [LINKS[0], np.moveaxis(LINKS, 0, 2)[:3], LINKS.real, [1.0]])
def test_other_arrays_are_refused(name, wrong):
    with pytest.raises(refqcd.FieldError, match="links"):
        NUMBERS[name](wrong)


def test_unknown_planes_and_directions_are_refused():
    with pytest.raises(refqcd.ParameterError, match="all, spatial, temporal, xy"):
        gauge.plaquette(LINKS, "xx")
    with pytest.raises(refqcd.ParameterError, match="0, 1, 2 or 3"):
        gauge.polyakov_loop(LINKS, -1)
