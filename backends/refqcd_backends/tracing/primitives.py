"""Shifts, loops and reductions of traced arrays."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from ..arrays import LATTICE
from ..errors import TraceError
from . import namespace, nodes
from .array import Traced, each, kind_of
from .axes import Axis, Index, SumAxis, combine, loops_of, table_of, tabulate
from .nodes import Access, HalfStep, Offset
from .state import current_trace


def shift(field: Traced, mu: int | Index, steps: int, parity: int | None) -> Traced:
    """Move every load that the field's expressions make."""
    trace = current_trace()
    if field.axes[LATTICE] != trace.lattice:
        raise TraceError("shift takes a field with the axes [..., t, z, y, x, i, j]")
    if parity is not None and isinstance(mu, Index):
        raise TraceError("a single-parity field cannot be shifted by a symbol of stack_over or sum_over")
    if trace.in_sum and any(node.op == "sum" for node in nodes.reachable(np.stack(field.parts).flat)):
        raise TraceError("inside sum_over, the result of another sum_over cannot be shifted; use two kernels")

    def along(direction: int, offset: Offset) -> Offset:
        if direction == 0 and parity is not None and (mu == 0 or isinstance(offset, HalfStep)):
            before = offset.steps if isinstance(offset, HalfStep) else 0
            return HalfStep(before + (steps if mu == 0 else 0), parity)
        if isinstance(offset, HalfStep):
            raise TraceError("every shift of a single-parity field needs its parity")
        return combine(lambda old, taken: old + steps * (taken == direction), offset, mu)

    moved: dict[tuple[Offset, ...], tuple[Offset, ...]] = {(): ()}

    def move(access: Access) -> Access:
        if access.offsets not in moved:
            moved[access.offsets] = tuple(map(along, (3, 2, 1, 0), access.offsets))
        return access._replace(offsets=moved[access.offsets])

    parts = np.stack(field.parts)
    values = np.array(nodes.with_loads_moved(parts.ravel().tolist(), move), object)
    return field.like(list(values.reshape(parts.shape)))


def stack_over(rows: Sequence[Sequence[int]], body: Callable[..., Traced]) -> Traced:
    """Trace `body` once, and give its result a leading axis that is a loop."""
    trace = current_trace()
    trace.stacks += 1
    origin = ("stack", trace.stacks)
    if origin in trace.unrolled or len(rows) == 1 or loops_of(*(entry for row in rows for entry in row)):
        return namespace.stack([body(*row) for row in rows])
    loop = Axis(len(rows), origin)
    result = body(*(tabulate((loop,), column) for column in zip(*rows, strict=True)))
    return result.like([part[None] for part in result.parts], (loop, *result.axes))


def sum_over(rows: Sequence[tuple[Index | int, ...]], body: Callable[..., Traced]) -> Traced:
    """Trace `body` once, and sum it in a loop."""
    trace = current_trace()
    loop = SumAxis(len(rows), "sum")

    def symbol(column: Sequence[Index | int]) -> Index | int:
        outer = loops_of(*column)
        shape = [axis.extent for axis in outer]
        tables = [np.broadcast_to(table_of(entry, outer), shape) for entry in column]
        return tabulate((*outer, loop), np.stack(tables, axis=-1))

    trace.in_sum = True
    term = body(*map(symbol, zip(*rows, strict=True)))
    trace.in_sum = False

    def summed(value: nodes.Value) -> nodes.Value:
        if not isinstance(value, nodes.Node):
            return value * len(rows)
        return nodes.node("sum", (value,), kind_of(term.dtype), loop)

    return term.like([each(summed, part) for part in term.parts])


def compute_index(function: Callable[..., int], entries: Sequence[Index | int]) -> Any:
    """Tabulate a function of integers for every iteration of the loops that its arguments depend on."""
    return combine(np.vectorize(function, otypes=[int]), *entries)


class Reduction:
    """The sum or the maximum of a traced field."""

    def __init__(self, operation: str, field: Traced) -> None:
        if operation == "max" and field.is_complex:
            raise TraceError("largest takes a real field")
        self.operation = operation
        self.terms = field.converted(namespace.float64)

    def _is_final(self, *_: Any) -> NoReturn:
        raise TraceError("a kernel can only return a total or a maximum; compute with it in the caller")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _is_final
    __truediv__ = __rtruediv__ = __array_namespace__ = _is_final
