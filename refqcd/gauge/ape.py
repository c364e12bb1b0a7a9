"""APE smearing, and HYP smearing, which nests it."""

from collections.abc import Callable, Sequence

import numpy as np

from refqcd_backends import Array, ParameterError, kernel, repeat

from ..lattice.fields import DIRECTIONS, check_links
from ..parameters import find_name, real_number, whole_number
from .directions import DressedLinks, active_directions, replace_directions, stack_links
from .path_sums import sum_paths
from .paths import staple_table
from .projection import project_links
from .trace_projection import maximise_trace

PROJECTIONS = {"polar": project_links, "trace": maximise_trace}


def ape(
    links: Array, alpha: float, *, steps: int = 1, directions: Sequence[int] = DIRECTIONS, projection: str = "polar"
) -> Array:
    """Replace all links at once by U_μ ← Proj((1 − α) U_μ + α S_μ/n), `steps` times.

    S_μ is the sum of the n = 2(d − 1) staples within the d `directions`, and Proj is the "polar" `projection` onto
    SU(N), or MILC's, the W that maximises the "trace" Re tr(W†X). Links outside `directions` come back bit for bit.
    `links` is `[4, t, z, y, x, N, N]`. Albanese et al., Phys. Lett. B192 (1987) 163.
    """
    active, project = active_directions(directions), PROJECTIONS[find_name("projection", projection, PROJECTIONS)]
    return _smear(links, [(real_number("alpha", alpha), len(active) - 1)], steps, active, project)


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
    levels = [(real_number("each of alphas", alpha), k) for k, alpha in enumerate(reversed(alphas), start=1)]
    return _smear(links, levels, steps, active, project_links)


def _smear(
    links: Array,
    levels: Sequence[tuple[float, int]],
    steps: int,
    directions: tuple[int, ...],
    project: Callable[[Array], Array],
) -> Array:
    """Apply `levels`, the innermost first. Each has its α, and the number k of directions that dress a link."""
    check_links(links)

    def step(thin: Array) -> Array:
        dressed, inner_k = thin, 0
        for alpha, k in levels:
            dressed, inner_k = project(_blend(thin, dressed, alpha, inner_k, k, directions)), k
        return replace_directions(thin, dressed, directions)

    return repeat(step, links, whole_number("the number of steps", steps))


@kernel
def _blend(links: Array, inner: Array, alpha: float, inner_k: int, k: int, directions: tuple[int, ...]) -> Array:
    """(1 − α) U_μ + α/2k Σ_{ν∈K} staples of the `inner` links, for each μ and each set K of k other directions."""

    def blended(mu: int, others: Sequence[int]) -> Array:
        staples = sum_paths(DressedLinks(inner, directions, inner_k), staple_table(alpha / (2 * k)), [mu], others[:k])
        return (1 - alpha) * links[mu, ...] + staples

    return stack_links(blended, directions, k)
