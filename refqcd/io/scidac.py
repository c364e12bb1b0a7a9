"""SciDAC's records in a LIME file, for links and for fermion fields."""

import math
import re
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

BINARY, ILDG_BINARY = "scidac-binary-data", "ildg-binary-data"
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
    def holds_fermions(self) -> bool:
        """Go by the size of an element, since writers do not agree on the names of types."""
        if self.binary.type != BINARY or self.dtype is None:
            return False
        return self.about[_RECORD].number("typesize") in (3 * self.dtype.itemsize, 12 * self.dtype.itemsize)

    @property
    def holds_links(self) -> bool:
        return not self.holds_fermions and not re.search("fermion|vector|propagator", self.datatype, re.IGNORECASE)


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
        if not message.holds_fermions or message.dtype is None:
            continue
        record, binary = message.about[_RECORD], message.binary
        if message.extents is None:
            raise FileFormatError(f"{path} lacks the record {_FILE!r}, which gives the extents")
        spins, count = record.number("typesize") // (3 * message.dtype.itemsize), record.number("datacount")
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
