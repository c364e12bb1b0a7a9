"""The division among ranks, the site tables, and the gather through them."""

import math

import dask
import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import refqcd
from refqcd import FieldError, ParameterError, to_numpy
from refqcd.lattice import EVEN, ODD, Geometry, collect, distribute, gather, random_spinor, shift, site_tables


@st.composite
def geometries(draw):
    extents = draw(st.lists(st.integers(2, 9), min_size=2, max_size=4))
    options = {"even_first": draw(st.booleans()), "rank_block": draw(st.sampled_from([1, 2, 4, 6]))}
    try:
        return Geometry(extents, draw(st.sampled_from([1, 2, 3, 4, 5, 6, 8, 12])), **options)
    except ParameterError:
        reject()


def field_on(geometry, **options):
    return random_spinor([*geometry.extents, 1, 1][:4], seed=1, spins=1, colours=2, **options)


def check_gather(backend, geometry, direction, antiperiodic, **options):
    psi, (axis, sign) = field_on(geometry, **options), geometry.step(direction)
    with refqcd.use_backend("numpy"):
        want = shift(psi, axis, sign)
    if axis in antiperiodic:
        np.moveaxis(want, -3 - axis, 0)[-1 if sign > 0 else 0] *= -1
    parts = gather(distribute(backend.asarray(psi), geometry), geometry, direction, antiperiodic=antiperiodic)
    got = collect(parts, geometry)
    assert type(got) is type(backend.asarray(psi))
    np.testing.assert_array_equal(to_numpy(got), want, strict=True)


@settings(max_examples=60)
@given(geometries(), st.data())
def test_gather_equals_shift(geometry, data):
    antiperiodic = data.draw(st.sets(st.sampled_from(range(len(geometry.extents)))))
    check_gather(refqcd.get_backend("numpy"), geometry, data.draw(st.sampled_from(geometry.directions)), antiperiodic)


@pytest.mark.parametrize("direction", [1, 4, 7])
def test_gather_on_every_backend(backend, direction):
    geometry = Geometry((4, 3, 5, 7), 2)
    assert geometry.grid == (2, 1, 1, 1)
    check_gather(backend, geometry, direction, [0, 1], ls=2, precision="single")


def test_gather_stays_lazy():
    def refuse(*_, **__):
        raise AssertionError("the gather computed its graph")

    geometry = Geometry((6, 8), 3)
    with dask.config.set(scheduler=refuse):
        parts = gather(distribute(field_on(geometry, backend="dask"), geometry), geometry, 0)
        assert [part.npartitions for part in parts] == [1, 1, 1]
        assert collect(parts, geometry).chunks[2:4] == ((8,), (2, 2, 2))


@given(geometries())
def test_tables_are_consistent(geometry):
    psi, volume = field_on(geometry), 0
    for rank, part in enumerate(distribute(psi, geometry)):
        tables = site_tables(geometry, rank)
        volume += tables.volume
        ranks, indices = geometry.locate(tables.coordinates)
        assert (ranks == rank).all()
        assert indices.tolist() == list(tables.loop_range())
        assert np.array_equal(part, psi.reshape(*geometry.extents[::-1], 1, 2)[tuple(tables.coordinates.T[::-1])])
        for parity in (EVEN, ODD) if geometry.even_first else ():
            assert np.flatnonzero(tables.parities == parity).tolist() == list(tables.loop_range(parity))
        slots = tables.special_neighbours[tables.special_neighbours >= tables.volume]
        assert sorted(slots) == list(range(tables.volume, tables.special_offsets[-1]))
        assert tables.allocation % 256 == 0
        assert 0 <= tables.allocation - tables.special_offsets[-1] < 256
    assert volume == math.prod(geometry.extents)


@pytest.mark.parametrize(
    ("extents", "ranks", "rank_block", "nodes"),
    [
        ((16, 8), 8, 1, "00 10 20 30 01 11 21 31"),
        ((16, 8), 8, 2, "00 10 20 30 01 11 21 31"),
        ((16, 8), 8, 4, "00 10 01 11 20 30 21 31"),
        ((16, 8), 8, 8, "00 10 20 30 01 11 21 31"),
        ((16, 12), 12, 6, "00 10 01 11 02 12 20 30 21 31 22 32"),
    ],
)
def test_ranks_are_numbered_block_by_block(extents, ranks, rank_block, nodes):
    geometry = Geometry(extents, ranks, rank_block=rank_block)
    origins = [geometry.box(rank)[0] for rank in range(ranks)]
    assert " ".join(f"{x // 4}{y // 4}" for x, y in origins) == nodes


def test_one_rank_of_a_lattice_beyond_32_bits():
    geometry = Geometry((256, 256, 256, 512), 1 << 21)
    tables = site_tables(geometry, geometry.ranks - 1)
    assert tables.coordinates.max(axis=0).tolist() == [255, 255, 255, 511]
    assert geometry.locate([-1, -1, -1, -1]) == (geometry.ranks - 1, tables.volume // 2 - 1)


def test_without_special_boundaries_no_slots_are_reserved():
    geometry = Geometry((6, 4, 4, 4), special_boundaries=False)
    tables = site_tables(geometry)
    assert tables.allocation == 512
    assert np.array_equal(tables.special_neighbours, tables.neighbours)
    check_gather(refqcd.get_backend("numpy"), geometry, 3, [])
    with pytest.raises(ParameterError, match="special_boundaries"):
        check_gather(refqcd.get_backend("numpy"), geometry, 3, [3])


@pytest.mark.parametrize(
    ("extents", "ranks", "cause"),
    [
        ((2, 4, 2), 3, "under 2 sites"),
        ((4, 4), 8, "under 2 sites"),
        ((82, 82), 41, "prime factor above 37"),
        ((8,), 1, "two to four extents"),
        ((4,) * 5, 1, "two to four extents"),
        ((4, 1), 1, "an extent"),
        ((4, 4.5), 1, "an extent"),
        ((4, 4), 0, "number of ranks"),
        ((4, 4), 10**30, "number of ranks"),
    ],
)
def test_impossible_divisions_are_refused(extents, ranks, cause):
    with pytest.raises(ParameterError, match=cause):
        Geometry(extents, ranks)


def test_bad_requests_are_refused():
    geometry = Geometry((6, 4), 2)
    parts = distribute(field_on(geometry), geometry)
    for request, error, cause in [
        (lambda: site_tables(Geometry((1000,) * 4)), ParameterError, "the limit is 16777216"),
        (lambda: distribute(parts[0], Geometry((256, 256), 8192)), ParameterError, "at most 4096 ranks"),
        (lambda: site_tables(geometry, 2), ParameterError, "a rank must be .* 0 to 1"),
        (lambda: geometry.locate([1, 2, 3]), ParameterError, "2 whole numbers"),
        (lambda: distribute(field_on(Geometry((4, 6))), geometry), FieldError, "1, 1, 4, 6, i, j"),
        (lambda: gather(parts, geometry, 4), ParameterError, "a direction"),
        (lambda: gather(parts, geometry, 0, antiperiodic=[2]), ParameterError, "antiperiodic axis"),
        (lambda: gather(parts, geometry, 0, antiperiodic=1), ParameterError, "list of axes"),
        (lambda: gather(parts[:1], geometry, 0), FieldError, "2 parts"),
        (lambda: collect([parts[0], parts[1][:5]], geometry), FieldError, "part of rank 1"),
        (lambda: collect([parts[0], parts[1].real], geometry), FieldError, "different types"),
    ]:
        with pytest.raises(error, match=cause):
            request()
