"""QUDA's named BLAS routines."""

import functools
import inspect
from typing import Any

import numpy as np

from refqcd_backends import Array

from ...conventions.quda.blas import ROUTINES, coefficient_names, quda_blas
from ...parameters import Complex, Parameter
from ..entry import CATALOGUE, Call, Entry, Identity
from ..inputs import FIELD

_EXAMPLE = {"a": 0.7, "b": -1.3, "c": 0.45}
_COMPLEX_EXAMPLE = {"a": 0.7 - 0.4j, "b": -1.3 + 0.6j}
_COEFFICIENT = Parameter(Complex.__metadata__[0], inspect.Parameter.empty)  # type: ignore[attr-defined]

# A prime marks a new value, and `result` lists the reduced numbers in their order.
_FORMULAS = {
    "axy": "y′ = ax",
    "axpy": "y′ = y + ax",
    "caxpy": "y′ = y + ax",
    "xpay": "y′ = x + ay",
    "axpby": "y′ = ax + by",
    "caxpby": "y′ = ax + by",
    "axpbyz": "z′ = ax + by",
    "axpbypczw": "w′ = ax + by + cz",
    "axpyZpbx": "x′ = z + bx; y′ = y + ax",
    "axpyBzpcx": "x′ = bz + cx; y′ = y + ax",
    "cxpaypbz": "z′ = x + ay + bz",
    "caxpbypzYmbw": "y′ = y − bw; z′ = z + ax + by",
    "caxpyBzpx": "x′ = x + bz; y′ = y + ax",
    "caxpyBxpz": "y′ = y + ax; z′ = z + bx",
    "cabxpyAx": "x′ = ax; y′ = y + abx",
    "caxpyXmaz": "x′ = x − az; y′ = y + ax",
    "tripleCGUpdate": "y′ = y + aw; z′ = z − ax; w′ = z′ + bw",
    "max": "result = the largest modulus of a real or an imaginary part of x",
    "max_deviation": "result = the largest modulus of a real or an imaginary part of x − y, and that divided by the "
    "modulus of the same part of y",
    "norm1": "result = Σ |x|",
    "norm2": "result = ‖x‖²",
    "reDotProduct": "result = Re⟨x, y⟩",
    "cDotProduct": "result = Re⟨x, y⟩, Im⟨x, y⟩",
    "cDotProductNormAB": "result = Re⟨x, y⟩, Im⟨x, y⟩, ‖x‖², ‖y‖²",
    "axpyReDot": "y′ = y + ax; result = Re⟨x, y′⟩",
    "axpyNorm": "y′ = y + ax; result = ‖y′‖²",
    "axpbyzNorm": "z′ = ax + by; result = ‖z′‖²",
    "caxpbyNorm": "y′ = ax + by; result = ‖y′‖²",
    "xmyNorm": "y′ = x − y; result = ‖y′‖²",
    "cabxpyzAxNorm": "x′ = ax; z′ = y + abx; result = ‖z′‖²",
    "caxpyDotzy": "y′ = y + ax; result = Re⟨z, y′⟩, Im⟨z, y′⟩",
    "axpyCGNorm": "y′ = y + ax; result = ‖y′‖², Re⟨y′, y′ − y⟩",
    "caxpbypzYmbwcDotProductUYNormY": "y′ = y − bw; z′ = z + ax + by; result = Re⟨v, y′⟩, Im⟨v, y′⟩, ‖y′‖²",
    "HeavyQuarkResidualNorm": "result = ‖x‖², ‖y‖², and the mean over sites of ‖y‖²/‖x‖², which is 1 where x = 0",
    "xpyHeavyQuarkResidualNorm": "result = ‖p‖², ‖z‖², and the mean over sites of ‖z‖²/‖p‖², which is 1 where "
    "p = x + y vanishes",
    "tripleCGReduction": "result = ‖x‖², ‖y‖², Re⟨y, z⟩",
    "quadrupleCGReduction": "result = ‖x‖², ‖y‖², Re⟨y, z⟩, ‖z‖²",
    "quadrupleCG3InitNorm": "x′ = x + ay; y′ = y − av; z′ = x; w′ = y; result = ‖y′‖²",
    "quadrupleCG3UpdateNorm": "x′ = b(x + ay) + (1 − b)z; y′ = b(y − av) + (1 − b)w; z′ = x; w′ = y; result = ‖y′‖²",
}


def _magnitudes(routine: str, *fields: Array, **coefficients: Any) -> dict[str, Any]:
    """The real and the imaginary part of a complex sum share one scale."""
    signed = quda_blas(routine, *fields, **coefficients).get("result", ())
    absolute = quda_blas(routine, *fields, magnitudes=True, **coefficients).get("result", ())
    scales = tuple(size * (1 + 1j if np.iscomplexobj(z) else 1) for z, size in zip(signed, absolute, strict=True))
    return {"result": scales} if scales else {}


def _translation_invariance(call: Call) -> tuple[Any, ...]:
    """Moving all fields by one site moves the results with them, and leaves the reductions alone."""

    def moved(array: Array) -> Array:
        return np.roll(array, 1, axis=(-3, -6)) if array.ndim > 1 else array

    after, before, sums = call.run([moved(field) for field in call.inputs]), call.run(), call.magnitudes()
    scales = {name: np.broadcast_to(sums.get(name, np.abs(out).max()), out.shape) for name, out in before.items()}
    sides = (after.values(), map(moved, before.values()), scales.values())
    return tuple(np.concatenate([array.ravel() for array in side]) for side in sides)


for _routine, _function in ROUTINES.items():
    _names = coefficient_names(_routine)
    _values = _COMPLEX_EXAMPLE if _routine.startswith("c") else _EXAMPLE
    CATALOGUE[f"blas.{_routine}"] = Entry(
        name=f"blas.{_routine}",
        family="blas",
        function=functools.partial(quda_blas, _routine),
        formula=f"{_FORMULAS[_routine]}.",
        inputs=dict.fromkeys(_function.fields, FIELD),
        parameters=dict.fromkeys(_names, _COEFFICIENT),
        example={name: _values[name] for name in _names},
        identities=[Identity("translation invariance", _translation_invariance)],
        magnitudes=functools.partial(_magnitudes, _routine),
    )
