"""NumPy's .npy format, holding links with the native axes `[4, t, z, y, x, a, b]`."""

from pathlib import Path

from .boxes import Box, Fetch, Host, whole
from .checksums import Sums
from .errors import FileFormatError
from .format import COLOURS, Format, Given, StoredField, Summary, check_size
from .npy_header import is_npy, npy_header_bytes, read_npy_header
from .payload import Payload, SiteMajor, TimeFirst
from .samples import is_smoother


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


def _open(path: Path, _given: Given) -> StoredField:
    try:
        with path.open("rb") as file:
            shape, fortran, dtype, length = read_npy_header(file)
    except ValueError as error:
        raise FileFormatError(f"{path} has a truncated or damaged .npy header: {error}") from None
    is_links = len(shape) == 7 and shape[0] == 4 and shape[-2] == shape[-1] and shape[-1] in COLOURS and min(shape) > 0
    if not is_links or dtype.char not in "FD":
        raise FileFormatError(
            f"{path} holds {shape} of {dtype}, and links are [4, t, z, y, x, N, N] of complex64 or complex128, "
            f"with N from {COLOURS[0]} to {COLOURS[-1]}"
        )
    payload = (_FortranOrder if fortran else NativeOrder)(path, length, shape, dtype)
    check_size(payload)
    if shape[4] == 4 and not fortran:
        _refuse_sites_first(payload)
    return StoredField("npy", payload)


def _refuse_sites_first(payload: Payload) -> None:
    """With Lt = 4, links whose direction follows their site have a shape that native ones can have."""
    for order in (SiteMajor, TimeFirst):
        lattice = payload.shape[:4] if order is SiteMajor else (payload.shape[0], *payload.shape[3:0:-1])
        other = order(payload.path, payload.offset, (4, *lattice, *payload.shape[-2:]), payload.dtype)
        if is_smoother(other, payload):
            raise FileFormatError(
                f"{payload.path} holds links whose direction is the fifth axis, after the sites, and the native axes "
                "are [4, t, z, y, x, N, N] with the directions x, y, z, t"
            )


def _frame(payload: Payload, _summary: Summary) -> tuple[bytes, bytes]:
    return npy_header_bytes(payload.shape, payload.dtype), b""


NPY = Format(
    "npy",
    (".npy",),
    is_npy,
    _open,
    _frame,
    payload=NativeOrder,
    keeps_sf_plaquette=False,
    byte_orders=("little", "big"),
)
