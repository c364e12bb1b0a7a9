"""How a kernel declares its inputs, and seeded fields that expose faults."""

import functools
import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from refqcd_backends import BACKENDS, Array, Backend, Region, is_lazy, map_slabs

from ..algebra.colour import traceless_antihermitian
from ..algebra.representations import represent
from ..gauge.fields import random_gauge_transformation, random_links, transform_links, unit_links
from ..lattice.fields import gaussian_field
from ..lattice.groups import SU3, Group
from ..lattice.kinds import (
    ALGEBRA_FIELD,
    ANY_FIELD,
    CLOVER_TERM,
    COLOUR_VECTOR,
    LINKS,
    PHASED_LINKS,
    PREPARED_LINKS,
    SPINOR,
    SPINOR5,
    ArrayKind,
)
from ..lattice.random_words import random_words


class Lattice(NamedTuple):
    """Extents (x, y, z, t), Ls, and the group with the fermions' representation.

    The default extents all differ, which exposes mixed-up directions. All exceed 2, so that forward and backward
    neighbours differ, and x/2 is odd.
    """

    extents: tuple[int, ...] = (6, 4, 10, 8)
    ls: int = 4
    group: Group = SU3


Links: TypeAlias = Annotated[Array, LINKS]
Momenta: TypeAlias = Annotated[Array, ALGEBRA_FIELD]
PreparedLinks: TypeAlias = Annotated[Array, PREPARED_LINKS]
PhasedLinks: TypeAlias = Annotated[Array, PHASED_LINKS]
CloverBlocks: TypeAlias = Annotated[Array, CLOVER_TERM]
Spinor: TypeAlias = Annotated[Array, SPINOR]
Spinor5: TypeAlias = Annotated[Array, SPINOR5]
ColourVector: TypeAlias = Annotated[Array, COLOUR_VECTOR]
AnyField: TypeAlias = Annotated[Array, ANY_FIELD]

ROUGH = "rough"
LINK_TYPES = (ROUGH, "smooth", "free")
"""Rough links expose slips in a formula. Smooth and free ones expose cancellation, series and divisions by zero."""
_ROUGHNESS = {ROUGH: 0.6, "smooth": 0.02}


def _shared(field: Array) -> Array:
    if is_lazy(field):
        return field
    array = np.asarray(field)
    array.flags.writeable = False
    return array


def _unit_noise(kind: ArrayKind, lattice: Lattice, seed: int, holder: Backend) -> Array:
    """Draw matrices of Frobenius norm 1, which bounds their singular values."""
    noise = gaussian_field(kind.shape(*lattice), seed, "double", holder)
    return map_slabs(lambda _, part: part / np.linalg.norm(part, axis=(-2, -1), keepdims=True), noise)


def _random_links(lattice: Lattice, seed: int, links: str, holder: Backend) -> Array:
    """A Gaussian matrix's eigenvalues grow as √N. That is divided out, so that links are as rough in every group."""
    colours = lattice.group.colours
    roughness = _ROUGHNESS[links] * math.sqrt(SU3.colours / colours)
    return random_links(lattice.extents, seed=seed, roughness=roughness, colours=colours, backend=holder)


def _prepared_links(lattice: Lattice, seed: int, holder: Backend) -> Array:
    """Like fat links with their signs, they are far from unitary, so no row follows from the others."""

    def with_signs(region: Region, part: Array) -> Array:
        return (2.0 * (random_words(seed, (4, *lattice.extents[::-1], 1, 1), region, np.uint32) >> 31) - 1) * part

    rough = represent(_random_links(lattice, seed, ROUGH, holder), lattice.group.representation)
    noise = _unit_noise(PREPARED_LINKS, lattice, seed, holder)
    return map_slabs(with_signs, 0.6 * rough + 0.4 * (noise.real if lattice.group.is_real else noise))


def _clover_blocks(lattice: Lattice, seed: int, holder: Backend) -> Array:
    """The eigenvalues lie between 2 and 8. No element follows from others, as none does in an inverse."""
    noise = _unit_noise(CLOVER_TERM, lattice, seed, holder)
    return map_slabs(lambda _, part: 5 * np.eye(part.shape[-1]) + 1.5 * (part + part.conj().mT), noise)


def _algebra_field(lattice: Lattice, seed: int, holder: Backend) -> Array:
    noise = gaussian_field(ALGEBRA_FIELD.shape(*lattice), seed, "double", holder)
    return map_slabs(lambda _, part: traceless_antihermitian(part), noise)


_PREPARED = {
    ALGEBRA_FIELD: _algebra_field,
    PREPARED_LINKS: _prepared_links,
    PHASED_LINKS: _prepared_links,
    CLOVER_TERM: _clover_blocks,
}


@functools.lru_cache(maxsize=32)
def seeded_input(
    kind: ArrayKind, lattice: Lattice, seed: int, links: str = ROUGH, holder: Backend = BACKENDS["numpy"]
) -> Array:
    """Draw a field in double precision. It is shared, and so it is read-only."""
    if kind in _PREPARED:
        return _shared(_PREPARED[kind](lattice, seed, holder))
    if kind != LINKS:
        return _shared(gaussian_field(kind.shape(*lattice), seed, "double", holder))
    extents, colours = lattice.extents, lattice.group.colours
    if links not in _ROUGHNESS:
        return _shared(unit_links(extents, colours=colours, backend=holder))
    field = _random_links(lattice, seed, links, holder)
    if links != ROUGH:  # Flowed links are smooth up to a gauge transformation only.
        field = transform_links(
            random_gauge_transformation(extents, seed=seed + 1, colours=colours, backend=holder), field
        )
    return _shared(field)


@functools.lru_cache(maxsize=32)
def seeded_operand(kind: ArrayKind, lattice: Lattice, seed: int, number: int, holder: Backend) -> Array:
    """Draw one of several operands of a reduction, so that no sum of their products is small beside its terms.

    They have a part in common, each with another size and phase. Half of that part is the same on every site, which
    keeps a product large even with a gamma matrix between its factors.
    """
    varying = seeded_input(kind, lattice, seed + 7, ROUGH, holder)
    common = varying + varying[..., :1, :1, :1, :1, :, :]
    weight = (0.6 + 0.07 * number) * np.exp(1j * _OPERAND_PHASES[number])
    return _shared(weight * common + 0.5 * seeded_input(kind, lattice, seed + number, ROUGH, holder))


_OPERAND_PHASES = (0.0, 0.75, 1.95, -0.45, 2.6)
"""No two differ by nearly a multiple of π/2, so that each product has a real and an imaginary part."""
