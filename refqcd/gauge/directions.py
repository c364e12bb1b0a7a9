"""Fields with a row for each link direction, for smearings that act in some of the directions."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from refqcd_backends import Array, ParameterError, compute_index, kernel, namespace, stack_over

from ..lattice.fields import DIRECTIONS


def active_directions(directions: Sequence[int], what: str = "smearing") -> tuple[int, ...]:
    """Check and sort the directions that a smearing, or `what` else, acts in."""
    active = tuple(mu for mu in DIRECTIONS if mu in directions)
    if len(active) != len(directions) or len(active) < 2:
        raise ParameterError(f"{what} needs two to four different directions from 0 to 3, not {directions}")
    return active


def _rows(directions: Sequence[int], depth: int) -> list[tuple[int, tuple[int, ...]]]:
    """List each direction μ with the others, once for each set of `depth` of them, which is put first."""
    return [
        (mu, (*chosen, *(nu for nu in directions if nu != mu and nu not in chosen)))
        for mu in directions
        for chosen in itertools.combinations([nu for nu in directions if nu != mu], depth)
    ]


def stack_links(
    body: Callable[[int, Sequence[int]], Array], directions: Sequence[int] = DIRECTIONS, depth: int = 0
) -> Array:
    """Stack `body(μ, others)` for each of the directions μ, as a loop inside a kernel.

    With a `depth`, each μ has a row for every set of that many other directions, and that set comes first in
    `others`. `DressedLinks` finds these rows again.
    """
    return stack_over(_rows(directions, depth), body)


class DressedLinks(NamedTuple):
    """A result of `stack_links`, with a link V(μ; K) for each μ and each set K of `depth` other directions.

    At depth 0 the field is ordinary links, with all four directions.
    """

    field: Array
    directions: Sequence[int] = DIRECTIONS
    depth: int = 0

    def link(self, mu: int, within: Sequence[int]) -> Array:
        """Return V(μ; K), where K is the first `depth` directions of `within`."""
        if self.depth == 0:
            return self.field[mu, ...]
        keys = [(nu, *others[: self.depth]) for nu, others in _rows(self.directions, self.depth)]
        row = compute_index(lambda mu, *chosen: keys.index((mu, *sorted(chosen))), mu, *within[: self.depth])
        return self.field[row, ...]


def replace_directions(links: Array, new: Array, directions: tuple[int, ...]) -> Array:
    """Return links whose `directions` are the rows of `new`, and whose others are unchanged bit for bit."""
    return new if directions == DIRECTIONS else _replace_directions(links, new, directions)


@kernel
def _replace_directions(links: Array, new: Array, directions: tuple[int, ...]) -> Array:
    rows = [new[directions.index(mu), ...] if mu in directions else links[mu, ...] for mu in DIRECTIONS]
    return namespace(links).stack(rows)
