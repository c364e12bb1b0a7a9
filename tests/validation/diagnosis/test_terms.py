"""The fit names the term that is wrong, in files and in functions, and names none where it explains only a part."""

import numpy as np
import pytest

import other_code as code
import seeded_cases as cases
from other_code import antiperiodic, dag, dslash, one_hop
from refqcd import gauge
from refqcd.algebra import GAMMA, GAMMA5
from refqcd.algebra.colour import exp_su3, traceless_antihermitian
from refqcd.catalogue.inputs import Lattice
from refqcd.dirac import TwistedClover
from refqcd.validation import check_kernel
from seeded_cases import Setup, ids, text_of

EXTENTS = (6, 4, 4, 4)
PLAQUETTE = Setup("refqcd", "plaquette", "U", {})


def first_cause(function, kernel, precision="double", **options):
    name = kernel if isinstance(kernel, str) else kernel.__name__
    (result,) = check_kernel(function, kernel, variants=name, precisions=precision, extents=EXTENTS, **options).results
    assert result.status == "fail"
    return result.causes[0]


def at(field, *steps):
    """Return the field at x plus the steps (direction, count)."""
    for mu, count in steps:
        field = np.roll(field, -count, -3 - mu)
    return field


def staples(u, mu, upper=lambda u, mu, nu: at(u[nu], (mu, 1))):
    total = 0
    for nu in set(range(4)) - {mu}:
        total = total + u[nu] @ at(u[mu], (nu, 1)) @ dag(upper(u, mu, nu))
        total = total + at(dag(u[nu]) @ u[mu] @ at(u[nu], (mu, 1)), (nu, -1))
    return total


def stout_link(u, mu, rho, **slip):
    return exp_su3(traceless_antihermitian(rho * staples(u, mu, **slip) @ dag(u[mu]))) @ u[mu]


def with_forward_t_link_ahead(links, psi):
    def hop(u, field, mu, step, sign):
        return one_hop(at(u, (3, 1)) if (mu, step) == (3, 1) else u, field, mu, step, sign)

    return psi - 0.12 * dslash(antiperiodic(links), psi, hop=hop)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_link_from_the_wrong_site_is_named_with_its_term(precision):
    result = cases.WILSON.check(with_forward_t_link_ahead(*cases.WILSON.inputs), precision)
    assert result.causes[0].text == "The forward t hop uses U_t(x + t̂) where U_t(x) belongs."
    assert result.causes[0].residual < result.tolerance
    (term,) = result.where["terms"]
    assert (term["path"], term["changes"], term["links"][0]["offset"]) == ("+t", ["link"], [0, 0, 0, 1])


def test_no_term_is_named_if_one_element_stays_unexplained():
    got = with_forward_t_link_ahead(*cases.WILSON.inputs)
    got[1, 2, 3, 4, 0, 0] += 1e-9
    assert ids(cases.WILSON.check(got)) == ["unexplained"]


def test_a_fault_in_the_operator_of_a_solve_is_named():
    setup = Setup("refqcd", "wilson_solve", "U4", {"mass": 1.0}, Lattice((4, 4, 4, 4)))
    links, psi = setup.inputs
    x = psi
    for _ in range(150):  # The backward y hop is counted twice.
        x = (psi + (dslash(links, x) + one_hop(links, x, 1, -1, 1)) / 2) / 5
    assert "that was inverted, the backward y hop has 2 times its weight" in text_of(setup.check(x))


def test_exchanged_chiral_blocks_are_one_change():
    params = {"mass": 0.1, "mu": 0.3, "csw": 1.2}
    setup = Setup("refqcd", "twisted_clover", "U4", params)
    links, psi = setup.inputs
    dirac = TwistedClover(links, **params)
    got = dirac.off_diagonal()(psi) + np.roll(dirac.diagonal()(np.roll(psi, 2, -2)), 2, -2)
    result = setup.check(got)
    assert ids(result) == ["term"]
    assert "has its two chiral blocks exchanged" in result.causes[0].text


def test_the_weight_of_the_rectangles_is_given():
    setup = Setup("refqcd", "gauge_action", "U", {"beta": 6.0, "c1": -1 / 12})
    (links,) = setup.inputs
    plaquettes = gauge.gauge_force(links, 6.0)
    rectangles = gauge.gauge_force(links, 6.0, c1=1 / 8) * 8
    result = setup.check({"force": 5 / 3 * plaquettes - rectangles / 21})
    assert result.causes[0].text == "Each rectangle has the weight 1/21, not 1/12."


def test_smearing_is_fitted_after_a_logarithm():
    (links,) = cases.STOUT.inputs
    got = np.stack([stout_link(links, mu, 0.1, upper=lambda u, mu, nu: u[nu]) for mu in range(4)])
    text = cases.STOUT.check(got).causes[0].text
    assert text == "In the exponent, the staple +ν+μ−ν uses U_ν(x)† where U_ν(x + μ̂)† belongs."


def test_smearing_in_place_is_recognised():
    links = cases.STOUT.inputs[0].copy()
    for mu in range(4):
        links[mu] = stout_link(links, mu, 0.1)
    result = cases.STOUT.check(links)
    assert ids(result) == ["in-place"]
    assert "direction by direction from x" in result.causes[0].text


def test_a_hop_in_place_is_recognised():
    links, psi = cases.DHOP.inputs
    is_even = code.on_parity(np.ones_like(psi), 0) != 0
    half = np.where(is_even, cases.DHOP.out(), psi)
    result = cases.DHOP.check(np.where(is_even, half, cases.DHOP.out(links, half)))
    assert (ids(result)[0], "on the even sites and then the odd" in text_of(result)) == ("in-place", True)


def test_a_block_along_s_in_place_is_recognised():
    setup = Setup("refqcd", "fifth_dimension", "5", {"block": "hop", "mass": 0.3, "m5": 1.4})
    field = setup.inputs[0].copy()
    for s in range(len(field)):
        field[s] = setup.out(field)[s]
    result = setup.check(field)
    assert (ids(result)[0], "along s, upwards" in text_of(result)) == ("in-place", True)


def test_an_operand_that_was_updated_too_early_is_recognised():
    def update(x, y, z, *, a, b):
        x = z + b * x
        return {"x": x, "y": y + a * x}

    assert first_cause(update, "blas.axpyZpbx").id == "in-place"


def test_an_own_reference_gets_the_dictionary_of_its_kinds():
    def derivative(links, psi):
        return sum(GAMMA[mu] @ at(psi, (mu, 1)) @ links[mu].mT for mu in range(4)) + 0.4 * GAMMA5 @ psi

    def faulty(links, psi):
        return derivative(links, psi) + GAMMA[2] @ at(psi, (2, 1)) @ (links[2] - links[2].mT)

    cause = first_cause(faulty, derivative, inputs=["links", "spinor"], outputs="spinor")
    assert cause.text == "The forward z hop uses U_z(x)ᵀ where U_z(x) belongs."


def plaquettes(u, third=lambda u, mu, nu: at(u[mu], (nu, 1))):
    loops = [u[mu] @ at(u[nu], (mu, 1)) @ dag(third(u, mu, nu)) @ dag(u[nu]) for mu, nu in gauge.PLANES]
    return np.trace(loops, axis1=-2, axis2=-1).real / 3


def test_a_function_for_one_number_is_measured_on_designed_inputs():
    cause = first_cause(lambda links: plaquettes(links, lambda u, mu, nu: at(u[mu], (nu, -1))).mean(), "plaquette")
    assert cause.text == "Each loop uses U_μ(x − ν̂)† where U_μ(x + ν̂)† belongs."


def test_one_number_in_a_file_is_named_only_with_nothing_fitted():
    terms = plaquettes(*PLAQUETTE.inputs)
    assert "the loop +z+t−z−t is missing" in text_of(PLAQUETTE.check(np.array(terms[:5].sum() / terms.size))).lower()
    assert "leaves out the slice t = 3" in text_of(PLAQUETTE.check(np.array(terms[:, :-1].sum() / terms.size)))
    weighted = (terms.sum() + 0.3 * terms[5].sum()) / terms.size
    assert ids(PLAQUETTE.check(np.array(weighted))) == ["unexplained"]


def test_ranks_that_did_not_communicate_are_named_from_one_number():
    blocks = np.split(PLAQUETTE.inputs[0], 2, axis=1)
    result = PLAQUETTE.check(np.mean([plaquettes(block) for block in blocks]))
    assert (ids(result), "1×1×1×2 did not communicate" in text_of(result)) == (["halo"], True)


def flowed(links, epsilon, last=3 / 4, **slip):
    exponent = 0
    for weight, memory in ((1 / 4, 0), (8 / 9, -17 / 9), (last, -1)):
        drift = np.stack([traceless_antihermitian(staples(links, mu, **slip) @ dag(links[mu])) for mu in range(4)])
        exponent = weight * epsilon * drift + memory * exponent
        links = exp_su3(exponent) @ links
    return links


def test_a_flow_is_measured_in_its_integrator_and_in_its_paths():
    cause = first_cause(lambda links, *, epsilon: flowed(links, epsilon, last=0.7), "wilson_flow")
    assert cause.text == "In the Runge-Kutta step, Z2 has the weight 0.7 in stage 3 (not 0.75)."
    cause = first_cause(lambda links, *, epsilon: flowed(links, epsilon, upper=lambda u, mu, nu: u[nu]), "wilson_flow")
    assert cause.text.endswith("the staple +ν+μ−ν uses U_ν(x)† where U_ν(x + μ̂)† belongs.")


@pytest.mark.parametrize("refusal", [NotImplementedError, ValueError])
def test_a_function_that_refuses_a_designed_call_still_fails(refusal):
    def flow(links, *, epsilon):
        if epsilon != 0.03:
            raise refusal("built for one step size")
        return flowed(links, epsilon, last=0.7)

    assert "Z2 has the weight 0.7" in first_cause(flow, "wilson_flow", params={"epsilon": 0.03}).text


def test_a_parameter_that_a_function_cannot_take_is_never_varied():
    def euler(links):
        return np.stack([stout_link(links, mu, 0.03) for mu in range(4)])

    assert "Euler's step" in first_cause(euler, "wilson_flow", params={"epsilon": 0.03}).text


def test_a_wrong_number_beside_a_nan_is_diagnosed():
    setup = Setup("refqcd", "blas.cDotProductNormAB", "44", {})
    got = setup.outputs()["result"] * [1, 0.9, np.nan, 1]
    assert ids(setup.check({"result": got}))[0] == "non-finite"


def test_right_hand_sides_that_all_read_the_first_are_named():
    cause = first_cause(lambda links, psi: np.stack([dslash(links, psi[0])] * 2), "wilson_hop", rhs=2)
    assert cause.text == "Of the right-hand sides, result 1 holds the right result 0."


def test_an_index_slip_on_every_second_site_is_no_halo():
    def hop(u, field, mu, step, sign):
        is_even = np.arange(field.shape[-3])[:, None, None] % 2 == 0
        return one_hop(
            u, np.where(is_even, field, at(field, (0, 2))) if (mu, step) == (0, 1) else field, mu, step, sign
        )

    links, psi = cases.DSLASH.inputs
    assert ids(cases.DSLASH.check(code.on_parity(dslash(antiperiodic(links), psi, hop=hop), 0))) == ["term"]


def test_what_no_term_explains_is_narrowed_down_to_sites_or_colours():
    order = np.random.default_rng(0).permutation(np.prod(EXTENTS))

    def with_sites_shuffled(links, psi):
        return dslash(links, psi.reshape(-1, 4, 3)[order].reshape(psi.shape))

    def with_colours_squared(links, psi):
        return dslash(links * links, psi)

    for function, words in ((with_sites_shuffled, "indices of sites"), (with_colours_squared, "indices of colour")):
        cause = first_cause(function, "wilson_hop")
        assert (cause.id, words in cause.text) == ("unexplained", True)
