"""The LLVM IR of a kernel's arithmetic, loops and parameters: all that does not depend on how fields lie in memory."""

import struct
from collections.abc import Hashable, Sequence

from ..tracing.axes import Axis
from ..tracing.nodes import Node, rounded
from .emitter import Emitter, operand_kind
from .loop_nest import LoopNest

TYPES = {"f32": "float", "f64": "double", "bool": "i1"}
_INSTRUCTIONS = {"add": "fadd contract", "sub": "fsub contract", "mul": "fmul contract", "div": "fdiv"}
_INSTRUCTIONS |= {"lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq", "ne": "fcmp une"}
_INTRINSICS = {"abs": "fabs", "max": "maximum", "min": "minimum"}
_INTEGER = {"add": "add", "mul": "mul", "div": "udiv", "mod": "urem", "and": "and", "halve": "ashr"}


class LlvmArithmetic(Emitter):
    """Writes operations on vectors of `width` lanes, and lists the sizes, operands and scalars that they read."""

    def __init__(self, loop_nest: LoopNest, width: int) -> None:
        super().__init__(loop_nest)
        self.width = width
        self.sizes: list[int] = []
        self.operands: list[int] = []
        self.scalars: list[tuple[int, int]] = []
        self._entry: list[str] = []
        self._parameters: dict[Hashable, str] = {}
        self._declarations: dict[str, None] = {}
        self._block = "entry"

    def _emit(self, instruction: str, lines: list[str] | None = None) -> str:
        name = "%" + self.fresh()
        (self.lines if lines is None else lines).append(f"{name} = {instruction}")
        return name

    def _once(self, instruction: str) -> str:
        if instruction not in self.known:
            self.known[instruction] = self._emit(instruction)
        return self.known[instruction]

    def _vector(self, kind: str, parts: int = 1) -> str:
        return f"<{self.width * parts} x {TYPES.get(kind, kind)}>"

    def _call(self, name: str, returns: str, args: list[tuple[str, str]]) -> str:
        self._declarations[f"declare {returns} @llvm.{name}({', '.join(kind for kind, _ in args)})"] = None
        call = f"call {returns} @llvm.{name}({', '.join(' '.join(arg) for arg in args)})"
        if returns == "void":
            self.lines.append(call)
        return "" if returns == "void" else self._emit(call)

    def _splat(self, value: str, kind: str, count: int | None = None) -> str:
        element, count = TYPES.get(kind, kind), count or self.width
        vector = f"<{count} x {element}>"
        first = self._once(f"insertelement {vector} poison, {element} {value}, i32 0")
        return self._once(f"shufflevector {vector} {first}, {vector} poison, <{count} x i32> zeroinitializer")

    def _shuffle(self, vector: str, a: str, b: str, lanes: Sequence[int]) -> str:
        order = ", ".join(f"i32 {lane}" for lane in lanes)
        return self._emit(f"shufflevector {vector} {a}, {vector} {b}, <{len(lanes)} x i32> <{order}>")

    def _select(self, mask: str, a: str, b: str, kind: str) -> str:
        return self._emit(f"select {self._vector('bool')} {mask}, {self._vector(kind)} {a}, {self._vector(kind)} {b}")

    def _open_loop(self, start: str) -> str:
        label = self.fresh()
        self.lines += [f"br label %{label}.loop", f"{label}.loop:"]
        self.lines.append(f"%{label} = phi i64 [{start}, %{self._block}], [%{label}.next, %{label}.latch]")
        self._block = f"{label}.loop"
        return "%" + label

    def _close_loop(self, counter: str, step: int, end: str) -> None:
        label = counter[1:]
        self.lines += [f"br label {counter}.latch", f"{label}.latch:", f"{counter}.next = add i64 {counter}, {step}"]
        more = self._emit(f"icmp slt i64 {counter}.next, {end}")
        self.lines += [f"br i1 {more}, label {counter}.loop, label {counter}.done", f"{label}.done:"]
        self._block = f"{label}.done"

    def _accumulator(self, start: float, lines: list[str] | None = None, kind: str = "f64") -> str:
        slot = self._emit(f"alloca {self._vector(kind)}", self._entry)
        store = f"store {self._vector(kind)} {self.literal(start, kind)}, ptr {slot}"
        (self._entry if lines is None else lines).append(store)
        return slot

    def _accumulate(self, operation: str, slot: str, value: str, kind: str) -> None:
        old = self._emit(f"load {self._vector(kind)}, ptr {slot}")
        new = self._apply("add" if operation == "sum" else operation, kind, [old, value])
        self.lines.append(f"store {self._vector(kind)} {new}, ptr {slot}")

    def _parameter(self, key: Hashable, array: str, element: str, values: list, value: object) -> str:  # type: ignore[type-arg]
        if (array, key) not in self._parameters:
            address = self._emit(f"getelementptr {element}, ptr %{array}, i64 {len(values)}", self._entry)
            self._parameters[array, key] = self._emit(f"load {element}, ptr {address}", self._entry)
            values.append(value)
        return self._parameters[array, key]

    def _apply(self, op: str, kind: str, args: list[str]) -> str:
        vector = self._vector(kind)
        if op in _INSTRUCTIONS:
            return self._emit(f"{_INSTRUCTIONS[op]} {vector} {', '.join(args)}")
        name = f"{_INTRINSICS.get(op, op)}.v{self.width}{kind}"
        return self._call(name, vector, [(vector, arg) for arg in args])

    def literal(self, value: float, kind: str) -> str:
        if kind == "bool":
            return f"splat (i1 {int(value)})"
        return f"splat ({TYPES[kind]} 0x{struct.pack('>d', rounded(value, kind)).hex()})"

    def operation(self, node: Node, args: list[str]) -> str:
        kind = operand_kind(node)
        if node.op == "neg":
            return self._emit(f"fneg contract {self._vector(kind)} {args[0]}")
        if node.op == "select":
            return self._select(args[0], args[1], args[2], node.kind)
        if node.op == "convert":
            instruction = "fpext" if node.kind == "f64" else "fptrunc"
            return self._emit(f"{instruction} {self._vector(kind)} {args[0]} to {self._vector(node.kind)}")
        return self._apply(node.op, kind, args)

    def scalar(self, argument: int, part: int) -> str:
        key = (argument, part)
        return self._splat(self._parameter(key, "scalars", "double", self.scalars, key), "f64")

    def size(self, key: Hashable, value: int) -> str:
        return self._parameter(key, "sizes", "i64", self.sizes, value)

    def integer(self, op: str, a: str, b: str) -> str:
        return self._emit(f"{_INTEGER[op]} i64 {a}, {b}")

    def table_entry(self, table: str, position: str) -> str:
        return self._emit(f"load i64, ptr {self._emit(f'getelementptr i64, ptr @{table}, i64 {position}')}")

    def wrap_once(self, coordinate: str, loop: Axis) -> str:
        extent = self.size(("extent", loop), self.loop_nest.extents[loop])
        period = self.size(("period", loop), self.loop_nest.extents[loop] * self.loop_nest.periodic[loop])
        for test, fix in ((f"slt i64 {coordinate}, 0", "add"), (f"sge i64 {coordinate}, {extent}", "sub")):
            outside, fixed = self._emit(f"icmp {test}"), self._emit(f"{fix} i64 {coordinate}, {period}")
            coordinate = self._emit(f"select i1 {outside}, i64 {fixed}, i64 {coordinate}")
        return coordinate

    def open_sum(self, loop: Axis, sums: list[Node]) -> list[str]:
        slots = [self._accumulator(-0.0, self.lines, total.kind) for total in sums]
        self.known[loop] = self._open_loop("0")
        return slots

    def close_sum(self, loop: Axis, sums: list[Node], accumulators: list[str]) -> list[str]:
        for total, slot in zip(sums, accumulators, strict=True):
            self._accumulate("sum", slot, self.value(total.args[0], total.kind), total.kind)
        self._close_loop(self.known[loop], 1, str(loop.extent))
        pairs = zip(sums, accumulators, strict=True)
        return [self._emit(f"load {self._vector(total.kind)}, ptr {slot}") for total, slot in pairs]
