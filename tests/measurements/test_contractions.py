"""Contractions and sources, against formulas written out and against gold."""

import itertools

import numpy as np
import pytest

import refqcd
from refqcd import FieldError, ParameterError
from refqcd.algebra import GAMMA, GAMMA5
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.entry import Call
from refqcd.catalogue.groups import for_group
from refqcd.catalogue.inputs import Lattice
from refqcd.catalogue.roles import Role
from refqcd.catalogue.variants import variants_to_validate
from refqcd.dirac import Mobius, Wilson
from refqcd.gauge import random_links
from refqcd.lattice import random_spinor, shift
from refqcd.lattice.groups import Group
from refqcd.measurements import (
    SIXTEEN,
    Propagator,
    bilinears,
    conserved_currents,
    gamma_structure,
    meson_contraction,
    meson_correlator,
    meson_correlators,
    momentum_source,
    noise_source,
    nucleon_correlator,
    point_source,
    propagator,
    sequential_source,
    staggered_mesons,
    wall_source,
)
from refqcd.validation import compare
from refqcd.validation.folders.gold import packaged_gold

EXTENTS = (4, 2, 6, 2)
T, Z, Y, X = np.indices(EXTENTS[::-1])
MOMENTUM = (1, 1, -2)
WAVE = np.exp(2j * np.pi * (X / 4 + Y / 2 - 2 * Z / 6))
TINY = (2, 2, 2, 4)
LINKS = random_links(TINY, seed=0, roughness=0.5)


def two_propagators(colours=3, spins=4):
    return [random_spinor(EXTENTS, seed=seed, ls=spins * colours, spins=spins, colours=colours) for seed in (1, 2)]


def assert_close(got, want):
    np.testing.assert_allclose(refqcd.to_numpy(got), want, rtol=0, atol=1e-13 * np.abs(want).max())


@pytest.mark.parametrize("colours", [2, 5])
def test_a_meson_is_its_trace_for_any_number_of_colours(colours):
    quark, antiquark = two_propagators(colours)
    sink, source = np.random.default_rng(0).normal(size=(2, 4, 4, 2)).view(complex)[..., 0]
    s, other = (own.reshape(4, colours, *own.shape[1:]) for own in (quark, antiquark))
    back = np.einsum("ij,jbtzyxka,kl->tzyxibla", GAMMA5, other.conj(), GAMMA5, optimize=True)
    want = np.einsum("tzyx,tzyxibla,lm,kbtzyxma,ki->t", WAVE.conj(), back, sink, s, source, optimize=True)
    assert_close(meson_contraction(quark, antiquark, [(sink, source)], [MOMENTUM])[0, 0], want)


def test_qudas_channels_confirm_the_meson_correlator():
    """Its four columns are those of one colour. (q̄Γq)† differs from its matrix at the source by a sign."""
    antiquark, quark = np.zeros((2, 4, 3, 4, 4, 4, 6, 4, 3), complex)
    antiquark[:, 1], quark[:, 1] = (np.load(packaged_gold() / "inputs" / f"{name}.npy") for name in ("psi5", "chi5"))
    antiquark, quark = (own.reshape(12, *own.shape[2:]) for own in (antiquark, quark))
    gold = np.load(packaged_gold() / "quda" / "contract_ft_t.npz")["out"][0]
    channels = {"gx": (0, -1), "gt": (3, 1), "g5gy": (5, -1), "g5gt": (7, 1), "1": (8, -1), "g5": (9, 1)}
    for gamma, (channel, sign) in (channels | {"gxgy": (10, -1), "gzgt": (15, 1)}).items():
        assert_close(meson_correlator(quark, gamma, antiquark=antiquark), sign * gold[:, channel])


def test_the_sixteen_mesons_are_a_basis_and_each_is_its_own_correlator():
    matrices = np.array(list(map(gamma_structure, SIXTEEN))).reshape(16, 16)
    np.testing.assert_array_equal(matrices.conj() @ matrices.T, 4 * np.eye(16))
    quark, antiquark = two_propagators()
    want = [meson_correlator(quark, gamma, antiquark=antiquark) for gamma in SIXTEEN]
    assert_close(meson_correlators(quark, antiquark=antiquark)[:, 0], want)


def test_bilinears_are_their_sums():
    psi, chi = (random_spinor(EXTENTS, seed=seed, colours=4) for seed in (1, 2))
    want = np.einsum("tzyx,tzyxac,ab,tzyxbc->t", WAVE.conj(), psi.conj(), -1j * GAMMA[1] @ GAMMA5, chi)
    assert_close(bilinears(psi, chi, ["1", "-i gy g5"], [(0, 0, 0), MOMENTUM])[1, 1], want)


@pytest.mark.parametrize(
    ("gamma", "exponent"), [("g5", 0), ("gx", X - 1), ("gtg5", X + Y + Z - 3), ("gygz", X + T - 2)]
)
def test_staggered_mesons_have_the_signs_of_the_textbook(gamma, exponent):
    quark, antiquark = two_propagators(spins=1)
    signed = (WAVE.conj() * (-1.0) ** exponent)[..., None, None] * quark
    for sink, left in {"point": antiquark, "wall": antiquark.sum(axis=(2, 3, 4), keepdims=True)}.items():
        got = staggered_mesons(quark, antiquark, ["1", gamma], [(0, 0, 0), MOMENTUM], sink=sink, site=(1, 0, 2, 1))
        assert_close(got[1, 1], (left.conj() * signed).sum(axis=(0, 2, 3, 4, 5, 6)))


def test_the_nucleon_is_the_sum_of_its_wick_contractions():
    u, d = (own.reshape(4, 3, *own.shape[1:]) for own in two_propagators())
    epsilon, diquark = np.zeros((3, 3, 3)), GAMMA[0] @ GAMMA[2]
    for order in itertools.permutations(range(3)):
        epsilon[order] = np.linalg.det(np.eye(3)[list(order)])
    pair = np.einsum("abc,ABC,ij,IJ,IA...ia->...bcBCjJ", epsilon, epsilon, diquark, diquark, d, optimize=True)
    direct = np.einsum("...bcBCjJ,JB...jb,RC...rc->...rR", pair, u, u, optimize=True)
    exchange = np.einsum("...bcBCjJ,RC...jb,JB...rc->...rR", pair, u, u, optimize=True)
    want = np.einsum("tzyx,tzyxrR->trR", WAVE.conj(), direct - exchange)
    nucleon = nucleon_correlator(*two_propagators(), [MOMENTUM])
    assert_close(nucleon.matrix[0], want)
    assert_close(nucleon.negative[0], np.trace(want @ (np.eye(4) - GAMMA[3]), axis1=1, axis2=2) / 2)


def test_the_ward_identity_holds_for_two_colours_and_has_a_contact_term():
    links, site = random_links(TINY, seed=1, roughness=0.5, colours=2), (1, 0, 1, 2)
    dirac = Mobius(links, 0.4, 0.3, ls=2, b=1.25, c=0.25, boundary=(1, 1j, 1, -1))
    found = conserved_currents(dirac, point_source(TINY, site, colours=2), parity=1)
    divergence = sum(found.axial[mu] - shift(found.axial[mu], mu, -1) for mu in range(4))[..., 0, 0]
    pion, j5q = ((np.abs(own) ** 2).sum(axis=(0, 5, 6)) for own in (found.quark.columns, found.quark.midpoint))
    divergence[site[::-1]] += 2 * np.trace(found.quark.columns[:, 2, 1, 0, 1].reshape(8, 8)).real
    np.testing.assert_allclose(divergence, 2 * 0.4 * pion + 2 * j5q, rtol=1e-10)


def test_a_momentum_source_is_a_wave_on_a_wall():
    assert_close(momentum_source(EXTENTS, MOMENTUM, 1), WAVE[..., None, None] * wall_source(EXTENTS, 1))


def test_a_sequential_source_gives_the_three_point_function():
    """Its solution at the origin is Σ_x exp(ip·x) S(0, x) Γ S(x, 0), whose trace is a two-point function."""
    dirac = Wilson(random_links((4, 2, 2, 2), seed=0, roughness=0.5), 6.0)
    quark = propagator(dirac, point_source((4, 2, 2, 2)))
    sequential = propagator(dirac, sequential_source(quark, 1, "gt g5", (1, 0, 0))).columns
    closed = np.trace(np.kron(GAMMA5, np.eye(3)) @ sequential[:, 0, 0, 0, 0].reshape(12, 12).T)
    assert closed == pytest.approx(meson_contraction(quark, quark, [("gt g5", "g5")], [(-1, 0, 0)])[0, 0, 1], rel=1e-10)


def test_noise_is_the_same_on_every_backend_and_its_slices_add_up(backend):
    slices = [refqcd.to_numpy(noise_source(EXTENTS, t, seed=4, backend=backend)) for t in range(2)]
    np.testing.assert_array_equal(sum(slices), noise_source(EXTENTS, seed=4))
    assert not slices[0][1].any()
    assert set(slices[0][0].ravel()) == {1, 1j, -1, -1j}


def test_unresolved_slices_have_no_value_in_any_correlator():
    quark = Propagator(two_propagators()[0], None, 0.0, 0, unresolved=(1,))
    with pytest.warns(RuntimeWarning, match="t = 1"):
        found = [*nucleon_correlator(quark)[:2], *meson_correlators(quark)]
    np.testing.assert_array_equal(np.isnan(found), np.broadcast_to([False, True], (18, 1, 2)))


SOURCE = point_source(TINY)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: nucleon_correlator(point_source(TINY, colours=4)), FieldError, "three colours"),
        (lambda: nucleon_correlator(SOURCE, point_source(EXTENTS)), FieldError, "two propagators"),
        (lambda: meson_correlators(SOURCE, [(0.5, 0, 0)]), ParameterError, "whole numbers"),
        (lambda: meson_correlators(SOURCE, (1, 0, 0)), ParameterError, "whole numbers"),
        (lambda: meson_contraction(SOURCE, SOURCE, ("g5", "g5")), ParameterError, "list of pairs"),
        (lambda: bilinears(SOURCE[0], SOURCE[0], "g5"), ParameterError, "list of one or more"),
        (lambda: staggered_mesons(*[point_source((3, 2, 2, 2), spins=1)] * 2), FieldError, "even extents"),
        (lambda: staggered_mesons(*two_propagators(spins=1), [np.ones((4, 4))]), ParameterError, "single product"),
        (lambda: sequential_source(SOURCE, 4), ParameterError, "t = 4"),
        (lambda: noise_source(TINY, seed=0, noise="z3"), ParameterError, "unknown noise"),
        (lambda: conserved_currents(Wilson(LINKS, 1.0), SOURCE), ParameterError, "Mobius and Shamir"),
        (lambda: conserved_currents(Mobius(LINKS, 1, 1, ls=3, b=1, c=0), SOURCE), ParameterError, "even Ls"),
        (lambda: conserved_currents(Mobius(LINKS, 1, 1, ls=2, b=(1, 2), c=0), SOURCE), ParameterError, "same on all"),
    ],
)
def test_bad_requests_are_refused(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


@pytest.mark.parametrize("name", ["meson_channels", "staggered_mesons", "sequential_source", "mobius_currents"])
def test_the_identities_hold_in_another_representation(name):
    entry = for_group(CATALOGUE[name], Group(2, "adjoint"))
    params = entry.read(variants_to_validate(entry)[0].params | entry.named({Role.SOURCE_SITE: (1, 0, 1, 2)}))
    call = Call(entry, entry.seeded_inputs(params, Lattice(TINY), 0), params)
    for identity in entry.identities:
        got, want, *scale = identity.sides(call)
        assert compare(got, want, 1e-11, scale=next(iter(scale), None)), identity.name
