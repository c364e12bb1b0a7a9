"""Errors whose message is meant for the user."""

from typing import Any


class RefqcdError(Exception):
    """A request or an input cannot be used. The message names the cause."""


class FieldError(RefqcdError, ValueError):
    """A field has the wrong shape, type or device for what was asked of it."""


class ParameterError(RefqcdError, ValueError):
    """A parameter is unknown, missing or out of its range."""


class ConvergenceError(RefqcdError):
    """An iteration broke down, met a NaN or missed its tolerance. `solution` is its last iterate.

    After a multi-shift solve, `solutions` has one for each shift.
    """

    def __init__(self, message: str, *solutions: Any) -> None:
        super().__init__(message)
        self.solutions = solutions

    @property
    def solution(self) -> Any:
        return self.solutions[0]


class BackendUnavailableError(RefqcdError):
    """A backend is unknown, or cannot run on this machine."""


class TraceError(RefqcdError, TypeError):
    """A kernel does something that cannot be fused or cut into blocks."""
