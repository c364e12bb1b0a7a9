"""A site order that is given as a table: reading it, and saying why one is no permutation."""

import functools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refqcd_backends import FieldError, ParameterError

_OTHER_TYPES = {"<i8": "int64", ">i8": "big-endian int64", ">i4": "big-endian int32"}


@dataclass(frozen=True)
class SiteTable:
    """For each site of a rank's block, its index in memory. There is one table for all ranks, or one for each."""

    shape: tuple[int, ...]
    data: bytes = field(repr=False)
    """The indices as int64. Unlike an array, bytes can be compared and hashed, as a layout must."""

    @classmethod
    def of(cls, given: Any) -> "SiteTable | None":
        """Take whole numbers, or the path of a .npy file, of a .bin file of little-endian int32, or of a text file."""
        if given is None or isinstance(given, SiteTable):
            return given
        if isinstance(given, str) and given.strip().lower() == "none":
            return None
        try:
            indices = _read(Path(given)) if isinstance(given, str | os.PathLike) else np.asarray(given)
        except (OSError, EOFError, ValueError, OverflowError) as error:
            source = f" {given}" if isinstance(given, str | os.PathLike) else ""
            raise ParameterError(f"the site table{source} cannot be read: {error}") from None
        if indices.dtype.kind not in "iu" or not indices.ndim or not indices.size:
            raise ParameterError(f"a site table lists whole numbers, and this is {indices.shape} of {indices.dtype}")
        return cls(indices.shape, indices.astype(np.int64).tobytes())

    @property
    def text(self) -> str:
        """The indices, one on each line."""
        return "".join(f"{index}\n" for index in np.frombuffer(self.data, np.int64).tolist())

    @functools.lru_cache(maxsize=4)  # noqa: B019
    def rows(self, rank_count: int) -> NDArray[Any]:
        """Return the indices as `[1, site]` or `[rank, site]`, and refuse a row that is no permutation."""
        indices = np.frombuffer(self.data, np.int64)
        is_per_rank = indices.size % rank_count == 0 and np.unique(indices).size <= (indices.size + 1) // 2
        rows = indices.reshape(rank_count if is_per_rank else 1, -1)
        for rank, row in enumerate(rows):
            if reason := _why_no_permutation(row):
                whose = f" of rank {rank}" if len(rows) > 1 else ""
                raise ParameterError(f"the site table{whose} is no permutation of 0 … {row.size - 1}: {reason}")
        return rows

    def rows_for(self, block: dict[str, int], rank_count: int) -> NDArray[Any]:
        """Return `rows`, and refuse a table that is not that of a block with these extents, slowest first."""
        rows, extents = self.rows(rank_count), tuple(block.values())
        if rows.shape[1] != np.prod(extents) or (len(self.shape) >= 4 and self.shape[-4:] != extents):
            axes = ", ".join(f"{letter} {extent}" for letter, extent in block.items())
            raise FieldError(
                f"the site table has the shape {self.shape}, and must list the {np.prod(extents)} sites of one rank's "
                f"block with any halo, flat or with the axes of site_order: [{axes}]"
            )
        return rows


def _read(path: Path) -> NDArray[Any]:
    if path.suffix == ".npy":
        # A mapped file allocates nothing on its header's word.
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    if path.suffix == ".bin":
        return _from_bytes(path.read_bytes())
    words = re.sub("#.*", "", path.read_text(encoding="utf-8-sig")).replace(",", " ").split()
    numbers = np.array(words, np.float64)  # np.savetxt writes whole numbers as floats.
    if (wrong := np.flatnonzero((numbers != np.rint(numbers)) | (np.abs(numbers) > 2**53))).size:
        raise ValueError(f"its entry {wrong[0]} is {words[wrong[0]]}, which is no index")
    return numbers.astype(np.int64)


def _from_bytes(data: bytes) -> NDArray[Any]:
    """Read little-endian int32, and name the type of a table that makes sense only as another."""

    def are_indices(dtype: str) -> bool:
        if len(data) % np.dtype(dtype).itemsize:
            return False
        values = np.frombuffer(data, dtype)
        return bool(values.size > 1 and values.min() >= 0 and 1 < values.max() <= values.size)

    for dtype, name in _OTHER_TYPES.items():
        if are_indices(dtype):
            raise ValueError(
                f"a .bin file holds little-endian int32, and this looks like {name}; convert it, or use .npy"
            )
    return np.frombuffer(data, "<i4")


def _why_no_permutation(row: NDArray[Any]) -> str:
    if row.min() == 1 and np.array_equal(np.sort(row), np.arange(1, row.size + 1)):
        return "it counts from 1; subtract 1 from each index"
    if (outside := np.flatnonzero((row < 0) | (row >= row.size))).size:
        return f"its entry {outside[0]} is {row[outside[0]]}"
    counts = np.bincount(row, minlength=row.size)
    if counts.all():
        return ""
    first, second = np.flatnonzero(row == counts.argmax())[:2]
    return f"its entries {first} and {second} are both {row[first]}, and none is {counts.argmin()}"
