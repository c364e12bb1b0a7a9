"""Covariant differences, the Laplacian and Gaussian smearing."""

import numpy as np
import pytest

import refqcd
from path_walks import BOUNDARY, EXTENTS, assert_at_sites, at, transported
from refqcd.catalogue import CATALOGUE
from refqcd.dirac import CovariantDerivative, CovariantShift, GaussianSmearing, Laplacian
from refqcd.gauge import random_links, unit_links
from refqcd.lattice import random_spinor

LINKS, PSI = random_links(EXTENTS, seed=1), random_spinor(EXTENTS, seed=2)


@pytest.mark.parametrize(
    ("build", "centre", "neighbours"),
    [
        (lambda **b: CovariantShift(LINKS, 3, **b), 0, {4: 1}),
        (lambda **b: CovariantShift(LINKS, 0, **b).dagger, 0, {-1: 1}),
        (lambda **b: CovariantDerivative(LINKS, 0, **b), 0, {1: 0.5, -1: -0.5}),
        (lambda **b: CovariantDerivative(LINKS, 1, difference="forward", **b), -1, {2: 1}),
        (lambda **b: CovariantDerivative(LINKS, 3, difference="backward", **b), 1, {-4: -1}),
        (lambda **b: Laplacian(LINKS, **b), -8, dict.fromkeys([1, -1, 2, -2, 3, -3, 4, -4], 1)),
        (lambda **b: Laplacian(LINKS, directions=[3, 0], **b), -4, dict.fromkeys([1, -1, 4, -4], 1)),
        (lambda **b: GaussianSmearing(LINKS, 1.0, 1, **b), -0.5, dict.fromkeys([1, -1, 2, -2, 3, -3], 0.25)),
        (lambda **b: GaussianSmearing(LINKS, 1.0, 0, **b), 1, {}),
    ],
)
def test_stencils_match_the_walked_paths(build, centre, neighbours):
    def walked(site):
        hops = (weight * transported(LINKS, PSI, site, [step], BOUNDARY) for step, weight in neighbours.items())
        return centre * at(PSI, site) + sum(hops)

    assert_at_sites(build(boundary=BOUNDARY)(PSI), walked)


def test_a_smeared_point_has_the_variance_that_the_width_states():
    point = np.zeros((1, 1, 1, 32, 1, 3), complex)
    point[0, 0, 0, 16, 0, 0] = 1
    profile = GaussianSmearing(unit_links((32, 1, 1, 1)), 3.0, 15)(point)[0, 0, 0, :, 0, 0]
    assert profile.sum() == pytest.approx(1)
    assert profile @ (np.arange(32) - 16) ** 2 == pytest.approx(3.0**2 / 2)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: CovariantShift(LINKS, 4), "from 0"),
        (lambda: Laplacian(LINKS, directions=[1, 1]), "different"),
        (lambda: CovariantDerivative(LINKS, 0, difference="central"), "symmetric"),
        (lambda: GaussianSmearing(LINKS, 1.0, -1), "iterations"),
        (lambda: Laplacian(LINKS)(PSI[:4]), "extents"),
    ],
)
def test_mistakes_are_named(build, cause):
    with pytest.raises(refqcd.RefqcdError, match=cause):
        build()


def run(kernel, **params):
    entry = CATALOGUE[kernel]
    return entry.function(LINKS, PSI, **entry.read({"boundary": BOUNDARY, **params}))


@pytest.mark.parametrize(
    ("kernel", "params", "centre", "weight", "paths"),
    [
        ("symmetric_shift", {"direction": 0}, 0, 0.5, [[1]]),
        ("laplace", {"kappa": 0.2, "directions": (0, 3)}, 1, -0.2, [[1], [4]]),
        ("wuppertal_smearing", {"alpha": -0.5, "iterations": 1}, -0.5, 0.25, [[1], [2], [3]]),
        (
            "two_link_smearing",
            {"width": 2, "iterations": 1, "directions": (0, 2, 3)},
            -0.5,
            0.25,
            [[1, 1], [3, 3], [4, 4]],
        ),
    ],
)
def test_symmetric_stencils_match_the_walked_paths(kernel, params, centre, weight, paths):
    def walked(site):
        hops = (transported(LINKS, PSI, site, sign * np.array(path), BOUNDARY) for path in paths for sign in (1, -1))
        return centre * at(PSI, site) + weight * sum(hops)

    assert_at_sites(run(kernel, **params), walked)


def test_wuppertal_smearing_refuses_to_divide_by_zero():
    with pytest.raises(refqcd.ParameterError, match="divides by"):
        run("wuppertal_smearing", alpha=-0.25, iterations=1, directions=(0, 1))
