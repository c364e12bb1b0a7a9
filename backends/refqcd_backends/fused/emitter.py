"""The order of a site's operations, and the address arithmetic that the CPU and the GPU share."""

import itertools
import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence

from ..tracing.axes import Axis, Index
from ..tracing.nodes import Access, HalfStep, Node, Offset, Value, reachable
from ..tracing.program import Store
from .loop_nest import AddressBase, AddressTerm, Digit, LoopNest


class Emitter(ABC):
    """Writes the body of a kernel. Operations keep the source's order, and loads wait for their first use.

    That order decides how many values are alive at once, which compilers do not repair in code this long.
    """

    def __init__(self, loop_nest: LoopNest) -> None:
        self.loop_nest = loop_nest
        self.lines: list[str] = []
        self.known: dict[Hashable, str] = {}
        """The names of the values that are in scope: nodes, loop counters and integer expressions."""
        self.tables: dict[tuple[int, ...], str] = {}
        self._numbers = itertools.count()
        self.sent_counts: Counter[str] = Counter()
        """How many values of each kind are exchanged."""
        self._slots: dict[Value, int] = {}
        for value in itertools.chain(*loop_nest.program.sent):
            self._slots[value] = self.sent_counts[value.kind]
            self.sent_counts[value.kind] += 1

    @abstractmethod
    def literal(self, value: float, kind: str) -> str: ...

    @abstractmethod
    def operation(self, node: Node, args: list[str]) -> str: ...

    @abstractmethod
    def scalar(self, argument: int, part: int) -> str: ...

    @abstractmethod
    def load(self, access: Access) -> list[str]: ...

    @abstractmethod
    def store(self, access: Access, parts: list[str]) -> None: ...

    @abstractmethod
    def open_sum(self, loop: Axis, sums: list[Node]) -> list[str]:
        """Start a loop, name its counter, and return its accumulators."""

    @abstractmethod
    def close_sum(self, loop: Axis, sums: list[Node], accumulators: list[str]) -> list[str]:
        """Add the terms, end the loop, and return the totals."""

    @abstractmethod
    def open_stage(self) -> None:
        """Start code that runs for every lane of a site."""

    @abstractmethod
    def close_stage(self) -> None:
        """End it. What follows sees the values that all lanes have sent."""

    @abstractmethod
    def send(self, value: str, kind: str, slot: int) -> None:
        """Put this lane's value where the other lanes can read it. Each kind has its own slots."""

    @abstractmethod
    def receive(self, kind: str, slot: int, lane: int) -> str:
        """Name the value that a lane has sent."""

    @abstractmethod
    def integer(self, op: str, a: str, b: str) -> str:
        """Apply "add", "mul", "div", "mod", "and" or "halve" (an arithmetic shift) to two integers."""

    @abstractmethod
    def size(self, key: Hashable, value: int) -> str:
        """Name an integer that depends on the lattice."""

    @abstractmethod
    def wrap_once(self, coordinate: str, loop: Axis) -> str:
        """Bring a coordinate one period nearer to the lattice, if it lies outside and its axis is periodic."""

    @abstractmethod
    def table_entry(self, table: str, position: str) -> str: ...

    def fresh(self) -> str:
        return f"v{next(self._numbers)}"

    def exchange(self) -> None:
        """Write the stages that come before `body`. Each computes values and sends them, and keeps nothing else."""
        for values in self.loop_nest.program.sent:
            outer_scope = dict(self.known)
            self.open_stage()
            self._compute(values, {})
            for value in values:
                self.send(self.value(value, value.kind), value.kind, self._slots[value])
            self.close_stage()
            self.known = outer_scope

    def body(self) -> None:
        """Write all operations and stores of one iteration that follow the last exchange."""
        program = self.loop_nest.program
        ready: dict[Node | None, list[Store]] = defaultdict(list)
        for store in (store for field in program.fields for store in field.stores):
            computed = [value for value in store.values if isinstance(value, Node) and value.is_computed]
            ready[max(computed, key=lambda node: node.order, default=None)].append(store)
        self._compute(program.outputs, ready)
        self._store_all(ready[None])

    def _compute(self, values: Sequence[Value], ready: Mapping[Node | None, list[Store]]) -> None:
        """Write the operations that lead to these values, each followed by the stores that are then `ready`."""
        outside = [node for node in reachable(values, across_exchanges=False) if node.is_computed and node.loop is None]
        for loop, run in itertools.groupby(outside, lambda node: node.detail if node.op == "sum" else None):
            nodes = list(run)
            if loop is not None:
                self._sum(loop, nodes)
            for node in nodes:
                self.value(node, node.kind)
                self._store_all(ready.get(node, []))

    def _store_all(self, stores: list[Store]) -> None:
        for access, values in stores:
            self.store(access, [self.value(value, self.kind_of(access)) for value in values])

    def _sum(self, loop: Axis, sums: list[Node]) -> None:
        outer_scope = dict(self.known)
        accumulators = self.open_sum(loop, sums)
        for node in reachable((total.args[0] for total in sums), across_exchanges=False):
            if node.is_computed and node.loop is loop:
                self.value(node, node.kind)
        totals = self.close_sum(loop, sums, accumulators)
        self.known = outer_scope | dict(zip(sums, totals, strict=True))

    def kind_of(self, access: Access) -> str:
        return "f32" if self.loop_nest.dtypes[access.operand].char in "fF" else "f64"

    def is_complex(self, operand: int) -> bool:
        return self.loop_nest.dtypes[operand].kind == "c"

    def value(self, value: Value, kind: str) -> str:
        """Name a value, computing it first if need be. `kind` is the type that a constant should have."""
        if not isinstance(value, Node):
            return self.literal(value, kind)
        if value not in self.known:
            if value.op == "load":
                access, part = value.detail
                if (access, part) not in self.known:
                    self.known |= {(access, number): name for number, name in enumerate(self.load(access))}
                self.known[value] = self.known[access, part]
            elif value.op == "scalar":
                self.known[value] = self.scalar(*value.detail)
            elif value.op == "exchange":
                self.known[value] = self.receive(value.kind, self._slots[value.args[0]], value.detail.iteration)
            else:
                kind = operand_kind(value)
                self.known[value] = self.operation(value, [self.value(arg, kind) for arg in value.args])
        return self.known[value]

    def arithmetic(self, op: str, a: str, b: str) -> str:
        """Apply an integer operation, unless it is trivial or has been done."""
        if (op, b) in (("add", "0"), ("mul", "1"), ("div", "1")):
            return a
        if (op, a) == ("add", "0"):
            return b
        if (op, a, b) not in self.known:
            self.known[op, a, b] = self.integer(op, a, b)
        return self.known[op, a, b]

    def decode(self, iteration: str, digits: Sequence[Digit]) -> None:
        """Name the loops' counters, given the number of the iteration."""
        counters: dict[Axis, str] = defaultdict(lambda: "0")
        for position, digit in enumerate(digits):
            size = self.size(("digit", position), digit.size)
            last = position == len(digits) - 1
            value = iteration if last else self.arithmetic("mod", iteration, size)
            iteration = iteration if last else self.arithmetic("div", iteration, size)
            step = self.arithmetic("mul", value, self.size(("weight", position), digit.weight))
            counters[digit.loop] = self.arithmetic("add", counters[digit.loop], step)
        self.known |= counters.items()

    def offset(self, offset: Offset) -> str:
        """Name an offset or an index."""
        if isinstance(offset, int):
            return str(offset)
        if offset not in self.known:
            self.known[offset] = self._lookup(offset) if isinstance(offset, Index) else self._half_step(offset)
        return self.known[offset]

    def _lookup(self, index: Index) -> str:
        position = "0"
        for loop in index.loops:
            scaled = self.arithmetic("mul", position, str(loop.extent)) if position != "0" else position
            position = self.arithmetic("add", scaled, self.known[loop.root])
        return self.table_entry(self.tables.setdefault(index.values, f"table{len(self.tables)}"), position)

    def _half_step(self, step: HalfStep) -> str:
        start = self.size("row parity", self.loop_nest.row_parity)
        for axis in self.loop_nest.program.lattice[:3]:
            start = self.arithmetic("add", start, self.known[axis])
        start = self.arithmetic("add", start, str(int(step.parity != self.loop_nest.first_parity)))
        x = self.arithmetic("add", self.arithmetic("and", start, "1"), str(step.steps))
        return self.arithmetic("halve", x, "1")

    def wrapped(self, coordinate: str, term: AddressTerm) -> str:
        """Bring a coordinate that the term's offset has moved back onto the periodic lattice."""
        offset = term.offset
        steps = offset.values if isinstance(offset, Index) else (offset if isinstance(offset, int) else offset[0],)
        for _ in range(math.ceil(max(map(abs, steps)) / self.loop_nest.extents[term.loop])):
            if ("wrap", coordinate, term.loop) not in self.known:
                self.known["wrap", coordinate, term.loop] = self.wrap_once(coordinate, term.loop)
            coordinate = self.known["wrap", coordinate, term.loop]
        return coordinate

    def position(self, base: AddressBase, terms: Sequence[AddressTerm]) -> str:
        """Name the number of elements that the lookups of a base and some of its terms add up to."""
        position = "0"
        for number, (index, stride) in enumerate(base.lookups):
            step = self.size(("lookup", base.operand, number), stride)
            position = self.arithmetic("add", position, self.arithmetic("mul", self.offset(index), step))
        for term in terms:
            coordinate = self.arithmetic("add", self.known[term.loop], self.offset(term.offset))
            axes = tuple(other.loop for other in base.terms)
            stride_name = self.size(("stride", base.operand, axes, base.terms.index(term)), term.stride)
            moved = self.arithmetic("mul", self.wrapped(coordinate, term), stride_name)
            position = self.arithmetic("add", position, moved)
        return position


def operand_kind(node: Node) -> str:
    """Return the type of the numbers that an operation reads."""
    for arg in node.args:
        if isinstance(arg, Node) and arg.kind != "bool":
            return arg.kind
    return node.kind
