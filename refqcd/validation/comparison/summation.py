"""What adding a sum's terms one by one may lose. The terms may be lazy, and are then gone through in pieces."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import Array, field_memory, is_lazy, persist, set_aside, to_numpy

from .precisions import PRECISIONS

_Piece: TypeAlias = np.ndarray[Any, Any]
_PREFACTORS = 2 ** (np.arange(6) / 6)
"""A code may add the terms before or after it normalises them, which changes how each is rounded."""
_SUMMATION_MARGIN = 1.5
_MEMORY_PER_SORTED_TERM = 128
_SAMPLES_PER_RANGE = 64


def one_by_one_tolerance(terms: Array, precision: str) -> float:
    """Return what adding these terms one by one may lose, relative to the sum of their absolute values.

    That is the least accurate way. Its errors are not random once the sum is so large that small terms vanish in
    it, or that similar terms are all rounded the same way. So the terms are added here one by one: as they are,
    and each split in two, as a code does that adds real and imaginary parts separately; and then the largest first,
    which is the worst for the small ones.
    """
    (sizes,) = persist(np.abs(terms).ravel())
    if not (total := float(sizes.sum())):
        return 0.0

    def whole() -> Iterator[_Piece]:
        for piece in sizes.blocks if is_lazy(sizes) else [sizes]:
            yield to_numpy(piece) * (sizes.size / total)

    def split() -> Iterator[_Piece]:
        generator = np.random.default_rng(0)
        for piece in whole():
            share = np.cos(generator.uniform(0, np.pi, piece.size)) ** 2
            yield np.stack([piece * share, piece * (1 - share)], axis=-1).ravel()

    ranges = math.ceil(2 * sizes.size * _MEMORY_PER_SORTED_TERM / field_memory()) if is_lazy(sizes) else 1
    orders = (whole(), split(), _largest_first(split, 2 * sizes.size, ranges))
    sums = [_added_one_by_one(order, PRECISIONS[precision].accumulator) for order in orders]
    return _SUMMATION_MARGIN * float(np.abs(np.divide(sums, math.fsum(piece.sum() for piece in whole())) - 1).max())


def _added_one_by_one(pieces: Iterable[_Piece], accumulator: type[np.floating]) -> _Piece:
    """Return the sum as it comes out with each of the prefactors."""
    sums = np.zeros(len(_PREFACTORS), accumulator)
    for piece in pieces:
        for number, factor in enumerate(_PREFACTORS if piece.size else ()):
            terms = (factor * piece).astype(accumulator)
            terms[0] += sums[number]
            sums[number] = np.cumsum(terms)[-1]
    return np.asarray(sums / _PREFACTORS)


def _largest_first(pieces: Callable[[], Iterable[_Piece]], count: int, ranges: int) -> Iterator[_Piece]:
    """Sort the positive terms. They are dealt into ranges that hold about equally many, and each is sorted alone."""
    step = max(1, count // (ranges * _SAMPLES_PER_RANGE))
    sample = np.concatenate([piece[piece > 0][::step].copy() for piece in pieces()]) if ranges > 1 else np.zeros(1)
    edges = np.quantile(sample, np.arange(ranges) / ranges) * (np.arange(ranges) > 0)
    dealt = []
    for piece in map(np.sort, pieces()):
        _, *parts = np.split(piece, np.searchsorted(piece, edges, side="right"))
        dealt.append([set_aside(part.copy()) for part in parts])
    for number in reversed(range(ranges)):
        yield np.sort(np.concatenate([parts[number]() for parts in dealt]))[::-1]
