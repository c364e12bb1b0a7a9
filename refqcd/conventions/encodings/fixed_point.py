"""Numbers as 16-bit integers times a scale: refqcd's `fixed16`, and QUDA's half precision."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FIXED16, QUDA_HALF = "fixed16", "quda-half"
LARGEST_INTEGER = 32767


def _largest_parts(field: NDArray[Any]) -> NDArray[Any]:
    parts = np.maximum(np.abs(field.real), np.abs(field.imag))
    return np.asarray(parts.max(axis=(-2, -1), keepdims=True), np.float32)


def to_fixed16(field: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a fermion field's whole numbers, and each site's norm. A number is integer × norm / 32767."""
    norms = _largest_parts(field)
    return np.round(field * (LARGEST_INTEGER / np.where(norms > 0, norms, 1).astype(float))), norms


def from_fixed16(integers: NDArray[Any], norms: NDArray[Any]) -> NDArray[Any]:
    return from_quda_half(integers, norms.astype(float) / LARGEST_INTEGER)


def to_quda_half(field: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a fermion field's whole numbers, and each site's norm. A number is integer × norm.

    Every step is in single precision, as in QUDA, which decides the last bit.
    """
    field = field.astype(np.complex64)
    largest = _largest_parts(field)
    with np.errstate(all="ignore"):
        scales = np.float32(LARGEST_INTEGER) / np.where(largest > 0, largest, np.float32(1))
    return to_integers(field.real, scales) + 1j * to_integers(field.imag, scales), largest * np.float32(
        1 / LARGEST_INTEGER
    )


def from_quda_half(integers: NDArray[Any], norms: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(invalid="ignore"):  # A user's infinite norm is reported later.
        return np.asarray(integers * norms.astype(float))


def to_integers(reals: NDArray[Any], scales: Any) -> NDArray[Any]:
    """Multiply two single-precision numbers, and round their exact product. NaN becomes 0."""
    with np.errstate(invalid="ignore"):
        products = reals.astype(np.float32).astype(float) * np.asarray(scales, np.float32)
    return np.asarray(np.clip(np.nan_to_num(np.round(products)), -LARGEST_INTEGER, LARGEST_INTEGER))
