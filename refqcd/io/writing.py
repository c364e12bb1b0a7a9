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
from .format import Format, StoredField, Summary
from .ildg import SCIDAC
from .npy import NativeOrder
from .payload import Payload
from .reading import PathName, open_gauge
from .registry import format_to_write
from .slabs import Progress, in_passes, over_chunks, over_slabs, slabs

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
            self._fill(functools.partial(_store_chunks, field, backend), backend, progress)
        else:
            self.copy(functools.partial(_fetch, field), backend, progress)

    def copy(self, fetch: Fetch, backend: Backend, progress: Progress | None = None) -> None:
        """Store the field that `fetch` reads, slab by slab."""
        self._fill(functools.partial(_store_slabs, fetch, backend), backend, progress)

    def _fill(self, store: Callable[..., list[Sums]], backend: Backend, progress: Progress | None) -> None:
        path = self.payload.path
        storing, measuring = in_passes(progress, True, self.format.states_plaquette)
        with replacing(path) as temporary, temporary.open("xb") as file:
            header, _ = self.format.frame(self.payload, Summary())
            payload = replace(self.payload, path=temporary, offset=len(header))
            file.truncate(payload.offset + payload.nbytes)
            summary = Summary(payload.checksum.combine(store(payload, storing)))
            if self.format.states_plaquette:
                # Measured in the file: that is what a reader gets after rounding, and no chunk need stay in memory.
                means = verification.measure_means(payload, backend, measuring)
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


def _store_slabs(fetch: Fetch, backend: Backend, payload: Payload, progress: Progress | None) -> list[Sums]:
    boxes = slabs(payload.lattice, payload.second_axis)
    return over_slabs(functools.partial(payload.write, fetch=fetch), boxes, backend, progress)


def _store_chunks(field: Array, backend: Backend, payload: Payload, progress: Progress | None) -> list[Sums]:
    if not payload.writes_neighbours:
        return over_chunks(payload.write, field, progress)
    # A chunk does not hold its neighbours' links, so all pass through a scratch file.
    with tempfile.NamedTemporaryFile(dir=payload.path.parent, prefix=".", suffix=".partial") as scratch:
        staged = NativeOrder(Path(scratch.name), 0, payload.shape, payload.dtype)
        staging, storing = in_passes(progress, True, True)
        over_chunks(staged.write, field, staging)
        return _store_slabs(staged.read, backend, payload, storing)


def _choose(format: Format, what: str, asked: object, usual: _T | None, possible: Sequence[_T]) -> _T:
    """Return what was asked for, or else the usual choice if the format has it, or else the format's own."""
    if asked is None:
        return usual if usual is not None and usual in possible else possible[0]
    for choice in possible:
        if str(asked).strip().lower() == str(choice):
            return choice
    choices = " or ".join(map(str, possible))
    raise ParameterError(f"the {what} of the {format.name} format can be {choices}, and not {asked!r}")


def _target(
    path: Path,
    format: Format,
    shape: tuple[int, ...],
    field_precision: str,
    precision: str | None,
    rows: int | None,
    byte_order: str | None,
    overwrite: bool,
) -> Target:
    if shape[-1] not in format.colours:
        raise FieldError(f"the {format.name} format cannot hold SU({shape[-1]}) links")
    dtype = complex_type(_choose(format, "precision", precision, field_precision, format.precisions))
    is_big = _choose(format, "byte order", byte_order, None, format.byte_orders) == "big"
    two_rows = _choose(format, "number of rows", rows, None, format.rows) == 2
    stored = dtype.newbyteorder(">" if is_big else "<")
    return Target(format, format.payload(path.absolute(), 0, shape, stored, format.checksum, two_rows), overwrite)


def gauge_target(
    path: Path,
    source: StoredField,
    *,
    format: str | None = None,
    precision: str | None = None,
    rows: int | None = None,
    byte_order: str | None = None,
    overwrite: bool = False,
) -> Target:
    """Check a request to write links like those of `source`, whose format is the one to fall back on."""
    chosen, like = format_to_write(path, format, source.format), source.payload
    return _target(path, chosen, like.shape, like.precision, precision, rows, byte_order, overwrite)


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
    path = Path(path)
    chosen = format_to_write(path, format)
    target = _target(path, chosen, tuple(links.shape), precision_of(links), precision, rows, byte_order, overwrite)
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
    stored, chosen, path = open_gauge(source, extents), get_backend(backend), Path(destination)
    format = format_to_write(path, format).name
    target = gauge_target(
        path, stored, format=format, precision=precision, rows=rows, byte_order=byte_order, overwrite=overwrite
    )
    verifying, copying = in_passes(progress, verify and stored.is_verifiable, True)
    if verify:
        verification.verify(stored, chosen, verifying)
    target.copy(stored.payload.read, chosen, copying)


def write_fermion(path: PathName, psi: Array, *, precision: str | None = None, overwrite: bool = False) -> None:
    """Write a field `[(n,) t, z, y, x, spin, 3]`, with 4 spins or 1, as one record of a SciDAC file."""
    check_spinor(psi, spins=None, colours=3)
    if psi.ndim > 7 or psi.shape[-2] not in (1, 4):
        raise FieldError(f"a SciDAC fermion field has 4 spins or 1, and at most one leading axis, not {psi.shape}")
    dtype = complex_type(precision or precision_of(psi)).newbyteorder(">")
    payload = SCIDAC.payload(Path(path).absolute(), 0, tuple(psi.shape), dtype, SCIDAC.checksum)
    Target(SCIDAC, payload, overwrite).write(psi)
