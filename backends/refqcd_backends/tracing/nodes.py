"""Real expressions at one site. Equal ones are one object, and 0, ±1 and signs are folded away."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from .axes import Axis, Index, SumAxis, loops_of
from .state import current_trace


class HalfStep(NamedTuple):
    """A step along x on a single-parity field, from a site of the given parity."""

    steps: int
    parity: int


Offset: TypeAlias = int | Index | HalfStep


class Access(NamedTuple):
    """One element of an array: an entry for each axis, and for a field the offsets along t, z, y, x."""

    operand: int
    entries: tuple[int | Axis | Index, ...]
    offsets: tuple[Offset, ...] = ()


class Node:
    """An operation on `args`. Its `kind` is "f32", "f64" or "bool"; constants are plain floats.

    `detail` is (access, part) for a load, (argument, part) for a scalar and the loop for a sum.
    """

    __slots__ = ("args", "detail", "kind", "loop", "op", "order")

    def __init__(self, op: str, args: tuple[Value, ...], kind: str, detail: Any, order: int) -> None:
        self.op, self.args, self.kind, self.detail, self.order = op, args, kind, detail, order
        self.loop: Axis | None = None
        """The loop of `sum_over` whose counter this value depends on."""
        if op == "load":
            loops = [a for a in loops_of(*detail[0].entries, *detail[0].offsets) if isinstance(a, SumAxis)]
            self.loop = loops[0] if loops else None
        elif op != "sum":
            self.loop = next((arg.loop for arg in args if isinstance(arg, Node) and arg.loop), None)

    def __neg__(self) -> Value:
        return self.args[0] if self.op == "neg" else node("neg", (self,), self.kind)

    def __add__(self, other: Value) -> Value:
        if not isinstance(other, Node):
            return self if other == 0 else node("add", (self, other), self.kind)
        if other.op == "neg":
            return self - other.args[0]
        if self.op == "neg":
            return other - self.args[0]
        return node("add", _sorted(self, other), self.kind)

    def __sub__(self, other: Value) -> Value:
        if not isinstance(other, Node) or other.op == "neg":
            return self + -other
        if self.op == "neg":
            return -(self.args[0] + other)
        if other.order < self.order:  # So that a - b and b - a are computed once.
            return -(other - self)
        return node("sub", (self, other), self.kind)

    def __mul__(self, other: Value) -> Value:
        if self.op == "neg":
            return -(self.args[0] * other)
        if isinstance(other, Node):
            if other.op == "neg":
                return -(self * other.args[0])
            return node("mul", _sorted(self, other), self.kind)
        if other < 0:
            return -(self * -other)
        return 0.0 if other == 0 else self if other == 1 else node("mul", (self, other), self.kind)

    def __truediv__(self, other: Value) -> Value:
        if not isinstance(other, Node) and other != 0:
            return self * (1 / other)
        return node("div", (self, other), self.kind)

    def __rtruediv__(self, other: float) -> Value:
        return node("div", (other, self), self.kind)

    def __rsub__(self, other: float) -> Value:
        return -self if other == 0 else node("sub", (other, self), self.kind)

    __radd__ = __add__
    __rmul__ = __mul__


Value: TypeAlias = Node | float

COMPARISONS = ("lt", "le", "eq", "ne")
_ON_CONSTANTS: dict[str, Callable[..., Any]] = {"max": np.maximum, "min": np.minimum}
_ON_CONSTANTS |= {name: getattr(operator, name) for name in COMPARISONS}


def _sorted(a: Node, b: Node) -> tuple[Node, Node]:
    return (a, b) if a.order <= b.order else (b, a)


def node(op: str, args: tuple[Value, ...], kind: str, detail: Hashable = None) -> Node:
    """Return the one node for an operation."""
    nodes, key = current_trace().nodes, (op, args, kind, detail)
    if key not in nodes:
        nodes[key] = Node(op, args, kind, detail, len(nodes))
    return cast("Node", nodes[key])


def apply(op: str, *args: Value) -> Value:
    """Apply a named function or a comparison to real values of one kind."""
    kind = next((arg.kind for arg in args if isinstance(arg, Node)), None)
    if kind is None:
        return float((_ON_CONSTANTS.get(op) or getattr(np, op))(*args))
    return node(op, args, "bool" if op in COMPARISONS else kind)


def select(condition: Value, if_true: Value, if_false: Value, kind: str) -> Value:
    """Choose between two values."""
    if not isinstance(condition, Node):
        return if_true if condition else if_false
    return if_true if if_true == if_false else node("select", (condition, if_true, if_false), kind)


def convert(value: Value, kind: str) -> Value:
    """Round or widen a value. A truth value becomes 0 or 1."""
    if not isinstance(value, Node) or value.kind == kind:
        return value
    return select(value, 1.0, 0.0, kind) if value.kind == "bool" else node("convert", (value,), kind)


def reachable(roots: Iterable[Value]) -> list[Node]:
    """List all nodes that the roots need, in the order in which the source made them."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        value = pending.pop()
        if isinstance(value, Node) and value not in found:
            found.add(value)
            pending.extend(value.args)
    return sorted(found, key=operator.attrgetter("order"))


def with_loads_moved(roots: list[Value], move: Callable[[Access], Access]) -> list[Value]:
    """Rebuild expressions so that they load from other places."""
    rebuilt: dict[Value, Value] = {}
    for old in reachable(roots):
        detail = (move(old.detail[0]), old.detail[1]) if old.op == "load" else old.detail
        rebuilt[old] = node(old.op, tuple(rebuilt.get(arg, arg) for arg in old.args), old.kind, detail)
    return [rebuilt.get(root, root) for root in roots]
