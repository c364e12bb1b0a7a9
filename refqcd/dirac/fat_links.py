"""Fat and long links: weighted sums of paths, for the improved staggered actions."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from refqcd_backends import Array, ParameterError, kernel, shift, stack_over, sum_over

from ..gauge.paths import staples
from ..lattice.fields import DIRECTIONS, check_links
from ..parameters import real_number
from .staggered_phases import with_staggered_phases

_PAIRS = list(itertools.permutations(DIRECTIONS, 2))
"""The (μ, ν) of each row of the intermediate fields: a link along μ, and the direction of its outermost staple."""


class PathWeights(NamedTuple):
    """The weight of each path, in MILC's order, for links *without* staggered signs.

    For links that carry the signs, as in QUDA, `three_staple` and `seven_staple` are negated.
    """

    one_link: float
    naik: float
    three_staple: float
    five_staple: float
    seven_staple: float
    lepage: float


def path_weights(weights: Sequence[float]) -> PathWeights:
    """Check six numbers, and name them."""
    names = PathWeights._fields
    if len(weights) != len(names):
        raise ParameterError(f"the path weights are six numbers ({', '.join(names)}), not {len(weights)}")
    return PathWeights(*map(real_number, names, weights))


def fatten(links: Array, weights: PathWeights) -> Array:
    """(c₁ − 6c_L) U + c₃ Σ S_ν[U] + c₅ Σ S_ν S_ρ[U] + c₇ Σ S_ν S_ρ S_σ[U] + c_L Σ S_ν S_ν[U], for U = U_μ.

    S_ν[X] is the sum of the two staples that have X in the middle and U_ν as their sides, and μ, ν, ρ and σ all
    differ. On unitary links −6c_L U cancels the paths of the Lepage term that turn back. Nesting the sums takes
    48 pairs of staples. Orginos, Toussaint and Sugar, hep-lat/9903032; Lepage, hep-lat/9809157.
    """
    check_links(links)
    one, _, three, five, seven, lepage = weights
    middles = _middles(links, _plain_staples(links), three, five, seven, lepage)
    return _outer_staples(links, middles, one - 6 * lepage)


def fat_and_long(links: Array, weights: PathWeights, phases: str, boundary: Sequence[complex]) -> tuple[Array, Array]:
    """Return the fat and the long links, with the staggered signs and the boundary phases.

    Fattening comes first, so that a staple which crosses a face and returns sees no boundary, not even an open one.
    """
    long = _three_links(with_staggered_phases(links, phases, boundary=boundary), weights.naik)
    return with_staggered_phases(fatten(links, weights), phases, boundary=boundary), long


@kernel
def _plain_staples(links: Array) -> Array:
    return stack_over(_PAIRS, lambda mu, nu: staples(links[mu, ...], links[nu, ...], mu, nu))


@kernel
def _middles(links: Array, plain: Array, three: float, five: float, seven: float, lepage: float) -> Array:
    """All that S_ν acts on: c₃ U + c_L S_ν[U] + Σ_ρ S_ρ[c₅ U + c₇ S_σ[U]]."""

    def row(mu: int, nu: int) -> tuple[int, ...]:
        rho, sigma = (other for other in DIRECTIONS if other not in (mu, nu))
        return mu, _PAIRS.index((mu, nu)), rho, _PAIRS.index((mu, sigma)), sigma, _PAIRS.index((mu, rho))

    def middle(mu: int, own: int, *others: int) -> Array:
        def around(rho: int, inner: int) -> Array:
            return staples(five * links[mu, ...] + seven * plain[inner, ...], links[rho, ...], mu, rho)

        return three * links[mu, ...] + lepage * plain[own, ...] + sum_over([others[:2], others[2:]], around)

    return stack_over([row(mu, nu) for mu, nu in _PAIRS], middle)


@kernel
def _outer_staples(links: Array, middles: Array, one: float) -> Array:
    def row(mu: int) -> tuple[int, ...]:
        return mu, *(entry for pair, (own, nu) in enumerate(_PAIRS) if own == mu for entry in (nu, pair))

    def fat(mu: int, *others: int) -> Array:
        terms = [others[:2], others[2:4], others[4:]]
        return one * links[mu, ...] + sum_over(
            terms, lambda nu, pair: staples(middles[pair, ...], links[nu, ...], mu, nu)
        )

    return stack_over([row(mu) for mu in DIRECTIONS], fat)


@kernel
def _three_links(links: Array, naik: float) -> Array:
    def straight(mu: int) -> Array:
        return naik * (links[mu, ...] @ shift(links[mu, ...], mu) @ shift(links[mu, ...], mu, 2))

    return stack_over([(mu,) for mu in DIRECTIONS], straight)
