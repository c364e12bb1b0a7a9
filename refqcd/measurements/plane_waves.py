"""Plane waves, and sums over slices at a definite momentum. A momentum n stands for p_μ = 2π n_μ/L_μ."""

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import Array, ParameterError, Region, backend_of, lattice_extents, namespace

from ..lattice.boundary import weight_sites
from ..parameters import four_whole_numbers, whole_number

Momenta: TypeAlias = Sequence[Sequence[int]]
"""Each has whole numbers for x, y and z, and perhaps for t."""
AT_REST = ((0, 0, 0),)
ORIGIN = (0, 0, 0, 0)
TIME = 3
WHOLE_WAVE = (0, 0, 0, 0)
_PARTS = {0: lambda wave: wave, 1: np.real, -1: lambda wave: 1j * np.imag(wave)}


def four_momentum(momentum: Sequence[int]) -> tuple[int, ...]:
    """Check a momentum, and give one that is spatial a zero for t."""
    if np.shape(momentum) not in ((3,), (4,)) or np.any(np.mod(momentum, 1)):
        raise ParameterError(f"a momentum is whole numbers for x, y and z, and perhaps t, not {momentum!r}")
    return (*map(int, momentum), 0)[:4]


def wave_on(
    extents: Sequence[int],
    momentum: Sequence[int],
    region: Region,
    origin: Sequence[int] = ORIGIN,
    symmetry: Sequence[int] = WHOLE_WAVE,
) -> np.ndarray[Any, Any]:
    """Return exp(ip·(x − origin)) on a box of sites, as `[t, z, y, x, 1, 1]`.

    Along a direction whose `symmetry` is 1 or −1 only the even or the odd part is kept: a cosine, or i times a sine.
    """
    along = zip(np.ogrid[region][::-1], origin, momentum, extents, symmetry, strict=True)
    turns = ((n % size * (x - x0) % size / size, part) for x, x0, n, size, part in along)
    factors = (_PARTS[part](np.exp(2j * np.pi * turn)) for turn, part in turns)
    return np.asarray(math.prod(factors), complex)[..., None, None]


def project(
    field: Array,
    momenta: Momenta = AT_REST,
    *,
    origin: Sequence[int] = ORIGIN,
    along: int = TIME,
    symmetries: Momenta | None = None,
) -> Array:
    """Return Σ exp(−ip·(x − origin)) field(x) over each slice, as `[momentum, ..., slice, i, j]` in double precision.

    The slices are counted `along` a direction, from 0 and not from the origin. `symmetries` has the `symmetry` of
    `wave_on` for each momentum.
    """
    origin, along = four_whole_numbers("the origin", origin), whole_number("the direction of the slices", along, 0, 3)
    symmetries = [WHOLE_WAVE] * len(momenta) if symmetries is None else symmetries
    if not len(momenta):
        raise ParameterError("give at least one momentum")
    if np.shape(symmetries) != (len(momenta), 4) or not np.isin(symmetries, list(_PARTS)).all():
        raise ParameterError(f"each of the {len(momenta)} momenta needs four symmetries 0, 1 or -1, not {symmetries}")
    xp, backend, shape = namespace(field), backend_of(field), (*field.shape[-6:-2], 1, 1)
    across = tuple(field.ndim - 3 - mu for mu in range(4) if mu != along)

    def at(momentum: Sequence[int], symmetry: Sequence[int]) -> Array:
        backwards = [-n for n in four_momentum(momentum)]
        fill = functools.partial(wave_on, lattice_extents(field), backwards, origin=origin, symmetry=symmetry)
        return xp.sum(weight_sites(backend.generate(fill, shape, np.complex128), field), axis=across)

    return xp.stack([at(*own) for own in zip(momenta, symmetries, strict=True)])
