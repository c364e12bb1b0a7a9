"""Values that the iterations of one loop hand to each other, as the slices of a fifth dimension do at one site.

Without an exchange, the loop is unrolled. That is always right, but each slice then repeats the code of its values.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from . import nodes
from .array import Traced, map_elements
from .axes import Axis
from .nodes import Node, Value

SHARED_BYTES = 47 << 10
"""What the threads of a GPU's block may share, less a little for reductions."""
_SLICES = range(5, 129)
"""The slices are the SIMD lanes, which fewer would leave idle, or the threads of one block."""


class Source(NamedTuple):
    """The iteration of a loop from which an "exchange" node takes the value of its argument."""

    loop: Axis
    iteration: int


def fits(slices: int, size: int) -> bool:
    """Say whether so many slices can exchange `size` bytes each. A GPU pads the slices to an odd number."""
    return slices in _SLICES and (slices | 1) * size <= SHARED_BYTES


def bytes_of(sent: Iterable[Node]) -> int:
    """Return the memory for one iteration's values. Those of each precision fill whole pieces of 16 bytes."""
    kinds = [value.kind for value in sent]
    return 16 * (-(-kinds.count("f64") // 2) - (-kinds.count("f32") // 4))


def from_all_iterations(array: Traced, position: int) -> Traced:
    """Unroll the axis at `position` in this array alone: each iteration of its loop gets the values of all."""
    loop = array.axes[position]
    assert loop is not None

    def received(value: Value, iteration: int) -> Value:
        if not isinstance(value, Node):
            return value
        return nodes.node("exchange", (value,), value.kind, Source(loop, iteration))

    iterations = np.arange(loop.extent).astype(object).reshape(-1, *[1] * (-position - 1))
    axes = (*array.axes[:position], None, *array.axes[position:][1:])
    return array.like([map_elements(received, part, iterations) for part in array.parts], axes)


def stages_of(ordered: Sequence[Node]) -> list[list[Node]]:
    """List the values that are sent, in stages. Those of a stage need only what earlier stages have sent."""
    depth: dict[Value, int] = {}
    stages: dict[int, dict[Node, None]] = {}
    for node in ordered:
        depth[node] = max((depth.get(arg, 0) for arg in node.args), default=0)
        if node.op == "exchange":
            stages.setdefault(depth[node], {})[node.args[0]] = None  # type: ignore[index]
            depth[node] += 1
    return [list(stages[number]) for number in sorted(stages)]
