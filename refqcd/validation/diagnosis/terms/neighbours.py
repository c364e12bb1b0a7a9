"""Measuring the table of neighbours that a function uses.

On fields that are the same on all sites, each term has one value wherever it reads them. If one field is then
multiplied by a number that grows with the site's index, the coefficient of a term shows the site that it read.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..fields import Values
from ..problem import Problem
from ..wording import AXES
from .designs import uniform_inputs
from .evaluator import Evaluator
from .linear import LinearFit
from .products import Family, links_in
from .readings import fields_of
from .tables import Table, neighbour_tables

_MOST_CALLS = 12
_WHOLE = 0.2
"""A measured index must lie this near to a whole number."""


def _step_of(family: Family, instance: int, probed: int | None) -> tuple[int, int, int] | None:
    """Return the sense, direction and length of the one move that a term makes to read the probed field."""
    directions, product = family.placeholders[instance], family.product
    offsets = [one.offset for one in links_in(product.factors) if directions[one.direction] == probed and one.offset]
    offsets = [product.offset] * bool(product.offset) if probed is None else offsets
    if len(offsets) != 1 or len(set(offsets[0])) > 1 or (probed is not None and len(product.factors) > 4):
        return None
    return int(offsets[0][0] < 0), int(directions[abs(offsets[0][0])]), len(offsets[0])


def _ratios(
    problem: Problem, linear: LinearFit, probed: int | None, growth: Values
) -> dict[tuple[Family, int], Values] | None:
    """Probe the links of one direction, or else the field that hops. Compare each term's coefficient."""
    call, reading, again = problem.call, linear.reading, problem.user.call_again
    assert again is not None
    _, directions, rows, components = reading.got.shape
    terms = [(f, k) for f in linear.used for k in range(len(f.directions)) if linear.right[f][k].any()]
    terms = [(f, k) for f, k in terms if directions == 1 or f.directions[k][0] == probed]
    count = math.ceil((1.1 * len(terms) + 1) / (rows * components - (not reading.fields.matter)))
    hopping = next((f.product.field for f in linear.used if f.product.offset), None)
    design, results = [], []
    for site in linear.active[: count if terms and count <= _MOST_CALLS else 0]:
        inputs = uniform_inputs(problem, site)
        fields = replace(fields_of(replace(call, inputs=tuple(inputs))), boundary=(1,) * 4, staggered=())
        values = {f: Evaluator(fields, f, site[None]).weighted(f.product, linear.right[f]) for f in linear.used}
        columns = [values[f][:, :, k, 0].T.ravel() for f, k in terms]
        # A link that is longer than 1 adds a multiple of the unit matrix to the step of a smearing.
        design.append(np.stack(columns + [np.eye(3).ravel()] * (directions > 1), axis=1))
        field = inputs[0][probed] if probed is not None else inputs[list(call.input_kinds).index(str(hopping))]
        field *= growth.reshape(*field.shape[-6:-2], 1, 1)
        if not (output := again(inputs, {})) or problem.output not in output.got:
            return None
        both = (reading.rows_of(own[problem.output], inputs) for own in (output.got, output.reference.outputs))
        results.append([x[:, (probed or 0) % directions].reshape(len(x), -1).T for x in both])
    if not design or not np.isfinite(results).all():
        return None
    got, want = np.linalg.pinv(np.concatenate(design)) @ np.concatenate(results, axis=1)
    is_there = np.abs(want) > 1e-3
    return dict(zip(terms, np.where(is_there, got / np.where(is_there, want, 1), 1), strict=False))


def _measured(problem: Problem, linear: LinearFit, probes: Sequence[int | None]) -> dict[int, Table]:
    """Return a table for each length of a hop, or none if some term does not read one site with its right weight."""
    fields, tables = linear.reading.fields, dict[int, Table]()
    volume = fields.neighbours.shape[-1]
    growth = 1 + np.arange(volume) / volume
    for probed in probes:
        if not (ratios := _ratios(problem, linear, probed, growth)):
            return {}
        for (family, k), ratio in ratios.items():
            if step := _step_of(family, k, probed):
                sense, mu, length = step
                right = _steps(fields.neighbours, length)
                table = tables.setdefault(length, Table(right.copy(), phases=np.ones(right.shape, complex)))
                sites = (np.abs(ratio) * growth[right[sense, mu]] - 1) * volume
                if not np.abs(sites - sites.round().clip(0, volume - 1)).max() < _WHOLE:
                    return {}
                table.sites[sense, mu] = sites.round()
                np.asarray(table.phases)[sense, mu] = _phase(ratio, fields.boundary)
    return tables


def _phase(ratio: Values, boundary: Sequence[complex]) -> Values:
    """Round to the nearest sign or boundary phase, which are all that a wrong table can misplace."""
    phases = np.array([sign * p**n for p in map(complex, boundary) if p for n in (0, 1, -1) for sign in (1, -1)])
    return np.asarray(phases[np.abs(np.sign(ratio)[:, None] - phases).argmin(axis=1)])


def _steps(neighbours: Values, length: int) -> Values:
    return neighbours if length == 1 else np.take_along_axis(neighbours, _steps(neighbours, length - 1), axis=2)


def _words(table: Values, right: Values, extents: tuple[int, ...], length: int) -> str:
    """Use the name of a known slip that gives the same entries, and otherwise quote the first that is wrong."""
    known = neighbour_tables(extents).items() if length == 1 else ()
    if name := next((name for name, own in known if np.array_equal(own.sites, table)), None):
        return name
    site, mu, sense = np.argwhere(table.T != right.T)[0]
    here, read, due = (
        tuple(map(int, np.unravel_index(index, extents[::-1])[::-1]))
        for index in (site, table[sense, mu, site], right[sense, mu, site])
    )
    which = f"{('forward', 'backward')[sense]} {AXES[mu]} neighbour{f' at the distance {length}' * (length > 1)}"
    count = np.count_nonzero(table != right)
    return f"the {which} of the site {here} is {read}, not {due}, and {count} entries are wrong in all"


def measured_tables(problem: Problem, linear: LinearFit) -> Iterator[dict[str, Table]]:
    """Yield the wrong tables that a function uses, by what is wrong in them."""
    call, reading, extents = problem.call, linear.reading, linear.reading.fields.extents
    if problem.user.call_again is None or not reading.is_multilinear or call.right_hand_sides:
        return
    is_hop = any(family.product.offset for family in linear.used)
    if not is_hop and (reading.fields.matter or not any(len(family.path) > 1 for family in linear.used)):
        return
    if not linear.symmetries.may_be_in_sites(has_phases=is_hop and reading.fields.has_phases):
        return
    found = {}
    for length, table in _measured(problem, linear, [None] if is_hop else [0, 1]).items():
        if not np.array_equal(table.sites, right := _steps(reading.fields.neighbours, length)):
            own = table._replace(length=length) if is_hop else Table(table.sites)
            found[_words(table.sites, right, extents, length)] = own
    yield from [found] * bool(found)
