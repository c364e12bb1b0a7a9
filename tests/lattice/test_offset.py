"""Copies between lattices, against a loop over sites."""

import itertools

import array_api_strict
import dask
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refqcd
from refqcd import FieldError, ParameterError, to_numpy
from refqcd.lattice import extract_block, insert_block, join_field, split_field
from refqcd_backends.memory import stored_lanes

BIG, SMALL = (8, 4, 6, 4), (4, 2, 2, 2)


def draw(extents, parity=None, leading=(), internal=(1, 2), seed=0, dtype=np.complex128):
    x, y, z, t = extents
    shape = (*leading, t, z, y, x if parity is None else x // 2, *internal, 2)
    field = np.random.default_rng(seed).normal(size=shape).view(np.complex128)[..., 0].astype(dtype)
    field.flags.writeable = False
    return field


def site_pairs(extents, offset, leading, small_parity, five):
    """The oracle: where each site of the small lattice is stored in the small field, and in the big one."""
    halve = 1 if small_parity is None else 2
    for lead in np.ndindex(*leading):
        for x, y, z, t in np.ndindex(*extents):
            if small_parity is None or (x + y + z + t + (lead[-1] if five else 0)) % 2 == small_parity:
                in_big = (t + offset[3], z + offset[2], y + offset[1], (x + offset[0]) // halve)
                yield (*lead, t, z, y, x // halve), (*lead, *in_big)


def check_copies(backend, whole, extents, offset, parity, five=False, **kind):
    big, small = draw(whole, parity, **kind), draw(extents, parity, seed=1, **kind)
    leading = kind.get("leading", ())
    extracted, inserted = np.full_like(small, np.nan), big.copy()
    for in_small, in_big in site_pairs(extents, offset, leading, parity, five):
        extracted[in_small] = big[in_big]
    source_parity = None if parity is None else (parity - sum(offset)) % 2
    for in_small, in_big in site_pairs(extents, offset, leading, source_parity, five):
        inserted[in_big] = small[in_small]
    options = {"parity": parity, "five_dimensional": five}
    big, small = backend.asarray(big), backend.asarray(small)
    for got, want in [
        (extract_block(big, extents, offset, **options), extracted),
        (insert_block(big, small, offset, **options), inserted),
    ]:
        assert type(got) is type(big)
        np.testing.assert_array_equal(to_numpy(got), want, strict=True)
    assert np.array_equal(to_numpy(big), draw(whole, parity, **kind))


@pytest.mark.parametrize(
    ("offset", "parity", "kind"),
    [
        ((3, 1, 3, 2), None, {"leading": (4,), "internal": (3, 3)}),
        ((1, 1, 2, 0), 1, {"internal": (1, 3), "dtype": np.complex64}),
        ((2, 2, 1, 2), 0, {"internal": (3, 4)}),
        ((3, 1, 3, 0), 0, {"leading": (2, 3), "five": True}),
    ],
)
def test_copies_match_the_site_loop_on_every_backend(backend, offset, parity, kind):
    check_copies(backend, BIG, SMALL, offset, parity, **kind)


@pytest.mark.parametrize("five", [False, True])
@pytest.mark.parametrize("parity", [0, 1])
def test_single_parity_copies_at_every_kind_of_offset(parity, five):
    for offset in itertools.product(range(5), (0, 1), (0, 1), (0, 1)):
        check_copies(refqcd.get_backend("numpy"), BIG, SMALL, offset, parity, five, leading=(2,))


@st.composite
def boxes(draw):
    parity = draw(st.sampled_from([None, 0, 1]))
    unit = 1 if parity is None else 2
    whole = [unit * draw(st.integers(1, 6 // unit)) for _ in range(4)]
    extents = [unit * draw(st.integers(1, n // unit)) for n in whole]
    return whole, extents, [draw(st.integers(0, n - m)) for n, m in zip(whole, extents, strict=True)], parity


@given(boxes(), st.booleans(), st.sampled_from(["strict", "dask"]), st.tuples(*[st.sampled_from([None, 3])] * 4))
def test_any_box_in_any_chunks(box, five, name, chunks):
    check_copies(refqcd.get_backend(name, chunks=chunks), *box, five, leading=(2,))


@pytest.mark.parametrize("parity", [None, 1])
def test_splitting_and_joining(backend, parity):
    field, grid, extents = draw(BIG, parity, leading=(2,)), (2, 1, 3, 1), (4, 4, 2, 4)
    blocks = split_field(backend.asarray(field), grid, parity=parity)
    assert len(blocks) == 6
    fourth = to_numpy(blocks[3])
    for in_small, in_big in site_pairs(extents, (4, 0, 2, 0), (2,), parity, False):
        assert np.array_equal(fourth[in_small], field[in_big])
    np.testing.assert_array_equal(to_numpy(join_field(blocks, grid)), field, strict=True)


def test_results_share_no_memory_with_their_arguments():
    field, origin = draw(SMALL), (0, 0, 0, 0)
    for copy in extract_block(field, SMALL, origin), insert_block(field, field, origin), join_field([field], [1] * 4):
        assert not np.shares_memory(copy, field)


def test_fused_results_are_in_the_fast_order():
    with refqcd.use_backend("numpy-fused") as backend:
        big = backend.asarray(draw(BIG, 0, internal=(4, 3)))
        small = extract_block(big, SMALL, (1, 0, 0, 0), parity=0)
        assert stored_lanes(small)
        assert stored_lanes(insert_block(big, small, (1, 0, 0, 0), parity=0))


@pytest.mark.parametrize("parity", [None, 0])
def test_dask_stays_lazy_and_keeps_its_chunks(parity):
    def refuse(*_, **__):
        raise AssertionError("a copy computed its graph")

    big = refqcd.get_backend("dask", chunks=(None, None, 4, 4)).asarray(draw((8, 4, 8, 8), parity))
    with dask.config.set(scheduler=refuse):
        small = extract_block(big, (4, 2, 6, 2), (1, 1, 1, 3), parity=parity)
        assert small.chunks[:4] == ((2,), (4, 2), (2,), (small.shape[3],))
        for _ in range(2):
            big, before = insert_block(big, small, (3, 1, 1, 3), parity=parity), big
            assert big.chunks == before.chunks
            assert len(big.dask) - len(before.dask) < 50 * big.npartitions
        assert join_field(split_field(big, (1, 1, 2, 2), parity=parity), (1, 1, 2, 2)).chunks == big.chunks


def test_impossible_boxes_are_refused():
    big = draw(BIG)
    with pytest.raises(FieldError, match=r"does not fit.*along y, 3 \+ 2 > 4"):
        extract_block(big, SMALL, (0, 3, 0, 0))
    with pytest.raises(FieldError, match=r"along x, 5 \+ 4 > 8"):
        insert_block(draw(BIG, 0), draw(SMALL, 0), (5, 0, 0, 0), parity=0)
    for offset in (-1, 0, 0, 0), (0, 0, 0), (0.5, 0, 0, 0), 1:
        with pytest.raises(ParameterError, match="offset must be four whole numbers"):
            extract_block(big, SMALL, offset)
    with pytest.raises(FieldError, match="even extents"):
        extract_block(big, (3, 2, 2, 2), (0, 0, 0, 0), parity=0)
    with pytest.raises(ParameterError, match="parity"):
        extract_block(big, SMALL, (0, 0, 0, 0), parity=2)
    with pytest.raises(FieldError, match="s, t, z, y, x"):
        extract_block(big, SMALL, (0, 0, 0, 0), parity=0, five_dimensional=True)


def test_impossible_grids_are_refused():
    big = draw(BIG)
    with pytest.raises(ParameterError, match="does not divide"):
        split_field(big, (3, 1, 1, 1))
    with pytest.raises(FieldError, match="even extents"):
        split_field(big, (1, 1, 2, 1), parity=0)
    with pytest.raises(ParameterError, match="has 2 blocks, and 1 are given"):
        join_field([big], (2, 1, 1, 1))
    with pytest.raises(FieldError, match="same extents"):
        join_field([big, draw(SMALL)], (2, 1, 1, 1))


def test_mixed_fields_are_refused():
    big, small, strict = draw(BIG), draw(SMALL), array_api_strict
    for destination, source, cause in [
        (big, small.astype(np.complex64), "types: complex128 and complex64"),
        (big, refqcd.get_backend("dask").asarray(small), "backends: numpy and dask"),
        (strict.asarray(big), strict.asarray(small, device=strict.Device("device1")), "devices"),
        (big, draw(SMALL, leading=(2,)), "leading axes"),
        (big, draw(SMALL, internal=(2, 1)), "internal axes"),
    ]:
        with pytest.raises(FieldError, match=f"different {cause}"):
            insert_block(destination, source, (0, 0, 0, 0))
    with pytest.raises(FieldError, match="different types"):
        join_field([small, small.astype(np.complex64)], (2, 1, 1, 1))
