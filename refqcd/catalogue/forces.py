"""Actions of the links in the catalogue: what their entries share, and the law that ties a force to its action."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import Array

from .. import dynamics
from ..algebra.colour import traceless_antihermitian
from ..algebra.exponential import exp_su
from ..algebra.representations import represent
from ..conventions.normalisation import Quantity
from ..dirac import DiracOperator, Operator
from ..lattice.fields import gaussian_field
from ..lattice.groups import FUNDAMENTAL
from ..lattice.kinds import ALGEBRA_FIELD, LINKS, NUMBERS, ArrayKind
from ..lattice.parity import take_parity
from ..parameters import one_of, parameters_of
from . import forces_glossary as glossary
from .actions import ACTIONS, form_of, scaled
from .entry import CATALOGUE, Call, Entry, Identity, Params, Reach, Stages, formula_of
from .even_odd_forms import WHOLE_FORMS
from .inputs import Lattice
from .options import DAGGER, PARITY, SCALE
from .roles import Role, Setting

Build: TypeAlias = Callable[..., dynamics.Action]
"""Takes what an entry's function does, and returns the action."""

FORCE_LATTICE = Lattice((4, 4, 6, 4))
"""No extent is 2, where a link's two neighbours would be the same."""
ACTION_AND_FORCE: dict[str, Any] = {
    "outputs": {"action": NUMBERS, "force": ALGEBRA_FIELD},
    "quantities": {"force": Quantity.FORCE},
}
FORM_OPTIONS = {"form": Role.FORM(*WHOLE_FORMS), **PARITY, **DAGGER, **SCALE}

_CORNER = (..., slice(4), slice(2), slice(2), slice(2), slice(None), slice(None))
_STEP, _WEIGHTS = 1e-3, np.array([45, -9, 1]) / 60
"""Central differences of the sixth order. Twice the step is too coarse for smeared HISQ, and half doubles the noise."""
_DIGITS_LOST = {"direct": 1e4, "iterative": 1e2}
"""Differences of an action are good to 1e-9, which is this many times what a kernel's own values are held to."""


def action_and_force(build: Build, /, *inputs: Array, **params: Any) -> dict[str, Array]:
    """Return the two outputs of an action's entry."""
    return dict(zip(("action", "force"), build(*inputs, **params).action_and_force(inputs[0]), strict=True))


def gradient_of(build: Build, force: Callable[[Call], Array] = lambda call: call.run()["force"]) -> Identity:
    """Make the law that a force gives its action's slope along a random direction. A corner of the inputs will do."""

    def sides(call: Call) -> tuple[Any, ...]:
        call = replace(call, inputs=tuple(field[_CORNER] for field in call.inputs))
        represented = {"representation": call.entry.group.representation} if call.entry.represents_links else {}
        links, action, got = call.inputs[0], build(*call.inputs, **call.params, **represented), force(call)
        x = traceless_antihermitian(gaussian_field(links.shape, 3, "double", "numpy"))
        values = [[action.action(exp_su(sign * n * _STEP * x) @ links) for n in (1, 2, 3)] for sign in (1, -1)]
        # A slope is a sum of random terms. Where they all vanish, the action's own rounding is left.
        usual = max(2 * np.linalg.norm(x) * np.linalg.norm(got) / got.size**0.5, 1e-3 * np.abs(values).max())
        slope = np.subtract(values[0], values[1]) @ _WEIGHTS / _STEP
        return -2 * np.einsum("...ab,...ba", x, got).real.sum(), slope, usual * _DIGITS_LOST[call.entry.accuracy]

    return Identity("finite differences", sides, lambda call: not call.value(Role.ADDEND))


class EntryOfVectors(Entry):
    """Of the fermion fields that it declares, it takes one for each of its `weights`."""

    def inputs_for(self, params: Params) -> dict[str, ArrayKind]:
        kinds, count = super().inputs_for(params), len(params.get("weights", self.settings["weights"].values[0]))
        unused = [name for name, kind in kinds.items() if kind.is_fermion][count:]
        return {name: kind for name, kind in kinds.items() if name not in unused}


@dataclass(frozen=True)
class Quarks:
    """An operator of the catalogue with its parameters, as a function of the links."""

    name: str
    params: Params
    ls: int

    @property
    def _representation(self) -> str:
        return str(self.params.get("representation", FUNDAMENTAL))

    def __call__(self, links: Array) -> DiracOperator:
        dirac = ACTIONS[self.name].operator(represent(links, self._representation), self.ls, self.params)
        return scaled(dirac, self.params.get("scale", 1.0))

    def form(self, links: Array) -> Operator:
        """Return the form that the parameters choose."""
        return form_of(self(links), self.params["form"], self.params["parity"], self.params["dagger"], normal=False)

    def changed(self, values: Mapping[Role, Any]) -> "Quarks":
        """Give other values to the operator's parameters with these roles."""
        return replace(self, params={**self.params, **CATALOGUE[self.name].named(values)})

    def read(self, field: Array) -> Array:
        """Return the part of a whole field that the form acts on."""
        operator, parity = CATALOGUE[self.name], self.params.get("parity")
        return field if parity is None else take_parity(field, parity, five_dimensional=operator.parity_counts_s)


def with_quarks(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a function of `Quarks`, the inputs and its own parameters into one of the inputs and all parameters."""
    return functools.partial(_with_quarks, name, function)


def _with_quarks(name: str, function: Callable[..., Any], /, *inputs: Array, **params: Any) -> Any:
    own = {key: params[key] for key in parameters_of(function)}
    return function(Quarks(name, params, inputs[-1].shape[0]), *inputs, **own)


def list_force(
    name: str,
    suffix: str,
    action: Callable[..., dynamics.Action],
    fields: tuple[str, ...],
    settings: Mapping[str, Setting],
    /,
    *,
    uses: tuple[Any, ...] = (),
    without: tuple[str, ...] = (),
    make: type[Entry] = Entry,
    **declarations: Any,
) -> None:
    """List NAME_SUFFIX, an action of the operator NAME and of fermion `fields`, with its force.

    `action` takes `Quarks`, the inputs and its own parameters, and its docstring gives the formula. The entry has
    those parameters, the operator's and the `FORM_OPTIONS`, but none that `without` names.
    """
    operator, listed, build = CATALOGUE[name], ACTIONS[name], with_quarks(name, action)
    forms = {key: operator.parameters[key] for key in FORM_OPTIONS}
    forms["form"] = forms["form"]._replace(kind=one_of(*WHOLE_FORMS))
    offered = listed.parameters | forms | parameters_of(action)
    parameters = {key: parameter for key, parameter in offered.items() if key not in without}
    per_hop = (operator.reach.per_step or 0) + operator.reach.links_beyond
    shared: dict[str, Any] = {
        "name": f"{name}_{suffix}",
        "family": "force",
        "function": functools.partial(action_and_force, build),
        "formula": formula_of(action).replace("NAME", f"`{name}`"),
        "inputs": {"links": LINKS, **dict.fromkeys(fields, listed.field)},
        "parameters": parameters,
        "settings": {key: {**operator.settings, **FORM_OPTIONS, **settings}[key] for key in parameters},
        "uses": [name, glossary.FORCE, *[glossary.PARITY_OF_INPUTS] * bool(fields and "parity" in parameters), *uses],
        "normalisation": operator.normalisation,
        "stages": Stages(2 * per_hop, are_own_forms=False),
        "reach": Reach(per_hop, operator.reach.links_beyond),
        "flips_parity": False if "parity" in parameters else None,
        "parity_counts_s": operator.parity_counts_s,
        "defaults_to": operator.defaults_to,
        "identities": [gradient_of(build)],
        "lattice": FORCE_LATTICE,
        "long": True,
        "groups": operator.groups,
        "represents_links": True,
        **ACTION_AND_FORCE,
    }
    CATALOGUE[shared["name"]] = make(**shared | declarations)
