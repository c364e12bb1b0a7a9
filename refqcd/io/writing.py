"""Writing links and fermion fields: into a temporary file, which gets its name only when it is whole."""

import dataclasses
import functools
import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from refqcd_backends import (
    Array,
    Backend,
    FieldError,
    ParameterError,
    backend_of,
    checked,
    get_backend,
    namespace,
    to_numpy,
)

from ..files import check_output, replacing
from ..lattice.fields import check_links, check_spinor, complex_type, precision_of
from . import verification
from .boundaries import boundaries_in
from .boxes import Box, Fetch, Host, sites_in
from .checksums import Sums
from .format import Format, StoredField, Summary
from .ildg import SCIDAC
from .means import measure_means
from .npy import NativeOrder
from .payload import Payload
from .reading import PathName, open_gauge
from .registry import FORMATS, format_to_write
from .slabs import Progress, in_passes, over_chunks, over_slabs, slabs

_T = TypeVar("_T")


@dataclass(frozen=True)
class Target:
    """A file to be written. Making one checks the request, so that it is refused before any long work."""

    format: Format
    payload: Payload
    overwrite: bool
    holds_links: bool = True
    """Links that are not finite are refused. A fermion field is written as it is."""
    carried: Summary = dataclasses.field(default_factory=Summary)
    """What the source's header says, and the links alone may not show."""

    def __post_init__(self) -> None:
        self.format.frame(self.payload, self.carried)
        check_output(self.payload.path, overwrite=self.overwrite)

    def write(self, field: Array, progress: Progress | None = None) -> None:
        """Store a field of any backend. A lazy one is computed once, and its chunks are written by their workers."""
        backend = backend_of(field)
        if backend.blocked:
            field = checked(self._value_check, field) if self.holds_links else field
            self._fill(functools.partial(_store_chunks, field, backend), backend, progress)
        else:
            self.copy(functools.partial(_fetch, field), backend, progress)

    def copy(self, fetch: Fetch, backend: Backend, progress: Progress | None = None) -> None:
        """Store the field that `fetch` reads, slab by slab."""
        fetch = functools.partial(_fetch_checked, self._value_check, fetch) if self.holds_links else fetch
        self._fill(functools.partial(_store_slabs, fetch, backend), backend, progress)

    @property
    def _value_check(self) -> Callable[[Array], None]:
        return functools.partial(_check_finite, self.payload)

    def _fill(self, store: Callable[..., list[Sums]], backend: Backend, progress: Progress | None) -> None:
        path = self.payload.path
        storing, measuring = in_passes(progress, True, self.format.states_plaquette)
        with replacing(path) as temporary, temporary.open("xb") as file:
            header, _ = self.format.frame(self.payload, self.carried)
            payload = replace(self.payload, path=temporary, offset=len(header))
            file.truncate(payload.offset + payload.nbytes)
            summary = self.carried._replace(sums=payload.checksum.combine(store(payload, storing)))
            if self.format.states_plaquette:
                summary = _measured(summary, payload, backend, measuring)
            header, trailer = self.format.frame(payload, summary)
            file.write(header)
            file.seek(payload.offset + payload.nbytes)
            file.write(trailer)
            check_output(path, overwrite=self.overwrite)
            if path.exists():  # A crash must not take the old file before the new one is on the disk.
                file.flush()
                os.fsync(file.fileno())


def _measured(summary: Summary, payload: Payload, backend: Backend, progress: Progress) -> Summary:
    """Measure in the file: that is what a reader gets after rounding, and no chunk need stay in memory."""
    boundaries = summary.boundaries.over(boundaries_in(payload))
    means = measure_means(payload, backend, progress, boundaries.conjugated)
    periodic = measure_means(payload, backend) if boundaries.conjugated else means
    return summary._replace(
        boundaries=boundaries,
        plaquette=means.plaquette,
        periodic_plaquette=periodic.plaquette,
        link_trace=means.link_trace,
    )


def _check_finite(payload: Payload, links: Array) -> None:
    xp = namespace(links)
    if not float(xp.max(xp.abs(links))) <= np.finfo(payload.dtype).max.item():
        raise FieldError(
            f"the links hold a NaN, or a number too large for {payload.precision} precision, so {payload.path} was "
            "not written"
        )


def _fetch_checked(check: Callable[[Host], None], fetch: Fetch, box: Box) -> Host:
    values = fetch(box)
    check(values)
    return values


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
        others = [name for name, other in FORMATS.items() if shape[-1] in other.colours]
        hint = f"; take one of {', '.join(others)}" if others else ", and no other can"
        raise FieldError(f"the {format.name} format cannot hold SU({shape[-1]}) links{hint}")
    dtype = complex_type(_choose(format, "precision", precision, field_precision, format.precisions))
    is_big = _choose(format, "byte order", byte_order, None, format.byte_orders) == "big"
    omits_row = _choose(format, "number of rows", rows, None, format.rows(shape[-1])) < shape[-1]
    stored = dtype.newbyteorder(">" if is_big else "<")
    return Target(format, format.payload(path.absolute(), 0, shape, stored, format.checksum, omits_row), overwrite)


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
    """Write links `[4, t, z, y, x, N, N]` as ildg, scidac, nersc, hirep or npy, and SU(3) also as milc or openqcd.

    `format` defaults to that of the path's suffix, and `precision` to the links' own if the format has it.
    `rows` = N − 1 leaves the last out (NERSC). `byte_order` is "big" or "little". A failure leaves no partial
    file, and an existing file is replaced only with `overwrite`. Links that are not finite are refused.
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
    colours: int | None = None,
    verify: bool = True,
    backend: str | Backend = "numpy",
    progress: Progress | None = None,
) -> None:
    """Copy a gauge file into another format without holding it in memory.

    The options are those of `write_gauge` and `read_gauge`. `precision` defaults to the source's. The boundaries
    are carried over, and so is the plaquette of an SF or open-SF configuration.
    """
    stored, chosen, path = open_gauge(source, extents, colours), get_backend(backend), Path(destination)
    format = format_to_write(path, format).name
    target = gauge_target(
        path, stored, format=format, precision=precision, rows=rows, byte_order=byte_order, overwrite=overwrite
    )
    is_examined = stored.is_verifiable if verify else any(statement.is_openqcd for statement in stored.statements)
    verifying, copying = in_passes(progress, is_examined, True)
    found = verification.find_boundaries(stored, chosen, verifying, verified=verify)
    sf_plaquette = 3 / found.sf_plaquette.unit * found.sf_plaquette.printed if found.sf_plaquette else None
    if sf_plaquette is not None and not target.format.keeps_sf_plaquette:
        warnings.warn(
            f"{stored.payload.path} has the boundary {found.boundaries}, and the {format} format has no place for its "
            "header's plaquette, which the links alone do not give; openQCD cannot import a file without it",
            stacklevel=2,
        )
    elif found.doubt and sf_plaquette is None:
        warnings.warn(
            f"{stored.payload.path} is written as periodic, without its header's plaquette: {found.doubt}", stacklevel=2
        )
    replace(target, carried=Summary(found.boundaries, sf_plaquette)).copy(stored.payload.read, chosen, copying)


def write_fermion(path: PathName, psi: Array, *, precision: str | None = None, overwrite: bool = False) -> None:
    """Write a field `[(n,) t, z, y, x, spin, 3]`, with 4 spins or 1, as one record of a SciDAC file."""
    check_spinor(psi, spins=None, colours=3)
    if psi.ndim > 7 or psi.shape[-2] not in (1, 4):
        raise FieldError(f"a SciDAC fermion field has 4 spins or 1, and at most one leading axis, not {psi.shape}")
    dtype = complex_type(precision or precision_of(psi)).newbyteorder(">")
    payload = SCIDAC.payload(Path(path).absolute(), 0, tuple(psi.shape), dtype, SCIDAC.checksum)
    Target(SCIDAC, payload, overwrite, holds_links=False).write(psi)
