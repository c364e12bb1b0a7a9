"""Which links a code puts its boundary phases on. A U(1) gauge transformation moves them to the last ones."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refqcd_backends import Array, Region, holder_for, whole_region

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
    first_slices: tuple[int, ...] = field(default=(0, 0, 0, 0), kw_only=True)
    """The slices whose links carry the angles `first`."""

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
        return self.phases_in(whole_region(extents[::-1]), extents)

    def phases_in(self, region: Region, extents: Sequence[int]) -> HostArray:
        """Return g on a box of the lattice, which may cross its boundaries."""
        sites = np.mgrid[region][::-1] % np.reshape(extents, (4, 1, 1, 1, 1))
        is_beyond = sites > np.reshape(self.first_slices, (4, 1, 1, 1, 1))
        angle = np.tensordot(np.divide(self.spread, extents), sites, 1) + np.tensordot(self.first, is_beyond, 1)
        return np.asarray(np.exp(1j * angle)[..., None, None])

    def link_phases(self, extents: Sequence[int], length: int) -> Array:
        """Return g(x)* g(x + length·μ̂), which turns refqcd's links of that length into the code's.

        They are lazy if links on this lattice are. Mere signs are real, so that real links stay so.
        """
        links, fill = (4, *extents[::-1]), functools.partial(self._link_phases_in, extents, length)
        phases = holder_for([(*links, 3, 3)]).generate(fill, (*links, 1, 1), complex)
        return phases if any(self.spread) or np.mod(self.first, np.pi).any() else phases.real

    def _link_phases_in(self, extents: Sequence[int], length: int, region: Region) -> HostArray:
        def ahead(mu: int) -> HostArray:
            steps = [length * (axis == 3 - mu) for axis in range(4)]
            t, z, y, x = (slice(span.start + n, span.stop + n) for span, n in zip(region, steps, strict=True))
            return self.phases_in((t, z, y, x), extents)

        return np.asarray(self.phases_in(region, extents).conj() * np.stack([ahead(mu) for mu in range(4)]))
