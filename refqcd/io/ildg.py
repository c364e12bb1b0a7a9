"""Links in a LIME file: with ILDG's records, with SciDAC's, with both, or with neither."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import checksums, scidac
from .colours import ask_for_colours, check_colours, mislabelled
from .errors import FileFormatError
from .format import COLOURS, Format, Given, StoredField, Summary, header_shape, lattice_name
from .lime import is_lime, text_record, xml_record
from .lime_content import Content
from .lime_fermions import FERMIONIC
from .lime_messages import ILDG_BINARY, ILDG_FORMAT, RECORD, Message, list_messages
from .lime_statements import stated_boundaries, stated_means, stated_sums
from .payload import Payload, SiteMajor
from .samples import begins_unitary

_NAMESPACES = (
    ' xmlns="http://www.lqcd.org/ildg" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
    ' xsi:schemaLocation="http://www.lqcd.org/ildg/filefmt.xsd"'
)


class _Site(NamedTuple):
    """One way to store the four links of a site."""

    colours: int
    rows: int
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return 4 * self.rows * self.colours * self.dtype.itemsize

    def __str__(self) -> str:
        return f"SU({self.colours}) links in {4 * self.dtype.itemsize}-bit precision"


def _stated_colours(message: Message) -> int:
    """Return the colours that ILDG's record gives, or else SciDAC's, or 0."""
    in_field = (message.ildg_field or "").removeprefix("su").removesuffix("gauge")[:9]
    return int(in_field) if in_field else message.declaration.colours if message.declaration else 0


def _possible_sites(message: Message, colours: int) -> list[_Site]:
    """List the ways to store a site that the records allow. They all differ in size."""
    dtypes: list[np.dtype[Any]] = [np.dtype(">c16"), np.dtype(">c8")] if message.dtype is None else [message.dtype]
    rows = message.number(ILDG_FORMAT, "rows")
    if colours:
        check_colours(message.binary.path, colours)
    groups = [n for n in ([colours] if colours else [3, *(n for n in COLOURS if n != 3)]) if rows in (0, n, n - 1)]
    if not groups:
        raise FileFormatError(
            f"{message.binary.path} holds {rows} of the rows of SU({colours or 'N'}) links, which is not read"
        )
    return [_Site(n, rows or n, dtype) for n in groups for dtype in dtypes]


def _find_links(message: Message, given: Given) -> Payload:
    """Find how the links are stored. What the records leave open follows from the size."""
    binary, colours, extents = message.binary, _stated_colours(message), message.extents or given.extents
    path, sites = binary.path, _possible_sites(message, colours or given.colours or 0)
    fits = [f"{binary.length // site.nbytes} sites of {site}" for site in sites if binary.length % site.nbytes == 0]
    content = f"Its {binary.length} bytes of data fit {' or '.join(fits) or 'no whole number of sites'}"
    if extents is None:
        raise FileFormatError(
            f"{path} does not say what its extents are: give them with --extents XxYxZxT, or with "
            f"extents=(x, y, z, t) in Python. {content}"
        )
    readings: list[Payload] = [
        SiteMajor(path, binary.offset, header_shape(path, extents, n), dtype, checksums.SCIDAC, rows < n)
        for n, rows, dtype in sites
    ]
    payload = next((reading for reading in readings if reading.nbytes == binary.length), None)
    payload = payload or mislabelled(readings if colours else [], binary.length, given.colours)
    if payload is None:
        raise FileFormatError(f"{path} does not hold the links of a {lattice_name(extents)} lattice. {content}")
    # Links of two or three colours on a lattice four times as large have the size of four or six colours.
    if payload.shape[-1] > 3 and not (colours or given.colours or begins_unitary(payload)):
        raise ask_for_colours(payload, "it does not state its colours, and read so its links are not unitary")
    return payload


def _open(path: Path, given: Given) -> StoredField:
    messages = list_messages(path)
    message = next((message for message in messages if message.content is Content.LINKS), None)
    if message is None:
        fermions = next((message for message in messages if message.content in FERMIONIC), None)
        hint = "; refqcd.io.read_fermion reads it" if fermions else ""
        raise FileFormatError(f"{path} holds {(fermions or messages[0]).description}, and no links{hint}")
    binary, payload = message.binary, _find_links(message, given)
    is_ildg = binary.type == ILDG_BINARY and (ILDG_FORMAT in message.about or RECORD not in message.about)
    return StoredField(
        "ildg" if is_ildg else "scidac",
        payload,
        message.sums,
        stated_means(message, payload.shape[-1]),
        stated_sums(message, payload.shape[-1]),
        stated_boundaries(message),
    )


def _frame(payload: Payload, summary: Summary) -> tuple[bytes, bytes]:
    extents = dict(zip(("lx", "ly", "lz", "lt"), payload.extents, strict=True))
    description = {"version": "1.0", "field": f"su{payload.shape[-1]}gauge", "precision": payload.bits, **extents}
    records = xml_record(ILDG_FORMAT, "ildgFormat", description, attributes=_NAMESPACES)
    return scidac.frame_with(records + text_record("ildg-data-lfn", "lfn://unregistered"), payload, summary)


ILDG = Format("ildg", (".ildg", ".lime"), is_lime, _open, _frame, checksum=checksums.SCIDAC)
SCIDAC = Format("scidac", (".scidac",), is_lime, _open, scidac.frame, checksum=checksums.SCIDAC)
