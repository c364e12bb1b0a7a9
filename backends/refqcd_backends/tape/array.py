"""An array that records what is computed from it, and the derivative of each function that a kernel may use."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, ParamSpec, TypeVar, cast

from array_api_compat import device
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..arrays import Array, library_of, namespace, value_of
from ..errors import TraceError
from .records import Record, Slab, between, conj, fitted

_P = ParamSpec("_P")
_R = TypeVar("_R")


def varies(value: object) -> bool:
    """Say whether a value depends on what is being differentiated."""
    return isinstance(value, Record) and value.varies


def recorded(value: Array, *terms: tuple[Array, Callable[[Array], Array]]) -> Array:
    """Put a value on the tape. A term is an array that it depends on, and the rule that leads to that one."""
    terms = tuple(term for term in terms if varies(term[0]))
    return Taped(value, [source for source, _ in terms], lambda gradient: [rule(gradient) for _, rule in terms])


def derivatives(*rules: Callable[..., Array] | None) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Let a function take `Taped` arrays, and give it a rule for each of its first arguments.

    A rule is called with the gradient with respect to the result, the result, and the function's own arguments.
    """

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        def on_tape(*args: Any, **named: Any) -> Any:
            if Taped not in map(type, args):
                return function(*args, **named)
            values = list(map(value_of, args))
            result = function(*values, **named)

            def term(source: Array, rule: Callable[..., Array]) -> tuple[Array, Callable[[Array], Array]]:
                return source, lambda gradient: rule(gradient, result, *values, **named)

            return recorded(result, *(term(arg, rule) for arg, rule in zip(args, rules, strict=False) if rule))

        return cast("Callable[_P, _R]", functools.wraps(function)(on_tape))

    return decorate


def unchanged(gradient: Array, *_: Any, **__: Any) -> Array:
    """The rule of a function that returns its argument."""
    return gradient


def no_derivative(*_: Any, **__: Any) -> NoReturn:
    """The rule of a function that cannot be differentiated."""
    raise TraceError(
        "a value that depends on the links was converted, or went through a function without a derivative; compute "
        "with kernels, and see docs/forces.md"
    )


def spread(gradient: Array, like: Array) -> Array:
    """Broadcast a gradient to the shape of `like`, with a factor that costs nothing in compiled code."""
    xp = namespace(like)
    return gradient * xp.ones_like(xp.real(like))


def _broadcasting(function: Callable[..., Array], *rules: Callable[..., Array] | None) -> Callable[..., Array]:
    """Like `derivatives`, for a function whose arguments may differ from its result in shape and in type."""

    def fitting(number: int, rule: Callable[..., Array]) -> Callable[..., Array]:
        return lambda g, result, *values: fitted(rule(g, result, *values), values[number])

    return derivatives(*(rule and fitting(number, rule) for number, rule in enumerate(rules)))(function)


def _own(name: str) -> Callable[..., Array]:
    """Return the function of this name in the namespace of whatever array it gets."""

    def function(*args: Any, **named: Any) -> Array:
        return getattr(namespace(next(arg for arg in args if hasattr(arg, "dtype"))), name)(*args, **named)

    return function


_where, _sum, _matmul, _reshape = map(_own, ("where", "sum", "matmul", "reshape"))


def _reflected(function: Callable[[Any, Any], Array]) -> Callable[[Any, Any], Array]:
    return lambda right, left: function(left, right)


def _if(condition: Array, gradient: Array) -> Array:
    return _where(condition, gradient, namespace(gradient).zeros_like(gradient))


def _converted(gradient: Array, _: Array, x: Array, *__: Any, **___: Any) -> Array:
    return namespace(x).astype(fitted(gradient, x), x.dtype, copy=False)


def _of_sum(gradient: Array, _: Array, x: Array, *, axis: Any = None, keepdims: bool = False) -> Array:
    summed = () if keepdims or axis is None else normalize_axis_tuple(axis, x.ndim)
    return spread(
        gradient[tuple(None if n in summed else slice(None) for n in range(x.ndim))] if summed else gradient, x
    )


def _of_max(gradient: Array, result: Array, x: Array, **axes: Any) -> Array:
    return _if(x == _of_sum(result, result, x, **axes), _of_sum(gradient, result, x, **axes))


def _of_permutation(gradient: Array, _: Array, x: Array, axes: Sequence[int]) -> Array:
    order = normalize_axis_tuple(axes, x.ndim)
    return namespace(x).permute_dims(gradient, tuple(map(order.index, range(x.ndim))))


def _concat(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    values = list(map(value_of, arrays))
    axis = normalize_axis_index(axis, values[0].ndim)
    edges = itertools.pairwise(itertools.accumulate((value.shape[axis] for value in values), initial=0))

    def rule(value: Array, edges: tuple[int, int]) -> Callable[[Array], Array]:
        return lambda gradient: fitted(between(gradient, axis, *edges), value)

    return recorded(namespace(values[0]).concat(values, axis=axis), *zip(arrays, map(rule, values, edges), strict=True))


def _expand_dims(x: Array, /, axis: int = 0) -> Array:
    return x[(*[slice(None)] * normalize_axis_index(axis, x.ndim + 1), None, ...)]


def _stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    return _concat([_expand_dims(array, axis) for array in arrays], axis=axis)


_between = derivatives(lambda g, _, x, axis, start, stop: Slab(axis, start, stop, g))(between)
_matrix_product = _broadcasting(
    _matmul, lambda g, _, a, b: _matmul(g, conj(b).mT), lambda g, _, a, b: _matmul(conj(a).mT, g)
)
_transposed = derivatives(lambda g, *_: g.mT)(_own("matrix_transpose"))


@derivatives(lambda g, _, x, key, back: g[(*back, ...)])
def _with_axes(x: Array, key: Sequence[Any], back: Sequence[Any]) -> Array:
    """Add and drop axes of length 1, which the index `back` undoes."""
    return x[(*key, ...)]


_RULES: dict[str, tuple[Callable[..., Array] | None, ...]] = {
    "conj": (lambda g, r, x: conj(g),),
    "real": (unchanged,),
    "imag": (lambda g, *_: 1j * g,),
    "abs": (lambda g, r, x: g * x / _where(r == 0, namespace(r).ones_like(r), r),),
    "sqrt": (lambda g, r, x: g / (2 * conj(r)),),
    "exp": (lambda g, r, x: g * conj(r),),
    "log": (lambda g, r, x: g / conj(x),),
    "sin": (lambda g, r, x: g * conj(namespace(x).cos(x)),),
    "cos": (lambda g, r, x: -g * conj(namespace(x).sin(x)),),
    "acos": (lambda g, r, x: -g / conj(namespace(x).sin(r)),),
    "atan2": (lambda g, r, y, x: g * x / (x * x + y * y), lambda g, r, y, x: -g * y / (x * x + y * y)),
    "maximum": (lambda g, r, a, b: _if(a >= b, g), lambda g, r, a, b: _if(a < b, g)),
    "minimum": (lambda g, r, a, b: _if(a <= b, g), lambda g, r, a, b: _if(a > b, g)),
    "where": (None, lambda g, r, holds, a, b: _if(holds, g), lambda g, r, holds, a, b: g - _if(holds, g)),
}
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    **{name: _broadcasting(_own(name), *rules) for name, rules in _RULES.items()},
    **{name: derivatives()(_own(name)) for name in ("zeros_like", "ones_like")},
    "astype": derivatives(_converted)(_own("astype")),
    "sum": derivatives(_of_sum)(_sum),
    "max": derivatives(_of_max)(_own("max")),
    "reshape": derivatives(lambda g, _, x, shape: _reshape(g, x.shape))(_reshape),
    "moveaxis": derivatives(lambda g, _, x, old, new: namespace(x).moveaxis(g, new, old))(_own("moveaxis")),
    "permute_dims": derivatives(_of_permutation)(_own("permute_dims")),
    "matmul": _matrix_product,
    "matrix_transpose": _transposed,
    "concat": _concat,
    "expand_dims": _expand_dims,
    "stack": _stack,
}
_WITHOUT_VALUES = ("float32", "float64", "complex64", "complex128", "finfo", "isdtype", "pi")


class _Namespace:
    """The array functions of a library, on the tape."""

    def __init__(self, xp: Any) -> None:
        self._xp = xp

    def __getattr__(self, name: str) -> Any:
        if name in _WITHOUT_VALUES or name.startswith("__"):
            return getattr(self._xp, name)
        if name not in _FUNCTIONS:
            raise TraceError(f"{name} is not among the array functions that have a derivative; see docs/forces.md")
        return _FUNCTIONS[name]

    def asarray(self, values: Any, /, *, dtype: Any = None, **named: Any) -> Array:
        if not isinstance(values, Taped):
            return Taped(self._xp.asarray(values, dtype=dtype, **named))
        return values if dtype is None else self.astype(values, dtype)

    def result_type(self, *arrays_and_types: Any) -> Any:
        return self._xp.result_type(*map(value_of, arrays_and_types))


class Taped(Record):
    """An array of any backend, or of the tracer, that remembers how it was computed."""

    __array_ufunc__ = None  # NumPy's arrays then leave mixed arithmetic to us.

    ndim, shape, dtype = (property(operator.attrgetter(f"value.{name}")) for name in ("ndim", "shape", "dtype"))
    mT = property(_transposed)

    @property
    def device(self) -> Any:
        return None if library_of(self.value) == "traced" else device(self.value)

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return _Namespace(namespace(self.value))

    def __getitem__(self, key: Any) -> Array:
        """Slice one axis after the other, and then add and drop axes."""
        key = key if isinstance(key, tuple) else (key,)
        rest = [slice(None)] * (self.ndim - sum(entry is not None and entry is not ... for entry in key))
        split = next((n for n, entry in enumerate(key) if entry is ...), len(key))
        key, sliced = (*key[:split], *rest, *key[split + 1 :]), self
        for axis, entry in enumerate(entry for entry in key if entry is not None):
            if entry != slice(None):
                chosen = range(self.shape[axis])[entry]
                if isinstance(chosen, range) and chosen.step != 1:
                    raise TraceError("a slice with a step cannot be differentiated")
                start, length = (chosen, 1) if isinstance(chosen, int) else (chosen.start, len(chosen))
                sliced = _between(sliced, axis, start, start + length)
        if all(isinstance(entry, slice) for entry in key):
            return sliced
        pairs = [(None, 0) if e is None else (slice(None),) * 2 if isinstance(e, slice) else (0, None) for e in key]
        return _with_axes(sliced, *zip(*pairs, strict=True))

    __neg__ = derivatives(lambda g, *_: -g)(operator.neg)
    __add__ = _broadcasting(operator.add, unchanged, unchanged)
    __sub__ = _broadcasting(operator.sub, unchanged, lambda g, *_: -g)
    __mul__ = _broadcasting(operator.mul, lambda g, _, a, b: g * conj(b), lambda g, _, a, b: g * conj(a))
    __truediv__ = _broadcasting(operator.truediv, lambda g, r, a, b: g / conj(b), lambda g, r, a, b: -g * conj(r / b))
    __pow__ = _broadcasting(operator.pow, lambda g, _, x, n: g if n == 1 else g * conj(n * x ** (n - 1)), no_derivative)
    __matmul__ = _matrix_product
    __radd__, __rsub__, __rmul__ = map(_reflected, (__add__, __sub__, __mul__))
    __rtruediv__, __rmatmul__ = map(_reflected, (__truediv__, __matmul__))
    __lt__, __le__, __gt__, __ge__ = map(derivatives(), (operator.lt, operator.le, operator.gt, operator.ge))
    __eq__: Any = derivatives()(operator.eq)
    __ne__: Any = derivatives()(operator.ne)
    __invert__ = derivatives()(operator.invert)
    __and__, __or__ = map(derivatives(), (operator.and_, operator.or_))
    __hash__ = Record.__hash__
    __bool__ = __float__ = __complex__ = __array__ = no_derivative
