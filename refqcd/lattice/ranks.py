"""A field shared among ranks, and the gather of neighbours through their tables, on any backend.

All ranks live in this process. Each holds a *part* `[..., index, i, j]`, which on Dask is one chunk. The field of
a geometry in fewer than four dimensions has the extent 1 along the remaining axes.
"""

import functools
import math
from collections.abc import Collection, Sequence

import numpy as np
from array_api_compat import device

from refqcd_backends import (
    Array,
    FieldError,
    ParameterError,
    backend_of,
    is_field,
    lattice_extents,
    library_of,
    namespace,
)

from ..parameters import whole_number
from .geometry import Geometry, Table
from .offset import check_alike, extract_block, join_blocks
from .tables import SiteTables, check_site_count, site_tables, storage_order

MOST_PARTS = 4096
_SITES = -3


def check_size(geometry: Geometry) -> None:
    """Refuse a geometry whose ranks are too many or too large to be held all at once."""
    check_site_count("the lattice", tuple(geometry.extents))
    if geometry.ranks > MOST_PARTS:
        raise ParameterError(f"at most {MOST_PARTS} ranks can be held at once, not {geometry.ranks}")


def check_antiperiodic(geometry: Geometry, axes: Collection[int]) -> None:
    """Refuse axes along which a field of this geometry cannot be antiperiodic."""
    last = len(geometry.extents) - 1
    if not isinstance(axes, Collection):
        raise ParameterError(f"antiperiodic is a list of axes, such as [{last}], not {axes!r}")
    for axis in axes:
        whole_number("an antiperiodic axis", axis, 0, last)
    if len(axes) and not geometry.special_boundaries:
        raise ParameterError("an antiperiodic field needs a geometry with special_boundaries")


def all_tables(geometry: Geometry) -> list[SiteTables]:
    """Build every rank's tables."""
    check_size(geometry)
    return [site_tables(geometry, rank) for rank in range(geometry.ranks)]


def in_four_dimensions(values: Sequence[int], fill: int = 1) -> tuple[int, ...]:
    """Continue extents or coordinates to x, y, z and t."""
    return (*values, *[fill] * (4 - len(values)))


def distribute(field: Array, geometry: Geometry) -> list[Array]:
    """Return each rank's part `[..., index, i, j]` of a field `[..., t, z, y, x, i, j]`."""
    check_size(geometry)
    extents = in_four_dimensions(geometry.extents)
    if not is_field(field) or lattice_extents(field) != extents:
        axes = ", ".join(map(str, extents[::-1]))
        raise FieldError(f"a field of this geometry is [..., {axes}, i, j], not {getattr(field, 'shape', type(field))}")
    parts = []
    for origin, box in map(geometry.box, range(geometry.ranks)):
        block = _one_chunk(extract_block(field, in_four_dimensions(box), in_four_dimensions(origin, 0)))
        rows = namespace(block).reshape(block, (*field.shape[:-6], math.prod(box), *field.shape[-2:]))
        parts.append(_take(rows, storage_order(geometry, origin, box)))
    return parts


def collect(parts: Sequence[Array], geometry: Geometry) -> Array:
    """Make a field `[..., t, z, y, x, i, j]` of the ranks' parts. On Dask, each rank's box is a chunk."""
    _check_parts(parts, geometry)
    xp, blocks = namespace(parts[0]), {}
    for rank, part in enumerate(parts):
        origin, box = geometry.box(rank)
        rows = _take(part, np.argsort(storage_order(geometry, origin, box)))
        blocks[origin[::-1]] = xp.reshape(rows, (*part.shape[:-3], *in_four_dimensions(box)[::-1], *part.shape[-2:]))
    field = join_blocks([blocks[place] for place in sorted(blocks)], geometry.grid)
    return backend_of(field).asarray(field)


def gather(
    parts: Sequence[Array], geometry: Geometry, direction: int, *, antiperiodic: Collection[int] = ()
) -> list[Array]:
    """Fetch from a neighbour through the ranks' tables and halos: out(x) = field(x + step of `direction`).

    A value that crosses the boundary of an axis in `antiperiodic` changes its sign.
    """
    geometry.step(direction)
    _check_parts(parts, geometry)
    tables = all_tables(geometry)
    return read_neighbours(fill_slots(parts, tables, antiperiodic), tables, direction, antiperiodic)


def fill_slots(parts: Sequence[Array], tables: Sequence[SiteTables], antiperiodic: Collection[int]) -> list[Array]:
    """Exchange halos. Return each rank's storage: its sites, its halos and its special slots."""
    geometry, xp = tables[0].geometry, namespace(parts[0])
    check_antiperiodic(geometry, antiperiodic)

    def message(sender: int, direction: int) -> Array:
        table, (axis, sign) = tables[sender], geometry.step(direction)
        sites = table.send_sites[direction]
        crosses = table.coordinates[sites[0], axis] == (0 if sign > 0 else geometry.extents[axis] - 1)
        values = _take(parts[sender], sites)
        return -values if crosses and axis in antiperiodic else values

    storage = []
    for part, table in zip(parts, tables, strict=True):
        halos = [message(table.halo_ranks[d], d) for d in geometry.directions if len(table.send_sites[d])]
        specials = (
            [-_take(part, np.concatenate(table.special_sources))] if len(antiperiodic) and 1 in geometry.grid else []
        )
        storage.append(_one_chunk(xp.concat([part, *halos, *specials], axis=_SITES)))
    return storage


def read_neighbours(
    storage: Sequence[Array], tables: Sequence[SiteTables], direction: int, antiperiodic: Collection[int]
) -> list[Array]:
    """Read each site's neighbour from storage that `fill_slots` has filled."""
    special = tables[0].geometry.step(direction)[0] in antiperiodic
    return [
        _take(stored, (table.special_neighbours if special else table.neighbours)[direction])
        for stored, table in zip(storage, tables, strict=True)
    ]


def _check_parts(parts: Sequence[Array], geometry: Geometry) -> None:
    check_size(geometry)
    if not isinstance(parts, Sequence) or len(parts) != geometry.ranks:
        raise FieldError(f"this geometry needs a list of {geometry.ranks} parts, as distribute returns it")
    for rank, part in enumerate(parts):
        shape, volume = tuple(getattr(part, "shape", ())), math.prod(geometry.box(rank)[1])
        if shape[-3:-2] != (volume,):
            raise FieldError(f"the part of rank {rank} must have the axes [..., {volume}, i, j], not {shape}")
    check_alike(parts, site_axes=1)


def _one_chunk(array: Array) -> Array:
    return array.rechunk(-1, method="tasks") if library_of(array) == "dask" else array


def _take(part: Array, indices: Table) -> Array:
    if library_of(part) == "dask":  # One task, where Dask's own `take` would shuffle into many chunks.
        shape = (*part.shape[:_SITES], len(indices), *part.shape[-2:])
        return _one_chunk(part).map_blocks(functools.partial(_take, indices=indices), chunks=shape, meta=part._meta)
    xp = namespace(part)
    return xp.take(part, xp.asarray(indices.astype(np.int64), device=device(part)), axis=part.ndim + _SITES)
