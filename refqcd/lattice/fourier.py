"""Fourier transforms along the lattice. They are plain array code, which no backend fuses."""

import functools
from collections.abc import Sequence

from refqcd_backends import Array, namespace
from refqcd_backends.lines import map_lines


def fourier_transform(field: Array, directions: Sequence[int], *, inverse: bool = False) -> Array:
    """Return Σ_x exp(−2πi n·x/L) f(x) along `directions`, or undo that."""
    for mu in directions:
        field = map_lines(functools.partial(_along, -3 - mu, inverse), field, -3 - mu)
    return field


def _along(axis: int, inverse: bool, field: Array) -> Array:
    fft = namespace(field).fft
    return (fft.ifft if inverse else fft.fft)(field, axis=axis)
