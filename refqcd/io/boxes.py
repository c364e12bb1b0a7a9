"""Boxes of arrays: read from a file, written to one, or gathered across periodic boundaries."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .errors import FileFormatError

Box: TypeAlias = tuple[slice, ...]
"""Slices with explicit starts and stops."""
Host: TypeAlias = np.ndarray[Any, Any]
Fetch: TypeAlias = Callable[[Box], Host]
"""Returns the part `[..., t, z, y, x, i, j]` of a field for a box along t, z, y and x."""


def whole(shape: Sequence[int]) -> Box:
    """Return the box that holds everything."""
    return tuple(slice(0, length) for length in shape)


def lengths(box: Box) -> tuple[int, ...]:
    """Return the shape of a box."""
    return tuple(span.stop - span.start for span in box)


def sites_in(box: Box) -> tuple[Any, ...]:
    """Return the index that takes a box of sites out of a field."""
    return (..., *box, slice(None), slice(None))


@dataclass(frozen=True)
class FileArray:
    """A C-ordered array at some offset in a file. A box runs over its first axes, and takes the others whole.

    The file is not mapped, since mapped pages count as the process's memory. Any number of threads and
    processes may read, or write boxes that do not overlap.
    """

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def read(self, box: Box) -> Host:
        """Read a box, in the file's byte order."""
        values = np.empty((*lengths(box), *self.shape[len(box) :]), self.dtype)
        with self.path.open("rb") as file:
            for position, run in self._runs(box, values):
                file.seek(position)
                if file.readinto(run) != len(run):
                    raise FileFormatError(f"{self.path} was truncated while it was being read")
        return values

    def write(self, box: Box, values: Host) -> Host:
        """Write a box into the existing file, and return its values as they are stored."""
        stored = np.ascontiguousarray(values, self.dtype)
        with self.path.open("r+b") as file:
            for position, run in self._runs(box, stored):
                file.seek(position)
                file.write(run)
        return stored

    def _runs(self, box: Box, values: Host) -> Iterator[tuple[int, memoryview]]:
        """Pair each stretch of the box that is contiguous in the file with its bytes in `values`."""
        last_cut = max((axis for axis, length in enumerate(lengths(box)) if length < self.shape[axis]), default=0)
        corners = (*np.ogrid[box[:last_cut]], box[last_cut].start) if last_cut else (box[0].start,)
        starts = np.ravel(np.ravel_multi_index(corners, self.shape[: last_cut + 1])).tolist()
        stride = math.prod(self.shape[last_cut + 1 :]) * self.dtype.itemsize
        for start, run in zip(starts, values.reshape(len(starts), -1).view(np.uint8), strict=True):
            yield self.offset + start * stride, run.data


def grown(box: Box, periods: Sequence[int], *, before: int = 0, after: int = 0) -> Box:
    """Add a halo along the axes that the box cuts. Along the others it wraps around by itself."""
    return tuple(
        span if length == period else slice(span.start - before, span.stop + after)
        for span, length, period in zip(box, lengths(box), periods, strict=True)
    )


def periodic_pieces(box: Box, periods: Sequence[int]) -> Iterator[tuple[Box, Box]]:
    """Split a box that crosses boundaries. Yield each piece's place in the lattice and its place in the box."""

    def along(span: slice, period: int) -> Iterator[tuple[slice, slice]]:
        for origin in range(span.start // period * period, span.stop, period):
            start, stop = max(span.start, origin), min(span.stop, origin + period)
            yield slice(start - origin, stop - origin), slice(start - span.start, stop - span.start)

    for spans in itertools.product(*map(along, box, periods)):
        source, target = zip(*spans, strict=True)
        yield source, target


def gather(fetch: Fetch, shape: tuple[int, ...], box: Box, dtype: Any) -> Host:
    """Collect a box of sites, which may cross the boundaries, from a field of `shape`."""
    block = np.empty((*shape[:-6], *lengths(box), *shape[-2:]), dtype)
    for source, target in periodic_pieces(box, shape[-6:-2]):
        block[sites_in(target)] = fetch(source)
    return block
