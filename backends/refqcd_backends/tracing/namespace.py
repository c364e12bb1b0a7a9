"""The part of the array API standard that a kernel may use. The rest is refused by name."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..errors import TraceError
from . import nodes
from .array import Traced, align, broadcast_axes, each, kind_of, promote, real_function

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
    array = values if isinstance(values, Traced) else Traced.of(np.asarray(values))
    return array if dtype is None else astype(array, dtype)


def astype(x: Traced, dtype: Any, /, *, copy: bool = True) -> Traced:
    dtype = np.dtype(dtype)
    if dtype.kind not in "fc" or (x.is_complex and dtype.kind != "c"):
        raise TraceError(f"a kernel cannot convert {x.dtype} to {dtype}")
    x = x.converted(dtype)
    return x.like(x.complex_parts()) if dtype.kind == "c" else x


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    return np.result_type(*(getattr(entry, "dtype", entry) for entry in arrays_and_dtypes))


def zeros_like(x: Traced, /) -> Traced:
    return x.like([np.full(part.shape, 0.0, object) for part in x.parts])


def ones_like(x: Traced, /) -> Traced:
    return zeros_like(x) + 1.0


def real(x: Traced, /) -> Traced:
    return x.like(x.parts[:1])


def imag(x: Traced, /) -> Traced:
    return x.like(x.parts[1:]) if x.is_complex else zeros_like(x)


def conj(x: Traced, /) -> Traced:
    return x.like([x.parts[0], -x.parts[1]]) if x.is_complex else x


def abs(x: Traced, /) -> Traced:
    if not x.is_complex:
        return real_function("abs", x)
    # In double precision the squares of single-precision numbers can neither overflow nor vanish.
    wide = x.converted(float64)
    return sqrt(real(wide * conj(wide))).converted(x.dtype, weak=x.weak)


def where(condition: Traced, x1: Any, x2: Any, /) -> Traced:
    (a, b), _ = align(x1, x2)
    condition = Traced.of(condition)
    axes = broadcast_axes(condition, a, b)
    choose = functools.partial(nodes.select, kind=kind_of(a.dtype))
    pairs = list(zip(a.complex_parts(), b.complex_parts(), strict=True))[: 1 + (a.is_complex or b.is_complex)]
    return a.like([each(choose, condition.parts[0], *pair) for pair in pairs], axes)


def matmul(x1: Traced, x2: Traced, /) -> Traced:
    return x1 @ x2


def matrix_transpose(x: Traced, /) -> Traced:
    return x.mT


def permute_dims(x: Traced, /, axes: Sequence[int]) -> Traced:
    return x.permuted(axes)


def moveaxis(x: Traced, source: int, destination: int, /) -> Traced:
    order = list(range(x.ndim))
    order.insert(destination % x.ndim, order.pop(source))
    return x.permuted(order)


def expand_dims(x: Traced, /, axis: int = 0) -> Traced:
    return x[(*[slice(None)] * (axis % (x.ndim + 1)), None)]


def reshape(x: Traced, /, shape: Sequence[Any]) -> Traced:
    """Reshape the trailing axes, or the leading ones. The lattice must stay as it is."""
    old, new = x.shape, tuple(shape)

    def common(a: Sequence[Any], b: Sequence[Any]) -> int:
        return next((i for i, (m, n) in enumerate(zip(a, b, strict=False)) if m != n), min(len(a), len(b)))

    head = common(old, new)
    tail = common(old[head:][::-1], new[head:][::-1])
    stop, middle = x.ndim - tail, new[head : len(new) - tail]
    x.spell_out(*range(head, stop))
    parts = [part.reshape(part.shape[:head] + middle + part.shape[stop:]) for part in x.parts]
    return x.like(parts, (*x.axes[:head], *[None] * len(middle), *x.axes[stop:]))


def concat(arrays: Sequence[Traced], /, *, axis: int = 0) -> Traced:
    arrays = promote(*arrays)
    for array in arrays:
        array.spell_out(axis)
    before = (slice(None),) * (axis % arrays[0].ndim)
    axes = broadcast_axes(*(array[(*before, slice(1))] for array in arrays))
    if any(array.is_complex for array in arrays):
        arrays = [array.like(array.complex_parts()) for array in arrays]
    pieces = zip(*(array.parts for array in arrays), strict=True)
    return arrays[0].like([np.concatenate(piece, axis=axis) for piece in pieces], axes)


def stack(arrays: Sequence[Traced], /, *, axis: int = 0) -> Traced:
    return concat([expand_dims(array, axis) for array in arrays], axis=axis)


def sum(x: Traced, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Traced:
    return _fold(operator.add, x, axis, keepdims)


def max(x: Traced, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Traced:
    return _fold(maximum, x, axis, keepdims)


def _fold(
    function: Callable[[Traced, Traced], Traced], x: Traced, axis: int | tuple[int, ...] | None, keep: bool
) -> Traced:
    chosen = range(x.ndim) if axis is None else [axis] if isinstance(axis, int) else axis
    for position in sorted((entry % x.ndim for entry in chosen), reverse=True):
        x.spell_out(position)
        before = (slice(None),) * position
        rows = (x[(*before, slice(i, i + 1) if keep else i)] for i in range(x.shape[position]))
        x = functools.reduce(function, rows)
    return x
