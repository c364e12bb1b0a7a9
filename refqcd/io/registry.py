"""The formats by name, by suffix and by content."""

from pathlib import Path

from refqcd_backends import ParameterError

from ..parameters import find_name
from .errors import FileFormatError
from .foreign import refuse_by_size, refuse_by_start
from .format import Format
from .hirep import HIREP
from .ildg import ILDG, SCIDAC
from .milc import MILC
from .nersc import NERSC
from .npy import NPY
from .openqcd import OPENQCD

# openQCD and HiRep have no magic number, so they are tried last.
FORMATS = {format.name: format for format in (ILDG, SCIDAC, NERSC, MILC, NPY, OPENQCD, HIREP)}

_TELLING_BYTES = 1 << 16
"""Comments may stand before a NERSC header."""
_ARCHIVES = {b"\x1f\x8b": "gzip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"PK": "zip or .npz"}


def recognise(path: Path) -> Format:
    """Tell a file's format by its first bytes."""
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "is not a regular file" if path.exists() else "does not exist"
        raise FileFormatError(f"{path} {problem}")
    with path.open("rb") as file:
        start = file.read(_TELLING_BYTES)
    if not start:
        raise FileFormatError(f"{path} is empty")
    for format in FORMATS.values():
        if format.recognise(start):
            return format
    for magic, archive in _ARCHIVES.items():
        if start.startswith(magic):
            raise FileFormatError(f"{path} looks like a {archive} archive; unpack it first")
    refuse_by_start(path, start)
    refuse_by_size(path)
    raise FileFormatError(
        f"{path} has an unknown format: it begins with {start[:16]!r}, as none of {', '.join(FORMATS)} does"
    )


def format_to_write(path: Path, name: str | None, fallback: str | None = None) -> Format:
    """Choose the named format, or else that of the path's suffix, or else the fallback."""
    by_suffix = {suffix: format.name for format in FORMATS.values() for suffix in format.suffixes}
    name = name or by_suffix.get(path.suffix.lower(), fallback)
    if name is None:
        raise ParameterError(
            f"the name {path.name} does not tell which format to write: end it in one of {', '.join(by_suffix)}, "
            f"or give the format ({', '.join(FORMATS)}) with --format, or with format= in Python"
        )
    return FORMATS[find_name("format", name, FORMATS)]
