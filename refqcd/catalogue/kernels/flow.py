"""Gauge actions and their gradient flow."""

from typing import Any

import numpy as np

from refqcd_backends import Array

from ... import gauge
from ...parameters import Count, Flag, Real
from ..entry import entry
from ..gauge_identities import FINITE_DIFFERENCES, FLOW_IS_GRADIENT, GAUGE_SYMMETRY, SMALL_LATTICE
from ..identities import GAUGE_COVARIANCE, UNIT_FIELD, UNITARITY
from ..inputs import Links
from .observables import charge_magnitude

_FLOW_IDENTITIES = (GAUGE_COVARIANCE, UNITARITY, UNIT_FIELD, FLOW_IS_GRADIENT)


def _action_magnitudes(links: Array, *, beta: float, c1: float) -> dict[str, Any]:
    """The plaquettes' and the rectangles' terms each have one sign, but the two may differ in it."""
    density = 6 * abs((1 - 8 * c1) * (1 - gauge.plaquette(links))) + 12 * abs(c1 * (1 - gauge.rectangle(links)))
    return {"action": abs(beta) * np.prod(links.shape[1:5]) * density}


@entry(
    "action",
    example={"beta": 5.7, "c1": gauge.IWASAKI_C1},
    variants=[{}, {"c1": gauge.SYMANZIK_C1}, {"c1": 0.0}],
    identities=(GAUGE_SYMMETRY, FINITE_DIFFERENCES),
    magnitudes=_action_magnitudes,
    lattice=SMALL_LATTICE,
)
def gauge_action(links: Links, *, beta: Real, c1: Real = 0.0) -> dict[str, Array]:
    """The `action` βV [6c₀(1 − p) + 12c₁(1 − r)] with c₀ = 1 − 8c₁, and its `force` −(β/6) TA((c₀S + c₁R) U†)."""
    return {"action": gauge.gauge_action(links, beta, c1=c1), "force": gauge.gauge_force(links, beta, c1=c1)}


@entry(
    "flow",
    example={"epsilon": 0.03},
    variants=[{}, {"steps": 5}],
    identities=_FLOW_IDENTITIES,
    accuracy="iterative",
    lattice=SMALL_LATTICE,
)
def wilson_flow(links: Links, *, epsilon: Real, steps: Count = 1) -> Array:
    """Third-order Runge-Kutta steps of size ε along dU/dt = TA(S U†) U, where S is the sum of the staples."""
    return gauge.wilson_flow(links, epsilon, steps=steps)


@entry(
    "flow",
    example={"epsilon": 0.03},
    variants=[{}, {"c1": gauge.IWASAKI_C1, "epsilon": 0.01}],
    identities=_FLOW_IDENTITIES,
    accuracy="iterative",
    lattice=SMALL_LATTICE,
)
def symanzik_flow(links: Links, *, epsilon: Real, steps: Count = 1, c1: Real = gauge.SYMANZIK_C1) -> Array:
    """The same steps along dU/dt = TA([(1 − 8c₁) S + c₁ R] U†) U, where R is the sum of the rectangles."""
    return gauge.symanzik_flow(links, epsilon, steps=steps, c1=c1)


def _history_magnitudes(links: Array, *, epsilon: float, traceless: bool, steps: int, c1: float) -> dict[str, Any]:
    flow = gauge.flow_steps(links, epsilon, steps=steps, c1=c1)
    return {"charge": np.array([charge_magnitude(step.links, traceless) for step in flow][1:])}


@entry(
    "flow",
    example={"epsilon": 0.03, "steps": 2, "traceless": False},
    variants=[{}, {"traceless": True, "steps": 1, "c1": gauge.SYMANZIK_C1}],
    identities=[GAUGE_COVARIANCE],
    accuracy="iterative",
    lattice=SMALL_LATTICE,
    magnitudes=_history_magnitudes,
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
