"""QUDA's named BLAS routines."""

import functools
import inspect
from typing import Any

import numpy as np

from refqcd_backends import Array

from ...conventions.parameters import Complex, Parameter
from ...conventions.quda.blas import ROUTINES, coefficient_names, quda_blas
from .entry import CATALOGUE, Call, Entry, Identity
from .inputs import FIELD

_EXAMPLE = {"a": 0.7, "b": -1.3, "c": 0.45}
_COMPLEX_EXAMPLE = {"a": 0.7 - 0.4j, "b": -1.3 + 0.6j}
_COEFFICIENT = Parameter(Complex.__metadata__[0], inspect.Parameter.empty)  # type: ignore[attr-defined]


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
        formula=f"QUDA's {_routine}.",
        inputs=dict.fromkeys(_function.fields, FIELD),
        parameters=dict.fromkeys(_names, _COEFFICIENT),
        example={name: _values[name] for name in _names},
        identities=[Identity("translation invariance", _translation_invariance)],
        magnitudes=functools.partial(_magnitudes, _routine),
    )
