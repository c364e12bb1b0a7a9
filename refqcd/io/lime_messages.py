"""A LIME file's binary records, each with the records that describe it: SciDAC's, ILDG's, Grid's and tmLQCD's."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .checksums import Sums
from .errors import FileFormatError
from .format import Extents, lattice_name
from .lime import ENDS, Record, list_records
from .lime_content import Content, Declaration

BINARY, ILDG_BINARY, ILDG_FORMAT = "scidac-binary-data", "ildg-binary-data", "ildg-format"
FILE, RECORD, CHECKSUM = "scidac-private-file-xml", "scidac-private-record-xml", "scidac-checksum"
USER_FILE, USER_RECORD = "scidac-file-xml", "scidac-record-xml"
GRID_FORMAT, GRID_NORM = "grid-format", "FieldNormMetaData"
ETMC_FORMAT, ETMC_INFO = "etmc-propagator-format", "xlf-info"
BOUNDARIES = "refqcd-boundaries"

_SYNONYMS = {"etmc-source-format": ETMC_FORMAT}
_ETMC_TYPES = ("propagator-type", "source-type")
_OF_THE_FILE = (FILE, USER_FILE, ETMC_FORMAT, *_ETMC_TYPES)
"""The records that describe all binary records after them. The others describe only one."""
_SITE_LIST = "scidac-sitelist"
_GLOBAL, _HYPERCUBE = 1, 2
"""Values of SciDAC's `recordtype`."""
_BITS = {"F": 32, "D": 64}


@dataclass
class Message:
    """A binary record, with the records that describe it, by their type."""

    binary: Record
    about: dict[str, Record] = field(default_factory=dict)

    def tag(self, record: str, name: str) -> str | None:
        """Return the text of an element, if there is such a record and it has one."""
        return self.about[record].tag(name) if record in self.about else None

    def number(self, record: str, name: str) -> int:
        """Return the whole number in an element, or 0 if there is none."""
        return next(iter(self.about[record].numbers(name)), 0) if record in self.about else 0

    @property
    def sums(self) -> Sums | None:
        checksum = self.about.get(CHECKSUM)
        return None if checksum is None else (checksum.number("suma", 16), checksum.number("sumb", 16))

    @property
    def dimensions(self) -> Extents | None:
        """The extents, of any number, on which all records that give them agree."""
        path = self.binary.path
        if self.number(FILE, "volfmt") or _SITE_LIST in self.about:
            raise FileFormatError(
                f"{path} is one part of a SciDAC volume of several files, which is not supported; "
                "have it written as a single file"
            )
        if self.number(RECORD, "recordtype") == _HYPERCUBE:
            raise FileFormatError(f"{path} has a SciDAC record of only a part of the lattice, which is not read")
        stated = {
            name: tuple(self.about[name].numbers(tag))
            for name, tag in ((FILE, "dims"), (GRID_FORMAT, "dimension"))
            if self.tag(name, tag)
        }
        if GRID_FORMAT in stated:
            stated.pop(FILE, None)  # Grid lets each field of a file have a lattice of its own.
        for name in self.about.keys() & {ILDG_FORMAT, ETMC_FORMAT}:
            stated[name] = tuple(self.about[name].number(f"l{axis}") for axis in "xyzt")
        if len(set(stated.values())) > 1:
            listed = ", ".join(f"{lattice_name(extents)} in {name!r}" for name, extents in stated.items())
            raise FileFormatError(f"{path} is damaged: its records give the extents {listed}")
        return next(iter(stated.values()), None)

    @property
    def extents(self) -> Extents | None:
        """The extents along x, y, z and t, if any record gives them."""
        extents = self.dimensions
        if extents is not None and len(extents) != 4:
            raise FileFormatError(f"{self.binary.path} holds a field in {len(extents)} dimensions, and not in 4")
        return extents

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The type of the numbers, on which all records that give it agree."""
        text = self.tag(GRID_FORMAT, "floating_point") or ""
        label = re.fullmatch("IEEE(32|64)BIG", text)
        if text and not label:
            raise FileFormatError(f"{self.binary.path} holds numbers of the type {text[:40]!r}, which are not read")
        stated = {
            _BITS.get((self.tag(RECORD, "precision") or "").upper(), 0),
            self.number(ILDG_FORMAT, "precision"),
            self.number(ETMC_FORMAT, "precision"),
            int(label[1]) if label else 0,
        } - {0}
        if len(stated) > 1 or not stated <= set(_BITS.values()):
            listed = " and ".join(map(str, sorted(stated)))
            raise FileFormatError(f"{self.binary.path} is damaged: its records give the precision {listed}")
        return np.dtype(f">c{stated.pop() // 4}") if stated else None

    @property
    def declaration(self) -> Declaration | None:
        """What a site holds, if SciDAC's or tmLQCD's records say so."""
        if RECORD in self.about:
            colours, spins, size, count = (self.number(RECORD, n) for n in ("colors", "spins", "typesize", "datacount"))
            dtype = self.dtype
            element_size = size / dtype.itemsize if dtype is not None else 0
            return Declaration(self.tag(RECORD, "datatype") or "", max(colours, 0), spins, element_size, count)
        if self.binary.type == BINARY and self.about.keys() & {ETMC_FORMAT, *_ETMC_TYPES}:
            return Declaration("diracFermion", colours=3, spins=4, element_size=12, elements=1)
        return None

    @property
    def ildg_field(self) -> str | None:
        """What ILDG's record says that the data are. If it does not, they are links of any colours."""
        return (self.tag(ILDG_FORMAT, "field") or "sugauge").lower() if ILDG_FORMAT in self.about else None

    @property
    def content(self) -> Content:
        """What the records declare. A binary record of which nothing is said is taken for links."""
        if _GLOBAL in (self.number(RECORD, "recordtype"), self.number(RECORD, "globaldata")):
            return Content.GLOBAL
        declaration = self.declaration
        content = declaration.content if declaration else Content.LINKS
        if self.ildg_field and content in (Content.LINKS, Content.UNKNOWN):
            return Content.LINKS if re.fullmatch(r"su\d*gauge", self.ildg_field) else Content.UNKNOWN
        return content

    @property
    def description(self) -> str:
        """Say what the records state, for a message."""
        names = ("datatype", "precision", "colors", "spins", "typesize", "datacount")
        stated = [f"{name} {text[:40]}" for name in names if (text := self.tag(RECORD, name))]
        stated += [f"field {text[:40]}" for name in (ILDG_FORMAT, ETMC_FORMAT) if (text := self.tag(name, "field"))]
        return f"{self.content.value} ({', '.join(stated) or 'no type is stated'})"


def list_messages(path: Path) -> list[Message]:
    """Group a file's records by their type and order alone: writers do not agree on the flags."""
    messages: list[Message] = []
    about: dict[str, Record] = {}
    records, previous = list_records(path), None
    for record in records:
        if record.type in (BINARY, ILDG_BINARY):
            if about.keys() & {RECORD, ILDG_FORMAT}:
                about.pop(ETMC_FORMAT, None)
            messages.append(Message(record, about))
            about = {name: earlier for name, earlier in about.items() if name in (*_OF_THE_FILE, _SITE_LIST)}
        elif messages and (record.type == CHECKSUM or (record.type == GRID_NORM and previous is messages[-1].binary)):
            messages[-1].about.setdefault(record.type, record)
        elif record.type in (RECORD, USER_RECORD):
            about.setdefault(record.type, record)  # Our own files repeat them for Grid.
        elif record.type != CHECKSUM:
            about[_SYNONYMS.get(record.type, record.type)] = record
        previous = record
    if not messages:
        found = ", ".join(dict.fromkeys(repr(record.type) for record in records[:10]))
        raise FileFormatError(f"{path} is truncated, or holds no field: it has no binary record, only {found}")
    last = messages[-1]
    if RECORD in last.about and CHECKSUM not in last.about and not records[-1].flags & ENDS:
        raise FileFormatError(f"{path} is truncated: it ends before its SciDAC checksum record")
    if len(messages) == 1 and ETMC_INFO in about:
        last.about.setdefault(ETMC_INFO, about[ETMC_INFO])
    return messages
