"""The functions of the fields at a site that a sum over the lattice may be made of."""

import functools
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
from .multiplying import dagger, times_with
from .products import Bracket, Chain, Family, Fields, Product, Slip

_Loops: TypeAlias = Callable[[Family], Values]
_Times: TypeAlias = Callable[[Values, Values], Values] | None


class Summands(NamedTuple):
    """A dictionary for numbers."""

    names: list[str]
    members: list[list[tuple[Family, int]]]
    """The loops in each."""
    of: Callable[[Mapping[str, Values], _Loops, _Times], Values]
    """Takes the fields, the loops and any wrong 3×3 product. Gives real `[summand, site, component]`."""


def _traces(families: Sequence[Family]) -> Summands:
    def of(_: Mapping[str, Values], loops: _Loops, __: _Times) -> Values:
        return np.concatenate([loops(family).diagonal().real for family in families])

    members = [(family, k) for family in families for k in range(len(family.directions))]
    names = [f.noun.format(*(AXES[mu] for mu in f.directions[k])) for f, k in members]
    return Summands(names, [[member] for member in members], of)


def _strengths(leaves: Sequence[Family], pairs: Sequence[tuple[int, int]]) -> Summands:
    def of(_: Mapping[str, Values], loops: _Loops, multiply: _Times) -> Values:
        total = np.sum([loops(family) for family in leaves], axis=0)
        first, second = ((total - dagger(total))[:, :, list(planes)] / 8 for planes in zip(*pairs, strict=True))
        if multiply is None:
            traces = first.diagonal() * np.trace(second)[..., None]
            return np.concatenate([np.einsum("ab...,ba...->...a", first, second), traces]).real
        whole = multiply(first, second).diagonal()
        # A wrong product of the traceless parts does not expand into traces, so this stands for their product.
        traceless = multiply(*(x - np.eye(len(x))[:, :, None, None] * np.trace(x) / len(x) for x in (first, second)))
        return np.concatenate([whole, len(first) * (whole - traceless.diagonal())]).real

    planes = ["".join(AXES[mu] for mu in plane) for plane in PLANES]
    names = [form.format(planes[p], planes[q]) for form in ("tr(F_{} F_{})", "tr F_{} tr F_{}") for p, q in pairs]
    return Summands(names, [[(family, k) for family in leaves for k in set(pair)] for pair in pairs] * 2, of)


def _inner_products(names: Sequence[str]) -> Summands:
    pairs = itertools.combinations_with_replacement(names, 2)
    every = itertools.product((True, False), pairs, ("Re", "Im"))
    forms = [(conj, a, b, part) for conj, (a, b), part in every if not (conj and a == b and part == "Im")]

    def of(at: Mapping[str, Values], _: _Loops, __: _Times) -> Values:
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


def _brackets(chain: Chain) -> Iterator[Bracket]:
    for part in chain:
        if isinstance(part, Bracket):
            yield from (part, *_brackets(part.left + part.right))


class SummandsOnSites:
    """Evaluates summands, perhaps with wrong or reweighted loops. One more summand, the last, is the constant 1."""

    def __init__(self, summands: Summands, fields: Fields, sites: Values) -> None:
        self._of = summands.of
        self._at = {name: x[sites].swapaxes(1, 3).reshape(len(sites), -1) for name, x in fields.matter.items()}
        self._terms = {family: Evaluator(fields, family, sites) for own in summands.members for family, _ in own}

    def is_shared(self, slip: Slip) -> bool:
        """Whether the slip is in a routine that may multiply the loops too."""
        has_products = any(family.is_closed for family in self._terms)
        return has_products and any(part.is_plain for own in slip.values() for part in _brackets(own.factors))

    def differs(self, family: Family, instance: int, product: Product, weight: float) -> bool:
        """For some directions a slip may change nothing."""
        wrong, right = (self._terms[family].chain(own.factors)[:, :, instance] for own in (product, family.product))
        return not np.allclose(weight * wrong, right, rtol=0, atol=1e-13)

    def values(self, slip: Slip | None = None, weight: complex = 1.0, *, everywhere: bool = False) -> Values:
        """With `everywhere`, a slip in the routine for a·b is also in the product of two field strengths."""

        def loops(family: Family) -> Values:
            terms = self._terms[family]
            return (
                weight * terms.chain(slip[family].factors)
                if slip and family in slip
                else terms.chain(family.product.factors)
            )

        parts = (part for product in (slip or {}).values() for part in _brackets(product.factors))
        shared = next((part.slip for part in parts if part.is_plain and everywhere), None)
        values = self._of(self._at, loops, functools.partial(times_with, shared) if shared else None)
        return np.concatenate([values, np.full_like(values[:1], 1 / values.shape[2])])
