"""What every action has: a value and a force. Sums and multiples of actions are actions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from refqcd_backends import Array

from ..algebra.blas import axpy, scale
from ..gauge.loops import as_array
from ..parameters import real_number
from .membership import in_group


class Action(ABC):
    """A real function S of links in SU(N). Combine actions with `+`, `-` and a real factor on the left."""

    def action(self, links: Array) -> Array:
        """Return S, as an array with no axes."""
        return as_array(self._action(in_group(links)))

    def force(self, links: Array) -> Array:
        """Return the traceless anti-Hermitian F, shaped as `links`.

        For traceless anti-Hermitian X, the change U → exp(εX) U gives dS/dε = −2 Σ_{x,μ} tr(X F).
        """
        return self._force(in_group(links))

    def action_and_force(self, links: Array) -> tuple[Array, Array]:
        """Return both. A solve that they share is made once."""
        action, force = self._both(in_group(links))
        return as_array(action), force

    def _both(self, links: Array) -> tuple[Array, Array]:
        return self._action(links), self._force(links)

    @abstractmethod
    def _action(self, links: Array) -> Array: ...

    @abstractmethod
    def _force(self, links: Array) -> Array: ...

    def __add__(self, other: Action) -> Action:
        return _Sum(self, other) if isinstance(other, Action) else NotImplemented

    def __sub__(self, other: Action) -> Action:
        return self + -1.0 * other

    def __rmul__(self, factor: float) -> Action:
        return _Multiple(real_number("the factor of an action", factor), self)


@dataclass(frozen=True, eq=False)
class _Sum(Action):
    first: Action
    second: Action

    def _action(self, links: Array) -> Array:
        return self.first._action(links) + self.second._action(links)

    def _force(self, links: Array) -> Array:
        return axpy(1.0, self.first._force(links), self.second._force(links))


@dataclass(frozen=True, eq=False)
class _Multiple(Action):
    factor: float
    original: Action

    def _action(self, links: Array) -> Array:
        return self.factor * self.original._action(links)

    def _force(self, links: Array) -> Array:
        return scale(self.factor, self.original._force(links))
