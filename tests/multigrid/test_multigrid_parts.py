"""The basis, the transfer and the coarse operator, against loops over sites and against R M P itself."""

import itertools

import numpy as np
import pytest

from refqcd import FieldError, ParameterError, to_numpy
from refqcd.dirac import Asqtad, Laplacian, Mobius, Staggered, TwistedClover, Wilson
from refqcd.gauge import random_links
from refqcd.lattice import ANTIPERIODIC_TIME, EVEN, ODD, random_spinor
from refqcd.lattice.fields import gaussian_field
from refqcd.multigrid import CoarseOperator, Prolongation, block_orthonormalise, coarse_links
from refqcd.solvers import solve

EXTENTS = (6, 2, 4, 4)
LINKS = random_links(EXTENTS, seed=1)
WILSON = Wilson(LINKS, 0.1, boundary=(1j, 1, 1, -1))
VECTORS = random_spinor(EXTENTS, seed=2, ls=2)


def noise(*shape, seed=3):
    return gaussian_field(shape, seed, "double", "numpy")


def assert_same(got, want):
    np.testing.assert_allclose(to_numpy(got), want, rtol=0, atol=1e-13 * np.abs(want).max())


def stencil_on(extents, size):
    links = 0.05 * noise(9, *extents[::-1], size, size)
    links[8] += np.eye(size)
    return links


@pytest.mark.parametrize("chirality", ["spin", "parity", None])
def test_the_basis_is_that_of_gram_schmidt_on_each_block_and_chirality(chirality):
    basis = block_orthonormalise(VECTORS, (3, 1, 2, 2), chirality=chirality)
    even = np.indices(EXTENTS[::-1]).sum(axis=0)[..., None, None] % 2 == 0
    first = {"spin": np.arange(4)[:, None] < 2, "parity": even, None: True}[chirality]
    block = np.s_[:, 2:4, 0:2, 1:2, 3:6]
    for half in (first, np.logical_not(first))[: 2 if chirality else 1]:
        a, b = (half * VECTORS)[block]
        a = a / np.linalg.norm(a)
        b = b - np.vdot(a, b) * a
        assert_same((half * basis)[block], np.stack([a, b / np.linalg.norm(b)]))


def test_nearly_parallel_vectors_give_an_orthonormal_basis():
    vectors = VECTORS[0] + 1e-9 * VECTORS
    p, coarse = Prolongation(block_orthonormalise(vectors, (2, 2, 2, 2)), (2, 2, 2, 2)), noise(2, 2, 1, 3, 2, 2)
    assert_same(p.dagger(p(coarse)), coarse)


OPERATORS = {
    "twisted clover": (TwistedClover(LINKS, 0.1, 0.3, 1.2, boundary=ANTIPERIODIC_TIME), VECTORS, "spin"),
    "adjoint": (WILSON.dagger, VECTORS, None),
    "staggered": (Staggered(LINKS, 0.1), random_spinor(EXTENTS, seed=2, ls=2, spins=1), "parity"),
    "laplacian": (Laplacian(LINKS), VECTORS, None),
    "mobius": (Mobius(LINKS, 0.1, 1.4, ls=2, b=1.5, c=0.5), noise(1, 2, *VECTORS.shape[1:]), "spin"),
    "coarse": (CoarseOperator(stencil_on(EXTENTS, 6)), noise(2, *EXTENTS[::-1], 2, 3), "spin"),
}


@pytest.mark.parametrize("block", [(2, 1, 2, 4), (6, 2, 1, 1)], ids=["coarse 3x2x2x1", "coarse 1x1x4x4"])
@pytest.mark.parametrize("name", OPERATORS)
def test_the_coarse_operator_and_its_adjoint_are_the_galerkin_products(name, block):
    operator, vectors, chirality = OPERATORS[name]
    p = Prolongation(block_orthonormalise(vectors, block, chirality=chirality), block, chirality=chirality)
    coarse, fields = CoarseOperator(coarse_links(operator, p)), p.dagger(noise(3, *vectors.shape[1:]))
    galerkin = p.dagger @ operator @ p
    assert_same(coarse(fields), np.stack([galerkin(field) for field in fields]))
    assert_same(coarse.dagger(fields[0]), galerkin.dagger(fields[0]))


def test_each_link_holds_its_own_hops_although_the_neighbours_coincide():
    extents, block = (3, 4, 5, 4), (3, 2, 1, 4)
    fine, basis = stencil_on(extents, 2), noise(2, *extents[::-1], 1, 2, seed=4)
    want = np.zeros((9, 1, 5, 2, 1, 2, 2), complex)
    for site, (d, step) in itertools.product(np.ndindex(extents), enumerate([*np.eye(4), *-np.eye(4), np.zeros(4)])):
        there = site + step.astype(int)
        own, other = np.floor_divide(site, block), there // block
        left, right = (basis[:, *(np.mod(x, extents)[::-1]), 0] for x in (site, there))
        want[d if any(own != other) else 8, *own[::-1]] += left.conj() @ fine[d, *site[::-1]] @ right.T
    assert_same(coarse_links(CoarseOperator(fine), Prolongation(basis, block, chirality=None)), want)


@pytest.mark.parametrize(("parity", "form"), [(EVEN, "left"), (ODD, "right"), (ODD, "asymmetric")])
def test_a_coarse_system_is_solved_through_each_schur_form(parity, form):
    coarse, x = CoarseOperator(stencil_on((2, 4, 2, 6), 4)), noise(2, 6, 2, 4, 2, 2, 2)
    assert_same(solve(coarse, coarse(x), parity=parity, form=form, batched=True).x, x)


def test_many_vectors_and_several_right_hand_sides_run_on_every_backend(backend):
    size = 48 if backend.fused else 4  # Compiling must not grow with the square of it.
    links, psi = stencil_on((2, 2, 4, 2), size), noise(2, 2, 4, 2, 1, 2, size // 2)
    got = CoarseOperator(backend.asarray(links)).schur(ODD, "left").dagger(backend.asarray(psi))
    x = np.zeros((2, 2, 4, 2, 2, size), complex)
    odd = np.indices(x.shape[1:5]).sum(axis=0) % 2 == 1
    x[:, odd] = psi.reshape(2, -1, size)

    def adjoint(matrices, field):
        return (matrices.conj().mT @ field[..., None])[..., 0]

    def hop_adjoint(field):
        return sum(np.roll(adjoint(links[d], field), 1 if d < 4 else -1, -2 - d % 4) for d in range(8))

    inverse = np.linalg.inv(links[8])
    want = x - hop_adjoint(adjoint(inverse, hop_adjoint(adjoint(inverse, x))))
    assert_same(got, want[:, odd].reshape(psi.shape))


FAR = {
    "normal": (WILSON.normal, VECTORS, "spin"),
    "slightly": (WILSON + 1e-9 * WILSON.normal, VECTORS, "spin"),
    "naik": (Asqtad(LINKS, 0.1), VECTORS[..., :1, :], "parity"),
}


@pytest.mark.parametrize("name", FAR)
def test_an_operator_that_reaches_farther_is_refused(name):
    operator, vectors, chirality = FAR[name]
    with pytest.raises(ParameterError, match="reaches beyond nearest neighbours"):
        coarse_links(operator, Prolongation(vectors, (3, 2, 2, 2), chirality=chirality))


BLOCK = (2, 2, 2, 2)
P = Prolongation(VECTORS, BLOCK)
REFUSED = {
    r"does not divide the lattice \(6, 2, 4, 4\).*along x, 6 is no multiple of 4": lambda: Prolongation(
        VECTORS, (4, 2, 2, 2)
    ),
    "does not divide.*along t": lambda: block_orthonormalise(VECTORS, (2, 2, 2, 3)),
    "four whole numbers from 1 up": lambda: block_orthonormalise(VECTORS, (2, 0, 2, 2)),
    "linearly dependent": lambda: block_orthonormalise(np.stack([VECTORS[0], 2j * VECTORS[0]]), BLOCK),
    "12 components, too few for 14": lambda: block_orthonormalise(noise(7, *VECTORS.shape[1:]), (1, 1, 1, 1)),
    "chirality must be 'parity' or None": lambda: Prolongation(VECTORS[..., :1, :], BLOCK),
    "along a first axis": lambda: Prolongation(VECTORS[0], BLOCK),
    "a coarse field's last axes": lambda: P(VECTORS[0]),
    "a fine field's last axes": lambda: P.dagger(VECTORS[0, :2]),
    "Ls = 4": lambda: coarse_links(Mobius(LINKS, 0.1, 1.4, ls=4, b=1.5, c=0.5), P),
    "has an odd extent.*no even-odd form": lambda: CoarseOperator(stencil_on((3, 2, 2, 2), 4)).schur(EVEN),
    "singular": lambda: CoarseOperator(0 * stencil_on(BLOCK, 4)).diagonal_inverse()(noise(*BLOCK, 2, 2)),
    "act on 4 components": lambda: CoarseOperator(stencil_on(BLOCK, 4))(noise(*BLOCK, 2, 3)),
    "coarse links are complex square": lambda: CoarseOperator(LINKS),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_is_refused_with_the_reason(message):
    with pytest.raises((ParameterError, FieldError), match=message):
        REFUSED[message]()
