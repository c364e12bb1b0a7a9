"""From a kernel's arguments to its compiled code and back. After the first call this is one look-up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arguments import is_coefficient_array, is_scalar
from ..arrays import LATTICE, is_field, library_of, to_numpy
from ..context import BLOCK, Block
from ..errors import FieldError
from ..memory import fast_strides, is_fast, to_fast
from ..tracing.program import FieldResult, Program
from .nest import Nest

if TYPE_CHECKING:
    from ..kernel import Kernel
    from .cpu import CpuKernel
    from .gpu import GpuKernel


class Launcher:
    """Runs one program on fields of one shape and memory order."""

    def __init__(self, program: Program, values: Sequence[Any], block: Block) -> None:
        fields = {number: value for number, value in enumerate(values) if is_field(value)}
        first = next(iter(fields.values()))
        self._program = program
        self._reordered = [number for number, field in fields.items() if not is_fast(field)]
        strides = {
            number: fast_strides(field.shape)
            if number in self._reordered
            else tuple(stride // field.itemsize for stride in field.strides)
            for number, field in fields.items()
        }
        self.nest = nest = Nest(program, first.shape[LATTICE], strides, block)
        self.code = _compile(nest, library_of(first))
        self._allocations = [
            (f.shape_on(nest.lattice), f.dtype, tuple(n * f.dtype.itemsize for n in nest.strides[f.operand]))
            if isinstance(f, FieldResult)
            else None
            for f in program.results
        ]

    def __call__(self, values: Sequence[Any]) -> Any:
        operands = list(values)
        for number in self._reordered:
            operands[number] = to_fast(operands[number])
        for number, order in self.nest.coefficient_orders.items():
            table = to_numpy(operands[number]).transpose(order)
            operands[number] = self.code.upload(np.ascontiguousarray(table, self.nest.dtypes[number]))
        results = [allocation and self.code.empty(*allocation) for allocation in self._allocations]
        totals = iter(self.code([*operands, *results]))
        return self._program.assemble([next(totals) if result is None else result for result in results])


def _compile(nest: Nest, library: str) -> CpuKernel | GpuKernel:
    if library == "numpy":
        from .cpu import CpuKernel

        return CpuKernel(nest)
    from .gpu import GpuKernel

    return GpuKernel(nest)


def _signature(value: Any) -> object:
    """Reduce an argument to what the compiled code depends on. This runs on every call, so it is kept short."""
    library = library_of(value)
    if library == "cupy":
        return value.shape, value.dtype, value.strides, value.data.device_id
    if library == "numpy" and isinstance(value, np.ndarray):
        return value.shape, value.dtype, value.strides
    if is_scalar(value):
        return type(value)
    if library == "builtins" or not is_coefficient_array(value):
        if is_field(value):
            raise FieldError(f"fused backends take NumPy, CuPy or Dask arrays, not those of {library}")
        return value
    return value.shape, value.dtype


def run_fused(kernel: Kernel, values: Sequence[Any], names: tuple[str, ...]) -> Any:
    """Run a kernel as compiled code. In a Dask block, the fields are views whose halo lies around them."""
    block = BLOCK.get()
    key = (names, block, *map(_signature, values))
    launcher = kernel.launchers.get(key)
    if launcher is None:
        program = kernel.program(values, names)
        _check_devices(kernel.name, [value for value in values if is_field(value)])
        launcher = kernel.launchers[key] = Launcher(program, values, block or Block())
    return launcher(values)


def _check_devices(name: str, fields: Sequence[Any]) -> None:
    if library_of(fields[0]) == "cupy":
        import cupy

        devices, current = {field.data.device_id for field in fields}, cupy.cuda.get_device_id()
        if devices != {current}:
            raise FieldError(f"{name} got fields on the GPUs {sorted(devices)}, but GPU {current} is current")
