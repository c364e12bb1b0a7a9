"""Staggered operators and their links."""

import numpy as np
import pytest

import path_walks as oracle
import refqcd
from path_walks import BOUNDARY, EXTENTS, assert_at_sites, at
from refqcd.catalogue import CATALOGUE
from refqcd.conventions.quda.fermions import KERNELS
from refqcd.conventions.translation import call_adapter
from refqcd.dirac import Asqtad, Hisq, Staggered, StaggeredHop, hisq_first_level, hisq_links, with_staggered_phases
from refqcd.gauge import random_links, unit_links
from refqcd.lattice import EVEN, ODD, embed_parity, random_spinor, take_parity

LINKS, PSI = random_links(EXTENTS, seed=1, roughness=0.6), random_spinor(EXTENTS, seed=2, spins=1)
MASS = 0.2


def assert_walked(dirac, links, weights, phases):
    assert_at_sites(
        dirac(PSI),
        lambda site: MASS * at(PSI, site) + oracle.staggered_hop(links, PSI, site, weights, phases, BOUNDARY) / 2,
    )


def quda(kernel, *inputs, **given):
    translation = call_adapter(KERNELS[kernel], [field.shape for field in inputs], {"t_boundary": -1, **given})
    entry = CATALOGUE[translation.kernel]
    return entry.function(*inputs, **entry.read(translation.params))


@pytest.mark.parametrize("phases", ["milc", "chroma"])
def test_naive_and_asqtad_match_the_walked_paths(phases):
    u0 = 0.85
    weights = 5 / 8, -1 / (24 * u0**2), 1 / (16 * u0**2), 1 / (64 * u0**4), 1 / (384 * u0**6), -1 / (16 * u0**4)
    assert_walked(Asqtad(LINKS, MASS, u0=u0, phases=phases, boundary=BOUNDARY), LINKS, weights, phases)
    assert_walked(Staggered(LINKS, MASS, phases=phases, boundary=BOUNDARY), LINKS, (1, 0, 0, 0, 0, 0), phases)


def test_hisq_with_a_naik_correction_matches_the_walked_paths():
    epsilon = -0.3
    left, _, right = np.linalg.svd(hisq_first_level(LINKS)[0])
    weights = 1 + epsilon / 8, -(1 + epsilon) / 24, 1 / 16, 1 / 64, 1 / 384, -1 / 8
    assert_walked(Hisq(LINKS, MASS, naik_epsilon=epsilon, boundary=BOUNDARY), left @ right, weights, "milc")


def test_quda_coefficients_are_the_weights_of_paths_of_signed_links():
    first, second = [0.3, 0.0, -0.07, 0.02, -0.004, -0.03], [0.9, -0.05, -0.08, 0.01, 0.003, -0.1]
    given = {"coeff_level1": first, "coeff_level2": second}
    level1, level2 = quda("hisq_level1", LINKS, **given), quda("hisq_links", LINKS, **given)
    signed = with_staggered_phases(LINKS, boundary=(1, 1, 1, -1))

    def walked(links, mu, weights):
        return lambda site: sum(w * oracle.walk(links, site, p)[0] for w, p in oracle.improved_paths(mu + 1, *weights))

    for mu in range(4):
        assert_at_sites(level1["v"][mu], walked(signed, mu, first))
        assert_at_sites(level2["fat"][mu] + level2["long"][mu], walked(level1["w"], mu, second))


@pytest.mark.parametrize("mass", [0.0, -0.3])
@pytest.mark.parametrize(("matpc", "parity"), [("even_even", EVEN), ("odd_odd_asymmetric", ODD)])
def test_quda_preconditioned_operator_exists_for_any_mass(mass, matpc, parity):
    hop = Staggered(LINKS, mass, boundary=(1, 1, 1, -1)).hop.onto()
    half = embed_parity(take_parity(PSI, parity), parity)
    got = quda("mat", LINKS, PSI, action="staggered", mass=mass, matpc=matpc)
    np.testing.assert_allclose(got, 4 * mass**2 * half - hop(hop(half)), atol=1e-13)


@pytest.mark.parametrize("name", ["numpy-fused", "dask"])
def test_third_neighbours_wrap_around_a_short_lattice_and_thin_chunks(name):
    extents = (2, 4, 2, 4)
    fat, long = (random_links(extents, seed=seed) for seed in (3, 4))
    psi = random_spinor(extents, seed=5, spins=1, ls=2)
    want = take_parity(StaggeredHop(fat, long).onto()(psi), EVEN)
    with refqcd.use_backend(name, chunks=(None, 2, None, (1, 3))) as backend:
        hop = StaggeredHop(backend.asarray(fat), backend.asarray(long))
        got = refqcd.to_numpy(hop.onto(EVEN)(take_parity(backend.asarray(psi), ODD)))
    np.testing.assert_allclose(got, want, atol=1e-13)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Staggered(unit_links((4, 3, 2, 2)), MASS), "even extents"),
        (lambda: Staggered(LINKS, MASS, phases="cps"), "milc, grid, chroma"),
        (lambda: Staggered(LINKS, MASS)(random_spinor(EXTENTS, seed=1)), "x, 1, 3"),
        (lambda: Staggered(LINKS, 0.0).schur(EVEN), "no inverse"),
        (lambda: Asqtad(LINKS, MASS, u0=0.0), "u0 must be positive"),
        (lambda: hisq_links(LINKS, second_level=[1, 2]), "six numbers"),
        (lambda: StaggeredHop(LINKS, LINKS[:, :4]), "long links"),
    ],
)
def test_mistakes_are_named(build, cause):
    with pytest.raises(refqcd.RefqcdError, match=cause):
        build()
