"""A lattice cut into equal blocks, each of which is one site of a coarse lattice. Blocks run x, y, z, t."""

import functools
from collections.abc import Sequence

from refqcd_backends import Array, FieldError, ParameterError, lattice_extents, map_boxes, namespace

from ..lattice.fields import epsilon_of
from ..parameters import four_whole_numbers

_COARSE_AXES, _WITHIN_BLOCK = (-10, -8, -6, -4), (-9, -7, -5, -3)
"""The axes of a field that `_split` has cut up."""
_FRONT = (0, 1, 2, 3)
_LOST_IN_ROUNDING = 64
"""What is left of a vector, in units of ε times its norm, if it is a combination of those before it."""


def coarse_extents(extents: Sequence[int], block: Sequence[int]) -> tuple[int, ...]:
    """Count the blocks along each direction, and refuse a block that does not divide the lattice."""
    block = four_whole_numbers("the block", block, 1)
    for axis, extent, length in zip("xyzt", extents, block, strict=True):
        if extent % length:
            raise ParameterError(
                f"the block {block} does not divide the lattice {tuple(extents)} (x, y, z, t): along {axis}, "
                f"{extent} is no multiple of {length}"
            )
    return tuple(extent // length for extent, length in zip(extents, block, strict=True))


def _split(field: Array, block: Sequence[int]) -> Array:
    """Make two axes of each lattice axis: which block, and where in it."""
    pairs = zip(coarse_extents(lattice_extents(field), block)[::-1], block[::-1], strict=True)
    return namespace(field).reshape(field, (*field.shape[:-6], *sum(pairs, ()), *field.shape[-2:]))


def block_sums(field: Array, block: Sequence[int]) -> Array:
    """Return the field on the coarse lattice that holds the sum over each block."""
    return map_boxes(functools.partial(_sums, block), field, box=block)


def _sums(block: Sequence[int], field: Array) -> Array:
    return namespace(field).sum(_split(field, block), axis=_WITHIN_BLOCK)


def spread(coarse: Array, block: Sequence[int]) -> Array:
    """Give all sites of each block the value of its coarse site. This is the adjoint of `block_sums`."""
    return map_boxes(functools.partial(_spread, block), coarse, becomes=block)


def _spread(block: Sequence[int], field: Array) -> Array:
    for mu, length in enumerate(block):
        field = namespace(field).repeat(field, length, axis=-3 - mu)
    return field


def gram_schmidt(vectors: Array, block: Sequence[int]) -> Array:
    """Make the fields along the first axis orthonormal on each block, in their order.

    That is the Q of a QR decomposition whose R has a positive diagonal. The array library's own is used, since
    Householder's reflections stay orthogonal however nearly parallel the vectors are.
    """
    return map_boxes(functools.partial(_gram_schmidt, block), vectors, box=block, becomes=block)


def _by_block(vectors: Array, block: Sequence[int]) -> Array:
    """Move the axes that count blocks to the front, before the one that counts the vectors."""
    return namespace(vectors).moveaxis(_split(vectors, block), _COARSE_AXES, _FRONT)


def block_matrices(vectors: Array, block: Sequence[int]) -> Array:
    """Return `[T, Z, Y, X, row, column]`, with a row for each number on a block and a column for each vector."""
    xp, by_block = namespace(vectors), _by_block(vectors, block)
    return xp.matrix_transpose(xp.reshape(by_block, (*by_block.shape[:5], -1)))


def _gram_schmidt(block: Sequence[int], vectors: Array) -> Array:
    xp, count, columns = namespace(vectors), vectors.shape[0], block_matrices(vectors, block)
    if count > columns.shape[-2]:
        raise ParameterError(
            f"a block of {tuple(block)} has {columns.shape[-2]} components, too few for {count} orthonormal vectors"
        )
    q, r = xp.linalg.qr(columns)
    pivots, norms = xp.linalg.diagonal(r), xp.sqrt(xp.sum(xp.abs(columns) ** 2, axis=-2))
    if not xp.all(xp.abs(pivots) > _LOST_IN_ROUNDING * epsilon_of(vectors) * norms):
        raise FieldError("on some block the vectors, or their chiral halves, are linearly dependent or not finite")
    rows = xp.matrix_transpose(q) * (pivots / xp.abs(pivots))[..., None]
    by_block = xp.reshape(rows, _by_block(vectors, block).shape)
    return xp.reshape(xp.moveaxis(by_block, _FRONT, _COARSE_AXES), vectors.shape)
