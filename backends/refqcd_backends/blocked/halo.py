"""Which pieces of which chunks make up a padded block."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..arrays import Array
from ..errors import FieldError
from ..memory import empty_fast, lanes_of
from .chunks import Cuts, Place
from .cluster import chunk_task

Span = tuple[int, int]

_MOST_SITES_PAST_ONE_TURN = 256
"""A halo may wrap around a small lattice several times."""


class Piece(NamedTuple):
    """A box of sites to copy from a chunk into a padded block. Spans run over t, z, y and x."""

    chunk: Place
    source: tuple[Span, ...]
    target: tuple[Span, ...]


def halo_depths(cuts: Cuts, offsets: frozenset[tuple[int, ...]]) -> tuple[int, ...]:
    """Return the padding that the offsets need. An axis that is not cut wraps within the block."""
    depths = tuple(
        max((abs(offset[axis]) for offset in offsets), default=0) if len(cut) > 1 else 0
        for axis, cut in enumerate(cuts)
    )
    for name, depth, extent in zip("tzyx", depths, map(sum, cuts), strict=True):
        if depth > extent + _MOST_SITES_PAST_ONE_TURN:
            raise FieldError(
                f"a kernel reaches {depth} sites along {name}, where the lattice has {extent}, and a halo that deep "
                f"would fill the memory; take the steps modulo the extent, or do not cut {name} into chunks"
            )
    return depths


@functools.lru_cache(maxsize=4096)
def pieces(cuts: Cuts, place: Place, halo: tuple[int, ...], offsets: frozenset[tuple[int, ...]]) -> list[Piece]:
    """List the chunk itself, and then those faces, edges and corners around it that the offsets reach, by chunk."""
    depths: dict[tuple[int, ...], list[int]] = {(0, 0, 0, 0): [0, 0, 0, 0]}
    for offset in sorted(offsets):
        sides = [
            sorted({0, (step > 0) - (step < 0)} if depth else {0}) for step, depth in zip(offset, halo, strict=True)
        ]
        for side in itertools.product(*sides):
            depths[side] = list(map(max, depths.get(side, [0] * 4), map(abs, offset)))
    found = []
    for side, depth in depths.items():
        for runs in itertools.product(*map(_runs, cuts, place, halo, side, depth)):
            chunk, source, target = zip(*runs, strict=True)
            found.append(Piece(chunk, source, target))
    return [found[0], *sorted(found[1:])]


def _runs(cut: tuple[int, ...], chunk: int, halo: int, side: int, depth: int) -> Iterator[tuple[int, Span, Span]]:
    """Along one axis, walk away from a chunk until `depth` sites are found, through as many chunks as it takes."""
    own = cut[chunk]
    if side == 0:
        yield chunk, (0, own), (halo, halo + own)
    done = 0
    while side != 0 and done < depth:
        chunk = (chunk + side) % len(cut)
        count = min(cut[chunk], depth - done)
        source = 0 if side > 0 else cut[chunk] - count
        target = halo + own + done if side > 0 else halo - done - count
        yield chunk, (source, source + count), (target, target + count)
        done += count


def _box(spans: Sequence[Span]) -> tuple[object, ...]:
    return (..., *itertools.starmap(slice, spans), slice(None), slice(None))


@chunk_task
def cut_out(boxes: Sequence[Sequence[Span]], chunk: Array) -> list[Array]:
    """Copy pieces out of their chunk, so that they alone travel to another worker."""
    return [chunk[_box(spans)].copy(order="K") for spans in boxes]


def pad(parts: Sequence[Array], targets: Sequence[Sequence[Span]], halo: Sequence[int], clear: bool) -> Array:
    """Assemble a padded block from its chunk, which comes first, and the pieces around it."""
    chunk = parts[0]
    if not any(halo):
        return chunk
    lattice = (extent + 2 * depth for extent, depth in zip(chunk.shape[-6:-2], halo, strict=True))
    block = empty_fast((*chunk.shape[:-6], *lattice, *chunk.shape[-2:]), chunk, lanes_of(chunk))
    if clear:
        block[...] = 0
    for part, target in zip(parts, targets, strict=True):
        block[_box(target)] = part
    return block
