"""The parts of a convention: settings that each have a name, a kind of value and a meaning."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from refqcd_backends import ParameterError

from ..parameters import Kind, find_name, read_as


def part(default: Any, kind: Kind, meaning: str) -> Any:
    """Declare a field of a subclass of `Parts`."""
    return dataclasses.field(default=default, metadata={"kind": kind, "meaning": meaning})


@dataclasses.dataclass(frozen=True)
class Parts:
    """Immutable settings, which are checked and brought to one spelling when they are made."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = read_as(field.metadata["kind"], field.name, getattr(self, field.name))
            object.__setattr__(self, field.name, value)

    @classmethod
    def names(cls) -> list[str]:
        """Name the parts."""
        return [field.name for field in dataclasses.fields(cls)]

    def overridden(self, parts: Mapping[str, Any]) -> Self:
        """Return a copy with some parts changed."""
        what = f"part of the {type(self).__name__.lower()}"
        changes = {find_name(what, name.replace("-", "_"), self.names()): value for name, value in parts.items()}
        if len(changes) < len(parts):
            raise ParameterError(f"a {what} is given twice among {', '.join(parts)}")
        return dataclasses.replace(self, **changes) if changes else self
