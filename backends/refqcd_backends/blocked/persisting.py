"""Persists Dask arrays, with threads or on the current cluster."""

from collections.abc import Sequence
from typing import Any

import dask
from dask.core import flatten
from dask.task_spec import Task

from ..arrays import Array, is_field, to_numpy
from ..scratch import SCRATCH
from .checkpoints import checkpointed, history_of, record
from .cluster import current_client, futures_of, submit, wait_for
from .out_of_core import persist_in


def persist_arrays(arrays: Sequence[Array], *, fetch: bool = False, wait: bool = True) -> list[Array]:
    """Persist Dask arrays together. With `fetch`, those that are not fields come back as NumPy's."""
    client = current_client()
    wanted = [fetch and not is_field(array) for array in arrays]
    if client is None:
        # The tasks are few and large, so that optimising their graph costs more than it gains.
        scratch = SCRATCH.get()
        kept = dask.persist(*arrays, optimize_graph=False) if scratch is None else persist_in(scratch, arrays)
        return [_on_host(array) if small else array for array, small in zip(kept, wanted, strict=True)]
    kept = list(arrays)
    pending = [number for number, array in enumerate(arrays) if not futures_of(array)]
    if pending:
        graph = [arrays[number] for number in pending]
        history = history_of(graph)
        for number, array in zip(pending, submit(graph, client), strict=True):
            kept[number] = record(array, history)
    if not wait:
        return kept
    wait_for(future for array in kept for future in futures_of(array))
    return [_on_host(a, client) if small else checkpointed(a, client) for a, small in zip(kept, wanted, strict=True)]


def _on_host(array: Array, client: Any = None) -> Array:
    """Fetch a persisted array. One of a single chunk needs no new graph for that."""
    if array.npartitions > 1:
        return to_numpy(array)
    chunk = array.dask[next(flatten(array.__dask_keys__()))]
    if isinstance(chunk, Task):  # It loads what a scratch keeps.
        return to_numpy(chunk())
    return to_numpy(client.gather(chunk) if client else chunk)
