"""Generated fields: their definition, their properties, and that no wrapped index finds the same numbers."""

import itertools

import numpy as np
import pytest

from refqcd import ParameterError
from refqcd.catalogue import CATALOGUE
from refqcd.conventions.encodings.clover_packings import PackedClover
from refqcd.gauge import plaquette, random_links
from refqcd.generator import GeneratedField
from refqcd.generator.hashing import splitmix
from refqcd.generator.recipes import su3

SMALL, HUGE = (6, 4, 2, 8), (384, 256, 320, 1024)
EPS = np.finfo(float).eps


def plain_splitmix(state, number):
    """The same in Python's unbounded integers."""
    bits = (state + (number + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def at_sites(field, sites):
    return field.at(*np.unravel_index(sites, field.extents, order="F"))


def test_the_hash_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431]
    assert splitmix(np.uint64(1234567), np.arange(4, dtype=np.uint64)).tolist() == published
    assert [plain_splitmix(1234567, number) for number in range(4)] == published


@pytest.mark.parametrize("site", [0, 2**31, 2**32 + 5, int(np.prod(HUGE)) - 1])
def test_a_number_is_the_hash_of_seed_field_site_and_component(site):
    seed = 2**63 - 1
    values = at_sites(GeneratedField("spinor5", HUGE, seed=seed, field=3, ls=3, right_hand_sides=2), site)
    state = plain_splitmix(plain_splitmix(seed, 3), site)
    expected = [(plain_splitmix(state, 128 * slot + n) >> 11) / 2**52 - 1 for slot in range(6) for n in range(24)]
    assert values.ravel().view(float).tolist() == expected


def test_every_input_of_finite_reach_has_a_generator():
    kinds = {kind for entry in CATALOGUE.values() if entry.reach.per_step is not None for kind in entry.inputs.values()}
    assert len(kinds) > 8
    for kind in kinds:
        field = GeneratedField(kind, SMALL, seed=0, field=0, ls=3)
        values = field.box()
        kind.check(kind.name, values.shape)
        assert values.shape == field.shape
        assert len(np.unique(values[..., 0, 1])) == values[..., 0, 1].size


@pytest.mark.parametrize("kind", ["links", "spinor5", "clover"])
def test_boxes_and_lists_of_sites_are_parts_of_one_field(kind):
    field = GeneratedField(kind, SMALL, seed=5, field=1, ls=7)
    whole = field.box()
    x, y, z, t = [5, 0, 1], [3], [1, 0, 1, 0], [6, 7, 0]
    expected = whole[(slice(None), *np.ix_(t, z, y, x))]
    np.testing.assert_allclose(field.box((-1, 3, 1, 6), (3, 1, 4, 3)), expected, rtol=0, atol=4 * EPS)
    np.testing.assert_allclose(field.at(x, 3, 1, t), whole[:, t, 1, 3, x], rtol=0, atol=4 * EPS)
    assert field.at(*np.zeros((4, 0), int)).shape == (len(whole), 0, *whole.shape[-2:])


def test_narrow_coordinates_do_not_overflow():
    field = GeneratedField("spinor", HUGE, seed=0, field=0)
    assert np.array_equal(field.at(*np.array([383, 255, 319, 1023], np.int16)), field.at(-1, -1, -1, -1))


def assert_unrelated(first, second):
    first, second = (values.ravel().view(float) for values in (first, second))
    assert not (first == second).any()
    assert abs(np.corrcoef(first, second)[0, 1]) < 5 / np.sqrt(first.size)


@pytest.mark.parametrize("kind", ["spinor", "links"])
def test_no_power_of_two_is_a_period_of_the_sites(kind):
    field = GeneratedField(kind, HUGE, seed=0, field=0)
    off_diagonal = (..., [0, 1, 2], [1, 2, 0])
    for power in range(35):
        sites = 2 * np.arange(256) if power == 0 else np.arange(256) * (2 ** (power + 1) if power < 9 else 1)
        assert_unrelated(at_sites(field, sites)[off_diagonal], at_sites(field, sites + 2**power)[off_diagonal])


@pytest.mark.parametrize("wrap", [2**31, 2**32])
@pytest.mark.parametrize("units_of_a_real", [1 / 2, 1, 4, 8], ids=["complex", "reals", "floats", "doubles"])
def test_an_offset_that_wraps_finds_other_numbers(wrap, units_of_a_real):
    field = GeneratedField("spinor", HUGE, seed=0, field=0)
    site, real = divmod(int(wrap / units_of_a_real), 24)
    beyond = at_sites(field, site + np.arange(201)).ravel().view(float)[real : real + 4800]
    assert_unrelated(at_sites(field, np.arange(200)), beyond)


def test_seeds_fields_slots_and_mirror_images_are_unrelated():
    fields = [
        GeneratedField("spinor5", SMALL, seed=seed, field=field, ls=2).box()
        for seed, field in [(0, 0), (0, 1), (1, 0), (1, 1), (2**32, 0), (0, 2**32)]
    ]
    mirrored = [np.flip(fields[0], axis) for axis in range(6)]
    for first, second in itertools.combinations([*fields, *mirrored], 2):
        assert_unrelated(first, second)


def test_a_double_kernel_that_rounds_its_input_is_seen():
    values = GeneratedField("staggered", SMALL, seed=0, field=0).box()
    assert np.median(abs(values - values.astype(np.complex64))) > 1e-9


def test_links_are_as_rough_as_the_seeded_ones():
    links = GeneratedField("links", (6, 6, 6, 6), seed=0, field=0).box()
    assert plaquette(links) == pytest.approx(plaquette(random_links((6, 6, 6, 6), seed=0, roughness=0.6)), abs=0.03)
    assert links.std(axis=(0, 1, 2, 3, 4)).min() > 0.25


def test_no_draw_makes_a_link_ill_conditioned():
    """The draws are the corners, edges and centre of their cube, where rows could be parallel or zero, and others."""
    extreme = np.array(list(itertools.product([-1, 0, 1], repeat=9)), float).T
    draws = np.concatenate([extreme, np.random.default_rng(0).uniform(-1, 1, (9, 20000))], axis=1)
    links = np.moveaxis(su3(draws), -1, 0)
    assert abs(links @ links.conj().mT - np.eye(3)).max() < 20 * EPS
    assert abs(np.linalg.det(links) - 1).max() < 20 * EPS
    for n in range(9):
        assert abs(su3(draws + 1e-6 * np.eye(9)[n, :, None]) - su3(draws)).max() < 0.6e-6


def test_prepared_fields_have_their_symmetries_and_no_others():
    def generated(kind, **options):
        return GeneratedField(kind, SMALL, seed=2, field=1, **options).box()

    fat = generated("prepared_links")
    singular_values = np.linalg.svd(fat, compute_uv=False)
    assert 0.09 < singular_values.min() < singular_values.max() < 1.16
    assert np.median(singular_values[..., 0] / singular_values[..., 2]) > 1.3
    assert 0.4 < (np.trace(fat, axis1=-2, axis2=-1).real < 0).mean() < 0.6

    algebra = generated("algebra")
    assert np.array_equal(algebra, -algebra.conj().mT)
    assert abs(np.trace(algebra, axis1=-2, axis2=-1)).max() < 4 * EPS

    plain, balanced = generated("clover"), generated("clover", clover_diagonal=2.5)
    for term, diagonal in ((plain, 5), (balanced, 2.5)):
        assert np.array_equal(term, term.conj().mT)
        assert 0.2 < abs(np.linalg.eigvalsh(term) / diagonal - 1).max() < 0.82
    assert PackedClover("quda-device", 2.5).loss(balanced) < 4 * EPS
    assert PackedClover("quda-device", 5).loss(plain) > 0.01


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("spinner", {}, "spinor"),
        ("spinor5", {}, "needs ls"),
        ("links", {"right_hand_sides": 2}, "only fermion fields"),
        ("links", {"clover_diagonal": 1}, "only a clover term"),
        ("spinor", {"seed": -1}, "seed"),
        ("spinor", {"extents": (4, 4, 4)}, "extents"),
        ("spinor", {"extents": (2**16,) * 4}, "more sites"),
    ],
)
def test_bad_arguments_are_named(kind, options, message):
    with pytest.raises(ParameterError, match=message):
        GeneratedField(kind, **{"extents": SMALL, "seed": 0, "field": 0} | options)


def test_coordinates_are_whole_numbers():
    with pytest.raises(ParameterError, match="coordinate y"):
        GeneratedField("spinor", SMALL, seed=0, field=0).at(0, 0.5, 0, 0)
