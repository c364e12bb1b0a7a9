"""Runs a fused kernel on the CPU, with SIMD lanes and threads."""

import ctypes
import functools
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from ..arrays import Array
from ..context import BLOCK, thread_count
from ..memory import empty_host
from ..tracing.axes import Axis
from .llvm_compiler import compile_kernel, vector_bytes
from .llvm_source import Bursts, LlvmEmitter
from .loop_nest import LoopNest

_OPERATIONS_PER_SHARE = 1_000_000
"""Less work than this takes less time than waking a thread."""
_SHARES_PER_THREAD = 4
_TILE_BYTES = 400_000
"""Three such tiles of a shifted field, for t − 1, t and t + 1, should fit in a core's own cache."""
_STREAMED_BYTES = 16 << 20
"""A result this large is gone from the cache before it is read, so it is written past the cache."""
_PREFETCHED_BYTES = 1 << 20
"""A stencil with a smaller result finds its operands in the cache, and compiles faster without prefetches."""
_FEWEST_PAIRED_SITES = 4096
"""On a smaller lattice, idle lanes cost less than compiling a second row's loads does."""


@functools.cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(max(1, (os.cpu_count() or 1)), thread_name_prefix="refqcd")


def _rows_in_a_vector(loop_nest: LoopNest, width: int) -> int:
    """Pair the rows along x that end with half a vector.

    Half a vector of complex numbers fills a register, so pairs need no more loads. Quarters do, and are slower.
    """
    *_, y, x = loop_nest.program.lattice
    has_pairs = loop_nest.lanes is x and loop_nest.extents.get(y, 1) % 2 == 0
    ends_with_half = loop_nest.extents[loop_nest.lanes] % width == width // 2
    return 2 if has_pairs and ends_with_half and math.prod(loop_nest.lattice) >= _FEWEST_PAIRED_SITES else 1


def _prefetch_bursts(loop_nest: LoopNest) -> Bursts | None:
    """Say how a kernel prefetches, if it does."""
    # A kernel with an exchange reads in bursts, between which memory would be idle.
    if loop_nest.written_bytes < _PREFETCHED_BYTES or not (loop_nest.is_stencil or loop_nest.program.exchange_loop):
        return None
    if vector_bytes() == 64:
        return Bursts(loading=48, exchanging=1)
    # Narrow vectors along x halve a site's prefetches. With 16 registers, short bursts make an exchange's sums spill.
    return Bursts(loading=48 if loop_nest.loop_named("lanes") else 24, exchanging=12)


def _tiles(loop_nest: LoopNest, rows: int) -> list[tuple[Axis, int]]:
    """Visit a stencil's sites in columns along t, so that most neighbours are still in the core's cache."""
    whole = [(loop, loop_nest.extents[loop]) for name in ("other", "x") for loop in loop_nest.loop_named(name)]
    t, z, y, _ = loop_nest.program.lattice
    tiles = [(loop_nest.lanes, loop_nest.extents[loop_nest.lanes]), *([(y, rows)] if rows > 1 else [])]
    if not loop_nest.is_stencil:
        return tiles
    tiles += [tile for tile in whole if tile[0] is not loop_nest.lanes]
    row_bytes = max(loop_nest.strides[n][-4] * loop_nest.dtypes[n].itemsize for n in loop_nest.program.reach)
    # With s on the lanes a tile holds few rows. Long runs along y, whose neighbours are surely cached, then gain more.
    size, planes = (2 * _TILE_BYTES, 2) if loop_nest.loop_named("lanes") else (_TILE_BYTES, 4)
    return [*tiles, (y, max(1, size // (planes * rows * max(1, row_bytes)))), (z, planes), (t, loop_nest.extents[t])]


class CpuKernel:
    """A compiled kernel with the sizes of one lattice."""

    empty = staticmethod(empty_host)

    def __init__(self, loop_nest: LoopNest) -> None:
        program = loop_nest.program
        length = loop_nest.extents[loop_nest.lanes]
        widest = vector_bytes() // (4 if program.is_single_precision else 8)
        rows = _rows_in_a_vector(loop_nest, widest)
        self._width = min(widest, rows << (length - 1).bit_length())
        streaming, bursts = loop_nest.written_bytes >= _STREAMED_BYTES, _prefetch_bursts(loop_nest)
        digits = loop_nest.digits(_tiles(loop_nest, rows))[1 + (rows > 1) :]
        code = LlvmEmitter(loop_nest, digits, self._width, rows, streaming=streaming, bursts=bursts)
        self._function = compile_kernel(code.source)
        self._operands, self._scalars = code.operands, code.scalars
        self._sizes = (ctypes.c_int64 * len(code.sizes))(*code.sizes)
        self._rows = loop_nest.iterations // (length * rows)
        # Threads take shares as they come free, so a busy core holds nobody up.
        work = loop_nest.iterations * len(program.nodes)
        self._shares = min(self._rows, 1 + work // _OPERATIONS_PER_SHARE, _SHARES_PER_THREAD * thread_count())
        self._reductions = program.reductions

    @staticmethod
    def upload(table: np.ndarray[Any, Any]) -> Array:
        return table

    def __call__(self, operands: Sequence[Any]) -> list[Array]:
        """Fill the results among the operands, and return the reductions."""
        addresses = [operands[number].ctypes.data for number in self._operands]
        numbers = [operands[n].imag if part else operands[n].real for n, part in self._scalars]
        pointers = (ctypes.c_void_p * len(addresses))(*addresses)
        scalars = (ctypes.c_double * len(numbers))(*numbers)
        totals = np.empty((self._shares, sum(len(result.terms) for result in self._reductions), self._width))
        shares = iter(range(self._shares))

        def work() -> None:
            for share in shares:
                begin, end = (self._rows * edge // self._shares for edge in (share, share + 1))
                self._function(pointers, self._sizes, scalars, totals[share].ctypes.data, begin, end)

        # Dask has its own threads.
        threads = 1 if BLOCK.get() is not None else min(self._shares, thread_count())
        others = [_pool(os.getpid()).submit(work) for _ in range(1, threads)]
        try:
            work()
        finally:
            wait(others)  # Even on an interrupt: they write to memory that the caller is about to free.
        parts = iter(totals.transpose(1, 0, 2))
        return [
            np.array([getattr(np, r.operation)(next(parts)) for _ in r.terms]).view(r.dtype).reshape(())
            for r in self._reductions
        ]
