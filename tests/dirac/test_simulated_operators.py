"""The exponential clover term, the doublet, twists on one parity and time boundaries, against sums over paths."""

import numpy as np
import pytest

from bounded_lattices import BOUNDARIES, last_slice, unfolded
from path_walks import GAMMA_5, clover_site_term
from refqcd import FieldError, ParameterError
from refqcd.catalogue.convention_kernel import resolve_kernel
from refqcd.conventions import get_convention
from refqcd.dirac import Clover, HasenbuschTwist, TwistedClover, TwistedDoublet
from refqcd.gauge import random_links
from refqcd.lattice import EVEN, ODD, random_spinor, take_parity
from refqcd.solvers import solve
from refqcd_backends import get_backend
from site_loops import hop, site_parities, sites

EXTENTS, PHASES = (4, 2, 2, 4), (np.exp(0.7j), 1, 1j, -1)
LINKS, PSI = random_links(EXTENTS, seed=1, roughness=0.6), random_spinor(EXTENTS, seed=2)
DOUBLET = random_spinor(EXTENTS, seed=3, ls=2)
I_GAMMA5 = 1j * np.kron(GAMMA_5, np.eye(3))
IS_ODD = site_parities(EXTENTS)[..., None, None]


def clover_sum(links, csw):
    """Return P as a 12×12 matrix on each site."""
    terms = [clover_site_term(links, site, 0, 0, csw, csw) for site in sites(links.shape[4:0:-1])]
    return np.reshape(terms, (*links.shape[1:5], 12, 12))


def exponential(hermitian):
    values, vectors = np.linalg.eigh(hermitian)
    return (vectors * np.exp(values)[..., None, :]) @ vectors.conj().mT


def times(matrices, psi):
    return (matrices @ psi.reshape(*psi.shape[:-2], 12, 1)).reshape(psi.shape)


def assert_close(got, want):
    np.testing.assert_allclose(got, want, rtol=0, atol=2e-13 * np.abs(want).max())


@pytest.mark.parametrize(("mass", "csw"), [(0.1, 1.3), (0.1, 1e-3), (-3.5, 2.0), (-5.0, -1.0)])
def test_the_exponential_term_and_its_inverse(mass, csw):
    dirac, exponent = Clover(LINKS, mass, csw, exponential=True), clover_sum(LINKS, csw) / (4 + mass)
    assert_close(dirac.diagonal()(PSI), (4 + mass) * times(exponential(exponent), PSI))
    want = times(exponential(-exponent), PSI) / (4 + mass)
    np.testing.assert_allclose(dirac.diagonal_inverse()(PSI), want, rtol=0, atol=1e-11 * np.abs(want).max())


@pytest.mark.parametrize(("mass", "message"), [(-4, "divides by 4 \\+ mass"), (-3.999, "csw is too large")])
def test_an_exponent_without_bounds_is_refused(mass, message):
    with pytest.raises(ParameterError, match=message):
        Clover(LINKS, mass, 1.0, exponential=True)


@pytest.mark.parametrize("boundary", BOUNDARIES, ids=lambda boundary: boundary.ends)
@pytest.mark.parametrize("is_exponential", [False, True])
def test_time_boundaries(boundary, is_exponential):
    longer, last = unfolded(LINKS, boundary), last_slice(LINKS, boundary)
    psi, centres = np.zeros((last + 1, *PSI.shape[1:]), complex), np.full((last + 1, 1, 1, 1, 1, 1), 4.1)
    psi[1:last] = PSI[1:last]
    centres[1] += boundary.cf - 1
    centres[last - 1] += boundary.cf_prime - 1
    term = clover_sum(longer, 1.3)
    term = centres * exponential(term / 4.1) if is_exponential else centres * np.eye(12) + term
    want = times(term + 0.3 * I_GAMMA5, psi) - hop(longer, psi, PHASES) / 2
    want[[0, last]] = 0
    dirac = TwistedClover(LINKS, 0.1, 0.3, 1.3, boundary=PHASES, exponential=is_exponential, time_boundary=boundary)
    assert_close(dirac(PSI), want[: EXTENTS[3]])


@pytest.mark.parametrize("boundary", BOUNDARIES[:2], ids=lambda boundary: boundary.ends)
def test_schur_forms_and_solves_keep_to_the_interior(boundary):
    dirac, half = Clover(LINKS, 1.0, 0.0, time_boundary=boundary).scaled(0.4).dagger, take_parity(PSI, ODD)
    assert_close(dirac.schur(ODD, "left")(half), dirac.diagonal_inverse(ODD)(dirac.schur(ODD)(half)))
    x = solve(dirac, PSI).x
    assert not x[0].any()
    assert_close(dirac(x)[1:-1], PSI[1:-1])


@pytest.mark.parametrize("csw", [0.0, 1.3])
@pytest.mark.parametrize(("mu", "epsilon"), [(0.3, 0.17), (0.2, -0.5), (0.3, 0.3), (0.0, 0.0), (0.1, 7.0)])
def test_the_doublet(csw, mu, epsilon):
    dirac, term = (
        TwistedDoublet(LINKS, 0.1, mu, epsilon, csw, boundary=PHASES),
        4.1 * np.eye(12) + clover_sum(LINKS, csw),
    )
    want = np.stack([times(term + sign * mu * I_GAMMA5, own) for sign, own in zip((1, -1), DOUBLET, strict=True)])
    want -= epsilon * DOUBLET[::-1]
    assert_close(dirac(DOUBLET), want - hop(LINKS, DOUBLET, PHASES) / 2)
    assert_close(dirac.diagonal_inverse()(want), DOUBLET)


def test_a_doublet_needs_two_flavours_and_an_inverse():
    with pytest.raises(FieldError, match="a doublet has the axes"):
        TwistedDoublet(LINKS, 0.1, 0.3, 0.2, 1.0)(PSI)
    with pytest.raises(ParameterError, match="has no inverse"):
        TwistedDoublet(LINKS, 0.0, 3.0, 5.0).diagonal_inverse()


def test_a_twisted_parity_is_even_or_odd():
    with pytest.raises(ParameterError, match="parity must be 0"):
        HasenbuschTwist(LINKS, 0.1, 0.3, 1.0, twisted_parity=2)


def in_quda(kernel, psi, **params):
    stated = {"kappa": 0.11, "csw": 1.2, "t_boundary": -1, **params}
    resolved = resolve_kernel(get_convention("quda"), kernel, stated, [LINKS.shape, psi.shape])
    return resolved.compute([LINKS, psi], get_backend("numpy"))["out"]


@pytest.mark.parametrize("mu", [0.21, 0.0])
@pytest.mark.parametrize(
    "matpc", [None, "even_even", "odd_odd", "even_even_asymmetric", "odd_odd_asymmetric"], ids=lambda word: str(word)
)
def test_qudas_hasenbusch_twist_in_every_form(matpc, mu):
    c = np.eye(12) + 0.22 * clover_sum(LINKS, 1.2)
    inverse, psi = np.linalg.inv(c), PSI if matpc is None else PSI * (("odd" in matpc) == IS_ODD)

    def d(field):
        return 0.11 * hop(LINKS, field, (1, 1, 1, -1))

    if matpc is None:
        want = times(c + mu / 4 * (IS_ODD == EVEN) * I_GAMMA5 @ c @ c, psi) - d(psi)
    elif "asymmetric" in matpc:
        want = times(c + mu * I_GAMMA5, psi) - d(times(inverse, d(psi)))
    else:
        want = psi + times(mu / 2 * I_GAMMA5 @ c, psi) - times(inverse, d(times(inverse, d(psi))))
    stated = {"action": "clover_hasenbusch_twist", "mu": mu, "matpc": matpc}
    assert_close(in_quda("mat", psi, **stated), want)
    assert np.vdot(in_quda("mat", want, **stated, dagger=1), psi) == pytest.approx(np.vdot(want, want))


def test_qudas_hop_of_the_doublet():
    stated = {"action": "ndeg_twisted_clover", "mu": 0.3, "epsilon": 0.17}
    term = TwistedDoublet(LINKS, 1 / 0.22 - 4, 0.3, 0.17, 1.2).scaled(0.22).diagonal()
    assert_close(term(in_quda("dslash", DOUBLET, **stated, parity=1)), IS_ODD * hop(LINKS, DOUBLET, (1, 1, 1, -1)))
    daggered = in_quda("dslash", term.dagger(DOUBLET), **stated, parity=1, dagger=1)
    assert_close(daggered, IS_ODD * hop(LINKS, DOUBLET, (1, 1, 1, -1), dagger=True))
