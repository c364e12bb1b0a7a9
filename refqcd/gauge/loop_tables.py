"""Any table of closed loops as a gauge action, and its force, which follows from the table.

Here a loop has definite directions: its steps ±1, ±2, ±3 and ±4 go along x, y, z and t.
"""

import functools
import itertools
import math
import operator
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from refqcd_backends import Array, ParameterError, kernel, namespace, sum_over, total

from ..algebra.colour import adjoint, traceless_antihermitian
from ..lattice.fields import DIRECTIONS
from .loops import as_array, closed_trace
from .path_sums import sum_paths
from .paths import PLACEHOLDERS, Path, PathTable, WeightedPaths, backwards, derivative_table, opened, renaming
from .stout import generators

LONGEST_LOOP, MOST_LOOPS = 16, 1024
"""The steps of one loop, and the loops at one site."""
_STEPS = {f"{sign}{axis}": int(f"{sign}{mu}") for mu, axis in enumerate("xyzt", 1) for sign in "+-"}

_Rows: TypeAlias = tuple[tuple[Path, ...], ...]
"""The paths of a table, whose weights a kernel takes at run time."""


def read_loop(text: str) -> Path:
    """Read a closed loop that is written as its steps, such as "+x+y-x-y"."""
    word = "".join(text.lower().replace("−", "-").split()) if isinstance(text, str) else ""
    if not re.fullmatch(r"[+-]?[xyzt]([+-][xyzt])*", word):
        raise ParameterError(f'a loop is written as its steps along ±x, ±y, ±z and ±t, as in "+x+y-x-y", not {text!r}')
    loop = tuple(_STEPS[(sign or "+") + axis] for sign, axis in re.findall(r"([+-]?)([xyzt])", word))
    if len(loop) > LONGEST_LOOP:
        raise ParameterError(f"a loop may have {LONGEST_LOOP} steps, and this one has {len(loop)}")
    if any(loop.count(step) != loop.count(-step) for step in loop):
        raise ParameterError(f"the loop {text} is not closed")
    if any(step == -loop[n - 1] for n, step in enumerate(loop)):
        raise ParameterError(f"the loop {text} goes back along the link that it came by; leave both steps out")
    return loop


@functools.lru_cache(maxsize=256)
def images(loop: Path) -> tuple[Path, ...]:
    """List the different loops that rotations and reflections make of one. Its start and its sense do not count."""
    found = set()
    for axes in itertools.permutations(PLACEHOLDERS):
        for signs in itertools.product((1, -1), repeat=4):
            moved = tuple((1 if step > 0 else -1) * signs[abs(step) - 1] * axes[abs(step) - 1] for step in loop)
            found.add(max(_walks(moved)))
    return tuple(sorted(found))


def loop_action(links: Array, table: PathTable) -> Array:
    """Return S = Σ_x Σ weight·(1 − Re tr(loop)/N)."""
    colours = links.shape[-1]
    return as_array(_action(links, tuple(row.paths for row in table), *(row.weight / colours for row in table)))


def loop_force(links: Array, table: PathTable) -> Array:
    """Return the force of `loop_action`: −TA(Σ weight·staple U†)/2N, with a staple for each link of each loop."""
    rows, weights = tuple(row.paths for row in table), [-row.weight / (2 * links.shape[-1]) for row in table]
    return (_symmetric_force if all(map(_is_symmetric, rows)) else _force)(links, rows, *weights)


def symmetric_staples(table: PathTable) -> PathTable:
    """Return the staples of a table whose rows are `images`. Each choice of directions repeats the whole row."""
    repeats = (math.perm(4, len(set(map(abs, row.paths[0])))) for row in table)
    return derivative_table([row._replace(weight=row.weight * (1 / n)) for row, n in zip(table, repeats, strict=True)])


def loop_traces(links: Array, loops: Sequence[Path]) -> list[Array]:
    """Return Re tr of each loop on each site, inside a kernel. A trace may be moved along its loop."""
    return [closed_trace(links, shape, *chosen) for shape, own in _by_shape(tuple(loops)).items() for chosen in own]


def _walks(loop: Path) -> list[Path]:
    """List the ways around a loop, from each of its corners and in both senses."""
    return [way[n:] + way[:n] for way in (loop, backwards(loop)) for n in range(len(loop))]


@functools.lru_cache(maxsize=256)
def _is_symmetric(loops: tuple[Path, ...]) -> bool:
    return loops == images(loops[0])


@functools.lru_cache(maxsize=256)
def _by_shape(loops: tuple[Path, ...]) -> dict[Path, list[tuple[int, ...]]]:
    """Write loops as few paths of placeholders, each with its choices of directions, so that little is compiled."""

    def shape_of(walk: Path) -> Path:
        return tuple(map(renaming(walk).__getitem__, walk))

    shapes = defaultdict(list)
    for loop in loops:
        walk = max(_walks(loop), key=lambda walk: ([step > 0 for step in walk], shape_of(walk)))
        shapes[shape_of(walk)].append(tuple(dict.fromkeys(abs(step) - 1 for step in walk)))
    return dict(shapes)


@kernel
def _action(links: Array, rows: _Rows, *weights: float) -> Array:
    def deficits(shape: Path, choices: list[tuple[int, ...]]) -> Array:
        return sum_over(choices, lambda *chosen: links.shape[-1] - closed_trace(links, shape, *chosen))

    terms = (w * deficits(*shape) for w, loops in zip(weights, rows, strict=True) for shape in _by_shape(loops).items())
    return total(functools.reduce(operator.add, terms))


@kernel
def _symmetric_force(links: Array, rows: _Rows, *weights: float) -> Array:
    """All directions have the same staples, so one is compiled."""
    return generators(links, symmetric_staples(list(map(WeightedPaths, weights, rows))))


@kernel
def _force(links: Array, rows: _Rows, *weights: float) -> Array:
    def along(mu: int) -> Array:
        staples = [tuple(path for loop in loops for step, path in opened(loop) if step == mu + 1) for loops in rows]
        if not any(staples):
            return 0.0 * links[mu, ...]
        summed = sum_paths(links, list(map(WeightedPaths, weights, staples)), DIRECTIONS)
        return traceless_antihermitian(summed @ adjoint(links[mu, ...]))

    return namespace(links).stack(list(map(along, DIRECTIONS)))
