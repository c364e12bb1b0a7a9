"""The NERSC archive format: lines of `KEY = value`, and then the links with two or three rows."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from . import checksums
from .errors import FileFormatError
from .format import Extents, Format, Stated, StoredField, Summary, check_size, header_shape, time_stamp
from .payload import Payload, SiteMajor

_T = TypeVar("_T")

_LONGEST_HEADER = 1 << 16
_COMMENT = r"(?:#|//|!)[^\r\n]*+"
_BEGIN = re.compile(rf"(?:\xef\xbb\xbf)?(?:\s|{_COMMENT})*+BEGIN_HEADER".encode(), re.IGNORECASE)
_END = re.compile(rf"[\r\n][ \t]*END_HEADER[ \t]*(?:{_COMMENT})?(\r?\n|\r)".encode(), re.IGNORECASE)
_MOST_BLANKS = 16

_TWO_ROWS = {"4D_SU3_GAUGE": True, "4D_SU3_GAUGE_3X3": False}
_TYPES = {"IEEE32BIG": ">c8", "IEEE64BIG": ">c16", "IEEE32LITTLE": "<c8", "IEEE64LITTLE": "<c16"}
_TYPES |= {"IEEE32": "<c8", "IEEE64": "<c16"}  # As Grid and GPT read them.
# Grid's tolerances. Writers print few digits, and measure the links before they round them.
_PLAQUETTE_TOLERANCE, _LINK_TRACE_TOLERANCE = 1e-5, 1e-6


class _Header:
    """The values of a header, whatever its letter case, spaces, line ends and comments."""

    def __init__(self, path: Path, text: bytes) -> None:
        self._path = path
        self._values: dict[str, set[str]] = defaultdict(set)
        for line in re.sub(_COMMENT, "", text.decode("utf-8", "replace")).upper().splitlines():
            if entry := re.fullmatch(r"\s*(\w+)(.*)", line):
                self._values[entry[1]].add(entry[2].strip().removeprefix("=").strip())

    def optional(self, key: str, read: Callable[[str], _T], expected: str) -> _T | None:
        values = sorted(self._values[key] - {""})
        if len(values) > 1:
            raise FileFormatError(f"{self._path}: the NERSC header gives {key} as both {values[0]!r} and {values[1]!r}")
        try:
            return read(values[0]) if values else None
        except (ValueError, KeyError):
            raise FileFormatError(
                f"{self._path}: {key} in the NERSC header must be {expected}, not {values[0]!r}"
            ) from None

    def required(self, key: str, read: Callable[[str], _T], expected: str) -> _T:
        value = self.optional(key, read, expected)
        if value is None:
            raise FileFormatError(f"{self._path}: the NERSC header lacks the line {key} = ..., with {expected}")
        return value

    def mean(self, key: str, tolerance: float) -> Stated | None:
        value = self.optional(key, float, "a number with a decimal point")
        return None if value is None else Stated(value, tolerance)


def _recognise(start: bytes) -> bool:
    return _BEGIN.match(start) is not None


def _open(path: Path, _extents: Extents | None) -> StoredField:
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
    end = _END.search(start)
    if end is None:
        raise FileFormatError(f"{path} is truncated or damaged: no line END_HEADER ends its NERSC header")
    header = _Header(path, start[: end.start()])
    extents = [header.required(f"DIMENSION_{axis}", int, "a whole number") for axis in (1, 2, 3, 4)]
    two_rows = header.required("DATATYPE", _TWO_ROWS.__getitem__, "4D_SU3_GAUGE or 4D_SU3_GAUGE_3x3")
    dtype = header.optional("FLOATING_POINT", _TYPES.__getitem__, "one of " + ", ".join(_TYPES)) or _TYPES["IEEE32BIG"]
    checksum = header.optional("CHECKSUM", lambda word: int(word, 16), "a hexadecimal number")
    payload = SiteMajor(path, end.end(), header_shape(path, extents), np.dtype(dtype), checksums.NERSC, two_rows)
    return StoredField(
        "nersc",
        _between_blanks(payload),
        None if checksum is None else (checksum,),
        header.mean("PLAQUETTE", _PLAQUETTE_TOLERANCE),
        header.mean("LINK_TRACE", _LINK_TRACE_TOLERANCE),
    )


def _between_blanks(payload: Payload) -> Payload:
    """Allow for the blank lines that an editor adds after the header or at the end, if they can be told from links."""
    surplus = payload.path.stat().st_size - payload.offset - payload.nbytes
    if 0 < surplus <= _MOST_BLANKS:
        with payload.path.open("rb") as file:
            file.seek(payload.offset)
            first = file.read(surplus)
            file.seek(payload.offset + payload.nbytes)
            last = file.read(surplus)
        skips = [skip for skip in range(surplus + 1) if not (first[:skip] + last[skip:]).strip()]
        if len(skips) == 1:
            return replace(payload, offset=payload.offset + skips[0])
    check_size(payload)
    return payload


def _frame(payload: Payload, summary: Summary) -> tuple[bytes, bytes]:
    entries = {
        "HDR_VERSION": "1.0",
        "DATATYPE": "4D_SU3_GAUGE" if payload.two_rows else "4D_SU3_GAUGE_3x3",
        "STORAGE_FORMAT": "1.0",
        **{f"DIMENSION_{axis}": extent for axis, extent in enumerate(payload.extents, start=1)},
        "LINK_TRACE": f"{summary.link_trace:22.15g}",
        "PLAQUETTE": f"{summary.plaquette:22.15g}",
        **{f"BOUNDARY_{axis}": "PERIODIC" for axis in (1, 2, 3, 4)},
        "CHECKSUM": f"{summary.sums[0]:08x}",
        "ENSEMBLE_ID": "unknown",
        "ENSEMBLE_LABEL": "unknown",
        "SEQUENCE_NUMBER": 0,
        "CREATOR": "refqcd",
        "CREATION_DATE": f"{time_stamp()} UTC",
        "FLOATING_POINT": f"IEEE{payload.bits}{payload.byte_order.upper()}",
    }
    lines = "".join(f"{key} = {value}\n" for key, value in entries.items())
    return f"BEGIN_HEADER\n{lines}END_HEADER\n".encode(), b""


NERSC = Format(
    "nersc",
    (".nersc",),
    _recognise,
    _open,
    _frame,
    checksum=checksums.NERSC,
    states_plaquette=True,
    byte_orders=("big", "little"),
    rows=(3, 2),
)
