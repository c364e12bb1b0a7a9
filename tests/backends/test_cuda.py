"""The CUDA of fused kernels, and how its threads are laid out. It runs on the host, and on a GPU if there is one."""

import math

import numpy as np
import pytest

import refqcd
from emulated_gpu import EmulatedKernel
from gauge_paths import assert_close
from refqcd.dirac import Mobius, StaggeredHop
from refqcd.gauge import random_links
from refqcd.lattice import EVEN, ODD, kernel, mix_slices, random_spinor, shift, sum_over, total
from refqcd_backends.context import Block
from refqcd_backends.fused import cuda_source, launch
from refqcd_backends.fused.cuda_source import CudaEmitter
from refqcd_backends.fused.loop_nest import LoopNest
from refqcd_backends.fused.thread_layout import choose_thread_layout
from refqcd_backends.memory import fast_strides


@pytest.fixture(params=["emulated", "cupy-fused"])
def on_gpu(request, monkeypatch):
    """Call a function of fields with every kernel as CUDA, and return its results and the kernels' layouts."""
    name = "numpy-fused" if request.param == "emulated" else request.param
    if name not in refqcd.available_backends():
        pytest.skip(f"{name} cannot run here")
    compile_kernel, layouts = launch._compile, []

    def compiled(loop_nest, library):
        layouts.append(choose_thread_layout(loop_nest))
        return EmulatedKernel(loop_nest) if library == "numpy" else compile_kernel(loop_nest, library)

    def run(function, *fields):
        with monkeypatch.context() as patch, refqcd.use_backend(name) as backend:
            patch.setattr(launch, "_compile", compiled)
            # Launchers of this test are neither found among the others, nor left there.
            key = launch._launch_key
            patch.setattr(launch, "_launch_key", lambda *arguments: (run, key(*arguments)))
            return [refqcd.to_numpy(result) for result in function(*map(backend.asarray, fields))], layouts

    return run


def assert_equals_eager(on_gpu, function, *fields, tolerance=1e-13):
    """Return how many elements of a site each kernel fetches into shared memory."""
    results, layouts = on_gpu(function, *fields)
    for got, want in zip(results, function(*fields), strict=True):
        assert_close(got, want, tolerance)
    return [sum(map(len, layout.fetched.values())) for layout in layouts]


def transported(links, psi):
    moved = sum(shift(psi, mu) @ links[mu, ...].mT for mu in range(4))
    return moved, total(moved * moved)


@pytest.mark.parametrize(("ls", "fetched"), [(7, 0), (8, 36), (11, 36), (16, 36), (24, 36), (32, 36), (33, 0)])
def test_the_lanes_of_a_site_fetch_its_links_together(ls, fetched, on_gpu):
    """No block divides the 105 sites, and the sum makes each block take several turns."""
    extents = (5, 3, 1, 7)
    fields = random_links(extents, seed=0), random_spinor(extents, seed=1, ls=ls, spins=1)
    assert assert_equals_eager(on_gpu, kernel(transported), *fields) == [fetched]


def with_a_gap(links, psi):
    return (sum(shift(psi, mu) @ links[mu, ...] for mu in (0, 1, 3)),)


def from_both_ends(links, psi):
    return (sum(shift(psi, mu) @ (links[mu, ...] + shift(links[mu, ...], 2, -1)) for mu in range(4)),)


def in_a_loop(links, psi):
    return (sum_over([(0,), (2,), (3,)], lambda mu: psi @ links[mu, ...] @ shift(links[1, ...], mu)),)


@pytest.mark.parametrize(("function", "fetched"), [(with_a_gap, 0), (from_both_ends, 72), (in_a_loop, 0)])
def test_only_evenly_spaced_elements_at_known_sites_are_fetched(function, fetched, on_gpu):
    extents = (2, 3, 4, 2)
    psi = np.stack([random_spinor(extents, seed=n, ls=8, spins=1) for n in (1, 2)])
    assert assert_equals_eager(on_gpu, kernel(function), random_links(extents, seed=0), psi) == [fetched]


@pytest.mark.parametrize(("spins", "fetched"), [(4, 36), (6, 0)])
def test_links_are_fetched_only_where_an_exchange_leaves_room(spins, fetched, on_gpu):
    extents, mixing = (2, 3, 2, 3), np.random.default_rng(0).normal(size=(8, 8))
    mixed = kernel(lambda m, links, psi: (mix_slices(m, transported(links, psi)[0]),))
    fields = (
        random_links(extents, seed=0),
        np.concat([random_spinor(extents, seed=n, ls=8, spins=1) for n in range(spins)], -2),
    )
    assert assert_equals_eager(on_gpu, lambda *fields: mixed(mixing, *fields), *fields) == [fetched]


@pytest.mark.parametrize(("ls", "precision", "tolerance"), [(12, "double", 1e-13), (16, "single", 1e-5)])
def test_a_schur_operator_fetches_and_exchanges(ls, precision, tolerance, on_gpu):
    def schur(links, psi):
        return (Mobius(links, 0.1, 1.4, ls=ls, b=1.5, c=0.5).schur(ODD, "left")(psi),)

    fields = random_links((6, 2, 2, 6), seed=0), random_spinor((3, 2, 2, 6), seed=1, ls=ls, precision=precision)
    assert max(assert_equals_eager(on_gpu, schur, *fields, tolerance=tolerance)) == 72


def test_right_hand_sides_fetch_fat_and_long_links(on_gpu):
    def hop(fat, long, psi):
        return (StaggeredHop(fat, long).onto(EVEN)(psi),)

    links = [random_links((4, 4, 4, 4), seed=n) for n in (0, 1)]
    assert max(assert_equals_eager(on_gpu, hop, *links, random_spinor((2, 4, 4, 4), seed=2, ls=12, spins=1))) == 144


def loop_nest_of(function, lattice, dtype, *fields):
    """Lay out a kernel for spinors that are never allocated, each given by its leading axes and its lanes."""
    program = kernel(function).program([np.empty((*leading, 1, 1, 1, 1, 4, 3), dtype) for leading, _ in fields], ())
    strides = {n: fast_strides((*leading, *lattice, 4, 3), lanes) for n, (leading, lanes) in enumerate(fields)}
    lanes = {n: own for n, (_, own) in enumerate(fields)} | {result.operand: "leading" for result in program.fields}
    return LoopNest(program, lattice, strides, lanes, Block())


def source_of(nest):
    return CudaEmitter(nest, choose_thread_layout(nest)).source


@pytest.mark.parametrize(
    ("lattice", "dtype", "slab"),
    [
        ((24, 24, 24, 12), np.complex128, (24, 6)),
        ((24, 24, 24, 12), np.complex64, (24, 12)),
        ((32, 32, 32, 16), np.complex128, (8, 8)),
        ((4, 45, 7, 48), np.complex128, (7, 5)),
        ((4, 8, 8, 4096), np.complex128, (8, 2)),
    ],
)
def test_a_stencil_sweeps_the_slab_with_the_least_surface_that_fits_the_cache(lattice, dtype, slab):
    nest = loop_nest_of(lambda a: shift(a, 3), lattice, dtype, ((16,), "leading"))
    digits, (t, z, y, _) = choose_thread_layout(nest).digits, nest.program.lattice
    inside = digits[: [digit.loop for digit in digits].index(t)]
    assert tuple(math.prod(digit.size for digit in inside if digit.loop is axis) for axis in (y, z)) == slab


@pytest.mark.parametrize(("lattice", "wide"), [((24, 24, 24, 12), False), ((96, 48, 48, 48), True)])
def test_indices_widen_beyond_two_to_the_31_elements(lattice, wide):
    nest = loop_nest_of(lambda a: shift(a, 3), lattice, np.complex64, ((24,), "leading"))
    assert ("long long i =" in source_of(nest)) == wide


def weighted_neighbour(weight, own, neighbour):
    return (own + weight * shift(neighbour, 3),)


@pytest.mark.parametrize(("extent", "streams"), [(4, False), (10, True)])
def test_a_large_stencil_streams_only_what_no_other_thread_reads(extent, streams):
    """On 10⁴ the result alone is too small, and the field that is read once counts too."""
    nest = loop_nest_of(weighted_neighbour, (extent,) * 4, complex, ((), "x"), ((8,), "leading"), ((8,), "leading"))
    source = source_of(nest)
    assert source.count("__ldcs") == source.count("__stcs") == streams
    assert {load.operand for load in nest.program.loads if nest.is_private(nest.locate(load)[0])} == {1}


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_streaming_changes_no_result(dtype, on_gpu, monkeypatch):
    def both(links, weight, own, neighbour):
        return (*kernel(weighted_neighbour)(weight, own, neighbour), kernel(transported)(links, own)[0])

    monkeypatch.setattr(cuda_source, "_STREAMED_BYTES", 0)
    extents = (4, 2, 2, 6)
    drawn = [
        random_links(extents, seed=3),
        *(random_spinor(extents, seed=n, ls=ls) for n, ls in enumerate((None, 8, 8))),
    ]
    fields = [(field if "complex" in dtype else field.real).astype(dtype) for field in drawn]
    assert_equals_eager(on_gpu, both, *fields, tolerance=4 * np.finfo(dtype).eps)
