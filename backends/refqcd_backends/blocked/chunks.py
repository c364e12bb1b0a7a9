"""How fields are cut. Only lattice axes are, so that a kernel finds all it needs of a site in one chunk."""

from __future__ import annotations

import functools
import itertools
import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, GraphNode, Task

from ..arrays import LATTICE, Array, Chunks, Region, library_of, to_numpy
from ..errors import FieldError
from ..memory import lanes_of
from ..placement import Placement
from .cluster import chunk_task, current_client, memory_per_thread, submit

Cuts: TypeAlias = tuple[tuple[int, ...], ...]
"""The lengths of the chunks along t, z, y and x."""
Place: TypeAlias = tuple[int, ...]
"""A chunk's position along t, z, y and x."""

_ROWS_PER_CHUNK = 4096
_SMALLEST_CUT = 1024
"""A lattice with no more rows along x than this stays whole. Larger ones get at least four chunks."""
_LINK_BYTES = 576
_CHUNKS_IN_MEMORY = 32
"""A thread's memory must hold this many chunks of links, since a task holds several with their halos."""


def choose_cuts(lattice: Sequence[int], chunks: Chunks | None) -> Cuts:
    """Turn the requested chunks (in the order x, y, z, t) into cuts.

    The default leaves x whole and looks at t, z and y alone, so that links and whole, single-parity and
    five-dimensional fields on one lattice are all cut alike.
    """
    if chunks is None:
        pieces, most = [1, 1, 1, 1], _most_rows(lattice)
        while math.prod(lengths := [math.ceil(lattice[a] / pieces[a]) for a in range(3)]) > most:
            pieces[lengths.index(max(lengths))] *= 2
        return tuple(tuple(map(len, np.array_split(range(n), k))) for n, k in zip(lattice, pieces, strict=True))
    if len(chunks) != 4:
        raise FieldError(f"chunks has one entry for each of x, y, z and t, not {len(chunks)}")
    return tuple(map(_lengths, "tzyx", lattice, reversed(chunks)))


def _most_rows(lattice: Sequence[int]) -> float:
    rows = math.prod(lattice[:3])
    if rows <= _SMALLEST_CUT:
        return rows
    affordable = memory_per_thread() / (_CHUNKS_IN_MEMORY * _LINK_BYTES * lattice[2])  # y stands in for x.
    return max(1, min(_ROWS_PER_CHUNK, rows / 3, affordable))


def _lengths(name: str, extent: int, requested: int | Sequence[int] | None) -> tuple[int, ...]:
    if requested is None:
        return (extent,)
    if isinstance(requested, int) and requested > 0:
        return (requested,) * (extent // requested) + ((extent % requested,) if extent % requested else ())
    if not isinstance(requested, int) and requested[-1] == -1:
        edges = sorted({0, extent, *(min(edge, extent) for edge in itertools.accumulate(requested[:-1]))})
        requested = [stop - start for start, stop in itertools.pairwise(edges)]
    if isinstance(requested, int) or sum(requested) != extent or min(requested) < 1:
        raise FieldError(f"chunks {requested} along {name} must be positive and add up to the extent {extent}")
    return tuple(requested)


def regions(cuts: Cuts) -> Iterator[tuple[Place, Region]]:
    """List every chunk's place and the sites that it holds."""
    slices = [[slice(*edges) for edges in itertools.pairwise(itertools.accumulate(cut, initial=0))] for cut in cuts]
    for place in np.ndindex(*map(len, cuts)):
        t, z, y, x = (along[i] for along, i in zip(slices, place, strict=True))
        yield place, (t, z, y, x)


def chunk_key(name: str, ndim: int, place: Place) -> tuple[Any, ...]:
    """Return Dask's key for a chunk of a field."""
    return (name, *[0] * (ndim - 6), *place, 0, 0)


def new_name(prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4().hex}"


def field_chunks(shape: Sequence[int], cuts: Cuts) -> tuple[tuple[int, ...], ...]:
    return (*((n,) for n in shape[:-6]), *cuts, *((n,) for n in shape[-2:]))


def recut(field: Array, cuts: Cuts) -> Array:
    """Give a Dask field these cuts, and no others."""
    chunks = field_chunks(field.shape, cuts)
    return field if field.chunks == chunks else field.rechunk(chunks, method="tasks")


def lazy_array(
    name: str, tasks: Sequence[GraphNode], inputs: Sequence[Array], chunks: Any, dtype: Any, like: Array
) -> Array:
    """Make a Dask array of tasks that read the Dask arrays `inputs`. Its chunks are of the library of `like`."""
    graph = HighLevelGraph.from_collections(name, {task.key: task for task in tasks}, dependencies=inputs)
    return da.Array(graph, name, chunks, meta=np.empty_like(like, dtype, shape=(0,) * len(chunks)))


def cut_field(field: Array, placement: Placement, chunks: Chunks | None) -> Array:
    """Put a field on a Dask backend. A Dask field keeps its cuts, unless `chunks` names others."""
    if library_of(field) == "dask":
        field = recut(field, field.chunks[LATTICE] if chunks is None else choose_cuts(field.shape[LATTICE], chunks))
        if library_of(field._meta) == placement.library and not placement.fused:
            return field
        place = functools.partial(_place, placement)
        return field.map_blocks(place, meta=placement.place(np.empty(0, field.dtype)), name=new_name("place"))
    client = current_client()
    whole = field if library_of(field) == placement.library and client is None else to_numpy(field)
    placement = placement._replace(lanes=placement.lanes or lanes_of(whole))

    def make(key: tuple[Any, ...], region: Region) -> GraphNode:
        # A copy, since the caller may change the array before the graph is computed.
        part = whole[(..., *region, slice(None), slice(None))].copy(order="K")
        if client:
            return Task(key, functools.partial(_place, placement, part))
        return DataNode(key, _place(placement, part))

    lazy = _from_regions("field", make, whole.shape, whole.dtype, placement, chunks)
    # Sent at once, the data is in one graph and not in every later one.
    return submit([lazy], client)[0] if client else lazy


def generate_field(
    fill: Callable[[Region], Array],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    placement: Placement,
    chunks: Chunks | None,
) -> Array:
    """Make a Dask field whose chunks are filled where they are needed."""

    def make(key: tuple[Any, ...], region: Region) -> GraphNode:
        return Task(key, functools.partial(_fill, fill, region, dtype, placement))

    return _from_regions("generate", make, shape, dtype, placement, chunks)


def _fill(fill: Callable[[Region], Array], region: Region, dtype: np.dtype[Any], placement: Placement) -> Array:
    return _place(placement, np.asarray(fill(region), dtype))


@chunk_task
def _place(placement: Placement, part: Array) -> Array:
    return placement.place(part)


def _from_regions(
    prefix: str,
    make: Callable[..., GraphNode],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    placement: Placement,
    chunks: Chunks | None,
) -> Array:
    name, cuts = new_name(prefix), choose_cuts(shape[LATTICE], chunks)
    tasks = [make(chunk_key(name, len(shape), place), region) for place, region in regions(cuts)]
    return lazy_array(name, tasks, [], field_chunks(shape, cuts), dtype, placement.place(np.empty(0)))
