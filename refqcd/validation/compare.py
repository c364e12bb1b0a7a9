"""The one comparison: element by element, relative to the largest element, and never true of a NaN."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from refqcd_backends import Array, is_field, to_numpy

TOLERANCES = {
    "exact": {"double": 0.0, "single": 0.0},
    "direct": {"double": 1e-13, "single": 1e-5},
    "iterative": {"double": 1e-11, "single": 1e-4},
}
_VANISHING = 1e-13


@dataclass(frozen=True)
class Comparison:
    """How far an array is from what it should be. It is true if it is near enough."""

    error: float
    """The largest relative difference. It is infinite for a wrong shape or type, a NaN or an infinity."""
    tolerance: float
    message: str = ""
    worst: tuple[int, ...] | None = None
    """The index of the element that differs most."""
    output: str | None = None
    """Which of a kernel's outputs this is."""
    error_map: np.ndarray[Any, Any] | None = field(default=None, compare=False, repr=False)
    """For a field that is too far off: the largest relative difference at each site, `[t, z, y, x]`."""

    def __bool__(self) -> bool:
        return self.error <= self.tolerance


def compare(
    got: Array, want: Array, tolerance: float, *, scale: Array = None, dtype: Any = None, input_scale: float = 0.0
) -> Comparison:
    """Compare two arrays of any backend: first shapes and types, then max |got − want| / scale.

    `got` must have the type `dtype`, by default that of `want`. The scale is the largest |want|, unless one is
    given for all elements or for each: a sum that cancels is judged by the sum of its terms' magnitudes. An
    array that vanishes beside `input_scale`, the size of what it was computed from, is judged by that.
    """
    got, want = to_numpy(got), to_numpy(want)
    dtype = want.dtype if dtype is None else np.dtype(dtype)
    if got.shape != want.shape:
        return Comparison(math.inf, tolerance, f"the shape is {got.shape}, and should be {want.shape}")
    if got.dtype != dtype:
        return Comparison(math.inf, tolerance, f"the type is {got.dtype}, and should be {dtype}")
    if got.size == 0:
        return Comparison(0.0, tolerance)
    for name, array in (("result", got), ("reference", want)):
        if not (finite := np.isfinite(array)).all():
            first = _index(np.argmin(finite), array)
            count = f"{finite.size - np.count_nonzero(finite)} of {finite.size} elements"
            message = f"the {name} is NaN or infinite in {count}, first at {first}"
            return Comparison(math.inf, tolerance, message, first, error_map=_by_site(np.where(finite, 0, math.inf)))
    wide = np.result_type(got, want, np.float64)
    difference = np.abs(got.astype(wide) - want)
    if scale is None:
        scale = float(np.abs(want.astype(wide)).max())
        scale = scale if scale > _VANISHING * input_scale else input_scale
    errors = difference / np.where(np.equal(scale, 0), 1.0, np.abs(scale))
    worst = _index(np.argmax(errors), errors)
    error = float(errors[worst])
    if error <= tolerance:
        return Comparison(error, tolerance, worst=worst)
    message = f"element {list(worst)} is {got[worst]:.17g}, and should be {want[worst]:.17g}"
    return Comparison(error, tolerance, message, worst, error_map=_by_site(errors))


def _by_site(errors: np.ndarray[Any, Any]) -> np.ndarray[Any, Any] | None:
    return errors.max(axis=(*range(errors.ndim - 6), -2, -1)) if is_field(errors) else None


def _index(flat: Any, array: np.ndarray[Any, Any]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(flat, np.shape(array))))


def is_lattice_output(array: np.ndarray[Any, Any]) -> bool:
    """Tell fields, which keep their inputs' precision, from tables and from reduced numbers, which are double."""
    return array.ndim >= 4 and array.dtype.kind in "fc"


def compare_outputs(
    got: Mapping[str, Any],
    want: Mapping[str, Any],
    tolerance: float,
    *,
    precision: str = "double",
    magnitudes: Mapping[str, Any],
    input_scale: float,
) -> Comparison:
    """Compare all of a kernel's outputs with those in double precision, and return the worst comparison."""
    comparisons = []
    for name, reference in want.items():
        if name not in got:
            return Comparison(math.inf, tolerance, f"the output is missing; there are {', '.join(got)}", output=name)
        dtype, scale = reference.dtype, magnitudes.get(name)
        if is_lattice_output(reference) and precision == "single":
            dtype = np.dtype(np.complex64 if dtype.kind == "c" else np.float32)
            reference = reference.astype(dtype) if tolerance == 0 else reference
        elif scale is None and reference.ndim == 1 and dtype.kind in "fc":
            scale = np.abs(reference)  # Each reduced number is judged by itself.
        comparison = compare(got[name], reference, tolerance, scale=scale, dtype=dtype, input_scale=input_scale)
        comparisons.append(replace(comparison, output=name))
    return max(comparisons, key=lambda comparison: comparison.error)
