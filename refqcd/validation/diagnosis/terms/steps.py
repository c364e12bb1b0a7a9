"""What follows the sum of paths in a smearing or a flow: the exponential, the projection and the integrator."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ....algebra.colour import adjoint, expm1_su3
from ....catalogue.roles import Role
from ....gauge.path_sums import sum_paths
from ....gauge.stout import generators
from ..explanations import Explanation
from ..fields import Values
from ..problem import Problem
from ..wording import listed
from .account import without_path
from .designs import TiledCalls
from .weights import written

_ITERATIONS, _NUDGE = 8, 1e-7
_REDUCTION = 100


def _is_step(problem: Problem) -> bool:
    return problem.want.shape == problem.call.inputs[0].shape and bool(problem.finite.all())


def of_link_functions(problem: Problem) -> Iterator[Explanation]:
    """Find whether each link is the right one times a number, or times a function of its own sum of paths."""
    call, paths = problem.call, problem.call.entry.paths
    if (
        not paths
        or not _is_step(problem)
        or call.value(Role.STEPS, 1) != 1
        or not (paths.projection or len(paths.stages) == 1)
    ):
        return
    ratio, moved = problem.got @ adjoint(problem.want), problem.want @ adjoint(call.inputs[0]) - np.eye(3)
    size = np.abs(ratio).max(axis=(-2, -1), keepdims=True)
    beyond_number = np.abs(ratio - ratio[..., :1, :1] * np.eye(3)) / size
    if paths.projection and beyond_number.max() <= min(problem.tolerance, problem.error / _REDUCTION):
        what = "phase" if np.allclose(size, 1) else "factor"
        text = f"the polar factor of the projection is right, but its determinant gives each link a wrong {what}"
        yield without_path(text, float(beyond_number.max()), "function")
    is_still = np.abs(moved).max(axis=(-2, -1), keepdims=True) <= problem.tolerance
    argument = _sum_of_paths(problem) @ adjoint(problem.want) if paths.projection else moved
    varying = np.abs(argument - argument[..., :1, :1] * np.eye(3)).max()  # A multiple of 1 would commute with all.
    left = float(np.where(is_still, beyond_number, np.abs(ratio @ argument - argument @ ratio) / size).max())
    if left <= min(_REDUCTION * problem.tolerance, varying * min(problem.error, 1) / _REDUCTION**2):
        words = ("the sum of paths", "projection") if paths.projection else ("the exponent", "exponential")
        yield without_path("{} is right, but another function of it stands for its {}".format(*words), left, "function")


def _sum_of_paths(problem: Problem) -> Values:
    call = problem.call
    assert call.entry.paths is not None
    table, active = call.entry.paths.table(**call.params), call.value(Role.DIRECTIONS, range(4))
    return np.stack([sum_paths(call.inputs[0], table, [mu], [nu for nu in active if nu != mu]) for mu in range(4)])


def _gauss_newton(residual: Callable[[Values], Values], start: Values, tolerance: float) -> tuple[Values, float] | None:
    """Return the numbers that leave no residual, with their resolution."""
    values, size, resolution = start, np.inf, 0.0
    for _ in range(_ITERATIONS):
        here = residual(values)
        if not tolerance / 10 < np.abs(here).max() < size / 2:
            break
        slopes = np.array([(here - residual(values + nudge)) / _NUDGE for nudge in _NUDGE * np.eye(len(start))])
        step, _, _, singular = np.linalg.lstsq(slopes.T, here)
        values, size, resolution = values + step, np.abs(here).max(), 10 * tolerance / singular[-1]
    return (values, resolution) if resolution and np.abs(here).max() <= tolerance else None


def of_integrator(problem: Problem) -> Iterator[Explanation]:
    """Fit the weights of a Runge-Kutta step, on a small cell if there is a function to call."""
    call, paths = problem.call, problem.call.entry.paths
    if not paths or len(paths.stages) < 2 or not _is_step(problem):
        return
    table, right = paths.table(**call.params), np.concatenate(list(paths.stages))
    stages, sources = np.tril_indices(len(paths.stages))

    def flowed(links: Values, weights: Values) -> Values:
        drifts: list[Values] = []
        for stage in list(range(len(paths.stages))) * call.value(Role.STEPS, 1):
            drifts = [*drifts[:stage], generators(links, table)]
            links = links + expm1_su3(np.tensordot(weights[stages == stage], drifts, 1)) @ links
        return links

    links, got = call.inputs[0], problem.got
    if problem.user.call_again:
        calls = TiledCalls(problem)
        (links,), got = calls.inputs(0), calls.result(0, of_user=True)[(slice(None), *map(slice, calls.cell[::-1]))]
    fit = _gauss_newton(lambda weights: (got - flowed(links, weights)).ravel().view(float), right, problem.tolerance)
    if fit is None:
        return
    weights, resolution = fit
    clauses = [
        f"Z{sources[n]} has the weight {written(weights[n], resolution)} in stage {stages[n] + 1}, "
        f"not {written(right[n], resolution)}"
        for n in np.flatnonzero(np.abs(weights - right) > resolution)
    ]
    left = float(problem.errors_of(problem.got, flowed(call.inputs[0], weights)).max())
    if clauses and left <= min(problem.tolerance, problem.error / _REDUCTION):
        yield replace(
            without_path(f"in the Runge-Kutta step, {listed(clauses)}", left, "constant"), changes=len(clauses)
        )
