"""How a field's numbers lie in a file."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from refqcd_backends import FieldError

from . import checksums
from .boxes import Box, Fetch, FileArray, Host
from .checksums import Checksum, Sums

_MATRICES_IN_CACHE = 4096
_THIRD_ROW_TOLERANCE = 1e-4
"""Well above the rounding of links that were kept in single precision."""


@dataclass(frozen=True)
class Payload(ABC):
    """A field of `shape` `[..., t, z, y, x, i, j]`, stored as `dtype` from `offset` on. Boxes are of sites."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    checksum: Checksum = checksums.NONE
    two_rows: bool = False
    """Whether the third row of each SU(3) matrix is left out."""

    second_axis: ClassVar[int] = 1
    """Which of the axes t, z, y, x varies slowest after t."""
    writes_neighbours: ClassVar[bool] = False
    """Whether `write` fetches sites beyond its box."""

    @property
    def lattice(self) -> tuple[int, ...]:
        """The extents along t, z, y and x."""
        return self.shape[-6:-2]

    @property
    def extents(self) -> tuple[int, ...]:
        """The extents along x, y, z and t."""
        return self.lattice[::-1]

    @property
    def bits(self) -> int:
        """The size of a stored real number."""
        return 4 * self.dtype.itemsize

    @property
    def precision(self) -> str:
        return "single" if self.bits == 32 else "double"

    @property
    def byte_order(self) -> str:
        return "big" if self.dtype.str.startswith(">") else "little"

    @property
    def rows(self) -> int:
        return 2 if self.two_rows else self.shape[-2]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape[:-2]) * self.rows * self.shape[-1] * self.dtype.itemsize

    def _array(self, shape: tuple[int, ...]) -> FileArray:
        return FileArray(self.path, self.offset, shape, self.dtype)

    @abstractmethod
    def read(self, box: Box) -> Host:
        """Return the field's values in a box, with any strides and in any complex type."""

    @abstractmethod
    def write(self, box: Box, fetch: Fetch) -> Sums:
        """Store a box of the field that `fetch` reads, and return its share of the checksum."""

    def sums(self, box: Box) -> Sums:
        """Return a box's share of the checksum."""
        return ()


class SiteMajor(Payload):
    """The order `[t, z, y, x, ..., i, j]` of ILDG, SciDAC, NERSC and MILC."""

    @property
    def _sites(self) -> FileArray:
        return self._array((*self.lattice, *self.shape[:-6], self.rows, self.shape[-1]))

    def read(self, box: Box) -> Host:
        values = self._sites.read(box)
        return np.moveaxis(_with_third_row(values) if self.two_rows else values, range(4), range(-6, -2))

    def write(self, box: Box, fetch: Fetch) -> Sums:
        values = np.moveaxis(fetch(box), range(-6, -2), range(4))
        if self.two_rows:
            _check_third_row(values)
        return self._sums_of(self._sites.write(box, values[..., : self.rows, :]), box)

    def sums(self, box: Box) -> Sums:
        return self._sums_of(self._sites.read(box), box)

    def _sums_of(self, stored: Host, box: Box) -> Sums:
        ranks = np.ravel(np.ravel_multi_index(tuple(np.ogrid[box]), self.lattice))
        return self.checksum.of_sites(stored.reshape(len(ranks), -1), ranks)


def _with_third_row(rows: Host) -> Host:
    """Complete SU(3) matrices, in double precision, with the conjugate of the cross product of their rows."""
    full = np.empty((*rows.shape[:-2], 3, 3), np.complex128)
    full[..., :2, :] = rows
    matrices = full.reshape(-1, 3, 3)
    for start in range(0, len(matrices), _MATRICES_IN_CACHE):
        first, second, third = matrices[start : start + _MATRICES_IN_CACHE].transpose(1, 2, 0)
        for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            np.conjugate(first[j] * second[k] - first[k] * second[j], out=third[i])
    return full


def _check_third_row(links: Host) -> None:
    error = np.abs(_with_third_row(links[..., :2, :])[..., 2, :] - links[..., 2, :]).max()
    if not error <= _THIRD_ROW_TOLERANCE:
        raise FieldError(f"these links are not in SU(3): leaving their third row out would change it by {error:.2g}")
