"""Plain NumPy code on each chunk of Dask fields, which is told where the chunk lies."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from ..arrays import LATTICE, Array, Region, is_field, library_of, to_numpy
from .chunks import chunk_key, lazy_array, new_name, recut, regions
from .cluster import current_client
from .out_of_core import run_tasks
from .persisting import persist_arrays


def _cut_alike(fields: Sequence[Array]) -> list[Array]:
    """Give densities internal axes, and all fields the cuts of the first lazy one."""
    fields = [field if is_field(field) else field[..., None, None] for field in fields]
    cuts = next(field.chunks[LATTICE] for field in fields if library_of(field) == "dask")
    return [recut(da.asarray(field), cuts) for field in fields]


def _on_chunks(work: Callable[..., Any], region: Region, densities: Sequence[bool], *chunks: Array) -> Any:
    parts = (
        to_numpy(chunk)[..., 0, 0] if own else to_numpy(chunk) for chunk, own in zip(chunks, densities, strict=True)
    )
    with np.errstate(all="ignore"):  # A NaN is reported once, and not by a warning from each slab.
        return work(region, *parts)


def mapped(function: Callable[[Region, Array], Array], field: Array) -> Array:
    """The Dask side of `map_slabs`."""
    (field,), name = _cut_alike([field]), new_name("slabwise")
    tasks = [
        Task(
            chunk_key(name, field.ndim, place),
            functools.partial(_on_chunks, function, region, [False]),
            TaskRef(chunk_key(field.name, field.ndim, place)),
        )
        for place, region in regions(field.chunks[LATTICE])
    ]
    return lazy_array(name, tasks, [field], field.chunks, field.dtype, np.empty(0))


def results(
    work: Callable[..., Any], given: Sequence[Array], *, first_only: bool = False, here: bool = False
) -> list[Any]:
    """The Dask side of `per_slab`."""
    fields, densities, name = _cut_alike(given), [not is_field(field) for field in given], new_name("per-slab")
    calls = {
        place: functools.partial(_on_chunks, work, region, densities)
        for place, region in list(regions(fields[0].chunks[LATTICE]))[: 1 if first_only else None]
    }
    if here and current_client() is not None:
        fields = persist_arrays(fields)
        return [call(*(f.blocks[chunk_key("", f.ndim, place)[1:]] for f in fields)) for place, call in calls.items()]
    tasks = [
        Task((name, *place), call, *(TaskRef(chunk_key(field.name, field.ndim, place)) for field in fields))
        for place, call in calls.items()
    ]
    return run_tasks(name, tasks, fields)
