"""Prepared links and clover terms, as each convention builds and applies them."""

from dataclasses import replace

import numpy as np
import pytest

from refqcd import ParameterError, get_backend
from refqcd.algebra.gamma import GAMMA
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.convention_kernel import resolve_kernel
from refqcd.catalogue.inputs import Lattice, seeded_input
from refqcd.catalogue.roles import Role
from refqcd.conventions import get_convention
from refqcd.gauge import PLANES, field_strength
from refqcd.lattice.kinds import COLOUR_VECTOR, LINKS, PREPARED_LINKS, SPINOR

LATTICE = Lattice((4, 2, 2, 6))
U, PSI, CHI = (seeded_input(kind, LATTICE, seed) for seed, kind in enumerate([LINKS, SPINOR, COLOUR_VECTOR]))
PHASES = {"boundary": (np.exp(0.3j), np.exp(-2j), 1j, -1)}
CHIRAL = GAMMA * np.array([-1, 1, -1, -1])[:, None, None]


def compute(convention, kernel, params, *fields):
    kernel = CATALOGUE[kernel] if isinstance(kernel, str) else kernel
    resolved = resolve_kernel(get_convention(convention), kernel, params, [field.shape for field in fields])
    return resolved.compute(fields, get_backend("numpy"))


def assert_same(got, want):
    assert np.abs(got - want).max() < 1e-13 * np.abs(want).max()


def blocks_of_term(gamma, csw):
    """Return the diagonal blocks of −csw Σ γ_μ γ_ν F_μν."""
    spins = np.array([gamma[mu] @ gamma[nu] for mu, nu in PLANES])
    term = -csw * np.einsum("pij,p...ab->...iajb", spins, field_strength(U, traceless=False))
    term = term.reshape(*term.shape[:4], 12, 12)
    return np.stack([term[..., :6, :6], term[..., 6:, 6:]])


@pytest.mark.parametrize(
    ("convention", "gamma", "params", "centre", "weight"),
    [
        ("openqcd", CHIRAL, {"mass": 0.1}, 4.1, 0.5),
        ("tmlqcd", CHIRAL, {"kappa": 0.12}, 1, 0.12),
        ("milc", -GAMMA, {"kappa": 0.12}, 1, 0.12),
        (get_convention("quda", basis="ukqcd"), GAMMA, {"kappa": 0.12}, 1, 0.12),
    ],
)
def test_the_clover_term_is_that_of_the_codes_own_gamma_matrices(convention, gamma, params, centre, weight):
    got = compute(convention, "clover_term", {"csw": 1.3, **params}, U)["out"]
    assert_same(got, centre * np.eye(6) + blocks_of_term(gamma, 1.3 * weight))


@pytest.mark.parametrize("basis", ["degrand-rossi", "chiral", "ukqcd", "dirac-pauli"])
@pytest.mark.parametrize("name", ["milc", "openqcd", "hirep"])
def test_building_and_then_applying_is_the_whole_operator(name, basis):
    convention = get_convention(name, basis=basis, normalisation="mass", angles="radians", link_boundary="same")
    quark, boundary = {"mass": 0.1, "csw": 1.3}, {**PHASES, "theta": (4.0, 0, -0.5, 0)}
    phased = compute(convention, "wilson_links", boundary, U)["out"]
    term = compute(convention, "clover_term", quark, U)["out"]
    got = compute(convention, "prepared_twisted_clover", {"mu": 0.3}, phased, term, PSI)["out"]
    assert_same(got, compute(convention, "twisted_clover", {"mu": 0.3, **quark, **boundary}, U, PSI)["out"])


@pytest.mark.parametrize("name", ["openqcd", "hirep"])
def test_long_links_hold_the_phases_of_their_three_steps(name):
    links = compute(name, "asqtad_links", PHASES, U)
    got = compute(name, "improved_staggered_hop", {}, links["fat"], links["long"], CHI)["out"]
    assert_same(got, compute(name, "asqtad_hop", PHASES, U, CHI)["out"])


def test_hirep_negates_its_first_links_in_time():
    want = U.copy()
    want[3, 0] *= -1
    assert_same(compute("hirep", "wilson_links", {"boundary": (1, 1, 1, -1)}, U)["out"], want)


def test_links_of_undeclared_length_are_refused_where_phases_move():
    entry = replace(CATALOGUE["wilson_links"], quantities={})
    assert_same(compute("milc", entry, PHASES, U)["out"], compute("refqcd", "wilson_links", PHASES, U)["out"])
    with pytest.raises(ParameterError, match="does not declare over how many sites its links out lead"):
        compute("openqcd", entry, PHASES, U)


def test_all_links_that_hold_phases_declare_their_length():
    for entry in CATALOGUE.values():
        built = {name for name, kind in entry.outputs.items() if kind == PREPARED_LINKS}
        assert not entry.name_of(Role.BOUNDARY) or built <= set(entry.quantities), entry.name


@pytest.mark.parametrize(("name", "is_special"), [("chroma", True), ("milc", False), ("quda", False)])
def test_the_projection_of_hisq_is_the_codes(name, is_special):
    determinants = np.linalg.det(compute(name, "hisq_level1", {}, U)["w"])
    assert np.allclose(determinants**2, 1) == is_special
