"""Choosing among the fits that apply to a result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....catalogue.roles import Role
from ....lattice.kinds import CLOVER_TERM, DENSITY, NUMBERS
from ..explanations import Explanation
from ..fields import by_site
from ..problem import Problem
from . import overwriting, steps
from .account import account_of
from .blocks import by_blocks
from .chain_rule import of_chain_rule
from .designs import simpler_calls
from .linear import LinearFit
from .matrices import Components
from .readings import readings
from .sums import SumFit


def fit_terms(problem: Problem) -> list[Explanation]:
    """Return the plainest account of the terms that differ, if one explains every element."""
    if chained := of_chain_rule(problem):
        return chained
    kinds = problem.call.input_kinds.values()
    if not kinds or not all(kind.is_field and kind != DENSITY for kind in kinds) or not problem.wrong.any():
        return []
    with np.errstate(all="ignore"):
        found = next(_of_sum(problem) if problem.kind in (NUMBERS, DENSITY) else _of_field(problem), None)
    return [found] if found else []


def _of_sum(problem: Problem) -> Iterator[Explanation]:
    if problem.is_real and not problem.call.right_hand_sides and (fit := SumFit(problem)).right is not None:
        yield from () if fit.is_density else fit.subsets()
        yield from fit.other_weights()
        yield from fit.slips()


def _of_field(problem: Problem) -> Iterator[Explanation]:
    if {x.shape[-6:-2] for x in problem.call.inputs} != {problem.want.shape[-6:-2]}:
        return
    yield from overwriting.of_operands(problem)
    yield from by_blocks(problem)
    yield from _by_terms(problem)
    for words, simpler in simpler_calls(problem):
        for found in _by_terms(simpler):
            yield replace(found, parts=tuple(part._replace(text=f"{words}, {part.text}") for part in found.parts))
    yield from steps.of_integrator(problem)


def _by_terms(problem: Problem) -> Iterator[Explanation]:
    kind, known = problem.kind, ~by_site(~problem.finite).ravel()
    after_the_paths = list(steps.of_link_functions(problem))
    for reading in readings(problem):
        linear = LinearFit(reading, known)
        if not (linear.right and linear.wrong.size):
            continue
        yield from overwriting.of_neighbours(problem, linear)
        for fit in filter(None, linear.fits(with_slips=not after_the_paths)):
            slices = reading.got.shape[3] // problem.want.shape[-2] if reading.fields.matter else 1
            has_spin = kind.has_spin or kind == CLOVER_TERM
            parts = Components(fit.resolution, has_spin, slices, kind.leading_axis, problem.call.value(Role.MASS))
            local = "on the wrong sites only" * fit.local
            yield account_of(
                fit.changes,
                linear.right,
                parts,
                fit.left * problem.tolerance,
                reading.within,
                local,
                is_on_links=reading.got.shape[1] > 1,
            )
    yield from after_the_paths
