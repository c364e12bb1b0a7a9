"""Layouts, against index formulas that are written out site by site."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from other_code import dslash
from refqcd import FieldError, ParameterError
from refqcd.algebra.gamma import GAMMA
from refqcd.conventions import CONVENTIONS, convert, from_convention, get_convention, to_convention
from refqcd.conventions.formulas import BASES
from refqcd.lattice import embed_parity, random_spinor, take_parity
from refqcd.validation import check_kernel

X, Y, Z, T = EXTENTS = (6, 2, 8, 4)
V, LS = X * Y * Z * T, 2
SITES = list(itertools.product(*map(range, EXTENTS)))
LINKS = random_spinor(EXTENTS, seed=1, ls=4, spins=3)
PSI = random_spinor(EXTENTS, seed=2)
PSI5 = random_spinor(EXTENTS, seed=3, ls=LS)


def lex(x, y, z, t):
    return x + X * (y + Y * (z + Z * t))


def z_fastest(x, y, z, t):
    return z + Z * (y + Y * (x + X * t))


def even_first(*site):
    return sum(site) % 2 * (V // 2) + lex(*site) // 2


@pytest.mark.parametrize(
    ("name", "index"),
    [
        *((name, lambda mu, *site: mu * V + even_first(*site)) for name in ("quda", "chroma", "pyquda")),
        ("refqcd", lambda mu, *site: mu * V + lex(*site)),
        ("grid", lambda mu, *site: 4 * lex(*site) + mu),
        ("milc", lambda mu, *site: 4 * even_first(*site) + mu),
        ("tmlqcd", lambda mu, *site: 4 * z_fastest(*site) + (mu + 1) % 4),
    ],
)
def test_links_lie_where_the_code_keeps_them(name, index):
    stored = to_convention(LINKS, name).reshape(-1, 3, 3)
    for mu, site in itertools.product(range(4), SITES):
        assert np.array_equal(stored[index(mu, *site)], LINKS[(mu, *site[::-1])])


def test_openqcd_keeps_eight_links_on_each_odd_site():
    stored = to_convention(LINKS, "openqcd").reshape(V // 2, 4, 2, 3, 3)
    for mu, site in itertools.product(range(4), (site for site in SITES if sum(site) % 2)):
        behind = (np.array(site) - np.eye(4, dtype=int)[mu]) % EXTENTS
        pair = [LINKS[(mu, *site[::-1])], LINKS[(mu, *behind[::-1])]]
        assert np.array_equal(stored[z_fastest(*site) // 2, (mu + 1) % 4], pair)


@pytest.mark.parametrize(
    ("name", "five", "index"),
    [
        ("quda", False, lambda s, *site: (sum(site) % 2 * LS + s) * (V // 2) + lex(*site) // 2),
        ("quda", True, lambda s, *site: ((sum(site) + s) % 2 * LS + s) * (V // 2) + lex(*site) // 2),
        ("grid", False, lambda s, *site: LS * lex(*site) + s),
        ("chroma", False, lambda s, *site: s * V + even_first(*site)),
        ("pyquda", False, lambda s, *site: s * V + even_first(*site)),
    ],
)
def test_the_place_of_s(name, five, index):
    stored = to_convention(PSI5, name, five_dimensional=five).reshape(-1, 4, 3)
    for s, site in itertools.product(range(LS), SITES):
        assert np.array_equal(stored[index(s, *site)], PSI5[(s, *site[::-1])])


@pytest.mark.parametrize(
    ("words", "axes"),
    [
        ("s site spin colour", (0, 1, 2, 3, 4)),
        ("site s spin colour", (2, 0, 1, 3, 4)),
        ("s site spin colour rhs", (1, 2, 3, 4, 0)),
        ("rhs site spin s colour", (0, 2, 3, 1, 4)),
    ],
)
def test_the_place_of_right_hand_sides(words, axes):
    several, convention = np.stack([PSI5, 2 * PSI5, 3j * PSI5]), get_convention(spinor=words)
    stored = to_convention(several, convention, right_hand_sides=3)
    assert np.array_equal(stored.ravel(), several.reshape(3, LS, V, 4, 3).transpose(axes).ravel())
    assert np.array_equal(from_convention(stored, convention, "spinor5", EXTENTS, ls=LS, right_hand_sides=3), several)


def test_right_hand_sides_before_the_parity_have_their_own_groups_and_padding():
    several, convention = np.stack([PSI, 2 * PSI]), get_convention("quda", vector=4, pad=3)
    apart = get_convention(convention, spinor="rhs parity site spin colour")
    want = [to_convention(psi, convention, parity=1) for psi in several]
    assert np.array_equal(to_convention(several, apart, parity=1, right_hand_sides=2), want)
    assert to_convention(several, convention, parity=1, right_hand_sides=2).shape == (6, V + 3, 4)


def test_a_function_gets_right_hand_sides_where_the_layout_has_them():
    def hop(links, psi):
        return np.moveaxis(dslash(links, np.moveaxis(psi, -1, 0)), 0, -1)

    options = {"convention": get_convention(spinor="site spin colour rhs"), "rhs": 2, "precisions": "double"}
    options |= {"extents": (4, 2, 2, 2), "variants": "wilson_hop"}
    assert check_kernel(hop, "wilson_hop", **options)
    assert not check_kernel(lambda links, psi: hop(links, psi[..., ::-1]), "wilson_hop", **options)


def test_pyquda_arrays_have_its_shapes():
    assert to_convention(LINKS, "pyquda").shape == (4, 2, T, Z, Y, X // 2, 3, 3)
    assert np.array_equal(to_convention(PSI, "pyquda", parity=1), take_parity(PSI, 1))


def test_components_outermost_in_padded_groups_of_four():
    stored = to_convention(PSI, get_convention("quda", vector=4, pad=5), parity=1).ravel()
    assert stored.size == 24 * (V // 2 + 5)
    for site in (site for site in SITES if sum(site) % 2):
        places = [(n // 4 * (V // 2 + 5) + lex(*site) // 2) * 4 + n % 4 for n in range(24)]
        assert np.array_equal(stored[places], PSI[site[::-1]].view(float).ravel())


def test_ranks_hold_their_blocks_with_periodic_halos():
    blocks = to_convention(PSI, get_convention(ranks=(3, 1, 1, 2), rank_order="xyzt", halo=(1, 0, 0, 1)))
    for rank_x, rank_t in itertools.product(range(3), range(2)):
        moved = np.roll(PSI, (1 - 2 * rank_t, 1 - 2 * rank_x), axis=(0, 3))
        assert np.array_equal(blocks[2 * rank_x + rank_t], moved[:4, :, :, :4])


def test_a_rank_at_an_odd_origin_uses_the_parity_of_the_whole_lattice():
    blocks = to_convention(PSI, get_convention("quda", ranks=(1, 2, 1, 1)), parity=0)
    assert np.array_equal(blocks[1], take_parity(PSI, 0)[:, :, 1:])


@pytest.mark.parametrize(
    ("basis", "gamma_x", "gamma_t"),
    [
        ("chiral", -GAMMA[0], -GAMMA[3]),
        ("ukqcd", GAMMA[0], np.diag([1, 1, -1, -1])),
        ("dirac-pauli", -GAMMA[0], np.diag([1, 1, -1, -1])),
    ],
)
def test_conversion_carries_gamma_matrices_into_the_basis(basis, gamma_x, gamma_t):
    convention = get_convention(basis=basis)
    for mu, gamma in ((0, gamma_x), (3, gamma_t)):
        want = gamma @ to_convention(PSI, convention)
        np.testing.assert_allclose(to_convention(GAMMA[mu] @ PSI, convention), want, atol=1e-14, rtol=0)


@given(
    st.sampled_from(list(CONVENTIONS)),
    st.fixed_dictionaries(
        {},
        optional={
            "site_order": st.permutations("xyzt"),
            "directions": st.permutations("xyzt"),
            "even_odd": st.sampled_from(["none", "even-first", "odd-first"]),
            "spinor": st.permutations(["parity", "s", "site", "spin", "colour", "reim"]),
            "links": st.permutations(["parity", "mu", "site", "row", "col", "reim"]),
            "pad": st.integers(0, 3),
            "halo": st.tuples(*[st.integers(0, 1)] * 4),
            "ranks": st.sampled_from([(1, 1, 2, 2), (3, 1, 1, 1)]),
            "basis": st.sampled_from(list(BASES)),
        },
    ),
    st.sampled_from([None, 0, 1]),
    st.booleans(),
)
def test_round_trips(name, parts, parity, five):
    convention = get_convention(name, **parts)
    assert np.array_equal(from_convention(to_convention(LINKS, convention), convention, "links", EXTENTS), LINKS)
    psi = PSI5
    if parity is not None:
        psi = embed_parity(take_parity(psi, parity, five_dimensional=five), parity, five_dimensional=five)
    where = {"parity": parity, "five_dimensional": five}
    back = convert(to_convention(psi, convention, **where), convention, "refqcd", "spinor5", EXTENTS, ls=LS, **where)
    np.testing.assert_allclose(back, psi, atol=1e-14, rtol=0)


def test_flat_arrays_are_read_and_transposed_ones_refused():
    assert np.array_equal(from_convention(to_convention(PSI, "quda").ravel(), "quda", "spinor", EXTENTS), PSI)
    with pytest.raises(FieldError, match="has the axes"):
        from_convention(LINKS, "grid", "links", EXTENTS)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"site_ordr": "xyzt"}, "Did you mean 'site_order'"),
        ({"site_order": "xxyt"}, "the letters x, y, z and t"),
        ({"spinor": "site spin"}, "site spin colour"),
        ({"ranks": (2, 2)}, "four whole numbers"),
        ({"ranks": (4, 1, 1, 1)}, "does not divide"),
        ({"ranks": (2, 1, 1, 1)}, "even x extent on each rank"),
        ({"vector": 5}, "groups of 5"),
    ],
)
def test_bad_parts_are_named(parts, message):
    with pytest.raises((ParameterError, FieldError), match=message):
        to_convention(PSI, get_convention("quda", **parts))
