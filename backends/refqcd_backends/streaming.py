"""Fields that are too large to be held whole: their slabs, and the bounded memory in which Dask computes them.

The functions that take fields take those of NumPy too, as a single slab. So one code serves all sizes.
"""

import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .arrays import FIELD_RANK, LATTICE, Array, Region, library_of, to_numpy
from .context import setting
from .errors import ParameterError
from .movement import on_cluster
from .registry import BACKENDS, DEFAULT_CHUNKS, Backend
from .scratch import SCRATCH, Scratch

_T = TypeVar("_T")
_DEFAULT_MEBIBYTES = 512
_WHOLE_SHARE, _SLAB_SHARE = 1 / 4, 1 / 24
"""Of the budget, what all inputs may take if they are to be held whole, and what the largest slab may."""
_THINNESS = (2, 1, 1 / 8)
"""Slabs are thinnest along t, since a few layers of them are needed at once. Planes are cut only if they must be."""
_COMPLEX_BYTES = 16

SLAB_PROGRESS: ContextVar[Callable[[int, int], None] | None] = ContextVar("slab progress", default=None)
"""Is told how many tasks of the current pass over the slabs are done, and of how many."""


def field_memory() -> int:
    """Return the bytes of slabs that may wait in memory: `$REFQCD_FIELD_MEMORY`, which is in MiB."""
    stated = os.environ.get("REFQCD_FIELD_MEMORY", "").strip()
    try:
        size = int(float(stated or _DEFAULT_MEBIBYTES) * 2**20)
    except (ValueError, OverflowError):
        size = 0
    if size < 1:
        raise ParameterError(f"REFQCD_FIELD_MEMORY is a positive number of MiB, such as 512, and not {stated!r}")
    return size


def is_lazy(array: Array) -> bool:
    """Tell an array whose slabs are computed when they are needed."""
    return library_of(array) == "dask"


def holder_for(shapes: Iterable[Sequence[int]]) -> Backend:
    """Choose what holds complex fields of these shapes on the host: NumPy if they are small, and else Dask."""
    fields = [shape for shape in shapes if len(shape) >= FIELD_RANK]
    if _COMPLEX_BYTES * sum(map(math.prod, fields)) <= _WHOLE_SHARE * field_memory():
        return BACKENDS["numpy"]
    largest = max(fields, key=math.prod)
    lengths = list(largest[LATTICE][:3])
    row = _COMPLEX_BYTES * math.prod(largest) // math.prod(lengths)
    while max(lengths) > 1 and row * math.prod(lengths) > _SLAB_SHARE * field_memory():
        axis = max(range(3), key=lambda axis: (lengths[axis] - 1) * _THINNESS[axis])
        lengths[axis] = 1 << (lengths[axis] - 1).bit_length() - 1
    return replace(BACKENDS["dask"], chunks=DEFAULT_CHUNKS.get() or (None, *lengths[::-1]))


def held_by(holder: Backend, field: Array) -> Array:
    """Give a NumPy or a lazy field to a `holder_for`, without copying it."""
    if is_lazy(field) or not holder.blocked:
        return holder.asarray(field)
    return holder.generate(lambda region: field[(..., *region, slice(None), slice(None))], field.shape, field.dtype)


def in_slabs(backend: Backend) -> Backend:
    """Return the Dask backend that works as this one does, and that leaves a lazy field its slabs."""
    return BACKENDS["dask-cupy" if backend.library == "cupy" else "dask-fused" if backend.fused else "dask"]


def with_host_slabs(array: Array) -> Array:
    """Return a lazy array whose slabs are NumPy's."""
    return array if library_of(array._meta) == "numpy" else array.map_blocks(to_numpy, meta=np.empty(0, array.dtype))


def scratch_folder(near: Path | None = None) -> Path:
    """Return `$TMPDIR`, or else the nearest folder that exists, if it can be written: /tmp may well be memory."""
    if near is not None and not os.environ.get("TMPDIR"):
        folder = next(path for path in (near, *near.absolute().parents) if path.is_dir())
        if os.access(folder, os.W_OK):
            return folder
    return Path(tempfile.gettempdir())


@contextmanager
def bounded_memory(near: Path | None = None, *, needed: bool = True) -> Iterator[None]:
    """Let Dask keep no more than `field_memory` bytes in a `with` block, and the rest on the disk `near` a path.

    That goes for persisted fields too, so that solvers and flows run on any lattice. A cluster has its own limits.
    """
    if not needed or on_cluster():
        yield
        return
    import dask

    from .blocked.out_of_core import scheduler_for

    scratch = SCRATCH.get() or Scratch(field_memory(), scratch_folder(near))
    with setting(SCRATCH, scratch), dask.config.set(scheduler=scheduler_for(scratch, SLAB_PROGRESS.get())):
        yield


def set_aside(array: Array) -> Callable[[], Array]:
    """Return a function that gives an array back. In `bounded_memory` it may wait on the disk meanwhile."""
    scratch = SCRATCH.get()
    return (lambda: array) if scratch is None else scratch.keep(array)


def whole_region(shape: Sequence[int]) -> Region:
    """Return all sites of a field, or of a density `[t, z, y, x]`."""
    t, z, y, x = (slice(0, extent) for extent in (shape[LATTICE] if len(shape) >= FIELD_RANK else shape))
    return t, z, y, x


def map_slabs(function: Callable[[Region, Array], Array], field: Array) -> Array:
    """Change a field by a function of a slab's sites and its values, which keeps their shape and their type."""
    if not is_lazy(field):
        return function(whole_region(field.shape), field)
    from .blocked.slabwise import mapped

    return mapped(function, field)


def per_slab(work: Callable[..., _T], *fields: Array, here: bool = False) -> list[_T]:
    """Call `work` with each slab's sites and its part of each field, in one pass, and list the small results.

    The fields share a lattice. With `here`, it is called in this process even if a cluster computes them.
    """
    if not any(map(is_lazy, fields)):
        return [work(whole_region(fields[0].shape), *fields)]
    from .blocked.slabwise import results

    with bounded_memory():
        return results(work, fields, here=here)


def in_every_slab(holds: Callable[..., Any], *fields: Array) -> bool:
    """Say whether something is true of all slabs of some arrays. If it is false of the first, no more are read."""
    if not any(map(is_lazy, fields)):
        return bool(holds(*fields))
    from .blocked.slabwise import results

    def work(_: Region, *parts: Array) -> bool:
        return bool(holds(*parts))

    with bounded_memory():
        return all(results(work, fields, first_only=True)) and all(results(work, fields))


def lazy_or_numpy(array: Array, dtype: Any = None) -> Array:
    """Do as `np.asarray` does, but leave a lazy array lazy."""
    if is_lazy(array):
        return array if dtype is None else array.astype(dtype)
    return np.asarray(array, dtype)
