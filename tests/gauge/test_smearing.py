"""Smearing against paths that are walked step by step."""

import numpy as np
import pytest

import refqcd
from gauge_paths import (
    EXTENTS,
    algebra_part,
    assert_close,
    dagger,
    exponential,
    path,
    polar_su3,
    rectangle_sum,
    staple_sum,
)
from refqcd import gauge

LINKS = gauge.random_links(EXTENTS, seed=2, roughness=0.6)
SUBSETS = [(0, 1, 2, 3), (0, 1, 2), (3, 0, 2), (1, 3)]
SMEARINGS = {
    "ape": lambda links, **options: gauge.ape(links, 0.5, **options),
    "hyp": lambda links, **options: gauge.hyp(links, (0.6, 0.3), **{"directions": (0, 1, 3), **options}),
    "stout": lambda links, **options: gauge.stout(links, 0.1, **options),
    "over-improved": lambda links, **options: gauge.over_improved_stout(links, 0.06, -0.25, **options),
}


def on_directions(directions, new_link):
    return np.stack([new_link(mu) if mu in directions else LINKS[mu] for mu in range(4)])


@pytest.mark.parametrize("directions", SUBSETS)
def test_ape(directions):
    def smeared(mu):
        return polar_su3(0.45 * LINKS[mu] + 0.55 / (2 * len(directions) - 2) * staple_sum(LINKS, mu, directions))

    assert_close(gauge.ape(LINKS, 0.55, directions=directions), on_directions(directions, smeared))


@pytest.mark.parametrize("directions", SUBSETS)
def test_hyp(directions):
    alphas = (0.75, 0.6, 0.3)[: len(directions) - 1]

    def dressed(mu, excluded=()):
        others = [nu for nu in directions if nu != mu and nu not in excluded]
        if not others:
            return LINKS[mu]
        staples = 0
        for nu in others:
            inner = LINKS.copy()
            inner[mu], inner[nu] = dressed(mu, (*excluded, nu)), dressed(nu, (*excluded, mu))
            staples = staples + sum(path(inner, n, mu + 1, -n) for n in (nu + 1, -nu - 1))
        alpha = alphas[len(excluded)]
        return polar_su3((1 - alpha) * LINKS[mu] + alpha / (2 * len(others)) * staples)

    assert_close(gauge.hyp(LINKS, alphas, directions=directions), on_directions(directions, dressed))


@pytest.mark.parametrize("directions", SUBSETS)
def test_stout(directions):
    def smeared(mu):
        return exponential(algebra_part(0.13 * staple_sum(LINKS, mu, directions) @ dagger(LINKS[mu]))) @ LINKS[mu]

    assert_close(gauge.stout(LINKS, 0.13, directions=directions), on_directions(directions, smeared))


def test_over_improved_stout():
    def smeared(mu):
        paths = 5.5 / 3 * staple_sum(LINKS, mu) - 1.25 / 12 * rectangle_sum(LINKS, mu)
        return exponential(algebra_part(0.06 * paths @ dagger(LINKS[mu]))) @ LINKS[mu]

    assert_close(gauge.over_improved_stout(LINKS, 0.06, -0.25), on_directions(range(4), smeared))


@pytest.mark.parametrize("name", SMEARINGS)
def test_steps_repeat_and_leave_other_directions_alone(name):
    def smear(links, steps):
        return SMEARINGS[name](links, steps=steps, directions=(0, 1, 3))

    assert np.array_equal(smear(LINKS, 0), LINKS)
    assert np.array_equal(smear(LINKS, 2), smear(smear(LINKS, 1), 1))
    assert np.array_equal(smear(LINKS, 2)[2], LINKS[2])


@pytest.mark.parametrize("name", SMEARINGS)
def test_mistakes_are_named(name):
    with pytest.raises(refqcd.ParameterError, match="steps"):
        SMEARINGS[name](LINKS, steps=-1)
    for directions in ((0,), (0, 0, 1), (1, 2, 4)):
        with pytest.raises(refqcd.ParameterError, match="directions"):
            SMEARINGS[name](LINKS, directions=directions)
    with pytest.raises(refqcd.FieldError, match="links have the axes"):
        SMEARINGS[name](LINKS[..., :2, :])


def test_alphas_are_checked():
    with pytest.raises(refqcd.ParameterError, match="3 directions takes a list of 2"):
        gauge.hyp(LINKS, (0.75, 0.6, 0.3), directions=(0, 1, 2))
    with pytest.raises(refqcd.ParameterError, match="finite"):
        gauge.ape(LINKS, float("nan"))
