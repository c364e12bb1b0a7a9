"""Writes a kernel as LLVM IR in which every value is a SIMD vector.

Sizes and outer strides are read at run time, so that lattices and chunks of many shapes share one compilation.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..memory import CACHE_LINE
from ..tracing.nodes import Access, HalfStep, Offset
from ..tracing.program import Program
from .llvm_arithmetic import TYPES, LlvmArithmetic
from .loop_nest import AddressBase, AddressTerm, Digit, LoopNest

START = {"sum": 0.0, "max": -np.inf}


class Bursts(NamedTuple):
    """How many cache lines are prefetched at a time, among a site's loads and while its slices exchange values."""

    loading: int
    exchanging: int


def _cheapest_order(width: int, run: int) -> list[int]:
    """Say which of `width` neighbouring elements each lane holds.

    Splitting two registers of complex numbers into real and imaginary parts is cheapest if nothing leaves its 16
    bytes, which hold `run` numbers. Lanes are independent, so their order is ours to choose.
    """
    if width < 2 * run:
        return list(range(width))
    return [half + start + n for start in range(0, width // 2, run) for half in (0, width // 2) for n in range(run)]


def _first_reads(program: Program) -> list[Access]:
    """List the loads to prefetch during an exchange, when memory is idle: those that a sweep along t makes first."""
    loads = (node.detail[0] for node in program.nodes if program.exchange_loop and node.op == "load" and not node.loop)
    return list(dict.fromkeys(load for load in loads if load.offsets in ((0, 0, 0, 0), (1, 0, 0, 0))))


class LlvmEmitter(LlvmArithmetic):
    """Makes `void kernel(ptr operands, ptr sizes, ptr scalars, ptr totals, i64 begin, i64 end)`.

    The kernel runs the iterations from `begin` to `end` of the outer digits, and for each the whole lane loop.
    A vector of `width` lanes holds a run of that loop's steps for each of `rows`, one or two, neighbours along y.
    Without `bursts` it does not prefetch.
    """

    def __init__(
        self,
        loop_nest: LoopNest,
        digits: Sequence[Digit],
        width: int,
        rows: int,
        *,
        streaming: bool,
        bursts: Bursts | None,
    ) -> None:
        super().__init__(loop_nest, width)
        self.rows, self.run, self.streaming, self._bursts = rows, width // rows, streaming, bursts
        self.masked = loop_nest.extents[loop_nest.lanes] % self.run != 0
        self._order = _cheapest_order(width, 2 if loop_nest.program.is_single_precision else 1)
        self._next_row = next((digit for digit in digits if digit.size > 1), None)
        self._constants: dict[AddressBase, list[int]] = defaultdict(list)
        for base, constant in map(loop_nest.locate, loop_nest.program.loads if bursts else ()):
            self._constants[base].append(constant)
        self._prefetched: Counter[AddressBase] = Counter()
        self._prefetches = itertools.count(1)
        self._late = _first_reads(loop_nest.program)
        received = sum(node.op == "exchange" for node in loop_nest.program.nodes)
        self._late_shares = (
            self._late[n * len(self._late) // received : (n + 1) * len(self._late) // received] for n in range(received)
        )
        self.source = self._write(digits)

    def _write(self, digits: Sequence[Digit]) -> str:
        terms = [(r.operation, term) for r in self.loop_nest.program.reductions for term in r.terms]
        totals = [self._accumulator(START[operation]) for operation, _ in terms]
        outer = self._open_loop("%begin")
        self.decode(outer, digits)
        # Summing each row by itself first keeps the rounding error of a long sum small.
        rows = [self._accumulator(START[operation], self.lines) for operation, _ in terms]
        self.exchange()
        lane = self.known[self.loop_nest.lanes] = self._open_loop("0")
        self.body()
        for (operation, term), row in zip(terms, rows, strict=True):
            value = self.value(term, "f64")
            if self.masked:
                valid = self._shuffle(self._run("bool"), self._valid(1), "poison", [n % self.run for n in self._order])
                value = self._select(valid, value, self.literal(START[operation], "f64"), "f64")
            self._accumulate(operation, row, value, "f64")
        self._close_loop(lane, self.run, self._lane_count())
        for (operation, _), row, total in zip(terms, rows, totals, strict=True):
            self._accumulate(operation, total, self._emit(f"load {self._vector('f64')}, ptr {row}"), "f64")
        self._close_loop(outer, 1, "%end")
        for number, total in enumerate(totals):
            value = self._emit(f"load {self._vector('f64')}, ptr {total}")
            target = self._emit(f"getelementptr double, ptr %totals, i64 {number * self.width}")
            self.lines.append(f"store {self._vector('f64')} {value}, ptr {target}, align 8")
        tables = [
            f"@{name} = private constant [{len(values)} x i64] [{', '.join(f'i64 {v}' for v in values)}]"
            for values, name in self.tables.items()
        ]
        return "\n".join([
            *tables,
            "define void @kernel(ptr %operands, ptr %sizes, ptr %scalars, ptr %totals, i64 %begin, i64 %end) "
            # Without a realigned stack, each spilled register would straddle two cache lines.
            'nounwind "stackrealign" alignstack(64) "min-legal-vector-width"="512" "prefer-vector-width"="512" {',
            "entry:", *self._entry, *self.lines, *(["fence seq_cst"] if self.streaming else []), "ret void", "}",
            *self._declarations, "!0 = !{i32 1}",
        ])  # fmt: skip

    def _run(self, kind: str, parts: int = 1) -> str:
        return f"<{self.run * parts} x {TYPES.get(kind, kind)}>"

    def offset(self, offset: Offset) -> str:
        # A half step differs among the rows of a vector, so it cannot keep one name.
        return self._half_step(offset) if isinstance(offset, HalfStep) else super().offset(offset)

    def open_stage(self) -> None:
        self.known[self.loop_nest.lanes] = self._open_loop("0")

    def close_stage(self) -> None:
        self._close_loop(self.known[self.loop_nest.lanes], self.width, self._lane_count())

    def _sent(self, kind: str, slot: int, position: int | str) -> str:
        """Point into a slot on the stack, which holds whole vectors with their lanes in the order of the registers."""
        vectors = math.ceil(self.loop_nest.extents[self.loop_nest.lanes] / self.width)
        if ("sent", kind) not in self._parameters:
            memory = f"alloca [{self.sent_counts[kind] * vectors} x {self._vector(kind)}]"
            self._parameters["sent", kind] = self._emit(memory, self._entry)
        row = f"[{vectors * self.width} x {TYPES[kind]}]"
        return self._emit(f"getelementptr {row}, ptr {self._parameters['sent', kind]}, i64 {slot}, i64 {position}")

    def send(self, value: str, kind: str, slot: int) -> None:
        pointer = self._sent(kind, slot, self.known[self.loop_nest.lanes])
        self.lines.append(f"store {self._vector(kind)} {value}, ptr {pointer}")

    def receive(self, kind: str, slot: int, lane: int) -> str:
        if self._bursts and self._next_row is not None:
            for access in next(self._late_shares, ()):
                self._prefetch(access, self._next_row, self._bursts.exchanging)
        pointer = self._sent(kind, slot, lane - lane % self.width + self._order.index(lane % self.width))
        return self._splat(self._emit(f"load {TYPES[kind]}, ptr {pointer}"), kind)

    def _lane_count(self) -> str:
        return self.size(("extent", self.loop_nest.lanes), self.loop_nest.extents[self.loop_nest.lanes])

    def _each_row(self) -> Iterator[int]:
        """Number the rows that share a vector. Meanwhile, addresses are those of that row."""
        yield 0
        y = self.loop_nest.program.lattice[2]
        for row in range(1, self.rows):
            first = self.known[y]
            self.known[y] = self.arithmetic("add", first, str(row))
            yield row
            self.known[y] = first

    def _lanes_below(self, end: str, parts: int) -> str:
        """Mask the lanes whose counter is below `end`, with `parts` bits for each lane."""
        left = self._once(f"trunc i64 {self._once(f'sub i64 {end}, {self.known[self.loop_nest.lanes]}')} to i32")
        lanes = ", ".join(f"i32 {lane // parts}" for lane in range(self.run * parts))
        return self._once(f"icmp slt {self._run('i32', parts)} <{lanes}>, {self._splat(left, 'i32', self.run * parts)}")

    def _valid(self, parts: int) -> str:
        return self._lanes_below(self._lane_count(), parts) if self.masked else "splat (i1 true)"

    def _pieces(self, term: AddressTerm, parts: int) -> list[tuple[str, str]]:
        """Split the lanes into runs that are evenly spaced in memory: (counter of lane 0, mask) for each."""
        counter, offset, valid = self.known[term.loop], self.offset(term.offset), self._valid(parts)
        if offset == "0" or not self.loop_nest.periodic[term.loop]:
            return [(self.arithmetic("add", counter, offset), valid)]
        offset = self.wrapped(offset, term)
        turn = self._once(f"sub i64 {self._lane_count()}, {offset}")
        before, mask = self._lanes_below(turn, parts), self._run("bool", parts)
        after = self._once(f"xor {mask} {before}, {valid}")
        return [(self.arithmetic("add", counter, offset), before), (self._once(f"sub i64 {counter}, {turn}"), after)]

    def _address(self, access: Access) -> tuple[AddressBase, AddressTerm | None, str, int]:
        """Return an access's base, its term along the lanes, the address without that term and a constant."""
        base, constant = self.loop_nest.locate(access)
        lanes = next((term for term in base.terms if term.loop is self.loop_nest.lanes), None)
        key = (base, self.known.get(self.loop_nest.program.lattice[2]))
        if key not in self.known:
            start = self._parameter(access.operand, "operands", "ptr", self.operands, access.operand)
            position = self.position(base, [term for term in base.terms if term is not lanes])
            self.known[key] = self._step(access, start, position)
        return base, lanes, self.known[key], constant

    def _step(self, access: Access, pointer: str, elements: str | int) -> str:
        element = f"[{1 + self.is_complex(access.operand)} x {TYPES[self.kind_of(access)]}]"
        return self._once(f"getelementptr {element}, ptr {pointer}, i64 {elements}")

    def _lane_pointers(self, access: Access, row: str, term: AddressTerm, first: str, constant: int) -> str:
        """Point at the first lane's element or, if the lanes are not neighbours, at every real number."""
        parts = 1 + self.is_complex(access.operand)
        pointer = self._step(access, row, self.arithmetic("mul", first, str(term.stride)))
        pointer = self._step(access, pointer, constant)
        if term.stride == 1:
            return pointer
        steps = (f"i64 {n // parts * term.stride * parts + n % parts}" for n in range(self.run * parts))
        element = TYPES[self.kind_of(access)]
        return self._emit(f"getelementptr {element}, ptr {pointer}, {self._run('i64', parts)} <{', '.join(steps)}>")

    def _masked(self, verb: str, term: AddressTerm, kind: str, parts: int) -> tuple[str, str]:
        """Name the intrinsic that moves masked lanes, and the type of its pointer."""
        count = self.run * parts
        if term.stride == 1:
            return f"masked.{verb}.v{count}{kind}.p0", "ptr"
        return (f"masked.{'gather' if verb == 'load' else 'scatter'}.v{count}{kind}.v{count}p0", f"<{count} x ptr>")

    def _prefetch(self, access: Access, next_row: Digit, burst: int) -> None:
        """With each load, ask for an equal share of the next row, in the order of memory.

        A site's loads jump about in a dozen rows, which the processor's own prefetcher does not follow.
        """
        base, term, row, _ = self._address(access)
        ahead = next_row.weight * sum(own.stride for own in base.terms if own.loop is next_row.loop)
        # Neighbours along x, and along the way to the next row, were read a moment ago.
        near = (self.loop_nest.program.lattice[-1], next_row.loop)
        if not ahead or any(own.offset != 0 for own in base.terms if own.loop in near):
            return
        constants, per_line = self._constants[base], CACHE_LINE // self.loop_nest.dtypes[access.operand].itemsize
        share, done = 1, "0"
        if term is not None:
            length = self.loop_nest.extents[term.loop]
            share = math.ceil(length / math.ceil(length / self.run)) * self.rows
            vector = self.arithmetic("div", self.known[term.loop], str(self.run))
            done = self.arithmetic("mul", vector, str(share * len(constants)))
        elif ahead == 1:
            # Links run along x even when the lanes do not. Each site asks for its share of their next row along y.
            ahead = len(constants) * next_row.size
            done = self.arithmetic("mul", self.known[next_row.loop], str(len(constants) - 1))
        pointer = self._step(access, self._step(access, row, self.size(("ahead", base.operand, ahead), ahead)), done)
        start = self._prefetched[base]
        self._prefetched[base] += share
        if term is not None or start % per_line == 0:
            for element in range(start, start + share, per_line):
                self._prefetch_line(self._step(access, pointer, min(constants) + element), burst)

    def _prefetch_line(self, pointer: str, burst: int) -> None:
        # A stencil's rows go into the second-level cache: the first is too small, and waits for fewer lines at once.
        locality = "2" if self.loop_nest.is_stencil else "3"
        self._call("prefetch.p0", "void", [("ptr", pointer), ("i32", "0"), ("i32", locality), ("i32", "1")])
        if next(self._prefetches) % burst == 0:
            # This costs no instruction. Without it LLVM moves all prefetches to the end, where no work hides them.
            self.lines.append('fence syncscope("singlethread") seq_cst')

    def load(self, access: Access) -> list[str]:
        kind, parts = self.kind_of(access), 1 + self.is_complex(access.operand)
        if self._bursts and self._next_row is not None and access not in self._late:
            self._prefetch(access, self._next_row, self._bursts.loading)
        _, term, row, constant = self._address(access)
        if term is None:
            element, pointer = TYPES[kind], self._step(access, row, constant)
            addresses = [self._emit(f"getelementptr {element}, ptr {pointer}, i64 {part}") for part in range(parts)]
            return [self._splat(self._emit(f"load {element}, ptr {address}"), kind) for address in addresses]
        runs = [self._load_run(access, kind, parts) for _ in self._each_row()]
        orders = [[parts * n + part for n in self._order] for part in range(parts)]
        return [self._shuffle(self._run(kind, parts), runs[0], runs[-1], order) for order in orders]

    def _load_run(self, access: Access, kind: str, parts: int) -> str:
        _, term, row, constant = self._address(access)
        assert term is not None
        vector, loaded = self._run(kind, parts), "zeroinitializer"
        for first, mask in self._pieces(term, parts):
            pointer = self._lane_pointers(access, row, term, first, constant)
            if term.stride == 1 and mask.startswith("splat"):
                loaded = self._emit(f"load {vector}, ptr {pointer}, align 4")
            else:
                name, pointer_type = self._masked("load", term, kind, parts)
                args = [(pointer_type, pointer), ("i32", "4"), (self._run("bool", parts), mask), (vector, loaded)]
                loaded = self._call(name, vector, args)
        return loaded

    def store(self, access: Access, parts: list[str]) -> None:
        kind, count = self.kind_of(access), len(parts)
        for row in self._each_row():
            lanes = [self._order.index(row * self.run + n) for n in range(self.run)]
            order = [lane + part * self.width for lane in lanes for part in range(count)]
            self._store_run(access, self._shuffle(self._vector(kind), parts[0], parts[-1], order), kind, count)

    def _store_run(self, access: Access, value: str, kind: str, parts: int) -> None:
        _, term, row, constant = self._address(access)
        assert term is not None
        vector = self._run(kind, parts)
        pointer = self._lane_pointers(access, row, term, self.known[term.loop], constant)
        if term.stride == 1 and not self.masked:
            # Results start on a cache line, so whole runs are aligned to their own size.
            alignment = min(CACHE_LINE, self.run * self.loop_nest.dtypes[access.operand].itemsize)
            # Parts of lines in many rows would overflow the buffers that combine streamed stores.
            streamed = self.streaming and (alignment == CACHE_LINE or self.rows == 1)
            hint = f"align {alignment}, !nontemporal !0" if streamed else "align 4"
            self.lines.append(f"store {vector} {value}, ptr {pointer}, {hint}")
        else:
            name, pointer_type = self._masked("store", term, kind, parts)
            mask = (self._run("bool", parts), self._valid(parts))
            self._call(name, "void", [(vector, value), (pointer_type, pointer), ("i32", "4"), mask])
