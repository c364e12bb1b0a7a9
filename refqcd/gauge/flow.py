"""The gradient flow of the Wilson and the Symanzik action."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from refqcd_backends import Array, ParameterError, is_jax_tracer, kernel, lattice_extents, persist, repeat, to_numpy

from ..algebra.exponential import expm1_su
from ..lattice.fields import check_links, epsilon_of
from ..lattice.time_boundary import TimeBoundary
from ..parameters import real_number, whole_number
from .actions import SYMANZIK_C1, gauge_action, loop_weights
from .bounded_action import BoundedGenerators
from .paths import staple_table
from .stout import generators

# Each stage's exponent is a·Z + b·(the exponent before), which spells out as in `wilson_flow`.
_STAGES = ((1 / 4, 0.0), (8 / 9, -17 / 9), (3 / 4, -1.0))
_STABILITY_INTERVAL = 2.5127
"""A step multiplies a mode that decays at the rate λ by 1 − z + z²/2 − z³/6, with z = ελ. Here that reaches −1."""
_MOST_EXCESS, _MOST_GROWTH = 1.1, 16
"""Rough links decay more slowly than smooth ones, so a short flow may pass the stable size by a little. MILC's test
of Symanzik's flow does, with ten steps of 0.1 that could make a wave 11 times larger."""
_ACTION_ROUNDINGS = 100

_Step: TypeAlias = Callable[[Array], Array]


class FlowStep(NamedTuple):
    """The links at one flow time."""

    time: float
    links: Array


def wilson_flow(links: Array, epsilon: float, *, steps: int = 1, time_boundary: TimeBoundary | None = None) -> Array:
    """Integrate dU_μ/dt = TA(S_μ U_μ†) U_μ up to the flow time `steps`·ε. S_μ is the sum of the staples.

    With Z_i = ε TA(S U†) taken on W_i, and W₀ = U, one step of third order is (Lüscher, arXiv:1006.4518)

        W₁ = exp(Z₀/4) W₀,   W₂ = exp(8Z₁/9 − 17Z₀/36) W₁,   U ← exp(3Z₂/4 − 8Z₁/9 + 17Z₀/36) W₂.

    `links` is `[4, t, z, y, x, N, N]`. Above ε = 0.157 the scheme turns unstable, which is an error.

    With a `time_boundary`, the staples are those of `gauge_action` at cG = 1. They are doubled for the spatial links
    of an open boundary, and the links of an SF boundary stay fixed.
    """
    return symanzik_flow(links, epsilon, steps=steps, c1=0.0, time_boundary=time_boundary)


def symanzik_flow(
    links: Array, epsilon: float, *, steps: int = 1, c1: float = SYMANZIK_C1, time_boundary: TimeBoundary | None = None
) -> Array:
    """Flow as `wilson_flow` does, with S_μ replaced by (1 − 8c₁) S_μ + c₁ R_μ. R_μ is the sum of the rectangles."""
    step, steps = _integrator(links, epsilon, c1, time_boundary), whole_number("the number of steps", steps)
    if steps > 1:
        check_stable(epsilon, c1, steps)
        step = _watched(step, float(epsilon), c1, time_boundary)
    return repeat(step, time_boundary.imposed(links) if time_boundary else links, steps)


def flow_steps(
    links: Array,
    epsilon: float,
    *,
    steps: int | None = None,
    c1: float = 0.0,
    time_boundary: TimeBoundary | None = None,
) -> Iterator[FlowStep]:
    """Yield (flow time, links) for the times 0, ε, …, `steps`·ε, or without end if `steps` is None.

    c₁ = 0 is the Wilson flow. On Dask each step is computed as it is yielded, so measuring does not repeat it.
    """
    step = _watched(_integrator(links, epsilon, c1, time_boundary), float(epsilon), c1, time_boundary)
    steps = None if steps is None else whole_number("the number of steps", steps)
    check_stable(epsilon, c1, steps or 1)
    numbers = itertools.count(1) if steps is None else range(1, steps + 1)

    def advance(before: FlowStep, number: int) -> FlowStep:
        check_stable(epsilon, c1, number)
        return FlowStep(number * float(epsilon), *persist(step(before.links)))

    return itertools.accumulate(
        numbers, advance, initial=FlowStep(0.0, time_boundary.imposed(links) if time_boundary else links)
    )


def largest_stable_step(c1: float) -> float:
    """Return the step size beyond which the shortest waves grow. On smooth links they should decay at 16 (1 − 8c₁)."""
    return _STABILITY_INTERVAL / (16 * (1 - 8 * min(real_number("c1", c1), 0.0)))


def check_stable(epsilon: float, c1: float, steps: int) -> None:
    """Refuse a step size at which so many steps are unstable.

    Watching the action alone would not do: the growth saturates, so an unstable flow can lower the action at every
    step and still end on the wrong links.
    """
    excess = real_number("epsilon", epsilon) / largest_stable_step(c1)
    if excess <= 1:
        return
    z = excess * _STABILITY_INTERVAL
    if excess > _MOST_EXCESS or steps * math.log(max(z**3 / 6 - z**2 / 2 + z - 1, 1)) > math.log(_MOST_GROWTH):
        raise _unstable(epsilon, c1)


def _unstable(epsilon: float, c1: float) -> ParameterError:
    return ParameterError(
        f"the flow is unstable with a step size of {epsilon}: for this action keep the step below "
        f"{largest_stable_step(c1):.3g}, and for an accurate flow at a third of that or less"
    )


def _watched(step: _Step, epsilon: float, c1: float, boundary: TimeBoundary | None) -> _Step:
    """Let a step beyond the stable size raise an error as soon as it raises the action."""
    tree_level = boundary and _at_tree_level(boundary)

    def watched_step(links: Array) -> Array:
        if is_jax_tracer(links):
            return step(links)
        (flowed,), per_site = persist(step(links)), 1 / math.prod(lattice_extents(links))
        before, after = (
            float(to_numpy(gauge_action(field, per_site, c1=c1, time_boundary=tree_level))) for field in (links, flowed)
        )
        if not after <= before + _ACTION_ROUNDINGS * epsilon_of(links):
            raise _unstable(epsilon, c1)
        return flowed

    return watched_step if epsilon > largest_stable_step(c1) else step


def _at_tree_level(boundary: TimeBoundary) -> TimeBoundary:
    return replace(boundary, cg=1.0, cg_prime=None)


def _integrator(links: Array, epsilon: float, c1: float, boundary: TimeBoundary | None) -> _Step:
    check_links(links)
    epsilon, c1 = real_number("epsilon", epsilon), real_number("c1", c1)
    bounded = boundary and BoundedGenerators(links, _at_tree_level(boundary), c1, for_flow=True)

    def step(links: Array) -> Array:
        exponent = links  # Its weight in the first stage is zero. Passing some field lets one kernel serve all three.
        for a, b in _STAGES:
            if bounded:
                links, exponent = _stage_along(links, exponent, bounded(links, a * epsilon), b)
            else:
                links, exponent = _stage(links, exponent, *loop_weights(a * epsilon, c1), b)
        return links

    return step


def _advanced(links: Array, before: Array, drift: Array, memory: float) -> tuple[Array, Array]:
    exponent = drift + memory * before
    return links + expm1_su(exponent) @ links, exponent


_stage_along = kernel(_advanced)


@kernel
def _stage(links: Array, before: Array, staple: float, rectangle: float | None, memory: float) -> tuple[Array, Array]:
    return _advanced(links, before, generators(links, staple_table(staple, rectangle)), memory)
