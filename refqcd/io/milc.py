"""MILC's binary format: version 5, and for reading also versions 1 to 4, which have no checksum."""

import struct
from pathlib import Path

import numpy as np

from . import checksums
from .errors import FileFormatError
from .format import Extents, Format, StoredField, Summary, check_size, header_shape, read_header, time_stamp
from .payload import Payload, SiteMajor

_VERSION_5, _OLDER = 20103, 59354
_HEADERS = {_VERSION_5: "i4i64si2I", _OLDER: "i4i8x"}
_MAGIC = {struct.pack(order + "i", magic): (order, magic) for order in "<>" for magic in _HEADERS}


def _recognise(start: bytes) -> bool:
    return start[:4] in _MAGIC


def _open(path: Path, _extents: Extents | None) -> StoredField:
    order, magic = _MAGIC[read_header(path, 4)]
    header = struct.Struct(order + _HEADERS[magic])
    _, x, y, z, t, *rest = header.unpack(read_header(path, header.size))
    sums = None
    if magic == _VERSION_5:
        _, site_order, sum29, sum31 = rest
        sums = (sum29, sum31)
        if site_order != 0:
            raise FileFormatError(
                f"{path} is a MILC checkpoint with a site list (its order is {site_order}, not 0), which is not "
                "supported; have MILC save it with save_serial or save_parallel"
            )
    payload = SiteMajor(path, header.size, header_shape(path, (x, y, z, t)), np.dtype(order + "c8"), checksums.MILC)
    check_size(payload)
    return StoredField("milc", payload, sums)


def _frame(payload: Payload, summary: Summary) -> tuple[bytes, bytes]:
    layout = payload.dtype.str[0] + _HEADERS[_VERSION_5]
    return struct.pack(layout, _VERSION_5, *payload.extents, time_stamp().encode(), 0, *summary.sums), b""


MILC = Format(
    "milc",
    (".milc",),
    _recognise,
    _open,
    _frame,
    checksum=checksums.MILC,
    precisions=("single",),
    byte_orders=("little", "big"),
)
