"""NumPy's .npy format, holding links with the native axes `[4, t, z, y, x, a, b]`."""

import io
import tokenize
from pathlib import Path

import numpy as np

from .boxes import Box, Fetch, Host, whole
from .checksums import Sums
from .errors import FileFormatError
from .format import Extents, Format, StoredField, Summary, check_size
from .payload import Payload

_LONGEST_HEADER = 1 << 14


class NativeOrder(Payload):
    """The field's own axes, in C's order."""

    def read(self, box: Box) -> Host:
        return self._array(self.shape).read((*whole(self.shape[:-6]), *box))

    def write(self, box: Box, fetch: Fetch) -> Sums:
        self._array(self.shape).write((*whole(self.shape[:-6]), *box), fetch(box))
        return ()


class _FortranOrder(NativeOrder):
    """The field's axes reversed. Such files are read and never written."""

    def read(self, box: Box) -> Host:
        return self._array(self.shape[::-1]).read((*whole(self.shape[-2:]), *box[::-1])).T


def _recognise(start: bytes) -> bool:
    return start.startswith(np.lib.format.MAGIC_PREFIX)


def _open(path: Path, _extents: Extents | None) -> StoredField:
    with path.open("rb") as file:
        start = io.BytesIO(file.read(_LONGEST_HEADER))
    try:
        major, _ = np.lib.format.read_magic(start)
        read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = read_header(start)
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError) as error:
        raise FileFormatError(f"{path} has a truncated or damaged .npy header: {error}") from None
    is_links = len(shape) == 7 and shape[0] == 4 and shape[-2:] in ((3, 3), (2, 2)) and min(shape) > 0
    if not is_links or dtype.char not in "FD":
        raise FileFormatError(
            f"{path} holds {shape} of {dtype}, and links are [4, t, z, y, x, 3, 3] of complex64 or complex128"
        )
    payload = (_FortranOrder if fortran else NativeOrder)(path, start.tell(), shape, dtype)
    check_size(payload)
    return StoredField("npy", payload)


def _frame(payload: Payload, _summary: Summary) -> tuple[bytes, bytes]:
    header = io.BytesIO()
    description = {"descr": payload.dtype.str, "fortran_order": False, "shape": payload.shape}
    np.lib.format.write_array_header_1_0(header, description)
    return header.getvalue(), b""


NPY = Format(
    "npy", (".npy",), _recognise, _open, _frame, payload=NativeOrder, byte_orders=("little", "big"), colours=(3, 2)
)
