"""Actions of every operator, and the comparison of a force with differences of its action."""

import numpy as np

from refqcd import dirac, to_numpy
from refqcd.algebra import exp_su3, traceless_antihermitian
from refqcd.lattice import random_spinor

EXTENTS, LS = (4, 2, 6, 4), 4
PHASES = (0.6 + 0.8j, 1, 1j, -1)
_WALL = {"ls": LS, "boundary": PHASES}
_ZMOBIUS = dict(zip("bc", dirac.zmobius_coefficients([1.2, 0.7 + 0.2j, 0.7 - 0.2j, 0.4], 1.0, 0.0), strict=True))
_EOFA = {"b": 1.5, "c": 0.5, "shift": -0.7, "chirality": -1, "mq2": 0.1, "mq3": 0.9}
WILSON_LIKE = {
    "wilson": lambda u: dirac.Wilson(u, 0.1, boundary=PHASES),
    "anisotropic": lambda u: dirac.Clover(u, 0.1, 1.3, csw_temporal=0.8, xi_0=2.4, nu=0.9, boundary=PHASES),
    "clover": lambda u: dirac.Clover(u, 0.1, 1.3),
    "twisted_mass": lambda u: dirac.TwistedMass(u, 0.1, 0.3, boundary=PHASES),
    "twisted_clover": lambda u: dirac.TwistedClover(u, 0.1, -0.3, 1.3, boundary=PHASES),
}
DOMAIN_WALL = {
    "shamir": lambda u: dirac.Shamir(u, 0.1, 1.8, **_WALL),
    "shamir_5d": lambda u: dirac.Shamir5d(u, 0.1, 1.8, **_WALL),
    "mobius": lambda u: dirac.Mobius(u, 0.1, 1.8, b=1.5, c=0.5, **_WALL),
    "zmobius": lambda u: dirac.Mobius(u, 0.1, 1.8, **_ZMOBIUS, **_WALL),
    "eofa": lambda u: dirac.MobiusEofa(u, 0.1, 1.8, **_EOFA, **_WALL),
}
STAGGERED = {
    "staggered": lambda u: dirac.Staggered(u, 0.3, phases="grid", boundary=PHASES),
    "asqtad": lambda u: dirac.Asqtad(u, 0.3, u0=0.87, boundary=PHASES),
    "hisq": lambda u: dirac.Hisq(u, 0.3, naik_epsilon=-0.2, boundary=PHASES),
    "hisq_su3": lambda u: dirac.Hisq(u, 0.3, projection="su3"),
}
OPERATORS = WILSON_LIKE | DOMAIN_WALL | STAGGERED


def field_for(name, seed, *, half=False, extents=EXTENTS):
    """Draw a field that the operator of this name acts on."""
    x, *others = extents
    shape = {"ls": LS if name in DOMAIN_WALL else None, "spins": 1 if name in STAGGERED else 4}
    return random_spinor((x // 2 if half else x, *others), seed=seed, **shape)


def slope_error(action, links, step=2e-3):
    """Return by how much −2 Σ tr(XF) misses the slope of the action along a random X, as a share of |X||F|/√n.

    That is the size which the slope has on average. The difference is central, and of the sixth order.
    """
    force, generator = to_numpy(action.force(links)), np.random.default_rng(5)
    np.testing.assert_allclose(force, traceless_antihermitian(force), rtol=0, atol=1e-14 * np.abs(force).max())
    x = traceless_antihermitian(generator.normal(size=links.shape) + 1j * generator.normal(size=links.shape))

    def difference(n):
        ahead, behind = (float(action.action(exp_su3(sign * n * step * x) @ links)) for sign in (1, -1))
        return ahead - behind

    slope = (45 * difference(1) - 9 * difference(2) + difference(3)) / (60 * step)
    usual = 2 * np.linalg.norm(x) * np.linalg.norm(force) / force.size**0.5
    return abs(slope + 2 * np.einsum("...ab,...ba->...", x, force).sum().real) / usual
