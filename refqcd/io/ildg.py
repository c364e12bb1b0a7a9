"""Links in a LIME file: with ILDG's records, with SciDAC's, with both, or with neither."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import checksums, scidac
from .errors import FileFormatError
from .format import Extents, Format, StoredField, Summary, header_shape, lattice_name
from .lime import is_lime, text_record, xml_record
from .payload import Payload, SiteMajor
from .scidac import ILDG_BINARY, ILDG_FORMAT, Message
from .scidac_types import Content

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
    record = message.about.get(ILDG_FORMAT)
    dtypes: list[np.dtype[Any]] = [np.dtype(">c16"), np.dtype(">c8")] if message.dtype is None else [message.dtype]
    if record is not None and (bits := record.numbers("precision")):
        dtypes = [dtype for dtype in dtypes if [4 * dtype.itemsize] == bits]
        if not dtypes:
            raise record.damaged(f"gives the precision {bits[0]}, which is not that of the file's numbers")
    if record is None:
        return [_Site(colours, colours, dtype) for colours in (3, 2) for dtype in dtypes]
    field = (record.tag("field") or "su3gauge").lower()
    colours = {"su3gauge": 3, "su2gauge": 2}.get(field)
    if colours is None:
        raise FileFormatError(f"{record.path} holds the ILDG field {field[:40]!r}, and not su3gauge or su2gauge")
    return [_Site(colours, 2 if record.numbers("rows") == [2] else colours, dtype) for dtype in dtypes]


def _extents(message: Message) -> Extents | None:
    record = message.about.get(ILDG_FORMAT)
    if record is None:
        return message.extents
    extents = tuple(record.number(f"l{axis}") for axis in "xyzt")
    if message.extents not in (None, extents):
        raise record.damaged(f"gives the extents {extents}, and the SciDAC record gives {message.extents}")
    return extents


def _open(path: Path, given: Extents | None) -> StoredField:
    messages = scidac.list_messages(path)
    message = next((message for message in messages if message.content is Content.MATRICES), None)
    if message is None:
        hint = "; refqcd.io.read_fermion reads it" if messages[0].content is Content.FERMIONS else ""
        raise FileFormatError(f"{path} holds {messages[0].description}, and no links{hint}")
    binary, sites, extents = message.binary, _possible_sites(message), _extents(message) or given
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
    return StoredField("ildg" if binary.type == ILDG_BINARY else "scidac", payload, message.sums)


def _frame(payload: Payload, summary: Summary) -> tuple[bytes, bytes]:
    extents = dict(zip(("lx", "ly", "lz", "lt"), payload.extents, strict=True))
    description = {"version": "1.0", "field": f"su{payload.shape[-1]}gauge", "precision": payload.bits, **extents}
    records = xml_record(ILDG_FORMAT, "ildgFormat", description, attributes=_NAMESPACES)
    return scidac.frame(payload, summary, ILDG_BINARY, records + text_record("ildg-data-lfn", "lfn://unregistered"))


ILDG = Format("ildg", (".ildg", ".lime"), is_lime, _open, _frame, checksum=checksums.SCIDAC, colours=(3, 2))
SCIDAC = Format("scidac", (".scidac",), is_lime, _open, scidac.frame, checksum=checksums.SCIDAC, colours=(3, 2))
