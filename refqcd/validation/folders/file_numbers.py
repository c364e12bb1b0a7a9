"""The numbers of one array in a file, of which any may be read or written without the rest."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from refqcd_backends import RefqcdError

from ...conventions.arrangement import HostArray, Shape
from ...files import replacing, temporary_beside
from ...io.npy_header import npy_header_bytes

_WINDOW_BYTES = 1 << 26
"""The most of a file that is mapped at once. Mapped pages count as the process's memory."""
_PIECE_BYTES = 1 << 24


class CaseFolderError(RefqcdError):
    """A case folder, its manifest or one of its arrays cannot be used."""


@dataclass(frozen=True)
class FileNumbers:
    """An array at some offset in a file. Its reals, in C's order, are indexed by arrays of their offsets.

    Threads may read, or write different numbers, at the same time.
    """

    path: Path
    offset: int
    shape: Shape
    stored_type: np.dtype[Any]
    """With the file's byte order."""
    fortran_order: bool = False
    owner: Any = field(default=None, compare=False, repr=False)
    """What removes the file, if it is a temporary one, once nothing refers to it."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.stored_type.newbyteorder("=")

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def real_type(self) -> np.dtype[Any]:
        return np.empty(0, self.dtype).real.dtype

    @property
    def real_shape(self) -> Shape:
        """The shape with a last axis for the real and the imaginary part, if there are both."""
        return (*self.shape, 2) if self.dtype.kind == "c" else self.shape

    def __getitem__(self, offsets: HostArray) -> HostArray:
        values = np.empty(offsets.size, self.real_type)
        for window, inside, places in self._windows(offsets, writing=False):
            values[places] = window[inside]
        return values.reshape(offsets.shape)

    def __setitem__(self, offsets: HostArray, values: HostArray) -> None:
        values = values.ravel()
        for window, inside, places in self._windows(offsets, writing=True):
            window[inside] = values[places]

    def whole(self) -> HostArray:
        """Read all numbers, in this machine's byte order."""
        values = np.fromfile(self.path, self.stored_type, math.prod(self.shape), offset=self.offset)
        return values.astype(self.dtype, copy=False).reshape(self.shape, order="F" if self.fortran_order else "C")

    def pieces(self) -> Iterator[HostArray]:
        """Read all numbers in the order of the file, a few at a time."""
        count, step = math.prod(self.shape), _PIECE_BYTES // self.dtype.itemsize
        for first in range(0, count, step):
            start = self.offset + first * self.dtype.itemsize
            yield np.fromfile(self.path, self.stored_type, min(step, count - first), offset=start).astype(self.dtype)

    def _windows(self, offsets: HostArray, *, writing: bool) -> Iterator[tuple[HostArray, HostArray, Any]]:
        """Map one stretch of the file after another. Yield each, the offsets in it, and which of all these are."""
        offsets, real = offsets.ravel(), self.real_type.newbyteorder(self.stored_type.byteorder)
        if self.fortran_order:
            parts = self.dtype.itemsize // real.itemsize
            index = np.unravel_index(offsets // parts, self.shape)
            offsets = np.ravel_multi_index(index, self.shape, order="F") * parts + offsets % parts
        for places in _close_together(offsets, _WINDOW_BYTES // real.itemsize) if offsets.size else ():
            own = offsets[places]
            first, last = int(own.min()), int(own.max())
            start = self.offset + first * real.itemsize
            if self.path.stat().st_size < self.offset + self.nbytes:
                raise CaseFolderError(f"{self.path} was cut short while it was in use")
            window = np.memmap(self.path, real, "r+" if writing else "r", start, last + 1 - first)
            yield np.asarray(window), own - first, places


def _close_together(offsets: HostArray, span: int) -> list[Any]:
    """Group the places in an array of offsets, so that those of a group are less than `span` apart."""
    first, last = offsets.min(), offsets.max()
    if last - first < span:
        return [slice(None)]
    groups = ((offsets - first) // span).astype(np.min_scalar_type((last - first) // span))
    ends = np.cumsum(np.bincount(groups))
    return [places for places in np.split(np.argsort(groups, stable=True), ends[:-1]) if places.size]


@contextmanager
def creating(
    path: Path, shape: Shape, dtype: np.dtype[Any], byte_order: str, *, is_draft: bool = False
) -> Iterator[FileNumbers]:
    """Make a .npy file of zeros, or a raw one if the path has another suffix.

    It gets its name if the block ends well, unless it is a draft.
    """
    is_npy = path.suffix == ".npy"
    header = npy_header_bytes(shape, dtype) if is_npy else b""
    stored_type = dtype if is_npy else dtype.newbyteorder("<" if byte_order == "little" else ">")
    with (temporary_beside if is_draft else replacing)(path) as temporary:
        numbers = FileNumbers(temporary.absolute(), len(header), shape, stored_type)
        with temporary.open("wb", buffering=0) as file:
            file.write(header)
            file.truncate(len(header) + numbers.nbytes)
            # A full disk must be an error now. Later, in a mapped page, it would end the process.
            if numbers.nbytes and hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), len(header), numbers.nbytes)
        yield numbers
