"""The clock, and the speed of the memory that a backend works in."""

import importlib
import math
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from refqcd_backends import Backend, thread_count

_BATCHES = 9
_BATCH_SECONDS = 0.02
_MOST_CALLS_PER_BATCH = 200
_PATIENCE_SECONDS = 10
_COPIED_BYTES = 1 << 29


def time_calls(call: Callable[[], object], backend: Backend) -> tuple[float, float]:
    """Return the median and the best time per call over nine warm batches, or fewer if they are slow."""

    def batch(calls: int) -> float:
        backend.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        backend.synchronize()
        return (time.perf_counter() - start) / calls

    once = batch(1)
    calls = min(_MOST_CALLS_PER_BATCH, math.ceil(_BATCH_SECONDS / once))
    times = [batch(calls) for _ in range(min(_BATCHES, math.ceil(_PATIENCE_SECONDS / once)))]
    return statistics.median(times), min(times)


def gpu_name(backend: Backend) -> str | None:
    """Name the GPU that a backend runs on, if it does."""
    if backend.library != "cupy":
        return None
    cuda = importlib.import_module("cupy").cuda
    return str(cuda.runtime.getDeviceProperties(cuda.Device().id)["name"].decode())


def copy_bandwidth(backend: Backend) -> float:
    """Measure the bytes read and written per second by the array library's own copy, with all threads."""
    xp: Any = importlib.import_module("cupy") if backend.library == "cupy" else np
    source = xp.ones(_COPIED_BYTES, np.uint8)
    target = source.copy()
    if xp is not np:
        return 2 * _COPIED_BYTES / time_calls(lambda: xp.copyto(target, source), backend)[0]
    targets, sources = (np.array_split(array, thread_count()) for array in (target, source))
    with ThreadPoolExecutor(len(targets)) as pool:
        return 2 * _COPIED_BYTES / time_calls(lambda: list(pool.map(np.copyto, targets, sources)), backend)[0]
