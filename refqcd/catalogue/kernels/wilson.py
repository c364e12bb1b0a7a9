"""The Wilson hop and the Wilson operator."""

from typing import Any

import numpy as np

from refqcd_backends import Array

from ...algebra.gamma import GAMMA, GAMMA5
from ...dirac import Wilson, WilsonHop
from ...lattice.boundary import ANTIPERIODIC_TIME, PERIODIC
from ...parameters import Boundary, Complex, Flag, Parity, Real
from .. import identities
from ..entry import Call, Identity, combinations, entry
from ..forms import TWISTED, action, apply_on_parity
from ..inputs import SPINOR, Addend, Links, Spinor

HOP_IDENTITIES = (
    identities.ADJOINT,
    identities.GAMMA5_HERMITICITY,
    identities.GAUGE_COVARIANCE,
    identities.HOP_PLANE_WAVE,
)


def hop_variants(a: Any) -> list[dict[str, Any]]:
    """List the variants of a hopping term. `a` is the factor of those with xpay."""
    plain = combinations(parity=[0, 1, None], dagger=[False, True])
    with_x = [{**variant, "xpay": True, "a": a} for variant in plain]
    boundaries = [PERIODIC, (1j, -1, complex(np.exp(0.4j)), complex(np.exp(-2.1j))), TWISTED]
    return [*plain, *with_x, *combinations(boundary=boundaries, dagger=[False, True])]


def _clifford_algebra(call: Call) -> tuple[Array, Array]:
    gamma = call.run()["out"]
    products = gamma[:, None] @ gamma[None, :]
    return products + products.swapaxes(0, 1), 2 * np.multiply.outer(np.eye(5), np.eye(4, dtype=complex))


@entry("wilson", accuracy="exact", execution="host", identities=[Identity("Clifford algebra", _clifford_algebra)])
def gamma_matrices() -> Array:
    """γx, γy, γz, γt and γ5 in the DeGrand-Rossi basis."""
    return np.stack([*GAMMA, GAMMA5])


@entry(
    "wilson",
    example={"boundary": ANTIPERIODIC_TIME},
    variants=hop_variants(-0.37),
    identities=HOP_IDENTITIES,
    hopping=True,
)
def wilson_hop(
    links: Links,
    psi: Spinor,
    x: Addend = None,
    *,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
    boundary: Boundary = PERIODIC,
) -> Array:
    """a·Dψ, or x + a·Dψ with xpay, where (Dψ)(x) = Σ_μ (1 − γ_μ) U_μ(x) ψ(x+μ) + (1 + γ_μ) U_μ(x−μ)† ψ(x−μ)."""
    hop = WilsonHop(links, boundary=boundary).onto(parity, dagger=dagger)
    return apply_on_parity(a * hop, psi, x, parity, flips=True)


def _plane_wave(call: Call) -> tuple[Array, Array]:
    links, wave, hopped = identities.free_hop(call)
    return call.run([links, wave], scale=1.0)["out"], (4 + call.params["mass"]) * wave - hopped / 2


@action(
    "wilson",
    SPINOR,
    example={"mass": 0.1, "boundary": ANTIPERIODIC_TIME},
    identities=[
        *identities.OPERATOR_IDENTITIES,
        identities.GAMMA5_HERMITICITY,
        Identity("plane wave", _plane_wave, identities.has_plane_waves),
    ],
)
def wilson(links: Array, *, mass: Real, boundary: Boundary = PERIODIC) -> Wilson:
    """M = 4 + mass − D/2."""
    return Wilson(links, mass, boundary=boundary)
