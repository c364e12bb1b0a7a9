"""Runs a fused kernel on the GPU, through NVRTC and CuPy."""

import functools
import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import cupy
import numpy as np

from ..arrays import Array
from ..errors import FieldError
from ..memory import empty_device
from .cuda_source import CudaEmitter, iterations_per_block
from .loop_nest import LoopNest
from .nvrtc import compile_kernel

_WHOLE = 1 << 30
_SLAB_BYTES = 3_600_000
"""A stencil sweeps a slab of four z planes along t. Three time slices of it should stay in the L2 cache."""


class ThreadLayout(NamedTuple):
    """How iterations are assigned to threads."""

    tiles: tuple[tuple[str, int], ...] = ()
    """Loops by name with the length of their tile, the fastest first. See `LoopNest.digits`."""
    threads: int = 256
    blocks_per_core: int = 1
    """Blocks that must fit on one multiprocessor. More of them leave fewer registers to a thread."""
    reducing_blocks_per_core: int = 4
    """A kernel that reduces has only so many blocks, each of which loops over its share of the sites."""


def choose_thread_layout(loop_nest: LoopNest) -> ThreadLayout:
    """Pick the order of the sites and the register limit. docs/speed.md gives the measurements behind these rules."""
    program = loop_nest.program
    if not loop_nest.is_stencil:
        if program.exchange_loop:
            return ThreadLayout(threads=128, blocks_per_core=4)
        if program.reductions and len(program.nodes) < 100:
            return ThreadLayout(threads=512)
        # A thread that makes only a few numbers needs few registers, and many such threads hide the latency.
        few = sum(len(field.stores) for field in program.fields) in range(1, 5)
        return ThreadLayout(threads=128, blocks_per_core=8 if few else 1)
    x, y = (loop_nest.extents[axis] for axis in program.lattice[:-3:-1])
    site_bytes = max(loop_nest.strides[n][-4] * loop_nest.dtypes[n].itemsize for n in program.reach) / x
    rows = max(4, int(_SLAB_BYTES / (4 * x * max(1.0, site_bytes))))
    if not loop_nest.loop_named("lanes"):
        # Long paths read each link many times, and more of those reads meet within a larger block.
        threads = 256 if len(program.loads) > 160 and loop_nest.loop_named("other") else 128
        # A loop over plain staples fits into 168 registers, which makes room for a third block.
        has_short_loop = len(program.loads) <= 64 and any(node.op == "sum" for node in program.nodes)
        sweep = (("x", _WHOLE), ("other", _WHOLE), ("y", rows), ("z", 4), ("t", _WHOLE))
        return ThreadLayout(sweep, threads, blocks_per_core=3 if has_short_loop and not program.reductions else 1)
    # With s on the lanes a block holds few sites. Those of a 2⁴ tile share most of their neighbours.
    tile = (("lanes", _WHOLE), *((name, 2) for name in "xyzt"))
    slab = (("x", _WHOLE), ("y", min(rows, y) // 2 or 1), ("z", 2), ("t", _WHOLE))
    # A block that had to wait for its turn would find its neighbours gone from the cache.
    resident = 4 if program.is_single_precision else 2
    return ThreadLayout((*tile, *slab), threads=128, blocks_per_core=resident, reducing_blocks_per_core=resident)


@functools.lru_cache(maxsize=256)
def _table_on_device(content: bytes, dtype: np.dtype[Any], _device: int) -> Array:
    table = cupy.asarray(np.frombuffer(content, dtype))
    cupy.cuda.get_current_stream().synchronize()  # Kernels on other streams will read it too.
    return table


class _SumBuffers(threading.local):
    """The memory of a kernel's reductions, by the address of the stream. Launches on one stream run in turn.

    Each thread has its own, because all per-thread default streams have one address but run at the same time.
    """

    def __init__(self) -> None:
        self.scratch: dict[int, tuple[Array, Array]] = {}
        self.next_totals: dict[int, list[Array]] = {}


class GpuKernel:
    """A compiled kernel for one lattice, on the device that is current when it is made."""

    empty = staticmethod(empty_device)

    def __init__(self, loop_nest: LoopNest, layout: ThreadLayout | None = None) -> None:
        layout = layout or choose_thread_layout(loop_nest)
        tiles = [(loop, size) for name, size in layout.tiles for loop in loop_nest.loop_named(name)]
        code = CudaEmitter(loop_nest, loop_nest.digits(tiles), layout.threads, layout.blocks_per_core)
        device = cupy.cuda.Device()
        self._device, self._function = device.id, compile_kernel(code.source, device.id)
        self._operands, self._scalars = code.operands, code.scalars
        self._dtypes = [reduction.dtype for reduction in loop_nest.program.reductions]
        blocks = math.ceil(loop_nest.iterations / iterations_per_block(loop_nest, layout.threads))
        if self._dtypes:
            blocks = min(blocks, device.attributes["MultiProcessorCount"] * layout.reducing_blocks_per_core)
        self._grid, self._block = (blocks, 1, 1), (layout.threads, 1, 1)
        self._buffers = _SumBuffers()

    @staticmethod
    def upload(table: np.ndarray[Any, Any]) -> Array:
        """Copy coefficients to the device once: an operator passes the same ones on every call."""
        return _table_on_device(table.tobytes(), table.dtype, cupy.cuda.get_device_id())

    def __call__(self, operands: Sequence[Any]) -> list[Array]:
        """Fill the results among the operands, and return the reductions."""
        if (current := cupy.cuda.get_device_id()) != self._device:
            raise FieldError(f"a kernel got fields on GPU {self._device}, but GPU {current} is current")
        arguments = [operands[number] for number in self._operands]
        for number, part in self._scalars:
            arguments.append(float(operands[number].imag if part else operands[number].real))
        if not self._dtypes:
            self._function(self._grid, self._block, tuple(arguments))
            return []
        stream, scratch, next_totals = (
            cupy.cuda.get_current_stream().ptr,
            self._buffers.scratch,
            self._buffers.next_totals,
        )
        if stream not in scratch:
            scratch[stream] = cupy.zeros(1, np.uint32), cupy.empty(2 * len(self._dtypes) * self._grid[0])
        totals = next_totals.pop(stream, None) or self._new_totals()
        self._function(self._grid, self._block, (*arguments, *scratch[stream], *totals))
        # The caller usually waits for the sum, so allocating the next one while the kernel runs costs no time.
        next_totals[stream] = self._new_totals()
        return totals

    def _new_totals(self) -> list[Array]:
        return [cupy.ndarray((), dtype) for dtype in self._dtypes]
