"""Shifts, exchanges, loops and reductions of traced arrays."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from ..arrays import LATTICE, SLICE_AXIS
from ..errors import FieldError, TraceError
from . import exchange, namespace, nodes
from .array import Traced, as_array, kind_of, map_elements, promote
from .axes import Axis, Index, SumAxis, combine, loops_of, table_of, tabulate
from .nodes import Access, HalfStep, Offset
from .opaque import RefusesOperators
from .state import current_trace
from .symbols import Symbol, as_index, as_symbol, can_be_looped, has_symbols, symbolic_row


def shift(field: Traced, direction: int | Symbol, distance: int | Symbol, parity: int | None) -> Traced:
    """Move every load that the field's expressions make."""
    trace, mu, steps = current_trace(), as_index(direction), as_index(distance)
    if field.axes[LATTICE] != trace.lattice:
        raise TraceError("shift takes a field with the axes [..., t, z, y, x, i, j]")
    if isinstance(mu, Index) and not set(mu.values) <= {0, 1, 2, 3}:
        raise FieldError(f"shift takes a direction from 0 to 3, and the rows of its loop give {sorted(set(mu.values))}")
    if parity is not None and loops_of(mu, steps):
        raise TraceError("a single-parity field cannot be shifted by a symbol of stack_over or sum_over")
    if trace.in_sum and any(node.op == "sum" for node in nodes.reachable(np.stack(field.parts).flat)):
        raise TraceError("inside sum_over, the result of another sum_over cannot be shifted; use two kernels")

    def along(axis: int, offset: Offset) -> Offset:
        if axis == 0 and parity is not None and (mu == 0 or isinstance(offset, HalfStep)):
            return _half_step(offset, cast("int", mu), cast("int", steps), parity)
        if isinstance(offset, HalfStep):
            raise TraceError("every shift of a single-parity field needs its parity")
        return combine(lambda old, taken, count: old + count * (taken == axis), offset, mu, steps)

    moved: dict[tuple[Offset, ...], tuple[Offset, ...]] = {(): ()}

    def move(access: Access) -> Access:
        if access.offsets not in moved:
            moved[access.offsets] = tuple(map(along, (3, 2, 1, 0), access.offsets))
        return access._replace(offsets=moved[access.offsets])

    parts = np.stack(field.parts)
    values = np.array(nodes.with_loads_moved(parts.ravel().tolist(), move), object)
    return field.like(list(values.reshape(parts.shape)))


def _half_step(before: Offset, mu: int, steps: int, parity: int) -> HalfStep:
    """Follow a single-parity field's earlier offset along x by a shift onto sites of `parity`."""
    if not isinstance(before, HalfStep):
        if before != 0:
            raise TraceError("every shift of a single-parity field needs its parity")
        return HalfStep(steps, parity)
    if before.parity != (parity + steps) % 2:
        raise TraceError(
            f"a shift by {steps} onto sites of parity {parity} cannot take a field that an earlier shift has put "
            f"onto sites of parity {before.parity}"
        )
    return HalfStep(before.steps + (steps if mu == 0 else 0), parity)


def mix_slices(matrices: Traced, field: Traced, product: Callable[[Traced, Traced], Traced]) -> Traced:
    """Return `product(matrices, field)`, in which the slices stay a loop and read each other's values."""
    matrices, field = promote(matrices, field)
    loop, rows = field.axes[SLICE_AXIS], matrices.axes[-2]
    if loop is None or rows is None or not exchange.fits(loop.extent, field.parts[0].size * field.dtype.itemsize):
        return product(matrices, field)
    loop.join(rows)
    if field.axes[-2] is not None:
        return product(matrices, exchange.from_all_iterations(field, SLICE_AXIS))

    def mixed(own: slice) -> Traced:
        received = exchange.from_all_iterations(field[..., own, :], SLICE_AXIS)
        return product(matrices[own] if matrices.ndim == 3 else matrices, received)

    # The sums of two rows of a spinor fit into 16 vector registers, and their terms fill a GPU's 16-byte reads.
    return namespace.concat([mixed(slice(i, i + 2)) for i in range(0, field.shape[-2], 2)], axis=-2)


def _trace_body(loop: Axis, body: Callable[..., Any], row: Sequence[Any]) -> Traced:
    trace = current_trace()
    outer, was_in_sum = trace.body, trace.in_sum
    trace.body, trace.in_sum = loop, was_in_sum or isinstance(loop, SumAxis)
    result = body(*row)
    trace.body, trace.in_sum = outer, was_in_sum
    return Traced.of(result)


def stack_over(rows: Sequence[tuple[Any, ...]], body: Callable[..., Traced]) -> Traced:
    """Trace `body` once, and give its result a leading axis that is a loop. Other rows than integers are unrolled."""
    trace = current_trace()
    trace.stacks += 1
    origin = ("stack", trace.stacks)
    if origin in trace.unrolled or len(rows) == 1 or has_symbols(rows) or not can_be_looped(rows):
        return namespace.stack([body(*row) for row in rows])
    loop = Axis(len(rows), origin)
    result = as_array(_trace_body(loop, body, symbolic_row(rows, lambda column: tabulate((loop,), column))))
    return result.like([part[None] for part in result.parts], (loop, *result.axes))


def sum_over(rows: Sequence[tuple[Any, ...]], body: Callable[..., Traced]) -> Traced:
    """Trace `body` once, and sum it in a loop. Sums within sums, and other rows than integers, are unrolled."""
    loop = SumAxis(len(rows), "sum")

    def tabulated(column: Sequence[Index | int]) -> Index | int:
        outer = loops_of(*column)
        shape = [axis.extent for axis in outer]
        tables = [np.broadcast_to(table_of(entry, outer), shape) for entry in column]
        return tabulate((*outer, loop), np.stack(tables, axis=-1))

    if not current_trace().in_sum and len(rows) > 1 and can_be_looped(rows):
        term = _trace_body(loop, body, symbolic_row(rows, tabulated))
        if not term.is_bool:
            return _summed(term, loop)
    return functools.reduce(operator.add, (body(*row) for row in rows))


def sum_leading_axes(array: Traced, count: int) -> Traced:
    """Sum over the first `count` axes. Those that are loops of the kernel become one loop that each site runs."""
    roots = [axis.root for axis in array.axes[:count] if axis is not None]
    parts = np.stack(array.parts)
    if not roots or current_trace().in_sum or any(n.op in ("sum", "exchange") for n in nodes.reachable(parts.flat)):
        return namespace.sum(array, axis=tuple(range(count)))
    extents = [root.extent for root in roots]
    loop = SumAxis(math.prod(extents), "sum")
    counters = {root: tabulate((loop,), at.ravel()) for root, at in zip(roots, np.indices(extents), strict=True)}

    def counted(access: Access) -> Access:
        entries = (counters.get(entry.root, entry) if isinstance(entry, Axis) else entry for entry in access.entries)
        return access._replace(entries=tuple(entries))

    terms = np.array(nodes.with_loads_moved(parts.ravel().tolist(), counted), object).reshape(parts.shape)
    term = namespace.sum(array.like(list(terms), (None,) * count + array.axes[count:]), axis=tuple(range(count)))
    return _summed(term, loop)


def _summed(term: Traced, loop: SumAxis) -> Traced:
    def add_up(value: nodes.Value) -> nodes.Value:
        if not isinstance(value, nodes.Node):
            return value * loop.extent
        return nodes.node("sum", (value,), kind_of(term.dtype), loop)

    return term.computed([map_elements(add_up, part) for part in term.parts], term.axes)


def compute_index(function: Callable[..., int], entries: Sequence[Symbol | int]) -> Any:
    """Tabulate a function of integers for every iteration of the loops that its arguments depend on."""
    return as_symbol(combine(np.vectorize(function, otypes=[int]), *map(as_index, entries)))


class Reduction(RefusesOperators):
    """The sum or the maximum of a traced field."""

    refusal = "a kernel can only return a total or a maximum; compute with it in the caller"
    __array_namespace__ = RefusesOperators._refuse

    def __init__(self, operation: str, field: Traced) -> None:
        if not isinstance(field, Traced):
            raise TraceError(self.refusal)
        if operation == "max" and field.is_complex:
            raise TraceError("largest takes a real field")
        self.operation = operation
        self.terms = field.converted(namespace.float64)
