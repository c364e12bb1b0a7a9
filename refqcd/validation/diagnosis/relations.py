"""Exact relations between a wrong output, the right one and the inputs. They have no cause of their own."""

import itertools
from collections.abc import Iterator

import numpy as np

from .fields import Values
from .problem import Problem
from .wording import AXES, listed, number

_ELEMENTS = 4096
_MOST_ENTRIES = 16


def relations(problem: Problem) -> list[str]:
    """Return what can be said for certain of the wrong elements."""
    if not problem.wrong.any():
        return []
    if problem.wrong.sum() > 1 and not problem.got[problem.wrong].any():
        return ["the wrong elements are all zero, as if they had not been written"]
    if not problem.is_field:
        return list(_entries(problem)) if problem.want.size <= _MOST_ENTRIES else []
    found = [*_directions(problem)] if problem.kind.is_on_links else []
    return (found or [*_operands(problem)] or [*_slice_factors(problem)]) + [*_unitarity(problem)]


def _equal(problem: Problem, got: Values, model: Values) -> bool:
    return bool(np.abs(got - model).max() <= problem.tolerance * max(np.abs(model).max(), problem.scale))


def _entries(problem: Problem) -> Iterator[str]:
    got, want, name = problem.got.ravel(), problem.want.ravel(), problem.output
    for k in np.flatnonzero(problem.wrong):
        same = [j for j in range(want.size) if abs(got[k] - want[j]) <= problem.tolerance * abs(want[j]) and j != k]
        if same:
            yield f"the number {name}[{k}] has the value that belongs in {name}[{same[0]}]"
        elif want[k]:
            which = f"the number {name}[{k}]" if want.size > 1 else "it"
            yield f"{which} is {number(got[k] / want[k], 1e-9)} times what it should be"


def _operands(problem: Problem) -> Iterator[str]:
    """Fit the wrong elements as a sum of the right result and the inputs, with as few terms as will do."""
    index = np.flatnonzero(problem.wrong)
    index = index[:: 1 + index.size // _ELEMENTS]
    fields = {name: x for name, x in problem.inputs().items() if x.shape == problem.want.shape}
    terms = {name: x.ravel()[index] for name, x in {**fields, "(the right result)": problem.want}.items()}
    got = problem.got.ravel()[index]
    for names in (chosen for size in range(1, len(terms) + 1) for chosen in itertools.combinations(terms, size)):
        design = np.stack([terms[name] for name in names], axis=1)
        weights = np.linalg.lstsq(design, got)[0]
        left = np.abs(design @ weights - got).max() / problem.scale
        if index.size > 2 * len(names) and left <= min(problem.tolerance, problem.error / 4):
            resolution = max(10 * left, 1e-9)
            written = [f"{_weight(weight, resolution)}{name}" for weight, name in zip(weights, names, strict=True)]
            yield f"the wrong elements equal {' + '.join(written).replace('+ -', '- ')}"
            return


def _weight(value: complex, resolution: float) -> str:
    text = number(value, resolution)
    return {"1": "", "-1": "-"}.get(text, f"({text})·" if "i" in text else f"{text}·")


def _slice_factors(problem: Problem) -> Iterator[str]:
    if problem.kind.has_slices and problem.finite.all():
        others = tuple(axis for axis in range(problem.want.ndim) if axis != problem.want.ndim - 7)
        norms = (np.abs(problem.want) ** 2).sum(others, keepdims=True)
        factors = (problem.want.conj() * problem.got).sum(others, keepdims=True) / np.where(norms > 0, norms, 1)
        if _equal(problem, problem.got, factors * problem.want):
            yield f"the slices along s are multiplied by {listed(number(factor) for factor in factors.ravel())}"


def _directions(problem: Problem) -> Iterator[str]:
    sources = {
        f"the input's {AXES[nu]} links": x[nu]
        for x in problem.call.inputs[:1]
        for nu in range(len(x))
        if x.shape == problem.want.shape
    }
    sources |= {f"the right {AXES[nu]} links": problem.want[nu] for nu in range(4)}
    for mu in range(4):
        same = [
            name
            for name, links in sources.items()
            if problem.wrong[mu].any() and _equal(problem, problem.got[mu], links)
        ]
        if same:
            yield f"the output's {AXES[mu]} links equal {same[0]}"


def _unitarity(problem: Problem) -> Iterator[str]:
    def defect(links: Values) -> float:
        return float(np.abs(links @ links.conj().mT - np.eye(3)).max())

    if problem.kind.is_on_links and problem.finite.all() and defect(problem.want) < 1e-10:
        off = defect(problem.got)
        yield (
            f"the output is not unitary: UU† − 1 reaches {off:.1e}"
            if off > 10 * problem.tolerance
            else "the output is still unitary"
        )
