"""Linear operators on fermion fields. Sums and products build their adjoints from those of their pieces."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, kernel
from refqcd_backends.differentiation import recorded, unchanged, value_of

from .merging import PureFactor, Unit, factor_product, merged
from .passes import Pass

Factor: TypeAlias = complex | Sequence[complex] | np.ndarray[Any, Any]
"""A number, or one number for each slice of the fifth dimension."""


class Operator(ABC):
    """A linear map. Call it on a field; combine it with `@`, `+`, `-` and a factor on its left.

    The result has the precision and the backend of the field. Leading axes of the field that the operator
    does not act on are right-hand sides.
    """

    __array_ufunc__ = None  # So that `array * operator` is a factor for each slice.

    @abstractmethod
    def __call__(self, psi: Array) -> Array: ...

    @abstractmethod
    def _adjoint(self) -> Operator: ...

    @functools.cached_property
    def dagger(self) -> Operator:
        """The true adjoint."""
        return self._adjoint()

    @functools.cached_property
    def normal(self) -> Operator:
        """O†O."""
        both = self.dagger @ self
        return Normal(both.factors, self) if isinstance(both, _Product) else both

    @property
    def domain(self) -> Operator:
        """The projector onto the sites that O reads: all but those of an open or SF boundary."""
        return IDENTITY

    def within(self, projector: Operator) -> Operator:
        """Declare that O reads and writes only the sites that a projector keeps."""
        return self if projector is IDENTITY else _Within(self, projector)

    def add_to(self, x: Array, psi: Array) -> Array:
        """Return x + Oψ, in the same pass over memory where the operator can."""
        return Scale(1.0).add_to(x, self(psi))

    def persist(self) -> None:
        """On Dask, compute and keep the prepared links, which every later graph would otherwise make again."""
        for piece in self._pieces():
            piece.persist()

    def colour_count(self) -> int | None:
        """Return how many colours its fields have, or None if it has no links that would tell."""
        counts = (piece.colour_count() for piece in self._pieces() if isinstance(piece, Operator))
        return next(filter(None, counts), None)

    def on_tape(self, psi: Array) -> Array:
        """Return Oψ, with a record of how it depends on ψ and on `Taped` links.

        The way back to ψ is the adjoint, and that to the links is the derivative of the operator's own kernels.
        """
        result = self(value_of(psi))
        return recorded(value_of(result), (result, unchanged), (psi, lambda gradient: value_of(self.dagger(gradient))))

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        """Make all passes of x + Oψ but the last, and return that. By default it has been made too."""
        return Pass(None, (self(psi) if x is None else self.add_to(x, psi),))

    def _pieces(self) -> Sequence[Any]:
        """The operators and the prepared fields that this one is made of."""
        return ()

    def __matmul__(self, right: Operator) -> Operator:
        return product(self, right)

    def __rmul__(self, factor: Factor) -> Operator:
        return Scale(as_factor(factor)) @ self

    def __neg__(self) -> Operator:
        return -1.0 * self

    def __add__(self, other: Operator) -> Operator:
        return _Sum(self, other)

    def __sub__(self, other: Operator) -> Operator:
        return self + -other


class KernelOperator(Operator):
    """An operator that ends in a kernel of its own, which also adds x."""

    @abstractmethod
    def _last_pass(self, x: Array | None, psi: Array) -> Pass: ...

    def __call__(self, psi: Array) -> Array:
        return self.add_to(None, psi)

    def add_to(self, x: Array, psi: Array) -> Array:
        return self._last_pass(x, psi).run()


def as_factor(factor: Factor) -> Any:
    """Return a float or a complex number, or a NumPy vector of them, which is real if it can be."""
    values = np.array(factor, complex)
    if values.ndim > 1 or not np.all(np.isfinite(values)):
        raise ParameterError(f"a factor is a finite number, or one for each slice, not {factor!r}")
    values = values if values.imag.any() else values.real.copy()
    return values if values.ndim else values.item()


def check_slices(ls: int, psi: Array) -> None:
    """Refuse a field whose fifth dimension, its last leading axis, has not `ls` slices."""
    if psi.ndim < 7 or psi.shape[-7] != ls:
        raise FieldError(f"this operator has Ls = {ls}, so it needs [..., {ls}, t, z, y, x, 4, c], not {psi.shape}")


def check_addend(x: Array, psi: Array) -> None:
    """Refuse an x in x + Oψ that differs from ψ in shape or precision."""
    if (x.shape, x.dtype) != (psi.shape, psi.dtype):
        raise FieldError(f"x is {tuple(x.shape)} of {x.dtype}, but ψ is {tuple(psi.shape)} of {psi.dtype}")


def scaled_and_added(a: Any, field: Array, x: Array | None) -> Array:
    """Inside a kernel, return a·field, plus x if there is one. `a` is a number or a vector along s."""
    scaled = (a[:, None, None, None, None, None, None] if getattr(a, "ndim", 0) else a) * field
    return scaled if x is None else x + scaled


_scale = kernel(scaled_and_added)


@dataclass(frozen=True, eq=False)
class Scale(KernelOperator, PureFactor):
    """Multiplication by a number, or by one for each slice."""

    factor: Any

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        if np.ndim(self.factor):
            check_slices(len(self.factor), psi)
        if x is not None:
            check_addend(x, psi)
        return Pass(_scale, (self.factor, psi, x))

    def _adjoint(self) -> Operator:
        return Scale(self.factor.conjugate())

    def times(self, factor: Any) -> Scale:
        return Scale(factor_product(self.factor, factor))

    def inverse(self) -> Scale:
        if not np.all(self.factor):
            raise ParameterError("the operator's site term vanishes for these parameters, and has no inverse")
        return Scale(1 / self.factor)


class _Identity(Operator, Unit):
    def __call__(self, psi: Array) -> Array:
        return psi

    def _adjoint(self) -> Operator:
        return self


IDENTITY: Operator = _Identity()


@dataclass(frozen=True, eq=False)
class _Within(Operator):
    original: Operator
    projector: Operator

    def __call__(self, psi: Array) -> Array:
        return self.original(psi)

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        return self.original._last_pass(x, psi)

    @property
    def domain(self) -> Operator:
        return self.projector

    def _adjoint(self) -> Operator:
        return _Within(self.original.dagger, self.projector)

    def on_tape(self, psi: Array) -> Array:
        return self.original.on_tape(psi)

    def _pieces(self) -> Sequence[Any]:
        return (self.original,)


@dataclass(frozen=True, eq=False)
class _Sum(Operator):
    first: Operator
    second: Operator

    def __call__(self, psi: Array) -> Array:
        return self.second.add_to(self.first(psi), psi)

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        return self.second._last_pass(self.first._last_pass(x, psi).run(), psi)

    def _adjoint(self) -> Operator:
        return self.first.dagger + self.second.dagger

    def on_tape(self, psi: Array) -> Array:
        first, second = self.first.on_tape(psi), self.second.on_tape(psi)
        return recorded(_scale(1.0, value_of(second), value_of(first)), (first, unchanged), (second, unchanged))

    def _pieces(self) -> Sequence[Any]:
        return self.first, self.second


@dataclass(frozen=True, eq=False)
class _Product(Operator):
    factors: tuple[Operator, ...]

    def __call__(self, psi: Array) -> Array:
        return self.factors[0](self._all_but_leftmost(psi))

    def add_to(self, x: Array, psi: Array) -> Array:
        return self.factors[0].add_to(x, self._all_but_leftmost(psi))

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        return self.factors[0]._last_pass(x, self._all_but_leftmost(psi))

    @property
    def domain(self) -> Operator:
        return next((own for own in reversed(self.factors) if not isinstance(own, PureFactor)), IDENTITY).domain

    def _all_but_leftmost(self, psi: Array) -> Array:
        for factor in self.factors[:0:-1]:
            psi = factor(psi)
        return psi

    def _adjoint(self) -> Operator:
        return product(*(factor.dagger for factor in reversed(self.factors)))

    def on_tape(self, psi: Array) -> Array:
        for factor in reversed(self.factors):
            psi = factor.on_tape(psi)
        return psi

    def _pieces(self) -> Sequence[Any]:
        return self.factors


@dataclass(frozen=True, eq=False)
class Normal(_Product):
    """O†O, which knows O: CG then has ⟨p, O†Op⟩ = |Op|² before the second half."""

    root: Operator


def product(*operators: Operator) -> Operator:
    """Multiply operators, merging neighbours that can share a pass over memory."""
    factors: list[Operator] = []
    for operator in operators:
        for right in operator.factors if isinstance(operator, _Product) else (operator,):
            while factors and (both := merged(factors[-1], right)):
                factors.pop()
                right = both
            factors.append(right)
    return factors[0] if len(factors) == 1 else _Product(tuple(factors))
