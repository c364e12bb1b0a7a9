"""A table of paths as products of links: its split into passes over memory, and the derivative of a pass."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from refqcd_backends import ParameterError

from .paths import MU, NU, PLACEHOLDERS, STAPLES, Offset, PathTable, WeightedPaths, displacement, renaming

LINKS, STORED, GRADIENT = range(3)
"""The fields that a pass reads: the links, the result of the pass before, and the gradient with respect to a result."""


class Link(NamedTuple):
    """One factor of a product: the matrix V(μ) or V(μ; across) of a field, where μ is the direction of the step."""

    step: int
    source: int = LINKS
    across: int | None = None
    length: int = 1
    """How many sites the step covers."""

    @property
    def placeholders(self) -> tuple[int, ...]:
        """Those that must have a direction before this factor can be read."""
        return (abs(self.step), self.across) if self.across else (abs(self.step),)

    @property
    def backwards(self) -> Link:
        return self._replace(step=-self.step)


class Term(NamedTuple):
    """A product of links, with the number of its row in the table. None stands for the weight 1."""

    row: int | None
    links: tuple[Link, ...]


Terms: TypeAlias = tuple[Term, ...]


def terms_of(table: PathTable, given: int, others: int) -> Terms:
    """Check a table and list its paths, without those that need more directions than there are."""
    paths = [(number, tuple(path)) for number, row in enumerate(table) for path in row.paths]
    for _, path in paths:
        if not path or any(abs(step) not in PLACEHOLDERS for step in path):
            raise ParameterError(f"a path is one or more of the steps ±MU, ±NU, ±RHO and ±SIGMA, not {path}")
        if displacement(path) != displacement(paths[0][1]) or any(displacement(path)[given:]):
            raise ParameterError(f"the paths of a sum must all end at one site, and {path} does not end there")
    possible = [(row, path) for row, path in paths if len({abs(s) for s in path if abs(s) > given}) <= others]
    if not possible:
        raise ParameterError(f"the table has no path that fits into {given + others} directions")
    # The integer 1 marks a row without a weight. A float is a coefficient, whose value must not change the code.
    weighted = [not (isinstance(row.weight, int) and row.weight == 1) for row in table]
    return tuple(Term(row if weighted[row] else None, tuple(map(Link, path))) for row, path in possible)


def end_of(links: Sequence[Link]) -> Offset:
    """Return where a product ends, seen from its start."""
    return displacement(tuple(link.step for link in links for _ in range(link.length)))


@functools.lru_cache(maxsize=64)
def passes_of(terms: Terms) -> list[Terms]:
    """Split a sum into passes. All but the last make a field V(μ; ν), which the next pass reads.

    If the staples along +ν and −ν enclose the same sum of longer paths, that sum is a pass of its own.
    """
    sides = [(Link(NU), Link(-NU)), (Link(-NU), Link(NU))]
    staples = [[t for t in terms if len(t.links) > 2 and (t.links[0], t.links[-1]) == ends] for ends in sides]
    above, below = (tuple(Term(row, links[1:-1]) for row, links in side) for side in staples)
    is_link = end_of(terms[0].links) == displacement((MU,))
    if not is_link or Counter(above) != Counter(below) or all(len(term.links) == 1 for term in above):
        return [terms]
    outer = [term for term in terms if term not in staples[0] and term not in staples[1]]
    outer += [Term(None, (first, Link(MU, STORED, NU), last)) for first, last in sides]
    middle = _with_stored_staples(above)
    plain = terms_of([WeightedPaths(1, STAPLES)], 2, 0)
    return [above, tuple(outer)] if middle == above else [plain, middle, tuple(outer)]


def _with_stored_staples(terms: Terms) -> Terms:
    """Merge each two terms that differ only in the side of one plain staple into one that reads their sum."""
    left, merged = list(terms), []
    while left:
        row, links = term = left.pop(0)
        for n, (out, middle, back) in enumerate(zip(links, links[1:], links[2:], strict=False)):
            partner = Term(row, (*links[:n], back, middle, out, *links[n + 3 :]))
            if middle.step == MU and out.step == -back.step and abs(out.step) != MU and partner in left:
                left.remove(partner)
                term = Term(row, (*links[:n], Link(MU, STORED, abs(out.step)), *links[n + 3 :]))
                break
        merged.append(term)
    return tuple(merged)


@functools.lru_cache(maxsize=64)
def derivative(terms: Terms, depth: int, source: int, along: tuple[int, ...] = PLACEHOLDERS) -> Terms:
    """Return the terms of the gradient with respect to one field of a pass, whose result is V(μ) or V(μ; ν).

    The gradient G with respect to V closes each product A·L·B to a loop. Taking the factor L out of it leaves A†·G·B†.
    Only the factors `along` some placeholders are taken out.
    """
    closing, staples = Link(MU, GRADIENT, NU if depth else None, end_of(terms[0].links)[0]), []
    for row, links in terms:
        for n, link in enumerate(links):
            if link.source == source and abs(link.step) in along:
                rest = (*links[n + 1 :], closing.backwards, *links[:n])
                staple = tuple(other.backwards for other in reversed(rest)) if link.step > 0 else rest
                names = renaming([placeholder for other in (link, *staple) for placeholder in other.placeholders])
                renamed = (each._replace(step=names[each.step], across=names.get(each.across or 0)) for each in staple)
                staples.append(Term(row, tuple(renamed)))
    return tuple(staples)
