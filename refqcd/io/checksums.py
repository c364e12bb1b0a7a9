"""The formats' checksums. Each is computed for boxes of sites, in any order, and combined."""

import functools
import operator
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from .boxes import Host

Sums: TypeAlias = tuple[int, ...]


class Checksum(NamedTuple):
    """`of_sites` takes the stored numbers, a row for each site, and the sites' ranks x + Lx (y + Ly (z + Lz t))."""

    of_sites: Callable[[Host, Host], Sums]
    join: Callable[[int, int], int]

    def combine(self, parts: Iterable[Sums]) -> Sums:
        """Make the sums of a lattice from those of its boxes."""
        return tuple(functools.reduce(self.join, column) for column in zip(*parts, strict=True))


def hexadecimal(sums: Sums) -> str:
    """Print sums as headers and logs do."""
    return " ".join(f"{value:08x}" for value in sums)


def _words(sites: Host) -> Host:
    return sites.view(np.dtype(np.uint32).newbyteorder(sites.dtype.byteorder))


def _fold(words: Host, ranks: Host, period: int) -> int:
    """XOR all words, the i-th of the lattice rotated left by i mod `period` bits."""
    residues, per_site = ranks % period, words.shape[1]
    # Sites of equal residue rotate alike, so they are joined first and rotated once.
    joined = np.array([np.bitwise_xor.reduce(words[residues == residue]) for residue in range(period)], np.uint64)
    shifted = joined.ravel() << np.arange(period * per_site, dtype=np.uint64) % period
    return int(np.bitwise_xor.reduce((shifted | shifted >> 32) & 0xFFFFFFFF))


def _milc(sites: Host, ranks: Host) -> Sums:
    return _fold(_words(sites), ranks, 29), _fold(_words(sites), ranks, 31)


def _scidac(sites: Host, ranks: Host) -> Sums:
    return _milc(np.fromiter(map(zlib.crc32, sites.view(np.uint8)), np.uint32, len(sites))[:, None], ranks)


def _nersc(sites: Host, _ranks: Host) -> Sums:
    return (int(_words(sites).sum(dtype=np.uint32)),)


def _nersc_of_two_single_rows(sites: Host, ranks: Host) -> Sums:
    rows = sites.reshape(len(sites), 4, -1)[..., :6].astype(np.complex64)
    return _nersc(rows.reshape(len(sites), -1), ranks)


def _scidac_of_elements(count: int, sites: Host, ranks: Host) -> Sums:
    return _scidac(sites.reshape(count * len(sites), -1), np.ravel(count * ranks[:, None] + np.arange(count)))


def scidac_in_five_dimensions(ls: int) -> Checksum:
    """Make SciDAC's checksum for a lattice with a fifth, fastest dimension, whose sites count one by one."""
    return Checksum(functools.partial(_scidac_of_elements, ls), operator.xor)


def _add_words(first: int, second: int) -> int:
    return (first + second) & 0xFFFFFFFF


def _nothing(_sites: Host, _ranks: Host) -> Sums:
    return ()


MILC = Checksum(_milc, operator.xor)
"""Both folds of the bit patterns of all floats."""
SCIDAC = Checksum(_scidac, operator.xor)
"""Both folds of the CRC-32 of each site's bytes."""
NERSC = Checksum(_nersc, _add_words)
"""The sum of all 32-bit words, modulo 2³²."""
NERSC_OF_TWO_SINGLE_ROWS = Checksum(_nersc_of_two_single_rows, _add_words)
"""What that sum would be for a copy of SU(3) links with two rows in single precision."""
NONE = Checksum(_nothing, operator.xor)
