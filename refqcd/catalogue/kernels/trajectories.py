"""Trajectories of the gauge field, on one time scale or on two."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array, ParameterError

from ... import dynamics, gauge
from ...conventions.normalisation import Normalisation, Quantity
from ...dynamics import GaugeAction, Integrator
from ...dynamics.gauge_action import PLAQUETTE, RECTANGLE
from ...dynamics.integrators import MINIMUM_NORM_KICK
from ...gauge.loops import as_array
from ...lattice.kinds import ALGEBRA_FIELD, LINKS, NUMBERS
from ...parameters import Count, Real, one_of
from .. import dynamics_glossary as glossary
from ..dynamics_identities import REVERSIBILITY, TINY_LATTICE
from ..dynamics_terms import action_terms, momentum_terms
from ..entry import UNBOUNDED, Params, Reach, Stages, Terms, entry
from ..inputs import Links, Momenta
from ..roles import Role
from ..supported_groups import Groups

_SCHEMES = ("leapfrog", "minimum_norm", "force_gradient")
Scheme: TypeAlias = Annotated[str, one_of(*_SCHEMES)]

_SETTINGS = {
    "beta": Role.BETA(2.25, -1.3),
    "c1": Role.RECTANGLE_WEIGHT(gauge.IWASAKI_C1, 0.0, 0.05),
    "length": Role.COUPLING(0.25, -0.16),
    "steps": Role.STEPS(1, 3, 2),
    "integrator": Role.OPTION(*_SCHEMES),
    "outer_kick": Role.COUPLING(MINIMUM_NORM_KICK, 0.3, -0.1),
}


def _unused_outer_kick(params: Params, _: Any) -> str:
    is_used = "minimum_norm" in (params["integrator"], params.get("inner"))
    return "only minimum_norm has an outer_kick" * (not is_used and params["outer_kick"] != MINIMUM_NORM_KICK)


_TRAJECTORY: dict[str, Any] = {
    "outputs": {"links": LINKS, "momenta": ALGEBRA_FIELD, **dict.fromkeys(("h_start", "h_end", "delta_h"), NUMBERS)},
    "quantities": {"momenta": Quantity.MOMENTUM},
    "normalisation": Normalisation.NONE,
    "conflict": _unused_outer_kick,
    "identities": [REVERSIBILITY],
    "lattice": TINY_LATTICE,
    "groups": Groups.GAUGE,
}


def _scale(scheme: str, action: GaugeAction, steps: int, outer_kick: float, inner: Integrator | None) -> Integrator:
    if scheme == "minimum_norm":
        return dynamics.minimum_norm(action, steps, inner=inner, outer_kick=outer_kick)
    return (dynamics.leapfrog if scheme == "leapfrog" else dynamics.force_gradient)(action, steps, inner=inner)


def _one_scale(*, beta: float, c1: float, steps: int, integrator: str, outer_kick: float) -> Integrator:
    return _scale(integrator, GaugeAction.with_rectangles(beta, c1), steps, outer_kick, None)


def _two_scales(
    *, beta: float, c1: float, steps: int, integrator: str, outer_kick: float, inner: str, inner_steps: int
) -> Integrator:
    fine = _scale(inner, GaugeAction({PLAQUETTE: beta * (1 - 8 * c1)}), inner_steps, outer_kick, None)
    return _scale(integrator, GaugeAction({RECTANGLE: beta * c1}), steps, outer_kick, fine)


def _outputs(make: Callable[..., Integrator], links: Array, momenta: Array, length: float, **params: Any) -> Any:
    if reason := _unused_outer_kick(params, None):
        raise ParameterError(reason)
    integrator = make(**params)
    end = integrator(links, momenta, length)
    before, after = integrator.hamiltonian(links, momenta), integrator.hamiltonian(*end)
    return {"links": end[0], "momenta": end[1], "h_start": before, "h_end": after, "delta_h": as_array(after - before)}


def _terms(make: Callable[..., Integrator], links: Array, momenta: Array, *, length: float, **params: Any) -> Terms:
    action = GaugeAction.with_rectangles(params["beta"], params["c1"])
    before, after = (
        np.concatenate([action_terms(action, u), momentum_terms(p, 0.0)])
        for u, p in ((links, momenta), make(**params)(links, momenta, length))
    )
    return {"h_start": before, "h_end": after, "delta_h": np.concatenate([after, -before])}


@entry(
    "dynamics",
    uses=[glossary.TRAJECTORY, "gauge_action"],
    settings=_SETTINGS,
    stages=Stages(per_step=6),
    reach=Reach(8),
    terms=functools.partial(_terms, _one_scale),
    **_TRAJECTORY,
)
def trajectory(
    links: Links,
    momenta: Momenta,
    *,
    beta: Real,
    length: Real,
    c1: Real = 0.0,
    steps: Count = 1,
    integrator: Scheme = "leapfrog",
    outer_kick: Real = MINIMUM_NORM_KICK,
) -> Any:
    """The `links` and `momenta` after `steps` steps of the `integrator` over the time `length`, for `gauge_action`,
    with H before and after, and their difference.
    """
    params = {"beta": beta, "c1": c1, "steps": steps, "integrator": integrator, "outer_kick": outer_kick}
    return _outputs(_one_scale, links, momenta, length, **params)


@entry(
    "dynamics",
    uses=["trajectory"],
    settings={**_SETTINGS, "inner": Role.OPTION(*_SCHEMES), "inner_steps": Role.OPTION(2, 1, 3)},
    stages=Stages(per_step=20),
    reach=UNBOUNDED,
    terms=functools.partial(_terms, _two_scales),
    long=True,
    **_TRAJECTORY,
)
def nested_trajectory(
    links: Links,
    momenta: Momenta,
    *,
    beta: Real,
    length: Real,
    c1: Real,
    steps: Count = 1,
    integrator: Scheme = "leapfrog",
    inner: Scheme = "leapfrog",
    inner_steps: Count = 1,
    outer_kick: Real = MINIMUM_NORM_KICK,
) -> Any:
    """As `trajectory`, on two time scales. The `integrator` kicks with the rectangles alone. Each of its drifts is
    `inner_steps` steps of `inner`, which kicks with the plaquettes.
    """
    params = {"beta": beta, "c1": c1, "steps": steps, "integrator": integrator, "outer_kick": outer_kick}
    return _outputs(_two_scales, links, momenta, length, inner=inner, inner_steps=inner_steps, **params)
