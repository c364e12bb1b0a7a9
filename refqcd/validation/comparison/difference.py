"""The one comparison: element by element, relative to the largest element, and never true of a NaN."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refqcd_backends import Array, backend_of, get_backend, is_field, is_lazy, library_of, settle, to_numpy

_VANISHING = 1e-13
_DENSITY_RANK = 4
_LARGEST_MAP = 1 << 21
"""The most sites whose errors are gathered from a lazy field."""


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

    @property
    def where(self) -> dict[str, Any]:
        """The output and the index of the worst element of a failure, as plain values."""
        return {} if self or self.worst is None else {"output": self.output, "index": list(self.worst)}

    def __bool__(self) -> bool:
        return self.error <= self.tolerance


def compare(
    got: Array, want: Array, tolerance: float, *, scale: Array = None, dtype: Any = None, input_scale: float = 0.0
) -> Comparison:
    """Compare two arrays of any backend: first shapes and types, then max |got − want| / scale.

    `got` must have the type `dtype`, by default that of `want`. The scale is the largest |want|, unless one is
    given for all elements or for each: a sum that cancels is judged by the sum of its terms' magnitudes. An
    array that vanishes beside `input_scale`, the size of what it was computed from, is judged by that. Dask
    fields, and two arrays on a GPU, are compared where they are.
    """
    if scale is not None or not library_of(got) == library_of(want) == "cupy":
        got, want = _side_by_side(got, want)
    dtype = want.dtype if dtype is None else np.dtype(dtype)
    if got.shape != want.shape:
        return Comparison(math.inf, tolerance, f"the shape is {got.shape}, and should be {want.shape}")
    if got.dtype != dtype:
        return Comparison(math.inf, tolerance, f"the type is {got.dtype}, and should be {dtype}")
    if got.size == 0:
        return Comparison(0.0, tolerance)
    wide = np.result_type(got.dtype, want.dtype, np.float64)
    with np.errstate(invalid="ignore"):
        errors = _distances(got, want, wide) / (
            1.0 if scale is None else np.where(np.equal(scale, 0), 1.0, np.abs(scale))
        )
    size, largest, flat = settle(np.abs(want.astype(wide)).max(), errors.max(), errors.argmax())
    for name, array in () if np.isfinite(largest) else (("result", got), ("reference", want)):
        bad = ~np.isfinite(array)
        count, first = settle(bad.sum(), bad.argmax())
        if count:
            first = _index(first, array)
            message = f"the {name} is NaN or infinite in {count} of {array.size} elements, first at {first}"
            return Comparison(math.inf, tolerance, message, first, error_map=_by_site(np.where(bad, math.inf, 0)))
    unit = 1.0 if scale is not None else (float(size) if size > _VANISHING * input_scale else input_scale) or 1.0
    worst, error = _index(flat, errors), float(largest) / unit
    if error <= tolerance:
        return Comparison(error, tolerance, worst=worst)
    found, expected = (number[()] for number in settle(got[worst], want[worst]))
    digits = "d" if np.result_type(found, expected).kind in "iu" else ".17g"
    message = f"element {list(worst)} is {found:{digits}}, and should be {expected:{digits}}"
    return Comparison(error, tolerance, message, worst, error_map=_by_site(errors / unit))


def _distances(got: Array, want: Array, wide: np.dtype[Any]) -> Array:
    """Integers are subtracted as integers, since a float holds 53 of their bits only."""
    if got.dtype.kind in "iu" and got.dtype == want.dtype:
        return (np.maximum(got, want).astype(np.uint64) - np.minimum(got, want).astype(np.uint64)).astype(wide)
    return np.abs(got.astype(wide) - want)


def _side_by_side(*arrays: Array) -> list[Array]:
    """Bring arrays to the host. If one is a Dask field, put both on its workers instead, with NumPy chunks."""
    if all(is_lazy(array) and array.ndim == _DENSITY_RANK and library_of(array._meta) == "numpy" for array in arrays):
        return list(arrays)
    lazy = next((array for array in arrays if is_field(array) and library_of(array) == "dask"), None)
    if lazy is None or any(np.shape(array) != lazy.shape for array in arrays):
        return [array if is_field(array) and library_of(array) == "dask" else to_numpy(array) for array in arrays]
    return list(map(get_backend("dask", chunks=backend_of(lazy).chunks).asarray, arrays))


def _by_site(errors: Array) -> np.ndarray[Any, Any] | None:
    if not is_field(errors) or (library_of(errors) == "dask" and math.prod(errors.shape[-6:-2]) > _LARGEST_MAP):
        return None
    return to_numpy(errors.max(axis=(*range(errors.ndim - 6), -2, -1)))


def _index(flat: Any, array: np.ndarray[Any, Any]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(flat, np.shape(array))))
