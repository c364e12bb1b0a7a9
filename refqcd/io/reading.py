"""Reading links and fermion fields."""

import functools
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import Array, Backend, ParameterError, get_backend, holder_for

from ..lattice.fields import complex_type, field_shape
from ..parameters import whole_number
from . import verification
from .boundaries import Boundaries
from .boxes import Box, Host, lengths, sites_in
from .errors import FileFormatError
from .format import COLOURS, Given, StoredField, lattice_name
from .ildg import ILDG
from .lime_fermions import fermion_messages, open_fermion
from .payload import Payload
from .registry import recognise
from .slabs import Progress, slabs
from .verification import GaugeInfo

PathName: TypeAlias = str | PathLike[str]


def open_gauge(path: PathName, extents: Sequence[int] | None = None, colours: int | None = None) -> StoredField:
    """Read and check the headers of a gauge file."""
    path = Path(path).absolute()  # Dask's workers may have another working directory.
    given = None if extents is None else field_shape(extents, (), ())[::-1]
    colours = None if colours is None else whole_number("colours", colours, COLOURS[0], COLOURS[-1])
    stored = recognise(path).open(path, Given(given, colours))
    if colours not in (None, stored.payload.shape[-1]):
        raise FileFormatError(f"{path} holds SU({stored.payload.shape[-1]}) links, and not SU({colours})")
    if given not in (None, stored.payload.extents):
        raise FileFormatError(
            f"{path} has the extents {lattice_name(stored.payload.extents)}, and not {lattice_name(given or ())}"
        )
    return stored


def inspect_gauge(
    path: PathName,
    *,
    extents: Sequence[int] | None = None,
    colours: int | None = None,
    backend: str | Backend = "numpy",
    progress: Progress | None = None,
) -> GaugeInfo:
    """Measure and verify a gauge file without holding it in memory. A failed check is listed in `problems`."""
    return verification.describe(open_gauge(path, extents, colours), get_backend(backend), progress)


def read_gauge(
    path: PathName,
    *,
    extents: Sequence[int] | None = None,
    colours: int | None = None,
    precision: str = "double",
    verify: bool = True,
    backend: str | Backend = "numpy",
    progress: Progress | None = None,
) -> Array:
    """Read the links `[4, t, z, y, x, N, N]` of a file, whose content tells its format. Nothing is reunitarised.

    With `verify`, a wrong checksum, or a wrong number in a header, raises `VerificationError`. `extents`
    (x, y, z, t) are needed only for a file that has none, and `colours` for one that leaves N in doubt. On Dask the
    result is lazy: each chunk is read by the worker that needs it, so the file must stay as it is until then.
    """
    return _load(open_gauge(path, extents, colours), precision, verify, get_backend(backend), progress)


def read_links(stored: StoredField, backend: Backend) -> Array:
    """Read the links of an opened file in double precision, without verifying them."""
    return _load(stored, "double", False, backend, None)


def read_gauge_and_boundaries(
    path: PathName, extents: Sequence[int] | None, *, verify: bool, colours: int | None = None
) -> tuple[Array, Boundaries]:
    """Do as `read_gauge` does on NumPy, or on Dask if the links are large, and tell the boundaries too."""
    stored, backend = open_gauge(path, extents, colours), get_backend("numpy")
    boundaries = verification.find_boundaries(stored, backend, None, verified=verify).boundaries
    return read_links(stored, holder_for([stored.payload.shape])), boundaries


def read_fermion(
    path: PathName,
    *,
    record: int | None = None,
    precision: str = "double",
    verify: bool = True,
    backend: str | Backend = "numpy",
) -> Array:
    """Read a field `[..., t, z, y, x, spin, 3]`, with 4 spins or 1, from a LIME file. The basis is not changed.

    A whole propagator comes as its columns: one field for each 3 spin + colour at the source.
    `record` chooses among several fields, counting from 0. The other arguments are those of `read_gauge`.
    """
    path = Path(path).absolute()
    if recognise(path) is not ILDG:
        raise FileFormatError(f"{path} holds no SciDAC record of Dirac fermions or colour vectors")
    fields = fermion_messages(path)
    if record not in range(len(fields)) and (record is not None or len(fields) > 1):
        raise ParameterError(f"{path} holds {len(fields)} fermion fields; give a record from 0 to {len(fields) - 1}")
    return _load(open_fermion(fields[record or 0]), precision, verify, get_backend(backend), None)


def _load(stored: StoredField, precision: str, verify: bool, backend: Backend, progress: Progress | None) -> Array:
    payload, dtype = stored.payload, complex_type(precision)
    modified = payload.path.stat().st_mtime_ns
    if verify:
        verification.verify(stored, backend, progress)
    return backend.generate(functools.partial(_read_region, payload, modified, dtype), payload.shape, dtype)


def _read_region(payload: Payload, modified: int, dtype: np.dtype[Any], region: Box) -> Host:
    if payload.path.stat().st_mtime_ns != modified:
        raise FileFormatError(f"{payload.path} has changed since it was opened; read it again")
    values = np.empty((*payload.shape[:-6], *lengths(region), *payload.shape[-2:]), dtype)
    for slab in slabs(lengths(region), payload.second_axis):
        box = tuple(slice(at.start + part.start, at.start + part.stop) for at, part in zip(region, slab, strict=True))
        values[sites_in(slab)] = payload.read(box)
    return values
