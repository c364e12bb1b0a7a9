"""Finds or compiles the code for a kernel's arguments, and runs it. After the first call that is one look-up."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arguments import is_scalar, option_key
from ..arrays import LATTICE, is_field, library_of, to_numpy
from ..context import BLOCK, Block
from ..errors import FieldError
from ..memory import fast_strides, has_lanes, stored_lanes, with_lanes
from ..source import KernelSource
from ..tracing.program import FieldResult, Program
from .loop_nest import LoopNest
from .operand_lanes import choose_lanes

if TYPE_CHECKING:
    from .cpu import CpuKernel
    from .gpu import GpuKernel


class Launcher:
    """Runs one program on fields of one shape and memory order."""

    def __init__(self, program: Program, values: Sequence[Any], block: Block) -> None:
        fields = {number: value for number, value in enumerate(values) if is_field(value)}
        first = next(iter(fields.values()))
        program.check_lattice([None if depth else n for n, depth in zip(first.shape[LATTICE], block.halo, strict=True)])
        self._program = program
        lanes = choose_lanes(program, fields)
        # A padded block already has one of the two orders, and a copy of it would leave its halo behind.
        padded = {n for n in program.reach if any(block.halo) and stored_lanes(fields[n])}
        self._reordered = {n: lanes[n] for n in fields.keys() - padded if not has_lanes(fields[n], lanes[n])}
        strides = {
            number: fast_strides(field.shape, lanes[number])
            if number in self._reordered
            else tuple(stride // field.itemsize for stride in field.strides)
            for number, field in fields.items()
        }
        self.loop_nest = loop_nest = LoopNest(program, first.shape[LATTICE], strides, lanes, block)
        self.code = _compile(loop_nest, library_of(first))
        self._reduced = [len(values) + n for n, r in enumerate(program.results) if not isinstance(r, FieldResult)]
        self._allocations = [
            (f.shape_on(loop_nest.lattice), f.dtype, tuple(n * f.dtype.itemsize for n in loop_nest.strides[f.operand]))
            if isinstance(f, FieldResult)
            else None
            for f in program.results
        ]

    def __call__(self, values: Sequence[Any]) -> Any:
        operands = list(values)
        for number, lanes in self._reordered.items():
            operands[number] = with_lanes(operands[number], lanes)
        for number, order in self.loop_nest.coefficient_orders.items():
            table = to_numpy(operands[number]).transpose(order)
            operands[number] = self.code.upload(np.ascontiguousarray(table, self.loop_nest.dtypes[number]))
        for allocation in self._allocations:
            operands.append(allocation and self.code.empty(*allocation))
        for number, total in enumerate(self.code(operands)):
            operands[self._reduced[number]] = total
        return self._program.assemble(operands[len(values) :])


def _compile(loop_nest: LoopNest, library: str) -> CpuKernel | GpuKernel:
    if library == "numpy":
        from .cpu import CpuKernel

        return CpuKernel(loop_nest)
    from .gpu import GpuKernel

    return GpuKernel(loop_nest)


_SIGNATURES: dict[type, Callable[[Any], object]] = {}


def _signature_for(value: Any) -> Callable[[Any], object]:
    """Choose, once for each type, how to reduce an argument to what the compiled code depends on."""
    signature: Callable[[Any], object]
    if is_scalar(value):
        signature = type
    elif not hasattr(value, "ndim") or isinstance(value, np.generic):
        signature = option_key
    else:
        own = {"numpy": ("strides",), "cupy": ("strides", "data.device_id")}.get(library_of(value), ("__class__",))
        signature = operator.attrgetter("shape", "dtype", *own)
    return _SIGNATURES.setdefault(type(value), signature)


def _launch_key(values: Sequence[Any], names: tuple[str, ...]) -> Hashable:
    """Return what tells one launcher of a kernel from another. This runs on every call, so it is kept short."""
    return names, BLOCK.get(), *[(_SIGNATURES.get(type(v)) or _signature_for(v))(v) for v in values]


def find_launcher(kernel: KernelSource, values: Sequence[Any], names: tuple[str, ...]) -> Callable[..., Any] | None:
    """Return the launcher that an earlier call with such arguments made, if there was one."""
    try:
        return kernel.launchers.get(_launch_key(values, names))
    except TypeError:  # An option cannot be hashed. Tracing will name it.
        return None


def run_fused(kernel: KernelSource, values: Sequence[Any], names: tuple[str, ...]) -> Any:
    """Run a kernel as compiled code. In a Dask block, the fields are views whose halo lies around them."""
    launcher = find_launcher(kernel, values, names)
    if launcher is None:
        program = kernel.program(values, names)
        _check_devices(kernel.name, [value for value in values if is_field(value)])
        launcher = kernel.launchers[_launch_key(values, names)] = Launcher(program, values, BLOCK.get() or Block())
    return launcher(values)


def _check_devices(name: str, fields: Sequence[Any]) -> None:
    library = library_of(fields[0])
    if library not in ("numpy", "cupy"):
        raise FieldError(f"fused backends take NumPy, CuPy or Dask arrays, not those of {library}")
    if library == "cupy":
        import cupy

        devices, current = {field.data.device_id for field in fields}, cupy.cuda.get_device_id()
        if devices != {current}:
            raise FieldError(f"{name} got fields on the GPUs {sorted(devices)}, but GPU {current} is current")
