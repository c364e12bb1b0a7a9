"""Inputs that are designed to make a fault easy to measure, for a function that can be called again."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....catalogue.inputs import Lattice, seeded_input
from ....catalogue.roles import Role
from ...comparison.user_output import UserOutput
from ..fields import Values
from ..problem import Problem, Reruns
from .products import Fields
from .readings import fields_of


def cell_of(extents: tuple[int, ...]) -> tuple[int, ...]:
    """Return the extents of a small cell that tiles the lattice."""
    return tuple(next((n for n in (2, 3, 5) if extent % n == 0), 1) for extent in extents)


def _called(problem: Problem, inputs: list[Values], changes: dict[str, float]) -> UserOutput:
    assert problem.user.call_again is not None
    return problem.user.call_again(inputs, changes)


def tiled_calls(problem: Problem, count: int, *, of_user: bool) -> tuple[Fields, list[Values]]:
    """Call the function or the reference on inputs that repeat one cell, whose terms cost little to compute.

    Return the cells, one after another along t, and the results. The function keeps the extents that it knows.
    """
    call, extents = problem.call, problem.call.inputs[0].shape[-6:-2][::-1]
    cell, results = cell_of(extents), []
    shape = (*cell[:3], cell[3] * count)
    kinds = zip(call.input_kinds.values(), call.inputs, strict=True)
    cells = [seeded_input(kind, Lattice(shape, x.shape[0]), 1000 + n) for n, (kind, x) in enumerate(kinds)]
    for own in zip(*(np.split(x, count, axis=-6) for x in cells), strict=True):
        inputs = [np.tile(x, (*np.floor_divide(extents, cell)[::-1], 1, 1)) for x in own]
        reference = replace(problem.user.reference, call=replace(call, inputs=tuple(inputs)))
        results.append((_called(problem, inputs, {}).got if of_user else reference.outputs)[problem.output])
    return replace(fields_of(replace(call, inputs=tuple(cells))), block=cell), results


def simpler_calls(problem: Problem) -> Iterator[tuple[str, Problem]]:
    """Call a smearing or a flow for one step, and then for a step so small that it is linear in its paths."""
    call, paths = problem.call, problem.call.entry.paths
    one_step = call.changes({Role.STEPS: 1})
    designs = {"in a single step": one_step} if call.value(Role.STEPS, 1) > 1 else {}
    if paths and paths.size and len(paths.stages) != 1:
        size = float(f"{math.sqrt(problem.tolerance) / 30:.0e}")
        designs[f"in a single step with {paths.size} = {size:g}"] = {**one_step, paths.size: size}
    for words, changes in designs.items() if problem.user.call_again else ():
        again = Problem(Reruns(_called(problem, list(call.inputs), changes)), problem.output, problem.tolerance)
        yield from [(words, again)] * bool(again.wrong.any())
