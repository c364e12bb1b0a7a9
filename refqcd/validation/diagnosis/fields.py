"""The groups of inputs that a guess may concern, and measures of fields on the host."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...lattice.kinds import ArrayKind

Values: TypeAlias = np.ndarray[Any, Any]
Change: TypeAlias = Callable[[Values], Values]
Group: TypeAlias = Callable[[ArrayKind], bool]


def any_field(kind: ArrayKind) -> bool:
    return kind.is_field


def is_links(kind: ArrayKind) -> bool:
    return kind.is_on_links


def is_matter(kind: ArrayKind) -> bool:
    """Whether it is any field but links."""
    return kind.is_field and not kind.is_on_links


def is_fermion(kind: ArrayKind) -> bool:
    return kind.is_fermion


def has_spin(kind: ArrayKind) -> bool:
    return kind.has_spin


def has_slices(kind: ArrayKind) -> bool:
    return kind.has_slices


def by_site(array: Values) -> Values:
    """Return the largest element at each site, `[t, z, y, x]`."""
    return np.asarray(array.max(axis=(*range(array.ndim - 6), -2, -1)))


def halves_exchanged(field: Values) -> Values:
    """Exchange x with x xor 1, which is what exchanging the two halves of an even-odd field does."""
    return field[..., np.arange(field.shape[-3]) ^ 1, :, :] if field.shape[-3] % 2 == 0 else field


def site_parity(field: Values, *, five_dimensional: bool = False) -> Values:
    """Return 0 on even sites and 1 on odd ones, in a shape that broadcasts with the field."""
    coordinates = np.indices(field.shape[-6 - five_dimensional : -2], sparse=True)
    return np.asarray(sum(coordinates) % 2)[..., None, None]


def rms(values: Values) -> float:
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))
