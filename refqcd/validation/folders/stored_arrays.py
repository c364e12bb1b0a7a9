"""Raw, .npy and .npz files that may be damaged. Nothing is unpickled, or allocated on a header's word alone."""

import math
import shutil
import struct
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from refqcd_backends import scratch_folder

from ...files import replacing
from ...io.npy_header import npy_header_bytes, read_npy_header
from .capacity import check_disk, check_memory
from .file_numbers import CaseFolderError, FileNumbers, creating

__all__ = [
    "CaseFolderError",
    "open_npy",
    "open_npz",
    "open_raw",
    "read_npy",
    "read_npz",
    "read_raw",
    "read_whole",
    "write_array",
    "write_npz",
]

_ZIP_LOCAL_HEADER = struct.Struct("<26xHH")
"""It ends with the lengths of the name and of the further fields, after which the member's bytes follow."""
_PIECE_BYTES = 1 << 22
_RECORD_MARKER_BYTES = 8
_PLAUSIBLE_SIZES = {2: (1e-3, 1e2), 4: (1e-12, 1e12), 8: (1e-40, 1e40)}
"""For each width of a float, the range of nearly all numbers of a field, and of few with their bytes reversed."""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise CaseFolderError(f"{path} is missing") from None
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise CaseFolderError(f"{path} is damaged, or is not a NumPy file: {error}") from None


def _numbers_in(file: IO[bytes], size: int, label: str, path: Path) -> FileNumbers:
    """Describe the array that follows a .npy header, which is checked."""
    header = read_npy_header(file)
    shape, dtype, needed, present = header.shape, header.dtype, header.nbytes, size - header.length
    if dtype.kind not in "iufc":
        raise CaseFolderError(f"{label} holds {dtype}, and not numbers")
    if needed > present:
        raise CaseFolderError(f"{label} is truncated: {shape} of {dtype} takes {needed} bytes, and it has {present}")
    return FileNumbers(path.absolute(), header.length, shape, dtype, header.fortran_order and len(shape) > 1)


def open_npy(path: Path) -> FileNumbers:
    """Read and check the header of a .npy file."""
    with _reading(path), path.open("rb") as file:
        return _numbers_in(file, path.stat().st_size, str(path), path)


def open_npz(path: Path) -> dict[str, FileNumbers]:
    """Find all arrays of a .npz file, and verify their checksums. Compressed ones are unpacked into temporary files."""
    arrays = {}
    with _reading(path), zipfile.ZipFile(path) as archive, path.open("rb") as whole:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as file:
                numbers = _numbers_in(file, member.file_size, f"{name} in {path}", path)
                file.seek(0)
                if member.compress_type != zipfile.ZIP_STORED:
                    arrays[name] = _unpacked(file, numbers, f"unpacking {name} of {path}")
                    continue
                while file.read(_PIECE_BYTES):  # The checksum is compared at the end.
                    pass
            whole.seek(member.header_offset)
            lengths = _ZIP_LOCAL_HEADER.unpack(whole.read(_ZIP_LOCAL_HEADER.size))
            arrays[name] = replace(numbers, offset=whole.tell() + sum(lengths) + numbers.offset)
    return arrays


class _TemporaryOwner:
    """Removes a file when the last array that lies in it is gone. Its copies on other workers do not."""

    def __init__(self, path: Path) -> None:
        weakref.finalize(self, path.unlink, missing_ok=True)


def _unpacked(member: IO[bytes], numbers: FileNumbers, what: str) -> FileNumbers:
    folder = scratch_folder(numbers.path.parent)
    check_disk(what, (folder, numbers.nbytes), error=CaseFolderError)
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".", suffix=".partial", delete=False) as file:
        owner = _TemporaryOwner(path := Path(file.name))
        shutil.copyfileobj(member, file, _PIECE_BYTES)
    return replace(numbers, path=path, owner=owner)


def read_whole(numbers: FileNumbers, label: str) -> np.ndarray[Any, Any]:
    """Read an array that must be held in memory, if it can be."""
    check_memory(f"{label} must be read whole", numbers.nbytes, CaseFolderError)
    with _reading(numbers.path):
        return numbers.whole()


def read_npy(path: Path) -> np.ndarray[Any, Any]:
    """Read a .npy file."""
    return read_whole(open_npy(path), str(path))


def read_npz(path: Path) -> dict[str, np.ndarray[Any, Any]]:
    """Read all arrays of a .npz file."""
    return {name: read_whole(numbers, f"{name} in {path}") for name, numbers in open_npz(path).items()}


def write_npz(path: Path, arrays: Mapping[str, FileNumbers], comment: bytes = b"") -> None:
    """Copy arrays into a .npz file, which is written whole or not at all. `comment` is that of the zip archive."""
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.comment = comment
        for name, numbers in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                member.write(npy_header_bytes(numbers.shape, numbers.dtype))
                for piece in numbers.pieces():
                    member.write(piece.view(np.uint8).data)


def write_array(path: Path, array: np.ndarray[Any, Any], byte_order: str) -> None:
    """Write a small array of reals as `creating` says, whole or not at all."""
    with creating(path, array.shape, array.dtype, byte_order) as numbers:
        numbers[np.arange(array.size)] = array


def read_raw(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...], description: str) -> np.ndarray[Any, Any]:
    """Read a file of bare numbers."""
    return read_whole(open_raw(path, dtype, shape, description), str(path))


def open_raw(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...], description: str) -> FileNumbers:
    """Describe a file of bare numbers, and refuse one whose size or byte order cannot be right."""
    size, needed = path.stat().st_size, math.prod(shape) * dtype.itemsize
    if size != needed:
        hint = _size_hint(size, needed, dtype)
        raise CaseFolderError(f"{path} has the wrong size: {size} bytes, where {description} takes {needed}; {hint}")
    numbers, count = FileNumbers(path.absolute(), 0, shape, dtype), math.prod(shape)
    sample = numbers[np.arange(0, count, 1 + 2 * (count >> 17))]
    if dtype.kind == "f" and _plausible_share(sample) < 0.7 and _plausible_share(sample.byteswap()) > 0.95:
        right = "little" if dtype.str[0] == ">" else "big"
        raise CaseFolderError(
            f"{path} has the wrong byte order: its numbers make sense as {right}-endian only; write them the other "
            f"way, or set byte_order={right} in the layout"
        )
    return numbers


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
        sizes = np.abs(numbers.astype(float))
    sizes = sizes[sizes != 0]
    return float(np.mean((least < sizes) & (sizes < most))) if sizes.size >= 64 else math.nan
