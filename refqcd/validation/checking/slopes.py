"""The slope of an action along a direction in the group, by extrapolated differences, with its uncertainty."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...algebra.colour import adjoint, traceless_antihermitian
from ...conventions.arrangement import HostArray
from ..comparison.precisions import PRECISIONS
from .verdict import CannotJudgeError

_MOST_HALVINGS, _LEAST_EXTRAPOLATIONS = 14, 2
_NOISE_POINTS, _NOISE_DEGREE = 14, 3
_NOISE_MARGIN = 6
"""Extrapolation gives a slope the noise of the action over the last step, and this is six standard deviations."""


def in_a_row(field: HostArray) -> HostArray:
    """Flatten all axes but those of colour."""
    return field.reshape(-1, *field.shape[-2:])


class Direction(NamedTuple):
    """The way U → exp(hX) U for some of the links. Each X is traceless and anti-Hermitian, with −tr X² = 2."""

    links: HostArray
    """Their numbers in the flattened axes `[μ, t, z, y, x]`."""
    generators: HostArray

    @classmethod
    def along(cls, links: HostArray, matrices: HostArray) -> "Direction":
        """Take the parts of some matrices that lie in the algebra, and give them the norm. Zeros are left out."""
        parts = traceless_antihermitian(matrices)
        norms = np.linalg.norm(parts, axis=(-2, -1))
        return cls(links[norms > 0], parts[norms > 0] * (math.sqrt(2) / norms[norms > 0, None, None]))

    @classmethod
    def at_random(cls, links: HostArray, colours: int, generator: np.random.Generator) -> "Direction":
        """Draw one. The root mean square of the slope along it is the norm of the force on these links."""
        return cls.along(links, generator.normal(size=(len(links), colours, 2 * colours)).view(complex))

    def slope_of(self, force: HostArray) -> float:
        """Return −2 Σ tr(XF), which the action's slope should be."""
        return float(-2 * np.einsum("nab,nba", self.generators, in_a_row(force)[self.links]).real)


class Slope(NamedTuple):
    """dS/dh at h = 0, and a bound on its error."""

    value: float
    uncertainty: float


class Differences:
    """Differences of an action around some links. Its noise is measured, since it depends on how it adds its terms."""

    def __init__(
        self, action: Callable[[HostArray], float], links: HostArray, precision: str, generator: np.random.Generator
    ) -> None:
        self._action, self._links, rounding = action, links, PRECISIONS[precision].rounding
        self._first_step = min(0.4, 60 * rounding**0.2)
        everywhere = Direction.at_random(np.arange(len(in_a_row(links))), links.shape[-1], generator)
        self._noise = noise_of(self._along(everywhere), precision)

    def slope(self, direction: Direction, is_enough: Callable[[Slope], bool] = lambda _: False) -> Slope:
        """Halve the step of central differences and extrapolate to 0, as Ridders does, until noise takes over."""
        action, best, previous = self._along(direction), Slope(0.0, math.inf), list[float]()
        for step in self._first_step / 2.0 ** np.arange(_MOST_HALVINGS):
            noise = _NOISE_MARGIN * self._noise / step
            if best.uncertainty <= noise or (best.uncertainty < math.inf and is_enough(best)):
                break
            row = [(action(step) - action(-step)) / (2 * step)]
            for count, coarser in enumerate(previous, start=1):
                row.append(row[-1] + (row[-1] - coarser) / (4**count - 1))
                if count >= _LEAST_EXTRAPOLATIONS and (error := abs(row[-1] - coarser) + noise) < best.uncertainty:
                    best = Slope(float(row[-1]), float(error))
            previous = row
        return best

    def _along(self, direction: Direction) -> Callable[[float], float]:
        angles, vectors = np.linalg.eigh(-1j * direction.generators)
        rotated = adjoint(vectors) @ in_a_row(self._links)[direction.links]

        def action(step: float) -> float:
            moved = np.array(self._links, order="C")
            # Adding the change keeps the roundings of the eigenvectors out of the links.
            in_a_row(moved)[direction.links] += (vectors * np.expm1(1j * step * angles)[:, None]) @ rotated
            if not math.isfinite(value := self._action(moved)):
                raise CannotJudgeError(f"cannot judge: the action is {value} on links that were moved by {step:.1g}")
            return value

        return action


def noise_of(function: Callable[[float], float], precision: str) -> float:
    """Return a function's scatter about a polynomial, over positive steps so short that the polynomial is exact."""
    points = np.arange(1, _NOISE_POINTS + 1) * min(4e-3, 3 * math.sqrt(PRECISIONS[precision].rounding))
    values = np.array(list(map(function, points.tolist())))
    if not np.isfinite(values).all():
        return math.inf
    fit = np.polynomial.Polynomial.fit(points, values - values[0], _NOISE_DEGREE)
    scatter = np.linalg.norm(values - values[0] - fit(points)) / math.sqrt(_NOISE_POINTS - _NOISE_DEGREE - 1)
    with np.errstate(over="ignore"):
        stored = values.astype(np.float32) if np.array_equal(values.astype(np.float32), values) else values
    return max(float(scatter), float(np.spacing(np.abs(stored).max())) / 2)
