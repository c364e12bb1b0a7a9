"""The gradient flow of the Wilson and the Symanzik action."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from refqcd_backends import Array, ParameterError, kernel, persist, repeat

from ..algebra.colour import expm1_su3
from ..lattice.fields import check_links
from ..parameters import real_number, whole_number
from .actions import SYMANZIK_C1, loop_weights
from .paths import staple_table
from .stout import generators

# Each stage's exponent is a·Z + b·(the exponent before), which spells out as in `wilson_flow`.
_STAGES = ((1 / 4, 0.0), (8 / 9, -17 / 9), (3 / 4, -1.0))
_STABILITY_INTERVAL = 2.5127
"""A step multiplies a mode that decays at the rate λ by 1 − z + z²/2 − z³/6, with z = ελ. Here that reaches −1."""


class FlowStep(NamedTuple):
    """The links at one flow time."""

    time: float
    links: Array


def wilson_flow(links: Array, epsilon: float, *, steps: int = 1) -> Array:
    """Integrate dU_μ/dt = TA(S_μ U_μ†) U_μ up to the flow time `steps`·ε. S_μ is the sum of the staples.

    With Z_i = ε TA(S U†) taken on W_i, and W₀ = U, one step of third order is (Lüscher, arXiv:1006.4518)

        W₁ = exp(Z₀/4) W₀,   W₂ = exp(8Z₁/9 − 17Z₀/36) W₁,   U ← exp(3Z₂/4 − 8Z₁/9 + 17Z₀/36) W₂.

    `links` is `[4, t, z, y, x, 3, 3]`. More than one step of an ε above 0.157 is refused, since it is unstable.
    """
    return symanzik_flow(links, epsilon, steps=steps, c1=0.0)


def symanzik_flow(links: Array, epsilon: float, *, steps: int = 1, c1: float = SYMANZIK_C1) -> Array:
    """Flow as `wilson_flow` does, with S_μ replaced by (1 − 8c₁) S_μ + c₁ R_μ. R_μ is the sum of the rectangles."""
    step, steps = _integrator(links, epsilon, c1), whole_number("the number of steps", steps)
    if steps > 1:
        check_stable(epsilon, c1)
    return repeat(step, links, steps)


def flow_steps(links: Array, epsilon: float, *, steps: int | None = None, c1: float = 0.0) -> Iterator[FlowStep]:
    """Yield (flow time, links) for the times 0, ε, …, `steps`·ε, or without end if `steps` is None.

    c₁ = 0 is the Wilson flow. On Dask each step is computed as it is yielded, so measuring does not repeat it.
    """
    step = _integrator(links, epsilon, c1)
    check_stable(epsilon, c1)
    numbers = itertools.count(1) if steps is None else range(1, whole_number("the number of steps", steps) + 1)

    def advance(before: FlowStep, number: int) -> FlowStep:
        return FlowStep(number * float(epsilon), *persist(step(before.links)))

    return itertools.accumulate(numbers, advance, initial=FlowStep(0.0, links))


def largest_stable_step(c1: float) -> float:
    """Return the step size beyond which the shortest waves grow. On smooth links they should decay at 16 (1 − 8c₁)."""
    return _STABILITY_INTERVAL / (16 * (1 - 8 * min(real_number("c1", c1), 0.0)))


def check_stable(epsilon: float, c1: float) -> None:
    """Refuse a step size at which the flow is unstable.

    Watching the action would not do: the growth saturates, so an unstable flow can lower the action at every step
    and still end on the wrong links.
    """
    limit = largest_stable_step(c1)
    if real_number("epsilon", epsilon) > limit:
        raise ParameterError(
            f"the flow is unstable with a step size of {epsilon}: for this action the step must stay below "
            f"{limit:.3g}, and an accurate flow needs a third of that or less"
        )


def _integrator(links: Array, epsilon: float, c1: float) -> Callable[[Array], Array]:
    check_links(links, colours=3)
    stages = [(*loop_weights(a * real_number("epsilon", epsilon), c1), b) for a, b in _STAGES]
    return functools.partial(_step, stages)


def _step(stages: list[tuple[float, float | None, float]], links: Array) -> Array:
    exponent = links  # Its weight in the first stage is zero. Passing some field lets one kernel serve all three.
    for staple, rectangle, memory in stages:
        links, exponent = _stage(links, exponent, staple, rectangle, memory)
    return links


@kernel
def _stage(links: Array, before: Array, staple: float, rectangle: float | None, memory: float) -> tuple[Array, Array]:
    drift = generators(links, staple_table(staple, rectangle))
    exponent = drift + memory * before
    return links + expm1_su3(exponent) @ links, exponent
