"""APE smearing, and HYP smearing, which nests it."""

import itertools
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from refqcd_backends import Array, ParameterError, kernel, repeat, stack_over, sum_over

from ..algebra.polar import project_su3
from ..lattice.fields import DIRECTIONS, check_links
from ..parameters import real_number, whole_number
from .paths import active_directions, replace_directions, staples, with_others

Level: TypeAlias = tuple[tuple[int, ...], ...]
"""For each link to be dressed: μ, and for each pair of staples ν and the rows that hold its middle and its sides."""


def ape(links: Array, alpha: float, *, steps: int = 1, directions: Sequence[int] = DIRECTIONS) -> Array:
    """Replace all links at once by U_μ ← Proj((1 − α) U_μ + α S_μ/n), `steps` times.

    S_μ is the sum of the n = 2(d − 1) staples within the d `directions`, and Proj is the polar projection onto
    SU(3). Links outside `directions` come back bit for bit. `links` is `[4, t, z, y, x, 3, 3]`. Albanese et al.,
    Phys. Lett. B192 (1987) 163.
    """
    active = active_directions(directions)
    level = tuple((mu, *(n for nu in others for n in (nu, mu, nu))) for mu, *others in with_others(active))
    return _smear(links, [(real_number("alpha", alpha), level)], steps, active)


def hyp(links: Array, alphas: Sequence[float], *, steps: int = 1, directions: Sequence[int] = DIRECTIONS) -> Array:
    """Smear within the hypercubes that touch each link, `steps` times. Hasenfratz and Knechtli, hep-lat/0103029.

    Let V(μ; K) be the link μ dressed in the set K of k other directions, and V(μ; {}) = U_μ. Then
    V(μ; K) = Proj((1 − α) U_μ + α/2k Σ_{ν∈K} staples), with the middle V(μ; K − ν) and the sides V(ν; K − ν).
    The result is dressed in all other `directions`. `alphas` has one α for each level, the outermost first:
    three in four directions, such as (0.75, 0.6, 0.3), and two in three. The rest is as in `ape`.
    """
    active = active_directions(directions)
    if np.shape(alphas) != (len(active) - 1,):
        raise ParameterError(
            f"HYP smearing in {len(active)} directions takes a list of {len(active) - 1} alphas, the outermost "
            f"level first, not {alphas!r}"
        )
    weights = [real_number("each of alphas", alpha) for alpha in reversed(alphas)]
    return _smear(links, list(zip(weights, _hyp_levels(active), strict=True)), steps, active)


def _hyp_levels(directions: tuple[int, ...]) -> list[Level]:
    """List the levels, the innermost first."""
    levels = []
    row_of: dict[tuple[int, frozenset[int]], int] = {(mu, frozenset()): mu for mu in directions}
    for k in range(1, len(directions)):
        dressed = [
            (mu, frozenset(chosen))
            for mu, *others in with_others(directions)
            for chosen in itertools.combinations(others, k)
        ]
        level = [
            (mu, *(n for nu in sorted(by) for n in (nu, row_of[mu, by - {nu}], row_of[nu, by - {nu}])))
            for mu, by in dressed
        ]
        levels.append(tuple(level))
        row_of = {link: row for row, link in enumerate(dressed)}
    return levels


def _smear(links: Array, levels: Sequence[tuple[float, Level]], steps: int, directions: tuple[int, ...]) -> Array:
    check_links(links, colours=3)

    def step(thin: Array) -> Array:
        dressed = thin
        for alpha, level in levels:
            dressed = _project(_blend(thin, dressed, alpha, level))
        return replace_directions(thin, dressed, directions)

    return repeat(step, links, whole_number("the number of steps", steps))


@kernel
def _blend(links: Array, inner: Array, alpha: float, level: Level) -> Array:
    def blended(mu: int, *rest: int) -> Array:
        planes = [rest[n : n + 3] for n in range(0, len(rest), 3)]
        paths = sum_over(planes, lambda nu, middle, side: staples(inner[middle, ...], inner[side, ...], mu, nu))
        return (1 - alpha) * links[mu, ...] + alpha / (2 * len(planes)) * paths

    return stack_over(level, blended)


# The projection is most of the code, so all levels and all choices of directions share one kernel for it.
@kernel
def _project(matrices: Array) -> Array:
    return project_su3(matrices)
