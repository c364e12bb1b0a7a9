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
_LAST_ROW_TOLERANCE = 1e-4
"""Well above the rounding of links that were kept in single precision."""


@dataclass(frozen=True)
class Payload(ABC):
    """A field of `shape` `[..., t, z, y, x, i, j]`, stored as `dtype` from `offset` on. Boxes are of sites."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    checksum: Checksum = checksums.NONE
    omits_row: bool = False
    """Whether the last row of each SU(N) matrix is left out."""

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
        return self.shape[-2] - self.omits_row

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape[:-2]) * self.rows * self.shape[-1] * self.dtype.itemsize

    def _array(self, shape: tuple[int, ...]) -> FileArray:
        return FileArray(self.path, self.offset, shape, self.dtype)

    def _from_stored(self, stored: Host) -> Host:
        return _with_last_row(stored) if self.omits_row else stored

    def _to_stored(self, values: Host) -> Host:
        if self.omits_row:
            _check_last_row(values)
        return values[..., : self.rows, :]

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
        return np.moveaxis(self._from_stored(self._sites.read(box)), range(4), range(-6, -2))

    def write(self, box: Box, fetch: Fetch) -> Sums:
        values = np.moveaxis(fetch(box), range(-6, -2), range(4))
        return self._sums_of(self._sites.write(box, self._to_stored(values)), box)

    def sums(self, box: Box) -> Sums:
        return self._sums_of(self._sites.read(box), box)

    def _sums_of(self, stored: Host, box: Box) -> Sums:
        ranks = np.ravel(np.ravel_multi_index(tuple(np.ogrid[box]), self.lattice))
        return self.checksum.of_sites(stored.reshape(len(ranks), -1), ranks)


class TimeFirst(Payload):
    """Links in the order `[t, x, y, z, direction, a, b]`, with the directions t, x, y, z."""

    second_axis = 3

    @property
    def _sites(self) -> FileArray:
        t, z, y, x = self.lattice
        return self._array((t, x, y, z, 4, self.rows, self.shape[-1]))

    def read(self, box: Box) -> Host:
        links = self._from_stored(self._sites.read((box[0], *box[:0:-1])))
        return np.roll(links.transpose(4, 0, 3, 2, 1, 5, 6), -1, 0)

    def write(self, box: Box, fetch: Fetch) -> Sums:
        links = np.roll(fetch(box), 1, 0).transpose(1, 4, 3, 2, 0, 5, 6)
        self._sites.write((box[0], *box[:0:-1]), self._to_stored(links))
        return ()


def _with_last_row(rows: Host) -> Host:
    """Complete SU(N) matrices, in double precision, with the conjugates of the last row's cofactors."""
    colours = rows.shape[-1]
    full = np.empty((*rows.shape[:-2], colours, colours), np.complex128)
    full[..., :-1, :] = rows
    matrices = full.reshape(-1, colours, colours)
    for start in range(0, len(matrices), _MATRICES_IN_CACHE):
        some = matrices[start : start + _MATRICES_IN_CACHE]
        for column in range(colours):
            np.conjugate(_cofactor(some[:, :-1], column), out=some[:, -1, column])
    return full


def _cofactor(rows: Host, column: int) -> Any:
    """A library's determinant takes many times as long as a cross product, and rounds even a single number."""
    colours = rows.shape[-1]
    if colours == 3:
        j, k = (column + 1) % 3, (column + 2) % 3
        return rows[:, 0, j] * rows[:, 1, k] - rows[:, 0, k] * rows[:, 1, j]
    minor = np.delete(rows, column, axis=-1)
    return (-1) ** (colours - 1 + column) * (minor[:, 0, 0] if colours == 2 else np.linalg.det(minor))


def _check_last_row(links: Host) -> None:
    error = np.abs(_with_last_row(links[..., :-1, :])[..., -1, :] - links[..., -1, :]).max()
    if not error <= _LAST_ROW_TOLERANCE:
        raise FieldError(
            f"these links are not in SU({links.shape[-1]}): leaving their last row out would change it by {error:.2g}"
        )
