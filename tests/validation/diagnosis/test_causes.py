"""Each cause is found, alone and in pairs, and nothing is claimed of a fault that has no cause."""

import numpy as np
import pytest

import other_code as code
import seeded_cases as cases
from refqcd.algebra import GAMMA5
from refqcd.catalogue.entry import Call
from refqcd.conventions.formulas import BASES
from seeded_cases import Setup, ids, text_of


def in_basis(matrix):
    return lambda case: matrix.conj().T @ case.out(case.inputs[0], matrix @ case.inputs[1])


def with_links(change, **native):
    return lambda case: case.out(change(case.inputs[0]), *case.inputs[1:], **native)


def with_params(**changes):
    return lambda case: case.but(**changes).out()


def with_native(**changes):
    return lambda case: case.out(**changes)


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]


def spoiled(out, place):
    out = out.copy()
    out[place] *= 1 + 0.3 * noise(out[place].shape)
    return out


def even_odd_order(field):
    return np.array([code.halve(field, parity) for parity in (0, 1)]).reshape(field.shape)


def rounded(field, dtype):
    return field.real.astype(dtype) + 1j * field.imag.astype(dtype).astype(float)


UNNAMED_BASIS = np.linalg.qr(noise((4, 4)))[0]
Z_FACE = (..., 0, slice(None), slice(None), slice(None), slice(None))
SOLVE = Setup("quda", "invert", "U4", {**cases.WILSON.params, "kappa": 0.08})

SINGLE_CAUSES = [
    (cases.MOBIUS_PC, with_params(dagger=1), "dagger", "not asked for"),
    (cases.MOBIUS, in_basis(GAMMA5), "hop-sign", "1 + γ"),
    (cases.DSLASH, in_basis(BASES["ukqcd"]), "gamma-basis", "ukqcd"),
    (cases.WILSON, in_basis(UNNAMED_BASIS), "gamma-basis", "no name"),
    (cases.GRID_WILSON, in_basis(1j * GAMMA5 @ code.GAMMA[1]), "gamma-basis", "γy has the opposite sign"),
    (cases.STOUT, with_links(np.matrix_transpose), "links-transposed", "transposed"),
    (cases.STAGGERED_MAT, with_links(np.conj), "links-conjugated", "conjugated"),
    (cases.DHOP, with_links(lambda u: u[[0, 2, 1, 3]]), "direction-order", "in the order x, z, y, t"),
    (cases.WILSON, lambda case: even_odd_order(case.out()), "site-order", "[parity, t, z, y, x/2, spin, colour]"),
    (cases.DSLASH, lambda case: case.out().mT.reshape(case.out().shape), "site-order", "colour, spin]"),
    (cases.WILSON, lambda case: np.roll(case.out(), 1, axis=1), "site-order", "displaced by (0, 0, 1, 0)"),
    (cases.WILSON_PC, with_params(matpc="odd_odd"), "parity", "odd sites"),
    (cases.WILSON_PC, with_native(boundary=(1, np.exp(2.2j), 1, -1)), "boundary", "exp(2.2i), not 1"),
    (cases.STOUT, with_links(code.antiperiodic), "boundary", "in t is -1"),
    (cases.DSLASH, lambda case: -0.5 * case.out(), "scale", "−1/2"),
    (cases.WILSON, lambda case: case.out() / 0.24, "scale", "1/(2κ)"),
    (cases.XPAY, lambda case: (0.37 + 0.2j) * case.out(), "scale", "0.37+0.2i"),
    (cases.GRID_WILSON, lambda case: case.out().conj(), "conjugated", "conjugate"),
    (cases.WILSON_PC, with_params(kappa=0.7), "parameter", "kappa is 0.7, not 0.12"),
    (cases.CLOVER, with_params(csw=1.25), "parameter", "csw is 1.25, not 1.2"),
    (cases.CAXPBY, lambda case: case.but(a=[0.7, 0.4]).outputs(), "parameter", "a is 0.7+0.4i, not 0.7-0.4i"),
    (cases.STOUT, with_params(n_steps=2), "parameter", "n_steps is 2"),
    (cases.SHAMIR, lambda case: case.out()[::-1], "s-reversed", "reversed"),
    (cases.MOBIUS_PC, with_native(form="schur_right"), "schur-form", "S A⁻¹, not"),
    (cases.DSLASH, lambda case: spoiled(case.out(), Z_FACE), "halo", "z = 0"),
    (SOLVE, with_params(kappa=0.085), "parameter", "kappa is 0.085"),
]


@pytest.mark.parametrize(("number", "row"), list(enumerate(SINGLE_CAUSES)), ids=[row[2] for row in SINGLE_CAUSES])
def test_single_cause(number, row):
    case, wrong, cause, phrase = row
    result = case.check(wrong(case), precision=("double", "single")[number % 2])
    assert ids(result)[0] == cause
    assert phrase in result.causes[0].text
    assert result.causes[0].residual <= result.tolerance


PAIRS = [
    (cases.WILSON, with_links(np.matrix_transpose, dagger=True), {"links-transposed", "dagger"}),
    (cases.DSLASH, lambda case: 0.12 * case.out(parity=1), {"parity", "scale"}),
    (cases.DSLASH, lambda case: even_odd_order(case.out()).conj(), {"site-order", "conjugated"}),
    (cases.WILSON, lambda case: case.but(kappa=0.13).out(dagger=True), {"dagger", "parameter"}),
    (cases.GRID_WILSON, lambda case: case.but(mass=0.4).out(boundary=(1j, 1, 1, -1)), {"parameter", "boundary"}),
    (cases.STOUT, lambda case: 2 * case.but(rho=0.2).out(), {"parameter", "scale"}),
    (cases.DSLASH, lambda case: rounded(case.out(dagger=True), np.float32), {"dagger", "precision"}),
    (cases.DSLASH, lambda case: even_odd_order(in_basis(BASES["ukqcd"])(case)), {"site-order", "gamma-basis"}),
    (
        cases.DSLASH,
        lambda case: np.where(noise(case.out().shape).real > 3, np.inf, -case.out()),
        {"non-finite", "scale"},
    ),
]


@pytest.mark.parametrize(("case", "wrong", "causes"), PAIRS, ids=["+".join(sorted(row[2])) for row in PAIRS])
def test_pair(case, wrong, causes):
    assert set(ids(case.check(wrong(case)))[:2]) == causes


def test_two_parameters_are_fitted_together():
    text = text_of(cases.GRID_MOBIUS.check(cases.GRID_MOBIUS.but(b=1.1, c=1.3).out()))
    assert "b is 1.1, not 1.3" in text
    assert "c is 1.3, not 1.1" in text


def test_causes_that_are_the_same_thing_are_all_listed():
    assert ids(cases.DSLASH.check(cases.DSLASH.out(dagger=True))) == ["dagger", "hop-sign", "convention"]
    assert ids(cases.DSLASH.check(cases.DSLASH.but(t_boundary=1).out())) == ["boundary", "convention", "halo"]


def test_sixteen_bits_need_evidence():
    out = cases.DSLASH.out()
    assert "IEEE half" in cases.DSLASH.check(rounded(out, np.float16), "single").causes[0].text
    assert ids(cases.DSLASH.check(out + 1e-3 * (out != 0) * noise(out.shape), "single")) == ["unexplained"]


@pytest.mark.parametrize(
    ("place", "phrase"),
    [
        ((0, 0, 0, 0, 1, 2), "1 of 192 sites"),
        ((..., 2, slice(None)), "confined to spin 2"),
        ((..., 1, slice(None), slice(None)), "all of them have x = 1"),
    ],
)
def test_unknown_fault_is_located_but_not_explained(place, phrase):
    result = cases.DSLASH.check(spoiled(cases.DSLASH.out(), place))
    assert [(cause.id, cause.residual) for cause in result.causes] == [("unexplained", None)]
    assert phrase in result.causes[0].text


@pytest.mark.parametrize(
    ("spoil", "phrase"),
    [
        (lambda out, psi: 0 * out, "are all zero"),
        (lambda out, psi: np.where(code.coordinates(psi)[3] == 3, 0, out), "are all zero"),
        (lambda out, psi: np.where(code.coordinates(psi)[0] == 2, 7, out), "all hold 7"),
        (lambda out, psi: np.where(code.coordinates(psi)[3] == 3, psi, out), "equal the input psi"),
        (lambda out, psi: out + psi, "added to the input psi"),
    ],
)
def test_unwritten_part_of_a_file(spoil, phrase):
    result = cases.DHOP.check(spoil(cases.DHOP.out(), cases.DHOP.inputs[1]))
    assert ids(result)[0] == "unwritten"
    assert phrase in result.causes[0].text


def test_zeros_beside_wrong_numbers_are_not_merely_unwritten():
    out = spoiled(cases.DHOP.out(), 1)
    out[3] = 0
    assert "unwritten" not in ids(cases.DHOP.check(out))


def test_one_number_is_explained_by_a_named_factor_only():
    plaquette = Setup("grid", "plaquette", "U", {})
    assert ids(plaquette.check(3 * plaquette.out())) == ["scale"]
    assert ids(plaquette.check(1.2345 * plaquette.out())) == ["unexplained"]


def test_error_just_above_the_tolerance_is_not_fitted_away():
    out = cases.WILSON.out()
    got = 1.001 * out + 1e-3 * noise(out.shape)
    tolerance = 0.9 * cases.WILSON.check(got).error
    assert ids(cases.WILSON.check(got, tolerance=tolerance)) == ["unexplained"]


def test_where_names_site_slice_rank_and_face():
    out = cases.XPAY.out()
    got = spoiled(out, (1, 2, slice(0, 2)))
    got[1, 2, 1, 3, 5, 2, 0] += 100
    result = cases.XPAY.check(got, ranks=(1, 1, 2, 2))
    expected = {"site": [5, 3, 1, 2], "s": 1, "spin": 2, "colour": 0, "rank": [0, 0, 0, 1], "faces": ["t=2"]}
    assert {key: result.where[key] for key in expected} == expected
    assert result.where["wrong_ranks"] == [[0, 0, 0, 1]]
    assert np.unravel_index(result.error_map.argmax(), result.error_map.shape) == (2, 1, 3, 5)
    assert "confined to s = 1" in text_of(result)


def without_backward_z_hop_on_the_face(links, psi):
    return (code.coordinates(psi)[2] == 0) * code.one_hop(links, psi, 2, -1)


def test_missing_hop_is_named_with_its_face():
    links, psi = cases.GRID_WILSON.inputs
    result = cases.GRID_WILSON.check(cases.GRID_WILSON.out() + without_backward_z_hop_on_the_face(links, psi) / 2)
    assert ids(result) == ["halo", "term"]
    assert "z = 0" in result.causes[0].text
    assert "the backward z hop is missing where it crosses the boundary" in result.causes[0].text


def test_a_search_ends_when_its_work_is_done_and_says_so(monkeypatch):
    monkeypatch.setattr("refqcd.validation.diagnosis.search._WORK_PER_SITE", 100)
    monkeypatch.setattr("refqcd.validation.diagnosis.accounts.fit_terms", lambda problem: [])
    got, runs, run = spoiled(cases.WILSON.out(), ...), [], Call.run
    monkeypatch.setattr(Call, "run", lambda *arguments: runs.append(1) or run(*arguments))
    result = cases.WILSON.check(got)
    assert len(runs) < 8
    assert "the rarer guesses were left out" in result.causes[0].text
    assert result.where["search_complete"] is False
