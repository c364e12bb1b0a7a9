"""What every format provides, and the checks that their headers share."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from . import checksums
from .boundaries import Boundaries
from .checksums import Checksum, Sums
from .errors import FileFormatError
from .payload import Payload, SiteMajor
from .statements import FurtherSums, Statement

Extents: TypeAlias = tuple[int, ...]
"""Along x, y, z and t."""
COLOURS = range(2, 9)


class Given(NamedTuple):
    """What the caller says of a file, in case its headers do not."""

    extents: Extents | None = None
    colours: int | None = None


@dataclass(frozen=True)
class StoredField:
    """A field in a file, and what the file says of it."""

    format: str
    payload: Payload
    sums: Sums | None = None
    statements: tuple[Statement, ...] = ()
    further_sums: tuple[FurtherSums, ...] = ()
    boundary_words: tuple[str, ...] = ()
    """The header's words for the boundaries along x, y, z and t, if it has any."""

    @property
    def is_verifiable(self) -> bool:
        return self.sums is not None or bool(self.statements or self.further_sums)


class Summary(NamedTuple):
    """What a header says of a field besides its shape."""

    boundaries: Boundaries = Boundaries()
    sf_plaquette: float | None = None
    """The number in openQCD's header, if it counts a slice that the file lacks. It can only be carried over."""
    sums: Sums = (0, 0)
    plaquette: float = 0.0
    periodic_plaquette: float = 0.0
    """The same, but with a C* boundary taken for a periodic one."""
    link_trace: float = 0.0


@dataclass(frozen=True)
class Format:
    """A file format. In each list of what it can write, the first entry is the usual one."""

    name: str
    suffixes: tuple[str, ...]
    recognise: Callable[[bytes], bool]
    """Tells the format by a file's first bytes."""
    open: Callable[[Path, Given], StoredField]
    """Reads the headers."""
    frame: Callable[[Payload, Summary], tuple[bytes, bytes]]
    """Makes the bytes before and after the payload. The length of the first does not depend on what is measured."""
    payload: type[Payload] = SiteMajor
    checksum: Checksum = checksums.NONE
    states_plaquette: bool = False
    keeps_sf_plaquette: bool = True
    precisions: tuple[str, ...] = ("double", "single")
    byte_orders: tuple[str, ...] = ("big",)
    rows: Callable[[int], tuple[int, ...]] = lambda colours: (colours,)
    """Takes the number of colours."""
    colours: Sequence[int] = COLOURS


def lattice_name(extents: Sequence[int]) -> str:
    """Write extents as users type them."""
    return "x".join(map(str, extents))


def header_shape(path: Path, extents: Sequence[int], colours: int = 3) -> tuple[int, ...]:
    """Return the shape of links with the extents (x, y, z, t) that a header gives."""
    if min(extents) < 1:
        raise FileFormatError(f"{path} has a damaged header: its extents {lattice_name(extents)} are not all positive")
    return (4, *reversed(extents), colours, colours)


def read_header(path: Path, size: int) -> bytes:
    """Read a header of fixed size."""
    with path.open("rb") as file:
        header = file.read(size)
    if len(header) < size:
        raise FileFormatError(f"{path} is truncated: its header takes {size} bytes, and the file has {len(header)}")
    return header


def bytes_after_header(payload: Payload) -> int:
    """Return how much of a file lies from its payload's start on."""
    return payload.path.stat().st_size - payload.offset


def check_size(payload: Payload) -> None:
    """Refuse a file that does not end where its payload does."""
    present = bytes_after_header(payload)
    if present != payload.nbytes:
        problem = "is truncated" if present < payload.nbytes else "is too long"
        raise FileFormatError(
            f"{payload.path} {problem}, or its header is wrong: the header describes a {lattice_name(payload.extents)} "
            f"lattice in {payload.bits}-bit precision, which takes {payload.nbytes} bytes, and {present} follow it"
        )


def time_stamp() -> str:
    """Return the time for a header, which always has 24 characters, in UTC."""
    return time.asctime(time.gmtime())
