"""Which sites each rank stores, and in which order."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refqcd_backends import FieldError

from .layout import Layout


@dataclass(frozen=True)
class SiteOrder:
    """The blocks into which a layout cuts a lattice of `extents` (x, y, z, t)."""

    layout: Layout
    extents: tuple[int, ...]
    by_parity: bool
    """Whether the two parities are kept apart."""

    def __post_init__(self) -> None:
        ranks, halo = self.layout.ranks, self.layout.halo
        if any(extent % count for extent, count in zip(self.extents, ranks, strict=True)):
            raise FieldError(f"the rank grid {ranks} does not divide the lattice {self.extents} (x, y, z, t)")
        if any(depth > extent for depth, extent in zip(halo, self.extents, strict=True)):
            raise FieldError(f"the halo {halo} is deeper than the lattice {self.extents} (x, y, z, t)")
        fastest = self.layout.site_order[-1]
        if self.by_parity and (any(extent % 2 for extent in self.extents) or self.block[fastest] % 2):
            raise FieldError(
                f"storing sites by parity needs even extents, and an even {fastest} extent on each rank; the "
                f"lattice is {self.extents} (x, y, z, t), on the rank grid {ranks}"
            )
        if self.count % self.layout.lanes:
            raise FieldError(f"{self.count} sites cannot be spread evenly over {self.layout.lanes} lanes")
        _ = self._tables

    @property
    def block(self) -> dict[str, int]:
        """The extents of one rank's block with its halo, slowest first."""
        sizes = zip("xyzt", self.extents, self.layout.ranks, self.layout.halo, strict=True)
        block = {letter: extent // count + 2 * depth for letter, extent, count, depth in sizes}
        return {letter: block[letter] for letter in self.layout.site_order}

    @property
    def count(self) -> int:
        """The number of a rank's sites, or of those of one parity if they are kept apart."""
        return math.prod(self.block.values()) // (1 + self.by_parity)

    @property
    def axes(self) -> dict[str, int]:
        """The axes for which the word `site` stands."""
        if self.layout.site_table is not None or self.layout.lanes > 1:
            return {"site": self.count // self.layout.lanes}
        *slow, (fastest, extent) = self.block.items()
        return dict([*slow, (f"{fastest}/2", extent // 2) if self.by_parity else (fastest, extent)])

    @functools.cached_property
    def _tables(self) -> NDArray[Any] | None:
        table = self.layout.site_table
        return None if table is None else table.rows_for(self.block, self.layout.rank_count)

    def of_rank(self, rank: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the native numbers of a rank's sites as `[parity, site]`, and which of them are not halo."""
        layout = self.layout
        counts = [layout.ranks["xyzt".index(letter)] for letter in layout.rank_order]
        place = dict(zip(layout.rank_order, np.unravel_index(rank, counts), strict=True))
        stored = np.indices(tuple(self.block.values())).reshape(4, -1)
        if self._tables is not None:
            stored = stored[:, np.argsort(self._tables[rank % len(self._tables)])]
        local = dict(zip(self.block, stored, strict=True))
        coordinates, owned = [], np.ones(local["x"].size, bool)
        for letter, extent, count, depth in zip("xyzt", self.extents, layout.ranks, layout.halo, strict=True):
            inside = local[letter] - depth
            owned &= (inside >= 0) & (inside < extent // count)
            coordinates.append((inside + place[letter] * (extent // count)) % extent)
        numbers = np.ravel_multi_index(coordinates[::-1], self.extents[::-1])
        order = np.argsort(np.sum(coordinates, axis=0) % 2, stable=True).reshape(2, -1) if self.by_parity else None
        return (numbers[None], owned[None]) if order is None else (numbers[order], owned[order])

    def behind(self, sites: NDArray[Any], mu: int) -> NDArray[Any]:
        """Return the native numbers of the neighbours in the direction −μ."""
        numbers = np.arange(math.prod(self.extents)).reshape(self.extents[::-1])
        return np.take(np.roll(numbers, 1, axis=3 - mu), sites)
