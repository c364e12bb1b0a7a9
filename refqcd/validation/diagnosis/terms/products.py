"""Terms as data: products of links that may multiply a field."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ....gauge.paths import Path
from ..fields import Values
from ..wording import AXES
from .tables import Table, neighbour_tables

NEXT_AND_PREVIOUS, FIXED_DIRECTIONS = (5, 6, 7, 8), (9, 10, 11, 12)
"""Placeholders beyond μ, ν, ρ and σ, which only slips use: μ + 1, μ − 1, ν + 1 and ν − 1; and x, y, z and t."""
TRANSPOSED, CONJUGATED, ADJOINT = 1, 2, 3
"""The forms of a link. They combine by exclusive or."""


class Factor(NamedTuple):
    """One link of the field `source`, at the sum of the steps in `offset`."""

    source: str
    direction: int
    offset: Path = ()
    form: int = 0
    table: str = ""
    """One of the wrong `Fields.tables`, through which the steps are taken in turn."""


class Bracket(NamedTuple):
    """A colour product with one of the `product_slips`. If `mirrored`, the code computes it as (b†·a†)†."""

    left: Chain
    right: Chain
    slip: str
    mirrored: bool = False
    is_plain: bool = False
    """Whether it is made by the routine for a·b, and not by one that takes an adjoint."""


Chain = tuple[Factor | Bracket, ...]


class Product(NamedTuple):
    """A product of links, which multiplies the input `field` at `offset` if there is one."""

    factors: Chain
    field: str | None = None
    offset: Path = ()
    conjugated: bool = False
    element: tuple[int, ...] = ()
    """(a, b, i, j) keeps only the product's element i, j, and puts it at a, b."""
    table: str = ""
    phases_follow: str = "path"
    """Whether boundary phases and staggered signs are those of the right "path", or go with the "links", the "field"
    or the measured "table".
    """


@dataclass(frozen=True, eq=False)
class Family:
    """One product for several choices of its directions. Its nouns have {0} for μ, {1} for ν and so on."""

    product: Product
    path: Path
    directions: tuple[tuple[int, ...], ...]
    noun: str
    kin: str
    """Names it together with the families that are its images."""
    is_closed: bool = False
    """A loop W enters with four coefficients: as W, W†, tr W and tr W†."""

    @functools.cached_property
    def placeholders(self) -> Values:
        """The direction of each placeholder in each instance. Column 0 is not used."""
        whole = np.array([(*given, *(mu for mu in range(4) if mu not in given)) for given in self.directions])
        beside = whole[:, [0, 0, 1, 1]] + [1, -1, 1, -1]
        return np.hstack([whole[:, :1], whole, beside % 4, np.sort(whole)])


Slip = dict[Family, Product]
"""The wrong product of each family that one slip touches."""


class Region(NamedTuple):
    """Where a term "crosses" the boundary, where the sum of the `axes` has a "parity", or some "slices"."""

    kind: str
    axes: tuple[int, ...] = ()
    values: tuple[int, ...] = ()

    @property
    def words(self) -> str:
        axes, values = " + ".join(AXES[mu] for mu in self.axes), ", ".join(map(str, self.values))
        if self.kind == "slices":
            return f" on the slice{'s' * (len(self.values) > 1)} {axes} = {values}"
        return (
            f" where {axes} is {'odd' if values == '1' else 'even'}" if self.axes else " where it crosses the boundary"
        )


@dataclass(frozen=True, eq=False)
class Fields:
    """What terms read. Links are `[4, site, a, b]`, and other fields `[site, colour, right-hand side, component]`."""

    extents: tuple[int, ...]
    links: Mapping[str, Values]
    matter: Mapping[str, Values] = field(default_factory=dict)
    boundary: Sequence[complex] = (1, 1, 1, 1)
    staggered: Sequence[int] = ()
    """The order of the directions in the staggered signs, if there are any."""
    block: tuple[int, ...] | None = None
    """Neighbours wrap around within blocks of these extents."""
    partner: str | None = None
    """The field that a code of half-volume arrays reads where its index leads to the wrong parity."""
    overwritten: tuple[str, Values, Values] | None = None
    """A field's name, its new values, and the turn `[4, site]` in which each was written."""
    measured: Mapping[str, Table] = field(default_factory=dict)

    @property
    def tables(self) -> Mapping[str, Table]:
        """The wrong tables of neighbours to try."""
        return self.measured or neighbour_tables(self.extents)

    @property
    def colours(self) -> int:
        """The size of the terms' matrices."""
        sizes = (*(x.shape[-1] for x in self.links.values()), *(x.shape[1] for x in self.matter.values()))
        return int(sizes[0]) if sizes else 1

    @property
    def has_phases(self) -> bool:
        return bool(self.staggered) or any(phase != 1 for phase in self.boundary)

    @functools.cached_property
    def neighbours(self) -> Values:
        """The table `[forward or backward, direction, site]`."""
        sites = np.arange(np.prod(self.extents)).reshape(self.extents[::-1])
        blocks = [np.split(sites, self.extents[mu] // (self.block or self.extents)[mu], 3 - mu) for mu in range(4)]
        moved = [
            [np.concatenate([np.roll(x, -step, 3 - mu) for x in blocks[mu]], 3 - mu) for mu in range(4)]
            for step in (1, -1)
        ]
        return np.reshape(moved, (2, 4, -1))

    @functools.cached_property
    def link_phases(self) -> Values:
        """The boundary phase and the staggered sign of each link, `[direction, site]`."""
        x, order = np.indices(self.extents[::-1]).reshape(4, -1)[::-1], list(self.staggered)
        signs = [(-1) ** x[order[: order.index(mu)] if order else []].sum(axis=0) for mu in range(4)]
        return np.array(
            [signs[mu] * np.where(x[mu] + 1 < self.extents[mu], 1, self.boundary[mu]) for mu in range(4)], complex
        )


@functools.lru_cache(4096)
def plain_offset(steps: Path) -> Path:
    """Cancel opposite steps, and sort the rest."""
    net = {p: steps.count(p) - steps.count(-p) for p in sorted(set(map(abs, steps)))}
    return tuple(p if count > 0 else -p for p, count in net.items() for _ in range(abs(count)))


def along(path: Path, source: str) -> tuple[Factor, ...]:
    """Return the links of a path from x."""
    return tuple(
        Factor(source, abs(step), plain_offset(path[: k + (step < 0)]), ADJOINT * (step < 0))
        for k, step in enumerate(path)
    )


def links_in(chain: Chain) -> list[Factor]:
    return [one for part in chain for one in ([part] if isinstance(part, Factor) else links_in(part.left + part.right))]
