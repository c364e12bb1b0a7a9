"""Runs a fused kernel on the GPU, through NVRTC and CuPy."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from ..arrays import Array
from ..errors import FieldError
from ..memory import empty_device
from .cuda_source import CudaEmitter
from .loop_nest import LoopNest
from .nvrtc import compile_kernel
from .thread_layout import ThreadLayout, choose_thread_layout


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
        code = CudaEmitter(loop_nest, layout)
        device = cupy.cuda.Device()
        self._device, self._function = device.id, compile_kernel(code.source, device.id)
        self._operands, self._scalars = code.operands, code.scalars
        self._dtypes = [reduction.dtype for reduction in loop_nest.program.reductions]
        blocks = layout.blocks(loop_nest, device.attributes["MultiProcessorCount"])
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
