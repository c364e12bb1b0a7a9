"""Choosing among the fits that apply to a result."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....catalogue.roles import Role
from ....lattice.kinds import CLOVER_TERM, DENSITY, NUMBERS
from ..explanations import Explanation, Part
from ..fields import by_site
from ..problem import Problem
from . import overwriting, steps
from .account import account_of, prefixed
from .blocks import by_blocks
from .chain_rule import of_chain_rule
from .designs import factor_of_step, simpler_calls
from .integrator import of_integrator
from .inverses import of_inverse
from .linear import QUICK_FITS, Fit, LinearFit
from .matrices import Components
from .neighbours import measured_tables
from .readings import readings
from .right_hand_sides import of_right_hand_sides
from .sums import SumFit
from .symmetries import symmetries_of
from .wrong_loops import WrongLoops

_LOCAL = "on the wrong sites only"


def fit_terms(problem: Problem) -> list[Explanation]:
    """Return the plainest account of the terms that differ, if one explains every element."""
    call, found = problem.call, None
    lattices = {x.shape[-6:-2] for x in (*call.inputs, *[problem.want] * problem.is_field)}
    if call.inputs and len(lattices) == 1 and problem.kind.holds != "table" and problem.wrong.any():
        with np.errstate(all="ignore"):
            if problem.kind not in (NUMBERS, DENSITY):
                found = next(_of_field(problem), None)
            elif problem.is_real and not call.right_hand_sides:
                found = next(_of_sum(SumFit(problem)), None)
    elif len(lattices) > 1:  # No path leads from one lattice to another.
        found = next(of_right_hand_sides(problem), None)
    return [found] if found else []


def _of_sum(fit: SumFit) -> Iterator[Explanation]:
    yield from fit.explanations()
    yield from WrongLoops(fit).explanations() if fit.can_measure else ()


def _of_field(problem: Problem) -> Iterator[Explanation]:
    yield from overwriting.of_operands(problem)
    yield from of_right_hand_sides(problem)
    yield from by_blocks(problem)
    yield from of_chain_rule(problem)
    yield from of_inverse(problem)
    yield from steps.of_null_step(problem)
    yield from of_integrator(problem)
    yield from _by_terms(problem)
    for words, simpler in simpler_calls(problem):
        if (factor := factor_of_step(simpler)) is None:
            yield from (_with_rest(problem, simpler, prefixed(words, found)) for found in _by_terms(simpler))
        else:
            yield from steps.of_step_size(problem, factor)


def _with_rest(problem: Problem, simpler: Problem, found: Explanation) -> Explanation:
    """A small step hides what is of higher order. Say so if that has a fault in colour."""
    if not symmetries_of(problem).has_fault_in_colour or not symmetries_of(simpler).treats_colours_alike:
        return found
    rest = "; what stands there in a larger step changes under a rotation of all colours"
    records = [{**record, "changes": [*record["changes"], "colour"]} for record in found.where["terms"]]
    parts = (*found.parts[:-1], found.parts[-1]._replace(text=found.parts[-1].text + rest))
    return replace(found, parts=parts, where={**found.where, "terms": records})


def _by_terms(problem: Problem) -> Iterator[Explanation]:
    later = []
    yield from overwriting.of_sweeps(problem)
    for reading in readings(problem):
        linear = LinearFit(reading, ~by_site(~problem.finite).ravel(), symmetries_of(problem))
        if linear.used and linear.wrong.size:
            yield from overwriting.of_neighbours(problem, linear)
            later.append((linear, fits := linear.fits()))
            yield from (told(problem, linear, fit) for fit in itertools.islice(fits, QUICK_FITS) if fit)
    yield from steps.of_link_functions(problem)
    yield from steps.of_projection(problem)
    for linear, fits in later:
        # A slip in one factor is plainer than a table that holds it on every site.
        each = itertools.chain(itertools.islice(fits, 1), map(linear.through, measured_tables(problem, linear)), fits)
        yield from (told(problem, linear, fit) for fit in each if fit)


def told(problem: Problem, linear: LinearFit, fit: Fit) -> Explanation:
    """Put a fit into words."""
    reading, kind = linear.reading, problem.kind
    slices = reading.got.shape[3] // problem.want.shape[-2] if reading.fields.matter and not reading.is_by_colour else 1
    parts = Components(
        (kind.has_spin and not reading.is_by_colour) or kind == CLOVER_TERM,
        slices,
        kind.leading_axis,
        problem.call.value(Role.MASS),
        reading.is_relative,
    )
    used = {family: np.flatnonzero(own.any(axis=(1, 2))).tolist() for family, own in linear.right.items()}
    found = account_of(fit.changes, used, parts, fit.left * problem.tolerance, is_on_links=reading.got.shape[1] > 1)
    filled = sum(np.count_nonzero(one.added[one.right == 0]) for one in fit.changes if one.added is not None)
    if reading.right_fields and filled > 0.75 * sum(map(np.count_nonzero, linear.right.values())):
        # Any matrix is the inverse of some other, so that one says nothing unless it has the formula's terms.
        text = "the inverse is that of no operator with the formula's terms; this only locates the fault"
        return replace(found, parts=(Part("term", text),))
    found = prefixed(reading.within, found)
    return replace(prefixed(_LOCAL, found), where={**found.where, "terms_region": _LOCAL}) if fit.local else found
