"""What a check left untried, which its report states."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...catalogue import Entry
from ...catalogue.entry import Params
from ...catalogue.roles import Role
from ...catalogue.variants import Values
from ...parameters import to_json
from ..folders.gold import kernels_without_gold


class Coverage(NamedTuple):
    """What could be tried of a kernel. It is plain text, so that it can travel between pytest's processes."""

    kernel: str
    choices: Mapping[str, Sequence[str]]
    """Each parameter that can vary, with its choices if it has a list of them."""
    is_users: bool

    @classmethod
    def of(cls, entry: Entry, values: Values) -> "Coverage":
        choices = {
            name: list(map(str, entry.parameters[name].kind.choices)) if name in entry.parameters else []
            for name, own in values.items()
            if (len(own) > 1 or entry.is_users) and name != entry.name_of(Role.METHOD)
        }
        return cls(entry.name, choices, entry.is_users)

    def untried(self, tried: Sequence[Mapping[str, str]]) -> Iterator[str]:
        """Say which parameters never varied among those that were compared, and which choices never came up."""
        seen = {name: {params[name] for params in tried} for name in self.choices if tried}
        missing = [
            f"{n}={one}" for n, own in seen.items() for one in self.choices[n] if len(own) > 1 and one not in own
        ]
        if self.is_users:
            yield f"{self.kernel} is your own reference, which nothing in refqcd confirms"
        if constant := [name for name, own in seen.items() if len(own) == 1]:
            yield f"{self.kernel} was checked with one value only of {', '.join(constant)}"
        if missing:
            yield f"{self.kernel} was not checked with {', '.join(missing)}"


def as_text(params: Params) -> dict[str, str]:
    """Write the parameters that were tried as `Coverage` takes them."""
    return {name: str(to_json(value)) for name, value in params.items()}


def unconfirmed(entries: Iterable[Entry]) -> tuple[str, ...]:
    """Name the catalogue's kernels among these that have no outside gold."""
    return kernels_without_gold(entry.name for entry in entries if not entry.is_users)
