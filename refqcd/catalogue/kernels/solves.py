"""A solve for every action, and the propagators and correlators that are made of solves."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from refqcd_backends import Array, backend_of, lattice_extents

from ... import measurements
from ...dirac import DiracOperator, Mobius, Wilson
from ...gauge.fields import random_gauge_transformation, transform_links
from ...lattice.boundary import ANTIPERIODIC_TIME, PERIODIC
from ...lattice.fields import precision_of
from ...lattice.parity import ODD
from ...parameters import Boundary, Count, Flag, Kind, PerSlice, Real, Site, one_of, parameters_of
from ...solvers import solve, true_residual
from ...solvers.methods import METHODS
from .. import identities
from ..entry import CATALOGUE, Call, Entry, Identity, entry
from ..forms import ACTIONS, Action
from ..inputs import LINKS, InputKind, Lattice, Links, Spinor

# The operators are checked on their own, on a larger lattice. Here a small one and heavy quarks save time.
_SMALL = Lattice((4, 2, 4, 6), ls=4)
_HEAVY = {"mass": 1.0, "m5": 0.2}
_MOBIUS = {**_HEAVY, "mass": 0.5, "ls": 4, "b": 0.8, "c": 0.3, "boundary": ANTIPERIODIC_TIME}
_SITE = (1, 0, 3, 2)
_SOLVE: dict[str, Any] = {"accuracy": "iterative", "lattice": _SMALL}
_QUICK_ACTIONS = ("wilson",)

Gamma = Annotated[str, Kind("1, or a product of gx, gy, gz, gt and g5", str)]
Columns = Annotated[Array, InputKind("propagator", (12,), (4, 3))]


def _system(dirac: DiracOperator, *, dagger: Flag = False, scale: PerSlice = 1.0) -> DiracOperator:
    dirac = dirac.scaled(scale) if np.any(np.not_equal(scale, 1)) else dirac
    return dirac.dagger if dagger else dirac


def _operator(action: Action, links: Array, psi: Array, params: Mapping[str, Any]) -> DiracOperator:
    return _system(action.operator(links, psi.shape[0], params), dagger=params["dagger"], scale=params["scale"])


def _parity_for(links: Array) -> int | None:
    return None if any(extent % 2 for extent in lattice_extents(links)) else ODD


def _solve(
    action: Action,
    links: Array,
    psi: Array,
    *,
    method: Annotated[str | None, one_of(None, *METHODS)] = None,
    **params: Any,
) -> Array:
    dirac = _operator(action, links, psi, params)
    has_halves = not (dirac.five_dimensional_parity and psi.shape[0] % 2)
    return solve(dirac, psi, method=method, parity=_parity_for(links) if has_halves else None).x


def _residual(action: Action, call: Call, solution: np.ndarray[Any, Any]) -> float:
    links, psi, x = (np.asarray(field, complex) for field in (*call.inputs, solution))
    return true_residual(_operator(action, links, psi, call.params), x, psi)


def _solves_its_equation(action: Action, call: Call) -> tuple[Array, Array]:
    links, psi = call.inputs
    return _operator(action, links, psi, call.params)(call.run()["out"]), psi


def add_solves() -> None:
    """List NAME_solve for every action. Call this once all actions are listed."""
    for name, action in ACTIONS.items():
        heavy = {key: value for key, value in _HEAVY.items() if key in action.parameters}
        CATALOGUE[f"{name}_solve"] = Entry(
            f"{name}_solve",
            "solve",
            functools.partial(_solve, action),
            f"The solution x of scale·M x = ψ, or of its adjoint with `dagger`, for the operator M of {name}.",
            {"links": LINKS, "psi": action.field},
            action.parameters | parameters_of(_system) | parameters_of(_solve),
            {**action.example, **heavy},
            variants=[{}, {"method": "bicgstab", "dagger": True, "scale": 0.4}] if name in _QUICK_ACTIONS else [{}],
            identities=[Identity("residual", functools.partial(_solves_its_equation, action))],
            residual=functools.partial(_residual, action),
            long=name not in _QUICK_ACTIONS,
            **_SOLVE,
        )


def _point_propagator(dirac: DiracOperator, links: Array, site: tuple[int, ...]) -> measurements.Propagator:
    where: dict[str, Any] = {"precision": precision_of(links), "backend": backend_of(links)}
    sources = measurements.point_source(lattice_extents(links), site, **where)
    return measurements.propagator(dirac, sources, parity=_parity_for(links))


def _gauge_invariance(call: Call) -> tuple[Array, Array]:
    links = call.inputs[0]
    g = random_gauge_transformation(lattice_extents(links), seed=2)
    return call.run([transform_links(g, links)])["out"], call.run()["out"]


@entry(
    "solve",
    example={"mass": 1.0, "boundary": ANTIPERIODIC_TIME, "site": _SITE},
    identities=[Identity("gauge invariance", _gauge_invariance)],
    long=True,
    **_SOLVE,
)
def wilson_pion(links: Links, *, mass: Real, site: Site = (0, 0, 0, 0), boundary: Boundary = PERIODIC) -> Array:
    """C(t) = Σ |S|² over space, spin and colour, where S is the Wilson propagator from a point source at `site`."""
    return measurements.pion_correlator(_point_propagator(Wilson(links, mass, boundary=boundary), links, site))


@entry("solve", example=_MOBIUS, identities=[identities.GAUGE_COVARIANCE], long=True, **_SOLVE)
def mobius_propagator(
    links: Links,
    psi: Spinor,
    *,
    mass: Real,
    m5: Real,
    ls: Count,
    b: PerSlice,
    c: PerSlice,
    boundary: Boundary = PERIODIC,
) -> Array:
    """q = P₋y(0) + P₊y(Ls−1), where My = (1 − cD_W) w, and w is P₊ψ on the first slice and P₋ψ on the last."""
    dirac = Mobius(links, mass, m5, ls=ls, b=b, c=c, boundary=boundary)
    return measurements.propagator(dirac, psi, parity=_parity_for(links)).columns


@entry("solve", example={**_MOBIUS, "site": _SITE}, long=True, **_SOLVE)
def mobius_pion(
    links: Links,
    *,
    mass: Real,
    m5: Real,
    ls: Count,
    b: PerSlice,
    c: PerSlice,
    site: Site = (0, 0, 0, 0),
    boundary: Boundary = PERIODIC,
) -> dict[str, Array]:
    """pion(t) = Σ |q|² of the physical propagator from a point source at `site`, and j5q(t) = Σ |P₊y(Ls/2−1) +
    P₋y(Ls/2)|².
    """
    quark = _point_propagator(Mobius(links, mass, m5, ls=ls, b=b, c=c, boundary=boundary), links, site)
    return {"pion": measurements.pion_correlator(quark), "j5q": measurements.midpoint_correlator(quark)}


def _meson_bound(quark: Array, antiquark: Array, **_: Any) -> dict[str, Array]:
    return {"out": (measurements.pion_correlator(quark) * measurements.pion_correlator(antiquark)) ** 0.5}


def _pseudoscalar_is_pion(call: Call) -> tuple[Array, Array]:
    quark = call.inputs[0]
    return call.run([quark, quark], sink="g5", source="g5")["out"], measurements.pion_correlator(quark) + 0j


@entry(
    "solve",
    example={"sink": "gtg5", "source": "gy"},
    identities=[Identity("pseudoscalar", _pseudoscalar_is_pion)],
    magnitudes=_meson_bound,
    lattice=_SMALL,
)
def meson_correlator(quark: Columns, antiquark: Columns, *, sink: Gamma = "g5", source: Gamma = "g5") -> Array:
    """C(t) = −Σ_x tr[Γ S γt Γ′† γt γ5 S̄† γ5], with Γ at the sink and Γ′ at the source."""
    return measurements.meson_correlator(quark, sink, source, antiquark=antiquark)
