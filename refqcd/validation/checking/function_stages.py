"""The stages of a composed variant that the same function gives with other values of its keywords."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...catalogue import Entry
from ...catalogue.entry import Params
from ...catalogue.even_odd_forms import FORMS, FULL, OFF_DIAGONAL
from ...catalogue.roles import Role


def stage_changes(entry: Entry, params: Params) -> list[dict[str, Any]]:
    """List the changes of parameters that give a variant's stages. Those may have stages in turn."""
    return [entry.named(values) for values in _stages(entry, params)]


def _stages(entry: Entry, params: Params) -> Iterator[Mapping[Role, Any]]:
    form = FORMS[entry.value(params, Role.FORM, FULL)]
    if entry.value(params, Role.STEPS, 1) > 1:
        yield {Role.STEPS: 1}
    elif entry.value(params, Role.NORMAL):
        yield from ({Role.NORMAL: False, Role.DAGGER: dagger} for dagger in (False, True))
    elif form.schur and entry.stages.are_own_forms:
        blocks = dict.fromkeys(block for term in form.terms for block in term)
        for block in sorted(blocks, key=lambda block: (block == OFF_DIAGONAL, block)):
            yield from ({Role.FORM: block, Role.PARITY: parity} for parity in (0, 1))
