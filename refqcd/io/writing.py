"""Writing links and fermion fields: into a temporary file, which gets its name only when it is whole."""

import functools
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from refqcd_backends import (
    Array,
    Backend,
    FieldError,
    ParameterError,
    RefqcdError,
    backend_of,
    get_backend,
    to_numpy,
)

from ..files import replacing
from ..lattice.fields import check_links, check_spinor, complex_type, precision_of
from . import verification
from .boxes import Box, Fetch, Host, sites_in
from .checksums import Sums
from .format import Format, Summary
from .ildg import SCIDAC
from .npy import NativeOrder
from .payload import Payload
from .reading import PathName, open_gauge
from .registry import format_to_write
from .slabs import Progress, over_chunks, over_slabs, slabs

_T = TypeVar("_T")


@dataclass(frozen=True)
class Target:
    """A file to be written. Making one checks the request, so that it is refused before any long work."""

    format: Format
    payload: Payload
    overwrite: bool

    def __post_init__(self) -> None:
        self.format.frame(self.payload, Summary())
        self._check_path()

    def _check_path(self) -> None:
        path = self.payload.path
        if path.exists() and not path.is_file():
            raise RefqcdError(f"cannot write {path}: it is a folder or a device, and not a file")
        if not path.parent.is_dir():
            raise RefqcdError(f"cannot write {path}: the folder {path.parent} does not exist")
        refuse_to_overwrite(path, self.overwrite)

    def write(self, field: Array, progress: Progress | None = None) -> None:
        """Store a field of any backend. A lazy one is computed once, and its chunks are written by their workers."""
        backend = backend_of(field)
        if backend.blocked:
            self._fill(functools.partial(_store_chunks, field, backend, progress), backend, progress)
        else:
            self.copy(functools.partial(_fetch, field), backend, progress)

    def copy(self, fetch: Fetch, backend: Backend, progress: Progress | None = None) -> None:
        """Store the field that `fetch` reads, slab by slab."""
        self._fill(functools.partial(_store_slabs, fetch, backend, progress), backend, progress)

    def _fill(self, store: Callable[[Payload], list[Sums]], backend: Backend, progress: Progress | None) -> None:
        path = self.payload.path
        with replacing(path) as temporary, temporary.open("xb") as file:
            header, _ = self.format.frame(self.payload, Summary())
            payload = replace(self.payload, path=temporary, offset=len(header))
            file.truncate(payload.offset + payload.nbytes)
            summary = Summary(payload.checksum.combine(store(payload)))
            if self.format.states_plaquette:
                # Measured in the file: that is what a reader gets after rounding, and no chunk need stay in memory.
                means = verification.measure_means(payload, backend, progress)
                summary = Summary(summary.sums, means.plaquette, means.link_trace)
            header, trailer = self.format.frame(payload, summary)
            file.write(header)
            file.seek(payload.offset + payload.nbytes)
            file.write(trailer)
            self._check_path()
            if path.exists():  # A crash must not take the old file before the new one is on the disk.
                file.flush()
                os.fsync(file.fileno())


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    """Refuse a name that is taken, unless the caller has asked to replace its file."""
    if os.path.lexists(path) and not overwrite:
        raise FileExistsError(f"{path} exists; to replace it give --overwrite, or overwrite=True in Python")


def _fetch(field: Array, box: Box) -> Host:
    return to_numpy(field[sites_in(box)])


def _store_slabs(fetch: Fetch, backend: Backend, progress: Progress | None, payload: Payload) -> list[Sums]:
    boxes = slabs(payload.lattice, payload.second_axis)
    return over_slabs(functools.partial(payload.write, fetch=fetch), boxes, backend, progress)


def _store_chunks(field: Array, backend: Backend, progress: Progress | None, payload: Payload) -> list[Sums]:
    if not payload.writes_neighbours:
        return over_chunks(payload.write, field, progress)
    # A chunk does not hold its neighbours' links, so all pass through a scratch file.
    with tempfile.NamedTemporaryFile(dir=payload.path.parent, prefix=".", suffix=".partial") as scratch:
        staged = NativeOrder(Path(scratch.name), 0, payload.shape, payload.dtype)
        over_chunks(staged.write, field, progress)
        return _store_slabs(staged.read, backend, progress, payload)


def _choose(format: Format, what: str, asked: _T | None, usual: _T | None, possible: Sequence[_T]) -> _T:
    if asked is not None and asked not in possible:
        choices = " or ".join(map(str, possible))
        raise ParameterError(f"the {what} of the {format.name} format can be {choices}, and not {asked!r}")
    return next(choice for choice in (asked, usual, *possible) if choice is not None and choice in possible)


def gauge_target(
    path: PathName,
    shape: tuple[int, ...],
    own_precision: str,
    *,
    format: str | None = None,
    precision: str | None = None,
    rows: int | None = None,
    byte_order: str | None = None,
    overwrite: bool = False,
) -> Target:
    """Check a request to write links of a shape and a precision. The options are those of `write_gauge`."""
    path = Path(path).absolute()
    chosen, colours = format_to_write(path, format), shape[-1]
    if colours not in chosen.colours:
        raise FieldError(f"the {chosen.name} format cannot hold SU({colours}) links")
    dtype = complex_type(_choose(chosen, "precision", precision, own_precision, chosen.precisions))
    order = ">" if _choose(chosen, "byte order", byte_order, None, chosen.byte_orders) == "big" else "<"
    two_rows = _choose(chosen, "number of rows", rows, None, chosen.rows) == 2
    payload = chosen.payload(path, 0, shape, dtype.newbyteorder(order), chosen.checksum, two_rows)
    return Target(chosen, payload, overwrite)


def write_gauge(
    path: PathName,
    links: Array,
    *,
    format: str | None = None,
    precision: str | None = None,
    rows: int | None = None,
    byte_order: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> None:
    """Write links `[4, t, z, y, x, 3, 3]` as ildg, scidac, nersc, milc, openqcd or npy.

    `format` defaults to that of the path's suffix, and `precision` to the links' own if the format has it.
    `rows=2` leaves the third row out (NERSC). `byte_order` is "big" or "little". A failure leaves no partial
    file, and an existing file is replaced only with `overwrite`.
    """
    check_links(links)
    target = gauge_target(
        path,
        tuple(links.shape),
        precision_of(links),
        format=format,
        precision=precision,
        rows=rows,
        byte_order=byte_order,
        overwrite=overwrite,
    )
    target.write(links, progress)


def convert_gauge(
    source: PathName,
    destination: PathName,
    *,
    format: str | None = None,
    precision: str | None = None,
    rows: int | None = None,
    byte_order: str | None = None,
    overwrite: bool = False,
    extents: Sequence[int] | None = None,
    verify: bool = True,
    backend: str | Backend = "numpy",
    progress: Progress | None = None,
) -> None:
    """Copy a gauge file into another format without holding it in memory.

    The options are those of `write_gauge` and `read_gauge`. `precision` defaults to the source's.
    """
    stored, chosen = open_gauge(source, extents), get_backend(backend)
    target = gauge_target(
        destination,
        stored.payload.shape,
        stored.payload.precision,
        format=format,
        precision=precision,
        rows=rows,
        byte_order=byte_order,
        overwrite=overwrite,
    )
    if verify:
        verification.verify(stored, chosen, progress)
    target.copy(stored.payload.read, chosen, progress)


def write_fermion(path: PathName, psi: Array, *, precision: str | None = None, overwrite: bool = False) -> None:
    """Write a field `[(n,) t, z, y, x, spin, 3]`, with 4 spins or 1, as one record of a SciDAC file."""
    check_spinor(psi, spins=None, colours=3)
    if psi.ndim > 7 or psi.shape[-2] not in (1, 4):
        raise FieldError(f"a SciDAC fermion field has 4 spins or 1, and at most one leading axis, not {psi.shape}")
    dtype = complex_type(precision or precision_of(psi)).newbyteorder(">")
    payload = SCIDAC.payload(Path(path).absolute(), 0, tuple(psi.shape), dtype, SCIDAC.checksum)
    Target(SCIDAC, payload, overwrite).write(psi)
