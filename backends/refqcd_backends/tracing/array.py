"""The symbolic array: one expression for each element along the axes that are not loops."""

from __future__ import annotations

import functools
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np

from ..errors import TraceError
from . import complex_numbers, nodes
from .axes import Axis, Index, LatticeAxis
from .nodes import ABSENT
from .state import current_trace
from .symbols import Symbol, is_index

Part: TypeAlias = np.ndarray[Any, Any]
Axes: TypeAlias = tuple[Axis | None, ...]

BOOL, DOUBLE = np.dtype(bool), np.dtype(np.float64)
_KINDS = {"?": "bool", "f": "f32", "F": "f32", "d": "f64", "D": "f64"}


def kind_of(dtype: np.dtype[Any]) -> str:
    """Name the type of the real numbers that make up an element."""
    if dtype.char not in _KINDS:
        raise TraceError(f"a kernel computes in single or double precision, not in {dtype}")
    return _KINDS[dtype.char]


def map_elements(function: Callable[..., Any], *parts: Part) -> Part:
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
        self._body = current_trace().body
        self._base: Traced | None = None
        self._views: list[weakref.ref[Traced]] = []

    @classmethod
    def of(cls, value: Any) -> Traced:
        """Make a constant of a number or a NumPy array. Integers count as doubles."""
        if isinstance(value, Traced):
            return value
        host = np.asarray(value)
        if host.dtype.kind not in "biufc":
            raise TraceError(f"a kernel cannot compute with {value!r}")
        parts = [part.astype(float).astype(object) for part in (host.real, host.imag)[: 1 + np.iscomplexobj(host)]]
        if isinstance(value, np.ndarray) or value != 0:
            for part in parts:
                part[part == 0] = ABSENT
        weak = not isinstance(value, np.ndarray | np.generic)
        return cls(parts, (None,) * host.ndim, DOUBLE if host.dtype.kind in "iu" else host.dtype, weak=weak)

    @classmethod
    def loaded(
        cls, operand: int, index: Sequence[Axis | Index | range], dtype: np.dtype[Any], is_field: bool
    ) -> Traced:
        """Make the array of loads from an argument. A range unrolls an axis, and an `Index` removes it."""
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
            length if axis is None else axis.length if isinstance(axis, LatticeAxis) else axis.extent
            for length, axis in zip(self.parts[0].shape, self.axes, strict=True)
        )

    @property
    def is_complex(self) -> bool:
        return len(self.parts) == 2

    @property
    def is_bool(self) -> bool:
        return self.dtype.kind == "b"

    @property
    def mT(self) -> Traced:
        return self.permuted((*range(self.ndim - 2), self.ndim - 1, self.ndim - 2))

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return current_trace().namespace

    def like(self, parts: Sequence[Any], axes: Axes | None = None) -> Traced:
        """Make an array of the same precision from other expressions."""
        return Traced(parts, self.axes if axes is None else axes, self.dtype, weak=self.weak)

    def computed(self, parts: Sequence[Any], axes: Axes) -> Traced:
        """Make a result of arithmetic, in which constants are rounded as eager code would round them."""
        if kind_of(self.dtype) == "f32":
            parts = [map_elements(lambda value: nodes.rounded(value, "f32"), part) for part in parts]
        return self.like(parts, axes)

    def view(self, parts: Sequence[Any], axes: Axes | None = None) -> Traced:
        """Make an array that in eager code may share its memory with this one."""
        view = self.like(parts, axes)
        view._base = self if self._base is None else self._base
        view._base._views.append(weakref.ref(view))
        return view

    def permuted(self, order: Sequence[int]) -> Traced:
        return self.view([part.transpose(order) for part in self.parts], tuple(self.axes[i] for i in order))

    def require_unrolled(self, *positions: int) -> None:
        """Start the trace again, unrolled, if an axis at one of these positions is a loop."""
        for position in positions:
            if (axis := self.axes[position]) is not None:
                axis.unroll()

    def converted(self, dtype: np.dtype[Any], *, weak: bool = False) -> Traced:
        """Change the precision, and leave the array real or complex as it is."""
        kind = kind_of(dtype)
        parts = self.parts
        if kind != kind_of(self.dtype):
            parts = tuple(map_elements(lambda value: nodes.convert(value, kind), part) for part in parts)
        return Traced(parts, self.axes, dtype, weak=weak)

    def complex_parts(self) -> tuple[Any, Any]:
        return self.parts[0], self.parts[1] if self.is_complex else ABSENT

    def __getitem__(self, key: Any) -> Traced:
        key = key if isinstance(key, tuple) else (key,)
        if key and isinstance(key[0], Symbol):
            return self._row(key[0].index)[(*key[1:],)]
        for entry in key:
            if isinstance(entry, Symbol):
                raise TraceError(Symbol.refusal)
            if not (is_index(entry) or isinstance(entry, slice) or entry is None or entry is ...):
                raise TraceError(f"a kernel can index with integers, slices, None and ..., not {entry!r}")
        rest = (slice(None),) * (self.ndim - sum(entry is not None and entry is not ... for entry in key))
        split = next((i for i, entry in enumerate(key) if entry is ...), len(key))
        key = (*key[:split], *rest, *key[split + 1 :])
        if sum(entry is not None for entry in key) > self.ndim or any(entry is ... for entry in key):
            raise TraceError(f"too many indices for an array with {self.ndim} axes")
        axes: list[Axis | None] = []
        position = 0
        for entry in key:
            if entry is not None and entry != slice(None):
                self.require_unrolled(position)
            if entry is None or isinstance(entry, slice):
                axes.append(None if entry is None else self.axes[position])
            position += entry is not None
        return self.view([part[key] for part in self.parts], tuple(axes))

    def _row(self, row: Index) -> Traced:
        if self.operand is None:
            raise TraceError("a symbol of stack_over or sum_over can index only the kernel's own arguments")
        if isinstance(self.axes[0], LatticeAxis):
            self.axes[0].unroll()
        rows = self.shape[0]
        if outside := [value for value in row.values if not -rows <= value < rows]:
            raise TraceError(f"the index {outside[0]} in the rows of a loop lies outside an axis of length {rows}")
        row = Index(row.loops, tuple(value % rows for value in row.values))
        index = [axis or range(length) for axis, length in zip(self.axes, self.parts[0].shape, strict=True)]
        loaded = Traced.loaded(self.operand, [row, *index[1:]], self.dtype, self._varies_by_site())
        return self.view(loaded.parts, loaded.axes)

    def __neg__(self) -> Traced:
        (a,) = _numbers("-", self)
        return a.like([-part for part in a.parts])

    def __add__(self, other: Any) -> Traced:
        if are_truth_values(self, other):
            return either(self, other)
        return _linear(operator.add, self, other)

    def __radd__(self, other: Any) -> Traced:
        # The integer 0 is how a sum in Python starts, and no term of it.
        starts_a_sum = type(other) is int and other == 0 and not self.is_bool
        return self.like(self.parts) if starts_a_sum else self + other

    def __sub__(self, other: Any) -> Traced:
        return _linear(operator.sub, *_numbers("-", self, other))

    def __rsub__(self, other: Any) -> Traced:
        return Traced.of(other) - self

    def __mul__(self, other: Any) -> Traced:
        if are_truth_values(self, other):
            return both(self, other)
        (a, b), axes = align(self, other)
        return a.computed(_add_product((ABSENT, ABSENT), a.parts, b.parts), axes)

    def __truediv__(self, other: Any) -> Traced:
        (a, b), axes = align(self, other)
        if not (a.is_complex or b.is_complex):
            return a.computed([map_elements(nodes.divide, a.parts[0], b.parts[0])], axes)
        divide = functools.partial(complex_numbers.quotient, kind=kind_of(a.dtype))
        return a.computed(np.frompyfunc(divide, 4, 2)(*a.complex_parts(), *b.complex_parts()), axes)

    def __rtruediv__(self, other: Any) -> Traced:
        return Traced.of(other) / self

    def __pow__(self, exponent: Any) -> Traced:
        if not is_index(exponent) or exponent < 1:
            raise TraceError("a kernel can raise only to positive integer powers; use sqrt, exp and log")
        (base,) = _numbers("**", self)
        power = base = promote(base, exponent)[0]
        for digit in f"{exponent:b}"[1:]:
            power = power * power * base if digit == "1" else power * power
        return power

    def __and__(self, other: Any) -> Traced:
        return both(*_truth_values("&", self, other))

    def __or__(self, other: Any) -> Traced:
        return either(*_truth_values("|", self, other))

    def __invert__(self) -> Traced:
        return choose(_truth_values("~", self)[0], False, True)

    def __iadd__(self, other: Any) -> Traced:
        return self._updated(self + other)

    def __isub__(self, other: Any) -> Traced:
        return self._updated(self - other)

    def __imul__(self, other: Any) -> Traced:
        return self._updated(self * other)

    def __itruediv__(self, other: Any) -> Traced:
        return self._updated(self / other)

    def __imatmul__(self, other: Any) -> Traced:
        return self._updated(self @ other)

    def __ipow__(self, other: Any) -> Traced:
        return self._updated(self**other)

    def __iand__(self, other: Any) -> Traced:
        return self._updated(self & other)

    def __ior__(self, other: Any) -> Traced:
        return self._updated(self | other)

    def _updated(self, new: Traced) -> Traced:
        """Change the array in place, as eager code would, if no other array can see that."""
        if self.weak:
            return new
        trace = current_trace()
        is_shared = self.operand is not None or self._base is not None or any(v() is not None for v in self._views)
        if is_shared or self._body != trace.body or (new.dtype, new.ndim) != (self.dtype, self.ndim):
            raise TraceError(
                "a kernel cannot change this array in place, since it is an argument, shares its memory, was made "
                "outside this loop or would change its type; write a = a + b"
            )
        self.parts, self.axes = new.parts, new.axes
        return self

    def __matmul__(self, other: Any) -> Traced:
        a, b = promote(*_numbers("@", self, other))
        if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-2]:
            raise TraceError(f"cannot multiply matrices of shapes {a.shape[-2:]} and {b.shape[-2:]}")
        # Unrolling a field's free axis lets one site reuse the other factor. That of a coefficient stays
        # a loop, so that a dense matrix along the fifth dimension costs code in proportion to its size.
        a.require_unrolled(-1, *([-2] if a._varies_by_site() else []))
        b.require_unrolled(-2, *([-1] if b._varies_by_site() else []))
        product: Sequence[Any] = (ABSENT, ABSENT)
        for k in range(a.shape[-1]):
            (column, row), axes = align(a[..., k : k + 1], b[..., k : k + 1, :])
            product = _add_product(product, column.parts, row.parts)
        return a.computed(product, axes)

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

    __rmul__, __rand__, __ror__ = __mul__, __and__, __or__
    __bool__ = __float__ = __complex__ = __int__ = __index__ = __array__ = _has_no_value


def _real(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if kind_of(dtype) == "bool" else np.finfo(dtype).dtype


def are_truth_values(*values: Any) -> bool:
    """Say whether NumPy would combine these as truth values. Python's own bools alone count as numbers."""
    arrays = [Traced.of(value) for value in values]
    return all(array.is_bool for array in arrays) and not all(array.weak for array in arrays)


def _truth_values(what: str, *values: Any) -> list[Traced]:
    if not are_truth_values(*values):
        raise TraceError(f"in a kernel, {what} takes arrays of truth values only")
    return [Traced.of(value) for value in values]


def _numbers(what: str, *values: Any) -> list[Traced]:
    if are_truth_values(*values):
        raise TraceError(f"in a kernel, {what} does not take truth values; convert them with astype or where")
    return [array.converted(DOUBLE, weak=True) if array.weak else array for array in map(Traced.of, values)]


def promote(*values: Any) -> list[Traced]:
    """Bring arrays and numbers to their common precision. Truth values become 0 and 1."""
    arrays = [Traced.of(value) for value in values]
    strong = [array.dtype for array in arrays if not array.weak and not array.is_bool]
    dtype = np.result_type(*strong) if strong else DOUBLE
    return [array.converted(dtype, weak=all(array.weak for array in arrays)) for array in arrays]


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
    """Apply a comparison, or a function that is defined on real numbers only."""
    if op in ("max", "min") and are_truth_values(*values):
        return either(*values) if op == "max" else both(*values)
    arrays, axes = align(*(values if op in nodes.COMPARISONS else _numbers(op, *values)))
    if any(array.is_complex for array in arrays):
        raise TraceError(f"in a kernel, {op} takes real arguments only")
    part = map_elements(functools.partial(nodes.apply, op), *(array.parts[0] for array in arrays))
    if op in nodes.COMPARISONS:
        return Traced([part], axes, BOOL, weak=arrays[0].weak)
    return as_array(arrays[0].computed([part], axes))


def as_array(value: Any) -> Traced:
    """Make an array of a Python number, as NumPy's functions do. Its precision then counts in a promotion."""
    array = Traced.of(value)
    return Traced(array.parts, array.axes, array.dtype) if array.weak else array


def choose(condition: Any, if_true: Any, if_false: Any) -> Traced:
    """Return `where(condition, if_true, if_false)`. A condition that is a number holds unless it is zero."""
    condition, a, b = map(Traced.of, (condition, if_true, if_false))
    if condition.is_complex:
        raise TraceError("in a kernel, the condition of where must be truth values or real numbers")
    if not (a.is_bool and b.is_bool):
        a, b = promote(a, b)
    axes, holds = broadcast_axes(condition, a, b), condition.converted(BOOL).parts[0]
    select = functools.partial(nodes.select, kind=kind_of(a.dtype))
    pairs = list(zip(a.complex_parts(), b.complex_parts(), strict=True))[: 1 + (a.is_complex or b.is_complex)]
    return Traced([map_elements(select, holds, *pair) for pair in pairs], axes, a.dtype)


def both(a: Any, b: Any) -> Traced:
    """Return the logical and of truth values."""
    return choose(a, b, False)


def either(a: Any, b: Any) -> Traced:
    """Return the logical or of truth values."""
    return choose(a, True, b)


def _linear(function: Callable[[Any, Any], Any], first: Any, second: Any) -> Traced:
    (a, b), axes = align(first, second)
    count = max(len(a.parts), len(b.parts))
    return a.computed(list(map(function, a.complex_parts(), b.complex_parts()))[:count], axes)


def _add_product(start: Sequence[Any], a: Sequence[Part], b: Sequence[Part]) -> list[Any]:
    """Return start + a·b, one term at a time, so that each becomes a fused multiply-add."""
    re = start[0] + a[0] * b[0]
    if len(a) == len(b) == 1:
        return [re]
    if len(a) != len(b):
        return [re, start[1] + a[-1] * b[-1]]
    return [re - a[1] * b[1], start[1] + a[0] * b[1] + a[1] * b[0]]
