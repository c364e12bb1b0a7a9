"""Axes that become loops of the compiled kernel, and integers that depend on them.

Every axis starts as a loop, which costs one symbol however long it is. When the source needs an axis's
elements one by one (it indexes, sums or contracts it), the trace starts again with that axis unrolled.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from ..errors import TraceError
from .opaque import RefusesOperators


class Axis:
    """An axis that is looped over. Axes that broadcast against each other are joined into one loop."""

    def __init__(self, extent: int, origin: Hashable) -> None:
        self.extent = extent
        self._origins = {origin}
        self._parent = self

    @property
    def root(self) -> Axis:
        """The axis that stands for all that were joined with this one."""
        return self if self._parent is self else self._parent.root

    def join(self, other: Axis) -> None:
        """Make one loop of two."""
        mine, theirs = self.root, other.root
        if mine is theirs:
            return
        if isinstance(mine, LatticeAxis) or isinstance(theirs, LatticeAxis):
            raise TraceError("a kernel cannot broadcast a lattice axis against another axis")
        if mine.extent != theirs.extent:
            raise TraceError(f"axes of lengths {mine.extent} and {theirs.extent} do not broadcast")
        theirs._parent = mine
        mine._origins |= theirs._origins

    def unroll(self) -> NoReturn:
        """Start the trace again, with one expression for each element along this axis."""
        raise Unroll(self.root._origins)


class LatticeLength(RefusesOperators):
    """What the shape of a traced field has for a lattice axis. Only `reshape` can use it."""

    refusal = "a kernel cannot read the lattice's extents, since on a chunk it would see the wrong ones"

    def __repr__(self) -> str:
        return "L"


class LatticeAxis(Axis):
    """One of t, z, y, x. Its length is hidden, since a kernel on a chunk would see the wrong one."""

    def __init__(self, name: str) -> None:
        super().__init__(0, name)
        self.name, self.length = name, LatticeLength()

    def unroll(self) -> NoReturn:
        raise TraceError(
            f"a kernel is the same at every site, so it cannot index, reshape or reduce the {self.name} "
            "axis; use shift, total or largest"
        )


class Unroll(Exception):
    """Asks for a new trace in which the axes of these origins are not loops."""

    def __init__(self, origins: set[Hashable]) -> None:
        self.origins = origins


@dataclass(frozen=True)
class Index:
    """An integer that is looked up in a table by the counters of some loops."""

    loops: tuple[Axis, ...]
    values: tuple[int, ...]

    def spread(self, loops: tuple[Axis, ...]) -> np.ndarray[Any, Any]:
        """Return the table with one axis for each of `loops`, which include its own."""
        table = np.reshape(self.values, [loop.extent for loop in self.loops])
        table = table.transpose([self.loops.index(loop) for loop in loops if loop in self.loops])
        return table.reshape([loop.extent if loop in self.loops else 1 for loop in loops])


def tabulate(loops: tuple[Axis, ...], table: Any) -> Index | int:
    """Make an index from a table over loops, or an integer if it does not depend on them."""
    values = np.broadcast_to(table, [loop.extent for loop in loops]).ravel().tolist()
    return int(values[0]) if len(set(values)) == 1 else Index(loops, tuple(values))


def loops_of(*indices: object) -> tuple[Axis, ...]:
    """Return the loops that any of the indices depends on, the outermost first."""
    longest_first = sorted((i.loops for i in indices if isinstance(i, Index)), key=len, reverse=True)
    found = dict.fromkeys(loop for loops in longest_first for loop in loops)
    return tuple(sorted(found, key=lambda loop: isinstance(loop, SumAxis)))


def table_of(index: Index | int, loops: tuple[Axis, ...]) -> Any:
    """Return an index's values in a form that broadcasts over `loops`."""
    return index.spread(loops) if isinstance(index, Index) else index


def combine(function: Callable[..., Any], *indices: Index | int) -> Index | int:
    """Apply integer arithmetic to indices."""
    loops = loops_of(*indices)
    return tabulate(loops, function(*(table_of(index, loops) for index in indices)))


class SumAxis(Axis):
    """The counter of a loop that each site runs by itself."""
