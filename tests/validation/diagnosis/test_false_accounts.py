"""What a designed call provokes, or what only restates a fault in a roundabout way, is not given as its cause."""

import numpy as np
import pytest

from other_code import dag, dslash
from refqcd.algebra.colour import exp_su3, traceless_antihermitian
from refqcd.catalogue.inputs import Lattice
from refqcd.validation import check_kernel
from seeded_cases import Setup, ids

EXTENTS = (4, 4, 4, 4)


def failure(function, kernel, **params):
    report = check_kernel(function, kernel, variants=kernel, precisions="double", extents=EXTENTS, params=params)
    (result,) = report.results
    return result


def generators(u, size, planes=4):
    def up(field, mu, count=1):
        return np.roll(field, -count, -3 - mu)

    def staples(mu):
        others = [nu for nu in range(planes) if nu != mu]
        upper = sum(u[nu] @ up(u[mu], nu) @ dag(up(u[nu], mu)) for nu in others)
        return upper + sum(up(dag(u[nu]) @ u[mu] @ up(u[nu], mu), nu, -1) for nu in others)

    return traceless_antihermitian(size * np.stack([staples(mu) for mu in range(4)]) @ dag(u))


def flow(u, epsilon, exp=exp_su3):
    z = 0
    for old, new in ((0, 1 / 4), (-17 / 9, 8 / 9), (-1, 3 / 4)):
        z = old * z + new * generators(u, epsilon)
        u = exp(z) @ u
    return u


def test_a_guard_at_zero_is_not_blamed_for_missing_staples():
    def stout(u, *, rho):
        return exp_su3(generators(u, rho, planes=3)) @ u if rho else np.zeros_like(u)

    text = failure(stout, "stout", rho=0.1).causes[0].text
    assert "is missing" in text
    assert "rho = 0" not in text


def test_an_inverse_in_single_precision_has_no_missing_terms():
    result = failure(lambda blocks: np.linalg.inv(blocks.astype(np.complex64)).astype(complex), "clover_term_inverse")
    assert [cause.id for cause in result.causes] == ["precision"]


def test_a_shortcut_for_diagonal_blocks_is_not_blamed_for_one_wrong_element():
    def inverse(blocks):
        if np.allclose(blocks, blocks * np.eye(6), atol=1e-7):
            return np.eye(6) / np.diagonal(blocks, axis1=-2, axis2=-1)[..., None]
        result = np.linalg.inv(blocks)
        result[..., 5, 4] *= -1
        return result

    result = failure(inverse, "clover_term_inverse")
    assert "is missing" not in result.causes[0].text
    assert (result.where["row"], result.where["column"]) == (5, 4)


def test_rounding_is_no_fault_in_colour():
    def hop(links, psi):
        growth = 1 + np.sum(np.abs(psi) ** 2, axis=(-2, -1), keepdims=True)
        return dslash(links.astype(np.complex64), psi * growth)

    cause = failure(hop, "wilson_hop").causes[0]
    assert (cause.id, "indices of colour" in cause.text) == ("unexplained", False)


def test_a_fault_of_large_steps_is_not_sought_in_the_neighbours():
    def clipped(z):
        angles, vectors = np.linalg.eigh(-1j * z)
        return vectors * np.exp(1j * angles.clip(-0.04, 0.04))[..., None, :] @ dag(vectors)

    text = failure(lambda u, *, epsilon: flow(u, epsilon, clipped), "wilson_flow", epsilon=0.03).causes[0].text
    assert "only larger or further steps" in text


@pytest.mark.parametrize(
    ("exp", "is_rounding"),
    [
        (lambda z: np.eye(3) + z + z @ z / 2 + z @ z @ z / 6, False),
        (lambda z: exp_su3(z + 1e-5 * z[::-1]), False),
        (lambda z: exp_su3(z).astype(np.complex64), True),
    ],
    ids=["short series", "slightly wrong exponent", "single precision"],
)
def test_a_small_error_of_a_flow_is_rounding_only_if_it_is_random(exp, is_rounding):
    setup = Setup("refqcd", "wilson_flow", "U", {"epsilon": 0.03}, Lattice(EXTENTS))
    assert ("precision" in ids(setup.check(flow(setup.inputs[0], 0.03, exp)))) == is_rounding


def test_two_factors_of_a_number_are_one():
    plaquette = Setup("refqcd", "plaquette", "U", {})
    causes = plaquette.check(1.5 * plaquette.out()).causes
    assert [cause.text for cause in causes] == ["The output is multiplied by 1.5."]


def test_a_factor_on_the_addend_is_not_another_value_of_it():
    def hop(links, psi, x, *, a):
        return a * x + dslash(links, psi)

    assert "x has 0.3 times its weight" in failure(hop, "wilson_hop", xpay=True, a=0.3).causes[0].text


def test_a_list_of_real_and_complex_coefficients_is_fitted():
    def numerator(psi):
        return np.reshape([1.2 + 0.1j, 1.65, 1.7 + 0.2j, 1.1], (-1, *[1] * 6)) * psi

    params = {"block": "numerator", "mass": 0.3, "m5": 1.4, "b": [1.2 + 0.1j, 1.4, 1.7 + 0.2j, 1.1]}
    assert "1.65" in failure(numerator, "fifth_dimension", **params).causes[0].text
