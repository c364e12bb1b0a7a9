"""The operators of naive staggered, asqtad and HISQ fermions."""

from typing import Any

import numpy as np

from refqcd_backends import Array

from ... import dirac
from ...conventions.normalisation import Normalisation
from ...lattice.boundary import PERIODIC
from ...lattice.kinds import COLOUR_VECTOR, PREPARED_LINKS
from ...parameters import Boundary, Real
from .. import identities
from ..actions import action
from ..entry import NEIGHBOURS, ONE_STAGE, Call, Identity, Reach
from ..even_odd_forms import FULL
from ..roles import Role
from .staggered_links import (
    FAT_AND_LONG,
    HISQ_LINKS,
    HISQ_REACH,
    NAIK,
    ON_ASQTAD_LINKS,
    ON_HISQ_LINKS,
    PHASES,
    PROJECTION,
    STAGGERED_LINKS,
    TADPOLE,
    Phases,
    Projection,
)

_PREPARED_OPERATOR = {"mass": Role.MASS(0.3, -0.45), "hop_factor": Role.HOP_FACTOR(1.0, -1.0, 0.7, -1.3)}
_OPERATOR = {**_PREPARED_OPERATOR, **PHASES}
_STAGGERED: dict[str, Any] = {"normalisation": Normalisation.STAGGERED, "stages": ONE_STAGE}


def _dispersion(naik: float) -> Identity:
    """On a free field M†M is mass² + Σ_μ (sin p_μ + c·(sin 3p_μ − 3 sin p_μ))², with the Naik weight c."""

    def sides(call: Call) -> tuple[Array, Array]:
        links, wave, momentum = identities.plane_wave(call)
        weight = naik * (1 + call.params.get("naik_epsilon", 0.0))
        sines = np.sin(momentum) + weight * (np.sin(3 * momentum) - 3 * np.sin(momentum))
        tree_level = {"u0": 1.0} if "u0" in call.params else {}
        got = call.run([links, wave], normal=True, scale=1.0, **tree_level)["out"]
        return got, (call.params["mass"] ** 2 + call.params["hop_factor"] ** 2 * sines @ sines) * wave

    return Identity("free dispersion", sides, identities.has_plane_waves)


def _epsilon_hermiticity(call: Call) -> tuple[Array, Array]:
    """ε M ε = M†, where ε(x) = (−1)^(x+y+z+t)."""
    *links, psi = call.inputs
    epsilon = (-1) ** np.indices(psi.shape[:4]).sum(axis=0)[..., None, None]
    return epsilon * call.run([*links, epsilon * psi])["out"], call.run(dagger=not call.params["dagger"])["out"]


def _is_whole_operator(call: Call) -> bool:
    return call.value(Role.FORM) == FULL and not call.value(Role.NORMAL)


_IDENTITIES = (
    identities.ADJOINT,
    identities.gauge_covariance(long=3),
    identities.SCHUR_COMPLEMENT,
    Identity("ε-hermiticity", _epsilon_hermiticity, _is_whole_operator),
)


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["staggered_hop"],
    settings=_OPERATOR,
    reach=NEIGHBOURS,
    identities=[*_IDENTITIES, _dispersion(0.0)],
    **_STAGGERED,
)
def staggered(
    links: Array, *, mass: Real, phases: Phases = "milc", hop_factor: Real = 1.0, boundary: Boundary = PERIODIC
) -> dirac.Staggered:
    """M = mass + hop_factor·D/2, with the D of `staggered_hop`."""
    return dirac.Staggered(links, mass, phases=phases, hop_factor=hop_factor, boundary=boundary)


_IMPROVED: dict[str, Any] = {"identities": [*_IDENTITIES, _dispersion(-1 / 24)], **_STAGGERED}


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["asqtad_links", "improved_staggered_hop"],
    settings={**_OPERATOR, **TADPOLE},
    paths=ON_ASQTAD_LINKS,
    reach=Reach(3),
    **_IMPROVED,
)
def asqtad(
    links: Array,
    *,
    mass: Real,
    u0: Real = 1.0,
    phases: Phases = "milc",
    hop_factor: Real = 1.0,
    boundary: Boundary = PERIODIC,
) -> dirac.Asqtad:
    """M = mass + hop_factor·D/2, where D hops by one site with the fat `asqtad_links` and by three with the long."""
    return dirac.Asqtad(links, mass, u0=u0, phases=phases, hop_factor=hop_factor, boundary=boundary)


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["hisq_hop"],
    settings={**_OPERATOR, **NAIK, **PROJECTION},
    paths=ON_HISQ_LINKS,
    reach=HISQ_REACH,
    **_IMPROVED,
)
def hisq(
    links: Array,
    *,
    mass: Real,
    naik_epsilon: Real = 0.0,
    phases: Phases = "milc",
    hop_factor: Real = 1.0,
    boundary: Boundary = PERIODIC,
    projection: Projection = "u3",
) -> dirac.Hisq:
    """M = mass + hop_factor·D/2, with the D of `hisq_hop`."""
    return dirac.Hisq(
        links,
        mass,
        naik_epsilon=naik_epsilon,
        phases=phases,
        hop_factor=hop_factor,
        boundary=boundary,
        projection=projection,
    )


_PREPARED: dict[str, Any] = {"settings": _PREPARED_OPERATOR, "identities": _IDENTITIES, **_STAGGERED}


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["prepared_staggered_hop"],
    prepared={"phased": PREPARED_LINKS},
    built_by=STAGGERED_LINKS,
    reach=NEIGHBOURS,
    **_PREPARED,
)
def prepared_staggered(phased: Array, *, mass: Real, hop_factor: Real = 1.0) -> dirac.ImprovedStaggered:
    """M = mass + hop_factor·D/2, with the D of `prepared_staggered_hop`."""
    return dirac.ImprovedStaggered(phased, None, mass, hop_factor=hop_factor)


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["improved_staggered_hop"],
    prepared=FAT_AND_LONG,
    built_by=HISQ_LINKS,
    reach=Reach(3),
    **_PREPARED,
)
def improved_staggered(fat: Array, long: Array, *, mass: Real, hop_factor: Real = 1.0) -> dirac.ImprovedStaggered:
    """M = mass + hop_factor·D/2, with the D of `improved_staggered_hop`."""
    return dirac.ImprovedStaggered(fat, long, mass, hop_factor=hop_factor)
