"""The generators of SU(N), and its links in other representations."""

from typing import Annotated

import numpy as np

from refqcd_backends import Array

from ... import algebra
from ...conventions.normalisation import Normalisation
from ...lattice.groups import (
    ADJOINT,
    ANTISYMMETRIC,
    FEWEST_COLOURS,
    FUNDAMENTAL,
    MOST_COLOURS,
    SYMMETRIC,
    Group,
    Representation,
)
from ...lattice.kinds import REPRESENTED_LINKS, TABLE
from ...parameters import one_of
from .. import glossary
from ..dynamics_identities import TINY_LATTICE
from ..entry import ONE_STAGE, SITE_LOCAL, Call, Identity, entry
from ..glossary import Term
from ..identities import Sides
from ..inputs import Lattice, Links, seeded_input
from ..roles import Role
from ..supported_groups import Groups

Colours = Annotated[int, one_of(*range(FEWEST_COLOURS, MOST_COLOURS + 1))]

_HIGHER = (ADJOINT, SYMMETRIC, ANTISYMMETRIC)
_GENERATORS = Term(
    "T_A E_ab E_ba E_aa E_00 E A a b",
    "E_ab has a single 1 in row a and column b, which count from 0. The fundamental generator T_A with "
    "A = Nc·a + b − 1 is i(E_ab − E_ba)/2 for a < b, (E_ab + E_ba)/2 for a > b, and "
    "(E_00 + … + E_{a−1,a−1} − a·E_aa)/sqrt(2a(a + 1)) for a = b.",
)
_REPRESENTATIONS = Term(
    "R W R_AB T_B e_A e_B ᵀ",
    "R(W) is the matrix W if `representation` is fundamental. If adjoint, R_AB = 2 tr(T_A W T_B W†), which is real. "
    "Otherwise R_AB = tr(e_A† W e_B Wᵀ), where ᵀ transposes. If antisymmetric, e_A = (E_ab − E_ba)/sqrt(2) for a > b, "
    "with A = a(a − 1)/2 + b. If symmetric, e_A = (E_ab + E_ba)/sqrt(2) for a > b and E_aa for a = b, with "
    "A = a(a + 1)/2 + b.",
    (_GENERATORS,),
)


def _lie_algebra(call: Call) -> Sides:
    """[T_A, T_B] = i f_ABC T_C, with the structure constants of the fundamental generators."""
    own, plain = call.run()["out"], call.run(representation=FUNDAMENTAL)["out"]
    own_brackets, brackets = (t[:, None] @ t - t @ t[:, None] for t in (own, plain))
    return own_brackets, np.tensordot(2 * np.tensordot(brackets, plain.mT, ((2, 3), (1, 2))), own, 1), 1.0


def _dynkin_index(call: Call) -> Sides:
    """tr T_A T_B is δ_AB times a number that tells the representations apart."""
    own, n = call.run()["out"], call.params["colours"]
    twice = {FUNDAMENTAL: 1, ADJOINT: 2 * n, SYMMETRIC: n + 2, ANTISYMMETRIC: n - 2}[call.params["representation"]]
    return 2 * np.tensordot(own, own.mT, ((1, 2), (1, 2))), twice * np.eye(len(own), dtype=complex), 2.0 * n


@entry(
    "representation",
    uses=[_REPRESENTATIONS],
    outputs={"out": TABLE},
    settings={"colours": Role.COLOURS(3, 2, 4, 5), "representation": Role.REPRESENTATION(FUNDAMENTAL, *_HIGHER)},
    normalisation=Normalisation.NONE,
    stages=ONE_STAGE,
    reach=SITE_LOCAL,
    execution="host",
    groups=Groups.ALL,
    identities=[Identity("Lie algebra", _lie_algebra), Identity("Dynkin index", _dynkin_index)],
)
def generators(*, colours: Colours = 3, representation: Representation = FUNDAMENTAL) -> Array:
    """The Hermitian generators of SU(Nc). That with the index A is the derivative of −i·R(exp(i·x·T_A)) at x = 0."""
    return algebra.generators(colours, representation)


def _homomorphism(call: Call) -> Sides:
    """R(UV) = R(U) R(V)."""
    (links,) = call.inputs
    other = np.roll(links, 1, axis=0)
    return call.run([links @ other])["out"], call.run()["out"] @ call.run([other])["out"]


def _character(call: Call) -> Sides:
    """tr R(U) is |tr U|² − 1, or ((tr U)² ± tr U²)/2, whatever the basis. It is tried in SU(4) too."""
    in_su4 = seeded_input(call.entry.inputs["links"], Lattice((2, 2, 4, 2), group=Group(4)), 0)
    got, want = [], []
    for links in (call.inputs[0], in_su4):
        first, second = (np.trace(power, axis1=-2, axis2=-1).ravel() for power in (links, links @ links))
        two_index = {SYMMETRIC: (first**2 + second) / 2, ANTISYMMETRIC: (first**2 - second) / 2}
        want.append({FUNDAMENTAL: first, ADJOINT: abs(first) ** 2 - 1, **two_index}[call.params["representation"]])
        got.append(np.trace(call.run([links])["out"], axis1=-2, axis2=-1).ravel())
    return np.concatenate(got), np.concatenate(want)


@entry(
    "representation",
    uses=[_REPRESENTATIONS, glossary.U],
    outputs={"out": REPRESENTED_LINKS},
    settings={"representation": Role.REPRESENTATION(*_HIGHER)},
    normalisation=Normalisation.NONE,
    stages=ONE_STAGE,
    reach=SITE_LOCAL,
    groups=Groups.ALL,
    lattice=TINY_LATTICE,
    identities=[Identity("homomorphism", _homomorphism), Identity("character", _character)],
)
def represent(links: Links, *, representation: Representation) -> Array:
    """R(U_μ(x)), the links that fermions in the `representation` hop with. They hold no boundary phase."""
    return algebra.represent(links, representation)
