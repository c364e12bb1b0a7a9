"""Telling kinds of field apart by their shapes, on the host."""

from typing import Any, TypeAlias

import numpy as np

Values: TypeAlias = np.ndarray[Any, Any]


def is_field(array: Values) -> bool:
    return array.ndim >= 6


def is_links(array: Values) -> bool:
    return array.ndim == 7 and array.shape[0] == 4 and array.shape[-2:] == (3, 3)


def is_matter(array: Values) -> bool:
    """Whether it is any field but links."""
    return is_field(array) and not is_links(array)


def has_spin(array: Values) -> bool:
    return is_field(array) and array.shape[-2] == 4


def has_slices(array: Values) -> bool:
    """Whether it has a fifth dimension."""
    return array.ndim >= 7 and array.shape[-2] != array.shape[-1]


def by_site(array: Values) -> Values:
    """Return the largest element at each site, `[t, z, y, x]`."""
    return np.asarray(array.max(axis=(*range(array.ndim - 6), -2, -1)))


def site_parity(field: Values, *, five_dimensional: bool = False) -> Values:
    """Return 0 on even sites and 1 on odd ones, in a shape that broadcasts with the field."""
    coordinates = np.indices(field.shape[-6 - five_dimensional : -2], sparse=True)
    return np.asarray(sum(coordinates) % 2)[..., None, None]


def rms(values: Values) -> float:
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))
