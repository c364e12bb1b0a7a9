"""Writing files without losing any: the rule for what an output may replace, and writes that are whole or absent."""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from refqcd_backends import RefqcdError


def check_output(
    path: Path,
    *,
    overwrite: bool,
    is_reproducible: Callable[[Path], bool] | None = None,
    makes_folders: bool = False,
    remedy: str = "to replace it give --overwrite, or overwrite=True in Python",
    error: type[Exception] = FileExistsError,
) -> None:
    """Refuse an output that cannot be written, or that would destroy data. Call it before the work.

    This is the one rule of all commands. An existing file is replaced only with `overwrite`, or if `is_reproducible`
    recognises it as an earlier output of the same kind. A folder or a device is never replaced. With
    `makes_folders`, the caller will make the folders that are missing.
    """
    if path.exists() and not path.is_file():
        raise RefqcdError(f"cannot write {path}: it is {'a folder' if path.is_dir() else 'a device or a pipe'}")
    if os.path.lexists(path) and not overwrite and not (is_reproducible and path.exists() and is_reproducible(path)):
        raise error(f"{path} exists; {remedy}")
    if path.parent.is_dir():
        _try_writing(path.parent, path)
    elif makes_folders:
        check_output_folder(path.parent)
    else:
        raise RefqcdError(f"cannot write {path}: the folder {path.parent} does not exist")


def check_output_folder(folder: Path) -> None:
    """Refuse a folder that cannot be made, or written into. It is not made here."""
    _try_writing(next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path)), folder)


def real_path(path: Path) -> Path:
    """Follow symbolic links as far as they lead. `Path.resolve` raises a RuntimeError on a loop of them."""
    return Path(os.path.realpath(path))


def _try_writing(folder: Path, output: Path) -> None:
    """Write a byte, since permissions do not tell of a full disk, a quota or a read-only mount."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        raise RefqcdError(f"cannot write {output}: {error.strerror} ({folder})") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block ends well."""
    with temporary_beside(path) as temporary:
        yield temporary
        temporary.replace(path)


@contextmanager
def temporary_beside(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and remove it after the block. Errors in writing it name `path`."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {path.parent} does not exist")
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield temporary
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(temporary)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def printable(text: str, encoding: str = "utf-8") -> str:
    """Escape what an encoding cannot hold, such as the bytes of a file name that is not UTF-8."""
    return text.encode(encoding, "backslashreplace").decode(encoding)


def write_text(path: Path, text: str) -> None:
    """Write a whole text file in UTF-8."""
    with replacing(path) as temporary:
        temporary.write_text(printable(text), encoding="utf-8")
