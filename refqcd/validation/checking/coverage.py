"""What a check left untried, which its report states."""

from collections.abc import Iterable, Iterator, Sequence

from ...catalogue import Entry
from ...catalogue.entry import Params
from ...catalogue.roles import Role
from ...catalogue.variants import Values, is_same
from ..folders.gold import kernels_without_gold


def untried_values(entry: Entry, values: Values, tried: Sequence[Params]) -> Iterator[str]:
    """Say which parameters never varied among those that were compared, and which choices never came up."""
    constant, missing = [], []
    for name, own in values.items() if tried else ():
        if (len(own) < 2 and not entry.is_users) or (
            name in entry.settings and entry.settings[name].role is Role.METHOD
        ):
            continue
        if all(is_same(params[name], tried[0][name]) for params in tried):
            constant.append(name)
        elif name in entry.parameters and entry.parameters[name].kind.choices:
            missing += [f"{name}={value}" for value in own if all(params[name] != value for params in tried)]
    if entry.is_users:
        yield f"{entry.name} is your own reference, which nothing in refqcd confirms"
    if constant:
        yield f"{entry.name} was checked with one value only of {', '.join(constant)}"
    if missing:
        yield f"{entry.name} was not checked with {', '.join(missing)}"


def unconfirmed(entries: Iterable[Entry]) -> tuple[str, ...]:
    """Name the catalogue's kernels among these that have no outside gold."""
    return kernels_without_gold(entry.name for entry in entries if not entry.is_users)
