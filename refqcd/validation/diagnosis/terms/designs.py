"""Inputs that are designed to make a fault easy to measure, for a function that can be called again."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ....catalogue.entry import Params
from ....catalogue.inputs import Lattice, seeded_input
from ....catalogue.roles import Role
from ..fields import Values, rms
from ..problem import Problem, Reruns
from ..scales import best_factor
from .products import Fields
from .readings import fields_of

_SEED = 1000
ORDINARY_STEP = 1e-3
"""A code has no reason to treat a step of this size otherwise than a larger one, and it still is nearly linear."""
_ALIKE = 0.8


class TiledCalls:
    """Calls on inputs that repeat one small cell. Its terms cost little to compute, and the extents stay the same."""

    def __init__(self, problem: Problem, changes: Params | None = None, lengths: Sequence[int] = (2, 3, 5)) -> None:
        self._changes = changes or {}
        self._problem, self._extents = problem, problem.call.inputs[0].shape[-6:-2][::-1]
        self.cell = tuple(next((n for n in lengths if extent % n == 0), 1) for extent in self._extents)
        self._results: dict[tuple[int, bool], Values] = {}

    def inputs(self, number: int) -> list[Values]:
        """Return the cell of each input of one call."""
        call = self._problem.call
        each = enumerate(zip(call.input_kinds.values(), call.inputs, strict=True))
        return [
            seeded_input(kind, Lattice(self.cell, len(x), call.entry.group), _SEED + 8 * number + n)
            for n, (kind, x) in each
        ]

    def cells(self, count: int) -> Fields:
        """Lay the cells of the first calls one after another along t."""
        inputs = (np.concatenate(own, axis=-6) for own in zip(*map(self.inputs, range(count)), strict=True))
        return replace(fields_of(replace(self._problem.call, inputs=tuple(inputs))), block=self.cell)

    def result(self, number: int, *, of_user: bool) -> Values:
        """Return the function's or the reference's result, which is NaN if the function gives none."""
        problem, again = self._problem, self._problem.user.call_again
        if (number, of_user) not in self._results:
            inputs = [np.tile(x, (*np.floor_divide(self._extents, self.cell)[::-1], 1, 1)) for x in self.inputs(number)]
            reference = replace(problem.user.reference, call=replace(problem.call, inputs=tuple(inputs)))
            output = again(inputs, self._changes) if of_user and again else None
            outputs = reference.outputs if not of_user else output.got if output else {}
            self._results[number, of_user] = outputs.get(problem.output, np.nan * problem.reruns.want[problem.output])
        return self._results[number, of_user]


def uniform_inputs(problem: Problem, site: int) -> list[Values]:
    """Give all sites the values of one."""
    fields = (x.reshape(*x.shape[:-6], 1, 1, 1, -1, *x.shape[-2:]) for x in problem.call.inputs)
    return [x[..., [site], :, :] + 0 * whole for x, whole in zip(fields, problem.call.inputs, strict=True)]


def small_step(problem: Problem, order: int = 1) -> float:
    """Return a round number whose powers beyond this order lie well below the tolerance."""
    return float(f"{(problem.tolerance / 900) ** (1 / (order + 1)):.0e}")


def called_with(problem: Problem, changes: Params, inputs: Sequence[Values] | None = None) -> Problem | None:
    """Call the function with some other parameters, and perhaps on other inputs."""
    again = problem.user.call_again
    output = again(problem.call.inputs if inputs is None else inputs, changes) if again else None
    return (
        Problem(Reruns(output), problem.output, problem.tolerance) if output and problem.output in output.got else None
    )


def persists(small: Problem, size: float, called: Callable[[float], Problem | None]) -> bool:
    """Say whether the fault in a tiny step is there in an ordinary one too.

    It is not if the design provoked it: in a guard at zero, in a shortcut, or in numbers of a lower precision.
    """
    if not (larger := called(max(ORDINARY_STEP, 10 * size))):
        return False
    both = small.finite & larger.finite
    before, after = (one.got[both] - one.want[both] for one in (small, larger))
    shared = best_factor(before, after).real * rms(before)
    return bool(both.any() and shared > max(_ALIKE * rms(after), rms(before) / 2))


def with_step(problem: Problem, size: float) -> Problem | None:
    """Call a smearing or a flow for one step of this size."""
    call = problem.call
    assert call.entry.paths is not None
    return called_with(problem, {**call.changes({Role.STEPS: 1}), str(call.entry.paths.size): size})


def factor_of_step(step: Problem) -> complex | None:
    """Return the factor by which a step is longer than the right one, if that is all."""
    got, want = (x[step.finite] - step.call.inputs[-1][step.finite] for x in (step.got, step.want))
    factor = best_factor(want, got)
    return factor if np.abs(got - factor * want).max(initial=0) <= step.tolerance * step.scale else None


def simpler_calls(problem: Problem) -> Iterator[tuple[str, Problem]]:
    """Call a smearing or a flow for one step, and then for a step so small that it is linear in its paths.

    Call a hop on the whole lattice, since half a field does not show which of two sites an index meant.
    """
    call, paths = problem.call, problem.call.entry.paths
    if problem.want.shape != call.inputs[-1].shape:
        return
    designs = {"in a single step": call.changes({Role.STEPS: 1})} if call.value(Role.STEPS, 1) > 1 else {}
    if call.value(Role.PARITY) is not None:
        designs["on both parities at once"] = call.changes({Role.PARITY: None})
    for words, changes in designs.items():
        if (simpler := called_with(problem, changes)) and simpler.wrong.any():
            yield words, simpler
    if paths and paths.size:
        small = with_step(problem, size := small_step(problem))
        if small and small.wrong.any() and persists(small, size, functools.partial(with_step, problem)):
            yield f"in a single step with {paths.size} = {size:g}", small
