"""The NERSC archive format: lines of `KEY = value`, and then the links with all rows or all but the last."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from refqcd_backends import get_backend

from . import checksums
from .checksums import Sums
from .colours import check_colours, mislabelled
from .errors import FileFormatError
from .format import Format, Given, StoredField, Summary, bytes_after_header, check_size, header_shape, time_stamp
from .payload import Payload, SiteMajor
from .samples import begins_unitary, first_deviation
from .statements import FurtherSums, Quantity, Statement, milc_statements, milc_sums, openqcd_plaquette
from .verification import compute_sums

_T = TypeVar("_T")

_LONGEST_HEADER = 1 << 16
_COMMENT = r"(?:#|//|!)[^\r\n]*+"
_BEGIN = re.compile(rf"(?:\xef\xbb\xbf)?(?:\s|{_COMMENT})*+BEGIN_HEADER".encode(), re.IGNORECASE)
_END = re.compile(rf"[\r\n][ \t]*END_HEADER[ \t]*(?:{_COMMENT})?(\r?\n|\r)".encode(), re.IGNORECASE)
_MOST_BLANKS = 16

_DATATYPE = re.compile(r"4D_SU([1-9][0-9]{0,2})_GAUGE(_\1X\1)?")
_DATATYPES = "4D_SU3_GAUGE or 4D_SU3_GAUGE_3x3, or the like for another number of colours"
_TYPES = {
    "IEEE32BIG": [">c8"],
    "IEEE64BIG": [">c16"],
    "IEEE32LITTLE": ["<c8"],
    "IEEE64LITTLE": ["<c16"],
    # Little-endian for Grid and GPT, and big-endian for MILC, QDP++, CPS and SIMULATeQCD.
    "IEEE32": ["<c8", ">c8"],
    "IEEE64": ["<c16", ">c16"],
}
_UNLABELLED = [">c8", "<c8"]
_LINK_TRACE_TOLERANCE = 1e-6
"""Grid's."""
_SF_PLAQUETTE = "OPENQCD_PLAQUETTE"
_SOURCE = "the header"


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

    def number(self, key: str) -> float | None:
        return self.optional(key, float, "a number with a decimal point")

    def checksum(self, key: str) -> int | None:
        return self.optional(key, lambda word: int(word, 16), "a hexadecimal number")

    def word(self, key: str) -> str:
        """Return a value that may be missing or given twice."""
        return min(self._values[key] - {""}, default="")


def _recognise(start: bytes) -> bool:
    return _BEGIN.match(start) is not None


def _open(path: Path, given: Given) -> StoredField:
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
    end = _END.search(start)
    if end is None:
        raise FileFormatError(f"{path} is truncated or damaged: no line END_HEADER ends its NERSC header")
    header = _Header(path, start[: end.start()])
    colours, omits_row = _matrices(path, header)
    extents = [header.required(f"DIMENSION_{axis}", int, "a whole number") for axis in (1, 2, 3, 4)]
    dtypes = header.optional("FLOATING_POINT", _TYPES.__getitem__, "one of " + ", ".join(_TYPES)) or _UNLABELLED
    words = tuple(header.word(f"BOUNDARY_{axis}") for axis in (1, 2, 3, 4))
    checksum = header.checksum("CHECKSUM")
    sums = None if checksum is None else (checksum,)
    shape = header_shape(path, extents, colours)
    payload: Payload = SiteMajor(path, end.end(), shape, np.dtype(dtypes[0]), checksums.NERSC, omits_row)
    if "GPARITY" in words and bytes_after_header(payload) == 2 * payload.nbytes:
        raise FileFormatError(f"{path} holds CPS's G-parity links together with their conjugates, which are not read")
    stated = (replace(payload, dtype=np.dtype(dtype), omits_row=o) for dtype in dtypes for o in {omits_row, False})
    payload = mislabelled(stated, bytes_after_header(payload), given.colours) or payload
    readings = _with_true_rows([replace(payload, dtype=np.dtype(dtype)) for dtype in dtypes])
    text = re.sub(_COMMENT, "", start[: end.start()].decode("utf-8", "replace"))
    return StoredField(
        "nersc",
        _true_byte_order([_between_blanks(reading) for reading in readings], sums),
        sums,
        (*_statements(header), *milc_statements("MILC_INFO", text, payload.shape[-1])),
        (*_scidac_sums(header), *milc_sums("MILC_INFO", text, payload.shape[-1])),
        tuple(word or "PERIODIC" for word in words) if any(words) else (),
    )


def _matrices(path: Path, header: _Header) -> tuple[int, bool]:
    """Return the number of colours, and whether the last row is left out."""
    datatype = header.required("DATATYPE", str, _DATATYPES)
    links = _DATATYPE.fullmatch(datatype)
    if not links or header.word("DIMENSION_5") not in ("", "1"):
        content = "five-dimensional links" if links else datatype[:40]
        raise FileFormatError(f"{path} is a NERSC file of {content}; the DATATYPE that is read is {_DATATYPES}")
    check_colours(path, int(links[1]))
    return int(links[1]), not links[2]


def _statements(header: _Header) -> Iterator[Statement]:
    if (printed := header.number(_SF_PLAQUETTE)) is not None:
        yield openqcd_plaquette(_SF_PLAQUETTE, printed)
    if (printed := header.number("PLAQUETTE")) is not None:
        yield Statement(_SOURCE, Quantity.PLAQUETTE, printed)
    if (printed := header.number("LINK_TRACE")) is not None:
        yield Statement(_SOURCE, Quantity.LINK_TRACE, printed, _LINK_TRACE_TOLERANCE)


def _scidac_sums(header: _Header) -> Iterator[FurtherSums]:
    """Grid and PyQUDA have these keys, and leave them at 0."""
    sums = tuple(header.checksum(f"SCIDAC_CHECKSUM{letter}") or 0 for letter in "AB")
    if any(sums):
        yield FurtherSums(_SOURCE, "SciDAC checksum", checksums.SCIDAC, sums)


def _with_true_rows(readings: list[Payload]) -> list[Payload]:
    """In QDP++, the DATATYPE that leaves the last row out also stands for whole matrices."""
    if not readings[0].omits_row:
        return readings
    full = [replace(reading, omits_row=False) for reading in readings]
    return full if bytes_after_header(full[0]) == full[0].nbytes and any(map(begins_unitary, full)) else readings


def _true_byte_order(readings: list[Payload], sums: Sums | None) -> Payload:
    """Choose by the checksum, unless the first links are unitary, which spares a pass over the file.

    The wrong choice would scramble the links, so it is made whether or not the file is to be verified.
    """
    if len(readings) == 1:
        return readings[0]
    readings = sorted(readings, key=first_deviation)
    if sums is None or begins_unitary(readings[0]):
        return readings[0]
    return next((each for each in readings if compute_sums(each, get_backend("numpy")) == sums), readings[0])


def _between_blanks(payload: Payload) -> Payload:
    """Allow for the blank lines that an editor adds after the header or at the end, if they can be told from links."""
    surplus = bytes_after_header(payload) - payload.nbytes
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
    label, colours = f"IEEE{payload.bits}{payload.byte_order.upper()}", payload.shape[-1]
    entries = {
        "HDR_VERSION": "1.0",
        "DATATYPE": f"4D_SU{colours}_GAUGE" + ("" if payload.omits_row else f"_{colours}x{colours}"),
        "STORAGE_FORMAT": "1.0",
        **{f"DIMENSION_{axis}": extent for axis, extent in enumerate(payload.extents, start=1)},
        "LINK_TRACE": f"{summary.link_trace:22.15g}",
        "PLAQUETTE": f"{summary.plaquette:22.15g}",
        **({} if summary.sf_plaquette is None else {_SF_PLAQUETTE: repr(summary.sf_plaquette)}),
        **{f"BOUNDARY_{axis}": f"{word:8}" for axis, word in enumerate(summary.boundaries.words, start=1)},
        "CHECKSUM": f"{summary.sums[0]:08x}",
        "ENSEMBLE_ID": "unknown",
        "ENSEMBLE_LABEL": "unknown",
        "SEQUENCE_NUMBER": 0,
        "CREATOR": "refqcd",
        "CREATION_DATE": f"{time_stamp()} UTC",
        "FLOATING_POINT": "IEEE32" if label == "IEEE32LITTLE" else label,  # Grid knows it by no other name.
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
    rows=lambda colours: (colours, colours - 1),
)
