"""The inverse of any operator, as an operator. Its solve is differentiated implicitly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from refqcd_backends import Array, ParameterError
from refqcd_backends.differentiation import recorded, unchanged, value_of, varies

from ..algebra.blas import scale
from ..operators.operator import Operator
from ..operators.passes import Pass
from ..parameters import find_name
from .methods import METHODS, solve_by
from .refinement import Counter, Options, Settings


@dataclass(frozen=True, eq=False)
class Untaped(Operator):
    """An operator whose results leave the tape, so that a solver can iterate with it."""

    original: Operator

    def __call__(self, psi: Array) -> Array:
        return value_of(self.original(psi))

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        last = self.original._last_pass(x, psi)
        return Pass(last.kernel, tuple(map(value_of, last.arguments)))

    @property
    def domain(self) -> Operator:
        return Untaped(self.original.domain)

    def _adjoint(self) -> Operator:
        return Untaped(self.original.dagger)

    def _pieces(self) -> Sequence[Any]:
        return (self.original,)


class Inverse(Operator):
    """O⁻¹, which each application solves for by `method`: "cgnr", "cg" or "bicgstab". The options are those of `cg`."""

    def __init__(self, operator: Operator, *, method: str = "cgnr", **options: Unpack[Options]) -> None:
        if not isinstance(operator, Operator):
            raise ParameterError(f"Inverse needs an Operator, which has an adjoint, not {type(operator).__name__}")
        self._operator, self._method, self._options = operator, find_name("method", method, METHODS), options
        Settings(**options)

    def __call__(self, psi: Array) -> Array:
        """With x = O⁻¹ψ, dx = O⁻¹(dψ − dO x). So the way back is one more solve, and none through the iterations."""
        x = self._solve(self._operator, value_of(psi))
        image = self._operator.on_tape(x)
        if not (varies(psi) or varies(image)):
            return x
        change = recorded(x, (psi, unchanged), (image, lambda gradient: scale(-1.0, gradient)))
        return recorded(x, (change, lambda gradient: self._solve(self._operator.dagger, gradient)))

    on_tape = __call__

    @property
    def domain(self) -> Operator:
        return self._operator.domain

    def _solve(self, operator: Operator, source: Array) -> Array:
        return solve_by(METHODS[self._method], Untaped(operator), source, Counter(Settings(**self._options))).x

    def _adjoint(self) -> Operator:
        return Inverse(self._operator.dagger, method=self._method, **self._options)

    def _pieces(self) -> Sequence[Any]:
        return (self._operator,)
