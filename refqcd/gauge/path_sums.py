"""Evaluates tables of weighted paths, as loops that share the links and the staples which paths have in common."""

from __future__ import annotations

import functools
import operator
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from refqcd_backends import Array, kernel, shift, sum_over
from refqcd_backends.differentiation import derivatives

from ..algebra.colour import adjoint
from .directions import DressedLinks, stack_links
from .path_terms import GRADIENT, LINKS, STORED, Link, Term, Terms, derivative, end_of, passes_of, terms_of
from .paths import MU, PLACEHOLDERS, Offset, Path, PathTable, WeightedPaths


def sum_paths(links: Array | DressedLinks, table: PathTable, given: Sequence[int], others: Sequence[int] = ()) -> Array:
    """Return Σ weight × (the product of the links along the path from x), inside a kernel.

    `given` holds the directions of the first placeholders: μ, or μ and ν, and so on. The remaining placeholders
    of a path are summed over all choices of different directions from `others`. All paths must end at the same
    site. A step on `DressedLinks` takes the link that is dressed in those of `others` which are not yet chosen.
    """
    source = links if isinstance(links, DressedLinks) else DressedLinks(links)
    terms = terms_of(table, len(given), len(others))
    return _PathSums(source, {}, [row.weight for row in table], dict(enumerate(given, MU)), tuple(others)).sum(terms)


def path_product(links: Array, path: Path, directions: Sequence[int]) -> Array:
    """Return the product of the links along one path from x, inside a kernel. `directions` are those of μ, ν, …"""
    return sum_paths(links, [WeightedPaths(1, (path,))], directions)


def path_links(links: Array, table: PathTable) -> Array:
    """Return `sum_paths` for each direction μ, summed over the other three, as a field with the shape of `links`.

    Staples within staples are computed once and stored, so that nesting adds passes and does not multiply work.
    """
    weights, stored = [row.weight for row in table], None
    *inner_passes, last_pass = passes_of(terms_of(table, 1, 3))
    for terms in inner_passes:
        stored = _pass(links, stored, terms, 1, *weights)
    return _pass(links, stored, last_pass, 0, *weights)


def plane_gradient(links: Array, table: PathTable, gradient: Array) -> Array:
    """Return the links' gradient, given that with respect to `sum_paths` of closed paths in the planes μ < ν.

    The `gradient` has a row for both orders of μ and ν, as `DressedLinks` of depth 1, and each order must give the
    same term. Then every link is met as one along the first direction, which halves the work.
    """
    staples = derivative(terms_of(table, 2, 2), 1, LINKS, along=(MU,))
    return _one_pass(links, None, gradient, staples, 0, *(row.weight for row in table))


@dataclass(frozen=True)
class _PathSums:
    """Sums of paths from x, for one choice of directions for some of the placeholders.

    Sums and shifted links are remembered, since eager code would pay for them again.
    """

    links: DressedLinks
    derived: Mapping[int, Array]
    """The other fields that factors name as their source."""
    weights: Sequence[Any]
    directions: Mapping[int, int]
    others: tuple[int, ...]
    _sums: dict[Terms, Array] = field(default_factory=dict, init=False)
    _shifted: dict[tuple[Link, Offset], Array] = field(default_factory=dict, init=False)

    def sum(self, terms: Terms) -> Array:
        """Add up terms. A weight that they all have is applied once."""
        if terms not in self._sums:
            row = terms[0].row
            if row is not None and all(term.row == row for term in terms):
                self._sums[terms] = self.weights[row] * self.sum(tuple(Term(None, links) for _, links in terms))
            else:
                self._sums[terms] = functools.reduce(operator.add, self._partial_sums(terms))
        return self._sums[terms]

    def _partial_sums(self, terms: Terms) -> Iterator[Array]:
        """Factor out first and last links, as Horner's rule does, and loop over the directions that remain open.

        A link whose direction is known is factored out before the loop. That saves products, and it gives
        different shapes loops of their own, which keeps the compiled code within the registers.
        """
        while terms:
            open_terms = [term for term in terms if self._open(term.links[0])]
            if shared := self._most_shared_end(terms):
                end, link = shared
                group = tuple(term for term in terms if len(term.links) > 1 and term.links[end] == link)
                yield self._after_first(group) if end == 0 else self._before_last(group)
            elif open_terms:
                placeholder = self._open(open_terms[0].links[0])
                group = tuple(term for term in open_terms if self._open(term.links[0]) == placeholder)
                yield self._over_directions(placeholder, group)
            else:
                group = terms
                for row, (link,) in group:
                    yield self._factor([link]) if row is None else self.weights[row] * self._factor([link])
            terms = tuple(term for term in terms if term not in group)

    def _open(self, link: Link) -> int:
        """Return a placeholder of this factor that has no direction yet, or 0."""
        return next((placeholder for placeholder in link.placeholders if placeholder not in self.directions), 0)

    def _most_shared_end(self, terms: Terms) -> tuple[int, Link] | None:
        """Find the first (0) or the last (−1) link of known direction that the most products have."""
        # Of equal counts the earlier wins, and this order needs the fewest shifts.
        ends = Counter(
            (end, links[end])
            for _, links in terms
            for end in ((0, -1) if links[0].step < 0 else (-1, 0))
            if len(links) > 1 and not self._open(links[end])
        )
        return max(ends, key=ends.__getitem__, default=None)

    def _after_first(self, terms: Terms) -> Array:
        first = terms[0].links[0]
        rest, mu = self.sum(tuple(Term(row, links[1:]) for row, links in terms)), self.directions[abs(first.step)]
        if first.step > 0:
            return self._factor([first]) @ shift(rest, mu, first.length)
        return shift(adjoint(self._factor([first.backwards])) @ rest, mu, -first.length)

    def _before_last(self, terms: Terms) -> Array:
        return self.sum(tuple(Term(row, links[:-1]) for row, links in terms)) @ self._factor(terms[0].links)

    def _over_directions(self, placeholder: int, terms: Terms) -> Array:
        def towards(direction: int, others: tuple[int, ...]) -> Array:
            return replace(self, directions={**self.directions, placeholder: direction}, others=others).sum(terms)

        return sum_over([(nu, self.others[:n] + self.others[n + 1 :]) for n, nu in enumerate(self.others)], towards)

    def _factor(self, links: Sequence[Link]) -> Array:
        """Return the matrix of the last step of a path from x."""
        if links[-1].step > 0:
            return self._link_at(links[-1], end_of(links[:-1]))
        return adjoint(self._link_at(links[-1].backwards, end_of(links)))

    def _link_at(self, link: Link, offset: Offset) -> Array:
        if (link, offset) not in self._shifted:
            if axis := max((placeholder for placeholder in PLACEHOLDERS if offset[placeholder - 1]), default=0):
                nearer = self._link_at(link, (*offset[: axis - 1], 0, *offset[axis:]))
                matrix = shift(nearer, self.directions[axis], offset[axis - 1])
            elif link.source != LINKS:
                mu, *across = (self.directions[placeholder] for placeholder in link.placeholders)
                matrix = DressedLinks(self.derived[link.source], depth=len(across)).link(mu, across)
            else:
                matrix = self.links.link(self.directions[link.step], self.others)
            self._shifted[link, offset] = matrix
        return self._shifted[link, offset]


def _pass_gradient(
    source: int,
    gradient: Array,
    _: Array,
    links: Array,
    stored: Array | None,
    terms: Terms,
    depth: int,
    *weights: float,
) -> Array:
    staples = derivative(terms, depth, source)
    return _one_pass(links, stored, gradient, staples, int(source == STORED), *weights)


@derivatives(functools.partial(_pass_gradient, LINKS), functools.partial(_pass_gradient, STORED))
def _pass(links: Array, stored: Array | None, terms: Terms, depth: int, *weights: float) -> Array:
    """Return V(μ), or V(μ; ν) at a depth of 1. Its gradients are passes too, whose tables are derived from its own."""
    return _one_pass(links, stored, None, terms, depth, *weights)


@kernel
def _one_pass(
    links: Array, stored: Array | None, gradient: Array | None, terms: Terms, depth: int, *weights: float
) -> Array:
    def row(mu: int, others: Sequence[int]) -> Array:
        given, derived = dict(enumerate((mu, *others[:depth]), MU)), {STORED: stored, GRADIENT: gradient}
        return _PathSums(DressedLinks(links), derived, weights, given, tuple(others[depth:])).sum(terms)

    return stack_links(row, depth=depth)
