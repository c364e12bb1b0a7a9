"""The symbolic array: one expression for each element along the axes that are not loops."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np

from ..errors import TraceError
from . import nodes
from .axes import Axis, Index, LatticeAxis
from .state import current_trace

Part: TypeAlias = np.ndarray[Any, Any]
Axes: TypeAlias = tuple[Axis | None, ...]


def kind_of(dtype: np.dtype[Any]) -> str:
    """Name the type of the real numbers that make up an element."""
    return "bool" if dtype.kind == "b" else f"f{np.finfo(dtype).bits}"


def each(function: Callable[..., Any], *parts: Part) -> Part:
    """Apply a function of expressions element by element."""
    return np.asarray(np.frompyfunc(function, len(parts), 1)(*parts), dtype=object)


class Traced:
    """An array of expressions. `parts` holds the real ones and, if it is complex, the imaginary ones.

    A part has length 1 along each axis that is a loop. A `weak` array stands for a Python number, and takes
    the precision of what it meets. `operand` is set on the kernel's own arguments.
    """

    __array_ufunc__ = None  # NumPy's numbers then leave mixed arithmetic to us.
    device = None

    def __init__(self, parts: Sequence[Any], axes: Axes, dtype: np.dtype[Any], *, weak: bool = False) -> None:
        self.parts: tuple[Part, ...] = tuple(np.broadcast_arrays(*(np.asarray(p, object) for p in parts)))
        self.axes, self.weak = axes, weak
        self.dtype = np.result_type(dtype, np.complex64) if len(parts) == 2 else _real(dtype)
        self.operand: int | None = None

    @classmethod
    def of(cls, value: Any) -> Traced:
        """Make a constant of a number or a NumPy array."""
        if isinstance(value, Traced):
            return value
        host = np.asarray(value)
        if host.dtype.kind not in "biufc":
            raise TraceError(f"a kernel cannot compute with {value!r}")
        weak = not isinstance(value, np.ndarray) or host.dtype.kind in "iu"
        parts = [host.real, host.imag] if host.dtype.kind == "c" else [host]
        dtype = np.dtype(np.float64) if weak else host.dtype
        return cls([p.astype(float).astype(object) for p in parts], (None,) * host.ndim, dtype, weak=weak)

    @classmethod
    def loaded(
        cls, operand: int, index: Sequence[Axis | Index | range], dtype: np.dtype[Any], is_field: bool
    ) -> Traced:
        """Make the array of loads from an argument. A range spells an axis out, and an `Index` removes it."""
        choices = [entry if isinstance(entry, range) else (entry,) for entry in index]
        parts = [np.empty([len(choice) for choice in choices], object) for _ in range(1 + (dtype.kind == "c"))]
        for position in np.ndindex(parts[0].shape):
            entries = tuple(choice[i] for choice, i in zip(choices, position, strict=True))
            access = nodes.Access(operand, entries, (0, 0, 0, 0) if is_field else ())
            for number, part in enumerate(parts):
                part[position] = nodes.node("load", (), kind_of(dtype), (access, number))
        removed = tuple(i for i, entry in enumerate(index) if isinstance(entry, Index))
        axes = tuple(None if isinstance(e, range) else e for e in index if not isinstance(e, Index))
        return cls([part.squeeze(removed) for part in parts], axes, dtype)

    @property
    def ndim(self) -> int:
        return len(self.axes)

    @property
    def shape(self) -> tuple[Any, ...]:
        """The lengths of the axes. Those of the lattice are opaque objects, good only for `reshape`."""
        return tuple(
            length if axis is None else axis if isinstance(axis, LatticeAxis) else axis.extent
            for length, axis in zip(self.parts[0].shape, self.axes, strict=True)
        )

    @property
    def is_complex(self) -> bool:
        return len(self.parts) == 2

    @property
    def mT(self) -> Traced:
        return self.permuted((*range(self.ndim - 2), self.ndim - 1, self.ndim - 2))

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return current_trace().namespace

    def like(self, parts: Sequence[Any], axes: Axes | None = None) -> Traced:
        """Make an array of the same precision from other expressions."""
        return Traced(parts, self.axes if axes is None else axes, self.dtype, weak=self.weak)

    def permuted(self, order: Sequence[int]) -> Traced:
        return self.like([part.transpose(order) for part in self.parts], tuple(self.axes[i] for i in order))

    def spell_out(self, *positions: int) -> None:
        """Insist that the axes at these positions are not loops."""
        for position in positions:
            if (axis := self.axes[position]) is not None:
                axis.unroll()

    def converted(self, dtype: np.dtype[Any], *, weak: bool = False) -> Traced:
        """Change the precision, and leave the array real or complex as it is."""
        kind = kind_of(dtype)
        parts = self.parts
        if kind != kind_of(self.dtype):
            parts = tuple(each(lambda value: nodes.convert(value, kind), part) for part in parts)
        return Traced(parts, self.axes, dtype, weak=weak)

    def complex_parts(self) -> tuple[Any, Any]:
        return self.parts[0], self.parts[1] if self.is_complex else 0.0

    def __getitem__(self, key: Any) -> Traced:
        key = key if isinstance(key, tuple) else (key,)
        if key and isinstance(key[0], Index):
            return self._row(key[0])[key[1:]]
        rest = (slice(None),) * (self.ndim - sum(entry is not None and entry is not ... for entry in key))
        split = next((i for i, entry in enumerate(key) if entry is ...), len(key))
        key = (*key[:split], *rest, *key[split + 1 :])
        axes: list[Axis | None] = []
        position = 0
        for entry in key:
            if entry is not None and not isinstance(entry, slice | int | np.integer):
                raise TraceError(f"a kernel can index with integers, slices, None and ..., not {entry!r}")
            if entry is not None and entry != slice(None):
                self.spell_out(position)
            if entry is None or isinstance(entry, slice):
                axes.append(None if entry is None else self.axes[position])
            position += entry is not None
        return self.like([part[key] for part in self.parts], tuple(axes))

    def _row(self, row: Index) -> Traced:
        if self.operand is None:
            raise TraceError("a symbol of stack_over or sum_over can index only the kernel's own arguments")
        index = [axis or range(length) for axis, length in zip(self.axes, self.parts[0].shape, strict=True)]
        is_field = any(isinstance(axis, LatticeAxis) for axis in self.axes)
        return Traced.loaded(self.operand, [row, *index[1:]], self.dtype, is_field)

    def __neg__(self) -> Traced:
        return self.like([-part for part in self.parts])

    def __add__(self, other: Any) -> Traced:
        return _linear(operator.add, self, other)

    def __sub__(self, other: Any) -> Traced:
        return _linear(operator.sub, self, other)

    def __rsub__(self, other: Any) -> Traced:
        return _linear(operator.sub, other, self)

    def __mul__(self, other: Any) -> Traced:
        (a, b), axes = align(self, other)
        return a.like(_add_product((0.0, 0.0), a.parts, b.parts), axes)

    def __truediv__(self, other: Any) -> Traced:
        (a, b), axes = align(self, other)
        if not b.is_complex:
            return a.like([part / b.parts[0] for part in a.parts], axes)
        re, im = b.parts
        inverse_norm = 1.0 / (re * re + im * im)
        return a * b.like([re * inverse_norm, -im * inverse_norm])

    def __rtruediv__(self, other: Any) -> Traced:
        return Traced.of(other) / self

    def __pow__(self, exponent: Any) -> Traced:
        if not isinstance(exponent, int) or exponent < 1:
            raise TraceError("a kernel can raise only to positive integer powers; use sqrt, exp and log")
        return functools.reduce(operator.mul, [self] * exponent)

    def __matmul__(self, other: Any) -> Traced:
        a, b = promote(self, other)
        if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-2]:
            raise TraceError(f"cannot multiply matrices of shapes {a.shape[-2:]} and {b.shape[-2:]}")
        # Spelling out a field's free axis lets one site reuse the other factor. That of a coefficient stays
        # a loop, so that a dense matrix along the fifth dimension costs code in proportion to its size.
        a.spell_out(-1, *([-2] if a._varies_by_site() else []))
        b.spell_out(-2, *([-1] if b._varies_by_site() else []))
        product: Sequence[Any] = (0.0, 0.0)
        for k in range(a.shape[-1]):
            (column, row), axes = align(a[..., k : k + 1], b[..., k : k + 1, :])
            product = _add_product(product, column.parts, row.parts)
        return a.like(product, axes)

    def __rmatmul__(self, other: Any) -> Traced:
        return Traced.of(other) @ self

    def _varies_by_site(self) -> bool:
        return any(isinstance(axis, LatticeAxis) for axis in self.axes)

    def __lt__(self, other: Any) -> Traced:
        return real_function("lt", self, other)

    def __le__(self, other: Any) -> Traced:
        return real_function("le", self, other)

    def __gt__(self, other: Any) -> Traced:
        return real_function("lt", other, self)

    def __ge__(self, other: Any) -> Traced:
        return real_function("le", other, self)

    def __eq__(self, other: object) -> Any:
        return real_function("eq", self, other)

    def __ne__(self, other: object) -> Any:
        return real_function("ne", self, other)

    def _has_no_value(self, *_: object, **__: object) -> NoReturn:
        raise TraceError("a kernel cannot branch on a value or convert it to a number; use where")

    __radd__ = __add__
    __rmul__ = __mul__
    __bool__ = __float__ = __complex__ = __int__ = __array__ = _has_no_value


def _real(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.kind == "b" else np.finfo(dtype).dtype


def promote(*values: Any) -> list[Traced]:
    """Bring arrays and numbers to their common precision."""
    arrays = [Traced.of(value) for value in values]
    strong = [array.dtype for array in arrays if not array.weak and array.dtype.kind != "b"]
    dtype = np.result_type(*strong) if strong else np.dtype(np.float64)
    return [array.converted(dtype, weak=not strong) for array in arrays]


def broadcast_axes(*arrays: Traced) -> Axes:
    """Return the axes of the arrays' broadcast, and join the loops that meet in it."""
    axes: list[Axis | None] = []
    for position in range(-max(array.ndim for array in arrays), 0):
        present = [array for array in arrays if array.ndim >= -position]
        loops = [loop for array in present if (loop := array.axes[position]) is not None]
        for loop in loops:
            loops[0].join(loop)
        if loops and any(array.parts[0].shape[position] > 1 for array in present):
            loops[0].unroll()
        axes.append(loops[0] if loops else None)
    return tuple(axes)


def align(*values: Any) -> tuple[list[Traced], Axes]:
    """Prepare operands for an element-wise operation."""
    arrays = promote(*values)
    return arrays, broadcast_axes(*arrays)


def real_function(op: str, *values: Any) -> Traced:
    """Apply a function that is defined on real numbers only."""
    arrays, axes = align(*values)
    if any(array.is_complex for array in arrays):
        raise TraceError(f"in a kernel, {op} takes real arguments only")
    part = each(functools.partial(nodes.apply, op), *(array.parts[0] for array in arrays))
    return Traced([part], axes, np.dtype(bool)) if op in nodes.COMPARISONS else arrays[0].like([part], axes)


def _linear(function: Callable[[Any, Any], Any], first: Any, second: Any) -> Traced:
    (a, b), axes = align(first, second)
    count = max(len(a.parts), len(b.parts))
    return a.like(list(map(function, a.complex_parts(), b.complex_parts()))[:count], axes)


def _add_product(start: Sequence[Any], a: Sequence[Part], b: Sequence[Part]) -> list[Any]:
    """Return start + a·b, one term at a time, so that each becomes a fused multiply-add."""
    re = start[0] + a[0] * b[0]
    if len(a) == len(b) == 1:
        return [re]
    if len(a) != len(b):
        return [re, start[1] + a[-1] * b[-1]]
    return [re - a[1] * b[1], start[1] + a[0] * b[1] + a[1] * b[0]]
