"""The usual vector operations. Reductions return double-precision arrays with no axes, lazy on Dask."""

from typing import Any

from refqcd_backends import Array, namespace

from ..lattice.fields import with_precision
from .elementwise import Max, Sum, elementwise


def conj_times(x: Array, y: Array) -> Array:
    """Return the terms conj(x)·y of an inner product, in double precision."""
    return namespace(x).conj(with_precision(x, "double")) * with_precision(y, "double")


def abs_squared(x: Array) -> Array:
    """Return the terms |x|² of a squared norm, in double precision."""
    return namespace(x).real(conj_times(x, x))


@elementwise
def _scale(x: Array, *, a: complex) -> dict[str, Any]:
    return {"x": a * x}


@elementwise
def _axpy(x: Array, y: Array, *, a: complex) -> dict[str, Any]:
    return {"y": y + a * x}


@elementwise
def _axpby(x: Array, y: Array, *, a: complex, b: complex) -> dict[str, Any]:
    return {"y": a * x + b * y}


@elementwise
def dot_pass(x: Array, y: Array) -> dict[str, Any]:
    """⟨x, y⟩, in the form that can join another pass."""
    return {"dot": Sum(conj_times(x, y))}


@elementwise
def norm2_pass(x: Array) -> dict[str, Any]:
    """|x|², in the form that can join another pass."""
    return {"norm2": Sum(abs_squared(x))}


@elementwise
def _max_abs(x: Array) -> dict[str, Any]:
    return {"max": Max(namespace(x).abs(x))}


def scale(a: complex, x: Array) -> Array:
    """Return a·x."""
    return _scale(x, a=a)["x"]


def axpy(a: complex, x: Array, y: Array) -> Array:
    """Return a·x + y, in the precision of y."""
    return _axpy(x, y, a=a)["y"]


def xpay(x: Array, a: complex, y: Array) -> Array:
    """Return x + a·y, in the precision of y."""
    return axpby(1.0, x, a, y)


def axpby(a: complex, x: Array, b: complex, y: Array) -> Array:
    """Return a·x + b·y, in the precision of y."""
    return _axpby(x, y, a=a, b=b)["y"]


def dot(x: Array, y: Array) -> Array:
    """Return ⟨x, y⟩ = Σ conj(x)·y."""
    return dot_pass(x, y)["dot"]


def norm2(x: Array) -> Array:
    """Return |x|² = ⟨x, x⟩."""
    return norm2_pass(x)["norm2"]


def norm(x: Array) -> Array:
    """Return |x|."""
    return norm2(x) ** 0.5


def max_abs(x: Array) -> Array:
    """Return the largest modulus of any element."""
    return _max_abs(x)["max"]
