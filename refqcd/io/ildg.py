"""Links in a LIME file: with ILDG's records, with SciDAC's, with both, or with neither."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import checksums, scidac
from .errors import FileFormatError
from .format import Extents, Format, StoredField, Summary, header_shape, lattice_name
from .lime import is_lime, text_record, xml_record
from .lime_content import Content
from .lime_fermions import FERMIONIC
from .lime_messages import ILDG_BINARY, ILDG_FORMAT, RECORD, Message, list_messages
from .lime_statements import stated_boundaries, stated_means, stated_sums
from .payload import Payload, SiteMajor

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


def _possible_sites(message: Message) -> list[_Site]:
    """List the ways to store a site that the records allow. They all differ in size."""
    dtypes: list[np.dtype[Any]] = [np.dtype(">c16"), np.dtype(">c8")] if message.dtype is None else [message.dtype]
    field, declared = message.ildg_field, message.declaration
    colours = int(field.removeprefix("su").removesuffix("gauge")[:9]) if field else declared.colours if declared else 0
    rows = message.number(ILDG_FORMAT, "rows") or colours
    if colours not in (0, 2, 3):
        raise FileFormatError(f"{message.binary.path} holds SU({colours}) links, and only SU(3) and SU(2) are read")
    if rows not in (2, colours):
        raise FileFormatError(
            f"{message.binary.path} holds {rows} of the rows of SU({colours}) links, which is not read"
        )
    shapes = [(colours, rows)] if colours else [(3, 3), (2, 2)]
    return [_Site(*shape, dtype) for shape in shapes for dtype in dtypes]


def _open(path: Path, given: Extents | None) -> StoredField:
    messages = list_messages(path)
    message = next((message for message in messages if message.content is Content.LINKS), None)
    if message is None:
        fermions = next((message for message in messages if message.content in FERMIONIC), None)
        hint = "; refqcd.io.read_fermion reads it" if fermions else ""
        raise FileFormatError(f"{path} holds {(fermions or messages[0]).description}, and no links{hint}")
    binary, sites, extents = message.binary, _possible_sites(message), message.extents or given
    fits = [f"{binary.length // site.nbytes} sites of {site}" for site in sites if binary.length % site.nbytes == 0]
    content = f"Its {binary.length} bytes of data fit {' or '.join(fits) or 'no whole number of sites'}"
    if extents is None:
        raise FileFormatError(
            f"{path} does not say what its extents are: give them with --extents XxYxZxT, or with "
            f"extents=(x, y, z, t) in Python. {content}"
        )
    site = next((site for site in sites if site.nbytes * math.prod(extents) == binary.length), None)
    if site is None:
        raise FileFormatError(f"{path} does not hold the links of a {lattice_name(extents)} lattice. {content}")
    shape = header_shape(path, extents, site.colours)
    payload = SiteMajor(path, binary.offset, shape, site.dtype, checksums.SCIDAC, site.rows < site.colours)
    is_ildg = binary.type == ILDG_BINARY and (ILDG_FORMAT in message.about or RECORD not in message.about)
    return StoredField(
        "ildg" if is_ildg else "scidac",
        payload,
        message.sums,
        stated_means(message),
        stated_sums(message) if site.colours == 3 else (),
        stated_boundaries(message),
    )


def _frame(payload: Payload, summary: Summary) -> tuple[bytes, bytes]:
    extents = dict(zip(("lx", "ly", "lz", "lt"), payload.extents, strict=True))
    description = {"version": "1.0", "field": f"su{payload.shape[-1]}gauge", "precision": payload.bits, **extents}
    records = xml_record(ILDG_FORMAT, "ildgFormat", description, attributes=_NAMESPACES)
    return scidac.frame_with(records + text_record("ildg-data-lfn", "lfn://unregistered"), payload, summary)


ILDG = Format("ildg", (".ildg", ".lime"), is_lime, _open, _frame, checksum=checksums.SCIDAC, colours=(3, 2))
SCIDAC = Format("scidac", (".scidac",), is_lime, _open, scidac.frame, checksum=checksums.SCIDAC, colours=(3, 2))
