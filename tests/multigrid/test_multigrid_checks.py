"""Someone's multigrid kernels, written here as a lattice code would: right ones pass, and faults are named."""

import json

import numpy as np
import pytest

from refqcd import ParameterError
from refqcd.algebra import GAMMA
from refqcd.dirac import Wilson
from refqcd.gauge import random_links
from refqcd.lattice import random_spinor
from refqcd.multigrid import CoarseOperator, Prolongation, block_orthonormalise, coarse_links
from refqcd.solvers import solve
from refqcd.validation import CaseFolderError, check_folder, check_kernel, evaluate, export
from refqcd.validation.folders.gold import packaged_gold

SMALL, BLOCK = (4, 4, 6, 4), (2, 1, 1, 2)
STEPS = [(mu, step) for step in (1, -1) for mu in range(4)]


def result_of(function, kernel, variant="", **options):
    params = {"block": BLOCK} if "operator" not in kernel else {}
    options = {"extents": SMALL, "precisions": "double", "params": params | options.pop("params", {}), **options}
    (result,) = check_kernel(function, kernel, variants=kernel + variant, **options).results
    return result


def assert_named(result, cause, words):
    assert result.status == "fail"
    assert (result.causes[0].id, words in result.causes[0].text) == (cause, True), result.causes


def sites_of_blocks(field):
    for site in np.ndindex(field.shape[-6:-2]):
        yield site, tuple(np.floor_divide(site, BLOCK[::-1]))


def restriction(basis, psi, conjugate=np.conj, halves=(0, 1)):
    out = np.zeros((*psi.shape[:-6], *np.floor_divide(psi.shape[-6:-2], BLOCK[::-1]), 2, len(basis)), complex)
    for site, block in sites_of_blocks(psi):
        for h, half in enumerate(halves):
            spins = np.s_[2 * half : 2 * half + 2]
            own, field = conjugate(basis[:, *site, spins]), psi[..., *site, spins, :]
            out[..., *block, h, :] += np.einsum("ksc,...sc->...k", own, field)
    return out


def prolongation(basis, psi):
    out = np.zeros(basis.shape[1:], complex)
    for site, block in sites_of_blocks(out):
        out[site] = np.einsum("ksc,sk->sc", basis[:, *site], np.repeat(psi[block], 2, axis=0))
    return out


def hop(stencil, psi):
    flat = psi.reshape(*psi.shape[:-2], -1, 1)
    return sum(stencil[d] @ np.roll(flat, -step, -3 - mu) for d, (mu, step) in enumerate(STEPS)).reshape(psi.shape)


def on_site(matrices, psi):
    return (matrices @ psi.reshape(*psi.shape[:-2], -1, 1)).reshape(psi.shape)


def coarse_matrix(stencil, psi):
    return on_site(stencil[8], psi) + hop(stencil, psi)


def test_plain_kernels_pass_also_with_several_right_hand_sides():
    assert result_of(lambda basis, psi: restriction(basis, psi), "restrict", rhs=3)
    assert result_of(prolongation, "prolong")
    assert result_of(prolongation, "prolong", colours=4)
    assert result_of(coarse_matrix, "coarse_operator", rhs=2, params={"vectors": 5})


@pytest.mark.parametrize(
    ("fault", "cause", "words"),
    [
        ({"conjugate": np.asarray}, "conjugated", "vectors of basis are read conjugated"),
        ({"halves": (1, 0)}, "gamma-basis", "chiralities of the coarse output are exchanged"),
    ],
)
def test_a_wrong_restriction_is_named(fault, cause, words):
    assert_named(result_of(lambda basis, psi: restriction(basis, psi, **fault), "restrict"), cause, words)


def test_a_residual_that_takes_the_first_right_hand_side_for_all_is_named():
    result = result_of(lambda basis, psi: restriction(basis, psi[[0, 0]]), "restrict", rhs=2)
    assert_named(result, "term", "result 1 holds the right result 0")


def orthonormalised(near_null, decompose, halves=2):
    """Return the first factor of a decomposition of each block's matrix."""
    out = np.empty_like(near_null)
    for corner in np.ndindex(*np.floor_divide(near_null.shape[1:5], BLOCK[::-1]), halves):
        part = np.s_[:, *(slice(n * i, n * i + n) for i, n in zip(corner, (*BLOCK[::-1], 4 // halves), strict=True))]
        out[part] = decompose(near_null[part].reshape(len(out), -1).T).T.reshape(out[part].shape)
    return out


def test_any_orthonormal_basis_of_the_same_space_passes():
    assert result_of(lambda v: orthonormalised(v, lambda a: np.linalg.svd(a, False)[0]), "block_orthonormalise")


@pytest.mark.parametrize(
    ("decompose", "halves", "words"),
    [
        (lambda a: a / np.linalg.norm(a, axis=0), 2, "are not orthogonal"),
        (lambda a: np.linalg.qr(a)[0] * [1, 1, 2], 2, "vector 2 in chirality"),
        (lambda a: np.linalg.qr(a[::-1])[0], 2, "not in the span"),
        (lambda a: np.linalg.qr(a)[0], 1, "right for chiral = False"),
    ],
    ids=["only normalised", "last not normalised", "other space", "no doubling"],
)
def test_a_wrong_basis_is_named(decompose, halves, words):
    result = result_of(lambda v: orthonormalised(v, decompose, halves), "block_orthonormalise")
    assert result.status == "fail"
    assert words in result.causes[0].text, result.causes


def test_ill_conditioned_blocks_excuse_no_wrong_basis_in_half_precision(verdicts_only):
    """Three vectors on three components are nearly dependent on some blocks."""

    def too_long(near_null):
        return 1.05 * block_orthonormalise(near_null, (1, 1, 2, 1), chirality="parity")

    options = {"params": {"fine": "staggered", "block": (1, 1, 2, 1)}, "precisions": "half"}
    assert result_of(too_long, "block_orthonormalise", **options).status == "fail"
    assert result_of(lambda v: too_long(v) / 1.05, "block_orthonormalise", **options).status == "pass"


def changed(stencil, places, matrices):
    stencil = stencil.copy()
    stencil[places] = matrices
    return stencil


def behind(stencil):
    return np.stack([np.roll(stencil[mu], 1, -3 - mu) for mu in range(4)])


SIGNS = np.outer(*[np.repeat([1, -1], 3)] * 2)
LINK_FAULTS = {
    "the −z hop is transposed": lambda y: changed(y, 6, y[6].mT),
    "the +t hop and the −t hop are missing": lambda y: changed(y, [3, 7], 0),
    "all hops are multiplied by -0.5": lambda y: changed(y, np.s_[:8], -0.5 * y[:8]),
    "the +y hop is read on the site at the other end": lambda y: changed(y, 1, np.roll(y[1], -1, -4)),
    "all backward hops are taken from the opposite hop's adjoint, as if M were Hermitian": lambda y: changed(
        y, np.s_[4:8], behind(y).conj().mT
    ),
}


@pytest.mark.parametrize("words", LINK_FAULTS)
def test_a_coarse_operator_that_takes_a_wrong_link_is_named(words):
    result = result_of(lambda stencil, psi: coarse_matrix(LINK_FAULTS[words](stencil), psi), "coarse_operator")
    assert_named(result, "term", words)


def test_a_code_that_stores_only_forward_links_passes_on_symmetric_ones():
    def from_forward(stencil, psi):
        return coarse_matrix(changed(stencil, np.s_[4:8], SIGNS * behind(stencil).conj().mT), psi)

    assert result_of(from_forward, "coarse_operator", params={"symmetric": True})
    assert_named(result_of(from_forward, "coarse_operator"), "term", "as if M were γ5-Hermitian")


def wilson_stencil(links, basis, operator=lambda dirac: dirac):
    return coarse_links(operator(Wilson(links, 0.1, boundary=(1, 1, 1, -1))), Prolongation(basis, BLOCK))


WILSON = {"params": {"mass": 0.1, "mu": 0.0, "csw": 0.0, "boundary": (1, 1, 1, -1)}, "extents": (4, 4, 4, 4)}


def test_links_that_join_the_two_ways_to_one_neighbour_are_named():
    def joined(links, basis):
        stencil = wilson_stencil(links, basis)
        return changed(stencil, [0, 4], [stencil[0] + stencil[4], 0 * stencil[4]])

    result = result_of(joined, "twisted_clover_coarse_links", **WILSON)
    assert_named(result, "term", "the −x hop is moved to the opposite direction")


def test_a_site_term_without_the_hops_inside_the_block_is_located():
    def without(links, basis):
        return changed(wilson_stencil(links, basis), 8, wilson_stencil(links, basis, Wilson.diagonal)[8])

    result = result_of(without, "twisted_clover_coarse_links", **WILSON)
    assert result.status == "fail"
    assert "confined to link 8 (the site term)" in " ".join(result.observations)


@pytest.mark.parametrize(
    ("source", "sign", "words"),
    [
        (lambda b: b, -1, None),
        (lambda b: b, 1, "even ones are reconstructed as A⁻¹ b_even + A⁻¹ K x_odd"),
        (lambda b: b[..., [1, 0, 3, 2], :, :], -1, "even ones are reconstructed as A⁻¹ b_odd − A⁻¹ K x_odd"),
    ],
    ids=["right", "sign", "source of the other parity"],
)
def test_a_wrong_reconstruction_after_a_solve_on_the_odd_sites_is_named(source, sign, words):
    def solver(stencil, psi):
        odd = np.indices(psi.shape[:4]).sum(axis=0)[..., None, None] % 2 == 1
        x = odd * solve(CoarseOperator(stencil), psi).x
        return np.where(odd, x, on_site(np.linalg.inv(stencil[8]), source(psi) + sign * hop(stencil, x)))

    result = result_of(solver, "coarse_operator_solve")
    if words:
        assert_named(result, "term", words)
    else:
        assert result.status == "pass"


def test_grids_case_on_a_lattice_whose_fine_neighbours_coincide(tmp_path):
    """With the extents 2 and 1, the forward link must still hold the forward hop alone."""
    extents, block, phases = (2, 3, 1, 4), (1, 3, 1, 2), [[0, 1], [1, 0], [-1, 0], [0.6, 0.8]]
    fields = random_links(extents, seed=1), random_spinor(extents, seed=2, ls=3), random_spinor(extents, seed=3)
    case = json.loads((packaged_gold() / "grid/manifest.json").read_text())["cases"]["wilson_coarse_operator"]
    case["params"] |= {"block_xyzt": block, "vectors": 2, "boundary_phases": phases}
    for name, field in zip(case["inputs"], fields, strict=True):
        np.save(tmp_path / f"{name}.npy", field)
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 1, "convention": "grid", "cases": {"own": case}}))
    evaluate(tmp_path, tmp_path)
    got, p = np.load(tmp_path / "own.npz"), Prolongation(block_orthonormalise(fields[1][:2], block), block)
    assert got["applied"].shape == got["restricted"].shape == (2, 1, 1, 2, 4)
    for mu, phase in ((0, 1j), (2, -1)):
        last = (np.indices(extents[::-1])[3 - mu] == extents[mu] - 1)[..., None, None]
        link, ahead = np.where(last, phase, 1) * fields[0][mu], np.roll(p.columns, -1, -3 - mu)
        forward = p.dagger(-0.5 * (np.eye(4) - GAMMA[mu]) @ ahead @ link.mT).reshape(4, 2, 1, 1, 2, 4)
        np.testing.assert_allclose(got["stencil"][mu], np.moveaxis(forward, 0, -1), rtol=0, atol=1e-14)
    assert check_folder(tmp_path).passed


def test_a_block_that_does_not_divide_the_lattice_is_refused(tmp_path):
    with pytest.raises((ParameterError, CaseFolderError), match="does not divide the lattice"):
        export("prolong", tmp_path, params={"block": (4, 2, 2, 2)}, extents=(6, 4, 4, 4))


def test_own_fields_on_both_lattices_are_exported_for_several_ranks(tmp_path):
    inputs = {"basis": random_spinor(SMALL, seed=1, ls=3), "psi": random_spinor((2, 4, 6, 2), seed=2, spins=2, ls=2)}
    options = {"convention": "quda", "override": {"ranks": (1, 2, 1, 1)}, "params": {"block": BLOCK}}
    export("prolong", tmp_path, inputs=inputs, **options)
    evaluate(tmp_path, tmp_path)
    assert check_folder(tmp_path).passed
