"""The hop and the Möbius operator against loops over sites, on lattices that no gold covers."""

import numpy as np
import pytest

import site_loops
from refqcd import use_backend
from refqcd.dirac import Mobius, Shamir, Shamir5d, WilsonHop
from refqcd.validation import compare
from site_loops import gaussian, haar_links, half_of

TWISTED = (np.exp(0.7j), -1, 0, np.exp(-2.1j))
BOUNDARIES = [(1, 1, 1, 1), TWISTED, (0, 0.5j, -1, 0)]
MASS, M5 = 0.3, 1.4


def assert_agree(got, want, tolerance=1e-14):
    comparison = compare(got, want, tolerance)
    assert comparison, comparison


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(
    ("extents", "leading"), [((3, 5, 2, 1), ()), ((1, 2, 3, 5), (3,)), ((2, 1, 5, 3), (1,)), ((1, 1, 1, 1), (2, 5))]
)
def test_hop_on_odd_and_tiny_extents(extents, leading, boundary):
    links, psi = haar_links(extents, 1), gaussian((*leading, *extents[::-1], 4, 3), 2)
    for dagger in (False, True):
        got = WilsonHop(links, boundary=boundary).onto(dagger=dagger)(psi)
        assert_agree(got, site_loops.hop(links, psi, boundary, dagger))


@pytest.mark.parametrize("name", ["numpy-fused", "dask"])
def test_hop_on_odd_and_tiny_extents_on_other_backends(name):
    links, psi = haar_links((3, 1, 2, 5), 1), gaussian((3, 5, 2, 1, 3, 4, 3), 2)
    with use_backend(name, chunks=(None, None, 1, (3, 2))) as backend:
        got = WilsonHop(backend.asarray(links), boundary=TWISTED).onto()(backend.asarray(psi))
        assert_agree(got, site_loops.hop(links, psi, TWISTED))


@pytest.mark.parametrize("dagger", [False, True])
@pytest.mark.parametrize("parity", [0, 1])
@pytest.mark.parametrize("extents", [(2, 4, 2, 2), (6, 2, 4, 2)])
def test_hop_onto_one_parity_with_a_factor_for_each_slice(extents, parity, dagger):
    links, a = haar_links(extents, 3), gaussian((5,), 4)
    psi, x = gaussian((2, 5, *extents[::-1], 4, 3), 5)
    want = x + a.reshape(5, 1, 1, 1, 1, 1, 1) * site_loops.hop(links, psi, TWISTED, dagger)
    hop = tuple(a) * WilsonHop(links, boundary=TWISTED).onto(parity, dagger=dagger)
    assert_agree(hop.add_to(half_of(x, parity), half_of(psi, 1 - parity)), half_of(want, parity))


def coefficients(ls):
    return 1.3 + 0.2 * gaussian((ls,), 6), 1.1 + 0.2 * gaussian((ls,), 7)


@pytest.mark.parametrize(("extents", "ls"), [((3, 1, 2, 1), 1), ((1, 3, 1, 2), 2), ((2, 1, 1, 3), 7)])
def test_whole_operators_equal_the_dense_matrix(extents, ls):
    links, psi, (b, c) = haar_links(extents, 8), gaussian((ls, *extents[::-1], 4, 3), 9), coefficients(ls)
    shared = {"ls": ls, "boundary": TWISTED}
    for dirac, own in [
        (Mobius(links, MASS, M5, b=b, c=c, **shared), (b, c)),
        (Shamir(links, MASS, M5, **shared), (np.ones(ls), np.zeros(ls))),
        (Shamir5d(links, MASS, M5, **shared), (np.ones(ls), np.zeros(ls))),
    ]:
        matrix = site_loops.dense_mobius(links, MASS, M5, *own, TWISTED)
        assert_agree(dirac(psi).ravel(), matrix @ psi.ravel())
        assert_agree(dirac.dagger(psi).ravel(), matrix.conj().T @ psi.ravel())


@pytest.mark.parametrize("parity", [0, 1])
def test_blocks_and_schur_forms_equal_those_of_the_dense_matrix(parity):
    extents, ls = (4, 2, 2, 2), 3
    links, (b, c) = haar_links(extents, 10), coefficients(ls)
    matrix = site_loops.dense_mobius(links, MASS, M5, b, c, TWISTED)
    numbers = np.arange(len(matrix)).reshape(ls, *extents[::-1], 4, 3)
    own, other = half_of(numbers, parity), half_of(numbers, 1 - parity)

    def block(rows, columns):
        return matrix[np.ix_(rows.ravel(), columns.ravel())]

    inverse = np.linalg.inv(block(own, own))
    schur = block(own, own) - block(own, other) @ np.linalg.solve(block(other, other), block(other, own))
    dirac, psi = Mobius(links, MASS, M5, ls=ls, b=b, c=c, boundary=TWISTED), gaussian(own.shape, 11)
    for operator, dense in [
        (dirac.diagonal(parity), block(own, own)),
        (dirac.diagonal_inverse(parity), inverse),
        (dirac.off_diagonal(parity), block(own, other)),
        (dirac.schur(parity), schur),
        (dirac.schur(parity, "left"), inverse @ schur),
        (dirac.schur(parity, "right"), schur @ inverse),
    ]:
        assert_agree(operator(psi).ravel(), dense @ psi.ravel())
        assert_agree(operator.dagger(psi).ravel(), dense.conj().T @ psi.ravel())
