"""Which sites each rank stores, and in which order."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from refqcd_backends import FieldError, Region

from .layout import Layout
from .site_table import SiteTable


class StoredSites(NamedTuple):
    """Those sites of a box that one rank stores, in no particular order."""

    rank: int
    numbers: NDArray[Any]
    """Their numbers in the box, with x fastest."""
    parities: NDArray[Any]
    """All are 0 unless the parities are kept apart."""
    indices: NDArray[Any]
    """Where they lie among the rank's sites of that parity."""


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
        if (table := self.layout.site_table) is not None:
            _table_indices(table, tuple(self.block.items()), self.layout.rank_count, self.by_parity)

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

    def places(self, region: Region, *, with_halo: bool, ahead: int | None = None) -> Iterator[StoredSites]:
        """Find the sites of a box on each rank that has some. `with_halo` adds their copies on other ranks.

        With `ahead`, each site is found under the parity and the index of its neighbour in that direction.
        """
        layout, lengths = self.layout, [span.stop - span.start for span in region]
        along = [list(self._along(3 - axis, span, with_halo, 3 - axis == ahead)) for axis, span in enumerate(region)]
        counts = [layout.ranks["xyzt".index(letter)] for letter in layout.rank_order]
        for pieces in itertools.product(*along):
            place, local, site, in_box = zip(*pieces, strict=True)
            rank = int(np.ravel_multi_index([place["tzyx".index(letter)] for letter in layout.rank_order], counts))
            grid = dict(zip("tzyx", np.ix_(*local), strict=True))
            indices = np.ravel_multi_index([grid[letter] for letter in self.block], tuple(self.block.values())).ravel()
            if (table := layout.site_table) is not None:
                rows = _table_indices(table, tuple(self.block.items()), layout.rank_count, self.by_parity)
                indices = rows[rank % len(rows), indices]
            elif self.by_parity:
                indices //= 2
            parities = np.ravel(sum(np.ix_(*site))) % (1 + self.by_parity)
            yield StoredSites(rank, np.ravel_multi_index(np.ix_(*in_box), lengths).ravel(), parities, indices)

    def _along(self, mu: int, span: slice, with_halo: bool, is_ahead: bool) -> Iterator[tuple[Any, ...]]:
        """For each place in the rank grid, give a span's coordinates in the block, on the lattice and in the span."""
        extent, count, depth = self.extents[mu], self.layout.ranks[mu], self.layout.halo[mu]
        length, unused = extent // count, 0 if with_halo else depth
        local = np.arange(unused, length + 2 * depth - unused)
        for place in range(count):
            site = (local - depth + place * length) % extent
            own = (site - is_ahead) % extent
            if (inside := (span.start <= own) & (own < span.stop)).any():
                yield place, local[inside], site[inside], own[inside] - span.start


@functools.lru_cache(maxsize=4)
def _table_indices(
    table: SiteTable, block: tuple[tuple[str, int], ...], rank_count: int, by_parity: bool
) -> NDArray[Any]:
    """Return a table's rows, in which each parity is numbered by itself if they are kept apart."""
    rows = table.rows_for(dict(block), rank_count)
    if not by_parity:
        return rows
    is_odd = np.ravel(sum(np.indices([extent for _, extent in block], sparse=True))) % 2 == 1
    indices = np.empty_like(rows)
    for half in (is_odd, ~is_odd):
        indices[:, half] = rows[:, half].argsort().argsort()
    return indices
