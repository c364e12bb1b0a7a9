"""Open and Schrödinger-functional boundaries: the Dirac operator, the gauge action, its flow, and observables."""

from dataclasses import replace
from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array, lattice_extents

from ... import gauge
from ...conventions.normalisation import Normalisation, Quantity
from ...dirac import TwistedClover
from ...gauge.clover import energy_by_site
from ...gauge.loops import plaquette_sum_per_site
from ...lattice.boundary import PERIODIC
from ...lattice.kinds import ALGEBRA_FIELD, DENSITY, LINKS, NUMBERS, SPINOR
from ...lattice.time_boundary import ENDS, NO_ANGLES, OPEN, SF, TimeBoundary
from ...parameters import Boundary, Count, Flag, Parity, Real, Reals, one_of
from .. import glossary, identities
from ..actions import action
from ..entry import NEIGHBOURS, ONE_STAGE, Call, Identity, Reach, Stages, Terms, entry
from ..gauge_identities import FINITE_DIFFERENCES, GAUGE_SYMMETRY, REFLECTION, SMALL_LATTICE
from ..inputs import Links
from ..roles import Role
from .clover import CLOVER_REACH, CLOVER_SETTINGS, SMALLER_LATTICE, TWISTED_HERMITICITY
from .exponential_clover import EXPONENTIAL, OPTIONAL_TWIST

Ends: TypeAlias = Annotated[str, one_of(*ENDS)]

_ENDS = {
    "ends": Role.TIME_BOUNDARY(*ENDS),
    "phi": Role.COUPLING((0.123, -0.534, 0.411), (-1.047, 0.0, 1.047)),
    "phi_prime": Role.COUPLING((0.912, 0.078, -0.99), (-3.141, 1.047, 2.094)),
}
_GAUGE: dict[str, Any] = {"normalisation": Normalisation.NONE, "lattice": SMALL_LATTICE}
_OBSERVABLE: dict[str, Any] = {"stages": ONE_STAGE, "reach": NEIGHBOURS, **_GAUGE}
_TRACELESS = {"traceless": Role.OPTION(True, False)}


def _coefficients(name: str, first: float) -> dict[str, Any]:
    return {name: Role.POSITIVE_COUPLING(first, 1.0, 0.7), f"{name}_prime": Role.POSITIVE_COUPLING(None, 1.3, 0.85)}


@action(
    "boundaries",
    SPINOR,
    uses=[glossary.WILSON_HOP, glossary.CLOVER_SUM, glossary.TWISTED_SITES, glossary.TIME_BOUNDARY],
    settings={
        **CLOVER_SETTINGS,
        **OPTIONAL_TWIST,
        **_ENDS,
        **_coefficients("cf", 1.12),
        **EXPONENTIAL,
        "twisted_parity": Role.OPTION(None, 0, 1),
    },
    defaults_to={"cf_prime": "cf"},
    has_propagator=False,
    identities=[*identities.OPERATOR_IDENTITIES, TWISTED_HERMITICITY],
    normalisation=Normalisation.WILSON_OPERATOR,
    stages=ONE_STAGE,
    reach=CLOVER_REACH,
    lattice=SMALLER_LATTICE,
)
def bounded_clover(
    links: Array,
    *,
    mass: Real,
    csw: Real,
    mu: Real = 0.0,
    ends: Ends = OPEN,
    cf: Real = 1.0,
    cf_prime: Real | None = None,
    phi: Reals = NO_ANGLES,
    phi_prime: Reals = NO_ANGLES,
    exponential: Flag = False,
    twisted_parity: Parity = None,
    boundary: Boundary = PERIODIC,
) -> TwistedClover:
    """M = c + P + i·mu·γ5·Π − D/2 between open or SF boundaries, or with c·exp(P/(4 + mass)) for c + P if
    `exponential`. Here c = 4 + mass, plus cf − 1 on the slice after the first boundary, and plus cf_prime − 1 on that
    before the second. Every form takes its input as 0 on the boundaries, and gives 0 there.
    """
    own = TimeBoundary(ends, cf=cf, cf_prime=cf_prime, phi=phi, phi_prime=phi_prime)
    return TwistedClover(
        links,
        mass,
        mu,
        csw,
        boundary=boundary,
        exponential=exponential,
        twisted_parity=twisted_parity,
        time_boundary=own,
    )


SPECIAL_CASES: dict[str, dict[str, Any]] = {
    "wilson": {"csw": 0.0},
    "twisted_mass": {"csw": 0.0},
    "clover": {},
    "twisted_clover": {},
    "exponential_clover": {"exponential": True},
}
"""The periodic operators that `bounded_clover` is with these parameters, but for the boundaries."""


def _classical_field(call: Call) -> tuple[Array, ...]:
    """Between two SF boundaries at cG = 1, links that turn evenly from φ to φ′ feel no force."""
    extents = lattice_extents(call.inputs[0])
    phi, phi_prime = np.array(call.params["phi"]), np.array(call.params["phi_prime"])
    angles = phi + np.outer(np.arange(extents[3]) / extents[3], phi_prime - phi)
    links = np.array(gauge.unit_links(extents))
    for k in range(3):
        links[k] *= np.exp(1j * angles / extents[k])[:, None, None, None, None, :]
    force = call.run([links], ends=SF, cg=1.0, cg_prime=None)["force"]
    return force, np.zeros_like(force), abs(call.params["beta"])


def _action_terms(links: Array, *, beta: float, c1: float, **_: Any) -> Terms:
    """A loop adds 1 and its trace, which cancel on smooth links. The two are taken for equally large."""
    return {"action": beta * np.prod(links.shape[1:5]) * np.array([6 * (1 - 8 * c1), 12 * c1] * 2)}


@entry(
    "boundaries",
    uses=[glossary.BOUNDED_ACTION],
    outputs={"action": NUMBERS, "force": ALGEBRA_FIELD},
    quantities={"force": Quantity.FORCE},
    settings={
        "beta": Role.BETA(3.4, -2.3),
        "c1": Role.RECTANGLE_WEIGHT(gauge.SYMANZIK_C1, 0.0, 0.05),
        **_ENDS,
        **_coefficients("cg", 0.9),
    },
    defaults_to={"cg_prime": "cg"},
    stages=ONE_STAGE,
    reach=Reach(2),
    identities=(
        GAUGE_SYMMETRY,
        # It needs loops that hold each link once, which the rectangles of an SF boundary do not.
        replace(FINITE_DIFFERENCES, applies=lambda call: call.params["ends"] == OPEN or not call.params["c1"]),
        Identity("classical field", _classical_field),
    ),
    terms=_action_terms,
    **_GAUGE,
)
def bounded_gauge_action(
    links: Links,
    *,
    beta: Real,
    c1: Real = 0.0,
    ends: Ends = OPEN,
    cg: Real = 1.0,
    cg_prime: Real | None = None,
    phi: Reals = NO_ANGLES,
    phi_prime: Reals = NO_ANGLES,
) -> dict[str, Array]:
    """The `action` beta·Σ w·(1 − Re tr(loop)/3) over the loops between open or SF boundaries, and its `force` F.
    With exp(X) U for U, where X is traceless and anti-Hermitian, the action gains −2 Σ tr(X F) to first order. F is 0
    for the links that the boundaries fix or remove.
    """
    own = TimeBoundary(ends, cg=cg, cg_prime=cg_prime, phi=phi, phi_prime=phi_prime)
    return {
        "action": gauge.gauge_action(links, beta, c1=c1, time_boundary=own),
        "force": gauge.gauge_force(links, beta, c1=c1, time_boundary=own),
    }


@entry(
    "boundaries",
    uses=["bounded_gauge_action", glossary.RUNGE_KUTTA],
    outputs={"out": LINKS},
    settings={
        "epsilon": Role.COUPLING(0.03, -0.004),
        "steps": Role.STEPS(1, 2),
        "c1": Role.COUPLING(0.0, gauge.SYMANZIK_C1, 0.05),
        **_ENDS,
    },
    stages=Stages(per_step=3),
    accuracy="iterative",
    reach=Reach(6),
    identities=[identities.GAUGE_COVARIANCE],
    **_GAUGE,
)
def bounded_flow(
    links: Links,
    *,
    epsilon: Real,
    steps: Count = 1,
    c1: Real = 0.0,
    ends: Ends = OPEN,
    phi: Reals = NO_ANGLES,
    phi_prime: Reals = NO_ANGLES,
) -> Array:
    """Third-order Runge-Kutta steps along dU/dt = −F U, where F is the force of `bounded_gauge_action` at beta = 6,
    doubled for the spatial links of an open boundary. The result holds the links that the boundaries fix or remove.
    """
    own = TimeBoundary(ends, phi=phi, phi_prime=phi_prime)
    return gauge.symanzik_flow(links, epsilon, steps=steps, c1=c1, time_boundary=own)


@entry(
    "boundaries",
    uses=[glossary.PLAQUETTE, glossary.TIME_BOUNDARY],
    outputs={"out": NUMBERS},
    quantities={"out": Quantity.PLAQUETTE},
    settings=_ENDS,
    identities=[GAUGE_SYMMETRY],
    terms=lambda links, **_: {"out": np.ones(1)},  # It is summed as the number of plaquettes, less their deficits.
    **_OBSERVABLE,
)
def bounded_plaquette(
    links: Links, *, ends: Ends = OPEN, phi: Reals = NO_ANGLES, phi_prime: Reals = NO_ANGLES
) -> Array:
    """The sum of Re tr P_μν(x)/3 over all plaquettes between and in the open or SF boundaries, divided by six times the
    number of the input's sites.
    """
    return plaquette_sum_per_site(links, TimeBoundary(ends, phi=phi, phi_prime=phi_prime))


def _energy_terms(links: Array, *, traceless: bool, **boundary: Any) -> Terms:
    energies = energy_by_site(links, traceless=traceless, time_boundary=TimeBoundary(**boundary))
    return {"out": energies.ravel() / energies.size}


@entry(
    "boundaries",
    uses=[glossary.TRACELESS, glossary.TIME_BOUNDARY],
    outputs={"out": NUMBERS},
    settings={**_TRACELESS, **_ENDS},
    identities=[GAUGE_SYMMETRY],
    terms=_energy_terms,
    **_OBSERVABLE,
)
def bounded_energy_density(
    links: Links, *, traceless: Flag, ends: Ends = OPEN, phi: Reals = NO_ANGLES, phi_prime: Reals = NO_ANGLES
) -> Array:
    """The mean of −Σ_{μ<ν} tr F_μν² over all the input's sites, with 0 for those of an open or SF boundary."""
    own = TimeBoundary(ends, phi=phi, phi_prime=phi_prime)
    return gauge.energy_density(links, traceless=traceless, time_boundary=own)


def _charge_terms(links: Array, *, traceless: bool, **boundary: Any) -> Terms:
    own = TimeBoundary(**boundary)
    return {"out": gauge.topological_charge_density(links, traceless=traceless, time_boundary=own).ravel()}


@entry(
    "boundaries",
    uses=[glossary.TRACELESS, glossary.LEVI_CIVITA, glossary.TIME_BOUNDARY],
    outputs={"out": NUMBERS, "density": DENSITY},
    quantities={"out": Quantity.CHARGE, "density": Quantity.CHARGE},
    settings={**_TRACELESS, **_ENDS},
    identities=[GAUGE_SYMMETRY, replace(REFLECTION, applies=lambda call: call.params["ends"] == OPEN)],
    terms=_charge_terms,
    **_OBSERVABLE,
)
def bounded_topological_charge(
    links: Links, *, traceless: Flag, ends: Ends = OPEN, phi: Reals = NO_ANGLES, phi_prime: Reals = NO_ANGLES
) -> dict[str, Array]:
    """Σ_x q(x), and the `density` q = −ε_μνρσ tr(F_μν F_ρσ)/32π² with ε_xyzt = +1, which is 0 on an open or SF
    boundary.
    """
    options: dict[str, Any] = {
        "traceless": traceless,
        "time_boundary": TimeBoundary(ends, phi=phi, phi_prime=phi_prime),
    }
    return {
        "out": gauge.topological_charge(links, **options),
        "density": gauge.topological_charge_density(links, **options),
    }
