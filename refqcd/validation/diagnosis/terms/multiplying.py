"""The product of two 3×3 matrices, and the slips in a routine for it, which all terms share."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..fields import Values

EACH_SLIP = "each"
"""Stands for all slips at once. The last axis of the matrices is then divided evenly among them."""
OF_ALL_ELEMENTS = {"is zero": 0.0, "has the opposite sign": -1.0}
_MATRICES = ("a", "b", "a*", "b*", "1", "c")
_LOOP = [dict(zip("ijk012", (*ijk, 0, 1, 2), strict=True)) for ijk in np.ndindex(3, 3, 3)]


def times(left: Values, right: Values) -> Values:
    """Multiply matrices whose colour indices come first."""
    product = left[:, 0, None] * right[0]
    term = np.empty_like(product)
    for k in range(1, len(right)):
        product += np.multiply(left[:, k, None], right[k], out=term)
    return np.asarray(product)


def dagger(matrices: Values) -> Values:
    return matrices.swapaxes(0, 1).conj()


class _Statement(NamedTuple):
    """The body of the loops over i, j and k. It differs from the right one only where one `loop` has `values`."""

    target: str = "cij"
    left: str = "aik"
    right: str = "bkj"
    weight: float = 1.0
    loop: str = "k"
    values: Sequence[int] = (0, 1, 2)
    assigns: bool = False
    """Whether the sum over k replaces what the target held."""


def _statements() -> Iterator[tuple[str, _Statement]]:
    for index, left_out in itertools.product("kij", ((0,), (1,), (2,), (0, 1), (1, 2))):
        words = f"leaves out {index} = {' and '.join(map(str, left_out))}"
        yield words, _Statement(weight=0, loop=index, values=left_out)
    yield from ((words, _Statement(weight=weight)) for words, weight in OF_ALL_ELEMENTS.items())
    for mark, star, order in (("", "", 1), ("†", "*", -1), ("*", "*", 1), ("ᵀ", "", -1)):
        whole, left, right = (star + indices[::order] for indices in ("ij", "ik", "kj"))
        yield from ((f"gives {x}{mark}", _Statement("cij", x + whole, "100", 1 / 3)) for x in "ab")
        yield f"gives a·a{mark}", _Statement(right=f"a{right}")
        yield f"gives b{mark}·b", _Statement(left=f"b{left}")
        yield f"gives a·b{mark}", _Statement(right=f"b{right}")
        yield f"gives a{mark}·b", _Statement(left=f"a{left}")
    yield "gives b·a", _Statement("cij", "bik", "akj")
    for k in (None, 0, 1, 2):
        only, values = (f" for k = {k}", (k,)) if k is not None else ("", (0, 1, 2))
        pairs = [("aikbkj"[:n] + new + "aikbkj"[n + 1 :]) for n in (1, 2, 4, 5) for new in "ijk012"]
        each = [(pair[:3], pair[3:]) for pair in pairs]
        each += [(f"{x}ik", "bkj") for x in ("b", "c", "a*")] + [("aik", f"{x}kj") for x in ("a", "c", "b*")]
        for left, right in each:
            words = f"takes {left[:-2]}[{left[-2:]}]·{right[:-2]}[{right[-2:]}]{only}"
            yield words, _Statement("cij", left, right, values=values, assigns=True)
    yield from ((f"subtracts its term k = {k}", _Statement(weight=-1, values=(k,))) for k in range(3))
    for index, value in itertools.product("kij", (0, 2)):
        yield f"counts {index} = {value} twice", _Statement(weight=2, loop=index, values=(value,))
    for target in map("".join, itertools.product("ijk", repeat=2)):
        yield f"adds to c[{target}]", _Statement(f"c{target}")
        yield from [(f"writes to c[{target}]", _Statement(f"c{target}", assigns=True))] * ("k" not in target)


def _unrolled(statement: _Statement) -> tuple[Values, Values]:
    """Return the two elements that each of the 27 steps multiplies, and its weight in each element of the result."""
    operands, weights, written = np.zeros((2, len(_LOOP)), int), np.zeros((9, len(_LOOP)), complex), set()
    for n, at in enumerate(_LOOP):
        own = statement if at[statement.loop] in statement.values else _Statement()
        target, *read = (9 * _MATRICES.index(x[:-2]) + 3 * at[x[-2]] + at[x[-1]] for x in own[:3])
        if statement.assigns and at["k"] == 0:
            weights[target % 9] = 0
        operands[:, n] = read
        weights[target % 9, n] = own.weight * all(x // 9 != target // 9 or x in written for x in read)
        written |= {target} if at["k"] == 2 else set()
    return operands, weights


def _run_one(operands: Values, weights: Values, a: Values, b: Values) -> Values:
    """Go step by step, which keeps large arrays in the cache."""
    result = np.zeros(a.shape, complex)
    read = set((operands // 9).ravel().tolist())
    matrices = [a, b, *(x.conj() if n + 2 in read else x for n, x in enumerate((a, b))), np.ones((3, 3)), result]
    cells, term = [x[i, j] for x in matrices for i, j in np.ndindex(3, 3)], np.empty_like(result[0, 0])
    for step, target in np.argwhere(weights.T).tolist():
        np.multiply(cells[operands[0, step]], cells[operands[1, step]], out=term)
        cells[target - 9] += term if weights[target, step] == 1 else weights[target, step] * term
    return result


def _run_all(operands: Values, weights: Values, a: Values, b: Values) -> Values:
    """Take `[slip, operand, step]` and `[slip, element, step]`, and do all steps at once."""
    count, shape = len(operands), a.shape
    memory = np.empty((count, len(_MATRICES), 9, a.size // (9 * shape[-1]), shape[-1] // count), complex)
    for n, matrix in enumerate((a, b)):
        memory[:, n] = np.moveaxis(matrix.reshape(9, -1, count, shape[-1] // count), 2, 0)
    memory[:, 2:4], memory[:, -2], memory[:, -1] = memory[:, :2].conj(), 1, 0
    cells = memory.reshape(count, 9 * len(_MATRICES), -1)
    rereading = np.flatnonzero((operands // 9 == len(_MATRICES) - 1).any(axis=(1, 2)))
    for own in (np.arange(count), rereading):  # A step may read a part of the result that is finished.
        cells[own, -9:] = weights[own] @ (cells[own[:, None], operands[own, 0]] * cells[own[:, None], operands[own, 1]])
    return np.moveaxis(memory[:, -1], 0, 2).reshape(shape)


@functools.cache
def _programs() -> tuple[list[str], Values, Values]:
    """Keep the first name of each different wrong result."""
    names, statements = zip(("", _Statement()), *_statements(), strict=True)
    operands, weights = map(np.array, zip(*map(_unrolled, statements), strict=True))
    a, b = np.random.default_rng(0).normal(size=(2, 3, 3, 2)).view(complex) * np.ones(len(names))
    results = _run_all(operands, weights, a, b).reshape(9, -1).T.round(9)
    kept = np.sort(np.unique(results, axis=0, return_index=True)[1])[1:]
    return [names[n] for n in kept], operands[kept], weights[kept]


def product_slips() -> list[str]:
    """Say what the product c[ij] = Σ_k a[ik]·b[kj] may do instead."""
    return _programs()[0]


def times_with(slip: str, left: Values, right: Values) -> Values:
    """Multiply with one of the `product_slips`, or with `EACH_SLIP`."""
    names, operands, weights = _programs()
    if slip == EACH_SLIP:
        return _run_all(operands, weights, left, right)
    return _run_one(operands[names.index(slip)], weights[names.index(slip)], left, right)
