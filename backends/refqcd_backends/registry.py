"""The backends by name, and how arrays get onto them."""

import importlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from .arrays import FIELD_RANK, LATTICE, Array, Chunks, Region, is_field, library_of, namespace, value_of
from .availability import why_unusable
from .context import FUSED, setting
from .errors import BackendUnavailableError, ParameterError
from .memory import Lanes
from .movement import on_cluster
from .placement import Placement, allow_double_precision, runs_fused

DEFAULT_CHUNKS: ContextVar[Chunks | None] = ContextVar("chunks", default=None)
"""What `get_backend` gives a Dask backend that names no chunks. The option --chunks sets it."""
_SMALLEST_SPECIALISED = 16 << 20
"""On a field of fewer bytes, the time saved does not repay the compilation of other kernels."""


@dataclass(frozen=True)
class Backend:
    """A way to hold fields and to run kernels on them. Get one from `get_backend` or `use_backend`."""

    name: str
    library: str
    """The library of the arrays, or of the chunks if they are Dask's."""
    fused: bool = False
    blocked: bool = False
    chunks: Chunks | None = None
    recomputes_up_to: float = 0
    """The most slices or right-hand sides that may share a stored number, if computing it is to beat loading it."""

    def asarray(self, array: Array, *, lanes: Lanes | None = None) -> Array:
        """Put an array on this backend: on its device, in its memory order and in its chunks.

        `lanes` declares the memory order of a field with a leading axis: "leading" for a fifth dimension or
        right-hand sides, and "x" for directions. It changes the speed of fused kernels, and no result.
        """
        if self.blocked and is_field(array):
            from .blocked.chunks import cut_field

            return cut_field(array, self._placement(lanes), self.chunks)
        return self._placement(lanes).place(array)

    def generate(
        self,
        fill: Callable[[Region], np.ndarray[Any, Any]],
        shape: tuple[int, ...],
        dtype: Any,
        *,
        lanes: Lanes | None = None,
    ) -> Array:
        """Make a field from `fill`, which returns a NumPy array for a box of sites. `lanes` is as in `asarray`.

        On Dask, `fill` is called lazily, once for each chunk and where that chunk lives.
        """
        if self.blocked:
            from .blocked.chunks import generate_field

            return generate_field(fill, shape, np.dtype(dtype), self._placement(lanes), self.chunks)
        t, z, y, x = (slice(0, extent) for extent in shape[LATTICE])
        return self._placement(lanes).place(np.asarray(fill((t, z, y, x)), dtype))

    def place(self, array: Array) -> Array:
        """Put an array, or one chunk of it, in this backend's library and memory order."""
        return self._placement(None).place(array)

    def _placement(self, lanes: Lanes | None) -> Placement:
        if lanes not in (None, *get_args(Lanes)):
            raise ParameterError(f"lanes is 'x', 'leading' or None, not {lanes!r}")
        return Placement(self.library, self.fused, lanes)

    def synchronize(self) -> None:
        """Wait until the device has finished its work."""
        if self.library == "cupy":
            importlib.import_module("cupy").cuda.Device().synchronize()


BACKENDS: dict[str, Backend] = {
    backend.name: backend
    for backend in (
        Backend("numpy", "numpy"),
        Backend("strict", "strict"),
        Backend("numpy-fused", "numpy", fused=True, recomputes_up_to=1),
        Backend("dask", "numpy", blocked=True),
        Backend("dask-fused", "numpy", fused=True, blocked=True),
        Backend("cupy", "cupy"),
        Backend("cupy-fused", "cupy", fused=True, recomputes_up_to=1),
        Backend("dask-cupy", "cupy", fused=True, blocked=True),
        Backend("jax", "jax"),
        Backend("torch", "torch"),
    )
}


def get_backend(name: str | Backend, *, chunks: Chunks | None = None) -> Backend:
    """Look a backend up, and raise `BackendUnavailableError` with the reason if it cannot run here.

    `chunks` says how a Dask backend cuts the lattice. Asking for `jax` turns JAX's double precision on.
    """
    backend = name if isinstance(name, Backend) else BACKENDS.get(name.strip().lower())
    if backend is None:
        raise BackendUnavailableError(f"unknown backend {name!r}; choose from {', '.join(BACKENDS)}")
    if reason := why_unusable(backend.library, backend.fused):
        raise BackendUnavailableError(f"backend {backend.name} cannot run: {reason}")
    allow_double_precision(backend.library)
    if chunks is None and backend.blocked and backend.chunks is None:
        chunks = DEFAULT_CHUNKS.get()
    return backend if chunks is None else replace(backend, chunks=chunks)


def dask_is_set_up() -> bool:
    """Say whether the caller has made a cluster current, or chosen default chunks."""
    return DEFAULT_CHUNKS.get() is not None or on_cluster()


def available_backends() -> list[str]:
    """Name the backends that can run on this machine."""
    return [name for name, backend in BACKENDS.items() if why_unusable(backend.library, backend.fused) is None]


@contextmanager
def use_backend(name: str | Backend, *, chunks: Chunks | None = None) -> Iterator[Backend]:
    """Run kernels on a backend for the length of a `with` block, in this thread.

    Put fields on it with the `asarray` of the backend that this yields.
    """
    backend = get_backend(name, chunks=chunks)
    with setting(FUSED, backend.fused):
        yield backend


def recomputing_pays(stored: Array, field: Array) -> bool:
    """Say whether a stencil on `field` should compute a part of `stored` from the rest, and not load it.

    It never does for fields that are lazy or on the tape, so the caller may look at their values.
    """
    if not library_of(stored) == library_of(field) in ("numpy", "cupy"):
        return False
    sharing = math.prod(field.shape[:-FIELD_RANK])
    return stored.nbytes >= _SMALLEST_SPECIALISED and 0 < sharing <= backend_of(field).recomputes_up_to


def joining_pays(field: Array) -> bool:
    """Say whether two passes over fields like this one should be compiled again, as one."""
    return runs_fused(field) and field.nbytes >= _SMALLEST_SPECIALISED


def backend_of(field: Array) -> Backend:
    """Return the backend that kernels on this field would run on now, with the field's own chunks."""
    field = value_of(field)
    blocked = library_of(field) == "dask"
    library = library_of(field._meta if blocked else field)
    fused = runs_fused(field)
    for backend in BACKENDS.values():
        if (backend.library, backend.fused, backend.blocked) == (library, fused, blocked):
            return replace(backend, chunks=field.chunks[LATTICE][::-1]) if blocked else backend
    raise BackendUnavailableError(f"no backend runs arrays of {namespace(field).__name__}")
