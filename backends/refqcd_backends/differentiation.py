"""Gradients of functions of fields. `tape.records` defines a gradient."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from .arrays import Array, is_field, namespace, value_of
from .errors import FieldError
from .kernel import kernel
from .tape.array import Taped, derivatives, recorded, unchanged, varies
from .tape.records import Gradients, next_position

__all__ = [
    "Tape",
    "derivatives",
    "differentiated_as",
    "once_per_tape",
    "pull_back",
    "recorded",
    "unchanged",
    "value_of",
    "varies",
]

_P = ParamSpec("_P")
_R = TypeVar("_R")


class Tape:
    """Collects the gradient, with respect to one field, of a sum of terms that are computed from `self.field`."""

    def __init__(self, field: Array) -> None:
        self.field = Taped(field, varies=True)
        self._gradients = Gradients(_add)

    def add(self, compute: Callable[[], Array], weight: Array | Callable[[Array], Array]) -> None:
        """Add the term Re Σ conj(weight)·compute(). The weight, which is held fixed, may be a function of the result.

        What `compute` records is differentiated at once, and freed. What terms share waits for `gradient`.
        """
        start = next_position()
        result = compute()
        weight = weight(value_of(result)) if callable(weight) else weight
        if tuple(result.shape) != tuple(getattr(weight, "shape", ())):
            raise FieldError(f"a result of shape {tuple(result.shape)} meets a field of shape {tuple(weight.shape)}")
        if varies(result):
            self._gradients.receive(result, weight)
            del result
            self._gradients.walk_back(start)

    def gradient(self) -> Array:
        """Return the G with d(sum of the terms) = Re Σ conj(G)·d(field)."""
        self._gradients.walk_back()
        gradient = self._gradients.take(self.field)
        return _zeros(self.field.value) if gradient is None else gradient


def pull_back(function: Callable[[Array], Array], field: Array, weight: Array) -> Array:
    """Return the gradient of Re Σ conj(weight)·function(field). For a function that returns a number, give 1.0."""
    tape = Tape(field)
    result = function(tape.field)
    is_number = isinstance(weight, int | float | complex)
    tape.add(lambda: result, namespace(value_of(result)).asarray(weight + 0.0) if is_number else weight)
    return tape.gradient()


def differentiated_as(in_steps: Callable[..., Any]) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Let a function of one fused pass be replaced on the tape by an equal one that works in several.

    The derivative of a kernel that multiplies shifted fields is far larger than that of its steps.
    """

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        def either(*args: Any) -> Any:
            chosen: Callable[..., Any] = in_steps if any(map(varies, args)) else function
            return chosen(*args)

        return cast("Callable[_P, _R]", functools.wraps(function)(either))

    return decorate


def once_per_tape(function: Callable[..., Array]) -> Callable[..., Array]:
    """Let all who call a function with one `Taped` field and equal options share its result, and so its derivative."""

    @functools.wraps(function)
    def shared(field: Array, *options: Any) -> Array:
        if not varies(field):
            return function(field, *options)
        if (result := field.results.get((function, options))) is None:
            result = field.results[function, options] = function(field, *options)
        return result

    return shared


def _add(a: Array, b: Array) -> Array:
    return _add_fields(a, b) if is_field(a) else a + b


@kernel
def _add_fields(a: Array, b: Array) -> Array:
    return a + b


@kernel
def _zeros(like: Array) -> Array:
    return namespace(like).zeros_like(like)
