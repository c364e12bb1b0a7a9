"""Vectors for the Krylov recurrences, which hide whether the arrays are lazy.

A recurrence works with `Vector`s: the fields and the sums that its steps return. It asks for a sum with `float` or
`complex`. On Dask that computes, in one graph, the sum and every other vector that the recurrence still holds. So
the graph never grows, no step is computed twice, and a field's memory is freed when its last name goes.
"""

import cmath
import weakref
from collections.abc import Mapping, Sequence
from typing import TypeVar

from refqcd_backends import Array, RefqcdError, is_field, joining_pays, library_of, settle

from ..algebra.blas import norm2, scale
from ..operators.operator import Operator
from ..operators.passes import Pass, Update
from .solution import LinearMap

_Map = TypeVar("_Map", bound=LinearMap)


class Breakdown(RefqcdError):
    """A recurrence cannot go on."""


class Vector:
    """A field or a sum of one recurrence. `array` is lazy until a sum is asked for."""

    def __init__(self, array: Array, pending: "list[weakref.ref[Vector]] | None" = None) -> None:
        self.array = array
        self._pending = [] if pending is None else pending
        self._pending.append(weakref.ref(self))

    def derived(self, array: Array) -> "Vector":
        """Make another vector of the same recurrence."""
        return Vector(array, self._pending)

    def __complex__(self) -> complex:
        if not isinstance(self.array, float | complex):
            self._compute_pending()
        if not cmath.isfinite(self.array):
            raise Breakdown("a NaN or an infinity appeared; look for one in the links, or in the operator's result")
        return complex(self.array)

    def __float__(self) -> float:
        return complex(self).real

    def _compute_pending(self) -> None:
        held = [vector for reference in self._pending if (vector := reference()) is not None]
        self._pending.clear()
        for vector, array in zip(held, settle(*(vector.array for vector in held)), strict=True):
            vector.array = array if is_field(array) else array.item()


def run(update: Update, *vectors: Vector, **coefficients: complex) -> tuple[Vector, ...]:
    """Apply an `elementwise` function to vectors, and return its results in their order."""
    results = update(*(vector.array for vector in vectors), **coefficients)
    return tuple(map(vectors[0].derived, results.values()))


def zero_like(x: Vector) -> Vector:
    """Return 0·x."""
    return x.derived(scale(0.0, x.array))


def squared_norm(x: Vector) -> float:
    """Return |x|²."""
    return float(x.derived(norm2(x.array)))


def prepared_for(psi: Array, operator: _Map) -> _Map:
    """Return the operator, ready to be applied many times to fields like `psi`: on Dask, with its links computed."""
    if isinstance(operator, Operator) and library_of(psi) == "dask":
        operator(psi)
        operator.persist()
    return operator


class VectorMap:
    """An operator A on vectors. Where that pays, what is computed from Ap shares A's last pass over memory."""

    def __init__(self, operator: LinearMap, like: Vector) -> None:
        self._operator = prepared_for(like.array, operator)

    def __call__(self, p: Vector) -> Vector:
        return p.derived(self._operator(p.array))

    def and_sums(self, p: Vector, sums: Update, *others: Vector) -> tuple[Vector, ...]:
        """Return Ap, and the results of `sums(Ap, *others)`."""
        return self._followed_by(p, sums, True, others, {})

    def into(self, p: Vector, update: Update, *others: Vector, **coefficients: complex) -> tuple[Vector, ...]:
        """Return the results of `update(Ap, *others)`."""
        return self._followed_by(p, update, False, others, coefficients)

    def _followed_by(
        self, p: Vector, update: Update, keeping: bool, others: Sequence[Vector], coefficients: Mapping[str, complex]
    ) -> tuple[Vector, ...]:
        if isinstance(self._operator, Operator) and joining_pays(p.array):
            last = self._operator._last_pass(None, p.array)
        else:
            last = Pass(None, (self._operator(p.array),))
        return tuple(map(p.derived, last.then(update, keeping, *(other.array for other in others), **coefficients)))
