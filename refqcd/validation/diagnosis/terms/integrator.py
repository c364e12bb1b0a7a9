"""The weights of a Runge-Kutta step."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ....algebra.exponential import expm1_su
from ....catalogue.entry import Params
from ....catalogue.roles import Role
from ....gauge.stout import generators
from ..explanations import Explanation
from ..fields import Values
from ..problem import Problem
from ..wording import listed
from .account import without_path
from .designs import TiledCalls
from .steps import REDUCTION, is_step
from .weights import written

_MOST_WEIGHTS, _NUDGE = 3, 1e-5
_LARGE_STEP = 0.05


def _few_changes(residual: Callable[[Values], Values], start: Values, tolerance: float) -> tuple[Values, float] | None:
    """Change as few numbers as will leave no residual, by Broyden steps. Return them with their resolution."""

    first = residual(start)
    every = np.stack([(first - residual(start + nudge)) / _NUDGE for nudge in _NUDGE * np.eye(len(start))], axis=1)
    if np.linalg.lstsq(every, first)[1].sum() > first @ first / 2:
        return None
    for size in (*range(1, _MOST_WEIGHTS + 1), len(start)):
        subsets = itertools.combinations(range(len(start)), size)
        misfits = {own: np.linalg.lstsq(every[:, own], first)[1].sum() for own in subsets}
        for chosen in sorted(misfits, key=misfits.__getitem__)[:2]:
            values, here, before, slopes = start.copy(), first, np.inf, every[:, chosen]
            while tolerance / 10 < np.abs(here).max() < 0.7 * before:
                values[list(chosen)] += (step := np.linalg.lstsq(slopes, here)[0])
                before, change, here = np.abs(here).max(), here, residual(values)
                slopes = slopes + np.outer(change - here - slopes @ step, step) / (step @ step)
            if np.abs(here).max() <= tolerance:
                return values, tolerance / np.linalg.svd(every[:, chosen], compute_uv=False)[-1]
    return None


def of_integrator(problem: Problem) -> Iterator[Explanation]:
    """Fit the weights of a Runge-Kutta step, on a small cell if there is a function to call."""
    call, paths = problem.call, problem.call.entry.paths
    if not paths or len(paths.stages) < 2 or not is_step(problem):
        return
    stages = np.tril_indices(len(paths.stages))[0]

    def flowed(links: Values, weights: Values, params: Params) -> Values:
        drifts: list[Values] = []
        for stage in list(range(len(paths.stages))) * call.entry.value(params, Role.STEPS, 1):
            drifts = [*drifts[:stage], generators(links, paths.table(**params))]
            links = links + expm1_su(np.tensordot(weights[stages == stage], drifts, 1)) @ links
        return links

    for links, got, params in _steps_to_fit(problem):
        yield from _of_weights(problem, flowed, links, got, params)


def _steps_to_fit(problem: Problem) -> Iterator[tuple[Values, Values, Params]]:
    """The stages of a small step differ too little, but a function may know no other, or treat it otherwise."""
    call = problem.call
    assert call.entry.paths is not None
    if problem.user.call_again is None:
        yield call.inputs[0], problem.got, call.params
        return
    large = {**call.changes({Role.STEPS: 1}), str(call.entry.paths.size): _LARGE_STEP}
    # Without its other couplings a step has the fewest paths, and the same weights.
    couplings = {name: 0.0 for name, setting in call.entry.settings.items() if setting.role is Role.COUPLING}
    for changes in (couplings | large, {}):
        calls = TiledCalls(problem, changes)
        if np.isfinite(result := calls.result(0, of_user=True)).all():
            yield calls.inputs(0)[0], result[(slice(None), *map(slice, calls.cell[::-1]))], {**call.params, **changes}


def _of_weights(
    problem: Problem, flowed: Callable[[Values, Values, Params], Values], links: Values, got: Values, params: Params
) -> Iterator[Explanation]:
    call = problem.call
    assert call.entry.paths is not None
    right, (stages, sources) = (
        np.concatenate(list(call.entry.paths.stages)),
        np.tril_indices(len(call.entry.paths.stages)),
    )
    fit = _few_changes(
        lambda weights: (got - flowed(links, weights, params)).ravel().view(float), right, problem.tolerance
    )
    euler = np.eye(len(right))[0]
    if fit is None and np.abs(got - flowed(links, euler, params)).max() > problem.tolerance:
        return
    weights, resolution = fit or (euler, problem.tolerance)
    clauses = [
        f"Z{sources[n]} has the weight {written(weights[n], resolution)} in stage {stages[n] + 1} "
        f"(not {written(right[n], resolution)})"
        for n in np.flatnonzero(np.abs(weights - right) > resolution)
    ]
    clauses = clauses if fit else ["there is one stage only: it is Euler's step of first order"]
    left = float(problem.errors_of(problem.got, flowed(call.inputs[0], weights, call.params)).max())
    if 0 < len(clauses) < len(right) and left <= min(problem.tolerance, problem.error / REDUCTION):
        yield replace(
            without_path(f"in the Runge-Kutta step, {listed(clauses)}", left, "constant"), changes=len(clauses)
        )
