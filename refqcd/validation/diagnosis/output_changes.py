"""Other ways to read the user's output. They need no new run, so each run is compared with all of them."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .bases import named_bases
from .fields import Values
from .orders import OTHER_ORDERS, USUAL_ORDERS
from .problem import Problem
from .wording import AXES

Elements: TypeAlias = Callable[[Values], Values]
"""Gives an array's elements at some flat positions."""


@dataclass(frozen=True, eq=False)
class OutputChange:
    """Undoes one thing that may have happened to the output."""

    id: str
    text: str
    pick: Callable[[Elements, Values], Values]
    rarity: float = 0


View: TypeAlias = tuple[OutputChange, ...]


def viewed(got: Values, view: View, index: Values) -> Values:
    """Return some elements of the output, read in this way."""
    elements: Elements = got.ravel().__getitem__
    for change in view:
        elements = functools.partial(change.pick, elements)
    return elements(index)


def views(problem: Problem, index: Values) -> tuple[list[View], Values]:
    """List the plain view, single changes and pairs of them, with the elements at `index` of each."""
    distinct: dict[tuple[frozenset[str], bytes], tuple[View, Values]] = {}
    plain = viewed(problem.got, (), index)

    def add(view: View) -> bool:
        with np.errstate(invalid="ignore"):
            values = viewed(problem.got, view, index)
        key = (frozenset(change.id for change in view), values.tobytes())
        if view and (key in distinct or np.array_equal(values, plain) or not np.isfinite(values).all()):
            return False
        distinct[key] = view, values
        return True

    add(())
    singles = [change for change in _output_changes(problem) if add((change,))]
    # The order in memory is the last thing to happen to an output, and so the first to be undone.
    for first, second in itertools.combinations(reversed(singles), 2):
        if first.id != second.id and first.rarity + second.rarity <= 1:
            add((first, second))
    return [view for view, _ in distinct.values()], np.array([values for _, values in distinct.values()])


def _output_changes(problem: Problem) -> Iterator[OutputChange]:
    want = problem.want
    shape = want.shape
    if not problem.is_real:
        yield OutputChange("conjugated", "the output is the complex conjugate", lambda get, index: get(index).conj())
    elif want.ndim == 1:
        yield _conjugated_pairs(problem)
    if not problem.is_field:
        return
    if shape[-3] % 2 == 0:
        text = "the even and the odd half of the output are exchanged"
        yield OutputChange("parity", text, _along(shape, -3, np.arange(shape[-3]) ^ 1))
    if problem.kind.has_slices:
        yield OutputChange("s-reversed", "the output has s reversed", _along(shape, -7, np.arange(shape[-7])[::-1]))
    if problem.kind.has_spin:
        for name, matrix, rarity in named_bases():
            yield OutputChange("gamma-basis", f"the output is {name}", _times_spin(shape, matrix), rarity)
    if problem.kind.is_on_links:
        yield OutputChange(
            "links-transposed", "the output's links are transposed", _moved(shape, USUAL_ORDERS[0].position)
        )
        for order in itertools.permutations(range(4)):
            text = f"the output's directions are in the order {', '.join(AXES[mu] for mu in order)}"
            yield OutputChange("direction-order", text, _along(shape, 0, np.argsort(order)), 1)
    for rarity, orders in ((0.5, USUAL_ORDERS), (1, OTHER_ORDERS)):
        for other in orders:
            yield OutputChange(
                "site-order", f"the output is {other.describe(problem.kind)}", _moved(shape, other.position), rarity
            )


def _conjugated_pairs(problem: Problem) -> OutputChange:
    """A complex sum takes two places in a real vector, and they share the magnitude of its terms."""
    size = problem.want.size
    imaginary = np.arange(size) == 1 if size == 2 else np.zeros(size, bool)
    if problem.magnitudes is not None and np.size(problem.magnitudes) == size > 1:
        imaginary = np.r_[False, np.diff(problem.magnitudes) == 0]
    signs = np.where(imaginary, -1.0, 1.0)
    return OutputChange("conjugated", "the sum is the complex conjugate", lambda get, index: signs[index] * get(index))


def _moved(
    shape: tuple[int, ...], position: Callable[[tuple[int, ...], Values], Values]
) -> Callable[[Elements, Values], Values]:
    return lambda get, index: get(position(shape, index))


def _along(shape: tuple[int, ...], axis: int, source: Values) -> Callable[[Elements, Values], Values]:
    stride = int(np.prod(shape[axis:][1:]))

    def pick(get: Elements, index: Values) -> Values:
        coordinate = index // stride % shape[axis]
        return get(index + (source[coordinate] - coordinate) * stride)

    return pick


def _times_spin(shape: tuple[int, ...], matrix: Values) -> Callable[[Elements, Values], Values]:
    def pick(get: Elements, index: Values) -> Values:
        spin = index // shape[-1] % 4
        return np.asarray(sum(matrix[spin, other] * get(index + (other - spin) * shape[-1]) for other in range(4)))

    return pick
