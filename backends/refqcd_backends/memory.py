"""The two memory orders in which fused kernels are fast, and buffers in those orders.

Whoever makes a field declares its order. The strides then carry it, and kernels hand it on to their results.
"""

import math
from collections import deque
from typing import Any, Literal, TypeAlias

import numpy as np

from .arrays import FIELD_RANK, Array, library_of
from .context import BLOCK

Lanes: TypeAlias = Literal["x", "leading"]
"""The axis that is fastest in memory, and so supplies the SIMD lanes or the threads of a warp.

"leading" suits a fifth dimension or right-hand sides: all lanes then share one link, and no shift crosses lanes.
"x" suits a leading axis of directions, which then stays beside the other components.
"""

_FEWEST_LEADING_LANES = 5
CACHE_LINE = 64
_SMALLEST_POOLED = 1 << 20
_idle: deque[np.ndarray[Any, Any]] = deque(maxlen=4)
_LARGEST_SMALL = 10 << 20
_idle_small: deque[np.ndarray[Any, Any]] = deque(maxlen=32)
"""A force uses some thirty buffers of several sizes. While they are small, keeping them all costs little."""
_idle_chunks: deque[np.ndarray[Any, Any]] = deque(maxlen=8)
"""Dask's tasks ask for chunks and for padded blocks in turn, so that here a miss does not empty the pool."""
_largest_pooled = math.inf


def limit_idle_bytes(limit: float) -> None:
    """Keep at most this much memory in idle buffers, by pooling only those that are small enough."""
    global _largest_pooled
    _largest_pooled = limit / (_idle_chunks.maxlen or 1)


def fast_order(shape: tuple[int, ...], lanes: Lanes) -> tuple[int, ...]:
    """Return a field's axes from the slowest in memory to the fastest. Without a leading axis the lanes are x."""
    leading = list(range(len(shape) - FIELD_RANK))
    t, z, y, x, i, j = range(len(leading), len(shape))
    if lanes == "x" or _leading_length(shape) == 1:
        return (t, z, y, *leading, i, j, x)
    return (*leading[:-1], t, z, y, x, i, j, leading[-1])


def _leading_length(shape: tuple[int, ...]) -> int:
    return shape[-FIELD_RANK - 1] if len(shape) > FIELD_RANK else 1


def fast_strides(shape: tuple[int, ...], lanes: Lanes) -> tuple[int, ...]:
    """Return the strides of a dense field, in elements."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(fast_order(shape, lanes)):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


def has_lanes(field: Array, lanes: Lanes) -> bool:
    """Say whether a NumPy or CuPy field is contiguous along these lanes, as slices of such a field are too."""
    fastest = fast_order(field.shape, lanes)[-1]
    aligned = all(stride % field.itemsize == 0 for stride in field.strides)
    return aligned and (field.shape[fastest] == 1 or field.strides[fastest] == field.itemsize)


def stored_lanes(field: Array) -> Lanes | None:
    """Read the order of a NumPy or CuPy field from its strides. None means that it has neither."""
    if _leading_length(field.shape) > 1 and has_lanes(field, "leading"):
        return "leading"
    return "x" if has_lanes(field, "x") else None


def default_lanes(shape: tuple[int, ...]) -> Lanes:
    """Choose the order of a field for which none was declared: a short leading axis would leave lanes idle."""
    return "leading" if _leading_length(shape) >= _FEWEST_LEADING_LANES else "x"


def lanes_of(field: Array) -> Lanes:
    """Return the order that a field has, or else the default."""
    return stored_lanes(field) or default_lanes(field.shape)


class _PooledBuffer:
    """Owns a pooled buffer for as long as any array refers to it."""

    def __init__(self, size: int) -> None:
        self._pool = _idle_chunks if BLOCK.get() is not None else _idle_small if size <= _LARGEST_SMALL else _idle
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
    buffer = (
        np.asarray(_PooledBuffer(size)) if _SMALLEST_POOLED <= size <= _largest_pooled else np.empty(size, np.uint8)
    )
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % CACHE_LINE, strides)


def empty_device(shape: tuple[int, ...], dtype: np.dtype[Any], strides: tuple[int, ...]) -> Array:
    """Allocate a CuPy array with the given dense strides (in bytes)."""
    import cupy

    return cupy.ndarray(shape, dtype, cupy.cuda.alloc(math.prod(shape) * dtype.itemsize), strides)


def empty_fast(shape: tuple[int, ...], like: Array, lanes: Lanes) -> Array:
    """Allocate a field with these lanes, and with the library and the type of `like`."""
    empty = empty_device if library_of(like) == "cupy" else empty_host
    return empty(shape, like.dtype, tuple(step * like.itemsize for step in fast_strides(shape, lanes)))


def with_lanes(field: Array, lanes: Lanes) -> Array:
    """Return a NumPy or CuPy field with these lanes, copying it only if it has others."""
    if has_lanes(field, lanes):
        return field
    copy = empty_fast(field.shape, field, lanes)
    copy[...] = field
    return copy
