"""Compiled kernels: strides, threads, other processors, and what must not be compiled again."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refqcd
from refqcd.algebra import axpy, dot
from refqcd.dirac import Mobius, WilsonHop
from refqcd.dirac.hop import hop
from refqcd.gauge import random_links, stout
from refqcd.lattice import EVEN, ODD, kernel, random_spinor, shift, take_parity, total
from refqcd.operators.prepared import both_ways
from refqcd_backends.fused import cpu, launch
from refqcd_backends.fused.llvm_compiler import target, vector_bytes


def stencil(a):
    return shift(a, 0) * shift(a, 3, -1), total(a)


def assert_close(got, want, tolerance=1e-13):
    assert np.abs(got - want).max() <= tolerance * np.abs(want).max()


@settings(max_examples=12)
@given(
    extents=st.tuples(st.integers(1, 19), *[st.integers(1, 3)] * 3),
    ls=st.sampled_from([None, 1, 3, 9]),
    order=st.permutations(range(6)),
    backwards=st.booleans(),
)
def test_any_shape_and_any_strides_work(extents, ls, order, backwards):
    a = random_spinor(extents, seed=0, ls=ls, spins=2, colours=1)
    axes = (*range(a.ndim - 6), *(a.ndim - 6 + axis for axis in order))
    a = np.ascontiguousarray(a.transpose(axes)).transpose(np.argsort(axes))
    a = a[..., ::-1, :, :, :, :, :] if backwards else a
    a.flags.writeable = False
    with refqcd.use_backend("numpy-fused"):
        field, summed = kernel(stencil)(a)
    assert_close(field, np.roll(a, -1, -3) * np.roll(a, 1, -6))
    assert abs(summed - a.sum()) < 1e-14 * np.abs(a).sum()


def test_large_fields_use_threads_tiles_and_streaming_stores(monkeypatch):
    monkeypatch.setenv("REFQCD_THREADS", "3")
    psi = random_spinor((8, 12, 10, 6), seed=0, ls=16)
    assert psi.nbytes >= cpu._STREAMED_BYTES
    with refqcd.use_backend("numpy-fused") as backend:
        field, summed = kernel(stencil)(backend.asarray(psi))
    assert_close(field, np.roll(psi, -1, -3) * np.roll(psi, 1, -6))
    assert abs(summed - psi.sum()) < 1e-15 * np.abs(psi).sum()


@pytest.mark.parametrize("ls", [None, 3])
def test_prefetching_changes_no_result(monkeypatch, ls):
    sources, compile_kernel = [], cpu.compile_kernel
    monkeypatch.setattr(cpu, "_PREFETCHED_BYTES", 0)
    monkeypatch.setattr(cpu, "compile_kernel", lambda source: sources.append(source) or compile_kernel(source))
    links, psi = both_ways(random_links((11, 2, 3, 2), seed=0)), random_spinor((11, 2, 3, 2), seed=1, ls=ls)
    with refqcd.use_backend("numpy-fused"):
        got = kernel(lambda u, v: hop(u, v, None, False))(links, psi)
    assert "llvm.prefetch" in sources[0]
    assert_close(got, hop(links, psi, None, False))


def far_stencil(a):
    return shift(shift(a, 0, -7), 1) * shift(a, 1, -3), total(shift(a, 1) * a)


@pytest.mark.parametrize(("precision", "parity"), [("double", None), ("double", EVEN), ("single", ODD)])
def test_two_rows_fill_the_vectors_that_one_leaves_half_empty(monkeypatch, precision, parity):
    sources, compile_kernel = [], cpu.compile_kernel
    for threshold in ("_FEWEST_PAIRED_SITES", "_PREFETCHED_BYTES", "_STREAMED_BYTES"):
        monkeypatch.setattr(cpu, threshold, 0)
    monkeypatch.setattr(cpu, "compile_kernel", lambda source: sources.append(source) or compile_kernel(source))
    width, tolerance = (vector_bytes() // 8, 1e-13) if precision == "double" else (vector_bytes() // 4, 1e-5)
    extents = (3 * width // 2 * (1 if parity is None else 2), 6, 2, 4)
    links = both_ways(random_links(extents, seed=0, precision=precision))
    psi = random_spinor(extents, seed=1, precision=precision)
    if parity is not None:
        links, psi = take_parity(links, parity), take_parity(psi, 1 - parity)
    with refqcd.use_backend("numpy-fused"):
        hopped = kernel(lambda u, v: hop(u, v, parity, False))(links, psi)
        field, summed = kernel(far_stencil)(psi)
    assert not any("masked.store" in source for source in sources)
    assert_close(hopped, hop(links, psi, parity, False), tolerance)
    for got, want in zip((field, summed), far_stencil(psi), strict=True):
        assert_close(got, want, tolerance)


def test_a_pooled_buffer_is_not_reused_while_a_view_of_it_lives():
    x = random_spinor((8, 8, 12, 12), seed=0)
    with refqcd.use_backend("numpy-fused"):
        view = axpy(1.0, x, x)[3]
        for _ in range(6):
            axpy(5.0, x, x)
    assert np.array_equal(view, 2 * x[3])


@pytest.mark.parametrize("processor", ["haswell", "x86-64"])
def test_processors_without_avx512(monkeypatch, processor):
    if "+avx2" not in target()[1]:
        pytest.skip("this processor cannot run that code")
    monkeypatch.setenv("REFQCD_CPU", processor)
    links = random_links((6, 2, 4, 2), seed=0)
    psi = take_parity(random_spinor((6, 2, 4, 2), seed=1), 1)
    want = WilsonHop(links).onto(EVEN)(psi)
    prepared = take_parity(both_ways(links), EVEN)
    with refqcd.use_backend("numpy-fused"):
        assert_close(kernel(lambda u, v: hop(u, v, EVEN, False))(prepared, psi), want)


def test_new_masses_and_coefficients_compile_nothing(monkeypatch):
    links, psi = random_links((4, 2, 2, 2), seed=0), random_spinor((2, 2, 2, 2), seed=1, ls=4)

    def work(mass, b, rho, a):
        result = Mobius(links, mass, 1.8, ls=4, b=b, c=b - 1.25).schur(EVEN, "left")(psi)
        return stout(links, rho), dot(psi, axpy(a, psi, result))

    with refqcd.use_backend("numpy-fused"):
        work(0.1, 1.5, 0.1, 0.5)
        monkeypatch.setattr(launch, "_compile", lambda *_: pytest.fail("a kernel was compiled"))
        got = work(0, 2, 1, 3)
    for mine, eager in zip(got, work(0, 2, 1, 3), strict=True):
        assert_close(mine, eager)


def test_a_fused_backend_never_falls_back_to_eager():
    x = refqcd.get_backend("strict").asarray(random_spinor((2, 2, 2, 2), seed=0))
    with refqcd.use_backend("numpy-fused"), pytest.raises(refqcd.FieldError, match="fused backends take"):
        axpy(1.0, x, x)
