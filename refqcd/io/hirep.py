"""HiRep's format: N, the extents t, x, y, z and the plaquette, and then the links. SU(2) has quaternions."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from .boxes import Host
from .foreign import LONGEST_EXTENT, refuse_by_size
from .format import (
    COLOURS,
    Format,
    Given,
    StoredField,
    Summary,
    bytes_after_header,
    check_size,
    header_shape,
    read_header,
)
from .payload import Payload, TimeFirst
from .statements import Quantity, Statement

_HEADER = struct.Struct(">5id")
_PLAQUETTE_TOLERANCE = 1e-10


class _Links(TimeFirst):
    """An SU(2) link without its last row is the quaternion q of the first row (q₀ + iq₃, −q₂ + iq₁)."""

    def _from_stored(self, stored: Host) -> Host:
        return super()._from_stored(_exchanged(stored) if self.omits_row else stored)

    def _to_stored(self, links: Host) -> Host:
        rows = super()._to_stored(links)
        return _exchanged(rows) if self.omits_row else rows


def _exchanged(pairs: Host) -> Host:
    """Turn (q₀ + iq₁, q₂ + iq₃) into that row, or the row into that pair."""
    return np.asarray(pairs.real * (1, -1) + 1j * pairs.imag[..., ::-1])


def _recognise(start: bytes) -> bool:
    """There is no magic number, but few other files begin with five small big-endian numbers."""
    if len(start) < _HEADER.size:
        return False
    colours, *extents, _ = _HEADER.unpack_from(start)
    return colours in COLOURS and all(0 < extent <= LONGEST_EXTENT for extent in extents)


def _open(path: Path, _given: Given) -> StoredField:
    colours, t, x, y, z, plaquette = _HEADER.unpack(read_header(path, _HEADER.size))
    payload = _Links(path, _HEADER.size, header_shape(path, (x, y, z, t), colours), np.dtype(">c16"))
    if colours == 2 and bytes_after_header(payload) <= payload.nbytes // 2:
        payload = replace(payload, omits_row=True)
    if bytes_after_header(payload) != payload.nbytes:
        refuse_by_size(path)
    check_size(payload)
    stated = Statement("the header", Quantity.PLAQUETTE, plaquette, _PLAQUETTE_TOLERANCE)
    return StoredField("hirep", payload, statements=(stated,))


def _frame(payload: Payload, summary: Summary) -> tuple[bytes, bytes]:
    x, y, z, t = payload.extents
    return _HEADER.pack(payload.shape[-1], t, x, y, z, summary.periodic_plaquette), b""


HIREP = Format(
    "hirep",
    (".hirep",),
    _recognise,
    _open,
    _frame,
    payload=_Links,
    states_plaquette=True,
    keeps_sf_plaquette=False,
    precisions=("double",),
    rows=lambda colours: (1, 2) if colours == 2 else (colours,),
)
