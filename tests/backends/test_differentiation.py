"""JAX and PyTorch can compile and differentiate the same source."""

import numpy as np
import pytest

import refqcd
from refqcd.algebra import adjoint, traceless_antihermitian
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.actions import ACTIONS
from refqcd.catalogue.inputs import Lattice
from refqcd.catalogue.variants import variants_to_validate
from refqcd.dirac import CloverTerm, PreparedClover
from refqcd.gauge import IWASAKI_C1, gauge_action, gauge_force, random_links, stout
from refqcd.lattice import ODD, random_spinor, take_parity

LINKS = random_links((4, 2, 2, 4), seed=0, roughness=0.6)


@pytest.fixture
def jax():
    module = pytest.importorskip("jax")
    refqcd.get_backend("jax")
    return module


def force_of(gradient):
    """With dS = Re tr(G† dU) and dU = XU, the force of dS = −2 tr(XF) is TA(GU†)/2."""
    return traceless_antihermitian(gradient @ adjoint(LINKS)) / 2


@pytest.mark.parametrize("c1", [0.0, IWASAKI_C1])
def test_jax_differentiates_the_action_to_our_force(jax, c1):
    gradient = jax.grad(lambda links: gauge_action(links, 5.7, c1=c1))(jax.numpy.asarray(LINKS))
    np.testing.assert_allclose(force_of(np.conj(gradient)), gauge_force(LINKS, 5.7, c1=c1), rtol=0, atol=1e-12)


@pytest.mark.parametrize("c1", [0.0, IWASAKI_C1])
def test_torch_differentiates_the_action_to_our_force(c1):
    links = pytest.importorskip("torch").tensor(LINKS, requires_grad=True)
    gauge_action(links, 5.7, c1=c1).backward()
    np.testing.assert_allclose(
        force_of(refqcd.to_numpy(links.grad)), gauge_force(LINKS, 5.7, c1=c1), rtol=0, atol=1e-12
    )


@pytest.mark.parametrize("name", list(ACTIONS))
def test_every_operator_works_under_jax_jit(jax, name):
    params = CATALOGUE[name].read(variants_to_validate(CATALOGUE[name])[0].params)
    links, psi = CATALOGUE[name].seeded_inputs(params, Lattice((4, 2, 2, 4)), 0)

    def schur(links):
        return ACTIONS[name].operator(links, psi.shape[0], params).schur(ODD, "left")

    half = take_parity(psi, ODD)
    want, made_outside = schur(links)(half), schur(jax.numpy.asarray(links))
    results = [
        jax.jit(lambda links, half: schur(links)(half))(links, half),
        jax.jit(made_outside)(half),
        made_outside(jax.numpy.asarray(half)),  # What it prepared under jit must not have been kept.
    ]
    for result in results:
        np.testing.assert_allclose(result, want, rtol=0, atol=1e-12 * np.abs(want).max())


def test_a_given_clover_term_works_under_jax_jit(jax):
    blocks, half = (
        CloverTerm.from_links(LINKS, 0.1, 1.2).blocks(),
        take_parity(random_spinor((4, 2, 2, 4), seed=1), ODD),
    )

    def schur(links, blocks, half):
        return PreparedClover(links, blocks).schur(ODD)(half)

    np.testing.assert_allclose(jax.jit(schur)(LINKS, blocks, half), schur(LINKS, blocks, half), rtol=0, atol=1e-12)


def test_smearing_works_under_jax_jit(jax):
    np.testing.assert_allclose(jax.jit(lambda links: stout(links, 0.1))(LINKS), stout(LINKS, 0.1), rtol=0, atol=1e-13)
