"""The forces of fermion fields that need no solve: matrix elements, and the determinant of the site term."""

from typing import Annotated, Any

import numpy as np

from refqcd_backends import Array

from ... import dynamics
from ...algebra.blas import axpby, scale
from ...algebra.gamma import GAMMA5, spin_multiply
from ...dynamics.gradients import force_of, forward_derivative
from ...lattice.kinds import ANY_FIELD, LINK_MATRICES, SPINOR
from ...parameters import Real, one_of
from .. import forces_glossary as glossary
from ..actions import ACTIONS
from ..entry import Params, Reach, Terms
from ..forces import ACTION_AND_FORCE, Quarks, list_force, with_quarks
from ..glossary import GAMMA
from ..roles import Role
from ..supported_groups import Groups
from . import boundaries, domain_wall, doublet, exponential_clover, staggered  # noqa: F401  They list their operators.

_SETTINGS = {"weight": Role.COUPLING(1.0, -2.0, 0.7), "gamma5_sign": Role.GAMMA5_SIGN(0, 1)}
_IN_A_QUICK_RUN = "wilson"
"""The other operators' forces come from the same tape."""


def _element(quarks: Quarks, _: Array, chi: Array, psi: Array, *, weight: Real = 1.0) -> dynamics.MatrixElement:
    """The `action` weight·Re χ†Oψ and its `force`, where O is the whole operator or a Schur `form` of NAME."""
    return dynamics.MatrixElement(quarks.form, scale(weight, quarks.read(chi)), quarks.read(psi))


def _element_with_gamma5(
    quarks: Quarks,
    links: Array,
    chi: Array,
    psi: Array,
    *,
    weight: Real = 1.0,
    gamma5_sign: Annotated[int, one_of(0, 1, -1)] = 0,
) -> dynamics.MatrixElement:
    """The `action` weight·Re χ†Oψ and its `force`, where O is the whole operator or a Schur `form` of NAME. Unless
    `gamma5_sign` is 0, gamma5_sign·γ5 stands before O.
    """
    return _element(quarks, links, spin_multiply(gamma5_sign * GAMMA5, chi) if gamma5_sign else chi, psi, weight=weight)


def _terms_of(name: str, action: Any) -> Any:
    def terms(*inputs: Array, **params: Any) -> Terms:
        element = with_quarks(name, action)(*inputs, **params)
        (operator,), ((chi, psi),) = element.operators(inputs[0]), element.pairs
        return {"action": np.real(chi.conj() * operator(psi)).ravel()}

    return terms


def _whole_element(quarks: Quarks, _: Array, chi: Array, psi: Array) -> dynamics.MatrixElement:
    """The `action` Re χ†Oψ, where O is scale·M for the M of NAME, with its `force` and the `derivative`, which is not
    projected: χ†Oψ gains Σ tr(X derivative) to first order when each U becomes exp(X) U, and each U† stays as it is.
    """
    return dynamics.MatrixElement(quarks, chi, psi)


def _with_derivative(quarks: Quarks, links: Array, chi: Array, psi: Array) -> dict[str, Array]:
    action = _whole_element(quarks, links, chi, psi).action(links)
    real, imaginary = (dynamics.link_gradient(quarks, links, scale(phase, chi), psi) for phase in (1 + 0j, 1j))
    return {
        "derivative": forward_derivative(axpby(0.5, real, -0.5j, imaginary), links),
        "action": action,
        "force": force_of(real, links),
    }


def _log_determinant(quarks: Quarks, links: Array) -> dynamics.Action:
    """The `action` Σ log |det A| over the sites of `parity` that are not on a boundary, and its `force`. Here A is the
    site term of scale·M, for the M of NAME.
    """
    (slices,) = ACTIONS[quarks.name].field.leading or (None,)
    return dynamics.LogDeterminant(quarks, quarks.params["parity"], slices=slices)


def _logarithms(links: Array, **_: Any) -> Terms:
    """Each eigenvalue's logarithm is rounded as a number of size 1 is."""
    return {"action": np.ones(links.size // links.shape[-1])}


def _leaf_of_exponential(params: Params) -> dict[str, float]:
    """The exponent is traceless, so only the twist leaves a force. Each leaf enters it as csw/16(4 + mass)."""
    return {"force": abs(params["csw"] / (16 * (4 + params["mass"])))} if params.get("exponential") else {}


for _name, _listed in ACTIONS.items():
    if _listed.field != ANY_FIELD:
        _action = _element_with_gamma5 if _listed.field == SPINOR else _element
        list_force(
            *(_name, "force", _action, ("chi", "psi"), _SETTINGS),
            uses=(glossary.CHI, *[GAMMA] * (_listed.field == SPINOR)),
            terms=_terms_of(_name, _action),
            long=_name != _IN_A_QUICK_RUN,
        )

for _name in ("wilson", "mobius"):
    list_force(
        *(_name, "derivative", _whole_element, ("chi", "psi"), {}),
        without=("form", "parity", "dagger"),
        uses=(glossary.CHI,),
        function=with_quarks(_name, _with_derivative),
        groups=Groups.FUNDAMENTAL,
        outputs={"derivative": LINK_MATRICES, **ACTION_AND_FORCE["outputs"]},
        terms=_terms_of(_name, _whole_element),
    )

for _name in ("clover", "twisted_clover", "twisted_clover_doublet", "bounded_clover"):
    list_force(
        *(_name, "log_determinant", _log_determinant, (), {}),
        without=("form", "dagger"),
        reach=Reach(2),
        terms=_logarithms,
        cancels=_leaf_of_exponential,
    )
