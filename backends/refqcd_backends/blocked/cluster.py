"""What refqcd needs to know of `dask.distributed`, on the client and on the workers."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, TypeVar

import dask
import numpy as np
from dask.base import get_scheduler
from dask.core import flatten

from ..arrays import LATTICE, Array, is_field, library_of
from ..memory import limit_idle_bytes

_P = ParamSpec("_P")
_R = TypeVar("_R")

_IDLE_SHARE = 1 / 20
"""Of a worker's memory limit, what may lie in idle buffers. Dask can neither see nor spill them."""


def current_client() -> Any:
    """Return the `distributed.Client` that a computation would use now, or None."""
    if "distributed" not in sys.modules:
        return None
    owner = getattr(get_scheduler(), "__self__", None)
    return owner if isinstance(owner, sys.modules["distributed"].Client) else None


def futures_of(array: Array) -> list[Any]:
    """List the futures of an array that was persisted on a cluster. Any other has none."""
    from distributed import Future

    chunks = [array.dask[key] for key in flatten(array.__dask_keys__())] if len(array.dask.layers) == 1 else []
    return chunks if all(isinstance(chunk, Future) for chunk in chunks) else []


def submit(arrays: Sequence[Array], client: Any) -> list[Array]:
    """Start to persist arrays on a cluster, each chunk with its owner."""
    with dask.annotate(workers=_Owners(arrays, sorted(client.nthreads())), allow_other_workers=True):
        return list(client.persist(arrays, optimize_graph=False))


class _Owners:
    """Names the worker for each task: chunks at one place of the lattice all live with the same worker.

    Left to itself the scheduler would put a chunk of links here and the same chunk of a spinor there, and one of
    them would travel in every application. The choice is only a preference, so a dead worker's tasks still run.
    """

    def __init__(self, arrays: Sequence[Array], workers: Sequence[str]) -> None:
        self._workers = workers
        self._grids: dict[str, tuple[int, ...]] = {}
        layers = {name: layer for array in arrays for name, layer in array.dask.layers.items()}
        for key in itertools.chain(*(layer.get_output_keys() for layer in layers.values())):
            if _has_place(key):
                known = self._grids.get(key[0], (0, 0, 0, 0))
                self._grids[key[0]] = tuple(max(n, i + 1) for n, i in zip(known, key[LATTICE], strict=True))

    def __call__(self, key: Any) -> list[str]:
        if not (self._workers and _has_place(key) and key[0] in self._grids):
            return []
        grid = self._grids[key[0]]
        return [self._workers[np.ravel_multi_index(key[LATTICE], grid) * len(self._workers) // np.prod(grid)]]


def _has_place(key: Any) -> bool:
    return isinstance(key, tuple) and len(key) > 6 and all(isinstance(index, int) for index in key[LATTICE])


def wait_for(futures: Iterable[Any]) -> None:
    """Wait until futures are done, and raise the error of the first that failed."""
    from distributed import wait

    for future in wait(list(futures)).done:
        if future.status == "error":
            future.result()


def memory_per_thread() -> float:
    """Return the least memory, in bytes, that a thread of the current cluster may use."""
    client = current_client()
    workers = client.scheduler_info(n_workers=-1)["workers"].values() if client else ()
    return float(min((w["memory_limit"] / w["nthreads"] for w in workers if w["memory_limit"]), default=np.inf))


def memory_order(chunk: Array) -> tuple[int, ...]:
    """Return an array's axes from the slowest in memory to the fastest."""
    return tuple(sorted(range(chunk.ndim), key=lambda axis: -chunk.strides[axis]))


def _serialize(array: Array, context: Any = None) -> Any:
    """Send or spill a field in its own memory order, where Dask would copy it into the logical one."""
    from distributed.protocol.numpy import serialize_numpy_ndarray

    if not is_field(array) or array.dtype.kind not in "fc" or min(array.strides) <= 0:
        return serialize_numpy_ndarray(array, context)
    order = memory_order(array)
    dense = np.ascontiguousarray(array.transpose(order))
    header, frames = serialize_numpy_ndarray(dense, context)
    return {**header, "shape": array.shape, "strides": dense.transpose(np.argsort(order)).strides}, frames


_prepared = False


def chunk_task(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Mark a function that Dask runs to make a chunk, so that any other thread or worker can read its result."""

    @functools.wraps(function)
    def task(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        _prepare_worker()
        result = function(*args, **kwargs)
        # Only the legacy default stream, whose address is 0, keeps the work of different threads in order.
        if "cupy" in sys.modules and (stream := _gpu_stream(result)) is not None and stream.ptr:
            stream.synchronize()
        return result

    return task


def _gpu_stream(result: Any) -> Any:
    first = result[0] if isinstance(result, tuple | list) else result
    return sys.modules["cupy"].cuda.get_current_stream() if library_of(first) == "cupy" else None


def _prepare_worker() -> None:
    """On a worker, register how fields are sent and limit the memory of idle buffers, once."""
    global _prepared
    if _prepared or "distributed" not in sys.modules:
        return
    import distributed.protocol.numpy

    try:
        limit = distributed.get_worker().memory_manager.memory_limit
    except ValueError:  # Dask's own threads are no worker.
        return
    distributed.protocol.dask_serialize.register(np.ndarray)(_serialize)
    limit_idle_bytes(limit * _IDLE_SHARE if limit else np.inf)
    _prepared = True
