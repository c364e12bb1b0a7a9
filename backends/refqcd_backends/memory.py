"""The memory order in which fused kernels are fast, and buffers in that order."""

import math
from collections import deque
from typing import Any

import numpy as np

from .arrays import FIELD_RANK, Array, library_of
from .context import BLOCK

CACHE_LINE = 64
_SMALLEST_POOLED = 1 << 20
_idle: deque[np.ndarray[Any, Any]] = deque(maxlen=4)
_idle_chunks: deque[np.ndarray[Any, Any]] = deque(maxlen=8)
"""Dask's tasks ask for chunks and for padded blocks in turn, so that here a miss does not empty the pool."""
_largest_pooled = math.inf


def limit_idle_bytes(limit: float) -> None:
    """Keep at most this much memory in idle buffers, by pooling only those that are small enough."""
    global _largest_pooled
    _largest_pooled = limit / (_idle_chunks.maxlen or 1)


def fast_order(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return a field's axes from the slowest in memory to the fastest.

    The fastest axis supplies the SIMD lanes, or the threads of a warp. For vectors with a leading axis (the
    fifth dimension, or right-hand sides) it is that axis: all lanes then share one link, and no shift crosses
    lanes. Otherwise it is x. The leading axis of a field of square matrices is a direction, and stays beside
    the other components.
    """
    leading = list(range(len(shape) - FIELD_RANK))
    t, z, y, x, i, j = range(len(leading), len(shape))
    if not leading or shape[i] == shape[j] or shape[leading[-1]] == 1:
        return (t, z, y, *leading, i, j, x)
    return (*leading[:-1], t, z, y, x, i, j, leading[-1])


def fast_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the strides of the fast order, in elements."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(fast_order(shape)):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


def is_fast(field: Array) -> bool:
    """Say whether a NumPy or CuPy field is contiguous along its fastest axis, as slices of fast ones are."""
    fastest = fast_order(field.shape)[-1]
    aligned = all(stride % field.itemsize == 0 for stride in field.strides)
    return aligned and (field.shape[fastest] == 1 or field.strides[fastest] == field.itemsize)


class _Lease:
    """Owns a pooled buffer for as long as any array refers to it."""

    def __init__(self, size: int) -> None:
        self._pool = _idle if BLOCK.get() is None else _idle_chunks
        self._buffer = _reuse(self._pool, size)
        self.__array_interface__ = self._buffer.__array_interface__

    def __del__(self) -> None:
        self._pool.append(self._buffer)


def _reuse(pool: deque[np.ndarray[Any, Any]], size: int) -> np.ndarray[Any, Any]:
    # Fresh pages must be zeroed by the system, which costs as much as a light kernel does.
    for _ in range(len(pool)):
        try:
            buffer = pool.pop()
        except IndexError:  # Another thread took it.
            break
        if buffer.size == size:
            return buffer
        pool.appendleft(buffer)
    _idle.clear()
    return np.empty(size, np.uint8)


def empty_host(shape: tuple[int, ...], dtype: np.dtype[Any], strides: tuple[int, ...]) -> Array:
    """Allocate a NumPy array with the given dense strides (in bytes), starting on a cache line."""
    size = math.prod(shape) * dtype.itemsize + CACHE_LINE
    buffer = np.asarray(_Lease(size)) if _SMALLEST_POOLED <= size <= _largest_pooled else np.empty(size, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % CACHE_LINE, strides)


def empty_device(shape: tuple[int, ...], dtype: np.dtype[Any], strides: tuple[int, ...]) -> Array:
    """Allocate a CuPy array with the given dense strides (in bytes)."""
    import cupy

    return cupy.ndarray(shape, dtype, cupy.cuda.alloc(math.prod(shape) * dtype.itemsize), strides)


def empty_fast(shape: tuple[int, ...], like: Array) -> Array:
    """Allocate a field in the fast order, with the library and the type of `like`."""
    empty = empty_device if library_of(like) == "cupy" else empty_host
    return empty(shape, like.dtype, tuple(step * like.itemsize for step in fast_strides(shape)))


def to_fast(field: Array) -> Array:
    """Return a NumPy or CuPy field in the fast order, copying it only if it is not."""
    if is_fast(field):
        return field
    copy = empty_fast(field.shape, field)
    copy[...] = field
    return copy
