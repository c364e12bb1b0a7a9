"""Keeping arrays within a budget of memory. Those that were used longest ago wait in a file that has no name."""

import os
import shutil
import tempfile
import threading
import weakref
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator, MutableMapping
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from .arrays import Array, library_of, to_numpy
from .errors import RefqcdError
from .placement import Placement

_SMALLEST_SPILLED = 1 << 10
_SPARED_DISK = 64 << 20
"""Others need the disk too, if only to say that it is full."""


class _Spilled(NamedTuple):
    """An array in the file, in its own memory order. `order` lists its axes from the slowest."""

    offset: int
    size: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: tuple[int, ...]
    library: str


def _is_worth_spilling(value: Any) -> bool:
    return library_of(value) in ("numpy", "cupy") and value.nbytes >= _SMALLEST_SPILLED and value.dtype.kind != "O"


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple):
        for part in value:
            yield from _leaves(part)
    else:
        yield value


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    return type(value)(_mapped(change, part) for part in value) if type(value) in (list, tuple) else change(value)


class Kept:
    """A task's result, in memory or in the file. Its room is free again once nothing refers to it."""

    def __init__(self, scratch: "Scratch", value: Any) -> None:
        self.scratch, self.value = scratch, value
        self.size = sum(leaf.nbytes for leaf in _leaves(value) if _is_worth_spilling(leaf))

    def __call__(self) -> Any:
        return self.scratch.load(self)

    def __del__(self) -> None:
        self.scratch.release(self)


class Scratch:
    """Holds up to `budget` bytes in memory, and the rest in `folder`. Any number of threads may use it."""

    def __init__(self, budget: int, folder: Path) -> None:
        self.budget, self.folder = budget, folder
        self._lock = threading.RLock()
        self._in_memory: OrderedDict[int, weakref.ref[Kept]] = OrderedDict()
        self._used = self._end = 0
        self._holes: defaultdict[int, list[int]] = defaultdict(list)
        self._file: IO[bytes] | None = None

    def keep(self, value: Any) -> Kept:
        """Take an array, or lists and tuples of them."""
        kept = Kept(self, value)
        with self._lock:
            if kept.size:
                self._in_memory[id(kept)] = weakref.ref(kept)
                self._used += kept.size
            while self._used > self.budget and self._in_memory:
                if (oldest := self._in_memory.popitem(last=False)[1]()) is not None:
                    oldest.value = _mapped(self._spilled, oldest.value)
                    self._used, oldest.size = self._used - oldest.size, 0
        return kept

    def load(self, kept: Kept) -> Any:
        """Return what was kept."""
        with self._lock:
            if id(kept) in self._in_memory:
                self._in_memory.move_to_end(id(kept))
            return _mapped(self._restored, kept.value)

    def release(self, kept: Kept) -> None:
        """Free its room."""
        with self._lock:
            self._in_memory.pop(id(kept), None)
            self._used -= kept.size
            for leaf in _leaves(kept.value):
                if isinstance(leaf, _Spilled):
                    self._holes[leaf.size].append(leaf.offset)

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        return self._file

    def _spilled(self, array: Array) -> Any:
        if not _is_worth_spilling(array):
            return array
        order = tuple(sorted(range(array.ndim), key=lambda axis: -array.strides[axis]))
        dense, file = np.ascontiguousarray(to_numpy(array.transpose(order))), self._opened()
        if holes := self._holes[dense.nbytes]:
            offset = holes.pop()
        elif shutil.disk_usage(self.folder).free < dense.nbytes + _SPARED_DISK:
            raise RefqcdError(
                f"the intermediate fields have filled the disk of {os.fspath(self.folder)} with "
                f"{self._end / 1e9:.3g} GB; set TMPDIR to a folder with more room"
            )
        else:
            offset, self._end = self._end, self._end + dense.nbytes
        file.seek(offset)
        file.write(dense.reshape(-1).view(np.uint8).data)
        return _Spilled(offset, dense.nbytes, dense.shape, dense.dtype, order, library_of(array))

    def _restored(self, leaf: Any) -> Any:
        if not isinstance(leaf, _Spilled):
            return leaf
        dense, file = np.empty(leaf.shape, leaf.dtype), self._opened()
        file.seek(leaf.offset)
        file.readinto(dense.reshape(-1).view(np.uint8).data)  # type: ignore[attr-defined]
        return Placement(leaf.library).place(dense).transpose(np.argsort(leaf.order).tolist())


SCRATCH: ContextVar[Scratch | None] = ContextVar("scratch", default=None)


class ScratchCache(MutableMapping[Any, Any]):
    """Where Dask's scheduler leaves the results that later tasks need."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._kept: dict[Any, Kept] = {}

    def __getitem__(self, key: Any) -> Any:
        return self._kept[key]()

    def __setitem__(self, key: Any, value: Any) -> None:
        self._kept[key] = self._scratch.keep(value)

    def __delitem__(self, key: Any) -> None:
        del self._kept[key]

    def __contains__(self, key: Any) -> bool:
        return key in self._kept

    def __iter__(self) -> Iterator[Any]:
        return iter(self._kept)

    def __len__(self) -> int:
        return len(self._kept)
