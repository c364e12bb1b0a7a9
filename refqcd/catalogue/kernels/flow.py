"""Gauge actions and their gradient flow."""

from typing import Any

import numpy as np

from refqcd_backends import Array

from ... import gauge
from ...conventions.normalisation import Normalisation, Quantity
from ...gauge.actions import loop_weights
from ...gauge.loops import both_orientations
from ...gauge.paths import staple_table
from ...lattice.kinds import ALGEBRA_FIELD, LINKS, NUMBERS
from ...parameters import Count, Flag, Real
from .. import glossary
from ..entry import ONE_STAGE, Reach, Stages, Terms, entry
from ..gauge_identities import FINITE_DIFFERENCES, FLOW_IS_GRADIENT, GAUGE_SYMMETRY, SMALL_LATTICE
from ..identities import GAUGE_COVARIANCE, UNIT_FIELD, UNITARITY
from ..inputs import Links
from ..path_formulas import PathFormula
from ..roles import Role
from ..supported_groups import Groups
from .observables import charge_terms, deficit_terms, energy_terms, plaquette_energy_terms

_STEPS = {"epsilon": Role.COUPLING(0.03, 0.01, -0.004), "steps": Role.STEPS(1, 5, 2)}
RUNGE_KUTTA: dict[str, Any] = {
    "normalisation": Normalisation.NONE,
    "stages": Stages(per_step=3),
    "accuracy": "iterative",
    "paths": PathFormula(
        lambda epsilon, c1=0.0, **_: staple_table(*loop_weights(epsilon, c1)),
        stages=[[1 / 4], [-17 / 36, 8 / 9], [17 / 36, -8 / 9, 3 / 4]],
        size="epsilon",
    ),
    "lattice": SMALL_LATTICE,
    "groups": Groups.GAUGE,
}
_FLOW: dict[str, Any] = {
    "outputs": {"out": LINKS},
    "identities": (GAUGE_COVARIANCE, UNITARITY, UNIT_FIELD, FLOW_IS_GRADIENT),
    **RUNGE_KUTTA,
}


def _action_terms(links: Array, *, beta: float, c1: float) -> Terms:
    plaquettes = 6 * (1 - 8 * c1) * deficit_terms(links, gauge.PLANES, 1)
    rectangles = 12 * c1 * deficit_terms(links, both_orientations(gauge.PLANES), 2)
    return {"action": beta * np.prod(links.shape[1:5]) * np.concatenate([plaquettes, rectangles])}


@entry(
    "action",
    uses=[glossary.ACTION, glossary.C1, glossary.STAPLES, glossary.RECTANGLES, glossary.TA, "plaquette", "rectangle"],
    outputs={"action": NUMBERS, "force": ALGEBRA_FIELD},
    quantities={"action": Quantity.GAUGE_ACTION, "force": Quantity.FORCE},
    settings={
        "beta": Role.BETA(5.7, -2.3),
        "c1": Role.RECTANGLE_WEIGHT(gauge.IWASAKI_C1, gauge.SYMANZIK_C1, 0.0, 0.05),
    },
    normalisation=Normalisation.NONE,
    stages=ONE_STAGE,
    reach=Reach(2),
    identities=(GAUGE_SYMMETRY, FINITE_DIFFERENCES),
    terms=_action_terms,
    takes_any_links=True,
    groups=Groups.GAUGE,
    lattice=SMALL_LATTICE,
)
def gauge_action(links: Links, *, beta: Real, c1: Real = 0.0) -> dict[str, Array]:
    """The `action` βV [6c₀(1 − p) + 12c₁(1 − r)] with c₀ = 1 − 8c₁, and its `force` −β/(2·Nc) TA((c₀S + c₁R) U†)."""
    return {"action": gauge.gauge_action(links, beta, c1=c1), "force": gauge.gauge_force(links, beta, c1=c1)}


@entry("flow", uses=[glossary.RUNGE_KUTTA, glossary.STAPLES, glossary.TA], settings=_STEPS, reach=Reach(3), **_FLOW)
def wilson_flow(links: Links, *, epsilon: Real, steps: Count = 1) -> Array:
    """Third-order Runge-Kutta steps of size ε along dU/dt = TA(S U†) U, where S is the sum of the staples."""
    return gauge.wilson_flow(links, epsilon, steps=steps)


@entry(
    "flow",
    uses=["wilson_flow", glossary.C1, glossary.RECTANGLES],
    settings={**_STEPS, "c1": Role.COUPLING(gauge.SYMANZIK_C1, gauge.IWASAKI_C1, 0.05)},
    reach=Reach(6),
    **_FLOW,
)
def symanzik_flow(links: Links, *, epsilon: Real, steps: Count = 1, c1: Real = gauge.SYMANZIK_C1) -> Array:
    """The same steps along dU/dt = TA([(1 − 8c₁) S + c₁ R] U†) U, where R is the sum of the rectangles."""
    return gauge.symanzik_flow(links, epsilon, steps=steps, c1=c1)


def _history_terms(links: Array, *, epsilon: float, traceless: bool, steps: int, c1: float) -> Terms:
    flow = list(gauge.flow_steps(links, epsilon, steps=steps, c1=c1))[1:]
    terms = {
        "t2e_clover": tuple(time**2 * energy_terms(flowed, "all", traceless) for time, flowed in flow),
        "t2e_plaquette": tuple(time**2 * plaquette_energy_terms(flowed, "all") for time, flowed in flow),
        "charge": tuple(charge_terms(flowed, traceless) for _, flowed in flow),
    }
    return terms if flow else {}


@entry(
    "flow",
    uses=[glossary.FLOW_HISTORY, "symanzik_flow", "energy_density", "plaquette_energy_density", "topological_charge"],
    outputs={"out": LINKS, **dict.fromkeys(("t2e_clover", "t2e_plaquette", "charge"), NUMBERS)},
    quantities={"charge": Quantity.CHARGE},
    settings={
        **_STEPS,
        "steps": Role.STEPS(2, 1, 3),
        "traceless": Role.OPTION(False, True),
        "c1": Role.COUPLING(0.0, gauge.SYMANZIK_C1, 0.05),
    },
    reach=Reach(6, links_beyond=1),
    identities=[GAUGE_COVARIANCE],
    terms=_history_terms,
    **RUNGE_KUTTA,
)
def flow_history(links: Links, *, epsilon: Real, traceless: Flag, steps: Count = 1, c1: Real = 0.0) -> dict[str, Any]:
    """The flowed links, and after each step t²E of the clover leaves and of the plaquettes, and the charge."""
    history: dict[str, list[Array]] = {"t2e_clover": [], "t2e_plaquette": [], "charge": []}
    flow = gauge.flow_steps(links, epsilon, steps=steps, c1=c1)
    flowed = next(flow).links
    for time, flowed in flow:
        history["t2e_clover"].append(time**2 * gauge.energy_density(flowed, traceless=traceless))
        history["t2e_plaquette"].append(time**2 * gauge.plaquette_energy_density(flowed))
        history["charge"].append(gauge.topological_charge(flowed, traceless=traceless))
    return {"out": flowed, **{name: tuple(values) or np.zeros(0) for name, values in history.items()}}
