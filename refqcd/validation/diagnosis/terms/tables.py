"""Slips in the table of neighbours, which all terms share."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..fields import Values
from ..wording import AXES


class Table(NamedTuple):
    """Neighbours as `[forward or backward, direction, site]`."""

    sites: Values
    is_partial: bool = False
    """Whether its slip concerns one direction only."""
    phases: Values | None = None
    """The factor by which the phase of each hop was measured to differ."""
    length: int | None = None
    """The length of the hops that it was measured on. Without one, it serves each step of any path."""


def _wrong_coordinates(extents: tuple[int, ...]) -> Iterator[tuple[str, Values]]:
    """List what a routine may make of a site's index."""
    index, mu = np.arange(np.prod(extents)), np.arange(4)[:, None]

    def decoded(order: tuple[int, ...], lag: int = 0) -> Values:
        x, strides = np.zeros((4, index.size), int), np.cumprod([1, *(extents[nu] for nu in order)])
        for n, nu in enumerate(order):
            x[nu] = index // strides[n + lag] % extents[nu]
        return x

    yield from ((f"at {axis} = 0", np.where(mu == nu, 0, decoded((0, 1, 2, 3)))) for nu, axis in enumerate(AXES))
    yield "at the origin", decoded(())
    yield "where its index leads if it is divided before each remainder is taken", decoded((0, 1, 2, 3), 1)
    for order in ((3, 2, 1, 0), (3, 0, 1, 2), (1, 2, 3), (3, 0, 1, 2, 3)):
        yield f"where its index leads if it is split into {', '.join(AXES[nu] for nu in order)}", decoded(order)


def _table_slips(extents: tuple[int, ...]) -> Iterator[tuple[str, Values, bool]]:
    sizes = np.array(extents)
    x = np.indices(extents[::-1]).reshape(4, 1, 1, -1)[::-1]
    steps = np.eye(4, dtype=int)[:, None, :, None] * np.array([1, -1])[:, None, None]
    own, length = np.eye(4, dtype=bool)[:, None, :, None], sizes[:, None, None, None]
    axes = np.arange(4)[:, None, None, None]

    def index(coordinates: Values, lengths: Values = sizes) -> Values:
        return np.asarray(np.tensordot(np.cumprod([1, *lengths[:3]]), coordinates, 1) % sizes.prod())

    there = (x + steps) % length
    yield "", (right := index(there)), False
    slips = {
        f"lies at x {'+' if n > 0 else '−'} {abs(n)} step{'s' * (abs(n) > 1)}": index((x + n * steps) % length)
        for n in (-1, 2, -2, 3)
    }
    slips |= {
        "is the site itself": index(x + 0 * steps),
        "is the site 0": 0 * right,
        "does not wrap around": index(x + steps),
        "stops at the face": index(np.clip(x + steps, 0, length - 1)),
        "lies as many steps away as its direction's number": index((x + axes * steps) % length),
    }
    for nu, axis in enumerate(AXES):
        slips[f"wraps around at the extent in {axis}"] = index(np.where(own, (x + steps) % sizes[nu], x))
        slips[f"starts from the coordinate {axis}"] = index(np.where(own, (x[nu] + steps) % length, x))
        slips[f"is that in {axis}"] = right[:, [nu] * 4]
    for (text, table), senses, mu in itertools.product(slips.items(), ((0, 1), (0,), (1,)), (None, *range(4))):
        chosen = np.isin(np.arange(2), senses)[:, None, None] & ((np.arange(4) == mu) | (mu is None))[:, None]
        which = {(0,): "forward ", (1,): "backward "}.get(senses, "")
        words = f"the {which}neighbour{'' if mu is None else f' in {AXES[mu]}'} {text}"
        yield words, np.where(chosen, table, right), mu is not None and not text.startswith("is the site 0")
    for words, wrong in _wrong_coordinates(extents):
        yield f"each site is taken to lie {words}", index((wrong[:, None, None] + steps) % length), False
    for mu, axis in enumerate(AXES):
        yield (
            f"a neighbour's index subtracts the coordinates from {axis} on",
            index(np.where(axes >= mu, -there, there)),
            False,
        )
        yield f"a neighbour's index lacks the coordinate {axis}", index(np.where(axes == mu, 0, there)), False
    for mu, nu in itertools.permutations(range(4), 2):
        others = [nu if rho == mu else rho for rho in range(4)]
        yield (
            f"a neighbour's index takes the extent in {AXES[nu]} for that in {AXES[mu]}",
            index(there, sizes[others]),
            False,
        )
        yield f"a neighbour's index takes the coordinate {AXES[nu]} for {AXES[mu]}", index(there[others]), False


@functools.lru_cache(maxsize=1)
def neighbour_tables(extents: tuple[int, ...]) -> dict[str, Table]:
    """Return wrong tables by what they do. The right one is under ""."""
    distinct: dict[bytes, tuple[str, Table]] = {}
    for text, sites, is_partial in _table_slips(extents):
        distinct.setdefault(sites.tobytes(), (text, Table(sites.astype(np.int32), is_partial)))
    return dict(distinct.values())
