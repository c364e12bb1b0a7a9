"""The exponential, the projection and the representations of SU(N), against eigenvalues and singular values."""

import numpy as np
import pytest

import refqcd
from refqcd.algebra import exp_su, generators, project_su, represent, traceless_antihermitian
from refqcd.algebra.exponential import expm1_su
from refqcd.gauge import random_links
from refqcd.lattice.groups import REPRESENTATIONS, Group

COLOURS = range(2, 9)


def gaussian(n, count=40, seed=0):
    return np.random.default_rng(seed).normal(size=(count, n, n, 2)).view(complex)[..., 0]


def function_of(x, function):
    values, vectors = np.linalg.eigh(-1j * x)
    return vectors * function(1j * values)[..., None, :] @ vectors.conj().mT


def algebra_elements(n):
    """Generic ones, and those whose eigenvalues all but one coincide. The largest eigenvalue of each is 1."""
    x = traceless_antihermitian(gaussian(n))
    column = gaussian(n, seed=1)[..., :1]
    x = np.concatenate([x, traceless_antihermitian(1j * column @ column.conj().mT)])
    return x / np.linalg.norm(x, 2, axis=(1, 2), keepdims=True)


@pytest.mark.parametrize("n", COLOURS)
def test_the_exponential_keeps_its_digits(n):
    for norm, tolerance in {0: 0, 1e-9: 1e-23, 1: 1e-14, 10: 5e-14, 30: 2e-13, 100: 1e-10}.items():
        x = norm * algebra_elements(n)
        assert np.abs(expm1_su(x) - function_of(x, np.expm1)).max() <= tolerance, norm
    x = 3 * algebra_elements(n)
    single = exp_su(x.astype(np.complex64))
    assert single.dtype == np.complex64
    assert np.abs(single - function_of(x, np.exp)).max() < 2e-6


@pytest.mark.parametrize("n", COLOURS)
def test_the_projection_is_the_polar_one_however_the_singular_values_lie(n):
    left, _, right = np.linalg.svd(gaussian(n, 400))
    unitary = left @ right
    want = unitary * np.exp(-1j * np.angle(np.linalg.det(unitary)) / n)[:, None, None]
    for digits in (0, 2, 6, 12):
        values = 10 ** -(digits * np.random.default_rng(2).random((400, 1, n)))
        got = project_su(1e5 * left * values @ right)
        assert np.abs(got - want).max() < 1e-14 * 10**digits
        assert np.abs(got @ got.conj().mT - np.eye(n)).max() < 1e-14


@pytest.mark.parametrize("representation", REPRESENTATIONS)
@pytest.mark.parametrize("n", [2, 3, 5, 8])
def test_represented_elements_are_exponentials_of_represented_generators(n, representation):
    angles = np.random.default_rng(3).normal(size=(1, 1, 1, 2, n * n - 1))
    own, plain = generators(n, representation), generators(n)
    got = represent(exp_su(1j * np.tensordot(angles, plain, 1)), representation)
    assert got.shape[-1] == Group(n, representation).dimension
    assert np.isrealobj(got) == (representation == "adjoint")
    x = 1j * np.tensordot(angles, own, 1)
    assert np.abs(got - function_of(x, np.exp)).max() < 1e-13


def test_unknown_groups_and_representations_are_refused():
    links = random_links((2, 2, 2, 2), seed=0, colours=2)
    for colours in (1, 9, 2.5):
        with pytest.raises(refqcd.ParameterError, match=r"the N of SU\(N\) must be a whole number from 2 to 8"):
            random_links((2, 2, 2, 2), seed=0, colours=colours)
    with pytest.raises(refqcd.ParameterError, match="one of fundamental, adjoint"):
        represent(links, "sextet")
    with pytest.raises(refqcd.FieldError, match="only complex matrices"):
        represent(represent(links, "adjoint"), "adjoint")
