"""A lattice in two to four dimensions, divided among ranks as HILA divides it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from refqcd_backends import ParameterError

from ..parameters import whole_number

Table: TypeAlias = NDArray[Any]
"""A NumPy array of whole numbers."""

MOST_RANKS = 1 << 24
LONGEST_EXTENT = 1 << 24
_PRIMES = (37, 31, 29, 23, 19, 17, 13, 11, 7, 5, 3, 2)
_BLOCK_PRIMES = (2, 3, 5)


@dataclass(frozen=True)
class Geometry:
    """Which rank holds each site of a lattice of `extents` (x, y, ...), and at which index.

    In D dimensions, direction d < D is a step up axis d, and direction 2D − 1 − d is the step back.
    """

    extents: Sequence[int]
    ranks: int = 1
    _: KW_ONLY
    even_first: bool = True
    """Whether a rank stores its even sites before its odd ones. Otherwise their order is lexicographic."""
    special_boundaries: bool = True
    """Whether there are slots for the neighbours across an antiperiodic boundary."""
    rank_block: int = 4
    """The most ranks in a compact block of nodes. Ranks are numbered block by block."""
    grid: tuple[int, ...] = field(init=False)
    """The number of nodes along each axis."""

    def __post_init__(self) -> None:
        extents = tuple(self.extents) if isinstance(self.extents, Iterable) else ()
        if not 2 <= len(extents) <= 4:
            raise ParameterError(f"a geometry has two to four extents, not {self.extents!r}")
        extents = tuple(whole_number("an extent", extent, 2, LONGEST_EXTENT) for extent in extents)
        whole_number("the size of a block of ranks", self.rank_block, 1, MOST_RANKS)
        object.__setattr__(self, "extents", extents)
        object.__setattr__(
            self, "grid", _divide(extents, whole_number("the number of ranks", self.ranks, 1, MOST_RANKS))
        )

    @property
    def directions(self) -> range:
        """All directions: up each axis, and then down each in reverse."""
        return range(2 * len(self.extents))

    def step(self, direction: int) -> tuple[int, int]:
        """Return the axis of a direction, and +1 or −1."""
        last = self.directions[-1]
        direction = whole_number("a direction", direction, 0, last)
        return (direction, 1) if direction < len(self.extents) else (last - direction, -1)

    def box(self, rank: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the coordinates of a rank's first site, and its extents."""
        number, within = divmod(whole_number("a rank", rank, 0, self.ranks - 1), math.prod(block := self._block()))
        node = unravel(number, self.grid // block) * block + unravel(within, block)
        origin = self._origin(node)
        return tuple(origin.tolist()), tuple((self._origin(node + 1) - origin).tolist())

    def locate(self, sites: ArrayLike) -> tuple[Table, Table]:
        """Return the ranks that hold sites `[..., D]`, and their indices there. Coordinates wrap around."""
        sites = np.asarray(sites)
        if sites.shape[-1:] != (len(self.extents),) or sites.dtype.kind not in "iu":
            raise ParameterError(
                f"a site is {len(self.extents)} whole numbers, and these have the shape {sites.shape} of {sites.dtype}"
            )
        sites = sites.astype(np.int64) % self.extents
        node, block = sites * self.grid // self.extents, self._block()
        rank = ravel(node // block, self.grid // block) * math.prod(block) + ravel(node % block, block)
        origin = self._origin(node)
        extents = self._origin(node + 1) - origin
        index = ravel(sites - origin, extents)
        if self.even_first:
            index = index // 2 + sites.sum(axis=-1) % 2 * even_site_count(origin, extents)
        return rank, index

    def _origin(self, node: Table) -> Table:
        """Round p·L/n up, so that 8 sites on three nodes are 3, 3 and 2."""
        return -(-node * self.extents // self.grid)

    def _block(self) -> Table:
        """Grow a block of nodes by one factor per axis in turn, for as long as it tiles the grid."""
        block, room = np.ones(len(self.grid), np.int64), int(self.rank_block)
        while True:
            before = room
            for axis, nodes in enumerate(self.grid):
                shared = math.gcd(room, nodes // block[axis])
                factor = next((prime for prime in _BLOCK_PRIMES if shared % prime == 0), 1)
                block[axis] *= factor
                room //= factor
            if room == before:
                return block


def _divide(extents: tuple[int, ...], ranks: int) -> tuple[int, ...]:
    """Pad one axis until the ranks divide the volume, then cut the longest axis by each prime factor in turn."""
    refusal = f"the lattice {extents} cannot be divided among {ranks} ranks"
    axes, faces = range(len(extents)), [math.prod(extents) // extent for extent in extents]
    padding = [-extent % (ranks // math.gcd(ranks, face)) for extent, face in zip(extents, faces, strict=True)]
    padded = min(axes, key=lambda axis: padding[axis] * faces[axis])
    lengths, grid = list(extents), [1] * len(extents)
    lengths[padded] += padding[padded]
    for prime in _PRIMES:
        while ranks // math.prod(grid) % prime == 0:
            *_, axis = max((lengths[a], grid[a] > 1, a) for a in axes if lengths[a] % prime == 0)
            lengths[axis] //= prime
            grid[axis] *= prime
    if math.prod(grid) != ranks:
        raise ParameterError(f"{refusal}: that number has a prime factor above {_PRIMES[0]}")
    if min(lengths) < 2:
        raise ParameterError(
            f"{refusal}: the grid {tuple(grid)} leaves under 2 sites a node along {'xyzt'[lengths.index(1)]}. "
            "Take fewer ranks, or a number whose factors divide the extents"
        )
    return tuple(grid)


def strides(extents: ArrayLike) -> Table:
    """Return (1, n₀, n₀n₁, ...) for extents `[..., D]`."""
    extents = np.asarray(extents, np.int64)
    return np.asarray(np.cumprod(extents, axis=-1) // extents)


def ravel(sites: Table, extents: ArrayLike) -> Table:
    """Return the lexicographic indices of sites `[..., D]` in a box. x runs fastest."""
    return np.asarray(np.sum(sites * strides(extents), axis=-1))


def unravel(indices: ArrayLike, extents: ArrayLike) -> Table:
    """Return the sites `[..., D]` that have these lexicographic indices in a box."""
    return np.asarray(np.asarray(indices)[..., None] // strides(extents) % np.asarray(extents))


def even_site_count(origin: Table | Sequence[int], extents: Table | Sequence[int]) -> Table:
    """Count the even sites of boxes `[..., D]`. In an odd volume, the origin's parity has one site more."""
    return np.asarray((np.prod(extents, axis=-1) + 1 - np.sum(origin, axis=-1) % 2) // 2)
