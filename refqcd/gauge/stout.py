"""Stout smearing, plain and over-improved."""

import functools
from collections.abc import Sequence
from typing import Any

from refqcd_backends import Array, kernel, repeat
from refqcd_backends.differentiation import differentiated_as

from ..algebra.colour import adjoint, traceless_antihermitian
from ..algebra.exponential import expm1_su
from ..lattice.boundary import weight_links
from ..lattice.fields import DIRECTIONS, check_links
from ..parameters import real_number, whole_number
from .directions import active_directions, replace_directions, stack_links
from .path_sums import path_links, sum_paths
from .paths import PathTable, staple_table


def stout(links: Array, rho: float, *, steps: int = 1, directions: Sequence[int] = DIRECTIONS) -> Array:
    """Replace all links at once by U_μ ← exp(TA(ρ S_μ U_μ†)) U_μ, `steps` times.

    S_μ is the sum of the staples; ρ is not divided by their number. Links outside `directions` appear in no
    staple and come back bit for bit. `links` is `[4, t, z, y, x, N, N]`. Morningstar and Peardon,
    hep-lat/0311018.
    """
    return _smear(links, real_number("rho", rho), None, steps, directions)


def over_improved_stout(
    links: Array, rho: float, epsilon: float, *, steps: int = 1, directions: Sequence[int] = DIRECTIONS
) -> Array:
    """Smear as `stout` does, with ρ S_μ replaced by ρ (5 − 2ε)/3 S_μ − ρ (1 − ε)/12 R_μ.

    R_μ is the sum of the 2×1 rectangles, and ε = 1 is plain stout. Moran and Leinweber, arXiv:0801.1165.
    """
    return _smear(links, *over_improved_weights(rho, epsilon), steps, directions)


def over_improved_weights(rho: float, epsilon: float) -> tuple[float, float]:
    """Return the weights of the staples and of the rectangles in `over_improved_stout`."""
    rho, epsilon = real_number("rho", rho), real_number("epsilon", epsilon)
    return rho * (5 - 2 * epsilon) / 3, -rho * (1 - epsilon) / 12


def _smear(links: Array, staple: float, rectangle: float | None, steps: int, directions: Sequence[int]) -> Array:
    check_links(links)
    active = active_directions(directions)
    return repeat(lambda u: _step(u, staple, rectangle, active), links, whole_number("the number of steps", steps))


def _step_in_passes(links: Array, staple: float, rectangle: float | None, directions: tuple[int, ...]) -> Array:
    """Store the staples first. With the links outside `directions` set to zero, all staples that hold one vanish."""
    active = links if directions == DIRECTIONS else weight_links(links, functools.partial(_is_among, directions))
    return rotate(links, path_links(active, staple_table(staple, rectangle)))


def _is_among(directions: tuple[int, ...], mu: int, _: Sequence[Any]) -> float:
    return float(mu in directions)


@differentiated_as(_step_in_passes)
def _step(links: Array, staple: float, rectangle: float | None, directions: tuple[int, ...]) -> Array:
    return replace_directions(links, _stout(links, staple, rectangle, directions), directions)


def generator(links: Array, table: PathTable, mu: int, others: Sequence[int]) -> Array:
    """Return TA(C_μ U_μ†), where C_μ is the table's sum of paths from x to x + μ̂ within the directions `others`."""
    return traceless_antihermitian(sum_paths(links, table, [mu], others) @ adjoint(links[mu, ...]))


def generators(links: Array, table: PathTable) -> Array:
    """Return `generator` for all four directions, with the shape of `links`, inside a kernel."""
    return stack_links(lambda mu, others: generator(links, table, mu, others))


@kernel
def rotate(links: Array, staples: Array) -> Array:
    """Return exp(TA(C U†)) U."""
    return links + expm1_su(traceless_antihermitian(staples @ adjoint(links))) @ links


@kernel
def _stout(links: Array, staple: float, rectangle: float | None, directions: tuple[int, ...]) -> Array:
    def smeared(mu: int, others: Sequence[int]) -> Array:
        return rotate(links[mu, ...], sum_paths(links, staple_table(staple, rectangle), [mu], others))

    return stack_links(smeared, directions)
