"""The four numbers that are printed along a flow: the plaquette, two energy densities and the charge."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from refqcd_backends import Array

from ... import gauge
from ...conventions.normalisation import Normalisation, Quantity
from ...lattice.kinds import LINKS, NUMBERS
from ...parameters import Count, Real
from ..dynamics_identities import TINY_LATTICE
from ..entry import NEIGHBOURS, ONE_STAGE, Reach, Terms, entry
from ..gauge_identities import GAUGE_SYMMETRY
from ..identities import GAUGE_COVARIANCE
from ..inputs import Links
from ..roles import Role
from ..supported_groups import Groups
from .flow import RUNGE_KUTTA
from .observables import charge_terms, energy_terms, loop_terms, plaquette_energy_terms

_NUMBERS = dict.fromkeys(("plaquette", "energy_plaquette", "energy_clover", "charge"), NUMBERS)
_SHARED: dict[str, Any] = {
    "quantities": {"plaquette": Quantity.PLAQUETTE, "charge": Quantity.CHARGE},
    "lattice": TINY_LATTICE,
    "groups": Groups.GAUGE,
    "long": True,  # They call nothing that `flow_history` and `gauge_observables` do not.
}


def _terms(links: Array) -> Terms:
    return {
        "plaquette": loop_terms(links, gauge.PLANES, 1),
        "energy_plaquette": plaquette_energy_terms(links, "all"),
        "energy_clover": energy_terms(links, "all", traceless=True),
        "charge": charge_terms(links, traceless=True),
    }


@entry(
    "observables",
    uses=["plaquette", "plaquette_energy_density", "energy_density", "topological_charge"],
    outputs=_NUMBERS,
    settings={},
    normalisation=Normalisation.NONE,
    stages=ONE_STAGE,
    reach=NEIGHBOURS,
    identities=[GAUGE_SYMMETRY],
    terms=_terms,
    **_SHARED,
)
def energies_and_charge(links: Links) -> dict[str, Array]:
    """The `plaquette`, `energy_plaquette` as in `plaquette_energy_density`, `energy_clover` as in `energy_density`, and
    the `charge` of `topological_charge`. All planes count, and the last two are `traceless`.
    """
    return {
        "plaquette": gauge.plaquette(links),
        "energy_plaquette": gauge.plaquette_energy_density(links),
        "energy_clover": gauge.energy_density(links, traceless=True),
        "charge": gauge.topological_charge(links, traceless=True),
    }


def _along_flow(
    measure: Callable[[Array], Mapping[str, Any]], links: Array, epsilon: float, steps: int
) -> tuple[Array, dict[str, tuple[Any, ...]]]:
    """Return the last links, and each name's values after the steps."""
    flow, rows = gauge.flow_steps(links, epsilon, steps=steps), []
    flowed = next(flow).links
    for _, flowed in flow:
        rows.append(measure(flowed))
    return flowed, {name: tuple(row[name] for row in rows) for name in _NUMBERS if rows}


@entry(
    "flow",
    uses=["wilson_flow", "energies_and_charge"],
    outputs={"out": LINKS, **_NUMBERS},
    settings={"epsilon": Role.COUPLING(0.03, -0.004), "steps": Role.STEPS(1, 2)},
    reach=Reach(3, links_beyond=1),
    identities=[GAUGE_COVARIANCE],
    terms=lambda links, **flow: _along_flow(_terms, links, **flow)[1],
    **RUNGE_KUTTA | _SHARED,
)
def flow_observables(links: Links, *, epsilon: Real, steps: Count = 1) -> dict[str, Any]:
    """The links after `wilson_flow`, and the four numbers of `energies_and_charge` after each step."""
    flowed, history = _along_flow(energies_and_charge, links, epsilon, steps)
    return {"out": flowed, **{name: history.get(name, np.zeros(0)) for name in _NUMBERS}}
