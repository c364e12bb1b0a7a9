"""SciDAC's records in a LIME file, for links and for fermion fields."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import checksums
from .checksums import Sums
from .errors import FileFormatError
from .format import Extents, StoredField, Summary, header_shape, lattice_name, time_stamp
from .lime import BEGINS, ENDS, Record, list_records, padding, record_header, xml_record
from .payload import Payload, SiteMajor
from .scidac_types import FERMION_SIZES, Content, content_of

BINARY, ILDG_BINARY, ILDG_FORMAT = "scidac-binary-data", "ildg-binary-data", "ildg-format"
_FILE, _RECORD, _CHECKSUM = "scidac-private-file-xml", "scidac-private-record-xml", "scidac-checksum"
_TYPES: dict[str, np.dtype[Any]] = {"F": np.dtype(">c8"), "D": np.dtype(">c16")}


@dataclass
class Message:
    """A binary record, with the records that describe it, by their type."""

    binary: Record
    about: dict[str, Record] = field(default_factory=dict)

    @property
    def sums(self) -> Sums | None:
        checksum = self.about.get(_CHECKSUM)
        return None if checksum is None else (checksum.number("suma", 16), checksum.number("sumb", 16))

    @property
    def extents(self) -> Extents | None:
        """The extents in the SciDAC records, if there are any."""
        record = self.about.get(_FILE)
        if record is None:
            return None
        if any(record.numbers("volfmt")):
            raise FileFormatError(
                f"{record.path} is one part of a SciDAC volume of several files, which is not supported; "
                "have it written as a single file"
            )
        extents = tuple(record.numbers("dims"))
        if len(extents) != 4:
            raise FileFormatError(f"{record.path} has {len(extents)} dimensions in its SciDAC record, and not 4")
        return extents

    @property
    def datatype(self) -> str:
        return (self.about[_RECORD].tag("datatype") if _RECORD in self.about else None) or ""

    @property
    def dtype(self) -> np.dtype[Any] | None:
        return _TYPES.get((self.about[_RECORD].tag("precision") or "").upper()) if _RECORD in self.about else None

    @property
    def content(self) -> Content:
        """What the records declare. ILDG's own records are for links, and a bare record is taken for links too."""
        if _RECORD not in self.about:
            return Content.MATRICES
        sizes, counts = (self.about[_RECORD].numbers(name) for name in ("typesize", "datacount"))
        element_size = sizes[0] / self.dtype.itemsize if sizes and self.dtype is not None else None
        content = content_of(self.datatype, element_size, counts[0] if counts else None)
        is_ildg = self.binary.type == ILDG_BINARY and ILDG_FORMAT in self.about
        return Content.MATRICES if content is Content.UNKNOWN and is_ildg else content

    @property
    def description(self) -> str:
        """Say what the records state, for a message."""
        record = self.about.get(_RECORD)
        names = ("datatype", "precision", "typesize", "datacount")
        stated = [f"{name} {text[:40]}" for name in names if record and (text := record.tag(name))]
        return f"{self.content.value} ({', '.join(stated) or 'no type is stated'})"


def list_messages(path: Path) -> list[Message]:
    """Group a file's records by their type and order alone: writers do not agree on the flags."""
    messages: list[Message] = []
    about: dict[str, Record] = {}
    records = list_records(path)
    for record in records:
        if record.type in (BINARY, ILDG_BINARY):
            messages.append(Message(record, dict(about)))
            about.pop(_RECORD, None)
        elif record.type == _CHECKSUM and messages:
            messages[-1].about.setdefault(_CHECKSUM, record)
        elif record.type != _CHECKSUM:
            about[record.type] = record
    if not messages:
        found = ", ".join(dict.fromkeys(repr(record.type) for record in records[:10]))
        raise FileFormatError(f"{path} is truncated, or holds no field: it has no binary record, only {found}")
    last = messages[-1]
    if _RECORD in last.about and _CHECKSUM not in last.about and not records[-1].flags & ENDS:
        raise FileFormatError(f"{path} is truncated: it ends before its SciDAC checksum record")
    return messages


def open_fermions(path: Path) -> list[StoredField]:
    """Describe a file's fermion fields. The elements of one record, if it has several, become a leading axis."""
    fields = []
    for message in list_messages(path):
        if message.content is not Content.FERMIONS or message.dtype is None:
            continue
        record, binary = message.about[_RECORD], message.binary
        if message.extents is None:
            raise FileFormatError(f"{path} lacks the record {_FILE!r}, which gives the extents")
        size, count = record.number("typesize") / message.dtype.itemsize, record.number("datacount")
        if size not in FERMION_SIZES:
            raise FileFormatError(f"{path} holds {message.description}; only 3 colours, with 4 spins or 1, are read")
        spins = int(size) // 3
        shape = (*([count] if count != 1 else []), *header_shape(path, message.extents)[1:5], spins, 3)
        payload = SiteMajor(path, binary.offset, shape, message.dtype, checksums.SCIDAC)
        if payload.nbytes != binary.length or count < 1:
            lattice = lattice_name(message.extents)
            raise binary.damaged(f"has {binary.length} bytes, and {count} fields on {lattice} take {payload.nbytes}")
        fields.append(StoredField("scidac", payload, message.sums))
    return fields


def frame(payload: Payload, summary: Summary, binary: str = BINARY, extra: bytes = b"") -> tuple[bytes, bytes]:
    """Make the records around a field, with `extra` ones just before its binary record."""
    *leading, _, _, _, _, spins, colours = payload.shape
    precision = "F" if payload.bits == 32 else "D"
    kind = "ColorMatrix" if spins == colours else "ColorVector" if spins == 1 else "DiracFermion"
    dims = "".join(f"{extent} " for extent in payload.extents)
    description = {
        "version": "1.1",
        "date": f"{time_stamp()} UTC",
        "recordtype": 0,
        "datatype": f"QDP_{precision}{colours}_{kind}",
        "precision": precision,
        "colors": colours,
        "spins": 1 if spins == colours else spins,
        "typesize": spins * colours * payload.dtype.itemsize,
        "datacount": math.prod(leading),
    }
    before = (
        xml_record(_FILE, "scidacFile", {"version": "1.1", "spacetime": 4, "dims": dims, "volfmt": 0}, BEGINS),
        xml_record("scidac-file-xml", "info", {"creator": "refqcd"}, ENDS),
        xml_record(_RECORD, "scidacRecord", description, BEGINS),
        xml_record("scidac-record-xml", "info", {"creator": "refqcd"}),
        extra,
        record_header(binary, payload.nbytes),
    )
    suma, sumb = (f"{value:08x}" for value in summary.sums)
    checksum = xml_record(_CHECKSUM, "scidacChecksum", {"version": "1.0", "suma": suma, "sumb": sumb}, ENDS)
    return b"".join(before), padding(payload.nbytes) + checksum
