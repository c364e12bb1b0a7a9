"""QUDA's named BLAS routines."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array

from ...conventions.normalisation import Normalisation
from ...conventions.quda.blas import ROUTINES, blas_terms, coefficient_names, quda_blas
from ...lattice.kinds import ANY_FIELD, NUMBERS, ArrayKind
from ...parameters import Complex, Parameter, kind_of
from .. import glossary
from ..entry import CATALOGUE, ONE_STAGE, SITE_LOCAL, Call, Entry, Identity
from ..roles import Role
from ..supported_groups import Groups

_REAL_VALUES = {"a": (0.7, -1.45), "b": (-1.3, 0.35), "c": (0.45, -0.85)}
_COMPLEX_VALUES = {"a": (0.7 - 0.4j, -1.45 + 0.3j), "b": (-1.3 + 0.6j, 0.35 - 0.8j)}
_TAKE_COMPLEX_COEFFICIENTS = {
    *("caxpy", "caxpby", "cxpaypbz", "caxpbypzYmbw", "caxpyBzpx", "caxpyBxpz", "cabxpyAx", "caxpyXmaz"),
    *("caxpbyNorm", "cabxpyzAxNorm", "caxpyDotzy", "caxpbypzYmbwcDotProductUYNormY"),
}
_COEFFICIENT = Parameter(kind_of(Complex), inspect.Parameter.empty)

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


def _translation_invariance(call: Call) -> tuple[Any, ...]:
    """Moving all fields by one site moves the results with them, and leaves the reductions alone."""

    def moved(array: Array) -> Array:
        return np.roll(array, 1, axis=(-3, -6))

    after, before, sums = call.run([moved(field) for field in call.inputs]), call.run(), call.magnitudes()
    scales = {name: np.broadcast_to(sums.get(name, np.abs(out).max()), out.shape) for name, out in before.items()}
    expected = [moved(out) if call.output_kind(name).is_field else out for name, out in before.items()]
    sides = (after.values(), expected, scales.values())
    return tuple(np.concatenate([array.ravel() for array in side]) for side in sides)


def _outputs(routine: str) -> dict[str, ArrayKind]:
    """A routine may update any of its fields, and gives its reduced numbers as `result`."""
    return {**dict.fromkeys(ROUTINES[routine].fields, ANY_FIELD), "result": NUMBERS}


def _plant_extreme(fields: Sequence[Array], seed: int) -> None:
    """A maximum depends on one element. By turns it is the last, negative and imaginary, or the first and real."""
    place, sign = (0, 1) if seed % 2 else (-1, -1j)
    fields[0][(place,) * fields[0].ndim] += sign * 4 * max(float(np.abs(field).max()) for field in fields)


def _plant_zero_site(fields: Sequence[Array], _: int) -> None:
    """The heavy-quark residual has a branch for a site on which the solution vanishes."""
    for field in fields[:-1]:
        field[..., -1, -1, -1, -1, :, :] = 0


_PLANTS = dict.fromkeys(("max", "max_deviation"), _plant_extreme) | dict.fromkeys(
    ("HeavyQuarkResidualNorm", "xpyHeavyQuarkResidualNorm"), _plant_zero_site
)

for _routine, _function in ROUTINES.items():
    _names = coefficient_names(_routine)
    _values = _COMPLEX_VALUES if _routine in _TAKE_COMPLEX_COEFFICIENTS else _REAL_VALUES
    CATALOGUE[f"blas.{_routine}"] = Entry(
        name=f"blas.{_routine}",
        family="blas",
        function=functools.partial(quda_blas, _routine),
        formula=f"{_FORMULAS[_routine]}.",
        inputs=dict.fromkeys(_function.fields, ANY_FIELD),
        outputs=_outputs(_routine),
        parameters=dict.fromkeys(_names, _COEFFICIENT),
        settings={name: Role.COUPLING(*_values[name]) for name in _names},
        normalisation=Normalisation.NONE,
        stages=ONE_STAGE,
        reach=SITE_LOCAL,
        identities=[Identity("translation invariance", _translation_invariance)],
        uses=[glossary.UPDATES],
        groups=Groups.ALL,
        plant=_PLANTS.get(_routine),
        terms=functools.partial(blas_terms, _routine),
    )
