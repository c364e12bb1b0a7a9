"""Gauge actions of plaquettes and rectangles, and their forces. The links may have any number N of colours."""

import math

from refqcd_backends import Array, kernel, lattice_extents

from ..lattice.fields import check_links
from ..lattice.time_boundary import TimeBoundary
from ..parameters import real_number
from .bounded_action import BoundedGenerators, bounded_action
from .loops import as_array, mean_loop, placements
from .paths import PLAQUETTE, RECTANGLE, Path, PathTable, WeightedPaths, staple_table
from .planes import PLANES, Plane, chosen_planes
from .stout import generators

SYMANZIK_C1 = -1 / 12
"""The rectangles' weight in the tree-level Symanzik (Lüscher-Weisz) action."""
IWASAKI_C1 = -0.331
"""The rectangles' weight in the Iwasaki action."""
DBW2_C1 = -1.4088
"""The rectangles' weight in the DBW2 action."""


def gauge_action(links: Array, beta: float, *, c1: float = 0.0, time_boundary: TimeBoundary | None = None) -> Array:
    """Return S = β V [6 c₀ (1 − p) + 12 c₁ (1 − r)] with c₀ = 1 − 8c₁, from the mean plaquette and rectangle.

    c₁ = 0 is Wilson's action; see `SYMANZIK_C1` and `IWASAKI_C1`. JAX and PyTorch can differentiate S with
    respect to the links. With a `time_boundary`, the loops have the weights of `bounded_action`.
    """
    if time_boundary:
        return as_array(real_number("beta", beta) * bounded_action(links, time_boundary, real_number("c1", c1)))
    density = sum(
        weight * len(placements(loop, PLANES)) * _deficit(links, PLANES, loop)
        for weight, loops in action_table(real_number("beta", beta), c1)
        for loop in loops
    )
    return as_array(math.prod(lattice_extents(links)) * density)


def gauge_force(links: Array, beta: float, *, c1: float = 0.0, time_boundary: TimeBoundary | None = None) -> Array:
    """Return F_μ = −(β/2N) TA((c₀ S_μ + c₁ R_μ) U_μ†), with the staples S and the rectangles R, shaped as `links`.

    For traceless anti-Hermitian X, the change U → exp(εX) U gives d(`gauge_action`)/dε = −2 Σ_{x,μ} tr(X F).
    """
    check_links(links)
    factor = -real_number("beta", beta) / (2 * links.shape[-1])
    if time_boundary:
        return BoundedGenerators(links, time_boundary, real_number("c1", c1))(links, factor)
    return _force(links, *loop_weights(factor, c1))


def plaquette_energy_density(links: Array, planes: str = "all", *, time_boundary: TimeBoundary | None = None) -> Array:
    """Return the site mean of E = 2 Σ_{μ<ν} Re tr(1 − P_μν), summed over `planes`: 36 (1 − p) for all, in SU(3)."""
    chosen = chosen_planes(planes)
    return as_array(_deficit(links, chosen, PLAQUETTE, time_boundary) * (2 * links.shape[-1] * len(chosen)))


def loop_weights(factor: float, c1: float) -> tuple[float, float | None]:
    """Return factor·c₀ and factor·c₁. The second is None if c₁ = 0, which leaves the rectangles out of a kernel."""
    c1 = real_number("c1", c1)
    return factor * (1 - 8 * c1), factor * c1 if c1 else None


def action_table(beta: float, c1: float) -> PathTable:
    """Return the closed paths of the action S = Σ weight·(1 − Re tr(path)/N), over sites and `placements`."""
    rows = zip(loop_weights(beta, c1), (PLAQUETTE, RECTANGLE), strict=True)
    return [WeightedPaths(weight, (loop,)) for weight, loop in rows if weight is not None]


def _deficit(links: Array, planes: tuple[Plane, ...], loop: Path, boundary: TimeBoundary | None = None) -> Array:
    """Return the mean of 1 − Re tr(loop)/N."""
    return 0.0 - mean_loop(
        links, planes, loop, less=1.0, time_boundary=boundary
    )  # Negation would make −0 of the unit field's 0.


@kernel
def _force(links: Array, staple: float, rectangle: float | None) -> Array:
    return generators(links, staple_table(staple, rectangle))
