"""NumPy's .npy format, holding links with the native axes `[4, t, z, y, x, a, b]`."""

from pathlib import Path

from .boxes import Box, Fetch, Host, whole
from .checksums import Sums
from .errors import FileFormatError
from .format import Extents, Format, StoredField, Summary, check_size
from .npy_header import is_npy, npy_header_bytes, read_npy_header
from .payload import Payload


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


def _open(path: Path, _extents: Extents | None) -> StoredField:
    try:
        with path.open("rb") as file:
            shape, fortran, dtype, length = read_npy_header(file)
    except ValueError as error:
        raise FileFormatError(f"{path} has a truncated or damaged .npy header: {error}") from None
    is_links = len(shape) == 7 and shape[0] == 4 and shape[-2:] in ((3, 3), (2, 2)) and min(shape) > 0
    if not is_links or dtype.char not in "FD":
        raise FileFormatError(
            f"{path} holds {shape} of {dtype}, and links are [4, t, z, y, x, 3, 3] of complex64 or complex128"
        )
    payload = (_FortranOrder if fortran else NativeOrder)(path, length, shape, dtype)
    check_size(payload)
    return StoredField("npy", payload)


def _frame(payload: Payload, _summary: Summary) -> tuple[bytes, bytes]:
    return npy_header_bytes(payload.shape, payload.dtype), b""


NPY = Format(
    "npy", (".npy",), is_npy, _open, _frame, payload=NativeOrder, byte_orders=("little", "big"), colours=(3, 2)
)
