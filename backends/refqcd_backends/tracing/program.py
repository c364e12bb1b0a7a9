"""The outcome of a trace: what a kernel loads, computes and stores, for a lattice of any size."""

import functools
import traceback
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arguments import ArraySpec, ScalarSpec, Spec
from ..arrays import LATTICE
from ..context import setting
from ..errors import FieldError, RefqcdError, TraceError
from . import exchange, namespace, nodes
from .array import Axes, Traced
from .axes import Axis, LatticeAxis, SumAxis, Unroll, loops_of, table_of
from .nodes import Access, HalfStep, Node, Offset, Value
from .primitives import Reduction
from .state import TRACE, Trace


class Store(NamedTuple):
    """Write one element, given as its real and perhaps its imaginary part."""

    access: Access
    values: tuple[Value, ...]


class FieldResult(NamedTuple):
    """A field that the kernel returns. Its shape leaves out the lattice."""

    operand: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    stores: list[Store]

    def shape_on(self, lattice: Sequence[int]) -> tuple[int, ...]:
        """Return the whole shape, given the lengths of t, z, y and x."""
        return (*self.shape[:-2], *lattice, *self.shape[-2:])


class ReducedResult(NamedTuple):
    """A number that the kernel returns: "sum" or "max" of one term per iteration, in one or two parts."""

    operation: str
    terms: tuple[Value, ...]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.complex128 if len(self.terms) == 2 else np.float64)


@dataclass(frozen=True)
class Program:
    """A traced kernel. Operands are numbered as the arguments are, and the results follow them."""

    specs: tuple[Spec, ...]
    lattice: tuple[Axis, ...]
    loops: tuple[Axis, ...]
    """The loops besides the lattice. Their iterations are independent, but for those of `exchange_loop`."""
    results: tuple[FieldResult | ReducedResult, ...]
    structure: Any
    """The nesting of what the source returned, with the results' positions as leaves."""

    @functools.cached_property
    def fields(self) -> list[FieldResult]:
        return [result for result in self.results if isinstance(result, FieldResult)]

    @functools.cached_property
    def reductions(self) -> list[ReducedResult]:
        return [result for result in self.results if isinstance(result, ReducedResult)]

    @functools.cached_property
    def outputs(self) -> list[Value]:
        """What an iteration stores or adds to a reduction."""
        stored = [value for field in self.fields for store in field.stores for value in store.values]
        return [*stored, *(term for result in self.reductions for term in result.terms)]

    @functools.cached_property
    def nodes(self) -> list[Node]:
        return nodes.reachable(self.outputs)

    @functools.cached_property
    def exchange_loop(self) -> Axis | None:
        """The loop whose iterations exchange values, if there is one."""
        return next((node.detail.loop.root for node in self.nodes if node.op == "exchange"), None)

    @functools.cached_property
    def sent(self) -> list[list[Node]]:
        """The values that each of those iterations hands to the others, stage by stage."""
        return exchange.stages_of(self.nodes) if self.exchange_loop else []

    @functools.cached_property
    def sent_bytes(self) -> int:
        return exchange.bytes_of(value for stage in self.sent for value in stage)

    @functools.cached_property
    def is_single_precision(self) -> bool:
        """Whether nearly all work on fields is in single precision. A sum at the end of a stencil is in double."""
        varying: set[Value] = set()
        for node in self.nodes:
            if node.op == "load" or not varying.isdisjoint(node.args):
                varying.add(node)
        return 4 * sum(node.kind == "f64" for node in self.nodes if node in varying) <= len(varying)

    @functools.cached_property
    def loads(self) -> list[Access]:
        return list(dict.fromkeys(node.detail[0] for node in self.nodes if node.op == "load"))

    @functools.cached_property
    def reach(self) -> dict[int, frozenset[tuple[int, ...]]]:
        """For each field that is shifted, all offsets along (t, z, y, x) at which it is read."""
        found: dict[int, set[tuple[int, ...]]] = {}
        for operand, offsets in {(load.operand, load.offsets) for load in self.loads if any(load.offsets)}:
            found.setdefault(operand, set()).update(_possible(offsets))
        return {operand: frozenset(offsets) for operand, offsets in found.items()}

    def check_lattice(self, lattice: Sequence[int | None]) -> None:
        """Refuse lengths of t, z, y and x on which the program would be wrong. None is an axis that does not wrap."""
        if 0 in lattice:
            raise FieldError("a compiled or chunked kernel cannot run on a lattice without sites")
        for load in self.loads:
            if load.offsets and isinstance(load.offsets[-1], HalfStep):
                for name, offset, extent in zip("tzy", load.offsets, lattice, strict=False):
                    if offset != 0 and extent is not None and extent % 2:
                        raise FieldError(f"a single-parity field needs an even extent along {name}, not {extent}")

    def assemble(self, results: Sequence[Any]) -> Any:
        """Put computed results into the tuples and dictionaries that the source returned."""
        return map_leaves(results.__getitem__, self.structure)


def _possible(offsets: tuple[Offset, ...]) -> Iterator[tuple[int, ...]]:
    loops = loops_of(*offsets)
    for start in (0, 1):
        steps = [(start + o.steps) // 2 if isinstance(o, HalfStep) else table_of(o, loops) for o in offsets]
        yield from map(tuple, np.stack(np.broadcast_arrays(*steps), axis=-1).reshape(-1, 4).tolist())


def map_leaves(function: Callable[[Any], Any], nested: Any) -> Any:
    """Apply a function to what nested tuples, lists and dictionaries hold."""
    if isinstance(nested, dict):
        return {key: map_leaves(function, value) for key, value in nested.items()}
    if isinstance(nested, (tuple, list)):
        return tuple(map_leaves(function, value) for value in nested)
    return function(nested)


def trace(call: Callable[[list[Any]], Any], specs: tuple[Spec, ...]) -> Program:
    """Trace a kernel, again and again, until all axes that cannot be loops are unrolled."""
    unrolled: set[Hashable] = set()
    while True:
        state = Trace(namespace, unrolled)
        try:
            with setting(TRACE, state), np.errstate(all="ignore"):
                return _record(call([_symbol(state, *entry) for entry in enumerate(specs)]), specs, state)
        except Unroll as request:
            unrolled |= request.origins
        except (TypeError, AttributeError, ValueError, IndexError) as error:
            if isinstance(error, RefqcdError) or not _is_limit_of_tracer(error):
                raise
            raise TraceError(f"the kernel cannot be traced: {error}; see docs/backends.md") from error


def _is_limit_of_tracer(error: Exception) -> bool:
    """Tell what the tracer lacks or refuses from a ValueError or an IndexError of the source's own."""
    packages = [str(frame.f_globals.get("__package__")) for frame, _ in traceback.walk_tb(error.__traceback__)]
    innermost = next(package for package in reversed(packages) if not package.startswith("numpy"))
    return innermost == __package__ or isinstance(error, TypeError | AttributeError)


def _symbol(state: Trace, operand: int, spec: Spec) -> Any:
    if isinstance(spec, ScalarSpec):
        parts = [nodes.node("scalar", (), "f64", (operand, part)) for part in range(1 + spec.is_complex)]
        return Traced(parts, (), np.dtype(np.float64), weak=True)
    if not isinstance(spec, ArraySpec):
        return spec.value
    index: list[Axis | range] = [
        range(extent) if extent == 1 or (operand, axis) in state.unrolled else Axis(extent, (operand, axis))
        for axis, extent in enumerate(spec.shape)
    ]
    if spec.is_field:
        index[-2:-2] = state.lattice
    array = Traced.loaded(operand, index, spec.dtype, spec.is_field)
    array.operand = operand
    return array


def _record(returned: Any, specs: tuple[Spec, ...], state: Trace) -> Program:
    leaves: list[Any] = []

    def numbered(leaf: Any) -> int:
        leaves.append(leaf)
        return len(leaves) - 1

    structure = map_leaves(numbered, returned)
    arrays = [leaf.terms if isinstance(leaf, Reduction) else leaf for leaf in leaves]
    if not arrays or not all(isinstance(a, Traced) and a.axes[LATTICE] == state.lattice for a in arrays):
        raise TraceError("a kernel must return fields [..., t, z, y, x, i, j], or their total or largest")
    if any(0 in [length for length in array.shape if isinstance(length, int)] for array in arrays):
        raise TraceError("a kernel cannot return or reduce a field without elements")
    loops = _common_loops([array.axes for array in arrays])
    results = tuple(
        _reduced(leaf) if isinstance(leaf, Reduction) else _stored(leaf, len(specs) + number)
        for number, leaf in enumerate(leaves)
    )
    program = Program(specs, state.lattice, loops, results, structure)
    _check_loops_are_closed(program, [value for array in arrays for part in array.parts for value in part.flat])
    _check_exchange(program)
    return program


def _check_exchange(program: Program) -> None:
    """Unroll a loop that cannot exchange: a second one, one within `sum_over`, or one that does not suit the lanes."""
    if (loop := program.exchange_loop) is None:
        return
    is_plain = all(n.detail.loop.root is loop and n.loop is None for n in program.nodes if n.op == "exchange")
    tabulated = {own.root for load in program.loads for own in loops_of(*load.entries, *load.offsets)}
    if not is_plain or loop in tabulated or not exchange.fits(loop.extent, program.sent_bytes):
        loop.unroll()


def _check_loops_are_closed(program: Program, values: list[Value]) -> None:
    """Refuse a result that depends on a symbol whose loop has ended."""
    tabulated = {loop for load in program.loads for loop in loops_of(*load.entries, *load.offsets)}
    stacks = {loop.root for loop in tabulated if not isinstance(loop, SumAxis)}
    terms = [(node.detail if node.op == "sum" else node.loop, arg) for node in program.nodes for arg in node.args]
    terms += [(None, value) for value in values]
    if not stacks <= set(program.loops) or any(isinstance(v, Node) and v.loop not in (None, at) for at, v in terms):
        raise TraceError("a value from the body of stack_over or sum_over can leave it only by being returned")


def _common_loops(all_axes: list[Axes]) -> tuple[Axis, ...]:
    """Return the loops of the kernel. Each must run over exactly one axis of every result."""
    roots = [[a.root for a in axes if a is not None and not isinstance(a, LatticeAxis)] for axes in all_axes]
    loops = tuple(dict.fromkeys(loop for own in roots for loop in own))
    for loop in loops:
        if any(own.count(loop) != 1 for own in roots):
            loop.unroll()
    return loops


def _stored(array: Traced, operand: int) -> FieldResult:
    if array.dtype.kind == "b":
        raise TraceError("a kernel cannot return truth values; convert them with where")
    stores = [
        Store(
            Access(operand, tuple(a or i for a, i in zip(array.axes, position, strict=True)), (0, 0, 0, 0)),
            tuple(nodes.explicit(part.item(position)) for part in array.parts),
        )
        for position in np.ndindex(array.parts[0].shape)
    ]
    return FieldResult(operand, (*array.shape[:-6], *array.shape[-2:]), array.dtype, stores)


def _reduced(reduction: Reduction) -> ReducedResult:
    def fold(a: Value, b: Value) -> Value:
        return a + b if reduction.operation == "sum" else nodes.apply("max", a, b)

    parts: list[list[Value]] = [list(map(nodes.explicit, part.flat)) for part in reduction.terms.parts]
    return ReducedResult(reduction.operation, tuple(functools.reduce(fold, part) for part in parts))
