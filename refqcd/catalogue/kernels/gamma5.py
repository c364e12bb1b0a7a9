"""γ5·M for the Wilson-type operators. Without a twist it is Hermitian, and many codes have it in place of M."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from refqcd_backends import Array

from ...algebra.gamma import GAMMA5, spin_multiply
from ...lattice.fields import gaussian_field
from ...lattice.kinds import SPINOR
from ...parameters import Parameter, one_of
from .. import glossary, identities
from ..actions import ACTIONS, PREPARED_ACTIONS
from ..entry import CATALOGUE, Call, Entry, Identity, Stages
from ..even_odd_forms import FULL, WHOLE_FORMS
from ..roles import Role
from . import boundaries, clover_term, exponential_clover  # noqa: F401  Importing them lists their operators.
from .clover import TWISTED_HERMITICITY


def _times_gamma5(apply: Callable[..., Array], /, *inputs: Array, gamma5_sign: int, **params: Any) -> Array:
    return spin_multiply(gamma5_sign * GAMMA5, apply(*inputs, **params, normal=False))


def _hermiticity(call: Call) -> tuple[Array, ...]:
    """Q(μ)† = Q(−μ)."""
    *fields, psi = call.inputs
    chi = gaussian_field(psi.shape, 1, "double", "numpy")
    other_flavour = call.run([*fields, chi], **call.changes({Role.TWIST: -call.value(Role.TWIST, 0.0)}))["out"]
    terms = chi.conj() * call.run()["out"]
    return np.vdot(other_flavour, psi), terms.sum(), np.abs(terms).sum()


def _gamma5_entry(operator: Entry) -> Entry:
    parameters = {name: parameter for name, parameter in operator.parameters.items() if name != "normal"}
    return replace(
        operator,
        name=f"{operator.name}_gamma5",
        function=functools.partial(_times_gamma5, operator.function),
        formula=f"gamma5_sign·γ5·O, where O is the whole operator or a Schur `form` of `{operator.name}`, or with "
        "`dagger` that form's adjoint.",
        parameters=parameters
        | {"form": Parameter(one_of(*WHOLE_FORMS), FULL), "gamma5_sign": Parameter(one_of(1, -1), 1)},
        settings={name: operator.settings[name] for name in parameters}
        | {"form": Role.FORM(*WHOLE_FORMS), "gamma5_sign": Role.GAMMA5_SIGN(1)},
        uses=[operator.name, glossary.GAMMA],
        stages=Stages(are_own_forms=False),
        identities=[
            identities.GAUGE_COVARIANCE,
            Identity("hermiticity", _hermiticity, identities.GAMMA5_HERMITICITY.applies),
        ],
    )


for _listed in (ACTIONS | PREPARED_ACTIONS).values():
    if _listed.field == SPINOR and {identities.GAMMA5_HERMITICITY, TWISTED_HERMITICITY} & {
        *CATALOGUE[_listed.name].identities
    }:
        CATALOGUE[f"{_listed.name}_gamma5"] = _gamma5_entry(CATALOGUE[_listed.name])
