"""Which links a code puts its boundary phases on. A U(1) gauge transformation moves them to the last ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..parameters import Kind, words
from .arrangement import HostArray

EDGE, SPREAD, FIRST = "edge", "spread", "first"
ANGLE_UNITS = {"none": 0.0, "radians": 1.0, "pi": np.pi}
_NO_ANGLES = (0.0, 0.0, 0.0, 0.0)


def _placement(value: Any) -> str:
    own = words(value)
    if len(own) not in (1, 4) or not set(own) <= {EDGE, SPREAD, FIRST}:
        raise ValueError
    return own[0] if len(set(own)) == 1 else ",".join(own)


PLACEMENT = Kind("one of edge, spread, first, or four of these, for x, y, z and t", _placement)


def by_direction(placement: str) -> list[str]:
    """Give each of x, y, z and t its word."""
    own = placement.split(",")
    return own * (4 // len(own))


@dataclass(frozen=True)
class MovedAngles:
    """The boundary angles, for x, y, z and t, that a code does not keep on the last link."""

    spread: tuple[float, ...] = _NO_ANGLES
    first: tuple[float, ...] = _NO_ANGLES

    @classmethod
    def of(cls, placement: str, boundary: Sequence[complex], theta: Sequence[float] = _NO_ANGLES) -> "MovedAngles":
        """`theta` is spread in any case, and may pass π. The modulus of a phase stays on the last link."""
        # Adding zero turns −1 − 0i into −1 + 0i, whose angle is +π.
        angles, places = np.angle(np.asarray(boundary) + 0j), np.array(by_direction(placement))
        return cls(tuple(angles * (places == SPREAD) + theta), tuple(angles * (places == FIRST)))

    def __bool__(self) -> bool:
        return any(self.spread) or any(self.first)

    def site_phases(self, extents: Sequence[int]) -> HostArray:
        """Return g as `[t, z, y, x, 1, 1]`, with which refqcd's fermion field is g times the code's."""
        sites = np.indices(extents[::-1])[::-1]
        angle = np.tensordot(np.divide(self.spread, extents), sites, 1) + np.tensordot(self.first, sites > 0, 1)
        return np.exp(1j * angle)[..., None, None]

    def link_phases(self, extents: Sequence[int], length: int) -> HostArray:
        """Return g(x)* g(x + length·μ̂), which turns refqcd's links of that length into the code's."""
        g = self.site_phases(extents)
        return np.stack([g.conj() * np.roll(g, -length, 3 - mu) for mu in range(4)])
