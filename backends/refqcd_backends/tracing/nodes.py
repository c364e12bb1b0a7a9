"""Real expressions at one site. Equal ones are one object, and only what changes no bit is simplified."""

from __future__ import annotations

import math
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


class _Absent:
    """A zero that is left out of sums and products, even of those with an infinity, a NaN or −0.

    It is a zero entry of a constant array, or a part that a number lacks. This is why γ matrices cost nothing.
    """

    def __add__(self, other: Any) -> Any:
        return self if isinstance(other, float) and other == 0 else other

    def __sub__(self, other: Any) -> Any:
        return -other

    def __mul__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, np.ndarray) else self

    def __neg__(self) -> Any:
        return self

    __radd__ = __rsub__ = __add__
    __rmul__ = __mul__


ABSENT: Any = _Absent()


class Node:
    """An operation on `args`. Its `kind` is "f32", "f64" or "bool"; constants are plain floats.

    `detail` is (access, part) for a load, (argument, part) for a scalar, the loop for a sum and the `Source` for
    an exchange.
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
            for arg in args:
                if isinstance(arg, Node) and arg.loop:
                    self.loop = arg.loop
                    break

    @property
    def is_computed(self) -> bool:
        """Whether it is worked out from its arguments. Other values are read, from memory or from another iteration."""
        return bool(self.args) and self.op != "exchange"

    def __neg__(self) -> Value:
        return self.args[0] if self.op == "neg" else node("neg", (self,), self.kind)

    def __add__(self, other: Value) -> Value:
        if not isinstance(other, Node):
            return self if other is ABSENT else node("add", (self, other), self.kind)
        if other.op == "neg":
            return self - other.args[0]
        if self.op == "neg":
            return other - self.args[0]
        return node("add", _sorted(self, other), self.kind)

    def __sub__(self, other: Value) -> Value:
        # Neither −(b − a) nor −(a + b) can stand for a difference: where it vanishes, they are −0.
        if not isinstance(other, Node) or other.op == "neg":
            return self + -other
        return node("sub", (self, other), self.kind)

    def __mul__(self, other: Value) -> Value:
        if self.op == "neg":
            return -(self.args[0] * other)
        if isinstance(other, Node):
            if other.op == "neg":
                return -(self * other.args[0])
            return node("mul", _sorted(self, other), self.kind)
        if other is ABSENT:
            return cast("Value", ABSENT)
        if other < 0:
            return -(self * -other)
        return self if other == 1 else node("mul", (self, other), self.kind)

    def __rsub__(self, other: float) -> Value:
        return -self if other is ABSENT else node("sub", (other, self), self.kind)

    __radd__ = __add__
    __rmul__ = __mul__


Value: TypeAlias = Node | float

COMPARISONS = ("lt", "le", "eq", "ne")
_ON_CONSTANTS: dict[str, Callable[..., Any]] = {"max": np.maximum, "min": np.minimum, "div": np.divide}
_ON_CONSTANTS |= {name: getattr(operator, name) for name in COMPARISONS}


def _sorted(a: Node, b: Node) -> tuple[Node, Node]:
    return (a, b) if a.order <= b.order else (b, a)


def explicit(value: Value) -> Value:
    """Turn an absent term into the number zero."""
    return 0.0 if value is ABSENT else value


def _identity(value: Value) -> Hashable:
    """Tell constants apart by their bits, since 0.0 equals −0.0."""
    return value if isinstance(value, Node) else float(value).hex()


def node(op: str, args: tuple[Value, ...], kind: str, detail: Hashable = None) -> Node:
    """Return the one node for an operation."""
    nodes, key = current_trace().nodes, (op, kind, detail, *map(_identity, args))
    if key not in nodes:
        nodes[key] = Node(op, args, kind, detail, len(nodes))
    return cast("Node", nodes[key])


def apply(op: str, *args: Value) -> Value:
    """Apply a named function or a comparison to real values of one kind."""
    args = tuple(map(explicit, args))
    kind = next((arg.kind for arg in args if isinstance(arg, Node)), None)
    if kind is None:
        return float((_ON_CONSTANTS.get(op) or getattr(np, op))(*args))
    return node(op, args, "bool" if op in COMPARISONS else kind)


def divide(dividend: Value, divisor: Value) -> Value:
    """Divide two real values. Only the inverse of a power of two is exact, and can be multiplied by instead."""
    divisor = explicit(divisor)
    if not isinstance(divisor, Node) and 2.0**-100 < abs(divisor) < 2.0**100 and abs(math.frexp(divisor)[0]) == 0.5:
        return dividend * (1 / divisor)
    return apply("div", dividend, divisor)


def select(condition: Value, if_true: Value, if_false: Value, kind: str) -> Value:
    """Choose between two values."""
    if not isinstance(condition, Node):
        return if_true if explicit(condition) else if_false
    choices = explicit(if_true), explicit(if_false)
    return choices[0] if _identity(choices[0]) == _identity(choices[1]) else node("select", (condition, *choices), kind)


def convert(value: Value, kind: str) -> Value:
    """Round or widen a value. A truth value becomes 0 or 1, and any number but 0 becomes true."""
    if value is ABSENT or (isinstance(value, Node) and value.kind == kind):
        return value
    if kind == "bool":
        return apply("ne", value, 0.0)
    if not isinstance(value, Node):
        return rounded(value, kind)
    return select(value, 1.0, 0.0, kind) if value.kind == "bool" else node("convert", (value,), kind)


def rounded(value: Value, kind: str) -> Value:
    """Round a constant that was worked out in double precision to the precision of its array."""
    return float(np.float32(value)) if kind == "f32" and isinstance(value, float) else value


def reachable(roots: Iterable[Value], *, across_exchanges: bool = True) -> list[Node]:
    """List all nodes that the roots need, in the order in which the source made them."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        value = pending.pop()
        if isinstance(value, Node) and value not in found:
            found.add(value)
            pending.extend(value.args if across_exchanges or value.is_computed else ())
    return sorted(found, key=operator.attrgetter("order"))


def with_loads_moved(roots: list[Value], move: Callable[[Access], Access]) -> list[Value]:
    """Rebuild expressions so that they load from other places."""
    rebuilt: dict[Value, Value] = {}
    for old in reachable(roots):
        detail = (move(old.detail[0]), old.detail[1]) if old.op == "load" else old.detail
        rebuilt[old] = node(old.op, tuple(rebuilt.get(arg, arg) for arg in old.args), old.kind, detail)
    return [rebuilt.get(root, root) for root in roots]
