"""Sizes of arrays that may be lazy. Each takes one pass over the slabs."""

import functools
from typing import Any

import numpy as np

from refqcd_backends import Array, in_every_slab, is_lazy, per_slab


def largest_modulus(array: Array, *, of_each: bool = False) -> Any:
    """Return max |element|. `of_each` gives it for each index of the first axis, in an array that broadcasts."""
    axes = tuple(range(of_each, array.ndim))

    def largest(_: Any, part: Array) -> Any:
        return np.abs(part).max(axis=axes, keepdims=of_each, initial=0)

    sizes = functools.reduce(np.maximum, per_slab(largest, array)) if is_lazy(array) else largest(None, array)
    return sizes if of_each else float(sizes)


def is_zero(array: Array) -> bool:
    return in_every_slab(lambda part: not part.any(), array)


def is_finite(array: Array) -> bool:
    return in_every_slab(lambda part: np.isfinite(part).all(), array)


def inner_product(x: Array, y: Array) -> complex:
    """Return Σ conj(x)·y of two fields."""
    return complex(sum(per_slab(lambda _, left, right: np.vdot(left, right), x, y)))


def field_norm(x: Array) -> float:
    return float(np.linalg.norm(per_slab(lambda _, part: np.linalg.norm(part.ravel()), x)))
