"""Checkpoints, which limit the number of tasks that a scheduler keeps during a long loop.

A scheduler keeps every task that led to a persisted chunk, to run it again if the chunk's worker dies. In a loop
that history grows for ever. So from time to time a field is written to files and read back: reading is then all
the history that it has, and a dead worker costs the steps since then.
"""

import functools
import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from dask.core import flatten
from dask.task_spec import Task

from ..arrays import Array, is_field, library_of, to_numpy
from ..placement import Placement
from .chunks import lazy_array, new_name
from .cluster import chunk_task, futures_of, memory_order, submit, wait_for

LONGEST_HISTORY = 40
"""How many times in a row a field may be persisted before it is written. A CG iteration persists twice."""


class _Folder:
    """A temporary folder, which lasts as long as a field may need its files."""

    def __init__(self) -> None:
        parent = os.environ.get("REFQCD_CHECKPOINTS") or None
        self.path = Path(tempfile.mkdtemp(prefix="refqcd-checkpoint-", dir=parent)).absolute()
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class History(NamedTuple):
    """How a persisted array came about."""

    length: int = 0
    folders: frozenset[_Folder] = frozenset()


_histories: dict[int, History] = {}
"""By the identity of the graph layer that holds an array's futures. Lazy descendants share that layer."""


def history_of(arrays: Sequence[Array]) -> History:
    """Return the history that these lazy arrays will have once they are persisted."""
    before = [_histories.get(id(layer), History()) for array in arrays for layer in array.dask.layers.values()]
    return History(1 + max(h.length for h in before), frozenset().union(*(h.folders for h in before)))


def record(array: Array, history: History) -> Array:
    """Note the history of a persisted array, and return the array."""
    layer = array.dask.layers[array.name]
    _histories[id(layer)] = history
    weakref.finalize(layer, _histories.pop, id(layer), None)
    return array


def checkpointed(array: Array, client: Any) -> Array:
    """Return a persisted array as it is, or with the same bits and no history if its history is long."""
    history = _histories.get(id(array.dask.layers[array.name]), History())
    if history.length <= LONGEST_HISTORY or not is_field(array):
        return array
    folder, chunks = _Folder(), futures_of(array)
    if not all(client.run(os.path.isdir, folder.path, on_error="ignore").values()):
        warnings.warn(
            f"some workers cannot see {folder.path.parent}, so the scheduler's memory grows with every iteration; "
            "set REFQCD_CHECKPOINTS to a folder that all of them share",
            stacklevel=1,
        )
        return record(array, history._replace(length=0))
    name, paths = new_name("checkpoint"), [folder.path / f"{number}.npy" for number in range(len(chunks))]
    orders = client.gather(client.map(_write, chunks, paths, pure=False))
    keys = [(name, *key[1:]) for key in flatten(array.__dask_keys__())]
    read = functools.partial(_read, library_of(array._meta))
    tasks = [Task(key, functools.partial(read, *file)) for key, *file in zip(keys, paths, orders, strict=True)]
    (restored,) = submit([lazy_array(name, tasks, [], array.chunks, array.dtype, array._meta)], client)
    wait_for(futures_of(restored))
    return record(restored, History(0, frozenset([folder])))


def _write(chunk: Array, path: Path) -> tuple[int, ...]:
    order = memory_order(chunk)
    np.save(path, to_numpy(chunk.transpose(order)), allow_pickle=False)
    return order


@chunk_task
def _read(library: str, path: Path, order: tuple[int, ...]) -> Array:
    return Placement(library).place(np.load(path, allow_pickle=False)).transpose(np.argsort(order).tolist())
