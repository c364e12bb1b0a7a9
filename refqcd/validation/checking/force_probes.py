"""Slopes of an action that together cover every link, and how far a force is from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...algebra.colour import traceless_antihermitian
from ...conventions.arrangement import HostArray
from .slopes import Differences, Direction, Slope, in_a_row

_DRAWS = 3
"""One random direction may by chance be almost blind to a fault, but hardly three."""


class Probe(NamedTuple):
    """A slope that was measured, and its size if the force on each link had the norm 1."""

    direction: Direction
    slope: Slope
    weight: float
    mu: int | None = None
    """The direction of its links, if they have only one."""


class Mismatch(NamedTuple):
    """A difference of two slopes, and what is allowed with the uncertainty, both relative to a typical slope."""

    error: float
    allowed: float

    @property
    def excess(self) -> float:
        return self.error / max(self.allowed, np.finfo(float).tiny.item())


@dataclass(frozen=True)
class Probes:
    """What an action says of its force."""

    probes: Sequence[Probe]
    tolerance: float

    @classmethod
    def measure(
        cls, differences: Differences, force: HostArray, tolerance: float, generator: np.random.Generator
    ) -> "Probes":
        """Move the links of each direction at random, and then all along the force, which shows a factor best."""
        numbers, probes = np.arange(len(in_a_row(force))), []
        for mu, links in enumerate(np.split(numbers, 4)):
            for _ in range(_DRAWS):
                direction = Direction.at_random(links, force.shape[-1], generator)
                probes.append(Probe(direction, differences.slope(direction), math.sqrt(len(links)), mu))
        uphill = Direction.along(numbers, in_a_row(force))
        if len(uphill.links):
            probes.append(
                Probe(uphill, differences.slope(uphill), math.sqrt(force.shape[-1] ** 2 - 1) * len(uphill.links))
            )
        return cls(probes, tolerance)

    def typical_force(self, force: HostArray) -> float:
        """Return the norm of the force on a typical link, by the action or by the force itself if that is larger."""
        slopes = [probe.slope.value / probe.weight for probe in self.probes if probe.mu is not None]
        return math.sqrt(max(np.mean(np.square(slopes)), 9 * np.mean(np.abs(force) ** 2)))

    def mismatches(self, force: HostArray) -> list[Mismatch]:
        """Compare a force with each probe."""
        typical = self.typical_force(force)
        return [
            Mismatch(
                abs(direction.slope_of(force) - slope.value) / (typical * weight),
                self.tolerance + slope.uncertainty / (typical * weight),
            )
            for direction, slope, weight, _ in self.probes
        ]

    def worst(self, force: HostArray) -> Mismatch:
        """Return the greatest mismatch. Slopes are blind to what lies outside the algebra, so that counts too."""
        outside = Mismatch(outside_algebra(force), self.tolerance)
        return max([*self.mismatches(force), *[outside] * (outside.excess > 1)], key=lambda one: one.excess)

    def factor_of(self, force: HostArray) -> float:
        """Fit the factor by which a force exceeds the action's slopes."""
        pairs = np.array([(p.direction.slope_of(force), p.slope.value) for p in self.probes])
        return float(pairs[:, 0] @ pairs[:, 1] / (pairs[:, 1] @ pairs[:, 1] or math.inf))


def outside_algebra(force: HostArray) -> float:
    """Return the largest part that is Hermitian or a trace, relative to the largest element."""
    return float(np.abs(force - traceless_antihermitian(force)).max() / (np.abs(force).max() or 1.0))
