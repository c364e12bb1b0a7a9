"""Whether the wrong sites lie on faces of the lattice, or of the ranks' blocks."""

import math
from dataclasses import dataclass

import numpy as np

from ...catalogue.roles import Role
from .fields import Values, by_site
from .problem import Problem
from .wording import AXES, listed

_DEEPEST_HALO = 3
_COINCIDENCE = 1e-6
"""The largest accepted chance that as many sites, drawn at random, would all lie on these faces."""


@dataclass(frozen=True)
class Faces:
    """The slices that hold all wrong sites, for x, y, z and t, and the rank grid whose faces they are."""

    slices: tuple[tuple[int, ...], ...]
    ranks: tuple[int, ...]
    extents: tuple[int, ...]
    inferred: bool

    @property
    def names(self) -> list[str]:
        return [f"{axis}={i}" for axis, own in zip(AXES, self.slices, strict=True) for i in own]

    @property
    def text(self) -> str:
        grid = f"{'if the grid is' if self.inferred else 'in the grid'} {'×'.join(map(str, self.ranks))} (x, y, z, t)"
        whose = f"the ranks' blocks {grid}" if max(self.ranks) > 1 else "the lattice"
        return f"only sites on {describe_slices(self.slices)} are wrong, which lie at the faces of {whose}"

    def elsewhere(self, errors: Values) -> float:
        """Return the largest error away from these slices."""
        return float(by_site(errors)[~_mask(self.slices, self.extents)].max(initial=0))


def describe_slices(slices: tuple[tuple[int, ...], ...]) -> str:
    """Write "z = 0, 9 and t = 3"."""
    return listed(f"{axis} = {', '.join(map(str, own))}" for axis, own in zip(AXES, slices, strict=True) if own)


def _mask(slices: tuple[tuple[int, ...], ...], extents: tuple[int, ...]) -> Values:
    mask = np.zeros(extents[::-1], bool)
    for mu, own in enumerate(slices):
        np.moveaxis(mask, 3 - mu, 0)[list(own)] = True
    return mask


def covering_slices(wrong: Values, active: Values) -> tuple[tuple[int, ...], ...] | None:
    """Cover the wrong sites `[t, z, y, x]` with few slices, the most densely wrong first.

    Return None if that takes every site that has a result, or if chance alone would cover them as well.
    """
    slices: list[list[int]] = [[], [], [], []]
    left = (active | wrong).copy()
    everything = np.count_nonzero(left)
    while (wrong & left).any():
        best = []
        for mu in range(4):
            others = tuple(axis for axis in range(4) if axis != 3 - mu)
            counts, sizes = (wrong & left).sum(others), left.sum(others)
            last = len(counts) - 1
            best += [(n / max(sizes[i], 1), i in (0, last), n, mu, i) for i, n in enumerate(counts)]
        *_, mu, i = max(best)
        slices[mu].append(i)
        np.moveaxis(left, 3 - mu, 0)[i] = False
    covered, count = 1 - np.count_nonzero(left) / everything, np.count_nonzero(wrong)
    # Each slice was chosen to fit, which is worth a factor of the number of slices.
    chance = count * math.log(covered or 1) + sum(map(len, slices)) * math.log(sum(wrong.shape))
    return tuple(tuple(sorted(own)) for own in slices) if chance < math.log(_COINCIDENCE) else None


def confinement(problem: Problem, wrong: Values, model: Values) -> Faces | None:
    """Return the faces to which the wrong elements are confined, if they are."""
    if not problem.is_field or not wrong.any():
        return None
    slices = covering_slices(by_site(wrong), by_site(model != 0))
    if slices is None:
        return None
    extents, given = wrong.shape[-6:-2][::-1], problem.user.ranks
    depth = _halo_depth(problem)
    ranks = [
        _blocks(set(own), extent, depth, None if given is None else given[mu])
        for mu, (own, extent) in enumerate(zip(slices, extents, strict=True))
    ]
    beside_ends = {0, 1, extents[3] - 2, extents[3] - 1}
    if given is None and problem.call.value(Role.TIME_BOUNDARY) and ranks[3] > 1 and set(slices[3]) <= beside_ends:
        return None  # These slices have terms of their own, so they are no sign of ranks.
    grid = tuple(given if given and max(ranks) > 1 else ranks)
    return Faces(slices, grid, extents, given is None) if all(ranks) else None


def _blocks(slices: set[int], extent: int, reach: int, given: int | None) -> int:
    """Return the fewest blocks along a direction whose faces hold these slices, or 0 if there are none."""
    counts = [1, given] if given else [1, *(count for count in range(2, extent // 2 + 1) if extent % count == 0)]
    for depth in range(1, reach + 1):
        for count in counts:
            length = extent // count or 1
            at_faces = all(min(i % length, length - 1 - i % length) < depth for i in slices)
            if at_faces and ((count == given and count > 1) or _is_convincing(slices, extent, length, depth)):
                return count
    return 0


def _is_convincing(slices: set[int], extent: int, length: int, depth: int) -> bool:
    """Thin blocks have every slice at a face. So a guessed grid needs all its ranks to show the fault."""
    if length == extent:
        return depth == 1 or not slices or bool({0, extent - 1} & slices)
    if slices == {(i + length) % extent for i in slices}:
        return True
    at_each_boundary = all({start - 1, start} & slices for start in range(length, extent, length))
    return at_each_boundary and (2 * depth < length or (extent == 2 * length and slices <= {length - 1, length}))


def _halo_depth(problem: Problem) -> int:
    """A solve or a flow spreads any fault everywhere, so only a fault of its last step can be confined."""
    entry = problem.call.entry
    reach = entry.field_reach(problem.call.params) if entry.accuracy == "direct" else None
    return min(reach or 1, _DEEPEST_HALO)
