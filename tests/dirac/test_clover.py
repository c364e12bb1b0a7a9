"""Clover and twisted-mass operators."""

import numpy as np
import pytest

import path_walks as oracle
import refqcd
from path_walks import BOUNDARY, EXTENTS, assert_at_sites, at
from refqcd.dirac import Clover, TwistedClover, TwistedMass, Wilson, clover_term
from refqcd.dirac.clover_term import inverse_blocks
from refqcd.dirac.site_term import pack, unpack_twice
from refqcd.gauge import random_links, unit_links
from refqcd.lattice import EVEN, ODD, random_spinor, take_parity
from refqcd.measurements import point_source
from refqcd_backends.kernel import Kernel

LINKS, PSI = random_links(EXTENTS, seed=1), random_spinor(EXTENTS, seed=2)


def assert_close(got, want, tolerance=1e-13):
    assert np.abs(got - want).max() <= tolerance * np.abs(want).max()


@pytest.mark.parametrize(
    ("mu", "csw", "csw_temporal"),
    [(0.3, 1.4, 0.8), (0.0, 1.4, 0.8), (-0.3, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 1.1)],
)
@pytest.mark.parametrize("colours", [3, 2])
def test_anisotropic_operator_and_its_site_inverse_match_the_walked_paths(mu, csw, csw_temporal, colours):
    links, psi = LINKS[..., :colours, :colours], PSI[..., :colours]
    mass, xi_0, nu = -0.2, 2.5, 0.9
    dirac = TwistedClover(links, mass, mu, csw, csw_temporal=csw_temporal, xi_0=xi_0, nu=nu, boundary=BOUNDARY)

    def site_term(site):
        return oracle.clover_site_term(links, site, mass + 1 + 3 * nu / xi_0, mu, csw / xi_0, csw_temporal)

    def whole(site):
        hop = oracle.wilson_hop(links, psi, site, [nu / xi_0] * 3 + [1], BOUNDARY)
        return (site_term(site) @ at(psi, site).ravel()).reshape(4, -1) - hop / 2

    assert_at_sites(dirac(psi), whole)
    assert_at_sites(
        dirac.diagonal_inverse()(psi),
        lambda site: np.linalg.solve(site_term(site), at(psi, site).ravel()).reshape(4, -1),
    )


@pytest.mark.parametrize("mu", [0.0, 1e-3])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.complex128, 1e-14), (np.complex64, 5e-6)])
def test_an_indefinite_site_term_with_zeros_on_its_diagonal_is_inverted(mu, dtype, tolerance):
    rng = np.random.default_rng(3)
    unitary = np.linalg.qr(rng.normal(size=(2, 2, 2, 2, 4, 3, 3, 2)).view(complex)[..., 0])[0]
    corner = unitary * [1.0, 2.0, 3.0]
    matrix = np.block([[0 * corner, corner], [corner.conj().mT, 0 * corner]])
    packed = pack(matrix.astype(dtype))
    hermitian, twist = (unpack_twice(inverse_blocks(packed, mu, phase)) / 2 for phase in (1 + 0j, 1j))
    assert_close(hermitian - 1j * twist, np.linalg.inv(matrix + 1j * mu * np.eye(6)), tolerance)


def test_without_a_coefficient_no_clover_term_is_computed(monkeypatch):
    monkeypatch.delattr(clover_term, "field_strength")
    assert_close(Clover(LINKS, 0.1, 0.0)(PSI), Wilson(LINKS, 0.1)(PSI))


@pytest.mark.parametrize(("mu", "csw"), [(0.0, 1.2), (0.3, 1.2), (0.3, 0.0)])
def test_the_inverse_and_the_hop_are_one_pass_and_the_schur_form_two(mu, csw, monkeypatch):
    dirac, half = TwistedClover(LINKS, 0.1, mu, csw).scaled(0.3 + 0.1j), take_parity(PSI, ODD)
    merged, schur = dirac.diagonal_inverse(EVEN) @ dirac.off_diagonal(EVEN), dirac.schur(ODD, "left")
    assert_close(merged(half), dirac.diagonal_inverse(EVEN)(dirac.off_diagonal(EVEN)(half)))
    schur(half)
    passes, run = [], Kernel.run_eagerly
    monkeypatch.setattr(Kernel, "run_eagerly", lambda self, *arguments: passes.append(self) or run(self, *arguments))
    merged(half)
    assert len(passes) == 1
    schur(half)
    assert len(passes) == 3


@pytest.mark.parametrize("name", ["numpy", "numpy-fused"])
def test_leading_axes_are_right_hand_sides(name):
    sources = take_parity(random_spinor(EXTENTS, seed=4, ls=2), ODD)
    want = np.stack([TwistedClover(LINKS, 0.1, 0.2, 1.2).diagonal(ODD)(source) for source in sources])
    dirac = TwistedClover(LINKS, 0.1, 0.2, 1.2)
    with refqcd.use_backend(name) as backend:
        assert_close(dirac.diagonal(ODD)(backend.asarray(sources)), want)


def test_persisting_keeps_the_inverse_too():
    with refqcd.use_backend("dask", chunks=(None, None, None, 4)) as backend:
        dirac, psi = TwistedClover(backend.asarray(LINKS), 0.1, 0.2, 1.2), backend.asarray(PSI)
        before = len(dirac.diagonal_inverse()(psi).dask)
        dirac.persist()
        # What is left for each chunk is ψ, the two fields of the inverse and the result.
        assert len(dirac.diagonal_inverse()(psi).dask) == 4 * psi.npartitions < before


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Clover(LINKS, 0.1, np.nan), "csw must be a finite real"),
        (lambda: Clover(LINKS, 0.1, 1.0, xi_0=0), "xi_0 must be positive"),
        (lambda: TwistedMass(LINKS, 0.1, 0.2j), "mu must be a finite real"),
        (lambda: TwistedMass(LINKS, -4, 0.0).diagonal_inverse(), "no inverse"),
        (lambda: Clover(LINKS, 0.1, 1.0).diagonal(EVEN)(PSI), "halves x"),
        (lambda: Clover(LINKS, 0.1, 1.0).diagonal(2), "parity"),
    ],
)
def test_mistakes_are_named(build, cause):
    with pytest.raises(refqcd.RefqcdError, match=cause):
        build()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_singular_block_is_an_error_on_its_parity_alone(backend):
    links, psi = random_links((2, 2, 2, 2), seed=1), random_spinor((1, 2, 2, 2), seed=2)
    with refqcd.use_backend("numpy"):
        block = Clover(links, 0.0, 1.5).diagonal()(point_source((2, 2, 2, 2)))[:, 0, 0, 0, 0].reshape(12, 12)
    dirac = Clover(backend.asarray(links), -np.linalg.eigvalsh(block)[0], 1.5)
    assert np.isfinite(refqcd.to_numpy(dirac.diagonal_inverse(1)(backend.asarray(psi)))).all()
    with pytest.raises(refqcd.ParameterError, match="singular"):
        refqcd.to_numpy(dirac.diagonal_inverse(0)(backend.asarray(psi)))


@pytest.mark.filterwarnings("error")
def test_a_clover_term_that_vanishes_has_no_inverse():
    with pytest.raises(refqcd.ParameterError, match="singular"):
        Clover(unit_links((2, 2, 2, 2)), -4.0, 1.0).diagonal_inverse()(random_spinor((2, 2, 2, 2), seed=2))
