"""An operator's last pass over memory, held back so that a solver's update or sum can run inside it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from refqcd_backends import Array, kernel

Update: TypeAlias = Callable[..., dict[str, Array]]
"""An `elementwise` function."""


class Pass(NamedTuple):
    """A kernel that returns one field, with its arguments. Without a kernel, the only argument is that field."""

    kernel: Callable[..., Array] | None
    arguments: tuple[Any, ...]

    def run(self) -> Array:
        """Return the field."""
        return self.kernel(*self.arguments) if self.kernel else self.arguments[0]

    def then(self, update: Update, keeping: bool, /, *fields: Array, **coefficients: complex) -> tuple[Array, ...]:
        """Return the results of `update(field, *fields)`, preceded by the field itself if `keeping`."""
        both = _joined if self.kernel else _in_turn
        return both(self.kernel, len(self.arguments), update, keeping, *self.arguments, *fields, **coefficients)


def _in_turn(
    first: Callable[..., Array] | None, count: int, update: Update, keeping: bool, /, *arguments: Any, **named: complex
) -> tuple[Array, ...]:
    field = Pass(first, arguments[:count]).run()
    results = tuple(update(field, *arguments[count:], **named).values())
    return (field, *results) if keeping else results


_joined = kernel(_in_turn)
