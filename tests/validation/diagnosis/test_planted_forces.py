"""Forces that are written out as codes write them, with one term left out."""

import itertools

import numpy as np
import pytest

from gauge_paths import algebra_part, dagger, exponential, path, sideways, staple_sum
from refqcd import gauge
from refqcd.validation import check_kernel

EXTENTS = (4, 4, 4, 4)


def ahead(field, mu, steps=1):
    return np.roll(field, -steps, 3 - mu)


def wilson_force(links, beta, without=None):
    def staples(mu):
        return sum(path(links, n, mu + 1, -n) for n in sideways(mu) if (mu, n) != without)

    return -beta / 6 * algebra_part(np.stack([staples(mu) for mu in range(4)]) @ dagger(links))


def stout_step(links, rho):
    staples = np.stack([staple_sum(links, mu) for mu in range(4)])
    exponent = algebra_part(rho * staples @ dagger(links))
    return exponential(exponent) @ links, exponent, staples


def pulled_back(links, force, rho, without):
    """The chain rule of Morningstar and Peardon for one step, with the eigenvectors for the exponential."""
    smeared, exponent, staples = stout_step(links, rho)
    gradient = 2 * force @ smeared
    angles, vectors = np.linalg.eigh(-1j * exponent)
    a, b = angles[..., :, None], angles[..., None, :]
    inner = (
        np.exp(-0.5j * (a + b))
        * np.sinc((a - b) / (2 * np.pi))
        * (dagger(vectors) @ gradient @ dagger(links) @ vectors)
    )
    weight = rho * algebra_part(vectors @ inner @ dagger(vectors))
    total = exponential(-exponent) @ gradient + (without != "link in the exponent") * dagger(weight) @ staples
    for mu, nu in itertools.permutations(range(4), 2):
        u, v, k = links[mu], links[nu], weight[mu] @ links[mu]
        terms = {
            "upper first": (nu, k @ ahead(v, mu) @ dagger(ahead(u, nu))),
            "upper middle": (mu, ahead(dagger(v) @ k @ ahead(v, mu), nu, -1)),
            "upper last": (nu, ahead(dagger(k) @ v @ ahead(u, nu), mu, -1)),
            "lower first": (nu, u @ ahead(v, mu) @ dagger(ahead(k, nu))),
            "lower middle": (mu, v @ ahead(k, nu) @ dagger(ahead(v, mu))),
            "lower last": (nu, ahead(dagger(u) @ v @ ahead(k, nu), mu, -1)),
        }
        for name, (direction, term) in terms.items():
            total[direction] += (without not in (name, (name, direction))) * term
    return algebra_part(total @ dagger(links)) / 2


def stout_force(without):
    def function(links, smeared_force, rho, steps):
        levels = list(itertools.accumulate(range(steps - 1), lambda u, _: stout_step(u, rho)[0], initial=links))
        for level in levels[::-1]:
            smeared_force = pulled_back(level, smeared_force, rho, without)
        return smeared_force

    return function


def result_of(function, kernel, **params):
    options = {"precisions": "double", "extents": EXTENTS, "variants": kernel, "params": params}
    (result,) = check_kernel(function, kernel, **options).results
    return result


def kick(without):
    return lambda links, plaquette, step: -2 * step * wilson_force(links, plaquette, without)


def test_the_forces_pass_as_long_as_nothing_is_left_out():
    assert result_of(kick(None), "gauge_kick", rectangle=0, parallelogram=0)
    assert result_of(stout_force(None), "stout_force", steps=2)


def test_a_missing_staple_is_named():
    result = result_of(kick((2, -4)), "gauge_kick", rectangle=0, parallelogram=0)
    assert result.causes[0].id == "term"
    assert [(term["component"], term["path"], term["changes"]) for term in result.where["terms"]] == [
        (2, "-t+z+t", ["missing"])
    ]


@pytest.mark.parametrize(
    ("without", "steps", "words"),
    [
        ("lower last", 1, "link 3 of the staple −ν+μ+ν is missing."),
        (("upper first", 3), 1, "link 1 of the staple +ν+μ−ν is missing for the links along t."),
        ("link in the exponent", 2, "the link U† in the exponent is missing."),
    ],
)
def test_a_missing_term_of_the_chain_rule_is_named(without, steps, words):
    cause = result_of(stout_force(without), "stout_force", steps=steps).causes[0]
    assert cause.id == "term"
    assert words in cause.text


def test_so_it_is_in_the_force_of_a_smeared_action():
    def function(links, beta, rho):
        smeared = stout_step(links, rho)[0]
        return gauge.gauge_action(smeared, beta), pulled_back(links, wilson_force(smeared, beta), rho, "upper middle")

    cause = result_of(function, "stout_gauge_action", c1=0).causes[0]
    assert (cause.id, "link 2 of the staple +ν+μ−ν is missing" in cause.text) == ("term", True)
