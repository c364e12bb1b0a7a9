"""Gauge paths as data: a path is a tuple of steps, and an action or a smearing is a table of weighted paths.

A step is one of the placeholders `MU`, `NU`, `RHO` and `SIGMA`, or its negative for a step backwards. The
placeholders stand for four different directions, which are chosen when a table is evaluated (see `path_sums`).
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

MU, NU, RHO, SIGMA = PLACEHOLDERS = (1, 2, 3, 4)

Path: TypeAlias = tuple[int, ...]
Offset: TypeAlias = tuple[int, ...]
"""A displacement, as the number of steps along each placeholder."""


class WeightedPaths(NamedTuple):
    """One row of a table: paths that have the same weight."""

    weight: Any
    """A number, which may be a coefficient of the kernel that evaluates the table."""
    paths: tuple[Path, ...]


PathTable: TypeAlias = Sequence[WeightedPaths]


def backwards(path: Path) -> Path:
    """Return the path from the end to the start. The product of its links is the adjoint."""
    return tuple(-step for step in reversed(path))


def displacement(path: Path) -> Offset:
    """Return where a path ends, seen from its start."""
    return tuple(path.count(placeholder) - path.count(-placeholder) for placeholder in PLACEHOLDERS)


def mirrored(path: Path, placeholder: int) -> Path:
    """Reverse the steps along one placeholder."""
    return tuple(-step if abs(step) == placeholder else step for step in path)


def transposed(path: Path) -> Path:
    """Exchange μ and ν."""
    swapped = {MU: NU, NU: MU, -MU: -NU, -NU: -MU}
    return tuple(swapped.get(step, step) for step in path)


def nested_staples(*sides: int) -> tuple[Path, ...]:
    """List the paths that go out along ±`sides` in turn, take one step along μ, and come back the same way."""
    ways_out = itertools.product(*((side, -side) for side in sides))
    return tuple((*out, MU, *backwards(out)) for out in ways_out)


def rectangular_loop(length: int) -> Path:
    """Return the closed path with `length` steps along μ and one along ν. Length 1 is the plaquette."""
    return (*[MU] * length, NU, *[-MU] * length, -NU)


PLAQUETTE, RECTANGLE = rectangular_loop(1), rectangular_loop(2)
LINK: tuple[Path, ...] = ((MU,),)
STAPLES = nested_staples(NU)
"""What the plaquettes that contain the link U_μ(x) leave when it is taken out: paths from x to x + μ̂."""
RECTANGLE_STAPLES = tuple(
    either
    for path in ((NU, NU, MU, -NU, -NU), (NU, MU, MU, -NU, -MU), (-MU, NU, MU, MU, -NU))
    for either in (path, mirrored(path, NU))
)
"""The same for the 2×1 rectangles."""


def staple_table(staple: float, rectangle: float | None = None) -> PathTable:
    """Return the table staple·S_μ + rectangle·R_μ. None leaves the rectangles out."""
    staples = WeightedPaths(staple, STAPLES)
    return (staples,) if rectangle is None else (staples, WeightedPaths(rectangle, RECTANGLE_STAPLES))


def renaming(steps: Sequence[int]) -> dict[int, int]:
    """Map each step to the one that it becomes when placeholders are named in the order in which `steps` has them."""
    order = dict.fromkeys(map(abs, steps))
    return {sign * old: sign * new for new, old in enumerate(order, MU) for sign in (1, -1)}


def opened(loop: Path) -> list[tuple[int, Path]]:
    """Take each link of a closed path out in turn. Return its placeholder, and the rest as a path between its ends."""
    rests = ((step, loop[n + 1 :] + loop[:n]) for n, step in enumerate(loop))
    return [(abs(step), backwards(rest) if step > 0 else rest) for step, rest in rests]


def staples_of(loop: Path) -> list[Path]:
    """List what is left of a closed path when each link in turn is taken out, as a path from x to x + μ̂."""
    return [tuple(map(renaming((step, *staple)).__getitem__, staple)) for step, staple in opened(loop)]


def derivative_table(loops: PathTable) -> PathTable:
    """Return the staples whose sum is the gradient G_μ of s = Σ_x Σ weight·Re tr(loop), with ds = Re Σ tr(G† dU).

    Each loop is summed over all choices of different directions for its placeholders, so that s holds
    `PLAQUETTE` twelve times at each site. Equal staples are merged.
    """
    table = []
    for weight, paths in loops:
        counts = Counter(staple for loop in paths for staple in staples_of(loop))
        for count in dict.fromkeys(counts.values()):
            table.append(WeightedPaths(count * weight, tuple(path for path in counts if counts[path] == count)))
    return table
