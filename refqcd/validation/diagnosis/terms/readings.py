"""Ways to read a result as a sum of terms: as it is, through its inverse, or after a logarithm."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....algebra.colour import adjoint
from ....algebra.representations import represent
from ....catalogue.entry import CATALOGUE, Call
from ....catalogue.even_odd_forms import DIAGONAL_INVERSE
from ....catalogue.roles import Role
from ....dirac.staggered_phases import PHASE_ORDERS
from ....lattice.kinds import ALGEBRA_FIELD, CLOVER_TERM, LINKS, ArrayKind
from ..fields import Values, halves_exchanged, site_parity
from ..problem import Problem
from . import dictionary
from .products import Family, Fields, Product


@dataclass(frozen=True, eq=False)
class Reading:
    """The user's and the right result as `[site, link direction, row, component]`, with what their terms read."""

    got: Values
    want: Values
    fields: Fields
    dictionaries: Iterable[list[Family]]
    noise: float
    """The largest difference that is none."""
    within: str = ""
    """Names the part of the formula that the terms make up, unless that is the result."""
    right_fields: Fields | None = None
    """What the right result's terms read, if that is something else."""
    is_relative: bool = False
    """Whether only the ratios of its weights mean something."""
    rows_of: Callable[[Values, Sequence[Values]], Values] = lambda result, _: result
    """Reads the result of a call on other inputs in the same way."""
    is_multilinear: bool = False
    """Whether that is a sum of its terms even on links outside the group."""
    is_by_colour: bool = False
    """Whether each colour is a component, with coefficients of its own."""


def matter_of(array: Values, kind: ArrayKind) -> Values:
    array = array.reshape(
        len(array) if kind.has_right_hand_sides else 1, -1, np.prod(array.shape[-6:-2]), *array.shape[-2:]
    )
    return array.transpose(2, 4, 0, 1, 3).reshape(array.shape[2], array.shape[4], len(array), -1)


def flat_links(links: Values) -> Values:
    return links.reshape(4, -1, *links.shape[-2:])


def _rows(array: Values, kind: ArrayKind, *, is_matter: bool = False) -> Values:
    if is_matter:
        matter = matter_of(array, kind)
        return matter.reshape(len(matter), 1, -1, matter.shape[-1])
    if kind == CLOVER_TERM:  # Its components are the elements of a spin matrix.
        n = array.shape[-1] // 2
        blocks = np.einsum("cd,cxpaqb->xabdqcp", np.eye(2), array.reshape(2, -1, 2, n, 2, n))
        return np.reshape(blocks, (-1, 1, n * n, 16))
    flat = array.reshape(-1, np.prod(array.shape[-6:-2]), np.prod(array.shape[-2:]))
    return flat.transpose(1, 0, 2)[..., None] if kind.is_on_links else flat.transpose(1, 2, 0)[:, None]


def fields_of(call: Call) -> Fields:
    """Take a call's inputs, or the links that another kernel makes of them, with the phases that its roles declare."""
    links: dict[str, Values] = {}
    matter = {}
    has_links = any(kind.is_on_links for kind in call.entry.inputs.values())
    for (name, kind), array in zip(call.input_kinds.items(), call.inputs, strict=True):
        if has_links and call.entry.inputs[name].is_on_links:
            is_represented = kind == LINKS and not call.entry.group.is_fundamental
            seen = np.asarray(represent(array, call.entry.group.representation), complex) if is_represented else array
            links |= {} if name == call.entry.addend else {name: flat_links(seen)}
        elif kind != CLOVER_TERM:
            matter[name] = matter_of(array, kind)
    extents = call.inputs[0].shape[-6:-2][::-1]
    if call.entry.paths and call.entry.paths.links:  # These links hold the phases.
        kernel, *names = call.entry.paths.links
        entry = CATALOGUE[kernel]
        params = entry.read({name: value for name, value in call.params.items() if name in entry.parameters})
        made = Call(entry, call.inputs[:1], params, call.backend).run()
        return Fields(extents, {name: flat_links(made[name]) for name in names}, matter)
    order = PHASE_ORDERS.get(call.value(Role.STAGGERED_PHASES), ())
    return Fields(extents, links, matter, call.value(Role.BOUNDARY, (1,) * 4), order)


def _with_products(call: Call, fields: Fields, psi: str) -> Fields:
    """Add what a given clover term makes of ψ, and the ψ that a half-volume index finds on the other parity."""
    matter, inputs = dict(fields.matter), dict(zip(call.input_kinds, call.inputs, strict=True))
    kind, array = call.input_kinds[psi], inputs[psi]
    for name in (name for name, own in call.input_kinds.items() if own == CLOVER_TERM):
        halves = np.moveaxis(array.reshape(*array.shape[:-2], 2, -1, 1), -3, -7)
        forms = {
            name: inputs[name],
            f"{name}ᵀ": inputs[name].mT,
            f"({name} of the other chirality)": inputs[name][::-1],
        }
        for words, blocks in forms.items():
            matter[f"{words}·{psi}"] = matter_of(np.moveaxis(blocks @ halves, -7, -3).reshape(array.shape), kind)
    if call.value(Role.PARITY) is not None and call.entry.reads_other_parity(call.params) and array.shape[-3] % 2 == 0:
        fields = replace(fields, partner=f"{psi} at the half-volume index of ")
        is_read = site_parity(array) != call.value(Role.PARITY)
        matter[str(fields.partner)] = matter_of(np.where(is_read, array, halves_exchanged(array)), kind)
    return replace(fields, matter=matter)


def _logarithm(matrices: Values) -> Values:
    values, vectors = np.linalg.eig(np.where(np.isfinite(matrices), matrices, np.eye(matrices.shape[-1])))
    return np.asarray(vectors * np.log(values)[..., None, :] @ np.linalg.inv(vectors))


def _of_matter(problem: Problem, fields: Fields, same: Mapping[str, Values], noise: float) -> Iterator[Reading]:
    call, kind, reach = problem.call, problem.kind, problem.call.entry.reach.per_step
    got, want = (_rows(array, kind, is_matter=True) for array in (problem.got, problem.want))
    psi = next(name for name, own in call.input_kinds.items() if own == kind)
    fields = _with_products(call, fields, psi)
    if DIAGONAL_INVERSE in (call.value(Role.FORM), call.value(Role.BLOCK)):
        addend, source = same.get(str(call.entry.addend), 0), _rows(same[psi], kind, is_matter=True) * (want != 0)
        own, right = (replace(fields, matter={psi: matter_of(x - addend, kind)}) for x in (problem.got, problem.want))
        families, allowed = (
            dictionary.operator_dictionaries(own, psi, reach),
            2 * problem.tolerance * np.abs(source).max(),
        )
        yield Reading(source, source, own, families, allowed, "in the operator that it inverts", right)
    is_undeclared = call.entry.is_users and not kind.has_spin  # A user's reference has no role for its signs.
    for order in dict.fromkeys([fields.staggered, *(PHASE_ORDERS.values() if is_undeclared else ())]):
        signed = replace(fields, staggered=order)
        reading = Reading(got, want, signed, dictionary.operator_dictionaries(signed, psi, reach), noise)
        yield replace(reading, rows_of=lambda x, _: _rows(x, kind, is_matter=True), is_multilinear=True)
    matter = {name: matter_of(x, kind) for name, x in same.items()}
    yield Reading(got, want, Fields(fields.extents, {}, matter), [dictionary.site_terms(matter)], noise)
    if not fields.links and not kind.leading and not kind.has_right_hand_sides:
        flat = {name: x.reshape(len(got), 1, 1, -1) for name, x in same.items() if name != dictionary.RIGHT_RESULT}
        got, want = (x.reshape(len(got), 1, 1, -1) for x in (problem.got, problem.want))
        own = Fields(fields.extents, {}, flat)
        yield Reading(got, want, own, [dictionary.site_terms(flat)], noise, is_by_colour=True)


def _of_links(problem: Problem, fields: Fields, same: Mapping[str, Values], noise: float) -> Iterator[Reading]:
    call, kind, paths = problem.call, problem.kind, problem.call.entry.paths
    ((source, links),) = fields.links.items()
    table = [path for row in paths.table(**call.params) for path in row.paths] if paths else []
    dictionaries = functools.partial(dictionary.link_dictionaries, source, table, call.entry.reach.per_step)
    is_small = bool(np.abs(flat_links(problem.want) - links).max() ** 2 < noise)
    if kind == LINKS and call.value(Role.STEPS, 1) == 1 and (is_small or not paths or len(paths.stages) == 1):
        ratios = (flat_links(x) @ adjoint(links) for x in (problem.got, problem.want))
        exponents = (x - np.eye(x.shape[-1]) if is_small else _logarithm(x) for x in ratios)
        got, want = (_rows(x.reshape(problem.want.shape), kind) for x in exponents)
        yield Reading(
            got,
            want,
            fields,
            dictionaries(closed=True),
            2 * noise,
            "" if is_small else "in the exponent",
            is_relative=is_small,
            rows_of=lambda x, inputs: _rows(x @ adjoint(inputs[0]), kind),
            is_multilinear=is_small,
        )
    got, want = (_rows(x - same.get(str(call.entry.addend), 0), kind) for x in (problem.got, problem.want))
    # If only signs or phases differ, the whole link says so more plainly than each of its paths.
    has_right_sizes = fields.staggered and np.allclose(np.abs(got), np.abs(want), rtol=0, atol=noise)
    if not (has_right_sizes or (paths and (paths.stages or paths.projection))):
        reading = Reading(got, want, fields, dictionaries(closed=kind == ALGEBRA_FIELD), noise)
        yield replace(reading, rows_of=lambda x, _: _rows(x, kind), is_multilinear=not call.entry.addend)
    copied = Fields(fields.extents, {name: flat_links(x) for name, x in same.items()}, staggered=fields.staggered)
    yield Reading(
        _rows(problem.got, kind), _rows(problem.want, kind), copied, [dictionary.copies(same)], noise, is_relative=True
    )


def readings(problem: Problem) -> Iterator[Reading]:
    """Yield the readings that the kinds allow. Those in which the right result is no sum of terms drop out later.

    The last takes the right result itself for a term, which serves kernels that no dictionary holds.
    """
    kind, fields, noise = problem.kind, fields_of(problem.call), problem.tolerance * float(problem.scale)
    same = {dictionary.RIGHT_RESULT: problem.want}
    same |= {name: x for name, x in problem.inputs().items() if x.shape == problem.want.shape}
    if fields.matter and kind in problem.call.input_kinds.values():
        yield from _of_matter(problem, fields, same, noise)
    elif len(fields.links) == 1 and kind.is_on_links:
        yield from _of_links(problem, replace(fields, matter={}), same, noise)
    elif len(fields.links) == 1 and not fields.matter and (kind.is_matrices or kind == CLOVER_TERM):
        constant = Family(Product(()), (), ((),), "the constant term", "the constant term")
        families = [constant, *dictionary.loops(next(iter(fields.links)), dictionary.LEAVES, "leaf")]
        reading = Reading(_rows(problem.got, kind), _rows(problem.want, kind), fields, [families], noise)
        yield replace(reading, rows_of=lambda x, _: _rows(x, kind), is_multilinear=True)
