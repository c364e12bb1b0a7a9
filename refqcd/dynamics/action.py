"""What every action has: a value and a force. Sums and multiples of actions are actions."""

from __future__ import annotations

import functools
import operator
from abc import ABC, abstractmethod
from dataclasses import dataclass

from refqcd_backends import Array, ParameterError
from refqcd_backends.differentiation import Tape

from ..algebra.blas import axpy, scale
from ..gauge.loops import as_array
from ..parameters import real_number
from .gradients import force_of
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

    def _terms(self) -> list[tuple[float, Action]]:
        """List the actions that this one is the sum of, with their factors."""
        return [(1.0, self)]

    def __add__(self, other: Action) -> Action:
        return _Sum(self._terms() + other._terms()) if isinstance(other, Action) else NotImplemented

    def __sub__(self, other: Action) -> Action:
        return self + -1.0 * other

    def __rmul__(self, factor: float) -> Action:
        factor = real_number("the factor of an action", factor)
        return _Sum([(factor * own, action) for own, action in self._terms()])


def check_action(taker: str, action: object) -> None:
    """Refuse a function, an operator or anything else in place of an action."""
    if not isinstance(action, Action):
        raise ParameterError(f"{taker} takes an Action, not {type(action).__name__}")


class TapedAction(Action):
    """An action whose force comes from the tape."""

    @abstractmethod
    def _record(self, tape: Tape, factor: float) -> Array | None:
        """Add terms, computed from the links `tape.field`, whose sum has the gradient of factor·S.

        Return S too, if it would take a solve to find it again.
        """

    def _force(self, links: Array) -> Array:
        self._record(tape := Tape(links), 1.0)
        return force_of(tape.gradient(), links)

    def _both(self, links: Array) -> tuple[Array, Array]:
        action = self._record(tape := Tape(links), 1.0)
        return self._action(links) if action is None else action, force_of(tape.gradient(), links)


@dataclass(frozen=True, eq=False)
class _Sum(Action):
    terms: list[tuple[float, Action]]

    def _terms(self) -> list[tuple[float, Action]]:
        return self.terms

    def _action(self, links: Array) -> Array:
        return functools.reduce(operator.add, (factor * action._action(links) for factor, action in self.terms))

    def _force(self, links: Array) -> Array:
        return self._summed(links, with_values=False)[1]

    def _both(self, links: Array) -> tuple[Array, Array]:
        values, force = self._summed(links, with_values=True)
        return functools.reduce(operator.add, values), force

    def _summed(self, links: Array, *, with_values: bool) -> tuple[list[Array], Array]:
        """Return the terms' values, if they are wanted, and the force.

        The terms on the tape share one, so that what they have in common is differentiated once.
        """
        tape, values, force = Tape(links), [], None
        if taped := [(factor, action) for factor, action in self.terms if isinstance(action, TapedAction)]:
            for factor, own in taped:
                value = own._record(tape, factor)
                if with_values:
                    values.append(factor * (own._action(links) if value is None else value))
            force = force_of(tape.gradient(), links)
        for factor, action in self.terms:
            if not isinstance(action, TapedAction):
                value, term = action._both(links) if with_values else (None, action._force(links))
                if value is not None:
                    values.append(factor * value)
                force = scale(factor, term) if force is None else axpy(factor, term, force)
        return values, force
