"""The parts of a convention: settings that each have a name, a kind of value and a meaning."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, Self

from refqcd_backends import ParameterError

from .parameters import Kind, find_name


def part(default: Any, kind: Kind, meaning: str) -> Any:
    """Declare a field of a subclass of `Parts`."""
    return dataclasses.field(default=default, metadata={"kind": kind, "meaning": meaning})


def words(value: Any) -> list[str]:
    """Split a list, or a text with commas or spaces, into lower-case words."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return re.findall(r"[^\s,\[\]()]+", text.lower())


def whole_numbers(count: int, least: int) -> Kind:
    """Make the kind of one whole number, or of several, which may be written as 2,2,1,4 or 2x2x1x4."""

    def read(value: Any) -> Any:
        numbers = tuple(int(number.removesuffix(".0")) for word in words(value) for number in word.split("x"))
        if len(numbers) != count or min(numbers) < least:
            raise ValueError
        return numbers if count > 1 else numbers[0]

    return Kind(
        ("a whole number" if count == 1 else "four whole numbers, for x, y, z and t,") + f" from {least} up", read
    )


def read_as(kind: Kind, name: str, value: Any) -> Any:
    """Read a value, or say what it should be."""
    try:
        return kind.read(value)
    except (ValueError, TypeError, OverflowError):
        raise ParameterError(f"{name} must be {kind.description}, not {value!r}") from None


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
        return dataclasses.replace(self, **changes)
