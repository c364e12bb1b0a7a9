"""The stages of a composed operator, each as a case whose input is the reference's result of the stage before."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from refqcd_backends import Backend

from ...catalogue import CATALOGUE, Entry
from ...catalogue.convention_kernel import THETA, stated_parameters, stated_values
from ...catalogue.even_odd_forms import FORMS, OFF_DIAGONAL
from ...catalogue.groups import group_parameters
from ...catalogue.inputs import Lattice
from ...catalogue.right_hand_sides import RHS
from ...catalogue.roles import Role
from ...conventions.arrangement import HostArray
from ...conventions.registry import kernel_word
from ...lattice.kinds import LINKS
from ...lattice.parity import opposite
from .requested_case import RequestedCase


def stages_of(case: RequestedCase, backend: Backend) -> list[RequestedCase]:
    """List the stages of a Dirac operator's form in the order in which they act. A kernel in a higher
    representation has its links as a stage too.
    """
    entry = case.resolve().entry
    stages = list(_parts(entry, case, backend)) if entry.name_of(Role.FORM) and entry.stages.are_own_forms else []
    numbered = _represented_links(entry, case)
    for number, stage in enumerate(stages if len(stages) > 1 else [], start=len(numbered) + 1):
        name = f"{case.name}-{number}-{stage.name}"
        *links, (key, psi) = stage.inputs
        inputs = (*links, (key if psi is case.fields[-1] else f"{name}-in", psi))
        numbered.append(replace(stage, name=name, inputs=inputs, stage_of=case.name, stage=number))
    return numbered


def _represented_links(entry: Entry, case: RequestedCase) -> list[RequestedCase]:
    """Whatever a kernel does in a higher representation, it first needs the links of that."""
    if entry.group.is_fundamental or not entry.takes_links or entry.name_of(Role.REPRESENTATION):
        return []
    links = case.inputs[list(entry.inputs.values()).index(LINKS)]
    kernel, name = kernel_word(case.convention.name, "represent"), f"{case.name}-1-represent"
    stage = replace(case, name=name, kernel=kernel, params=group_parameters(entry), inputs=(links,))
    return [replace(stage, stage_of=case.name, stage=1)]


def _changed(
    entry: Entry, case: RequestedCase, psi: HostArray, label: str, values: Mapping[Role, Any]
) -> RequestedCase:
    inputs = (*case.inputs[:-1], (case.inputs[-1][0], psi))
    return replace(case, name=label, params={**case.params, **entry.named(values)}, inputs=inputs)


def _parts(entry: Entry, case: RequestedCase, backend: Backend) -> Iterator[RequestedCase]:
    form, parity, dagger = (entry.value(case.params, role) for role in (Role.FORM, Role.PARITY, Role.DAGGER))
    psi, flips, terms = case.fields[-1], form == OFF_DIAGONAL, FORMS[form].terms
    if entry.value(case.params, Role.NORMAL):
        for daggered, onto in ((dagger, opposite(parity) if flips else parity), (not dagger, parity)):
            values = {Role.NORMAL: False, Role.DAGGER: daggered, Role.PARITY: onto}
            factor = _changed(entry, case, psi, form + "_dagger" * daggered, values)
            yield from _parts(entry, factor, backend)
            if terms:
                yield factor
            psi = factor.compute(backend)["out"]
    elif terms:
        for term in terms:
            field, onto = psi, parity
            for block in term[::-1] if dagger else term:
                onto = opposite(onto) if block == OFF_DIAGONAL else onto
                stage = _changed(entry, case, field, block, {Role.FORM: block, Role.PARITY: onto})
                yield from _parts(entry, stage, backend)
                field = stage.compute(backend)["out"]
    elif flips and entry.stages.hop:
        yield from _hop_parts(entry, case, entry.stages.hop, backend)
    else:
        yield case


def _hop_parts(entry: Entry, case: RequestedCase, hop_kernel: str, backend: Backend) -> Iterator[RequestedCase]:
    """Codes have no kernel for the block K of a Wilson-type operator, but a hop and, for Möbius, its numerator."""
    links, (key, psi) = case.inputs
    hop = _other_kernel(entry, case, hop_kernel, "hop", {})
    if entry.stages.numerator is None:
        yield hop
        return
    parity, dagger = (entry.value(case.params, role) for role in (Role.PARITY, Role.DAGGER))
    values = {Role.BLOCK: "numerator", Role.PARITY: parity if dagger else opposite(parity)}
    numerator = _other_kernel(entry, case, entry.stages.numerator, "numerator", values)
    if dagger:
        yield hop
        yield replace(numerator, inputs=((key, hop.compute(backend)["out"]),))
    else:
        yield (numerator := replace(numerator, inputs=((key, psi),)))
        yield replace(hop, inputs=(links, (key, numerator.compute(backend)["out"])))


def _other_kernel(
    entry: Entry, case: RequestedCase, kernel: str, label: str, values: Mapping[Role, Any]
) -> RequestedCase:
    """Pass on the parameters that have the same role in both kernels, but not the operator's scale."""
    other, formulas = CATALOGUE[kernel], case.convention.formulas
    plain = stated_values(other, formulas, Lattice())
    own = stated_parameters(other, formulas)
    params = {name: case.params.get(name, plain[name][0]) if p.required else p.default for name, p in own.items()}
    params |= {name: case.params[name] for name in {THETA} & set(own) & set(case.params)}
    roles = {setting.role: name for name, setting in entry.settings.items() if setting.role is not Role.SCALE}
    shared: dict[Role, Any] = {role: case.params[name] for role, name in roles.items() if name in case.params}
    params |= other.named({**shared, **values}) | {name: case.params[name] for name in case.params.keys() & {RHS}}
    params |= group_parameters(entry)
    return replace(case, name=label, kernel=kernel_word(case.convention.name, kernel), params=params)
