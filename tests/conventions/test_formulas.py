"""The formulas of the named conventions, against gold and against operators written out by hand."""

import numpy as np
import pytest

from refqcd import get_backend
from refqcd.algebra.gamma import GAMMA
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.convention_kernel import resolve_kernel, stated_values
from refqcd.catalogue.inputs import Lattice
from refqcd.catalogue.variants import combinations_to_check, declared_values
from refqcd.conventions import CONVENTIONS, get_convention
from refqcd.gauge import random_links
from refqcd.lattice import embed_parity, random_spinor, take_parity
from refqcd.validation.folders.cases import read_cases
from refqcd.validation.folders.gold import packaged_gold

NUMPY = get_backend("numpy")
EXTENTS = (4, 3, 5, 6)
LINKS, PSI = random_links(EXTENTS, seed=0), random_spinor(EXTENTS, seed=1)
CHIRAL = GAMMA * np.array([-1, 1, -1, -1])[:, None, None]
ANTIPERIODIC = {"boundary": (1, 1, 1, -1)}


def compute(convention, kernel, params, fields):
    resolved = resolve_kernel(get_convention(convention), f"refqcd.{kernel}", params, [field.shape for field in fields])
    return resolved.compute(fields, NUMPY)["out"]


def assert_same(got, want):
    assert np.abs(got - want).max() < 1e-13 * np.abs(want).max()


def hop(links, gamma):
    result = 0
    for mu in range(4):
        ahead = np.einsum("...ab,...sb->...sa", links[mu], np.roll(PSI, -1, 3 - mu))
        behind = np.roll(np.einsum("...ba,...sb->...sa", links[mu].conj(), PSI), 1, 3 - mu)
        result = result + (np.eye(4) - gamma[mu]) @ ahead + (np.eye(4) + gamma[mu]) @ behind
    return result


@pytest.mark.parametrize(
    ("program", "case", "kernel", "params"),
    [
        ("quda", "wilson_dslash_even", "wilson_hop", {"parity": 0, **ANTIPERIODIC}),
        ("quda", "wilson_mat", "wilson", {"kappa": 0.12, **ANTIPERIODIC}),
        ("quda", "clover_mat", "clover", {"kappa": 0.12, "csw": 1.2, **ANTIPERIODIC}),
        ("quda", "twisted_mass_mat", "twisted_mass", {"kappa": 0.12, "mu": 0.1, **ANTIPERIODIC}),
        ("quda", "shamir_mat", "shamir", {"mass": 0.04, "m5": -1.8, **ANTIPERIODIC}),
        ("quda", "mobius_mat", "mobius", {"mass": 0.04, "m5": -1.8, "b": 1.5, "c": 0.5, **ANTIPERIODIC}),
        (
            "quda",
            "shamir_m5inv",
            "fifth_dimension",
            {"block": "diagonal_inverse", "mass": 0.04, "m5": -1.8, "parity": 0},
        ),
        ("quda", "staggered_mat", "staggered", {"mass": 0.05, **ANTIPERIODIC}),
        ("grid", "wilson_dhop", "wilson_hop", ANTIPERIODIC),
        ("grid", "dwf_dhop", "domain_wall_hop", ANTIPERIODIC),
        ("grid", "twisted_mass_m", "twisted_mass", {"mass": -0.2, "mu": 0.15, **ANTIPERIODIC}),
        ("grid", "mobius_m", "mobius", {"mass": 0.05, "m5": 1.8, "b": 1.5, "c": 0.5, **ANTIPERIODIC}),
        ("grid", "staggered_naive_m", "staggered", {"mass": 0.1}),
    ],
)
def test_gold_confirms_the_formulas(program, case, kernel, params):
    gold = next(one for one in read_cases(packaged_gold() / program) if one.name == case)
    fields, _ = gold.read_inputs(gold.resolve())
    assert_same(compute(program, kernel, params, fields), gold.stored_outputs()["out"])


def test_milc_hops_forward_with_one_plus_gamma():
    assert_same(compute("milc", "wilson", {"kappa": 0.11}, [LINKS, PSI]), PSI - 0.11 * hop(LINKS, -GAMMA))


def test_openqcd_hops_in_the_chiral_basis():
    assert_same(compute("openqcd", "wilson_hop", {}, [LINKS, PSI]), -hop(LINKS, CHIRAL) / 2)


def test_tmlqcd_has_a_phase_on_every_link_and_its_own_gamma5():
    spread = LINKS * np.exp([0.3j / 4, 0, 0, 1j * np.pi / 6]).reshape(4, 1, 1, 1, 1, 1, 1)
    params = {"kappa": 0.11, "boundary": (np.exp(0.3j), 1, 1, -1)}
    assert_same(compute("tmlqcd", "wilson_hop", params, [LINKS, PSI]), 0.11 * hop(spread, CHIRAL))
    want = PSI + 2j * 0.11 * 0.2 * np.diag([1, 1, -1, -1]) @ PSI - 0.11 * hop(spread, CHIRAL)
    assert_same(compute("tmlqcd", "twisted_mass", {**params, "mu": 0.2}, [LINKS, PSI]), want)


@pytest.mark.parametrize("convention", CONVENTIONS.values(), ids=list(CONVENTIONS))
def test_the_plain_variant_means_the_same_quark_in_every_convention(convention):
    lattice = Lattice(ls=6)
    for entry in CATALOGUE.values():
        stated = {name: first for name, (first, *_) in stated_values(entry, convention.formulas, lattice).items()}
        shapes = [kind.shape(*lattice) for kind in entry.inputs_for(stated).values()]
        native = resolve_kernel(convention, f"refqcd.{entry.name}", stated, shapes).params
        for name in {"mass", "m5"} & set(native):
            assert native[name] == pytest.approx(entry.settings[name].values[0]), entry.name


@pytest.mark.parametrize("name", [name for name, entry in CATALOGUE.items() if "parity" in entry.parameters])
def test_half_volume_files_hold_all_that_a_kernel_reads_and_writes(name):
    entry, tried = CATALOGUE[name], set()
    lattice = Lattice(ls=2) if entry.family == "offset" else Lattice((2, 2, 2, 4), 2)
    for variant in combinations_to_check(entry, declared_values(entry, lattice), lattice):
        params = entry.read(variant)
        kind = (
            params.get("form") == "off_diagonal",
            *map(params.get, ("normal", "xpay", "offset", "five_dimensional")),
        )
        if params["parity"] is None or kind in tried:
            continue
        tried.add(kind)
        fields = entry.seeded_inputs(params, lattice, 0)
        resolved = resolve_kernel(get_convention(), name, params, [field.shape for field in fields])
        five = {"five_dimensional": resolved.five_dimensional}
        halved = [
            field if parity is None else embed_parity(take_parity(field, parity, **five), parity, **five)
            for field, parity in zip(fields, resolved.input_parities, strict=True)
        ]
        got = resolved.compute(halved, NUMPY)
        for output, want in resolved.compute(fields, NUMPY).items():
            assert np.array_equal(got[output], want), variant
            if resolved.output_kind(output).is_fermion and not any(n % 2 for n in want.shape[-6:-2]):
                assert not take_parity(want, 1 - resolved.parity, **five).any(), variant
