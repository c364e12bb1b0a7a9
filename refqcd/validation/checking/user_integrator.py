"""Checking that a user's integrator is reversible, and has the order that it claims. No reference enters."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, lattice_extents

from ...conventions.arrangement import HostArray
from ...conventions.named import Convention
from ...dynamics.momenta import random_momenta
from ...lattice.kinds import ALGEBRA_FIELD, LINKS
from ...parameters import positive_number, whole_number
from ..comparison.difference import compare
from ..comparison.precisions import PRECISIONS
from ..comparison.results import Cause, Result
from ..comparison.tolerances import check_tolerance
from ..diagnosis.wording import AXES, sentence
from ..reports.report import Report
from .own_fields import OwnFields
from .slopes import noise_of

_STAGES = 100
"""The updates of two short trajectories, each of which adds its roundings."""
_LONGEST, _SHORTEST = 4, 2**-12
"""The range of the trajectories that show the order, in units of the given length."""
_STILL_RISING = 0.1
_ORDER_TOLERANCE = 0.4
"""Orders are whole numbers, and the next term of the error shifts what is measured."""
_ABOVE_NOISE, _ROUNDINGS = 20, 6
_SOLVERS = PRECISIONS["double"].residual
"""Smaller errors of a trajectory may be those of its solvers."""


@dataclass(frozen=True, eq=False)
class _Trajectories:
    """A user's integrator on states, which stack native links and momenta."""

    integrate: Callable[..., Any]
    fields: OwnFields
    start: HostArray

    def given(self, state: HostArray) -> tuple[Array, Array]:
        factor = self.fields.convention.formulas.momentum_factor
        return self.fields.given(state[0], LINKS), self.fields.given(factor * state[1], ALGEBRA_FIELD)

    def __call__(self, state: HostArray, length: float, steps: int) -> HostArray:
        returned = self.integrate(*self.given(state), length, steps)
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise FieldError("the integrator must return the links and the momenta, even if it works in place")
        links, momenta = map(self.fields.taken, ("links", "momenta"), returned, (LINKS, ALGEBRA_FIELD))
        return np.stack([links, momenta / self.fields.convention.formulas.momentum_factor])


def check_integrator(
    integrate: Callable[..., Any],
    *,
    order: int,
    hamiltonian: Callable[..., Any] | None = None,
    length: float = 0.5,
    steps: int = 2,
    convention: str | Convention = "refqcd",
    library: str = "numpy",
    precision: str = "double",
    extents: Sequence[int] | None = None,
    gauge: str | os.PathLike[str] | Array = None,
    seed: int = 0,
    tolerance: float | None = None,
    colours: int | None = None,
) -> Report:
    """Check that `integrate(links, momenta, length, steps)`, which returns both, is reversible and of an `order`.

    A trajectory that is run again with its momenta negated must return to its start. Ever shorter ones, in `steps`
    and in twice as many steps, must agree as the order says. So must the change of `hamiltonian(links, momenta)`, if
    that is given: it alone shows a force that does not belong to the action.

    `tolerance` is the relative error of a trajectory that rounding and solvers may leave. The other options are those
    of `check_force`.
    """
    check_tolerance(tolerance)
    fields = OwnFields.of(convention, library, precision, extents, gauge, seed, colours)
    order, steps = whole_number("order", order, 1), whole_number("steps", steps, 1)
    length, own = positive_number("length", length), PRECISIONS[fields.precision]
    momenta = random_momenta(lattice_extents(fields.links), seed=fields.seed + 1, colours=fields.links.shape[-1])
    run = _Trajectories(
        integrate, fields, np.stack([fields.links, momenta * fields.links.any((-2, -1), keepdims=True)])
    )
    allowed = min(_STAGES * own.stage, own.ceiling) if tolerance is None else tolerance
    results = [_reversibility(run, length, steps, allowed)]
    if results[0].status == "error" or not math.isfinite(results[0].error or 0):
        return Report(tuple(results))

    def error_at(time: float) -> float:
        return _distance(run(run.start, time, steps), run(run.start, time, 2 * steps))

    floor = max(_ROUNDINGS * own.noise, _SOLVERS if tolerance is None else tolerance)
    results.append(_order(fields, "order", order, _falling_errors(error_at, length, floor)))
    if hamiltonian is None:
        return Report(tuple(results), unchecked=("no `hamiltonian` was given, so the force may be that of any action",))
    return Report(
        (*results, _energy(run, hamiltonian, order, length, steps, _SOLVERS if tolerance is None else tolerance))
    )


def _negated(state: HostArray) -> HostArray:
    return np.stack([state[0], -state[1]])


def _distance(first: HostArray, second: HostArray) -> float:
    return float(np.linalg.norm(first - second) / np.linalg.norm(second))


def _reversibility(run: _Trajectories, length: float, steps: int, tolerance: float) -> Result:
    case, end = ("reversibility", "its own start"), run(run.start, length, steps)
    if not np.isfinite(end).all():
        text = "The trajectory ends on NaN or infinity."
        causes = (Cause("non-finite", text, None),)
        return run.fields.result(*case, "fail", error=math.inf, tolerance=tolerance, message=text, causes=causes)
    if _distance(end[0], run.start[0]) <= max(tolerance, PRECISIONS[run.fields.precision].rounding):
        return run.fields.result(*case, "error", message="cannot judge: the integrator does not move the links")
    back = _negated(run(_negated(end), length, steps))
    both = zip(("links", "momenta"), back, run.start, strict=True)
    worst = max(
        (replace(compare(got, want, tolerance), output=name) for name, got, want in both), key=lambda c: c.error
    )
    result = run.fields.result(*case, "pass", error=worst.error, tolerance=tolerance)
    if worst or worst.worst is None:
        return result
    mu, *site = worst.worst[:5]
    text = (
        f"After the way back the {worst.output} differ from the start by {worst.error:.1e}, most on "
        f"U_{AXES[mu]}{tuple(site[::-1])}. The order of the updates may not be symmetric, the update of the links may "
        "be cut off too early, or a solver may be loose or start from an earlier solution."
    )
    where = {**worst.where, "site": site[::-1], "direction": mu}
    causes = (Cause("unexplained", text, None),)
    return replace(result, status="fail", message=text, causes=causes, where=where, error_map=worst.error_map)


def _energy(
    run: _Trajectories, hamiltonian: Callable[..., Any], order: int, length: float, steps: int, tolerance: float
) -> Result:
    """The parts of ΔH that are even and odd in the momenta may cancel for one sign of them, but not for both."""

    def energy(state: HostArray) -> float:
        return run.fields.number("hamiltonian", hamiltonian, *run.given(state))

    starts = [(state, energy(state)) for state in (run.start, _negated(run.start))]

    def change_at(time: float) -> float:
        return max(abs(energy(run(state, time, steps)) - before) for state, before in starts)

    noise = noise_of(lambda time: energy(run(run.start, time, 1)), run.fields.precision)
    floor = max(_ABOVE_NOISE * noise, tolerance * float(np.linalg.norm(run.start[1])))
    return _order(run.fields, "energy", order, _falling_errors(change_at, length, floor))


def _falling_errors(error_at: Callable[[float], float], length: float, floor: float) -> list[tuple[float, float]]:
    """List lengths, the longest first, with their errors, for as long as those stand out from the noise."""
    seen, time = [], length
    while time >= _SHORTEST * length and not (error := error_at(time)) <= floor:
        seen.append((time, error))
        time /= 2 if error > 1000 * floor else math.sqrt(2)
    # Every error of a step falls with the length. What does not is noise, such as that of compressed links.
    if len(seen) > 1 and seen[-1][1] / seen[-2][1] > math.sqrt(seen[-1][0] / seen[-2][0]):
        floor = _ABOVE_NOISE * seen[-1][1]
        seen = [(time, error) for time, error in seen if error > floor]
    time = length
    while _last_order(seen) is None and (time := time * math.sqrt(2)) <= _LONGEST * length:
        if (error := error_at(time)) > floor:
            seen.insert(0, (time, error))
    return seen


def _last_order(seen: Sequence[tuple[float, float]]) -> float | None:
    """Compare the shortest trajectory with one twice as long. In a fixed number of steps, order p means ε^(p+1)."""
    longer = [point for point in seen if point[0] > 1.99 * seen[-1][0]]
    if not longer or not np.isfinite([longer[-1], seen[-1]]).all():
        return None
    return math.log(longer[-1][1] / seen[-1][1], longer[-1][0] / seen[-1][0]) - 1


def _order(fields: OwnFields, name: str, order: int, seen: Sequence[tuple[float, float]]) -> Result:
    case = name, f"order {order}"
    what = "the change of the Hamiltonian" if name == "energy" else "the error of the fields"
    if (measured := _last_order(seen)) is None:
        message = f"cannot judge: {what} does not stand out from the noise; give more `length`, or fewer `steps`"
        return fields.result(*case, "error", message=message)
    where = {"order": measured, "lengths": [time for time, _ in seen], "errors": [error for _, error in seen]}
    text = f"{what} has the order {round(measured, 1) + 0.0}, at a length of {seen[-1][0]:.2g}"
    result = fields.result(*case, "pass", error=max(0.0, order - measured), tolerance=_ORDER_TOLERANCE, where=where)
    if order - measured <= _ORDER_TOLERANCE:
        is_higher = name != "energy" and measured > order + 1 - _ORDER_TOLERANCE
        return replace(result, warnings=(f"{text}, which is more than is claimed",) * is_higher)
    if order - measured < 1 and (_last_order(seen[:-1]) or measured) < measured - _STILL_RISING:
        message = f"cannot judge: {text}, and still rises there; shorter trajectories need a higher precision"
        return replace(result, status="error", message=message)
    text = sentence(f"{text}, and should have {order}")
    if measured < 1 + _ORDER_TOLERANCE and name == "energy":
        text += " The force, or its factor in the update of the momenta, may not fit the Hamiltonian: see check_force."
    return replace(result, status="fail", message=text, causes=(Cause("unexplained", text, None),))
