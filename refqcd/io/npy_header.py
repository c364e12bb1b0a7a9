"""The header of NumPy's .npy format, for gauge files and for the arrays of case folders."""

import io
import math
import tokenize
from typing import IO, Any, NamedTuple

import numpy as np

_LONGEST_HEADER = 1 << 14


class NpyHeader(NamedTuple):
    """What a header states. `length` counts its bytes, and so is the offset of the numbers."""

    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]
    length: int

    @property
    def nbytes(self) -> int:
        """The size of the numbers that follow."""
        return math.prod(self.shape) * self.dtype.itemsize


def is_npy(start: bytes) -> bool:
    """Tell a .npy file by its first bytes."""
    return start.startswith(np.lib.format.MAGIC_PREFIX)


def read_npy_header(file: IO[bytes]) -> NpyHeader:
    """Read the header at the start of a file, and raise ValueError if it is truncated or damaged."""
    start = io.BytesIO(file.read(_LONGEST_HEADER))
    try:
        major, _ = np.lib.format.read_magic(start)
        read = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        return NpyHeader(*read(start), start.tell())
    except (SyntaxError, TypeError, tokenize.TokenError) as error:
        raise ValueError(str(error)) from None


def npy_header_bytes(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    """Make the header of an array in C's order."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return header.getvalue()
