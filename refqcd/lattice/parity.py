"""Even and odd sites. A single-parity field halves x: its entry x // 2 is the site x of that parity."""

import functools
from fractions import Fraction

from refqcd_backends import (
    Array,
    FieldError,
    ParameterError,
    constant,
    is_field,
    lattice_extents,
    map_blocks,
    namespace,
    odd_rows,
)
from refqcd_backends.checkerboard import copy_parities, copy_parity, is_in_fast_order
from refqcd_backends.differentiation import derivatives

EVEN, ODD = 0, 1


def check_parity(parity: int | None) -> None:
    """Refuse anything but EVEN, ODD or None, which means all sites."""
    if parity not in (EVEN, ODD, None):
        raise ParameterError(f"parity must be 0 (even), 1 (odd) or None (all sites), not {parity!r}")


def check_single_parity(parity: int) -> None:
    """Refuse anything but EVEN or ODD."""
    if parity not in (EVEN, ODD):
        raise ParameterError(f"parity must be 0 (even) or 1 (odd), not {parity!r}")


def opposite(parity: int | None) -> int | None:
    """Return the parity of the neighbours of the sites of `parity`."""
    return None if parity is None else 1 - parity


def _embedded(gradient: Array, _: Array, field: Array, parity: int, *, five_dimensional: bool = False) -> Array:
    return embed_parity(gradient, parity, five_dimensional=five_dimensional)


@derivatives(_embedded)
def take_parity(field: Array, parity: int, *, five_dimensional: bool = False) -> Array:
    """Return the sites with (x + y + z + t) mod 2 = `parity`, as `[..., t, z, y, x/2, i, j]`.

    With `five_dimensional`, s (the last leading axis) counts towards the parity too.
    """
    _check(field, parity, five_dimensional, halved=False)
    return map_blocks(functools.partial(_take, parity, five_dimensional), field, x_ratio=Fraction(1, 2))


@derivatives(
    lambda gradient, *_, **named: take_parity(gradient, EVEN, **named),
    lambda gradient, *_, **named: take_parity(gradient, ODD, **named),
)
def join_parities(even: Array, odd: Array, *, five_dimensional: bool = False) -> Array:
    """Make a field on the whole lattice of its two halves. This undoes `take_parity`."""
    _check(even, EVEN, five_dimensional, halved=True)
    if (even.shape, even.dtype) != (odd.shape, odd.dtype):
        raise FieldError(f"the halves differ: {even.shape} of {even.dtype}, and {odd.shape} of {odd.dtype}")
    return map_blocks(functools.partial(_join, EVEN, five_dimensional), even, odd, x_ratio=Fraction(2))


@derivatives(lambda gradient, _, half, *parity, **named: take_parity(gradient, *parity, **named))
def embed_parity(half: Array, parity: int, *, five_dimensional: bool = False) -> Array:
    """Put a single-parity field on the whole lattice, with zeros on the other parity."""
    _check(half, parity, five_dimensional, halved=True)
    return map_blocks(functools.partial(_join, parity, five_dimensional), half, x_ratio=Fraction(2))


def _check(field: Array, parity: int, five_dimensional: bool, *, halved: bool) -> None:
    check_single_parity(parity)
    if not is_field(field) or field.ndim < 6 + five_dimensional:
        axes = "s, t, z, y, x" if five_dimensional else "t, z, y, x"
        raise FieldError(f"a field has the axes [..., {axes}, i, j], not {getattr(field, 'shape', field)}")
    x, y, z, t = lattice_extents(field)
    extents = (2 * x if halved else x, y, z, t)
    if any(extent % 2 for extent in extents):
        raise FieldError(f"single-parity fields need even extents, and the lattice is {extents} (x, y, z, t)")


def _starts_at_one(field: Array, parity: int, five_dimensional: bool) -> Array:
    rows = odd_rows(field, parity)
    if not five_dimensional:
        return rows
    slices = constant([float(s % 2) for s in range(field.shape[-7])], field)
    return rows != (slices[:, None, None, None, None, None, None] == 1)


def _take(parity: int, five_dimensional: bool, field: Array) -> Array:
    if is_in_fast_order(field):
        return copy_parity(field, parity, five_dimensional)
    late = _starts_at_one(field, parity, five_dimensional)
    return namespace(field).where(late, field[..., 1::2, :, :], field[..., 0::2, :, :])


def _join(parity: int, five_dimensional: bool, half: Array, other: Array = None) -> Array:
    if is_in_fast_order(half):
        return copy_parities(half, other, parity, five_dimensional)
    xp = namespace(half)
    other = xp.zeros_like(half) if other is None else other
    late = _starts_at_one(half, parity, five_dimensional)
    pairs = xp.stack([xp.where(late, other, half), xp.where(late, half, other)], axis=-3)
    return xp.reshape(pairs, (*half.shape[:-3], 2 * half.shape[-3], *half.shape[-2:]))
