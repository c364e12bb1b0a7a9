"""Kernels that build prepared fields, and those that apply them."""

import numpy as np
import pytest

import path_walks as oracle
from path_walks import BOUNDARY, EXTENTS, assert_at_sites, at
from refqcd import FieldError, ParameterError
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.inputs import Lattice, seeded_input
from refqcd.dirac import CloverTerm, PreparedClover, hisq_first_level
from refqcd.lattice import EVEN, ODD, PERIODIC
from refqcd.lattice.kinds import CLOVER_TERM, COLOUR_VECTOR, LINKS, PREPARED_LINKS, SPINOR
from refqcd.validation import check_kernel

U, FAT, LONG, BLOCKS, PSI, CHI = (
    seeded_input(kind, Lattice(EXTENTS), seed)
    for seed, kind in enumerate([LINKS, PREPARED_LINKS, PREPARED_LINKS, CLOVER_TERM, SPINOR, COLOUR_VECTOR])
)
SMALL = {"extents": (4, 2, 2, 4), "precisions": "double"}


def run(kernel, *fields, **params):
    entry = CATALOGUE[kernel]
    return entry.function(*fields, **entry.read(params))


def assert_close(got, want):
    assert np.abs(got - want).max() <= 1e-13 * np.abs(want).max()


def both_chiralities(blocks, site):
    upper, lower = (at(block, site) for block in blocks)
    return np.block([[upper, 0 * upper], [0 * lower, lower]])


def times(matrix, spinor):
    return (matrix @ spinor.ravel()).reshape(4, 3)


def test_seeded_blocks_are_hermitian_and_well_conditioned_and_seeded_links_are_not_unitary():
    assert np.array_equal(BLOCKS, BLOCKS.conj().mT)
    assert 2 < np.linalg.eigvalsh(BLOCKS).min() < np.linalg.eigvalsh(BLOCKS).max() < 8
    singular = np.linalg.svd(FAT, compute_uv=False)
    assert (singular[..., 0] / singular[..., 2]).min() > 1.1
    assert singular.min() > 0.2


def test_the_clover_term_matches_the_walked_paths():
    blocks = run("clover_term", U, mass=-0.2, csw=1.4, csw_temporal=0.8, xi_0=2.5, nu=0.9, scale=0.3)
    for site in oracle.SITES:
        want = oracle.clover_site_term(U, site, 0.8 + 3 * 0.9 / 2.5, 0.0, 1.4 / 2.5, 0.8)
        assert_close(both_chiralities(blocks, site), 0.3 * want)


def test_the_inverses_are_those_of_lapack():
    assert_close(run("clover_term_inverse", BLOCKS), np.linalg.inv(BLOCKS))
    for mu in (0.0, -0.7):
        want = np.linalg.inv(BLOCKS @ BLOCKS + mu**2 * np.eye(6))
        assert_close(run("twisted_clover_term_inverse", BLOCKS, mu=mu), want)


def test_wilson_type_kernels_on_given_fields_match_the_walked_paths():
    def hop(site):
        return oracle.wilson_hop(FAT, PSI, site, [1] * 4, PERIODIC)

    def term(site, spinor):
        return times(both_chiralities(BLOCKS, site), spinor)

    def clover(site):
        return term(site, at(PSI, site)) - 0.2 * hop(site)

    assert_at_sites(run("prepared_wilson_hop", FAT, PSI), hop)
    assert_at_sites(run("prepared_wilson", FAT, PSI, mass=0.3), lambda site: 4.3 * at(PSI, site) - hop(site) / 2)
    assert_at_sites(run("apply_clover_term", BLOCKS, PSI), lambda site: term(site, at(PSI, site)))
    assert_at_sites(run("prepared_clover_hop", FAT, BLOCKS, PSI), lambda site: term(site, hop(site)))
    assert_at_sites(run("prepared_clover", FAT, BLOCKS, PSI, kappa=0.2), clover)
    assert_at_sites(
        run("prepared_twisted_clover", FAT, BLOCKS, PSI, kappa=0.2, mu=0.3),
        lambda site: clover(site) + 0.3j * oracle.GAMMA_5 @ at(PSI, site),
    )


def test_staggered_hops_on_given_links_match_rolled_arrays():
    def hop(links, n):
        return sum(
            np.einsum("...ab,...sb->...sa", links[mu], np.roll(CHI, -n, 3 - mu))
            - np.roll(np.einsum("...ba,...sb->...sa", links[mu].conj(), CHI), n, 3 - mu)
            for mu in range(4)
        )

    assert_close(run("prepared_staggered_hop", FAT, CHI), hop(FAT, 1))
    assert_close(run("prepared_staggered", FAT, CHI, mass=0.3), 0.3 * CHI + hop(FAT, 1) / 2)
    assert_close(run("improved_staggered_hop", FAT, LONG, CHI), hop(FAT, 1) + hop(LONG, 3))
    assert_close(run("improved_staggered", FAT, LONG, CHI, mass=0.3), 0.3 * CHI + (hop(FAT, 1) + hop(LONG, 3)) / 2)


def test_the_asqtad_hop_matches_the_walked_paths():
    weights = 5 / 8, -1 / 24, 1 / 16, 1 / 64, 1 / 384, -1 / 16
    assert_at_sites(
        run("asqtad_hop", U, CHI, boundary=BOUNDARY),
        lambda site: oracle.staggered_hop(U, CHI, site, weights, "milc", BOUNDARY),
    )


def test_building_and_applying_give_the_kernels_that_start_from_the_configuration():
    anisotropy, term = {"xi_0": 2.5, "nu": 0.9}, {"mass": 0.1, "csw": 1.2}
    form = {"mu": 0.3, "form": "schur_left", "parity": ODD, "dagger": True}
    fields = run("wilson_links", U, boundary=BOUNDARY, **anisotropy), run("clover_term", U, **term, **anisotropy)
    assert_close(
        run("prepared_twisted_clover", *fields, PSI, **form),
        run("twisted_clover", U, PSI, boundary=BOUNDARY, **term, **anisotropy, **form),
    )
    inverse = run("clover_term_inverse", run("clover_term", U, **term))
    assert_close(
        run("prepared_clover_hop", U, inverse, PSI, parity=EVEN), run("clover_hop", U, PSI, parity=EVEN, **term)
    )
    assert_at_sites(
        run("prepared_staggered_hop", run("staggered_links", U, phases="chroma", boundary=BOUNDARY), CHI),
        lambda site: oracle.staggered_hop(U, CHI, site, (1, 0, 0, 0, 0, 0), "chroma", BOUNDARY),
    )


def test_hisq_projected_onto_su3_matches_the_walked_paths():
    left, _, right = np.linalg.svd(hisq_first_level(U)[0])
    w = left @ right / np.linalg.det(left @ right)[..., None, None] ** (1 / 3)
    weights = 1, -1 / 24, 1 / 16, 1 / 64, 1 / 384, -1 / 8
    hop = run("hisq_hop", U, CHI, projection="su3", boundary=BOUNDARY)
    assert_at_sites(hop, lambda site: oracle.staggered_hop(w, CHI, site, weights, "milc", BOUNDARY))
    assert_close(run("hisq", U, CHI, mass=0.0, projection="su3", boundary=BOUNDARY), hop / 2)
    assert np.abs(hop - run("hisq_hop", U, CHI, boundary=BOUNDARY)).max() > 1e-3


def test_a_kernel_that_rebuilds_the_third_row_of_fat_links_fails():
    def right(fat, long, psi):
        return run("improved_staggered_hop", fat, long, psi)

    def wrong(fat, long, psi):
        third = np.cross(fat[..., 0, :], fat[..., 1, :]).conj()
        return right(np.concatenate([fat[..., :2, :], third[..., None, :]], axis=-2), long, psi)

    assert check_kernel(right, "improved_staggered_hop", variants="improved_staggered_hop", **SMALL)
    assert not check_kernel(wrong, "improved_staggered_hop", variants="improved_staggered_hop", **SMALL)


@pytest.mark.parametrize("fault", [np.conj, np.tril, lambda blocks: blocks[::-1]], ids=["conj", "triangle", "swapped"])
def test_a_kernel_that_misreads_the_clover_term_fails(fault):
    def right(clover, psi):
        halves = psi.reshape(*psi.shape[:4], 2, 6)
        return np.einsum("c...ij,...cj->...ci", clover, halves).reshape(psi.shape)

    options = {"variants": "apply_clover_term", **SMALL}
    assert check_kernel(right, "apply_clover_term", **options)
    assert not check_kernel(lambda clover, psi: right(fault(clover), psi), "apply_clover_term", **options)


def test_unsuitable_blocks_are_refused():
    with pytest.raises(FieldError, match="a clover term has the axes"):
        CloverTerm.of(U)
    with pytest.raises(FieldError, match="the clover term has the extents"):
        PreparedClover(U, BLOCKS[:, :2])
    with pytest.raises(ParameterError, match="singular"):
        CloverTerm.of(1e6 * np.ones_like(BLOCKS)).inverse_blocks()


@pytest.mark.parametrize(("params", "seen"), [({}, None), ({"projection": "su3"}, "su3")])
def test_a_function_that_takes_any_keyword_gets_the_projection_only_if_it_is_not_the_usual_one(params, seen):
    def first_level(links, **given):
        assert given.get("projection") == seen
        return run("hisq_level1", links, **given)

    assert check_kernel(first_level, "hisq_level1", variants="hisq_level1", params=params, **SMALL)
