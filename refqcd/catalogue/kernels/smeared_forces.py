"""Forces through stout smearing."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from refqcd_backends import Array

from ... import dynamics, gauge
from ...conventions.normalisation import Normalisation, Quantity
from ...dynamics.fermion_actions import real_dot
from ...dynamics.gradients import force_of, gradient_in_group
from ...lattice.fields import DIRECTIONS
from ...lattice.kinds import ALGEBRA_FIELD
from ...parameters import Count, Integers, Real
from .. import forces_glossary as glossary
from ..dynamics_terms import action_terms
from ..entry import CATALOGUE, Reach, Stages, entry
from ..forces import ACTION_AND_FORCE, action_and_force, gradient_of
from ..gauge_identities import SMALL_LATTICE
from ..inputs import Links
from ..path_formulas import PathFormula
from ..roles import Role
from ..supported_groups import Groups
from . import smearing  # noqa: F401  Importing it lists `stout`.

_STOUT = CATALOGUE["stout"].settings
_SHARED: dict[str, Any] = {
    "normalisation": Normalisation.NONE,
    "stages": Stages(5),
    "lattice": SMALL_LATTICE,
    "groups": Groups.GAUGE,
}
"""Codes differentiate the exponential by a closed form that loses digits, as Grid's gold shows."""


@dataclass(frozen=True, eq=False)
class _Linear(dynamics.Action):
    """S = Re Σ tr(G† U), which stands for any action with the gradient G."""

    gradient: Array

    def _action(self, links: Array) -> Array:
        return real_dot(self.gradient, links)

    def _force(self, links: Array) -> Array:
        return force_of(self.gradient, links)


def _with_force(links: Array, smeared_force: Array, **stout: Any) -> dynamics.Action:
    smear: Callable[[Array], Array] = functools.partial(gauge.stout, **stout)
    return dynamics.Smeared(_Linear(gradient_in_group(smeared_force, smear(links))), smear)


@entry(
    "force",
    uses=["stout", glossary.FORCE],
    outputs={"force": ALGEBRA_FIELD},
    quantities=dict.fromkeys(("smeared_force", "force"), Quantity.FORCE),
    settings=_STOUT,
    reach=Reach(2),
    paths=PathFormula(smearing=("stout", lambda _, smeared_force, **__: smeared_force)),
    identities=[gradient_of(_with_force)],
    long=True,
    **_SHARED,
)
def stout_force(
    links: Links,
    smeared_force: Annotated[Array, ALGEBRA_FIELD],
    *,
    rho: Real,
    steps: Count = 1,
    directions: Integers = DIRECTIONS,
) -> dict[str, Array]:
    """The `force` on the links before `stout`, for any action that has the force `smeared_force` on those after."""
    return {"force": _with_force(links, smeared_force, rho=rho, steps=steps, directions=directions).force(links)}


def _gauge_action(_: Array, *, beta: float, c1: float, **stout: Any) -> dynamics.Action:
    return dynamics.Smeared(dynamics.GaugeAction.with_rectangles(beta, c1), functools.partial(gauge.stout, **stout))


@entry(
    "force",
    uses=["stout", "gauge_action", glossary.FORCE],
    outputs=ACTION_AND_FORCE["outputs"],
    quantities={"action": Quantity.GAUGE_ACTION, "force": Quantity.FORCE},
    settings={"beta": Role.BETA(2.25, -1.3), "c1": Role.RECTANGLE_WEIGHT(gauge.IWASAKI_C1, 0.0, 0.05), **_STOUT},
    reach=Reach(2, links_beyond=2),
    identities=[gradient_of(_gauge_action)],
    terms=lambda links, beta, c1, **stout: {
        "action": action_terms(dynamics.GaugeAction.with_rectangles(beta, c1), gauge.stout(links, **stout))
    },
    long=True,
    paths=PathFormula(smearing=("stout", lambda links, beta, c1, **_: gauge.gauge_force(links, beta, c1=c1))),
    **_SHARED,
)
def stout_gauge_action(
    links: Links, *, beta: Real, rho: Real, c1: Real = 0.0, steps: Count = 1, directions: Integers = DIRECTIONS
) -> dict[str, Array]:
    """The `action` of `gauge_action` for the links after `stout`, and its `force` on those before."""
    return action_and_force(_gauge_action, links, beta=beta, c1=c1, rho=rho, steps=steps, directions=directions)
