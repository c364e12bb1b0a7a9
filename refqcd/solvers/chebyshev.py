"""The polynomial that lifts an operator's lowest modes above all others."""

import math
from typing import Any, NamedTuple, Self

from refqcd_backends import Array, persist

from ..algebra.elementwise import elementwise
from .solution import LinearMap

_HIGHEST_DEGREE = 127
_STEEPNESS = 0.8
_LAZY_STEPS = 4


@elementwise
def _recur(image: Array, current: Array, previous: Array, *, a: float, b: float, c: float) -> dict[str, Any]:
    return {"current": a * image + b * current + c * previous}


class ChebyshevFilter(NamedTuple):
    """T_n(z), where z = (upper + cut − 2A) / (upper − cut) maps [cut, upper] onto [1, −1].

    It falls monotonically below the cut. The degree n is odd, so that a mode above `upper` cannot pass for a low one.
    """

    degree: int
    cut: float
    upper: float

    @classmethod
    def lifting(cls, lowest: float, highest: float, upper: float) -> Self:
        """Choose the filter that is about 4 at the `highest` wanted eigenvalue, and at most 7 at the `lowest`.

        A higher degree would waste applications that the Lanczos steps use better, and a steeper filter would bury
        the highest mode in the rounding of the lowest.
        """
        span = upper - lowest
        degree = int(_STEEPNESS / math.sqrt(max((highest - lowest) / span, (_STEEPNESS / _HIGHEST_DEGREE) ** 2))) | 1
        return cls(degree, highest + min(span / degree**2, (upper - highest) / 2), upper)

    def apply(self, operator: LinearMap, psi: Array) -> Array:
        """Apply it by the recurrence T_(k+1) = 2z T_k − T_(k−1)."""
        slope, offset = -2 / (self.upper - self.cut), (self.upper + self.cut) / (self.upper - self.cut)
        previous, current = psi, _recur(operator(psi), psi, psi, a=slope, b=offset, c=0.0)["current"]
        for step in range(1, self.degree):
            if step % _LAZY_STEPS == 0:
                previous, current = persist(previous, current)
            following = _recur(operator(current), current, previous, a=2 * slope, b=2 * offset, c=-1.0)
            previous, current = current, following["current"]
        return current
