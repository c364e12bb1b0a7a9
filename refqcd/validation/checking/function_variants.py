"""The variants on which a user's function is checked: the default ones, or those that the user asks for."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import ParameterError

from ...catalogue import Entry
from ...catalogue.convention_kernel import stated_parameters, stated_values
from ...catalogue.entry import Params
from ...catalogue.even_odd_forms import FORMS, FULL
from ...catalogue.inputs import LINK_TYPES, ROUGH, Lattice
from ...catalogue.layout_parameters import check_agrees_with_layout, fixed_by_layout
from ...catalogue.roles import Role
from ...catalogue.variants import (
    LINKS_OPTION,
    Values,
    Variant,
    combinations_to_check,
    is_same,
    named_variant,
    other_link_types,
    variant_called,
)
from ...conventions.formulas import Formulas
from ...conventions.layout import Layout
from ...parameters import PER_SLICE, Parameter, find_name, read_parameter

Selection: TypeAlias = Mapping[str, Any] | Callable[[Params], bool] | str | None


@dataclass(frozen=True, eq=False)
class VariantPlan:
    """The variants of one kernel. Parameters are as a convention states them."""

    entry: Entry
    lattice: Lattice
    parameters: Mapping[str, Parameter]
    values: Values
    """All values that the kernel declares."""
    stated: Params
    """The parameters that the user has fixed. A function need not take them."""
    asked: frozenset[str]
    """The parameters whose values the user has chosen."""
    allows: Callable[[Params], bool]
    variants: tuple[Variant, ...]
    refused: tuple[tuple[Variant, str], ...]
    """Combinations that were asked for and do not exist, each with the reason."""
    combinations: tuple[Params, ...] = ()
    """Combinations that were asked for and exist. The type of links counts as a parameter here."""

    @property
    def plain(self) -> Params:
        return _plain(self.values, self.stated)

    def unmet_demands(self, compared: Sequence[tuple[Params, str]]) -> list[str]:
        """Say what is missing if only these parameters and types of links were compared. No other variant stands in."""
        rows = [{**params, LINKS_OPTION: links} for params, links in compared]
        planned = [{**variant.params, LINKS_OPTION: variant.links} for variant in self.variants]
        demands: dict[str, Callable[[Params], bool]] = {
            "nothing was compared on rough links, and the others hide most faults": lambda row: (
                row[LINKS_OPTION] == ROUGH
            ),
            "only single blocks were compared, which do not stand in for the operator; to check them alone, ask for "
            "them in `variants`": lambda row: bool(FORMS[self.entry.value(row, Role.FORM, FULL)].terms),
        }
        for own in self.combinations:
            words = ", ".join(f"{name}={value}" for name, value in own.items())
            demands[f"{words} was asked for, but the function ran no variant with that"] = functools.partial(_has, own)
        return [text for text, meets in demands.items() if any(map(meets, planned)) and not any(map(meets, rows))]

    def variant_called(self, name: str) -> Variant | None:
        """Return the variant of this name, whether or not it is among `variants`."""
        return _variant_called(name, self.entry, self.parameters, self.values, self.stated, self.lattice)


def _has(values: Params, row: Params) -> bool:
    return all(is_same(row[name], value) for name, value in values.items())


def _plain(values: Values, stated: Params) -> Params:
    return {name: stated.get(name, own[0]) for name, own in values.items()}


def _variant_called(
    name: str, entry: Entry, parameters: Mapping[str, Parameter], values: Values, stated: Params, lattice: Lattice
) -> Variant | None:
    spellings = {key: (stated[key],) if key in stated else own for key, own in values.items()}
    for key, setting in entry.settings.items():  # Names of release 0.1 repeat the values for each slice up to Ls.
        if key not in stated and entry.parameters[key].kind is PER_SLICE:
            lists = (value for value in setting.values if np.ndim(value))
            spellings[key] = (*values[key], *(tuple(np.resize(value, lattice.ls).tolist()) for value in lists))
    return variant_called(name, entry, spellings, lattice, {n: p for n, p in parameters.items() if n not in stated})


def plan_variants(
    entry: Entry,
    formulas: Formulas,
    lattice: Lattice,
    selection: Selection,
    params: Params,
    *,
    seeded_links: bool,
    layout: Layout | None = None,
) -> VariantPlan:
    """Generate the variants that `selection` chooses, with `params` and what the `layout` holds fixed in all."""
    parameters, values = stated_parameters(entry, formulas), stated_values(entry, formulas, lattice)
    stated = dict(read_parameter(parameters, word, value) for word, value in params.items())
    if layout is not None and (held := fixed_by_layout(entry, layout)):
        wishes = _wished_values(entry, parameters, values, stated, selection, lattice)
        for combination in itertools.product(*wishes.values()):
            check_agrees_with_layout(entry, layout, stated | dict(zip(wishes, combination, strict=True)))
        # A variant's name may spell out the value, and can then be read only while that is free.
        agreed = {
            name: value
            for name, value in held.items()
            if name not in wishes or (not isinstance(selection, str) and all(is_same(value, w) for w in wishes[name]))
        }
        stated = agreed | stated
    plain, allows = _plain(values, stated), selection if callable(selection) else lambda _: True
    if isinstance(selection, str):
        named = _variant_called(selection, entry, parameters, values, stated, lattice)
        changed = frozenset(n for n in values if named and not is_same(named.params[n], plain[n]))
        return VariantPlan(entry, lattice, parameters, values, stated, changed, allows, (named,) if named else (), ())
    if not (selection is None or callable(selection) or isinstance(selection, Mapping)):
        raise ParameterError(f"`variants` is a dictionary, a function or the name of one variant, not {selection!r}")
    chosen = dict(selection) if isinstance(selection, Mapping) else {}
    asked_links = chosen.pop(LINKS_OPTION, None)
    link_types = _link_types(asked_links, (ROUGH, *other_link_types(entry) * seeded_links))
    asked = dict(_asked_values(parameters, word, wanted, stated, values, lattice.ls) for word, wanted in chosen.items())
    tried = {name: asked.get(name, (stated[name],) if name in stated else own) for name, own in values.items()}
    rows = combinations_to_check(entry, tried, lattice, in_full=asked, allows=allows)
    variants = [
        named_variant(entry, row, plain, links, values)
        for links in link_types
        for row in (rows if asked_links or links == link_types[0] else rows[:1])
    ]
    refused, combinations = [], []
    for combination in itertools.product(*asked.values()):
        own = dict(zip(asked, combination, strict=True))
        if any(_has(own, row) for row in rows):
            combinations += [{**own, LINKS_OPTION: links} for links in link_types] if asked_links else [own] * bool(own)
        else:
            variant = named_variant(entry, {**plain, **own}, plain, ROUGH, values)
            refused.append((variant, entry.why_invalid(variant.params, lattice)))
    planned = tuple(variants), tuple(refused), tuple(combinations)
    return VariantPlan(entry, lattice, parameters, values, stated, frozenset(asked), allows, *planned)


def _wished_values(
    entry: Entry,
    parameters: Mapping[str, Parameter],
    values: Values,
    stated: Params,
    selection: Selection,
    lattice: Lattice,
) -> Values:
    """Return the values that a selection spells out."""
    if isinstance(selection, str):
        named, plain = _variant_called(selection, entry, parameters, values, stated, lattice), _plain(values, stated)
        return {n: (value,) for n, value in named.params.items() if not is_same(value, plain[n])} if named else {}
    chosen = {w: own for w, own in selection.items() if w != LINKS_OPTION} if isinstance(selection, Mapping) else {}
    return dict(_asked_values(parameters, word, own, stated, values, lattice.ls) for word, own in chosen.items())


def _link_types(wanted: Any, available: tuple[str, ...]) -> list[str]:
    words = available if wanted is None else [wanted] if isinstance(wanted, str) else wanted
    chosen = [find_name("type of links", word, LINK_TYPES) for word in words]
    if not chosen or not set(chosen) <= set(available):
        raise ParameterError(
            f"{LINKS_OPTION} can be {', '.join(available)} with this kernel and `gauge`, not {wanted!r}"
        )
    return chosen


def _asked_values(
    parameters: Mapping[str, Parameter], word: str, wanted: Any, stated: Params, declared: Values, ls: int
) -> tuple[str, tuple[Any, ...]]:
    """Read one value, or else a list of values."""
    name = find_name("parameter", word, parameters)
    is_list = isinstance(wanted, list | tuple | set | range | np.ndarray)
    is_several = is_list and not _is_one_value(parameters[name], wanted, declared[name], ls)
    values = [read_parameter(parameters, name, value)[1] for value in (wanted if is_several else [wanted])]
    if not values:
        raise ParameterError(f"`variants` lists no value of {name}")
    if name in stated and not all(is_same(value, stated[name]) for value in values):
        raise ParameterError(f"`variants` asks for {name}={wanted!r}, but `params` fixes it at {stated[name]!r}")
    return name, tuple(dict.fromkeys(values))


def _is_one_value(parameter: Parameter, wanted: Any, declared: Sequence[Any], ls: int) -> bool:
    """A list may be one value: boundary phases, a number for each slice, or a declared complex number as [re, im]."""
    try:
        value = parameter.kind.read(wanted)
    except (TypeError, ValueError):
        return False
    if not np.ndim(value):
        return any(is_same(value, own) for own in declared)
    return parameter.kind is not PER_SLICE or len(value) == ls
