"""Raw, .npy and .npz files that may be damaged. Nothing is unpickled, or allocated on a header's word alone."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from refqcd_backends import RefqcdError

from ...files import replacing
from ...io.npy_header import read_npy_header

LARGEST_ARRAY_BYTES = 16 << 30
_RECORD_MARKER_BYTES = 8
_PLAUSIBLE_SIZES = {2: (1e-3, 1e2), 4: (1e-12, 1e12), 8: (1e-40, 1e40)}
"""For each width of a float, the range of nearly all numbers of a field, and of few with their bytes reversed."""


class CaseFolderError(RefqcdError):
    """A case folder, its manifest or one of its arrays cannot be used."""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise CaseFolderError(f"{path} is missing") from None
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise CaseFolderError(f"{path} is damaged, or is not a NumPy file: {error}") from None


def _checked_header(file: IO[bytes], size: int, label: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    header = read_npy_header(file)
    shape, dtype, needed, present = header.shape, header.dtype, header.nbytes, size - header.length
    if dtype.kind not in "iufc":
        raise CaseFolderError(f"{label} holds {dtype}, and not numbers")
    if needed > present:
        raise CaseFolderError(f"{label} is truncated: {shape} of {dtype} takes {needed} bytes, and it has {present}")
    if needed > LARGEST_ARRAY_BYTES:
        raise CaseFolderError(f"{label} holds {needed} bytes, and the limit is {LARGEST_ARRAY_BYTES >> 30} GiB")
    return shape, dtype


def _read(file: IO[bytes], size: int, label: str) -> np.ndarray[Any, Any]:
    _checked_header(file, size, label)
    file.seek(0)
    array = np.lib.format.read_array(file, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def npy_header(path: Path) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Read and check the shape and the type of a .npy file."""
    with _reading(path), path.open("rb") as file:
        return _checked_header(file, path.stat().st_size, str(path))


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


def write_npz(path: Path, arrays: Mapping[str, Any], comment: bytes = b"") -> None:
    """Write a .npz file whole, or not at all. `comment` is that of the zip archive."""
    with replacing(path) as temporary, temporary.open("w+b") as file:
        np.savez(file, **arrays)
        with zipfile.ZipFile(file, "a") as archive:
            archive.comment = comment


def read_raw(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...], description: str) -> np.ndarray[Any, Any]:
    """Read a file of bare numbers, and refuse one whose size or byte order cannot be right."""
    size, needed = path.stat().st_size, math.prod(shape) * dtype.itemsize
    if size != needed:
        hint = _size_hint(size, needed, dtype)
        raise CaseFolderError(f"{path} has the wrong size: {size} bytes, where {description} takes {needed}; {hint}")
    array = np.fromfile(path, dtype).astype(dtype.newbyteorder("="), copy=False)
    if dtype.kind == "f" and _plausible_share(array) < 0.7 and _plausible_share(array.byteswap()) > 0.95:
        right = "little" if dtype.str[0] == ">" else "big"
        raise CaseFolderError(
            f"{path} has the wrong byte order: its numbers make sense as {right}-endian only; write them the other "
            f"way, or set byte_order={right} in the layout"
        )
    return array.reshape(shape)


def _size_hint(size: int, needed: int, dtype: np.dtype[Any]) -> str:
    if size == needed + _RECORD_MARKER_BYTES:
        return "if Fortran wrote it with record markers, open it with access='stream'"
    hints = [
        f"if its type is float{8 * width}, set type=float{8 * width} in the layout"
        for width in _PLAUSIBLE_SIZES
        if size * dtype.itemsize == needed * width and dtype.kind == "f"
    ]
    if needed in (2 * size, size / 2):
        hints.append(f"if it holds {'one parity, set half=true' if size < needed else 'both parities, set half=false'}")
    if not hints and size < needed:
        hints.append("was it cut short, or not closed? Otherwise check the extents, Ls and the rank grid")
    return "; ".join(hints) or "check the extents, Ls, the rank grid and the padding"


def _plausible_share(numbers: np.ndarray[Any, Any]) -> float:
    """Return the share of a sample's non-zero numbers that have a plausible size; NaN if there are too few."""
    least, most = _PLAUSIBLE_SIZES[numbers.itemsize]
    with np.errstate(invalid="ignore"):
        sizes = np.abs(numbers[:: 1 + 2 * (numbers.size >> 17)].astype(float))
    sizes = sizes[sizes != 0]
    return float(np.mean((least < sizes) & (sizes < most))) if sizes.size >= 64 else math.nan


def write_array(path: Path, array: np.ndarray[Any, Any], byte_order: str) -> None:
    """Write a .npy file, or a raw one if the path has another suffix, whole or not at all."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        if path.suffix == ".npy":
            np.save(file, array)
        else:
            array.astype(array.dtype.newbyteorder("<" if byte_order == "little" else ">"), copy=False).tofile(file)
