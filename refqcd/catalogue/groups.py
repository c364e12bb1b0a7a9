"""A kernel in another gauge group or representation: how a case states that, and the entry that computes it."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from refqcd_backends import Array, FieldError, ParameterError

from ..algebra.representations import represent
from ..conventions.translation import Shapes
from ..lattice.groups import FEWEST_COLOURS, FUNDAMENTAL, MOST_COLOURS, SU3, Group
from ..lattice.kinds import LINKS, ArrayKind
from .entry import CATALOGUE, Entry, Params
from .glossary import Term
from .roles import Role
from .supported_groups import Groups

COLOURS, REPRESENTATION = "colours", "representation"
"""They state the group among the parameters of a case."""
_ROLES = {COLOURS: Role.COLOURS, REPRESENTATION: Role.REPRESENTATION}
GROUP_KEYWORDS = _ROLES.keys()
_REPRESENTED = Term(
    "",
    "The fermions are in the `representation`, and have as many colours as that has dimensions. In their operator, "
    "and in its clover term, U stands for the R(U) of `represent`. Forces, and smearing, are those of U itself.",
)
_PREPARED = Term("", "The fields have as many colours as the `representation` has dimensions. Adjoint links are real.")


def split_group(params: Params, own: Iterable[str] = ()) -> tuple[dict[str, Any], dict[str, Any]]:
    """Take what they say of the group out of some parameters, unless it is among a kernel's `own`."""
    names = {word: word.strip().lower() for word in params if word.strip().lower() in GROUP_KEYWORDS - own}
    stated = {name: params[word] for word, name in names.items() if params[word] is not None}
    return stated, {word: value for word, value in params.items() if word not in names}


def group_parameters(entry: Entry) -> dict[str, Any]:
    """Return the parameters that a case has besides its kernel's own, to state the group. SU(3) needs none."""
    group = entry.group
    stated = {COLOURS: group.colours} | ({} if group.is_fundamental else {REPRESENTATION: group.representation})
    return {name: value for name, value in stated.items() if group != SU3 and name not in entry.parameters}


def own_group_parameters(entry: Entry, stated: Params) -> dict[str, Any]:
    """Pick those of the `stated` parameters of a group that a kernel has among its own."""
    return entry.named({_ROLES[name]: value for name, value in stated.items()})


def group_of(kinds: Iterable[ArrayKind], shapes: Shapes, stated: Params) -> Group:
    """Complete what is `stated` of a group. The N is that of the links, or else follows from the represented fields."""
    representation = Group(representation=stated.get(REPRESENTATION, FUNDAMENTAL)).representation
    if COLOURS in stated:
        return Group(stated[COLOURS], representation)
    groups = [Group(n, representation) for n in range(FEWEST_COLOURS, MOST_COLOURS + 1)]
    for kind, shape in sorted(zip(kinds, shapes, strict=False), key=lambda both: both[0].is_represented):
        if kind.colour_axes:
            if kind.is_matrices and not kind.is_represented and min(shape[-2:]) > MOST_COLOURS:
                raise FieldError(f"links are in SU({FEWEST_COLOURS}) to SU({MOST_COLOURS}), and these have {shape}")
            fitting = (group for group in groups if kind.shape((), 1, group)[-2:] == tuple(shape[-2:]))
            return next(fitting, Group(representation=representation))  # The check of the inputs refuses the rest.
    return Group(representation=representation)


def for_inputs(entry: Entry, params: Params, shapes: Shapes, stated: Params) -> Entry:
    """Return a kernel's entry for the group that its own `params`, those `stated` besides, and its inputs tell."""
    own = {name: entry.value(params, role) for name, role in _ROLES.items() if entry.name_of(role)}
    known = {**group_parameters(entry), **stated, **own}
    return for_group(entry, group_of(entry.inputs_for(params).values(), shapes, known))


def why_unsupported(entry: Entry, group: Group) -> str:
    """Say why a kernel does not exist in a group. The text is empty if it does."""
    if group in entry.groups:
        return ""
    if entry.groups is Groups.GAUGE:
        return f"{entry.name} has no fermions, so it takes no representation; leave {group.representation} out"
    return f"{entry.name} is defined for {entry.groups.value} only, and not for {group}"


def for_group(entry: Entry, group: Group) -> Entry:
    """Return the entry of a kernel in a group. Its inputs of the kind LINKS are fundamental in every representation."""
    if reason := why_unsupported(entry, group):
        raise ParameterError(reason)
    return entry if entry.group == group else _derived(entry, group)


def sibling(entry: Entry, name: str) -> Entry:
    """Look a kernel up in the group of another. One without fermions gets only its N."""
    other = CATALOGUE[name]
    return for_group(other, Group(entry.group.colours) if other.groups is Groups.GAUGE else entry.group)


@functools.cache
def _derived(entry: Entry, group: Group) -> Entry:
    derived = replace(entry, lattice=entry.lattice._replace(group=group))
    if group.is_fundamental or entry.name_of(Role.REPRESENTATION):
        return derived
    uses = [*entry.uses, _REPRESENTED, "represent"] if entry.takes_links else [*entry.uses, _PREPARED]

    def wrapped(function: Callable[..., Any]) -> Callable[..., Any]:
        if entry.represents_links:
            return functools.partial(function, representation=group.representation)
        return functools.partial(_on_represented_links, function, entry.inputs, group.representation)

    return replace(derived, function=wrapped(entry.function), terms=entry.terms and wrapped(entry.terms), uses=uses)


def _on_represented_links(
    function: Callable[..., Any], kinds: Mapping[str, ArrayKind], representation: str, /, *inputs: Array, **params: Any
) -> Any:
    both = zip(inputs, kinds.values(), strict=False)
    return function(*(represent(x, representation) if kind == LINKS else x for x, kind in both), **params)
