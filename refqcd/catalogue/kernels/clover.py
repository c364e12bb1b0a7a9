"""Wilson fermions with a clover term, a twisted mass or anisotropy."""

from typing import Any

import numpy as np

from refqcd_backends import Array

from ...algebra.gamma import GAMMA5
from ...algebra.representations import represent
from ...conventions.normalisation import Normalisation
from ...dirac import Clover, TwistedClover, TwistedMass
from ...dirac.twisted_clover import SiteTermAndHop
from ...lattice.boundary import PERIODIC
from ...lattice.fields import gaussian_field
from ...lattice.kinds import SPINOR
from ...lattice.parity import opposite
from ...parameters import Boundary, Complex, Flag, Parity, Real
from .. import glossary, identities
from ..actions import action, apply_on_parity
from ..entry import NEIGHBOURS, Call, Identity, Params, Reach, Stages, entry
from ..inputs import Lattice, Links, Spinor
from ..options import ANISOTROPY, BOUNDARY, HOP_OPTIONS, WILSON_MASS
from ..roles import Role
from ..supported_groups import Groups
from .wilson import WILSON_TYPE

ISOTROPIC = {**WILSON_MASS, "csw": Role.COUPLING(1.3, -0.8, 0.0)}
CLOVER_SETTINGS = {**ISOTROPIC, **BOUNDARY}
_ANISOTROPY = {"csw_temporal": Role.COUPLING(None, 0.9, -0.6, 0.0), **ANISOTROPY}
CLOVER_TERM_SETTINGS = {**ISOTROPIC, **_ANISOTROPY}
TWIST = {"mu": Role.TWIST(0.35, -0.2)}
CLOVER_REACH = Reach(1, links_beyond=1)
_CLOVER_TYPE: dict[str, Any] = {**WILSON_TYPE, "reach": CLOVER_REACH, "defaults_to": {"csw_temporal": "csw"}}
SMALLER_LATTICE = Lattice((6, 2, 4, 4))
"""For operators that differ from these only in their site term, a small lattice saves time."""


def _plane_wave(call: Call) -> tuple[Array, Array]:
    """The clover term of a free field vanishes."""
    spatial = call.params.get("nu", 1.0) / call.params.get("xi_0", 1.0)
    links, wave, hopped = identities.free_hop(call, (spatial, spatial, spatial, 1.0))
    twist = call.params.get("mu", 0.0) * (-1j if call.params["dagger"] else 1j)
    site_term = (call.params["mass"] + 1 + 3 * spatial) * np.eye(4) + twist * GAMMA5
    return call.run([links, wave], scale=1.0)["out"], site_term @ wave - hopped / 2


def _twisted_gamma5_hermiticity(call: Call) -> tuple[Array, Array]:
    """γ5 M(μ) γ5 = M(−μ)†."""
    *fields, psi = call.inputs
    other_flavour = call.run(dagger=not call.params["dagger"], mu=-call.params["mu"])
    return GAMMA5 @ call.run([*fields, GAMMA5 @ psi])["out"], other_flavour["out"]


_IDENTITIES = (*identities.OPERATOR_IDENTITIES, Identity("plane wave", _plane_wave, identities.has_plane_waves))
TWISTED_HERMITICITY = Identity("γ5τ1-hermiticity", _twisted_gamma5_hermiticity, identities.GAMMA5_HERMITICITY.applies)
TWISTED_IDENTITIES = (*_IDENTITIES, TWISTED_HERMITICITY)


@action(
    "clover",
    SPINOR,
    uses=[glossary.WILSON_HOP, glossary.FIELD_STRENGTH],
    settings={**CLOVER_SETTINGS, **_ANISOTROPY},
    identities=[*_IDENTITIES, identities.GAMMA5_HERMITICITY],
    **_CLOVER_TYPE,
)
def clover(
    links: Array,
    *,
    mass: Real,
    csw: Real,
    csw_temporal: Real | None = None,
    xi_0: Real = 1.0,
    nu: Real = 1.0,
    boundary: Boundary = PERIODIC,
) -> Clover:
    """M = 4 + mass − (csw/2) Σ_{μ<ν} γ_μ γ_ν F_μν − D/2, with the trace of F kept. With anisotropy, spatial hops
    weigh nu/xi_0, the 4 is 1 + 3 nu/xi_0, and csw is csw/xi_0 in the spatial planes and csw_temporal in the others.
    """
    return Clover(links, mass, csw, csw_temporal=csw_temporal, xi_0=xi_0, nu=nu, boundary=boundary)


def _undone_by_site_term(call: Call) -> tuple[Array, Array]:
    """A times A⁻¹Dψ is the Wilson hop."""
    links, psi = call.inputs
    params: Params = call.params
    dirac = Clover(
        represent(links, call.entry.group.representation), params["mass"], params["csw"], boundary=params["boundary"]
    )
    hop = params["a"] * dirac.hop.onto(params["parity"], dagger=params["dagger"])
    return dirac.diagonal()(call.run()["out"]), apply_on_parity(hop, psi, None, params["parity"], flips=True)


@entry(
    "clover",
    uses=["clover", glossary.CLOVER_SITE_TERM],
    outputs={"out": SPINOR},
    settings={**CLOVER_SETTINGS, **HOP_OPTIONS},
    normalisation=Normalisation.NONE,
    stages=Stages(operator="clover"),
    reach=NEIGHBOURS,
    flips_parity=True,
    groups=Groups.ALL,
    identities=[
        identities.GAMMA5_HERMITICITY,
        identities.GAUGE_COVARIANCE,
        Identity("inverse", _undone_by_site_term, lambda call: not call.value(Role.ADDEND)),
    ],
)
def clover_hop(
    links: Links,
    psi: Spinor,
    x: Spinor = None,
    *,
    mass: Real,
    csw: Real,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
    boundary: Boundary = PERIODIC,
) -> Array:
    """a·A⁻¹Dψ, or x + a·A⁻¹Dψ with xpay, where A is the site term of `clover`. `dagger` turns D into D†."""
    dirac = Clover(links, mass, csw, boundary=boundary)
    operator = dirac.diagonal_inverse(parity) @ dirac.hop.onto(parity, dagger=dagger)
    return apply_on_parity(a * operator, psi, x, parity, flips=True)


@action(
    "twisted_mass",
    SPINOR,
    uses=[glossary.WILSON_HOP],
    settings={**WILSON_MASS, **TWIST, **BOUNDARY},
    reach=NEIGHBOURS,
    identities=TWISTED_IDENTITIES,
    **WILSON_TYPE,
)
def twisted_mass(links: Array, *, mass: Real, mu: Real, boundary: Boundary = PERIODIC) -> TwistedMass:
    """M = 4 + mass + i·mu·γ5 − D/2."""
    return TwistedMass(links, mass, mu, boundary=boundary)


@action(
    "twisted_mass",
    SPINOR,
    uses=["clover"],
    settings={**CLOVER_SETTINGS, **TWIST, **_ANISOTROPY},
    identities=TWISTED_IDENTITIES,
    **_CLOVER_TYPE,
)
def twisted_clover(
    links: Array,
    *,
    mass: Real,
    mu: Real,
    csw: Real,
    csw_temporal: Real | None = None,
    xi_0: Real = 1.0,
    nu: Real = 1.0,
    boundary: Boundary = PERIODIC,
) -> TwistedClover:
    """The operator of `clover`, plus i·mu·γ5."""
    return TwistedClover(links, mass, mu, csw, csw_temporal=csw_temporal, xi_0=xi_0, nu=nu, boundary=boundary)


def _adjoint_has_the_other_order(call: Call) -> tuple[Array, ...]:
    (links, psi), params = call.inputs, call.params
    chi = gaussian_field(psi.shape, 1, "double", "numpy")
    flags = {name: not params[name] for name in ("dagger", "inverse_first")}
    back = call.run([links, chi], parity=opposite(params["parity"]), a=np.conj(params["a"]), **flags)["out"]
    terms = chi.conj() * call.run()["out"]
    return np.vdot(back, psi), terms.sum(), np.abs(terms).sum()


ADJOINT_IN_THE_OTHER_ORDER = Identity("adjoint", _adjoint_has_the_other_order, identities.ADJOINT.applies)


@entry(
    "twisted_mass",
    uses=["twisted_clover", glossary.CLOVER_SITE_TERM],
    outputs={"out": SPINOR},
    settings={**CLOVER_SETTINGS, **TWIST, "inverse_first": Role.OPTION(False, True), **HOP_OPTIONS},
    normalisation=Normalisation.NONE,
    stages=Stages(operator="twisted_clover"),
    reach=CLOVER_REACH,
    flips_parity=True,
    groups=Groups.ALL,
    identities=[
        TWISTED_HERMITICITY,
        identities.GAUGE_COVARIANCE,
        ADJOINT_IN_THE_OTHER_ORDER,
    ],
)
def twisted_clover_hop(
    links: Links,
    psi: Spinor,
    x: Spinor = None,
    *,
    mass: Real,
    mu: Real,
    csw: Real,
    inverse_first: Flag = False,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
    boundary: Boundary = PERIODIC,
) -> Array:
    """a·A⁻¹Dψ, or a·DA⁻¹ψ with `inverse_first`, plus x with xpay, where A is the site term of `twisted_clover`, with
    its twist. `dagger` turns D into D† and A into A†, and keeps their order.
    """
    dirac = TwistedClover(links, mass, mu, csw, boundary=boundary)
    return hop_and_inverse(dirac, psi, x, inverse_first, parity, dagger, a)


def hop_and_inverse(
    dirac: SiteTermAndHop,
    psi: Array,
    x: Array | None,
    inverse_first: bool,
    parity: int | None,
    dagger: bool,
    a: complex,
) -> Array:
    """Apply the formula of `twisted_clover_hop`, with any operator's site term and hop."""
    inverse, hop = (dirac.dagger if dagger else dirac).diagonal_inverse, dirac.hop.onto(parity, dagger=dagger)
    operator = hop @ inverse(opposite(parity)) if inverse_first else inverse(parity) @ hop
    return apply_on_parity(a * operator, psi, x, parity, flips=True)
