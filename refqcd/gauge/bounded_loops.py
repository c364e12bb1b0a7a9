"""Which planar loops lie between open or SF boundaries, as sets that periodic kernels can sum."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from refqcd_backends import Array

from ..lattice.time_boundary import LinkView, Slices, TimeBoundary
from .paths import Path, displacement
from .planes import Plane


class BoundedLoops(NamedTuple):
    """The loops in the planes with t that have only certain `temporal` links, and the `spatial` ones with a weight."""

    boundary: TimeBoundary
    temporal: Slices
    spatial: Slices
    from_above: bool = False
    """Whether the first slice stands for t = Lt."""

    def view(self, like: Array) -> LinkView:
        """Return what makes the links on which all other temporal loops are zero."""
        return self.boundary.view(like, self.temporal, from_above=self.from_above)

    def weighted(self, placements: tuple[Plane, ...], loop: Path) -> Iterator[tuple[tuple[Plane, ...], Slices]]:
        """Group the (μ, ν) of a loop that starts at its lowest corner, and weigh each group by the slice of that."""
        sides = np.max([displacement(loop[:n]) for n in range(len(loop))], axis=0)
        heights = {plane: int(sides[plane.index(3)]) if 3 in plane else 0 for plane in placements}
        for height in dict.fromkeys(heights.values()):
            weights = np.prod([np.roll(self.temporal, -n) for n in range(height)], axis=0) if height else self.spatial
            if weights.any():
                yield tuple(plane for plane in placements if heights[plane] == height), weights


def all_loops(like: Array, boundary: TimeBoundary, spatial: Slices) -> Iterator[tuple[int, BoundedLoops]]:
    """List sets of loops, each with a sign, that add up to all those between the boundaries.

    The array cannot hold the slices t = 0 and t = Lt at once. So the loops that touch the latter are those of
    1 ≤ t ≤ Lt, less those of 1 ≤ t < Lt.
    """
    t = boundary.times(like)
    yield 1, BoundedLoops(boundary, t < t[-1], spatial)
    if boundary.ends_with_sf:
        yield 1, BoundedLoops(boundary, t > 0, 0.0 * t, from_above=True)
        yield -1, BoundedLoops(boundary, (t > 0) & (t < t[-1]), 0.0 * t, from_above=True)


def spatial_weights(like: Array, boundary: TimeBoundary, first: float, last: float) -> Slices:
    """Give the slices between the boundaries 1, open boundaries `first` and `last`, and an SF boundary 0."""
    weights = boundary.interior(like).astype(float)
    weights[0] = 0.0 if boundary.starts_with_sf else first
    weights[-1] = 1.0 if boundary.ends_with_sf else last
    return weights
