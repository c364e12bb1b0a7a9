"""Evaluates tables of weighted paths, as loops that share the links and the staples which paths have in common."""

from __future__ import annotations

import functools
import operator
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from refqcd_backends import Array, ParameterError, kernel, shift, sum_over

from ..algebra.colour import adjoint
from .directions import DressedLinks, stack_links
from .paths import MU, NU, PLACEHOLDERS, STAPLES, Offset, Path, PathTable, WeightedPaths, displacement


def sum_paths(links: Array | DressedLinks, table: PathTable, given: Sequence[int], others: Sequence[int] = ()) -> Array:
    """Return Σ weight × (the product of the links along the path from x), inside a kernel.

    `given` holds the directions of the first placeholders: μ, or μ and ν, and so on. The remaining placeholders
    of a path are summed over all choices of different directions from `others`. All paths must end at the same
    site. A step on `DressedLinks` takes the link that is dressed in those of `others` which are not yet chosen.
    """
    source = links if isinstance(links, DressedLinks) else DressedLinks(links)
    terms = _terms(table, len(given), len(others))
    return _PathSums(source, None, [row.weight for row in table], dict(enumerate(given, MU)), tuple(others)).sum(terms)


def path_product(links: Array, path: Path, directions: Sequence[int]) -> Array:
    """Return the product of the links along one path from x, inside a kernel. `directions` are those of μ, ν, …"""
    return sum_paths(links, [WeightedPaths(1, (path,))], directions)


def path_links(links: Array, table: PathTable) -> Array:
    """Return `sum_paths` for each direction μ, summed over the other three, as a field with the shape of `links`.

    Staples within staples are computed once and stored, so that nesting adds passes and does not multiply work.
    """
    weights, stored = [row.weight for row in table], None
    *inner_passes, last_pass = _passes(_terms(table, 1, 3))
    for terms in inner_passes:
        stored = _one_pass(links, stored, terms, 1, *weights)
    return _one_pass(links, stored, last_pass, 0, *weights)


class _Link(NamedTuple):
    """One factor of a product: the link of a step, or the stored sum V(μ; across), which is a step along μ."""

    step: int
    across: int | None = None

    @property
    def placeholder(self) -> int:
        """The placeholder that must have a direction before this factor can be read."""
        return self.across or abs(self.step)


class _Term(NamedTuple):
    """A product of links, with the number of its row in the table. None stands for the weight 1."""

    row: int | None
    links: tuple[_Link, ...]


_Terms: TypeAlias = tuple[_Term, ...]


def _terms(table: PathTable, given: int, others: int) -> _Terms:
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
    return tuple(_Term(row if weighted[row] else None, tuple(map(_Link, path))) for row, path in possible)


def _end_of(links: Sequence[_Link]) -> Offset:
    return displacement(tuple(link.step for link in links))


@dataclass(frozen=True)
class _PathSums:
    """Sums of paths from x, for one choice of directions for some of the placeholders.

    Sums and shifted links are remembered, since eager code would pay for them again.
    """

    links: DressedLinks
    stored: DressedLinks | None
    weights: Sequence[Any]
    directions: Mapping[int, int]
    others: tuple[int, ...]
    _sums: dict[_Terms, Array] = field(default_factory=dict, init=False)
    _shifted: dict[tuple[_Link, Offset], Array] = field(default_factory=dict, init=False)

    def sum(self, terms: _Terms) -> Array:
        """Add up terms. A weight that they all have is applied once."""
        if terms not in self._sums:
            row = terms[0].row
            if row is not None and all(term.row == row for term in terms):
                self._sums[terms] = self.weights[row] * self.sum(tuple(_Term(None, links) for _, links in terms))
            else:
                self._sums[terms] = functools.reduce(operator.add, self._partial_sums(terms))
        return self._sums[terms]

    def _partial_sums(self, terms: _Terms) -> Iterator[Array]:
        """Factor out first and last links, as Horner's rule does, and loop over the directions that remain open.

        A link whose direction is known is factored out before the loop. That saves products, and it gives
        different shapes loops of their own, which keeps the compiled code within the registers.
        """
        while terms:
            open_terms = [term for term in terms if term.links[0].placeholder not in self.directions]
            if shared := self._most_shared_end(terms):
                end, link = shared
                group = tuple(term for term in terms if len(term.links) > 1 and term.links[end] == link)
                yield self._after_first(group) if end == 0 else self._before_last(group)
            elif open_terms:
                placeholder = open_terms[0].links[0].placeholder
                group = tuple(term for term in open_terms if term.links[0].placeholder == placeholder)
                yield self._over_directions(placeholder, group)
            else:
                group = terms
                for row, (link,) in group:
                    yield self._factor([link]) if row is None else self.weights[row] * self._factor([link])
            terms = tuple(term for term in terms if term not in group)

    def _most_shared_end(self, terms: _Terms) -> tuple[int, _Link] | None:
        """Find the first (0) or the last (−1) link of known direction that the most products have."""
        # Of equal counts the earlier wins, and this order needs the fewest shifts.
        ends = Counter(
            (end, links[end])
            for _, links in terms
            for end in ((0, -1) if links[0].step < 0 else (-1, 0))
            if len(links) > 1 and links[end].placeholder in self.directions
        )
        return max(ends, key=ends.__getitem__, default=None)

    def _after_first(self, terms: _Terms) -> Array:
        first = terms[0].links[0]
        rest, mu = self.sum(tuple(_Term(row, links[1:]) for row, links in terms)), self.directions[abs(first.step)]
        if first.step > 0:
            return self._factor([first]) @ shift(rest, mu)
        return shift(adjoint(self._factor([_Link(-first.step)])) @ rest, mu, -1)

    def _before_last(self, terms: _Terms) -> Array:
        return self.sum(tuple(_Term(row, links[:-1]) for row, links in terms)) @ self._factor(terms[0].links)

    def _over_directions(self, placeholder: int, terms: _Terms) -> Array:
        def towards(direction: int, others: tuple[int, ...]) -> Array:
            return replace(self, directions={**self.directions, placeholder: direction}, others=others).sum(terms)

        return sum_over([(nu, self.others[:n] + self.others[n + 1 :]) for n, nu in enumerate(self.others)], towards)

    def _factor(self, links: Sequence[_Link]) -> Array:
        """Return the matrix of the last step of a path from x."""
        if links[-1].step > 0:
            return self._link_at(links[-1], _end_of(links[:-1]))
        return adjoint(self._link_at(_Link(-links[-1].step), _end_of(links)))

    def _link_at(self, link: _Link, offset: Offset) -> Array:
        if (link, offset) not in self._shifted:
            if axis := max((placeholder for placeholder in PLACEHOLDERS if offset[placeholder - 1]), default=0):
                nearer = self._link_at(link, (*offset[: axis - 1], 0, *offset[axis:]))
                matrix = shift(nearer, self.directions[axis], offset[axis - 1])
            elif self.stored is not None and link.across:
                matrix = self.stored.link(self.directions[MU], [self.directions[link.across]])
            else:
                matrix = self.links.link(self.directions[link.step], self.others)
            self._shifted[link, offset] = matrix
        return self._shifted[link, offset]


@functools.lru_cache(maxsize=64)
def _passes(terms: _Terms) -> list[_Terms]:
    """Split a sum into passes. All but the last make a field V(μ; ν), which the next pass reads.

    If the staples along +ν and −ν enclose the same sum of longer paths, that sum is a pass of its own.
    """
    sides = [(_Link(NU), _Link(-NU)), (_Link(-NU), _Link(NU))]
    staples = [[t for t in terms if len(t.links) > 2 and (t.links[0], t.links[-1]) == ends] for ends in sides]
    above, below = (tuple(_Term(row, links[1:-1]) for row, links in side) for side in staples)
    is_link = _end_of(terms[0].links) == displacement((MU,))
    if not is_link or Counter(above) != Counter(below) or all(len(term.links) == 1 for term in above):
        return [terms]
    outer = [term for term in terms if term not in staples[0] and term not in staples[1]]
    outer += [_Term(None, (first, _Link(MU, across=NU), last)) for first, last in sides]
    middle = _with_stored_staples(above)
    plain = _terms([WeightedPaths(1, STAPLES)], 2, 0)
    return [above, tuple(outer)] if middle == above else [plain, middle, tuple(outer)]


def _with_stored_staples(terms: _Terms) -> _Terms:
    """Merge each two terms that differ only in the side of one plain staple into one that reads their sum."""
    left, merged = list(terms), []
    while left:
        row, links = term = left.pop(0)
        for n, (out, middle, back) in enumerate(zip(links, links[1:], links[2:], strict=False)):
            partner = _Term(row, (*links[:n], back, middle, out, *links[n + 3 :]))
            if middle.step == MU and out.step == -back.step and out.placeholder != MU and partner in left:
                left.remove(partner)
                term = _Term(row, (*links[:n], _Link(MU, across=out.placeholder), *links[n + 3 :]))
                break
        merged.append(term)
    return tuple(merged)


@kernel
def _one_pass(links: Array, stored: Array | None, terms: _Terms, depth: int, *weights: float) -> Array:
    def row(mu: int, others: Sequence[int]) -> Array:
        given = dict(enumerate((mu, *others[:depth]), MU))
        earlier = None if stored is None else DressedLinks(stored, depth=1)
        return _PathSums(DressedLinks(links), earlier, weights, given, tuple(others[depth:])).sum(terms)

    return stack_links(row, depth=depth)
