"""Inputs and parameters with which a faulty kernel would give the right result."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from refqcd_backends import Region, in_every_slab, lattice_extents, per_slab, to_numpy

from ...catalogue.entry import Call
from ...catalogue.even_odd_forms import DIAGONAL, DIAGONAL_INVERSE, OFF_DIAGONAL
from ...catalogue.roles import Role
from ...catalogue.variants import is_same
from ...lattice.kinds import LINKS, ArrayKind
from ..comparison.field_sizes import is_zero, largest_modulus
from ..comparison.reference import Values

_NEAR_UNIT = 0.01
_NEAR_UNIT_BLOCK = 0.1
_NEGLIGIBLE = 1e-3
"""Elements this much smaller than the largest hardly count in a comparison."""
_DIRECTIONS = "xyzt"


def blind_spots(call: Call) -> tuple[str, ...]:
    """Say which faults this call could not show, one sentence for each reason."""
    kinds = call.input_kinds
    fields = dict(zip(kinds, call.inputs, strict=True))
    found = [*_operands(fields), *_parameters(call), *_fifth_dimension(call)]
    for name, kind in kinds.items():
        is_real = kind.is_real_in(call.entry.group)
        found += _links(fields[name]) if kind == LINKS else _simplicity(name, fields[name], kind, is_real)
    if call.entry.takes_links and call.entry.group.dimension == 1:
        found.append(f"for {call.entry.group} every link is 1, which hides all faults in the use of links")
    if call.entry.takes_links or (fields and call.entry.execution == "movement"):
        found += _extents(lattice_extents(call.inputs[0]))
    return tuple(dict.fromkeys(found))


def _extents(extents: tuple[int, ...]) -> Iterator[str]:
    named = dict(zip(_DIRECTIONS, extents, strict=True))
    if short := [f"{name} = {extent}" for name, extent in named.items() if extent <= 2]:
        yield f"with the extent {', '.join(short)}, the forward and the backward neighbour are the same site"
    groups = [[name for name in named if named[name] == extent] for extent in dict.fromkeys(extents)]
    if equal := [" = ".join(group) for group in groups if len(group) > 1]:
        yield f"equal extents ({', '.join(equal)}) hide a stride or an extent taken from the wrong direction"


def _is_uniform(field: Values, axis: int, distance: int = 1) -> bool:
    """Say whether the first slice along an axis equals a later one."""
    if field.shape[axis] <= distance:
        return False
    before = [slice(None)] * (axis % field.ndim)
    return in_every_slab(np.array_equal, *(field[(*before, slice(n, n + 1))] for n in (0, distance)))


def _is_unit(matrices: Values) -> bool:
    return in_every_slab(lambda part: np.abs(part - np.eye(part.shape[-1])).max() < _NEAR_UNIT, matrices)


def _is_real_or_imaginary(field: Values) -> bool:
    return is_zero(field.imag) or is_zero(field.real)


def _links(links: Values) -> Iterator[str]:
    uniform = [name for mu, name in enumerate(_DIRECTIONS) if _is_uniform(links, -3 - mu)]
    corner = to_numpy(links[(slice(None), *[slice(3)] * 4)])
    around = [corner[0] @ np.roll(corner[1], -1, -3), corner[1] @ np.roll(corner[0], -1, -4)]
    if unit := [name for name, own in zip(_DIRECTIONS, links, strict=True) if _is_unit(own)]:
        which = "links" if len(unit) == len(_DIRECTIONS) else f"links along {', '.join(unit)}"
        yield f"the {which} are at or near the unit matrix, which hides one that is misplaced, transposed or conjugated"
    elif uniform:
        where = "on every site" if len(uniform) == len(_DIRECTIONS) else f"along {', '.join(uniform)}"
        yield f"the links are the same {where}, which hides a link read from the wrong site"
    elif is_zero(links.imag):
        yield "the links are real, which hides a missing conjugation"
    elif is_zero(links * (1 - np.eye(links.shape[-1]))):
        yield "the links are diagonal, which hides a missing transposition and products in the wrong order"
    elif _is_uniform(links, 0):
        yield "the links are the same in several directions, which hides a link of the wrong direction"
    elif min(links.shape[3:5]) > 1 and np.abs(around[0] - around[1])[:, :, :-1, :-1].max() < _NEAR_UNIT:
        yield "the links are at or near a pure gauge, which hides faults in staples, loops and the clover term"


def _simplicity(name: str, field: Values, kind: ArrayKind, is_real: bool) -> Iterator[str]:
    """Half of a field may be zero, since it may live on one parity."""
    if not (largest := largest_modulus(field)):
        return
    axes = {"colour": -1, "spin": -2, **{name: -3 - mu for mu, name in enumerate(_DIRECTIONS)}}
    axes |= {"s": -7} if kind.has_slices else {}
    census = functools.partial(_census, field.shape, list(axes.values()), largest)
    *counts, spin_products = map(sum, zip(*per_slab(census, field), strict=True))
    share = np.sum(counts[0]) / field.size
    if share < 0.4 or not all(map(np.all, counts)):
        yield (
            f"the input {name} is sparse: it is zero or negligible in {1 - share:.1%} of its elements, so "
            "many sites or components are not tested; use a random field too"
        )
    elif uniform := [label for label, axis in axes.items() if _is_uniform(field, axis) or _repeats(field, axis)]:
        yield f"the input {name} does not vary with {', '.join(uniform)}, which hides a wrong index there"
    elif not is_real and _is_real_or_imaginary(field):
        yield f"the input {name} is real or imaginary, which hides a missing conjugation"
    elif kind.has_spin and _spans_few_spins(spin_products):
        yield f"the input {name} lies in a subspace of spin, which hides the terms whose projector annihilates it"


def _census(shape: tuple[int, ...], axes: list[int], largest: float, region: Region, part: Values) -> list[Values]:
    """Count a slab's elements that are not negligible at each index of each axis, and add up its ψψ† in spin."""
    counted, spans = np.abs(part) > _NEGLIGIBLE * largest, dict(zip(range(-6, -2), region, strict=True))
    counts = [np.zeros(shape[axis], int) for axis in axes]
    for count, axis in zip(counts, axes, strict=True):
        count[spans.get(axis, slice(None))] = np.moveaxis(counted, axis, 0).reshape(part.shape[axis], -1).sum(axis=1)
    rows = np.moveaxis(part, -2, -1).reshape(-1, part.shape[-2]) / largest
    return [*counts, rows.conj().T @ rows]


def _spans_few_spins(products: Any) -> bool:
    weights = np.linalg.eigvalsh(products)
    return bool(weights[0] < _NEGLIGIBLE**2 * weights[-1])


def _repeats(field: Values, axis: int) -> bool:
    """A constant field on one parity is the same at every second site."""
    return axis < -2 and _is_uniform(field, axis, distance=2)


def _operands(fields: dict[str, Values]) -> Iterator[str]:
    for name, field in fields.items():
        if is_zero(field):
            yield f"the input {name} is zero, so the terms that hold it are not tested"
    for (first, a), (second, b) in itertools.combinations(fields.items(), 2):
        if a.shape == b.shape and in_every_slab(np.array_equal, a, b) and not is_zero(a):
            yield f"the inputs {first} and {second} are identical, which hides one being read for the other"


def _parameters(call: Call) -> Iterator[str]:
    for name, parameter in call.entry.parameters.items():
        if not parameter.kind.continuous:
            continue
        is_tried_at_zero = any(value is not None and not np.any(value) for value in call.entry.settings[name].values)
        vanishes = call.params[name] is not None and not np.any(call.params[name])
        if vanishes and not is_tried_at_zero and not is_same(parameter.default, 0):
            yield f"the parameter {name} is zero, so the term that it multiplies is not tested"


def _fifth_dimension(call: Call) -> Iterator[str]:
    height = call.value(Role.WALL_HEIGHT)
    if height is None:
        return
    kinds = call.input_kinds.values()
    slices = [len(field) for field, kind in zip(call.inputs, kinds, strict=True) if kind.has_slices]
    if call.value(Role.SLICES, min(slices, default=0)) <= 2:
        yield "with Ls of 1 or 2, the next and the previous slice are the same"
    if call.value(Role.BLOCK, DIAGONAL) not in (DIAGONAL, DIAGONAL_INVERSE) or call.value(Role.FORM) == OFF_DIAGONAL:
        return
    # A = (4 − m5)(b + cL) + 1 − L.
    b, c = np.asarray(call.value(Role.MOBIUS_B, 1)), np.asarray(call.value(Role.MOBIUS_C, 0))
    diagonal, hop = np.abs((4 - height) * b + 1).min(), np.abs((4 - height) * c - 1).max()
    if hop < _NEAR_UNIT_BLOCK * diagonal:
        yield (
            f"the fifth-dimension block is near the identity (its hop is {hop / diagonal:.2g} of its diagonal), "
            "which hides faults in its inverse; try M5 = 1.4, b = 1.3, c = 1.1"
        )
