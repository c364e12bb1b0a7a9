"""Comparing the array files of two folders by name, with no manifest to say what they hold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from refqcd_backends import RefqcdError

from ...conventions.arrangement import HostArray
from ...conventions.translation import Outputs
from ...parameters import find_name, is_selected
from ..comparison.results import BASELINE, Result
from ..folders.stored_arrays import CaseFolderError, read_npy, read_npz, read_raw
from .user_arrays import compare_arrays

_RAW_TYPES = ("float64", "float32", "float16", "complex128", "complex64", "int32", "int64")
_ENDINGS = (".npy", ".npz", ".bin")


def not_compared(name: str, family: str, error: Exception | None) -> Result:
    """Make the error of an output that cannot be compared, or without one the skip of an absent output."""
    message = str(error) if error else "neither folder has an output"
    return Result(name, family, family, "numpy", "", BASELINE, "error" if error else "skip", message=message)


def files_in(folder: Path, baseline: Path, only: Sequence[str]) -> tuple[list[Path], list[Path]]:
    """List the selected files in either folder or below it: those that hold arrays, and the others."""
    names = sorted(
        {path.relative_to(own) for own in (folder, baseline) for path in own.rglob("*") if not path.is_dir()}
    )
    chosen = [name for name in names if is_selected(only, name.as_posix(), name.name, name.stem)]
    arrays = [name for name in chosen if name.suffix.lower() in _ENDINGS]
    return arrays, [name for name in chosen if name not in arrays]


def compared_files(
    folder: Path, baseline: Path, names: Iterable[Path], raw_type: str | None, **options: Any
) -> Iterator[Result]:
    """Compare each array in the named files. The `options` are those of `compare_arrays`."""
    for name in names:
        try:
            got, want = (_arrays_in(own / name, raw_type) for own in (folder, baseline))
            if set(got) != set(want):
                raise CaseFolderError(f"{folder / name} holds {list(got)}, and {baseline / name} holds {list(want)}")
            check_finite(want, baseline / name)
            results = [(key, compare_arrays(got[key], want[key], **options)) for key in want]
        except RefqcdError as error:
            yield not_compared(name.as_posix(), "files", error)
        else:
            yield from (replace(one, case=f"{name.as_posix()} {key}".strip(), family="files") for key, one in results)


def check_finite(outputs: Outputs, place: Path) -> None:
    """Refuse a baseline that nothing could agree with."""
    if not all(np.isfinite(out).all() for out in outputs.values() if out.dtype.kind in "fc"):
        raise CaseFolderError(f"the baseline's output in {place} holds NaN or infinity")


def _arrays_in(path: Path, raw_type: str | None) -> dict[str, HostArray]:
    if not path.is_file():
        raise CaseFolderError(f"{path} is missing, and the other folder has it")
    if path.suffix.lower() != ".bin":
        return read_npz(path) if path.suffix.lower() == ".npz" else {"": read_npy(path)}
    if raw_type is None:
        raise CaseFolderError(f"{path} does not tell its type; give --raw-type, one of {', '.join(_RAW_TYPES)}")
    dtype = np.dtype(find_name("type", raw_type, _RAW_TYPES)).newbyteorder("<")
    return {"": read_raw(path, dtype, (path.stat().st_size // dtype.itemsize,), f"whole numbers of {dtype.name}")}
