"""The action of plaquettes and rectangles between open or SF boundaries, as a sum of periodic ones.

The weights are openQCD's. A loop counts if it lies within the boundaries, with the weight cG/2 if it lies in an open
one. A plaquette with one link in an SF boundary has the weight cG, and half a rectangle winds twice around it, in
place of the one that would cross that boundary.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from refqcd_backends import Array, compute_index, kernel, sum_over

from ..algebra.blas import axpy
from ..algebra.colour import adjoint, traceless_antihermitian
from ..lattice.boundary import by_slice
from ..lattice.time_boundary import Slices, TimeBoundary
from .bounded_loops import BoundedLoops, all_loops, spatial_weights
from .directions import stack_links
from .loops import bounded_deficit, placements
from .path_sums import sum_paths
from .paths import PLAQUETTE, RECTANGLE, WeightedPaths, derivative_table
from .planes import PLANES

_LOOPS = (PLAQUETTE, RECTANGLE, PLAQUETTE * 2)


class _Part(NamedTuple):
    """Some of the loops, with a weight for each of `_LOOPS`. None leaves that shape out."""

    loops: BoundedLoops
    weights: tuple[float | None, ...]


def _parts(like: Array, boundary: TimeBoundary, c1: float) -> Iterator[_Part]:
    t, c0 = boundary.times(like), 1 - 8 * c1
    spatial = spatial_weights(like, boundary, *(cg / 2 for cg in boundary.gauge_coefficients))
    for sign, loops in all_loops(like, boundary, spatial):
        yield _Part(loops, (sign * c0, sign * c1 if c1 else None, None))
    ends = zip((boundary.starts_with_sf, boundary.ends_with_sf), boundary.gauge_coefficients, (0, t[-1]), strict=True)
    for is_sf, cg, time in ends:
        if is_sf and (cg != 1 or c1):
            beside = BoundedLoops(boundary, t == time, 0.0 * t, from_above=time > 0)
            yield _Part(beside, (c0 * (cg - 1), None, c1 / 2 if c1 else None))


def bounded_action(links: Array, boundary: TimeBoundary, c1: float) -> Array:
    """Return the action at β = 1."""
    return sum(
        weight * bounded_deficit(links, loops, PLANES, loop)
        for loops, weights in _parts(links, boundary, c1)
        for weight, loop in zip(weights, _LOOPS, strict=True)
        if weight is not None
    )


class BoundedGenerators:
    """TA(C_μ U_μ†), where C_μ is what the action's weighted loops leave when the link is taken out.

    It is zero on the links that a boundary fixes. With `for_flow`, it is doubled on the spatial links of an open
    boundary, which lie only half within the lattice. The weights are made once, for links `like` these.
    """

    def __init__(self, like: Array, boundary: TimeBoundary, c1: float, *, for_flow: bool = False) -> None:
        on_open_boundary = 2.0 if for_flow else 1.0
        moving = spatial_weights(like, boundary, on_open_boundary, on_open_boundary)
        self._parts = [
            (loops.view(like), by_slice(like, _staple_weights(loops, moving)[..., None, None]), weights)
            for loops, weights in _parts(like, boundary, c1)
        ]

    def __call__(self, links: Array, factor: float) -> Array:
        result = None
        for view, staple_weights, weights in self._parts:
            scaled = (None if weight is None else float(factor * weight) for weight in weights)
            part = _generators(view(links), staple_weights, *scaled)
            result = part if result is None else axpy(1.0, part, result)
        return result


def _staple_weights(loops: BoundedLoops, moving: Slices) -> Slices:
    """Weigh the staples of the links of each slice, in the order of `_staple_class`."""
    moving = moving * ((np.arange(len(moving)) > 0) | (not loops.from_above))
    return np.stack([moving * loops.spatial, moving, np.ones_like(moving)])


def _staple_class(mu: int, nu: int) -> int:
    """Tell apart a spatial link's spatial staples, its temporal ones, and those of a temporal link."""
    return 2 if mu == 3 else int(nu == 3)


@kernel
def _generators(links: Array, staple_weights: Array, *weights: float | None) -> Array:
    table = derivative_table(
        [  # A derivative takes each loop in all 12 ordered pairs of directions.
            WeightedPaths(weight * (len(placements(loop, PLANES)) / 12), (loop,))
            for weight, loop in zip(weights, _LOOPS, strict=True)
            if weight is not None
        ]
    )

    def generator(mu: int, others: Sequence[int]) -> Array:
        def staples(nu: int) -> Array:
            return staple_weights[compute_index(_staple_class, mu, nu), ...] * sum_paths(links, table, [mu, nu])

        return traceless_antihermitian(sum_over([(nu,) for nu in others], staples) @ adjoint(links[mu, ...]))

    return stack_links(generator)
