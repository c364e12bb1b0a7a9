"""QUDA's hops, shifts and smearings, with other parameters than its gold has, and the faults that it has in them."""

import numpy as np
import pytest

import path_walks as oracle
from path_walks import EXTENTS, assert_at_sites, at, transported
from refqcd import ParameterError, get_backend
from refqcd.catalogue.convention_kernel import resolve_kernel
from refqcd.conventions import get_convention
from refqcd.gauge import field_strength, random_links
from refqcd.lattice import EVEN, ODD, embed_parity, random_spinor, take_parity
from refqcd.validation.folders.cases import read_cases
from refqcd.validation.folders.gold import packaged_gold

U, PSI, X = random_links(EXTENTS, seed=1), random_spinor(EXTENTS, seed=2), random_spinor(EXTENTS, seed=3)
NUMPY, ANTIPERIODIC = get_backend("numpy"), (1, 1, 1, -1)
TWISTED = {"action": "twisted_clover", "kappa": 0.11, "mu": -0.4, "csw": 0.9, "t_boundary": -1}


def quda(kernel, *inputs, overrides=None, **params):
    convention = get_convention("quda", **overrides or {})
    return resolve_kernel(convention, kernel, params, [x.shape for x in inputs]).compute(inputs, NUMPY)["out"]


def assert_close(got, want):
    assert np.abs(got - want).max() <= 1e-13 * np.abs(want).max()


@pytest.mark.parametrize(
    ("kernel", "params", "steps"),
    [
        *(("covdev", {"dir": n}, [n + 1 if n < 4 else 3 - n]) for n in range(8)),
        ("shift", {"dir": 3, "sym": 1}, [4]),
        ("shift", {"dir": 3, "sym": 2}, [-4]),
        ("shift", {"dir": 0, "sym": 3}, [1, -1]),
    ],
)
def test_shifts_match_the_walked_paths(kernel, params, steps):
    assert_at_sites(
        quda(kernel, U, PSI, t_boundary=-1, **params),
        lambda site: np.mean([transported(U, PSI, site, [step], ANTIPERIODIC) for step in steps], axis=0),
    )


def test_an_anisotropy_divides_the_spatial_links():
    def hop(site):
        return oracle.wilson_hop(U, PSI, site, [1 / 0.7] * 3 + [1], ANTIPERIODIC)

    params = {"action": "wilson", "anisotropy": 0.7, "t_boundary": -1}
    assert_at_sites(quda("dslash", U, PSI, X, a=0.3, **params), lambda site: at(X, site) + 0.3 * hop(site))
    assert_at_sites(quda("mat", U, PSI, kappa=0.2, **params), lambda site: at(PSI, site) - 0.2 * hop(site))


@pytest.mark.parametrize("dagger", [0, 1])
def test_two_twisted_hops_make_the_asymmetric_schur_form(dagger):
    """A − κ²DA⁻¹D is A(1 − κ²A⁻¹DA⁻¹D), and A is the whole operator on a field of its own parity."""
    params = {**TWISTED, "dagger": dagger}
    asymmetric = {**params, "matpc": "odd_odd_asymmetric"}
    there = quda("dslash", U, PSI, parity=EVEN, **asymmetric)
    back = quda("dslash", U, there, PSI, parity=ODD, a=-(0.11**2), **asymmetric)
    assert_close(take_parity(quda("mat", U, back, **params), ODD), take_parity(quda("mat", U, PSI, **asymmetric), ODD))


def test_two_daggered_twisted_hops_make_the_adjoint_of_the_symmetric_form():
    there = quda("dslash", U, PSI, parity=EVEN, dagger=1, **TWISTED)
    back = quda("dslash", U, there, PSI, parity=ODD, dagger=1, a=-(0.11**2), **TWISTED)
    assert_close(back, quda("mat", U, PSI, dagger=1, matpc="odd_odd", **TWISTED))


def test_a_field_strength_with_traceless_is_still_the_catalogues():
    assert_close(quda("field_strength", U), -field_strength(U, traceless=False))
    for traceless in (False, True):
        got = quda("field_strength", U, traceless=traceless, overrides={"normalisation": "mass"})
        assert_close(got, field_strength(U, traceless=traceless))


@pytest.mark.parametrize(
    ("kernel", "params", "message"),
    [
        ("covdev", {"dir": 8}, "dir must be one of"),
        ("shift", {"dir": 0, "sym": 0}, "sym must be one of"),
        ("mat", {"action": "laplace", "kappa": 0.1, "laplace3D": 2}, "laplace3D must be one of 3, 4"),
        ("dslash", {"action": "wilson"}, "t_boundary is missing"),
        ("dslash", {"action": "wilson", "t_boundary": 1, "anisotropy": 0}, "anisotropy must be positive"),
        ("mat", {**TWISTED, "anisotropy": 2}, "unknown parameter 'anisotropy'"),
    ],
)
def test_unsuitable_parameters_are_refused(kernel, params, message):
    with pytest.raises(ParameterError, match=message):
        quda(kernel, U, PSI, **params)


def _inverse_applied_twice(right, links, psi, params):
    """A⁻† on the even sites is found from the twisted site term as a matrix."""
    kappa, inverted = params["kappa"], np.zeros_like(psi)
    for site in np.ndindex(psi.shape[:4]):
        if sum(site) % 2 == EVEN:
            csw = 2 * kappa * params["csw"]
            term = oracle.clover_site_term(links, site[::-1], 1, 2 * kappa * params["mu"], csw, csw)
            inverted[site] = np.linalg.solve(term.conj().T, psi[site].ravel()).reshape(4, 3)
    return quda("dslash", links, inverted, **params)


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("quirk_shift_sym1", lambda right, links, psi, params: right + psi),
        ("quirk_laplace_dslash_even", lambda right, links, psi, _: right + embed_parity(take_parity(psi, ODD), EVEN)),
        ("quirk_twisted_clover_dslash_odd_dag", _inverse_applied_twice),
    ],
)
def test_a_defect_differs_from_the_right_result_by_its_known_fault_alone(name, fault):
    (case,) = (case for case in read_cases(packaged_gold() / "quda_defects") if case.name == name)
    right, stored = case.compute(NUMPY)["out"], case.stored_outputs()["out"]
    assert np.abs(stored - right).max() > 0.1 * np.abs(right).max()
    assert_close(fault(right, *case.read_inputs(case.resolve())[0], case.params), stored)
