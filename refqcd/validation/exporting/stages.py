"""The stages of a composed operator, each as a case whose input is the reference's result of the stage before."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from refqcd_backends import Backend

from ...catalogue import CATALOGUE
from ...catalogue.convention_kernel import restate, stated_parameters
from ...catalogue.forms import ACTIONS
from ...conventions.arrangement import HostArray
from ...conventions.registry import kernel_word
from ...lattice.parity import opposite
from ...parameters import read_parameters
from .requested_case import Task

_THERE_AND_BACK = ("off_diagonal", "diagonal_inverse", "off_diagonal")
_PRODUCTS: dict[str, list[tuple[str, ...]]] = {
    "full": [("diagonal",), ("off_diagonal",)],
    "schur": [_THERE_AND_BACK, ("diagonal",)],
    "schur_left": [(*_THERE_AND_BACK, "diagonal_inverse")],
    "schur_right": [("diagonal_inverse", *_THERE_AND_BACK)],
}
"""The terms of each form, with each term's blocks in the order in which they act."""


def stages_of(task: Task, backend: Backend) -> list[Task]:
    """List the stages of a Dirac operator's form in the order in which they act. Other kernels have none."""
    if task.bind().entry.name not in ACTIONS:
        return []
    stages = list(_parts(task, backend))
    numbered = []
    for number, stage in enumerate(stages if len(stages) > 1 else [], start=1):
        name = f"{task.name}-{number}-{stage.name}"
        *links, (key, psi) = stage.inputs
        inputs = (*links, (key if psi is task.fields[-1] else f"{name}-in", psi))
        numbered.append(replace(stage, name=name, inputs=inputs, stage_of=task.name, stage=number))
    return numbered


def _changed(task: Task, psi: HostArray, label: str, **params: Any) -> Task:
    return replace(
        task, name=label, params={**task.params, **params}, inputs=(*task.inputs[:-1], (task.inputs[-1][0], psi))
    )


def _parts(task: Task, backend: Backend) -> Iterator[Task]:
    form, parity, dagger = (task.params[name] for name in ("form", "parity", "dagger"))
    psi, flips = task.fields[-1], form == "off_diagonal"
    if task.params["normal"]:
        for daggered, onto in ((dagger, opposite(parity) if flips else parity), (not dagger, parity)):
            factor = _changed(task, psi, form + "_dagger" * daggered, normal=False, dagger=daggered, parity=onto)
            yield from _parts(factor, backend)
            if form in _PRODUCTS:
                yield factor
            psi = factor.compute(backend)["out"]
    elif form in _PRODUCTS:
        for term in _PRODUCTS[form]:
            field, onto = psi, parity
            for block in term[::-1] if dagger else term:
                onto = opposite(onto) if block == "off_diagonal" else onto
                stage = _changed(task, field, block, form=block, parity=onto)
                yield from _parts(stage, backend)
                field = stage.compute(backend)["out"]
    elif flips:
        yield from _hop_parts(task, backend)
    else:
        yield task


def _hop_parts(task: Task, backend: Backend) -> Iterator[Task]:
    """Codes have no kernel for the block K of a Wilson-type operator, but a hop and, for Möbius, its numerator."""
    links, (key, psi) = task.inputs
    if psi.shape[-2] != 4 or task.bind().five_dimensional:
        yield task
        return
    parity, dagger = task.params["parity"], task.params["dagger"]
    hop = _other_kernel(task, "domain_wall_hop" if psi.ndim > 6 else "wilson_hop", "hop")
    if "c" not in task.params:
        yield hop
        return
    numerator = _other_kernel(task, "fifth_dimension", "numerator", block="numerator")
    if dagger:
        yield hop
        yield replace(numerator, inputs=((key, hop.compute(backend)["out"]),))
    else:
        numerator = replace(numerator, params={**numerator.params, "parity": opposite(parity)}, inputs=((key, psi),))
        yield numerator
        yield replace(hop, inputs=(links, (key, numerator.compute(backend)["out"])))


def _other_kernel(task: Task, kernel: str, label: str, **params: Any) -> Task:
    entry, formulas = CATALOGUE[kernel], task.convention.formulas
    own = stated_parameters(entry, formulas)
    shared = {name: value for name, value in task.params.items() if name in own and name != "scale"}
    params = read_parameters(own, restate(entry, {}, formulas) | shared | params)
    return replace(task, name=label, kernel=kernel_word(task.convention.name, kernel), params=params)
