"""Copies between a small lattice and a box of sites in a big one.

Extents, offsets and grids are in the order x, y, z, t, and count whole sites even for single-parity fields.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from array_api_compat import device

from refqcd_backends import (
    Array,
    FieldError,
    ParameterError,
    backend_of,
    is_field,
    lattice_extents,
    library_of,
    namespace,
    numpy_dtype,
)

from ..parameters import four_whole_numbers
from .fields import DIRECTIONS
from .parity import check_parity, embed_parity, take_parity

_X_AXIS = -3


def extract_block(
    big: Array,
    extents: Sequence[int],
    offset: Sequence[int],
    *,
    parity: int | None = None,
    five_dimensional: bool = False,
) -> Array:
    """Return small(x) = big(x + offset) on a lattice of `extents`. Fields are `[..., t, z, y, x, i, j]`.

    With `parity`, both fields hold one parity: the result that one, and `big` the other if the sum of the offsets
    is odd. With `five_dimensional`, s counts towards the parity.
    """
    extents, offset = four_whole_numbers("extents", extents, 1), four_whole_numbers("offset", offset, 0)
    _check_fit(extents, offset, _whole_extents(big, parity, five_dimensional), parity)
    block = big[_box(*_stored_box(extents, offset, parity))]
    if parity is not None and offset[0] % 2:
        # The box begins one site early, so the block's sites have the other parity there.
        padded = embed_parity(block, 1 - parity, five_dimensional=five_dimensional)
        block = take_parity(padded[..., 1:-1, :, :], parity, five_dimensional=five_dimensional)
    # A view would keep the big field alive, and change with it.
    return _chunked_like(namespace(block).astype(block, block.dtype, copy=True), big)


def insert_block(
    big: Array, small: Array, offset: Sequence[int], *, parity: int | None = None, five_dimensional: bool = False
) -> Array:
    """Return out(x + offset) = small(x), and out = big elsewhere. Fields are `[..., t, z, y, x, i, j]`.

    With `parity`, both fields hold one parity: `big` that one, and `small` the other if the sum of the offsets is
    odd. With `five_dimensional`, s counts towards the parity.
    """
    extents, offset = _whole_extents(small, parity, five_dimensional), four_whole_numbers("offset", offset, 0)
    _check_fit(extents, offset, _whole_extents(big, parity, five_dimensional), parity)
    check_alike([big, small])
    start, lengths = _stored_box(extents, offset, parity)
    if parity is not None and offset[0] % 2:
        # The box has one more site at each end of x, which keeps what it held.
        within = (parity + sum(offset) - 1) % 2
        old = embed_parity(big[_box(start, lengths)], within, five_dimensional=five_dimensional)
        new = embed_parity(small, 1 - within, five_dimensional=five_dimensional)
        small = take_parity(_paste(old, new, (1, 0, 0, 0)), within, five_dimensional=five_dimensional)
    return backend_of(big).asarray(_paste(big, small, start))


def split_field(field: Array, grid: Sequence[int], *, parity: int | None = None) -> list[Array]:
    """Cut a field into `grid[μ]` equal blocks along each direction. In the list, x runs fastest.

    Give `parity` for a single-parity field. Its blocks need even extents, and so they all have that parity.
    """
    grid, whole = four_whole_numbers("grid", grid, 1), _whole_extents(field, parity, False)
    if any(extent % count for extent, count in zip(whole, grid, strict=True)):
        raise ParameterError(f"the grid {grid} does not divide the lattice {whole} (x, y, z, t) into equal blocks")
    extents = [extent // count for extent, count in zip(whole, grid, strict=True)]
    origins = itertools.product(*(range(0, whole[mu], extents[mu]) for mu in reversed(DIRECTIONS)))
    return [extract_block(field, extents, origin[::-1], parity=parity) for origin in origins]


def join_field(blocks: Iterable[Array], grid: Sequence[int]) -> Array:
    """Put equal blocks, whole or single-parity, together on a `grid`. This undoes `split_field`."""
    grid, blocks = four_whole_numbers("grid", grid, 1), list(blocks)
    if len(blocks) != math.prod(grid):
        raise ParameterError(f"the grid {grid} has {math.prod(grid)} blocks, and {len(blocks)} are given")
    if len(extents := {_whole_extents(block, None, False) for block in blocks}) > 1:
        raise FieldError(f"the blocks must have the same extents, not {' and '.join(map(str, sorted(extents)))}")
    check_alike(blocks)
    return _chunked_like(join_blocks(blocks, grid), blocks[0])


def join_blocks(blocks: list[Array], grid: Sequence[int]) -> Array:
    """Concatenate blocks that are listed with x running fastest. They may differ in their extents."""
    xp, joined = namespace(blocks[0]), blocks
    for mu, count in enumerate(grid):
        rows = (joined[first : first + count] for first in range(0, len(joined), count))
        joined = [xp.concat(row, axis=_X_AXIS - mu) if count > 1 or mu == 0 else row[0] for row in rows]
    return joined[0]


def check_alike(arrays: Sequence[Array], site_axes: int = 4) -> None:
    """Refuse arrays `[..., sites, i, j]` that differ in more than their numbers of sites."""

    def traits(array: Array) -> dict[str, Any]:
        return {
            "backends": backend_of(array).name,
            "devices": device(array),
            "types": numpy_dtype(array),
            "leading axes": tuple(array.shape[: -2 - site_axes]),
            "internal axes": tuple(array.shape[-2:]),
        }

    first = traits(arrays[0])
    for array in arrays[1:]:
        for name, value in traits(array).items():
            if value != first[name]:
                raise FieldError(
                    f"a copy converts nothing, and the fields have different {name}: {first[name]} and {value}"
                )


def _whole_extents(field: Array, parity: int | None, five_dimensional: bool) -> tuple[int, ...]:
    check_parity(parity)
    if not is_field(field) or field.ndim < 6 + five_dimensional:
        axes = "s, t, z, y, x" if five_dimensional else "t, z, y, x"
        raise FieldError(f"a field has the axes [..., {axes}, i, j], not {getattr(field, 'shape', type(field))}")
    x, *others = lattice_extents(field)
    return (x if parity is None else 2 * x, *others)


def _check_fit(extents: tuple[int, ...], offset: tuple[int, ...], whole: tuple[int, ...], parity: int | None) -> None:
    for name, extent, start, limit in zip("xyzt", extents, offset, whole, strict=True):
        if start + extent > limit:
            raise FieldError(
                f"a block of {extents} at {offset} does not fit in the lattice {whole}: along {name}, "
                f"{start} + {extent} > {limit}. Copies do not wrap around"
            )
    if parity is not None and any(extent % 2 for extent in (*extents, *whole)):
        raise FieldError(f"single-parity fields need even extents; the block has {extents}, and the lattice {whole}")


def _stored_box(extents: Sequence[int], offset: Sequence[int], parity: int | None) -> tuple[Sequence[int], ...]:
    """Return the start and the lengths of the array entries that hold a block. Halved x rounds outwards."""
    if parity is None:
        return offset, extents
    return (offset[0] // 2, *offset[1:]), (extents[0] // 2 + offset[0] % 2, *extents[1:])


def _box(start: Sequence[int], lengths: Sequence[int]) -> tuple[Any, ...]:
    spans = [slice(first, first + length) for first, length in zip(start, lengths, strict=True)]
    return (..., *reversed(spans), slice(None), slice(None))


def _paste(big: Array, small: Array, start: Sequence[int]) -> Array:
    """Return `big` with a box replaced."""
    if library_of(big) != "dask":
        return _surround(big, small, start, DIRECTIONS[-1])
    # Concatenation would cut up all of the big field's chunks. Give each its share of the box instead, if any.
    shares = list(big.chunks)
    for mu, length in enumerate(lattice_extents(small)):
        edges = np.cumsum([0, *big.chunks[_X_AXIS - mu]]) - start[mu]
        shares[_X_AXIS - mu] = tuple(np.diff(edges.clip(0, length)).tolist())
    pieces = small.rechunk(tuple(shares), method="tasks")
    return big.map_blocks(_paste_in_chunk, pieces, start=tuple(start), chunks=big.chunks, meta=big._meta)


def _paste_in_chunk(chunk: Array, piece: Array, start: Sequence[int], block_info: Any) -> Array:
    origin = [block_info[0]["array-location"][_X_AXIS - mu][0] for mu in DIRECTIONS]
    return _paste(chunk, piece, np.subtract(start, origin).clip(0).tolist()) if piece.size else chunk


def _surround(big: Array, small: Array, start: Sequence[int], mu: int) -> Array:
    """Keep what lies before and after the box along each axis up to `mu`. JAX's arrays cannot be written to."""
    if mu < 0:
        return small

    def slab(begin: int, end: int) -> Array:
        return big[(..., slice(begin, end), *[slice(None)] * (2 + mu))]

    begin, end, extent = start[mu], start[mu] + lattice_extents(small)[mu], lattice_extents(big)[mu]
    before, after = [slab(0, begin)] if begin else [], [slab(end, extent)] if end < extent else []
    return namespace(big).concat(
        [*before, _surround(slab(begin, end), small, start, mu - 1), *after], axis=_X_AXIS - mu
    )


def _chunked_like(field: Array, model: Array) -> Array:
    """Put a field in the backend's memory order and, on Dask, in chunks as long as the longest of `model`."""
    backend = backend_of(model)
    if backend.chunks is not None:
        backend = replace(backend, chunks=[int(np.max(np.asarray(lengths))) for lengths in backend.chunks])
    return backend.asarray(field)
