"""The functions of the fields at a site that a sum over the lattice may be made of."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from ....gauge.paths import LINK, MU, NU, PLAQUETTE, RECTANGLE
from ....gauge.planes import PLANES
from ..fields import Values
from ..wording import AXES
from . import dictionary
from .evaluator import Evaluator
from .products import Family, Fields, Slip
from .routines import dagger

_Loops: TypeAlias = Callable[[Family], Values]


class Summands(NamedTuple):
    """A dictionary for numbers."""

    names: list[str]
    members: list[list[tuple[Family, int]]]
    """The loops in each."""
    of: Callable[[Mapping[str, Values], _Loops], Values]
    """Takes the fields on some sites and the loops there, and gives real `[summand, site, spin and colour]`."""


def _traces(families: Sequence[Family]) -> Summands:
    def of(_: Mapping[str, Values], loops: _Loops) -> Values:
        return np.concatenate([loops(family).diagonal().real for family in families])

    members = [(family, k) for family in families for k in range(len(family.directions))]
    names = [f.noun.format(*(AXES[mu] for mu in f.directions[k])) for f, k in members]
    return Summands(names, [[member] for member in members], of)


def _strengths(leaves: Sequence[Family], pairs: Sequence[tuple[int, int]]) -> Summands:
    def of(_: Mapping[str, Values], loops: _Loops) -> Values:
        total = np.sum([loops(family) for family in leaves], axis=0)
        first, second = ((total - dagger(total))[:, :, list(planes)] / 8 for planes in zip(*pairs, strict=True))
        products = [np.einsum("ab...,ba...->...a", first, second), first.diagonal() * np.trace(second)[..., None]]
        return np.concatenate(products).real

    planes = ["".join(AXES[mu] for mu in plane) for plane in PLANES]
    names = [form.format(planes[p], planes[q]) for form in ("tr(F_{} F_{})", "tr F_{} tr F_{}") for p, q in pairs]
    return Summands(names, [[(family, k) for family in leaves for k in set(pair)] for pair in pairs] * 2, of)


def _inner_products(names: Sequence[str]) -> Summands:
    pairs = itertools.combinations_with_replacement(names, 2)
    every = itertools.product((True, False), pairs, ("Re", "Im"))
    forms = [(conj, a, b, part) for conj, (a, b), part in every if not (conj and a == b and part == "Im")]

    def of(at: Mapping[str, Values], _: _Loops) -> Values:
        turns = {"Re": 1, "Im": -1j}
        return np.array([(turns[part] * (at[a].conj() if conj else at[a]) * at[b]).real for conj, a, b, part in forms])

    words = [f"{part}⟨{a}, {b}⟩" if conj else f"{part} Σ {a}·{b}" for conj, a, b, part in forms]
    return Summands([f"the term {own}" for own in words], [[] for _ in forms], of)


def dictionaries_of_summands(fields: Fields) -> Iterator[Summands]:
    """Yield inner products of fields; or traces of plaquettes, the charge, the energy, rectangles and links."""
    if not fields.links:
        yield _inner_products(list(fields.matter))
    for source in fields.links if len(fields.links) == 1 and not fields.matter else ():
        closed = dictionary.loops(source, (PLAQUETTE, RECTANGLE, (MU, NU, NU, -MU, -NU, -NU)), "loop")
        loops, leaves = (
            [replace(f, is_closed=False) for f in closed],
            dictionary.loops(source, dictionary.LEAVES, "leaf"),
        )
        yield _traces(loops[:1])
        yield _strengths(leaves, [(0, 5), (1, 4), (2, 3)])
        yield _strengths(leaves, [(plane, plane) for plane in range(6)])
        yield _traces(loops)
        yield _traces(dictionary.staples(source, LINK))


class SummandsOnSites:
    """Evaluates summands, perhaps with wrong or reweighted loops. One more summand, the last, is the constant 1."""

    def __init__(self, summands: Summands, fields: Fields, sites: Values) -> None:
        self._of = summands.of
        self._at = {name: x[sites].swapaxes(1, 3).reshape(len(sites), -1) for name, x in fields.matter.items()}
        self._terms = {family: Evaluator(fields, family, sites) for own in summands.members for family, _ in own}

    def values(self, slip: Slip | None = None, weight: float = 1.0) -> Values:
        def loops(family: Family) -> Values:
            terms = self._terms[family]
            return (
                weight * terms.chain(slip[family].factors)
                if slip and family in slip
                else terms.chain(family.product.factors)
            )

        values = self._of(self._at, loops)
        return np.concatenate([values, np.full_like(values[:1], 1 / values.shape[2])])
