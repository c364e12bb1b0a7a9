"""MILC's binary format: version 5, and for reading also versions 1 to 4, which have no checksum."""

import itertools
import re
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from . import checksums
from .checksums import Sums
from .colours import check_colours, with_colours
from .errors import FileFormatError
from .format import (
    Format,
    Given,
    StoredField,
    Summary,
    bytes_after_header,
    check_size,
    header_shape,
    read_header,
    time_stamp,
)
from .payload import Payload, SiteMajor
from .samples import begins_unitary
from .statements import milc_statements, milc_sums

_VERSION_5, _OLDER = 20103, 59354
_HEADERS = {_VERSION_5: "i4i64si2I", _OLDER: "i4i8x"}
_MAGIC = {struct.pack(order + "i", magic): (order, magic) for order in "<>" for magic in _HEADERS}
_MOST_COLOURS = 16
_LONGEST_INFO = 1 << 16


def _recognise(start: bytes) -> bool:
    return start[:4] in _MAGIC


def _open(path: Path, given: Given) -> StoredField:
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
    shape = header_shape(path, (x, y, z, t))
    payload: Payload = SiteMajor(path, header.size, shape, np.dtype(order + "c8"), checksums.MILC)
    if bytes_after_header(payload) != payload.nbytes:
        payload = _other_storage(payload, given.colours)
    check_size(payload)
    if sums == (0, 0):  # Chroma writes zeros in their place.
        sums = None
    info, source = _info(path, sums), "the .info file"
    statements = milc_statements(source, info, payload.shape[-1])
    return StoredField("milc", payload, sums, tuple(statements), tuple(milc_sums(source, info, payload.shape[-1])))


def _other_storage(usual: Payload, given: int | None) -> Payload:
    """Find what a file of another size holds: Chroma writes its own precision, and MILC's forks their own colours."""
    size = bytes_after_header(usual)
    for colours, itemsize in itertools.product(range(2, _MOST_COLOURS + 1), (8, 16)):
        other = replace(with_colours(usual, colours), dtype=np.dtype(f"{usual.dtype.str[0]}c{itemsize}"))
        if other.nbytes == size and (colours == given or begins_unitary(other)):
            check_colours(usual.path, colours)
            return other
    return usual


def _info(path: Path, sums: Sums | None) -> str:
    """Return the text of the `.info` file beside the links, if it names their checksums and so speaks of them."""
    try:
        with path.with_name(f"{path.name}.info").open(errors="replace") as file:
            text = file.read(_LONGEST_INFO)
    except OSError:
        return ""
    named = re.search(r'^checksums\W+([0-9a-f]+) ([0-9a-f]+)"', text, re.MULTILINE)
    return text if named and sums == (int(named[1], 16), int(named[2], 16)) else ""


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
    keeps_sf_plaquette=False,
    precisions=("single",),
    byte_orders=("little", "big"),
    colours=(3,),
)
