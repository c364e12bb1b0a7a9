"""One rank's tables of sites, neighbours and halos, numbered as HILA numbers them. They are built on the host."""

import math
from dataclasses import dataclass

import numpy as np

from refqcd_backends import ParameterError

from .geometry import Geometry, Table, even_site_count, strides
from .parity import EVEN, check_parity

MOST_SITES = 1 << 24
_ALIGNMENT = 256


@dataclass(frozen=True, eq=False)
class SiteTables:
    """The int32 tables of a rank with V sites in D dimensions.

    A rank stores its V sites, then a halo for each direction, then the special slots for each direction.
    """

    geometry: Geometry
    origin: tuple[int, ...]
    extents: tuple[int, ...]
    coordinates: Table
    """`[V, D]`: the global coordinates of each index."""
    neighbours: Table
    """`[2D, V]`: the index or the halo slot of each site's neighbour."""
    special_neighbours: Table
    """`[2D, V]`: the same for an antiperiodic field. Across the edge of an uncut axis it is a special slot."""
    halo_ranks: Table
    """`[2D]`: the rank that fills each halo."""
    halo_offsets: Table
    """`[2D + 1]`: halo d takes the slots from entry d up to entry d + 1."""
    halo_even_counts: Table
    """`[2D]`: how many slots at the start of each halo belong to even sites of this rank."""
    send_sites: tuple[Table, ...]
    """For each d, the indices that fill halo d of the rank in the opposite direction."""
    special_offsets: Table
    """`[2D + 1]`: the special slots of direction d run from entry d up to entry d + 1."""
    special_sources: tuple[Table, ...]
    """For each d, the indices whose negated values the special slots hold."""

    @property
    def volume(self) -> int:
        """The number of the rank's own sites."""
        return len(self.coordinates)

    @property
    def parities(self) -> Table:
        """`[V]`: 0 where the sum of the global coordinates is even, and 1 where it is odd."""
        return np.asarray(self.coordinates.sum(axis=-1) % 2, np.int32)

    @property
    def allocation(self) -> int:
        """The number of sites and slots, rounded up to a multiple of 256."""
        return -(-int(self.special_offsets[-1]) // _ALIGNMENT) * _ALIGNMENT

    def loop_range(self, parity: int | None = None) -> range:
        """Return the indices that a loop over a parity visits. In lexicographic order it must visit them all."""
        check_parity(parity)
        if parity is None or not self.geometry.even_first:
            return range(self.volume)
        evens = int(even_site_count(self.origin, self.extents))
        return range(evens) if parity == EVEN else range(evens, self.volume)


def check_site_count(what: str, extents: tuple[int, ...]) -> None:
    """Refuse a box that is too large for tables."""
    if math.prod(extents) > MOST_SITES:
        raise ParameterError(f"{what} {extents} has {math.prod(extents)} sites, and the limit is {MOST_SITES} (64⁴)")


def site_tables(geometry: Geometry, rank: int = 0) -> SiteTables:
    """Build the tables of one rank, which may hold up to 2²⁴ sites."""
    origin, extents = geometry.box(rank)
    check_site_count(f"rank {rank}'s box", extents)
    coordinates, neighbours = _wrapped_box(geometry, origin, extents)
    volume, odd = len(coordinates), coordinates.sum(axis=-1) % 2
    halos, specials, sends, sources, halo_ranks = [], [], [], [], []
    for direction in geometry.directions:
        axis, sign = geometry.step(direction)
        front, back = (origin[axis], origin[axis] + extents[axis] - 1)[::-sign]
        leaving, is_cut = np.flatnonzero(coordinates[:, axis] == front), geometry.grid[axis] > 1
        step = sign * np.eye(len(extents), dtype=np.int64)[axis]
        halo_ranks.append(geometry.locate(coordinates[leaving[0]] + step)[0])
        wanted = np.flatnonzero(coordinates[:, axis] == back) if is_cut else leaving[:0]
        # An odd extent joins two sites of one parity at the boundary, so the reader's parity must be looked up.
        readers = (coordinates[wanted] - step) % geometry.extents
        sends.append(_even_first(wanted, readers.sum(axis=-1) % 2))
        halos.append(_even_first(leaving, odd[leaving]) if is_cut else leaving[:0])
        specials.append(leaving if geometry.special_boundaries and not is_cut else leaving[:0])
        sources.append(neighbours[direction, specials[-1]])
    halo_offsets = _assign_slots(neighbours, halos, volume)
    special_neighbours = neighbours.copy()
    special_offsets = _assign_slots(special_neighbours, specials, int(halo_offsets[-1]))
    return SiteTables(
        geometry,
        origin,
        extents,
        coordinates,
        neighbours,
        special_neighbours,
        halo_ranks=np.array(halo_ranks, np.int32),
        halo_offsets=halo_offsets,
        halo_even_counts=np.array([np.count_nonzero(odd[halo] == 0) for halo in halos], np.int32),
        send_sites=tuple(sends),
        special_offsets=special_offsets,
        special_sources=tuple(sources),
    )


def storage_order(geometry: Geometry, origin: tuple[int, ...], extents: tuple[int, ...]) -> Table:
    """Return, for each index of a box, the site's lexicographic place in that box."""
    places = np.arange(math.prod(extents), dtype=np.int32)
    if not geometry.even_first:
        return places
    odd = (sum(np.indices(extents[::-1], np.int32, sparse=True)) + sum(origin)) % 2
    return _even_first(places, np.ravel(odd))


def _wrapped_box(geometry: Geometry, origin: tuple[int, ...], extents: tuple[int, ...]) -> tuple[Table, Table]:
    """Return the coordinates of a box's sites, and their neighbours if the box were periodic."""
    order = storage_order(geometry, origin, extents)
    index = np.empty(extents[::-1], np.int32)
    index.reshape(-1)[order] = np.arange(len(order))
    coordinates = np.empty((len(order), len(extents)), np.int32)
    for axis, stride in enumerate(strides(extents).tolist()):
        coordinates[:, axis] = order // stride % extents[axis] + origin[axis]
    neighbours = np.empty((len(geometry.directions), len(order)), np.int32)
    for direction in geometry.directions:
        axis, sign = geometry.step(direction)
        neighbours[direction] = np.roll(index, -sign, axis=-1 - axis).reshape(-1)[order]
    return coordinates, neighbours


def _even_first(sites: Table, odd: Table) -> Table:
    return np.concatenate([sites[odd == 0], sites[odd == 1]], dtype=np.int32)


def _assign_slots(neighbours: Table, readers: list[Table], first: int) -> Table:
    """Point the listed sites of each direction at new slots, and return where each direction's slots begin."""
    offsets = np.cumsum([first, *map(len, readers)], dtype=np.int32)
    for direction, sites in enumerate(readers):
        neighbours[direction, sites] = np.arange(offsets[direction], offsets[direction + 1])
    return offsets
