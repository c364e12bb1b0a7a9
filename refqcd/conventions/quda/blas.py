"""QUDA's named updates and reductions. Right-hand sides use the fields' original values."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from refqcd_backends import Array, namespace

from ...algebra.blas import abs_squared, conj_times
from ...algebra.elementwise import Elementwise, Max, Sum, elementwise
from ..translation import Adapter, Shapes, Translation

Results = dict[str, Any]


def _norm(x: Array) -> Sum:
    return Sum(abs_squared(x))


def _dot(x: Array, y: Array) -> Sum:
    return Sum(conj_times(x, y))


def _re_dot(x: Array, y: Array) -> Sum:
    return Sum(namespace(x).real(conj_times(x, y)))


def _larger_part(x: Array) -> Array:
    xp = namespace(x)
    return xp.maximum(xp.abs(xp.real(x)), xp.abs(xp.imag(x)))


def _heavy_quark(p: Array, q: Array, volume: float) -> tuple[Sum, Sum, Sum]:
    """|p|², |q|² and the site mean of |q|²/|p|², in which a site where p vanishes counts as 1."""
    xp = namespace(p)
    p2, q2 = (xp.sum(abs_squared(field), axis=(-2, -1), keepdims=True) for field in (p, q))
    ratio = xp.where(p2 > 0, q2 / xp.where(p2 > 0, p2, 1.0), 1.0)
    return Sum(p2), Sum(q2), Sum(ratio / volume)


def _relative_deviation(x: Array, y: Array, *, deviation: float) -> Results:
    """Find the part of x − y that is as large as `deviation`, and divide it by that part of y."""
    xp = namespace(x)
    re, im = (
        xp.where(xp.abs(part(x - y)) == deviation, deviation / xp.maximum(xp.abs(part(y)), 1e-37), 0.0)
        for part in (xp.real, xp.imag)
    )
    return {"result": (Max(_larger_part(x - y)), Max(xp.maximum(re, im)))}


# fmt: off
_FUNCTIONS: dict[str, Callable[..., Results]] = {
    "axy": lambda x, y, *, a: {"y": a * x},
    "axpy": lambda x, y, *, a: {"y": y + a * x},
    "caxpy": lambda x, y, *, a: {"y": y + a * x},
    "xpay": lambda x, y, *, a: {"y": x + a * y},
    "axpby": lambda x, y, *, a, b: {"y": a * x + b * y},
    "caxpby": lambda x, y, *, a, b: {"y": a * x + b * y},
    "axpbyz": lambda x, y, z, *, a, b: {"z": a * x + b * y},
    "axpbypczw": lambda x, y, z, w, *, a, b, c: {"w": a * x + b * y + c * z},
    "axpyZpbx": lambda x, y, z, *, a, b: {"x": z + b * x, "y": y + a * x},
    "axpyBzpcx": lambda x, y, z, *, a, b, c: {"x": b * z + c * x, "y": y + a * x},
    "cxpaypbz": lambda x, y, z, *, a, b: {"z": x + a * y + b * z},
    "caxpbypzYmbw": lambda x, y, z, w, *, a, b: {"y": y - b * w, "z": z + a * x + b * y},
    "caxpyBzpx": lambda x, y, z, *, a, b: {"x": x + b * z, "y": y + a * x},
    "caxpyBxpz": lambda x, y, z, *, a, b: {"y": y + a * x, "z": z + b * x},
    "cabxpyAx": lambda x, y, *, a, b: {"x": a * x, "y": y + a * b * x},
    "caxpyXmaz": lambda x, y, z, *, a: {"x": x - a * z, "y": y + a * x},
    "tripleCGUpdate": lambda x, y, z, w, *, a, b: {"y": y + a * w, "z": z - a * x, "w": z - a * x + b * w},
    "max": lambda x: {"result": (Max(_larger_part(x)),)},
    "max_deviation": _relative_deviation,
    "norm1": lambda x: {"result": (Sum(namespace(x).abs(x)),)},
    "norm2": lambda x: {"result": (_norm(x),)},
    "reDotProduct": lambda x, y: {"result": (_re_dot(x, y),)},
    "cDotProduct": lambda x, y: {"result": (_dot(x, y),)},
    "cDotProductNormAB": lambda x, y: {"result": (_dot(x, y), _norm(x), _norm(y))},
    "axpyReDot": lambda x, y, *, a: {"y": (new := y + a * x), "result": (_re_dot(x, new),)},
    "axpyNorm": lambda x, y, *, a: {"y": (new := y + a * x), "result": (_norm(new),)},
    "axpbyzNorm": lambda x, y, z, *, a, b: {"z": (new := a * x + b * y), "result": (_norm(new),)},
    "caxpbyNorm": lambda x, y, *, a, b: {"y": (new := a * x + b * y), "result": (_norm(new),)},
    "xmyNorm": lambda x, y: {"y": (new := x - y), "result": (_norm(new),)},
    "cabxpyzAxNorm": lambda x, y, z, *, a, b: {"x": a * x, "z": (new := y + a * b * x), "result": (_norm(new),)},
    "caxpyDotzy": lambda x, y, z, *, a: {"y": (new := y + a * x), "result": (_dot(z, new),)},
    "axpyCGNorm": lambda x, y, *, a: {"y": (new := y + a * x), "result": (_norm(new), _re_dot(new, new - y))},
    "caxpbypzYmbwcDotProductUYNormY": lambda x, y, z, w, v, *, a, b: {
        "y": (new := y - b * w), "z": z + a * x + b * y, "result": (_dot(v, new), _norm(new))},
    "HeavyQuarkResidualNorm": lambda x, y, *, volume: {"result": _heavy_quark(x, y, volume)},
    "xpyHeavyQuarkResidualNorm": lambda x, y, z, *, volume: {"result": _heavy_quark(x + y, z, volume)},
    "tripleCGReduction": lambda x, y, z: {"result": (_norm(x), _norm(y), _re_dot(y, z))},
    # As QUDA documents it. Its code returns |x|² in the last place.
    "quadrupleCGReduction": lambda x, y, z: {"result": (_norm(x), _norm(y), _re_dot(y, z), _norm(z))},
    "quadrupleCG3InitNorm": lambda x, y, z, w, v, *, a: {
        "x": x + a * y, "y": (new := y - a * v), "z": x, "w": y, "result": (_norm(new),)},
    "quadrupleCG3UpdateNorm": lambda x, y, z, w, v, *, a, b: {
        "x": b * (x + a * y) + (1 - b) * z, "y": (new := b * (y - a * v) + (1 - b) * w), "z": x, "w": y,
        "result": (_norm(new),)},
}
# fmt: on
for _name, _function in _FUNCTIONS.items():
    _function.__name__ = _name
ROUTINES: dict[str, Elementwise] = {name: elementwise(function) for name, function in _FUNCTIONS.items()}

_largest_deviation = elementwise(lambda x, y: {"deviation": Max(_larger_part(x - y))})
_DERIVED: Mapping[str, Callable[[Sequence[Array]], float]] = {
    "volume": lambda fields: float(math.prod(fields[0].shape[:-2])),
    "deviation": lambda fields: float(_largest_deviation(*fields)["deviation"]),
}
"""Coefficients that follow from the fields, and are not the caller's to give."""


def coefficient_names(routine: str) -> list[str]:
    """Name the coefficients that a routine's caller gives."""
    parameters = ROUTINES[routine].signature.parameters.values()
    return [p.name for p in parameters if p.kind == inspect.Parameter.KEYWORD_ONLY and p.name not in _DERIVED]


def _derived(routine: str, fields: Sequence[Array]) -> dict[str, float]:
    return {name: find(fields) for name, find in _DERIVED.items() if name in ROUTINES[routine].signature.parameters}


def quda_blas(routine: str, *fields: Array, **coefficients: complex) -> Results:
    """Run one of QUDA's BLAS routines on x, y, z, w, v. Reductions come as a tuple under "result"."""
    return ROUTINES[routine](*fields, **coefficients, **_derived(routine, fields))


def blas_terms(routine: str, *fields: Array, **coefficients: complex) -> Results:
    """Return the terms of each of a routine's reductions, from NumPy fields. A maximum is its only term."""
    reductions = _FUNCTIONS[routine](*fields, **coefficients, **_derived(routine, fields)).get("result", ())
    terms = tuple((one.terms if isinstance(one, Sum) else one.terms.max()).ravel() for one in reductions)
    return {"result": terms} if terms else {}


def _adapter(routine: str, _: Shapes, **coefficients: Any) -> Translation:
    return Translation(f"blas.{routine}", coefficients)


KERNELS: dict[str, Adapter] = {f"blas.{name}": functools.partial(_adapter, name) for name in ROUTINES}
