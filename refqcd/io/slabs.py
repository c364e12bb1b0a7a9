"""Going through a lattice in slabs, with threads or on Dask, so that memory does not grow with the file."""

import functools
import itertools
import math
import sys
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np

from refqcd_backends import Array, Backend, thread_count, to_numpy

from .boxes import Box, Fetch, Host

_T = TypeVar("_T")
Progress: TypeAlias = Callable[[int, int], None]
"""Is told how many pieces are done, and of how many."""

SITES_PER_SLAB = 1 << 15
_MOST_THREADS = 2
"""Each thread holds a slab, so more of them would make the memory depend on the machine."""


def slabs(lattice: Sequence[int], second_axis: int, thinnest: int = 1) -> list[Box]:
    """Cut t, and then one more axis if slabs that are `thinnest` along t are still too large."""
    time_slice = math.prod(lattice[1:])
    thickness = list(lattice)
    thickness[0] = min(lattice[0], max(thinnest, SITES_PER_SLAB // time_slice))
    thickness[second_axis] = max(1, SITES_PER_SLAB * lattice[second_axis] // (thickness[0] * time_slice))
    spans = [
        [slice(start, min(start + step, extent)) for start in range(0, extent, step)]
        for extent, step in zip(lattice, thickness, strict=True)
    ]
    return list(itertools.product(*spans))


def in_passes(progress: Progress | None, *needed: bool) -> list[Progress]:
    """Make a reporter for each pass over a field, so that those that are needed fill one count."""

    def report(before: int, done: int, total: int) -> None:
        if progress:
            progress(before * total + done, sum(needed) * total)

    return [functools.partial(report, sum(needed[:number])) for number in range(len(needed))]


def _quietly(work: Callable[..., _T], *arguments: Any) -> _T:
    # A damaged file may hold any bit pattern. That is reported once, and not by a warning from each operation.
    with np.errstate(all="ignore"):
        return work(*arguments)


def over_slabs(work: Callable[[Box], _T], boxes: list[Box], backend: Backend, progress: Progress | None) -> list[_T]:
    """Do some work for each box, on Dask's workers if the backend is Dask's, and return the results in order."""
    work = functools.partial(_quietly, work)
    if backend.blocked:
        import dask

        return _compute([dask.delayed(functools.partial(work, box), pure=False)() for box in boxes], progress)
    results = []
    pool = ThreadPoolExecutor(min(thread_count(), _MOST_THREADS))
    try:
        # A GPU is chosen for each thread, so work on one stays in the caller's.
        for result in (pool.map if backend.library == "numpy" else map)(work, boxes):
            results.append(result)
            if progress:
                progress(len(results), len(boxes))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def over_chunks(work: Callable[[Box, Fetch], _T], field: Array, progress: Progress | None) -> list[_T]:
    """Compute a Dask field, and do some work for each chunk where it was computed."""
    field = field.rechunk(dict.fromkeys((*range(field.ndim - 6), -2, -1), -1))
    results = field.map_blocks(
        functools.partial(_on_chunk, work),
        chunks=(1,) * field.ndim,
        meta=np.empty((0,) * field.ndim, object),
        name=f"write-{uuid.uuid4().hex}",
    )
    return list(_compute([results], progress)[0].flat)


def _on_chunk(work: Callable[[Box, Fetch], Any], chunk: Array, block_info: Any = None) -> Host:
    box = tuple(itertools.starmap(slice, block_info[0]["array-location"][-6:-2]))
    result = np.empty((1,) * chunk.ndim, object)
    result[(0,) * chunk.ndim] = _quietly(work, box, lambda _box: to_numpy(chunk))
    return result


def _compute(lazy: list[Any], progress: Progress | None) -> list[Any]:
    """Compute small results. Progress counts a local scheduler's tasks, or a cluster's finished results."""
    import dask
    from dask.callbacks import Callback

    if progress is None:
        return list(dask.compute(*lazy))

    def after_task(_key: Any, _result: Any, _graph: Any, state: Any, _worker: Any) -> None:
        done = len(state["finished"])
        progress(done, done + sum(len(state[stage]) for stage in ("ready", "waiting", "running")))

    with Callback(posttask=after_task):
        started = dask.persist(*lazy)
    distributed = sys.modules.get("distributed")  # Without it there is no cluster, and loading it takes a second.
    if distributed and (futures := distributed.futures_of(started)):
        for done, future in enumerate(distributed.as_completed(futures), start=1):
            future.result()  # Stop at the first failure.
            progress(done, len(futures))
    return list(dask.compute(*started))
