"""Splitting and joining the parities of a NumPy field that is in a fast memory order, by strided copies.

Masks and `stack` would pass over it several times, and lose that order.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .arrays import Array, library_of
from .context import BLOCK, Block
from .memory import empty_fast, lanes_of, stored_lanes


def is_in_fast_order(field: Array) -> bool:
    """Say whether the functions here suit a field. With one site along x, any order would pass for a fast one."""
    return library_of(field) == "numpy" and field.shape[-3] > 1 and stored_lanes(field) is not None


def _places(parity: int, with_s: bool) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """Pair up the indices of a half field and of a whole one, for each class of rows that start at the same x."""
    first, inner = parity + (BLOCK.get() or Block()).row_parity, (slice(None), slice(None))
    for corner in np.ndindex((2,) * (3 + with_s)):
        rows = (..., *(slice(start, None, 2) for start in corner))
        yield (*rows, slice(None), *inner), (*rows, slice((first + sum(corner)) % 2, None, 2), *inner)


def _empty(like: Array, x: int) -> Array:
    return empty_fast((*like.shape[:-3], x, *like.shape[-2:]), like, lanes_of(like))


def copy_parity(field: Array, parity: int, with_s: bool) -> Array:
    """Return the sites of one parity. `with_s` lets the last leading axis count towards it."""
    half = _empty(field, field.shape[-3] // 2)
    for in_half, in_whole in _places(parity, with_s):
        half[in_half] = field[in_whole]
    return half


def copy_parities(half: Array, other: Array | None, parity: int, with_s: bool) -> Array:
    """Return the field that is `half` on the sites of this parity, and `other` or zero on the rest."""
    whole = _empty(half, 2 * half.shape[-3])
    for part, own in ((half, parity), (other, 1 - parity)):
        for in_half, in_whole in _places(own, with_s):
            whole[in_whole] = 0 if part is None else part[in_half]
    return whole
