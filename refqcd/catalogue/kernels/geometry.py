"""Site tables, and the gather through them. Outputs are named `r<rank>_<table>`, with HILA's names for the tables."""

import functools
import math
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from refqcd_backends import Array, ParameterError, Region, namespace, shift, to_numpy, use_backend

from ...conventions.normalisation import Normalisation
from ...lattice.fields import complex_type, field_shape, random_spinor
from ...lattice.geometry import Geometry, strides
from ...lattice.kinds import TABLE
from ...lattice.parity import EVEN, ODD
from ...lattice.ranks import (
    all_tables,
    check_antiperiodic,
    collect,
    distribute,
    fill_slots,
    in_four_dimensions,
    read_neighbours,
)
from ...lattice.tables import SiteTables
from ...parameters import Count, Flag, Integers, one_of
from .. import glossary
from ..entry import CATALOGUE, ONE_STAGE, UNBOUNDED, Call, Identity, Params, entry, formula_of
from ..inputs import Lattice
from ..roles import Role

Axis = Annotated[int | None, one_of(None, 0, 1, 2, 3, x=0, y=1, z=2, t=3)]

_SETTINGS = {
    "extents": Role.EXTENTS((6, 4, 10, 8), (5, 5, 7), (9, 7)),
    "ranks": Role.OPTION(4, 1, 6, 2),
    "even_first": Role.OPTION(True, False),
    "special_boundaries": Role.OPTION(True, False),
    "rank_block": Role.OPTION(4, 2),
    "antiperiodic": Role.DIRECTIONS(3, 0, 2, 1, None),
}


def _geometry_of(extents: tuple[int, ...], antiperiodic: int | None, **options: Any) -> tuple[Geometry, list[int]]:
    """Return the geometry to gather on, and its antiperiodic axes. Special slots change no other table."""
    geometry = Geometry(extents, **options)
    return (geometry, []) if antiperiodic is None else (replace(geometry, special_boundaries=True), [antiperiodic])


def _gathered(field: Array, geometry: Geometry, tables: list[SiteTables], axes: list[int]) -> list[list[Array]]:
    storage = fill_slots(distribute(field, geometry), tables, axes)
    return [read_neighbours(storage, tables, direction, axes) for direction in geometry.directions]


def _site_labels(extents: tuple[int, ...], region: Region) -> np.ndarray[Any, Any]:
    site = np.ogrid[region][::-1]
    return np.asarray(1 + sum(x * stride for x, stride in zip(site, strides(extents), strict=True)))[..., None, None]


def _shifted(*, backend: Any, precision: str, **params: Any) -> dict[str, Array]:
    """out[d, i] = f(site i + step d) for f = 1 + lexicographic index, fetched through the tables and halos.

    The sign changes across the boundary of the `antiperiodic` axis.
    """
    geometry, axes = _geometry_of(**params)
    tables, extents = all_tables(geometry), in_four_dimensions(geometry.extents)
    # Single precision holds every label exactly, up to the limit of 2²⁴ sites.
    real = np.finfo(complex_type(precision)).dtype
    labels = backend.generate(functools.partial(_site_labels, extents), field_shape(extents, (), (1, 1)), real)
    xp, by_rank = namespace(labels), zip(*_gathered(labels, geometry, tables, axes), strict=True)
    return {f"r{rank}_shifted": xp.astype(xp.stack(own)[..., 0, 0], xp.int32) for rank, own in enumerate(by_rank)}


def _named_tables(tables: SiteTables) -> dict[str, Any]:
    loops = [tables.loop_range(parity) for parity in (EVEN, ODD, None)]
    special_sites = np.diff(tables.special_offsets)
    return {
        "n_divisions": tables.geometry.grid,
        "node_min": tables.origin,
        "node_size": tables.extents,
        "node_factor": strides(tables.extents),
        "field_alloc_size": tables.allocation,
        "loop_begin": [loop.start for loop in loops],
        "loop_end": [loop.stop for loop in loops],
        "coordinates": tables.coordinates,
        "neighb": tables.neighbours,
        "neighb_special": tables.special_neighbours,
        "halo_rank": tables.halo_ranks,
        "halo_offset": tables.halo_offsets[:-1],
        "halo_sites": np.diff(tables.halo_offsets),
        "halo_evensites": tables.halo_even_counts,
        "special_sites": special_sites,
        "special_offset": np.where(special_sites, tables.special_offsets[:-1], -1),
        "send_sites": np.concatenate(tables.send_sites),
        "special_source": np.concatenate(tables.special_sources),
    }


def _each_site_once(call: Call) -> tuple[Any, ...]:
    """The ranks' coordinates cover the lattice, and `locate` leads from each site back to its rank and index."""
    geometry, _ = _geometry_of(**call.params)
    outputs = call.run()
    sites = [outputs[f"r{rank}_coordinates"] for rank in range(geometry.ranks)]
    places = [(rank, index) for rank, own in enumerate(sites) for index in range(len(own))]
    located = np.stack(geometry.locate(np.concatenate(sites)), axis=-1)
    return np.append(located, len(places)), np.append(places, math.prod(geometry.extents))


def _equals_shift(call: Call) -> tuple[Any, ...]:
    """In every direction, gathering a rough field gives what `shift` does, with the boundary's sign."""
    geometry, axes = _geometry_of(**call.params)
    psi = random_spinor(in_four_dimensions(geometry.extents), seed=0, spins=1)
    want = []
    for axis, sign in map(geometry.step, geometry.directions):
        ahead = np.indices(psi.shape, sparse=True)[3 - axis] + sign
        crosses = (axis in axes) & ((ahead < 0) | (ahead == geometry.extents[axis]))
        want.append(np.where(crosses, -1, 1) * shift(psi, axis, sign))
    with use_backend(call.backend) as backend:
        gathered = _gathered(backend.asarray(psi), geometry, all_tables(geometry), axes)
        got = namespace(gathered[0][0]).stack([collect(parts, geometry) for parts in gathered])
    return to_numpy(got), np.stack(want)


def _conflict(params: Params, _: Lattice) -> str:
    try:
        check_antiperiodic(*_geometry_of(**params))
    except ParameterError as error:
        return str(error)
    return ""


@entry(
    "geometry",
    uses=[glossary.RANK_DIVISION, "gather"],
    outputs={"r*_*": TABLE},
    settings=_SETTINGS,
    normalisation=Normalisation.NONE,
    stages=ONE_STAGE,
    reach=UNBOUNDED,
    conflict=_conflict,
    identities=[Identity("each site once", _each_site_once)],
    accuracy="exact",
    execution="host",
)
def geometry(
    *,
    extents: Integers,
    ranks: Count = 1,
    even_first: Flag = True,
    special_boundaries: Flag = True,
    rank_block: Count = 4,
    antiperiodic: Axis = None,
    **settings: Any,
) -> dict[str, Array]:
    """Each rank's box, site order, loop ranges, neighbours, halos, special slots and allocation, and a gather."""
    options: dict[str, Any] = {"even_first": even_first, "special_boundaries": special_boundaries}
    options |= {"extents": extents, "ranks": ranks, "rank_block": rank_block}
    outputs = {
        f"r{rank}_{name}": np.asarray(table, np.int32)
        for rank, tables in enumerate(all_tables(Geometry(**options)))
        for name, table in _named_tables(tables).items()
    }
    return outputs | _shifted(antiperiodic=antiperiodic, **options, **settings)


CATALOGUE["gather"] = replace(
    CATALOGUE["geometry"],
    name="gather",
    function=_shifted,
    formula=formula_of(_shifted),
    identities=[Identity("equals shift", _equals_shift)],
    uses=[glossary.GATHERED],
    execution="movement",
    part_of=("geometry", "r*_shifted"),
)
