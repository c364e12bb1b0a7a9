"""Reading .npy and .npz files that may be damaged. Nothing is unpickled, or allocated on a header's word alone."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from refqcd_backends import RefqcdError

from ..files import replacing

LARGEST_ARRAY_BYTES = 16 << 30


class CaseFolderError(RefqcdError):
    """A case folder, its manifest or one of its arrays cannot be used."""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise CaseFolderError(f"{path} is missing") from None
    except (OSError, EOFError, ValueError, SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise CaseFolderError(f"{path} is damaged, or is not a NumPy file: {error}") from None


def _checked_shape(file: IO[bytes], size: int, label: str) -> tuple[int, ...]:
    major, _ = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(file)
    needed, present = math.prod(shape) * dtype.itemsize, size - file.tell()
    if dtype.kind not in "iufc":
        raise CaseFolderError(f"{label} holds {dtype}, and not numbers")
    if needed > present:
        raise CaseFolderError(f"{label} is truncated: {shape} of {dtype} takes {needed} bytes, and it has {present}")
    if needed > LARGEST_ARRAY_BYTES:
        raise CaseFolderError(f"{label} holds {needed} bytes, and the limit is {LARGEST_ARRAY_BYTES >> 30} GiB")
    return shape


def _read(file: IO[bytes], size: int, label: str) -> np.ndarray[Any, Any]:
    _checked_shape(file, size, label)
    file.seek(0)
    array = np.lib.format.read_array(file, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def npy_shape(path: Path) -> tuple[int, ...]:
    """Read and check the header of a .npy file."""
    with _reading(path), path.open("rb") as file:
        return _checked_shape(file, path.stat().st_size, str(path))


def read_npy(path: Path) -> np.ndarray[Any, Any]:
    """Read a .npy file."""
    with _reading(path), path.open("rb") as file:
        return _read(file, path.stat().st_size, str(path))


def read_npz(path: Path) -> dict[str, np.ndarray[Any, Any]]:
    """Read all arrays of a .npz file."""
    arrays = {}
    with _reading(path), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                name = member.filename.removesuffix(".npy")
                arrays[name] = _read(file, member.file_size, f"{name} in {path}")
    return arrays


def write_npz(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write a .npz file whole, or not at all."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)
