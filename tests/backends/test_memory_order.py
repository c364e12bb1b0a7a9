"""A field's memory order is declared when it is made, whatever its internal axes, and results inherit it."""

import numpy as np
import pytest

import refqcd
from refqcd.algebra import axpy
from refqcd.dirac import Mobius, WilsonHop
from refqcd.gauge import field_strength, random_links, stout
from refqcd.lattice import EVEN, kernel, random_spinor, shift, stack_over, take_parity

EXTENTS = (4, 2, 2, 2)


def lanes(field):
    return {0: "leading", 4: "x"}[field.strides.index(field.itemsize)]


@pytest.fixture
def fused():
    with refqcd.use_backend("numpy-fused") as backend:
        yield backend


@pytest.mark.parametrize("ls", [2, 4, 8])
def test_five_dimensional_su4_spinors_have_their_lanes_along_s(fused, ls):
    psi = random_spinor(EXTENTS, seed=0, ls=ls, colours=4, backend=fused)
    links = fused.asarray(random_spinor(EXTENTS, seed=1, ls=4, colours=4), lanes="x")
    assert [lanes(psi), lanes(take_parity(psi, EVEN)), lanes(WilsonHop(links).onto()(psi))] == ["leading"] * 3


@pytest.mark.parametrize("declared", ["x", None])
def test_two_row_links_have_their_lanes_along_x(fused, declared):
    rows = fused.asarray(random_links(EXTENTS, seed=0)[..., :2, :], lanes=declared)
    moved = kernel(lambda u: stack_over([(0,), (1,), (2,), (3,)], lambda mu: shift(u[mu, ...], mu)))(rows)
    assert [lanes(rows), lanes(moved)] == ["x", "x"]


def test_fields_made_of_links_keep_their_order(fused):
    links = random_links(EXTENTS, seed=0, backend=fused)
    strength = field_strength(links, traceless=True)
    assert {lanes(field) for field in (stout(links, 0.1), strength, axpy(2.0, strength, strength))} == {"x"}
    assert fused.asarray(strength) is strength


@pytest.mark.parametrize("declared", ["x", "leading"])
def test_the_order_changes_no_result(fused, declared):
    links, psi = random_links(EXTENTS, seed=0), random_spinor(EXTENTS, seed=1, ls=6)

    def work(links, psi, other):
        return axpy(0.5, Mobius(links, 0.1, 1.8, ls=6, b=1.5, c=0.5)(psi), other), stout(links, 0.1)

    got = work(fused.asarray(links, lanes=declared), fused.asarray(psi, lanes=declared), fused.asarray(psi, lanes="x"))
    assert lanes(got[0]) == declared
    with refqcd.use_backend("numpy"):
        for mine, eager in zip(got, work(links, psi, psi), strict=True):
            np.testing.assert_allclose(mine, eager, rtol=0, atol=1e-13)


def test_a_chunk_in_the_other_order_keeps_its_halo():
    psi = random_spinor(EXTENTS, seed=0, ls=3)
    with refqcd.use_backend("dask-fused", chunks=(None, None, 1, 1)) as backend:
        fields = [backend.asarray(psi, lanes=declared) for declared in ("x", "leading")]
        got = kernel(lambda a, b: shift(a, 3) + b)(*fields)
    assert np.array_equal(got.compute(), np.roll(psi, -1, axis=1) + psi)


def test_an_unknown_order_is_refused(fused):
    with pytest.raises(refqcd.ParameterError, match="lanes is 'x', 'leading' or None"):
        fused.asarray(random_links(EXTENTS, seed=0), lanes="t")
