"""The part of the array API standard that a kernel may use. The rest is refused by name."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..errors import TraceError
from . import complex_numbers
from .array import Traced, as_array, broadcast_axes, choose, kind_of, map_elements, promote, real_function
from .axes import LatticeLength

float32, float64, complex64, complex128 = map(np.dtype, ("float32", "float64", "complex64", "complex128"))
finfo, isdtype, pi = np.finfo, np.isdtype, math.pi

sqrt = functools.partial(real_function, "sqrt")
exp = functools.partial(real_function, "exp")
log = functools.partial(real_function, "log")
sin = functools.partial(real_function, "sin")
cos = functools.partial(real_function, "cos")
acos = functools.partial(real_function, "acos")
atan2 = functools.partial(real_function, "atan2")
maximum = functools.partial(real_function, "max")
minimum = functools.partial(real_function, "min")


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    raise TraceError(f"{name} is not among the array functions that a kernel may use; see docs/backends.md")


def asarray(values: Any, /, *, dtype: Any = None, device: None = None) -> Traced:
    array = as_array(values if isinstance(values, Traced) else np.asarray(values))
    return array if dtype is None else astype(array, dtype, copy=False)


def astype(x: Traced, dtype: Any, /, *, copy: bool = True) -> Traced:
    dtype = np.dtype(dtype)
    if dtype.kind not in "fc" or (x.is_complex and dtype.kind != "c"):
        raise TraceError(f"a kernel cannot convert {x.dtype} to {dtype}")
    if not copy and dtype == x.dtype:
        return as_array(x)
    x = x.converted(dtype)
    return x.like([x.parts[0], 0.0]) if dtype.kind == "c" and not x.is_complex else x


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    def stand_in(entry: Any) -> Any:
        if not isinstance(entry, Traced):
            return entry
        return entry.dtype.type().item() if entry.weak else entry.dtype

    return np.result_type(*map(stand_in, arrays_and_dtypes))


def zeros_like(x: Traced, /) -> Traced:
    return _filled_like(as_array(x), 0.0)


def ones_like(x: Traced, /) -> Traced:
    return _filled_like(as_array(x), 1.0)


def _filled_like(x: Traced, value: float) -> Traced:
    return x.like([np.full(x.parts[0].shape, part, object) for part in (value, 0.0)[: len(x.parts)]])


def real(x: Traced, /) -> Traced:
    return x.view(x.parts[:1])


def imag(x: Traced, /) -> Traced:
    return x.view(x.parts[1:]) if x.is_complex else _filled_like(x, 0.0)


def conj(x: Traced, /) -> Traced:
    if x.is_bool:
        raise TraceError("in a kernel, conj does not take truth values; convert them with astype or where")
    return as_array(x.like([x.parts[0], -x.parts[1]] if x.is_complex else x.parts))


def abs(x: Traced, /) -> Traced:
    x = as_array(x)
    if not x.is_complex:
        return real_function("abs", x)
    modulus = functools.partial(complex_numbers.modulus, kind=kind_of(x.dtype))
    return x.computed([map_elements(modulus, *x.parts)], x.axes)


def where(condition: Traced, x1: Any, x2: Any, /) -> Traced:
    return choose(condition, x1, x2)


def matmul(x1: Traced, x2: Traced, /) -> Traced:
    return x1 @ x2


def matrix_transpose(x: Traced, /) -> Traced:
    return x.mT


def permute_dims(x: Traced, /, axes: Sequence[int]) -> Traced:
    return x.permuted(axes)


def moveaxis(x: Traced, source: int, destination: int, /) -> Traced:
    order = list(range(x.ndim))
    order.insert(normalize_axis_index(destination, x.ndim), order.pop(source))
    return x.permuted(order)


def expand_dims(x: Traced, /, axis: int = 0) -> Traced:
    return as_array(x)[(*[slice(None)] * normalize_axis_index(axis, x.ndim + 1), None)]


def reshape(x: Traced, /, shape: Sequence[Any]) -> Traced:
    """Reshape the trailing axes, or the leading ones. The lattice must stay as it is."""
    old, new = x.shape, tuple(shape)

    def common(a: Sequence[Any], b: Sequence[Any]) -> int:
        return next((i for i, (m, n) in enumerate(zip(a, b, strict=False)) if not _same(m, n)), min(len(a), len(b)))

    head = common(old, new)
    tail = common(old[head:][::-1], new[head:][::-1])
    stop, middle = x.ndim - tail, new[head : len(new) - tail]
    x.require_unrolled(*range(head, stop))
    parts = [part.reshape(part.shape[:head] + middle + part.shape[stop:]) for part in x.parts]
    return x.view(parts, (*x.axes[:head], *[None] * len(middle), *x.axes[stop:]))


def _same(a: Any, b: Any) -> bool:
    """Compare two lengths, either of which may be that of a lattice axis."""
    return a is b if isinstance(a, LatticeLength) or isinstance(b, LatticeLength) else bool(a == b)


def concat(arrays: Sequence[Traced], /, *, axis: int = 0) -> Traced:
    arrays = list(map(as_array, arrays))
    axis = normalize_axis_index(axis, arrays[0].ndim)
    first, *others = [(*array.shape[:axis], 0, *array.shape[axis + 1 :]) for array in arrays]
    if any(array.ndim != len(first) for array in arrays) or not all(all(map(_same, first, s)) for s in others):
        raise TraceError(f"cannot join arrays of the shapes {[array.shape for array in arrays]} along axis {axis}")
    if not all(array.is_bool for array in arrays):
        arrays = promote(*arrays)
    for array in arrays:
        array.require_unrolled(axis)
    before = (slice(None),) * axis
    axes = broadcast_axes(*(array[(*before, slice(1))] for array in arrays))
    if any(array.is_complex for array in arrays):
        arrays = [array.like(array.complex_parts()) for array in arrays]
    pieces = zip(*(array.parts for array in arrays), strict=True)
    return arrays[0].like([np.concatenate(piece, axis=axis) for piece in pieces], axes)


def stack(arrays: Sequence[Traced], /, *, axis: int = 0) -> Traced:
    return concat([expand_dims(array, axis) for array in arrays], axis=axis)


def sum(x: Traced, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Traced:
    return _fold(operator.add, promote(as_array(x))[0], axis, keepdims)


def max(x: Traced, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Traced:
    return _fold(maximum, as_array(x), axis, keepdims)


def _fold(
    function: Callable[[Traced, Traced], Traced], x: Traced, axis: int | tuple[int, ...] | None, keep: bool
) -> Traced:
    chosen = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    for position in sorted(chosen, reverse=True):
        x.require_unrolled(position)
        before = (slice(None),) * position
        rows = (x[(*before, slice(i, i + 1) if keep else i)] for i in range(x.shape[position]))
        x = functools.reduce(function, rows)
    return x.like(x.parts)
