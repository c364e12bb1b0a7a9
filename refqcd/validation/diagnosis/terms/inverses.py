"""An inverse of blocks is a short series in them near the unit matrix, where a function can be called again."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ....lattice.kinds import CLOVER_TERM
from ..explanations import Explanation
from ..fields import Values
from ..problem import Problem
from ..wording import listed
from .account import without_path
from .designs import called_with, persists, small_step
from .regression import drawn, exact_fit
from .weights import reweighted, sum_of, written

_MOST_CLAUSES = 3


def _places(chosen: Values) -> str:
    """Name some elements of a block."""
    i, j = np.indices(chosen.shape)
    rows = {f"in row {n}": i == n for n in range(len(chosen))} | {f"in column {n}": j == n for n in range(len(chosen))}
    sides = {"": i >= 0, "on the diagonal": i == j, "off the diagonal": i != j, "above the diagonal": i < j}
    sides["below the diagonal"] = i > j
    for line, in_line in {"": i >= 0, **rows}.items():
        for side, on_side in sides.items():
            if np.array_equal(chosen, in_line & on_side):
                return " ".join(filter(None, ("each element", side, line)))
    return "the element " + listed(f"[{a}{b}]" for a, b in np.argwhere(chosen))


def _terms_of_square(chosen: Values) -> str:
    """Name some of the terms `[i, k, j]` of a product of blocks."""
    i, k, j = np.indices(chosen.shape)
    signs = {"<": np.less, "=": np.equal, ">": np.greater, "≤": np.less_equal, "≥": np.greater_equal, "≠": np.not_equal}
    pairs = {"k {} i": (k, i), "k {} j": (k, j), "i {} j": (i, j)}
    known = {words.format(sign): test(*pair) for words, pair in pairs.items() for sign, test in signs.items()}
    known |= {
        f"{name} = {n}": index == n for name, index in {"i": i, "k": k, "j": j}.items() for n in range(len(chosen))
    }
    for count in range(4):
        for words in itertools.combinations([one for one in known if known[one][chosen].all()], count):
            if np.array_equal(chosen, np.all([i >= 0, *(known[one] for one in words)], axis=0)):
                return "each term X[ik]·X[kj]" + (f" with {listed(words)}" if words else "")
    a, b, c = np.argwhere(chosen)[0]
    return f"the term X[{a}{b}]·X[{b}{c}]" + f", like {chosen.sum() - 1} others," * bool(chosen.sum() > 1)


def _extra(added: Values, names: Sequence[str], resolution: float) -> list[str]:
    """Quote the first element to which `[term, element]` adds terms that do not belong there."""
    if not (elements := np.flatnonzero((np.abs(added) > resolution).any(axis=0))).size:
        return []
    terms = np.flatnonzero(np.abs(added[:, elements[0]]) > resolution)
    total = sum_of(((added[n, elements[0]], names[n]) for n in terms[:3]), resolution) + " + …" * (terms.size > 3)
    i, j = divmod(elements[0], math.isqrt(added.shape[1]))
    return [
        f"the element [{i}{j}] gets {total}" + f", and {elements.size - 1} more get extra terms" * (elements.size > 1)
    ]


def _of_order(problem: Problem, order: int) -> Explanation | None:
    """Call the function on 1 + εX, with ε so small that no higher order shows, and fit the terms of this one."""
    blocks, rank = problem.call.inputs[0], problem.want.shape[-1]
    size = small_step(problem, order)
    x = blocks - blocks.mean(axis=tuple(range(blocks.ndim - 2)))
    x /= np.abs(x).max()

    def called(epsilon: float) -> Problem | None:
        return called_with(problem, {}, [np.eye(rank) + epsilon * x])

    near = called(size)
    if not near or not near.finite.all() or not near.wrong.any() or not persists(near, size, called):
        return None
    flat, (i, k, j) = x.reshape(-1, rank**2), np.indices((rank,) * 3)
    names = [f"X[{a}{b}]" for a, b in np.ndindex(rank, rank)]
    monomials = list(itertools.combinations_with_replacement(range(rank**2), order))
    rows = drawn(np.arange(len(flat)), int(1.3 * len(monomials)) + 24)
    design = np.hstack([size**order * flat[rows][:, monomials].prod(axis=2), np.ones((len(rows), 2 - order))])
    difference = (near.got - near.want).reshape(flat.shape)
    if not (fit := exact_fit(design, difference[rows], problem.tolerance)):
        return None
    added, resolution = fit[0].copy(), 10 * fit[1]
    left = np.abs(
        size**order * flat[:, monomials].prod(axis=2) @ added[: len(monomials)]
        + added[len(monomials) :].sum(0)
        - difference
    ).max()
    if order == 1:
        own, name = (i[:, 0] * rank + j[:, 0],) * 2, _places
    else:
        place = np.zeros((rank**2,) * 2, int)
        place[np.triu_indices(rank**2)] = range(len(monomials))
        own, name = (np.maximum(place, place.T)[i * rank + k, k * rank + j], i * rank + j), _terms_of_square
    factors, groups = 1 + (-1) ** order * added[own], dict[str, Values]()
    added[own] = 0
    texts = np.vectorize(lambda factor: reweighted(factor, resolution).text, [str])(factors)
    for text in dict.fromkeys(texts[np.abs(factors - 1) > resolution].tolist()):
        groups[f"{name(texts == text)}{' of εX' * (order == 1)} {text}"] = texts == text
    starts = np.array([written(n, size) for n in added[len(monomials) :].sum(axis=0)]).reshape(rank, rank)
    groups |= {
        f"{_places(starts == n)} has {n} added to it": starts == n for n in dict.fromkeys(starts.flat) if n != "0"
    }
    extra = _extra(added[: len(monomials)], ["·".join(names[n] for n in one) for one in monomials], resolution)
    clauses = [*groups, *extra]
    if not clauses or left > problem.tolerance:
        return None
    series = "1 − εX" + " + ε²X²" * (order > 1)
    text = "; ".join(clauses[:_MOST_CLAUSES] + ["more terms differ"] * (len(clauses) > _MOST_CLAUSES))
    is_uniform = not extra and all(chosen.all() or np.array_equal(chosen, np.eye(rank)) for chosen in groups.values())
    is_uniform = is_uniform and all(texts.ravel() == texts.flat[0])
    return without_path(
        f"in the inverse {series} of blocks 1 + εX with ε = {size:g}, {text}",
        left,
        "function" if is_uniform else "colour",
    )


def of_inverse(problem: Problem) -> Iterator[Explanation]:
    """Name the terms of the lowest order in which the inverse is wrong."""
    if [problem.kind, *problem.call.input_kinds.values()] == [CLOVER_TERM] * 2:
        yield from filter(None, (_of_order(problem, order) for order in (1, 2)))
