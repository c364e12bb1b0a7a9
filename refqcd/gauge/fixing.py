"""Fixing links to Landau or Coulomb gauge."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import Array, ParameterError, to_numpy
from refqcd_backends.errors import ConvergenceError

from ..parameters import find_name, positive_number, whole_number
from .fixing_steps import (
    COULOMB,
    LANDAU,
    Step,
    descent_step,
    fixed_directions,
    gauge_condition,
    relaxation_step,
    repeated,
    untransformed,
)

GAUGES = {"landau": LANDAU, "coulomb": COULOMB}
_STEPS_BETWEEN_TESTS = 5


class Method(NamedTuple):
    """A way to fix a gauge, with the one number that tunes it."""

    step: Callable[[Array, float, Sequence[int]], Step]
    parameter: str
    usual: float
    limit: float
    """From here on, the iteration does not converge even on the unit field."""


METHODS = {
    "overrelaxation": Method(relaxation_step, "omega", 1.7, 2),
    "fourier": Method(functools.partial(descent_step, fourier=True), "alpha", 0.08, math.inf),
    "descent": Method(functools.partial(descent_step, fourier=False), "alpha", 0.08, math.inf),
}


@dataclass(frozen=True, eq=False)
class FixedGauge:
    """The links g(x) U_μ(x) g(x + μ̂)† in a gauge, and their `transform` g."""

    links: Array = field(repr=False)
    transform: Array = field(repr=False)
    theta: float
    """The `gauge_condition` of the worst slice."""
    steps: int


def fix_gauge(
    links: Array,
    gauge: str | Sequence[int] = "landau",
    *,
    method: str = "overrelaxation",
    tolerance: float = 1e-12,
    max_steps: int = 10_000,
    alpha: float | None = None,
    omega: float | None = None,
    progress: Callable[[int, float], None] | None = None,
) -> FixedGauge:
    """Transform links until their `gauge_condition` θ is at most `tolerance` on every slice.

    `gauge` is "landau", "coulomb", or the directions to fix. The `method` "overrelaxation" takes `omega` (1.7).
    "descent" is `steepest_descent` and "fourier" its accelerated form, which take `alpha` (0.08). Each finds one of
    many local maxima of the link trace. `progress` is told the steps so far and θ. After `max_steps`,
    `ConvergenceError` is raised, and its `solution` holds the last links.
    """
    directions = GAUGES[find_name("gauge", gauge, GAUGES)] if isinstance(gauge, str) else gauge
    directions, method = fixed_directions(links, directions), find_name("method", method, METHODS)
    tolerance, max_steps = positive_number("the tolerance", tolerance), whole_number("max_steps", max_steps)
    step = METHODS[method].step(links, tuning(method, alpha=alpha, omega=omega), directions)
    state, done = untransformed(links), 0
    while True:
        thetas = to_numpy(gauge_condition(state.links, directions))
        found = FixedGauge(*state, float(thetas.max()), done)
        if progress:
            progress(done, found.theta)
        if found.theta <= tolerance:
            return found
        if not math.isfinite(found.theta):
            raise ConvergenceError(f"gauge fixing broke down: the links are not finite after {done} steps", found)
        if done == max_steps:
            raise ConvergenceError(
                f"gauge fixing did not converge: after {done} steps of {method}, θ is {found.theta:.2e}"
                f"{worst_slice(thetas, directions)}, above the tolerance {tolerance:g}. Allow more steps, or take "
                f"another {METHODS[method].parameter} or method",
                found,
            )
        count = min(_STEPS_BETWEEN_TESTS, max_steps - done)
        state, done = repeated(step, state, count), done + count


def tuning(method: str, **given: float | None) -> float:
    """Return the value of a method's parameter, and refuse that of another."""
    _, name, usual, limit = METHODS[method]
    for other, value in given.items():
        if other != name and value is not None:
            raise ParameterError(f"the method {method} takes {name}, and not {other}")
    value = usual if given[name] is None else positive_number(name, given[name])
    if value >= limit:
        raise ParameterError(f"{name} must be below {limit:g}, not {value:g}: the method {method} cannot converge so")
    return value


def worst_place(thetas: np.ndarray[Any, Any], directions: Sequence[int]) -> dict[str, int]:
    """Return the coordinates of the slice with the largest θ. Landau gauge has none."""
    across = [axis for mu, axis in zip((3, 2, 1, 0), "tzyx", strict=True) if mu not in directions]
    return dict(zip(across, map(int, np.unravel_index(thetas.argmax(), thetas.shape)), strict=True))


def worst_slice(thetas: np.ndarray[Any, Any], directions: Sequence[int]) -> str:
    """Say where that is, as words to append."""
    place = ", ".join(f"{axis} = {at}" for axis, at in worst_place(thetas, directions).items())
    return place and f" on the slice {place}"
