"""Prepared hops keep two rows of SU(3) links, and all rows of any others. No result shows which."""

import dataclasses
import math

import numpy as np
import pytest

import refqcd
from refqcd.dirac import Clover, Mobius, WilsonHop
from refqcd.gauge import random_links
from refqcd.lattice import ANTIPERIODIC_TIME, EVEN, ODD, TimeBoundary, take_parity
from refqcd.lattice.fields import random_spinor, with_precision
from refqcd_backends import ParameterError, registry, to_numpy
from refqcd_backends.differentiation import Tape

EXTENTS = (4, 2, 2, 6)
LINKS = random_links(EXTENTS, seed=0, roughness=0.6)
PSI = random_spinor(EXTENTS, seed=1)
HALF = take_parity(PSI, ODD)
HALF5 = take_parity(random_spinor(EXTENTS, seed=2, ls=6), ODD)
TWISTED = (0.6 + 0.8j, 0, -2j, -1)


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(registry, "_SMALLEST_SPECIALISED", 0)


@pytest.fixture(params=["numpy-fused", "cupy-fused"])
def fused(request, any_size, monkeypatch):
    """A backend that compresses for any number of slices."""
    if request.param not in refqcd.available_backends():
        pytest.skip(f"{request.param} cannot run here")
    backend = dataclasses.replace(registry.BACKENDS[request.param], recomputes_up_to=math.inf)
    monkeypatch.setitem(registry.BACKENDS, backend.name, backend)
    return backend


def rows_kept(hop, psi, parity=EVEN):
    return hop.onto().links.stored(parity, psi).links.shape[-2]


def compare(backend, build, psi, links=LINKS, parity=EVEN):
    """Check the operator that `build` returns with its hop against NumPy's, and return the number of rows kept."""
    want = build(links)[0](psi)
    with refqcd.use_backend(backend):
        operator, hop = build(backend.asarray(links))
        psi = backend.asarray(psi)
        got, rows = to_numpy(operator(psi)), rows_kept(hop, psi, parity)
    assert got.dtype == want.dtype
    np.testing.assert_allclose(got, want, rtol=0, atol=20 * np.finfo(want.dtype).eps * np.nanmax(abs(want)))
    return rows


def plain(parity=EVEN, dagger=False, **options):
    def build(links):
        hop = WilsonHop(links, **options)
        return hop.onto(parity, dagger=dagger), hop

    return build


def test_periodic_links(fused):
    assert compare(fused, plain(), HALF) == 2


def test_complex_and_vanishing_phases(fused):
    assert compare(fused, plain(None, dagger=True, boundary=TWISTED), PSI, parity=None) == 2


def test_anisotropy_and_open_boundaries_with_the_site_term_in_the_same_pass(fused):
    def build(links):
        clover = Clover(links, 0.1, 1.2, xi_0=2.5, nu=0.9, boundary=(1, -1, 1, 1), time_boundary=TimeBoundary("open"))
        return clover.diagonal(EVEN) @ clover.hop.onto(EVEN), clover.hop

    assert compare(fused, build, HALF) == 2


def test_anisotropy_alone(fused):
    def build(links):
        clover = Clover(links, 0.1, 0.0, xi_0=2.5, boundary=ANTIPERIODIC_TIME)
        return clover.diagonal(EVEN) @ clover.hop.onto(EVEN), clover.hop

    assert compare(fused, build, HALF) == 2


def test_domain_walls_in_single_precision(fused):
    def build(links):
        mobius = Mobius(links, 0.1, 1.8, ls=6, b=1.5, c=0.5, boundary=ANTIPERIODIC_TIME)
        return mobius.diagonal_inverse(EVEN) @ mobius.hop.onto(EVEN), mobius.hop

    assert compare(fused, build, with_precision(HALF5, "single")) == 2


def with_one_link(change):
    links = LINKS.copy()
    links[2, 5, 1, 0, 3] = change(links[2, 5, 1, 0, 3])
    return links


NOT_SU3 = {
    "third row": with_one_link(lambda u: u + np.diag([0, 0, 1e-13])),
    "U(3)": with_one_link(lambda u: u * np.exp(1e-13j)),
    "only a cross product": with_one_link(lambda u: np.diag([2, 1, 2]) @ u),
    "NaN": with_one_link(lambda u: u + np.diag([0, 0, np.nan])),
    "tiny": 1e-20 * LINKS,
    "rounded": LINKS.astype(np.complex64).astype(complex),
    "single": LINKS.astype(np.complex64),
}


@pytest.mark.parametrize("name", NOT_SU3)
def test_other_links_keep_all_rows(fused, name):
    with refqcd.use_backend(fused):
        assert rows_kept(WilsonHop(fused.asarray(NOT_SU3[name])), fused.asarray(HALF)) == 3


def test_each_precision_has_its_own_rounding(fused):
    with refqcd.use_backend(fused):
        hop, psi = WilsonHop(fused.asarray(NOT_SU3["rounded"])), fused.asarray(HALF)
        assert [rows_kept(hop, with_precision(psi, p)) for p in ("single", "double")] == [2, 3]


def test_weights_that_are_wrong_or_out_of_range_keep_all_rows(fused):
    with refqcd.use_backend(fused):
        links, psi = fused.asarray(LINKS), fused.asarray(HALF)
        for weights in [(2, 1, 1, 1), (1, 1, 1, -1), (1, 0, 1, 1), (1, 1, np.nan, 1)]:
            assert rows_kept(WilsonHop(links, held_weights=weights), psi) == 3
        assert rows_kept(WilsonHop(links, boundary=(1, 1, 1, 1e-30)), with_precision(psi, "single")) == 3
    with pytest.raises(ParameterError, match="held_weights"):
        WilsonHop(LINKS, held_weights=(1, 1, 1))


def test_other_groups_and_the_tape_keep_all_rows(fused):
    with refqcd.use_backend(fused):
        psi = fused.asarray(HALF)
        rotations = fused.asarray(np.broadcast_to(np.eye(3), LINKS.shape).copy())
        assert rows_kept(WilsonHop(rotations), psi) == 3
        assert rows_kept(WilsonHop(Tape(fused.asarray(LINKS)).field), psi) == 3
        assert rows_kept(WilsonHop(fused.asarray(LINKS)), Tape(psi).field) == 3
        su4 = fused.asarray(np.broadcast_to(np.eye(4) + 0j, (*LINKS.shape[:-2], 4, 4)).copy())
        assert rows_kept(WilsonHop(su4), fused.asarray(random_spinor((2, 2, 2, 6), seed=0, colours=4))) == 4


def test_each_backend_compresses_only_where_it_pays(backend, any_size):
    hop = WilsonHop(backend.asarray(LINKS))
    want = [2, 3] if backend.name in ("numpy-fused", "cupy-fused") else [3, 3]
    assert [rows_kept(hop, backend.asarray(psi)) for psi in (HALF, HALF5)] == want


def test_small_lattices_are_not_compressed():
    with refqcd.use_backend("numpy-fused") as backend:
        assert rows_kept(WilsonHop(backend.asarray(LINKS)), backend.asarray(HALF)) == 3


def test_lazy_links_are_not_computed(any_size):
    with refqcd.use_backend("dask-fused") as backend:
        links = backend.generate(lambda _: pytest.fail("the links were computed"), LINKS.shape, complex, lanes="x")
        assert WilsonHop(links, boundary=TWISTED).onto(EVEN)(backend.asarray(HALF)).shape == HALF.shape
