"""The combinations of parameters on which a kernel is tried, generated from the values that it declares."""

import functools
import itertools
import math
import random
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ..parameters import PER_SLICE, Parameter, read_parameter
from .entry import Entry, Params
from .inputs import LINK_TYPES, ROUGH, Lattice
from .roles import SWITCHES, Role

Values: TypeAlias = Mapping[str, Sequence[Any]]
"""The values to try for each parameter. The first is that of the plain kernel."""
_Row: TypeAlias = tuple[int, ...]
"""Which value each parameter has."""
_Pair: TypeAlias = tuple[tuple[int, int], ...]
"""Two parameters, or one, each with one of its values."""
_SAMPLES = 4000
_EXACTLY = "!"
LINKS_OPTION = "links"
"""Chooses among `LINK_TYPES` in the names and selections of variants, as a parameter would."""


@dataclass(frozen=True)
class Variant:
    """All parameters of a kernel, and the type of its seeded links."""

    name: str
    params: Params = field(hash=False)
    links: str = ROUGH


def declared_values(entry: Entry, lattice: Lattice | None = None) -> dict[str, tuple[Any, ...]]:
    """Return each parameter's values. On a `lattice` of the user's choice, slices and blocks are made to fit."""
    values = {name: entry.settings[name].values for name in entry.parameters}
    if lattice is None:
        return values
    for name, own in values.items():
        if entry.parameters[name].kind is PER_SLICE:
            values[name] = tuple(_on_slices(value, lattice.ls) for value in own)
    for role, value in ((Role.SLICES, lattice.ls), (Role.EXTENTS, lattice.extents)):
        if sized := entry.name_of(role):
            values[sized] = (value, *(other for other in values[sized][1:] if other != value))
    if block := entry.name_of(Role.BLOCK_EXTENTS):
        values[block] = tuple(dict.fromkeys(tuple(map(_fitting, own, lattice.extents)) for own in values[block]))
    return values


def _fitting(length: int, extent: int) -> int:
    """Lengthen a block until it divides the extent. An even one stays even, as even-odd layouts need."""
    fitting = [n for n in range(1, extent + 1) if extent % (n * (2 - extent % 2)) == 0]
    return next((n for n in fitting if n >= length), fitting[-1])


def _on_slices(value: Any, ls: int) -> Any:
    if not np.ndim(value):
        return value
    return tuple(np.interp(np.linspace(0, len(value) - 1, ls), range(len(value)), value).tolist())


def is_same(first: Any, second: Any) -> bool:
    """Say whether two values of a parameter are equal."""
    return bool(np.array_equal(first, second))


def _brief(value: Any, digits: str = ".2g") -> str:
    if np.ndim(value):
        return "(" + " ".join(_brief(part, digits) for part in value) + ")"
    return format(value, digits).strip("()") if isinstance(value, float | complex) else str(value)


def _spelling(value: Any, declared: Sequence[Any]) -> str:
    """Two digits tell the declared values apart. Any other gets all its digits, and a mark if it looks like one."""
    if any(is_same(value, own) for own in declared):
        return _brief(value)
    return (text := _brief(value, "")) + _EXACTLY * (text in map(_brief, declared))


def named_variant(
    entry: Entry, params: Params, plain: Params, links: str = ROUGH, declared: Values | None = None
) -> Variant:
    """Name a variant by what it changes in the `plain` one, as in `wilson_hop[parity=0,dagger=True]`."""
    words = []
    for name, value in params.items():
        if not is_same(value, plain[name]):
            words.append(f"{name}={_spelling(value, [value] if declared is None else declared[name])}")
    words += [] if links == ROUGH else [f"{LINKS_OPTION}={links}"]
    return Variant(f"{entry.name}[{','.join(words)}]" if words else entry.name, params, links)


def variant_called(
    name: str, entry: Entry, values: Values, lattice: Lattice, free: Mapping[str, Parameter] | None = None
) -> Variant | None:
    """Undo `named_variant`, for any combination of the declared values, and any value of the `free` parameters."""
    match = re.fullmatch(rf"{re.escape(entry.name)}(?:\[(.+)\])?", name.strip())
    if match is None:
        return None
    choices = {**values, LINKS_OPTION: LINK_TYPES if entry.takes_links else (ROUGH,)}
    params = {key: own[0] for key, own in choices.items()}
    for word in match[1].split(",") if match[1] else ():
        key, _, text = (part.strip() for part in word.partition("="))
        spelt = {_brief(value): value for value in reversed(choices.get(key, ()))}
        text_of_value = text.removesuffix(_EXACTLY)
        if text in spelt:
            params[key] = spelt[text]
        elif free and key in free:
            is_list = text_of_value.startswith("(")
            params[key] = read_parameter(free, key, text_of_value.strip("()").split() if is_list else text_of_value)[1]
        else:
            return None
    links = params.pop(LINKS_OPTION)
    return None if entry.why_invalid(params, lattice) else Variant(match[0], params, links)


class _WatchedParams(Mapping[str, Any]):
    """Parameters that note which of them are read."""

    def __init__(self, params: Params) -> None:
        self._params = params
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        value = self._params[name]
        self.read.add(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)


class _Combinations:
    """The allowed combinations of some parameters' values."""

    def __init__(self, entry: Entry, values: Values, lattice: Lattice, allows: Callable[[Params], bool]) -> None:
        self._entry, self._values, self._lattice, self._allows = entry, values, lattice, allows
        self._sizes = [len(own) for own in values.values()]
        self._known: dict[_Row, bool] = {}
        roles = [entry.settings[name].role if name in entry.settings else None for name in values]
        self.switches = [place for place, role in enumerate(roles) if role in SWITCHES]

    def _starts(self) -> Iterator[_Row]:
        """Yield rows from which to look for one that is allowed, the plainest first."""
        yield from self._product(self.switches)
        yield from _drawn_rows(tuple(self._sizes))

    def params(self, row: _Row) -> dict[str, Any]:
        return {name: own[index] for (name, own), index in zip(self._values.items(), row, strict=True)}

    def _is_allowed(self, row: _Row) -> bool:
        if row not in self._known:
            params = self.params(row)
            self._known[row] = not self._entry.why_invalid(params, self._lattice) and bool(self._allows(params))
        return self._known[row]

    def _product(self, places: Collection[int]) -> Iterator[_Row]:
        return itertools.product(*(range(size if n in places else 1) for n, size in enumerate(self._sizes)))

    def _first_allowed_with(self, fixed: _Pair) -> _Row | None:
        """A refusal holds for all rows that share the values that it read, so those need not be tried."""
        names, places = list(self._values), dict(fixed)
        refused: dict[tuple[int, ...], set[_Row]] = {}
        for start in self._starts():
            if any(tuple(map(start.__getitem__, read)) in own for read, own in refused.items()):
                continue
            if self._is_allowed(row := _changed(start, fixed)):
                return row
            if self._entry.why_invalid(watched := _WatchedParams(self.params(row)), self._lattice):
                read = tuple(n for n, name in enumerate(names) if name in watched.read and n not in places)
                refused.setdefault(read, set()).add(tuple(map(start.__getitem__, read)))
                if len(refused[read]) == math.prod(self._sizes[n] for n in read):
                    return None
        return None

    def _plainest_with(self, fixed: _Pair) -> _Row | None:
        """Find an allowed row with these values, and put back the first value wherever that is allowed too."""
        row = self._first_allowed_with(fixed)
        for place in range(len(self._sizes)) if row else ():
            if row and place not in dict(fixed) and self._is_allowed(plainer := _changed(row, ((place, 0),))):
                row = plainer
        return row

    def every_combination(self, places: Sequence[int]) -> list[_Row]:
        """Give each combination of these parameters' values a row, in which the others are as plain as may be."""
        rows = (self._plainest_with(tuple((n, row[n]) for n in places)) for row in self._product(places))
        return [row for row in rows if row is not None]

    def each_value_alone(self) -> list[_Row]:
        return [row for place in range(len(self._sizes)) for row in self.every_combination([place])]

    def pairs(self, places: Iterable[int]) -> list[_Pair]:
        """List the pairs of values of these parameters."""
        choices = [[(n, index) for index in range(self._sizes[n])] for n in places if self._sizes[n] > 1]
        return [pair for both in itertools.combinations(choices, 2) for pair in itertools.product(*both)]

    def singles(self) -> list[_Pair]:
        return [((n, index),) for n, size in enumerate(self._sizes) for index in range(size)]

    def covering(self, wanted: Sequence[_Pair], rows: Sequence[_Row]) -> list[_Row]:
        """Add rows until each wanted pair that is allowed is in one. Each new row takes as many as it can."""
        covered = list(rows)
        met = {pair for row in rows for pair in _pairs_in(row)}
        left = dict.fromkeys(pair for pair in wanted if pair not in met)
        while left:
            first = next(iter(left))
            del left[first]
            if (row := self._plainest_with(first)) is None:
                continue
            fixed = dict(first)
            for pair in left:
                if all(fixed.get(n, index) == index for n, index in pair) and self._is_allowed(_changed(row, pair)):
                    row, fixed = _changed(row, pair), fixed | dict(pair)
            covered.append(row)
            for pair in _pairs_in(row):
                left.pop(pair, None)
        return covered


@functools.cache
def _drawn_rows(sizes: tuple[int, ...]) -> list[_Row]:
    """Draw rows at random, and put those first that have the most first values."""
    generator = random.Random(0)
    rows = dict.fromkeys(tuple(map(generator.randrange, sizes)) for _ in range(_SAMPLES))
    return sorted(rows, key=lambda row: -row.count(0))


def _changed(row: _Row, changes: _Pair) -> _Row:
    changed = list(row)
    for place, index in changes:
        changed[place] = index
    return tuple(changed)


def _pairs_in(row: _Row) -> Iterator[_Pair]:
    for count in (1, 2):
        yield from itertools.combinations(enumerate(row), count)


def combinations_to_check(
    entry: Entry,
    values: Values,
    lattice: Lattice,
    *,
    in_full: Collection[str] = (),
    allows: Callable[[Params], bool] = lambda _: True,
) -> list[Params]:
    """List the parameters on which someone else's code is tried.

    First comes the plain kernel. Then come all combinations of the switches, and of the parameters named
    `in_full`. Then each other value is tried alone, which tells where a fault lies. The last rows make every pair of
    values meet. Only what `allows` accepts is listed.
    """
    space = _Combinations(entry, values, lattice, allows)
    asked = [place for place, name in enumerate(values) if name in in_full]
    rows = [*space.every_combination(sorted({*space.switches, *asked})), *space.each_value_alone()]
    rows = space.covering(space.pairs(range(len(values))), list(dict.fromkeys(rows)))
    return list(map(space.params, rows))


def variants_to_validate(entry: Entry) -> list[Variant]:
    """List the variants on which refqcd checks itself: the plain one, each value once, and each pair of switches.

    refqcd has one routine for all combinations, so it needs fewer than other codes.
    """
    space = _Combinations(entry, declared_values(entry), entry.lattice, lambda _: True)
    rows = space.covering([*space.pairs(space.switches), *space.singles()], space.every_combination([]))
    plain = space.params(rows[0])
    variants = [named_variant(entry, space.params(row), plain) for row in rows]
    return [*variants, *(named_variant(entry, plain, plain, links) for links in other_link_types(entry))]


def other_link_types(entry: Entry) -> tuple[str, ...]:
    """Name the types of links that a kernel is tried on besides rough ones."""
    return LINK_TYPES[1:] if entry.takes_links else ()
