"""Slips in the routines that all terms share: the 3×3 product, and the table of neighbours."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from ..fields import Values
from ..wording import AXES

_Multiply: TypeAlias = Callable[[Values, Values], Values]
_INDICES = dict(zip("ijk012", [*np.indices((3, 3, 3)), *(np.full((3, 3, 3), n) for n in range(3))], strict=True))
_RIGHT = "ikkj"


def times(left: Values, right: Values) -> Values:
    """Multiply matrices whose colour indices come first."""
    product = left[:, 0, None] * right[0]
    term = np.empty_like(product)
    for k in range(1, len(right)):
        product += np.multiply(left[:, k, None], right[k], out=term)
    return np.asarray(product)


def dagger(matrices: Values) -> Values:
    return matrices.swapaxes(0, 1).conj()


def _indexed(letters: str, where: Values, weight: float) -> _Multiply:
    p, q, r, s = (np.where(where, _INDICES[new], _INDICES[old]) for new, old in zip(letters, _RIGHT, strict=True))
    weights = np.where(where, weight, 1.0)[..., None, None]
    return lambda a, b: np.asarray((weights * a[p, q] * b[r, s]).sum(axis=2))


def _product_slips() -> Iterator[tuple[str, _Multiply]]:
    for index, left_out in itertools.product("kij", ("0", "1", "2", "01", "12")):
        yield (
            f"leaves out {index} = {' and '.join(left_out)}",
            _indexed(_RIGHT, np.isin(_INDICES[index], [*map(int, left_out)]), 0),
        )
    for k, place, letter in itertools.product((None, 0, 1, 2), range(4), _INDICES):
        new, where = _RIGHT[:place] + letter + _RIGHT[place + 1 :], (_INDICES["k"] == k) | (k is None)
        if (
            new != _RIGHT
            and new.replace("k", str(k)) != _RIGHT.replace("k", str(k))
            and not (k is not None and letter == "k")
        ):
            yield f"takes a[{new[:2]}]·b[{new[2:]}]" + f" for k = {k}" * (k is not None), _indexed(new, where, 1)
    for k in range(3):
        yield f"subtracts its term k = {k}", _indexed(_RIGHT, _INDICES["k"] == k, -1)
    for index, value in itertools.product("kij", (0, 2)):
        yield f"counts {index} = {value} twice", _indexed(_RIGHT, _INDICES[index] == value, 2)
    yield "is zero", _indexed(_RIGHT, _INDICES["k"] >= 0, 0)
    forms: dict[str, Callable[[Values], Values]] = {
        "": np.asarray,
        "†": dagger,
        "*": np.conj,
        "ᵀ": lambda x: x.swapaxes(0, 1),
    }
    for mark, form in forms.items():
        operands: dict[str, _Multiply] = {
            f"a{mark}": lambda a, _, f=form: f(a),  # type: ignore[misc]
            f"b{mark}": lambda _, b, f=form: f(b),  # type: ignore[misc]
            f"a·a{mark}": lambda a, _, f=form: times(a, f(a)),  # type: ignore[misc]
            f"b{mark}·b": lambda _, b, f=form: times(f(b), b),  # type: ignore[misc]
            f"a·b{mark}" if mark else "b·a": lambda a, b, f=form, m=mark: times(a, f(b)) if m else times(b, a),  # type: ignore[misc]
            f"a{mark}·b" if mark else "b·a": lambda a, b, f=form, m=mark: times(f(a), b) if m else times(b, a),  # type: ignore[misc]
        }
        yield from ((f"gives {name}", multiply) for name, multiply in operands.items())


PRODUCT_SLIPS = dict(_product_slips())
"""What the product c[ij] = Σ_k a[ik]·b[kj] may do instead."""


def _table_slips(extents: tuple[int, ...]) -> Iterator[tuple[str, Values]]:
    sizes = np.array(extents)
    x = np.indices(extents[::-1]).reshape(4, 1, 1, -1)[::-1]
    steps = np.eye(4, dtype=int)[:, None, :, None] * np.array([1, -1])[:, None, None]
    own, length = np.eye(4, dtype=bool)[:, None, :, None], sizes[:, None, None, None]

    def index(coordinates: Values, lengths: Values = sizes) -> Values:
        return np.asarray(np.tensordot(np.cumprod([1, *lengths[:3]]), coordinates, 1) % sizes.prod())

    there = (x + steps) % length
    yield "", (right := index(there))
    slips = {
        f"lies at x {'+' if n > 0 else '−'} {abs(n)} step{'s' * (abs(n) > 1)}": index((x + n * steps) % length)
        for n in (-1, 2, -2, 3)
    }
    slips |= {
        "is the site itself": index(x + 0 * steps),
        "is the site 0": 0 * right,
        "does not wrap around": index(x + steps),
    }
    slips["stops at the face"] = index(np.clip(x + steps, 0, length - 1))
    for nu, axis in enumerate(AXES):
        slips[f"wraps around at the extent in {axis}"] = index(np.where(own, (x + steps) % sizes[nu], x))
        slips[f"starts from the coordinate {axis}"] = index(np.where(own, (x[nu] + steps) % length, x))
    for (text, table), senses, mu in itertools.product(slips.items(), ((0, 1), (0,), (1,)), (None, *range(4))):
        chosen = np.isin(np.arange(2), senses)[:, None, None] & ((np.arange(4) == mu) | (mu is None))[:, None]
        which = {(0,): "forward ", (1,): "backward "}.get(senses, "")
        yield f"the {which}neighbour{'' if mu is None else f' in {AXES[mu]}'} {text}", np.where(chosen, table, right)
    for mu, axis in enumerate(AXES):
        later, alone = np.arange(4)[:, None, None, None] >= mu, np.arange(4)[:, None, None, None] == mu
        yield f"a neighbour's index subtracts the coordinates from {axis} on", index(np.where(later, -there, there))
        yield f"a neighbour's index lacks the coordinate {axis}", index(np.where(alone, 0, there))
        yield f"each site is taken to lie at {axis} = 0", index((np.where(alone, 0, x) + steps) % length)
    for mu, nu in itertools.permutations(range(4), 2):
        others = [nu if rho == mu else rho for rho in range(4)]
        yield f"a neighbour's index takes the extent in {AXES[nu]} for that in {AXES[mu]}", index(there, sizes[others])
        yield f"a neighbour's index takes the coordinate {AXES[nu]} for {AXES[mu]}", index(there[others])


@functools.lru_cache(maxsize=1)
def neighbour_tables(extents: tuple[int, ...]) -> dict[str, Values]:
    """Return wrong tables `[forward or backward, direction, site]` by what they do. The right one is under ""."""
    distinct: dict[bytes, tuple[str, Values]] = {}
    for text, table in _table_slips(extents):
        distinct.setdefault(table.tobytes(), (text, table.astype(np.int32)))
    return dict(distinct.values())
