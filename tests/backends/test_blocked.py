"""Dask backends stay lazy, stay cut, and give one machine's results for any chunking."""

import dask
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refqcd
from refqcd.algebra import dot
from refqcd.dirac import Mobius, WilsonHop
from refqcd.gauge import over_improved_stout, random_links, stout
from refqcd.lattice import EVEN, ODD, embed_parity, random_spinor, shift, take_parity

EXTENTS = (6, 4, 4, 6)


def refuse_to_compute(*_, **__):
    raise AssertionError("a graph was computed")


@pytest.mark.parametrize("name", ["dask", "dask-fused"])
def test_operators_stay_lazy_and_cut(name):
    with dask.config.set(scheduler=refuse_to_compute), refqcd.use_backend(name, chunks=(None, None, 1, 3)) as backend:
        links, psi = (
            random_links(EXTENTS, seed=0, backend=backend),
            random_spinor(EXTENTS, seed=1, ls=4, backend=backend),
        )
        smeared = over_improved_stout(stout(links, 0.1, steps=2), 0.06, -0.25)
        mobius = Mobius(smeared, 0.1, 1.8, ls=4, b=1.5, c=0.5, boundary=(1, 1, 1j, -1))
        result = embed_parity(mobius.schur(ODD, "left").normal(take_parity(psi, ODD)), ODD)
        assert dask.is_dask_collection(dot(psi, result))
    assert result.chunks == psi.chunks
    assert result.numblocks == (1, 2, 4, 1, 1, 1, 1)


def test_tasks_grow_linearly_with_applications():
    backend = refqcd.get_backend("dask", chunks=(None, 2, 2, 3))
    hop, psi = (
        WilsonHop(random_links(EXTENTS, seed=0, backend=backend)).onto(),
        random_spinor(EXTENTS, seed=1, backend=backend),
    )
    counts = []
    for _ in range(4):
        psi = hop(psi)
        counts.append(len(psi.dask))
    assert len(set(np.diff(counts))) == 1
    assert counts[1] - counts[0] <= 8 * 7  # For each of 8 chunks, the kernel and six faces.


def cuts(extent):
    edges = st.sets(st.integers(1, extent - 1), max_size=2)
    return edges.map(lambda inner: tuple(np.diff([0, *sorted(inner), extent]).tolist()))


@settings(max_examples=6)
@given(chunks=st.tuples(*map(cuts, EXTENTS)), parity=st.sampled_from([EVEN, ODD]))
def test_any_chunking_gives_the_same_hop(chunks, parity):
    links, psi = random_links(EXTENTS, seed=0), random_spinor(EXTENTS, seed=1)
    want = WilsonHop(links).onto(parity)(take_parity(psi, 1 - parity))
    backend = refqcd.get_backend("dask", chunks=chunks)
    got = WilsonHop(backend.asarray(links)).onto(parity)(take_parity(backend.asarray(psi), 1 - parity))
    assert np.abs(got.compute() - want).max() < 1e-13


@pytest.mark.parametrize("name", ["dask", "dask-fused"])
@pytest.mark.parametrize(("mu", "steps"), [(0, 3), (0, -1), (3, -4), (2, 9)])
def test_a_halo_deeper_than_a_chunk_comes_from_further_chunks(name, mu, steps):
    psi = random_spinor((5, 3, 4, 5), seed=0, spins=1)
    with refqcd.use_backend(name, chunks=((2, 3), None, 1, (1, 1, 3))) as backend:
        assert np.array_equal(shift(backend.asarray(psi), mu, steps).compute(), np.roll(psi, -steps, -3 - mu))


def test_chunks_that_do_not_fit_are_refused():
    with pytest.raises(refqcd.FieldError, match="add up to the extent 6"):
        random_spinor(EXTENTS, seed=0, backend=refqcd.get_backend("dask", chunks=(None, None, None, (2, 2))))
