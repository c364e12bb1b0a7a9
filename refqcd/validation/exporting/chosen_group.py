"""The group that `export` and `check_kernel` are asked for, and the kernels that exist in it."""

import logging
from collections.abc import Collection, Sequence
from typing import Any

from refqcd_backends import FieldError, ParameterError

from ...catalogue import Entry
from ...catalogue.entry import Params
from ...catalogue.groups import COLOURS, REPRESENTATION, for_group, split_group, why_unsupported
from ...conventions.arrangement import HostArray
from ...lattice.groups import Group
from ...lattice.kinds import ArrayKind

_log = logging.getLogger(__name__)


def stated_group(
    colours: int | None, representation: str | None, params: Params, own: Collection[str], links: HostArray | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Gather what the options, the `params` and the user's links say of the group. Return the other parameters too."""
    stated, others = split_group(params, own)
    options = {COLOURS: colours, REPRESENTATION: representation}
    for name, value in options.items():
        if value is not None and Group(**{name: stated.setdefault(name, value)}) != Group(**{name: value}):  # type: ignore[arg-type]
            raise ParameterError(f"{name} is given twice, as {value} and as {stated[name]}")
    if links is not None and Group(stated.setdefault(COLOURS, links.shape[-1])).colours != links.shape[-1]:
        raise FieldError(f"colours is {stated[COLOURS]}, but the configuration is in SU({links.shape[-1]})")
    return stated, others


def entries_in(group: Group, entries: Sequence[Entry], patterns: Sequence[str]) -> list[Entry]:
    """Refuse a kernel that was named and does not exist in the group. Leave out those that only a glob chose."""
    named = {pattern.strip().lower() for pattern in patterns}
    reasons = {entry: reason for entry in entries if (reason := why_unsupported(entry, group))}
    for entry, reason in reasons.items():
        if entry.name.lower() in named or len(reasons) == len(entries):
            raise ParameterError(reason)
    for reason in reasons.values():
        _log.warning("refqcd: warning: left out: %s", reason)
    return [for_group(entry, group) for entry in entries if entry not in reasons]


def in_its_type(name: str, field: HostArray, kind: ArrayKind, group: Group) -> HostArray:
    """Make a user's adjoint links real, as they are stored."""
    if not kind.is_real_in(group) or field.dtype.kind != "c":
        return field
    if field.imag.any():
        raise FieldError(f"for {group} the input {name} is real, and this one has an imaginary part")
    return field.real
