"""Small periodic lattices that are cut out of a large one, so that a kernel gives the same numbers in their middle."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from refqcd_backends import FieldError

from ...conventions.arrangement import HostArray, Shape

Sites: TypeAlias = np.ndarray[Any, Any]
"""Global coordinates `[site, (x, y, z, t)]`."""
WIDEST_CLUSTER = 4
"""Sites that lie within so many slices of each direction share a window."""
_LONGEST_CLUSTER = 1 << 13
_STAND_IN_EXTENT = 4
_LONGEST_EXTENT, _LARGEST_VOLUME = 1 << 20, 1 << 44


class Box(NamedTuple):
    """Some neighbouring sites, which may wrap around the lattice."""

    first: Sequence[int]
    lengths: Sequence[int]


@dataclass(frozen=True, eq=False)
class Window:
    """Some slices of each direction of a lattice, in ascending order.

    Each slice keeps the parity of its coordinate, and so each site its parity and its staggered phases. A window that
    crosses a face of the lattice has that face as its own, and a seam inside.
    """

    lattice: Shape
    slices: tuple[HostArray, ...]
    """The global coordinates for x, y, z and t."""

    @classmethod
    def around(cls, lattice: Shape, first: Sequence[int], lengths: Sequence[int], margins: Sequence[int]) -> "Window":
        """Hold a box, which may wrap around, and `margins` more slices on each side of it."""
        return cls(lattice, tuple(map(_slices, lattice, first, lengths, margins)))

    @classmethod
    def whole(cls, lattice: Shape) -> "Window":
        return cls(lattice, tuple(map(np.arange, lattice)))

    @property
    def extents(self) -> Shape:
        return tuple(map(len, self.slices))

    @property
    def volume(self) -> int:
        return math.prod(self.extents)

    @property
    def grid(self) -> tuple[HostArray, ...]:
        """The global x, y, z and t, which broadcast to `[t, z, y, x]`."""
        return tuple(np.ix_(*self.slices[::-1])[::-1])

    @property
    def has_last_slice(self) -> list[bool]:
        """For each direction, whether the window's last slice is the lattice's, whose links cross the boundary."""
        return [bool(own[-1] == extent - 1) for own, extent in zip(self.slices, self.lattice, strict=True)]

    def holds(self, sites: Sites, margins: Sequence[int] = (0, 0, 0, 0)) -> HostArray:
        """Say of each site whether it lies in the window, together with all that are within the margins of it."""
        inside = np.ones(len(sites), bool)
        for own, extent, margin, coordinates in zip(self.slices, self.lattice, margins, sites.T, strict=True):
            if len(own) < extent:
                inside &= np.isin((coordinates[:, None] + np.arange(-margin, margin + 1)) % extent, own).all(axis=1)
        return inside

    def sites_where(self, mask: HostArray) -> Sites:
        """List the sites at which a mask `[t, z, y, x]` is set."""
        return np.stack([own[index] for own, index in zip(self.slices, np.nonzero(mask)[::-1], strict=True)], axis=1)

    def pick(self, field: HostArray, sites: Sites) -> HostArray:
        """Return a field's values `[site, ..., i, j]` at some global sites. A density has no further axes."""
        if field.ndim == len(self.slices):
            return np.asarray(field[self._index(sites)[1:5]])
        return np.asarray(np.moveaxis(field[self._index(sites)], -3, 0))

    def spread(self, values: HostArray, sites: Sites, elsewhere: complex = 0) -> HostArray:
        """Undo `pick`."""
        if values.ndim == 1:
            return self.spread(values[:, None, None], sites, elsewhere)[..., 0, 0]
        field = np.full((*values.shape[1:-2], *self.extents[::-1], *values.shape[-2:]), elsewhere, values.dtype)
        field[self._index(sites)] = np.moveaxis(values, 0, -3)
        return field

    def _index(self, sites: Sites) -> tuple[Any, ...]:
        x, y, z, t = map(np.searchsorted, self.slices, sites.T)
        return ..., t, z, y, x, slice(None), slice(None)


def _slices(extent: int, first: int, length: int, margin: int) -> HostArray:
    """An odd extent stays odd, so that a kernel which needs parities refuses the window as it would the lattice."""
    start, stop = first - margin, first + length + margin
    start, stop = start - start % 2, stop + stop % 2 + extent % 2
    return np.arange(extent) if stop - start >= extent else np.sort(np.arange(start, stop) % extent)


def clusters_of(sites: Sites, lattice: Shape, margins: Sequence[int]) -> Iterator[tuple[slice, Box]]:
    """Cut a list of sites into runs that can share a window with these margins. Give each run's box."""
    extents, start = np.array(lattice), 0
    is_cut = extents > 2 * np.array(margins) + WIDEST_CLUSTER
    while start < len(sites):
        steps = (sites[start : start + _LONGEST_CLUSTER] - sites[start] + extents // 2) % extents - extents // 2
        least, most = np.minimum.accumulate(steps), np.maximum.accumulate(steps)
        count = int(np.count_nonzero((most - least < WIDEST_CLUSTER)[:, is_cut].all(axis=1)))
        first, lengths = sites[start] + least[count - 1], (most - least)[count - 1] + 1
        yield slice(start, start + count), Box(first.tolist(), lengths.tolist())
        start += count


def sites_of_box(lattice: Shape, first: Sequence[int], lengths: Sequence[int]) -> Sites:
    """List the sites of a box, which may wrap around, each once and with x running fastest."""
    steps = np.indices(np.minimum(lengths, lattice)[::-1].tolist()).reshape(4, -1)[::-1].T
    return np.asarray((steps + first) % lattice)


def site_numbers(sites: Sites, lattice: Shape) -> HostArray:
    """Number sites with x running fastest."""
    return np.asarray(np.ravel_multi_index(tuple(sites.T[::-1]), lattice[::-1]))


def each_once(lists: Sequence[Sites], lattice: Shape) -> Sites:
    """Join lists of sites, and keep the order, in which the sites of a cluster follow one another."""
    sites = np.concatenate(lists)
    return sites[np.sort(np.unique(site_numbers(sites, lattice), return_index=True)[1])]


def check_size(lattice: Shape) -> None:
    """Refuse a lattice whose slices could not be listed, or whose offsets could not be counted in 63 bits."""
    if max(lattice, default=0) > _LONGEST_EXTENT or math.prod(lattice) > _LARGEST_VOLUME:
        raise FieldError(f"the lattice {lattice} is beyond the limit of 2^20 sites along a direction, and 2^44 in all")


def stand_in(lattice: Shape) -> Shape:
    """Return a small lattice whose extents are odd, short or equal wherever those of this one are."""
    distinct = sorted(set(lattice))
    return tuple(min(extent, _STAND_IN_EXTENT + 2 * distinct.index(extent) + extent % 2) for extent in lattice)


def with_extents(shape: Shape, extents: Sequence[int]) -> Shape:
    """Return the shape that a field or a density has on another lattice."""
    return (*shape[:-6], *extents[::-1], *shape[-2:]) if len(shape) > len(extents) else tuple(extents[::-1])
