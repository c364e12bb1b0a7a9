"""Gauge actions: any table of loops, and the usual ones by name."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from refqcd_backends import Array, ParameterError

from ..gauge.actions import DBW2_C1, IWASAKI_C1, SYMANZIK_C1, gauge_action, gauge_force
from ..gauge.loop_tables import MOST_LOOPS, images, loop_action, loop_force, read_loop
from ..gauge.paths import WeightedPaths
from ..lattice.time_boundary import TimeBoundary
from ..parameters import find_name, positive_number, real_number, whole_number
from .action import Action

PLAQUETTE, RECTANGLE, PARALLELOGRAM = "+x+y-x-y", "+x+x+y-x-x-y", "+x+y+z-x-y-z"
ONE_LOOP_SETS = {"hisq": 0.0433, "asqtad": 0.04335}
"""MILC's two sets of weights, with the parallelogram's coefficient, which they round differently."""


class GaugeAction(Action):
    """S = Σ_x Σ weight·(1 − Re tr(loop)/N), for loops such as `{"+x+y-x-y": 5.0, "+x+x+y-x-x-y": -0.25}`.

    Each loop stands for all that rotations and reflections make of it, and each of those counts once: 6 plaquettes,
    12 rectangles or 16 parallelograms at each site. Without `symmetrised` the loops count as written, which gives
    anisotropic actions.
    """

    def __init__(self, loops: Mapping[str, float] | Iterable[tuple[str, float]], *, symmetrised: bool = True) -> None:
        table, count = [], 0
        for pair in loops.items() if isinstance(loops, Mapping) else loops:
            if isinstance(pair, str) or len(pair) != 2:
                raise ParameterError(f'a gauge action takes loops with their weights, as in {{"{PLAQUETTE}": 6.0}}')
            loop, weight = read_loop(pair[0]), real_number(f"the weight of the loop {pair[0]}", pair[1])
            table.append(WeightedPaths(weight, images(loop) if symmetrised else (loop,)))
            if (count := count + len(table[-1].paths)) > MOST_LOOPS:
                raise ParameterError(f"a gauge action may have {MOST_LOOPS} loops at each site, and this one has more")
        if not table:
            raise ParameterError("a gauge action needs at least one loop")
        self.table = tuple(row for row in table if row.weight) or (table[0],)

    @classmethod
    def wilson(cls, beta: float) -> GaugeAction:
        """Make the action of the plaquettes alone."""
        return cls({PLAQUETTE: real_number("beta", beta)})

    @classmethod
    def with_rectangles(cls, beta: float, c1: float) -> GaugeAction:
        """Weigh the plaquettes by β(1 − 8c₁), and the 2×1 rectangles by βc₁."""
        beta, c1 = real_number("beta", beta), real_number("c1", c1)
        return cls({PLAQUETTE: beta * (1 - 8 * c1), RECTANGLE: beta * c1})

    @classmethod
    def symanzik(cls, beta: float) -> GaugeAction:
        """Make the tree-level Symanzik action, with c₁ = −1/12."""
        return cls.with_rectangles(beta, SYMANZIK_C1)

    @classmethod
    def iwasaki(cls, beta: float) -> GaugeAction:
        """Make the action with c₁ = −0.331."""
        return cls.with_rectangles(beta, IWASAKI_C1)

    @classmethod
    def dbw2(cls, beta: float) -> GaugeAction:
        """Make the action with c₁ = −1.4088, as in tmLQCD. Grid's has −1.4067."""
        return cls.with_rectangles(beta, DBW2_C1)

    @classmethod
    def one_loop_symanzik(cls, beta: float, u0: float, *, flavours: int = 0, weights: str = "hisq") -> GaugeAction:
        """Make MILC's tadpole-improved action. β is the plaquette's weight, and the other loops have β times

            rectangle: −(1 − (0.6264 − 1.1746 n) ln u₀)/20u₀²,   parallelogram: (0.0433 − 0.0156 n) ln u₀/u₀²,

        for n `flavours` of HISQ quarks. The `weights` "asqtad" have no quark loops, and 0.04335 for 0.0433.
        """
        beta, u0, n = real_number("beta", beta), positive_number("u0", u0), whole_number("flavours", flavours)
        weights = find_name("set of weights", weights, ONE_LOOP_SETS)
        if reason := why_no_flavours(weights, n):
            raise ParameterError(reason)
        rectangle = -(1 - (0.6264 - 1.1746 * n) * math.log(u0)) / (20 * u0**2)
        parallelogram = (ONE_LOOP_SETS[weights] - 0.0156 * n) * math.log(u0) / u0**2
        return cls({PLAQUETTE: beta, RECTANGLE: beta * rectangle, PARALLELOGRAM: beta * parallelogram})

    def _action(self, links: Array) -> Array:
        return loop_action(links, self.table)

    def _force(self, links: Array) -> Array:
        return loop_force(links, self.table)


class BoundedGaugeAction(Action):
    """`gauge_action` between open or SF boundaries. Give the links that a boundary fixes no momentum."""

    def __init__(self, beta: float, time_boundary: TimeBoundary, *, c1: float = 0.0) -> None:
        if not isinstance(time_boundary, TimeBoundary):
            raise ParameterError(f'time_boundary must be one such as TimeBoundary("open"), not {time_boundary!r}')
        self._beta, self._c1, self._boundary = real_number("beta", beta), real_number("c1", c1), time_boundary

    def _action(self, links: Array) -> Array:
        return gauge_action(links, self._beta, c1=self._c1, time_boundary=self._boundary)

    def _force(self, links: Array) -> Array:
        return gauge_force(links, self._beta, c1=self._c1, time_boundary=self._boundary)


def why_no_flavours(weights: str, flavours: int) -> str:
    """Say why a set of one-loop weights cannot have so many flavours. The text is empty if it can."""
    return "MILC's asqtad weights have no quark loops, so flavours must be 0" * (weights == "asqtad" and flavours > 0)
