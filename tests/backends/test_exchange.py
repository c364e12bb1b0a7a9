"""Slices that read each other's values: `mix_slices`, and the blocks along s that it joins to the hop."""

import numpy as np
import pytest

import refqcd
from gauge_paths import assert_close
from refqcd.dirac import Mobius, MobiusEofa, Shamir, zmobius_coefficients
from refqcd.gauge import random_links
from refqcd.lattice import (
    ANTIPERIODIC_TIME,
    EVEN,
    ODD,
    kernel,
    mix_slices,
    random_spinor,
    shift,
    stack_over,
    sum_over,
    total,
)
from refqcd_backends.fused import cpu
from refqcd_backends.kernel import Kernel
from refqcd_backends.memory import stored_lanes

EXTENTS, HALF = (4, 2, 2, 4), (2, 2, 2, 4)
LINKS = random_links(EXTENTS, seed=1)


def matrices(*shape):
    return np.random.default_rng(2).normal(size=(*shape, 2)) @ [1, 1j]


def mixed_stencil(m, a):
    mixed = mix_slices(m, a * shift(a, 0) + shift(a, 3))
    return mixed, total(mixed)


def assert_fused_equals_eager(function, m, a, backend, tolerance=1e-13):
    """Return whether the compiled kernel has an exchange."""
    marked = kernel(function)
    for got, want in zip(marked(m, backend.asarray(a)), function(m, a), strict=True):
        assert_close(refqcd.to_numpy(got), want, tolerance)
    return marked.program([m, a], ()).exchange_loop is not None


@pytest.fixture(params=["numpy-fused", "cupy-fused"])
def fused(request):
    try:
        backend = refqcd.get_backend(request.param)
    except refqcd.BackendUnavailableError as error:
        pytest.skip(str(error))
    with refqcd.use_backend(backend):
        yield backend


def test_the_matrices_act_on_the_last_leading_axis_and_belong_to_the_rows():
    m, a = matrices(2, 5, 5), np.stack([random_spinor(HALF, seed=n, ls=5, spins=2) for n in (0, 1)])
    assert_close(mix_slices(m, a), np.einsum("isr,nrtzyxij->nstzyxij", m, a))


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize("ls", [1, 4, 5, 16, 33, 128, 129])
def test_any_number_of_slices_works(ls, precision, fused):
    a = random_spinor((3, 1, 1, 3), seed=0, ls=ls, spins=1, colours=1, precision=precision)
    tolerance = 1e-13 if precision == "double" else 1e-5
    assert assert_fused_equals_eager(mixed_stencil, matrices(ls, ls), a, fused, tolerance) == (5 <= ls <= 128)


@pytest.mark.parametrize(
    ("function", "exchanges"),
    [
        (lambda m, a: mix_slices(m, a * mix_slices(m, a)), True),
        (lambda m, a: shift(mix_slices(m, a), 1) - mix_slices(m, a), True),
        (lambda m, a: mix_slices(m, sum_over([0, 1, 3], lambda mu: shift(a, mu))), True),
        (lambda m, a: stack_over([(0,), (3,)], lambda mu: mix_slices(m, shift(a, mu))), True),
        (lambda m, a: sum_over([0, 3], lambda mu: shift(a, mu) * mix_slices(m, a)), True),
        (lambda m, a: sum_over([0, 3], lambda mu: shift(mix_slices(m, a), mu)), False),
        (lambda m, a: mix_slices(m, a)[..., 1:, :] + mix_slices(m[0], a)[..., :1, :], True),
        (lambda m, a: mix_slices(m, a)[:, 2, ...], False),
        (
            lambda m, a: mix_slices(m, stack_over([(n % 4,) for n in range(6)], lambda mu: shift(a[0, 0, ...], mu))),
            False,
        ),
    ],
)
def test_an_exchange_combines_with_shifts_and_loops_or_is_unrolled(function, exchanges, fused):
    a = np.stack([random_spinor((3, 2, 1, 3), seed=n, ls=6, spins=3, colours=1) for n in (0, 1)])
    assert assert_fused_equals_eager(lambda m, a: [function(m, a)], matrices(3, 6, 6), a, fused) == exchanges


def test_fields_with_x_on_the_lanes_can_exchange_and_keep_their_order(fused):
    m, a = matrices(6, 6), random_spinor((3, 2, 1, 3), seed=0, ls=6, spins=2, colours=1)
    got, _ = kernel(mixed_stencil)(m, fused.asarray(a, lanes="x"))
    assert stored_lanes(got) == "x"
    assert_close(refqcd.to_numpy(got), mixed_stencil(m, a)[0])


def test_prefetches_and_streamed_stores_change_nothing(monkeypatch):
    monkeypatch.setattr(cpu, "_PREFETCHED_BYTES", 0)
    monkeypatch.setattr(cpu, "_STREAMED_BYTES", 0)
    with refqcd.use_backend("numpy-fused") as backend:
        a = random_spinor(HALF, seed=0, ls=16, spins=2, colours=1)
        assert assert_fused_equals_eager(mixed_stencil, matrices(16, 16), a, backend)


@pytest.mark.parametrize("shape", [(5, 6), (3, 5, 5), (6, 6), (5,)])
def test_matrices_of_another_shape_are_refused(shape):
    with pytest.raises(refqcd.FieldError, match="mix_slices takes matrices"):
        mix_slices(np.ones(shape), random_spinor(HALF, seed=0, ls=5))


def zmobius(links):
    b, c = zmobius_coefficients(np.linspace(0.5, 1.5, 5) + 0.1j, 1.5, 0.5)
    return Mobius(links, 0.1, 1.4, ls=5, b=b, c=c, boundary=ANTIPERIODIC_TIME)


@pytest.mark.parametrize("lanes", ["leading", "x"])
def test_a_block_after_the_hop_is_the_same_on_every_backend(backend, lanes):
    psi, x = (random_spinor(HALF, seed=seed, ls=5) for seed in (2, 3))
    with refqcd.use_backend("numpy"):
        dirac = zmobius(LINKS)
        want = x + dirac.diagonal_inverse()(dirac.hop.onto(ODD, dagger=True)(psi))
    dirac = zmobius(backend.asarray(LINKS))
    merged = dirac.diagonal_inverse() @ dirac.hop.onto(ODD, dagger=True)
    assert_close(refqcd.to_numpy(merged.add_to(*(backend.asarray(f, lanes=lanes) for f in (x, psi)))), want)


@pytest.mark.parametrize("ls", [1, 3, 7, 130])
def test_factors_and_blocks_merge_with_the_hop_in_any_order(ls):
    dirac = MobiusEofa(LINKS, 0.1, 1.4, ls=ls, b=1.5, c=0.5, shift=0.3, chirality=-1, mq2=0.2, mq3=0.7)
    weights, psi = matrices(ls), random_spinor(HALF, seed=2, ls=ls)
    inverse, numerator, hop = dirac.diagonal_inverse(), dirac.fifth.numerator, dirac.hop.onto(EVEN)
    weigh = weights[:, None, None, None, None, None, None]
    merged = weights * (numerator @ (inverse @ (weights * hop))) @ (weights * numerator)
    assert_close(merged(psi), weigh * numerator(inverse(weigh * hop(weigh * numerator(psi)))))
    back = inverse.dagger(numerator.dagger(weigh.conj() * psi))
    assert_close(merged.dagger(psi), numerator.dagger(weigh.conj() * hop.dagger(weigh.conj() * back)))


@pytest.mark.parametrize(("dirac", "expected"), [(zmobius(LINKS), 6), (Shamir(LINKS, 0.1, 1.4, ls=5), 5)])
def test_the_normal_operator_makes_few_passes(dirac, expected, monkeypatch):
    normal, psi = dirac.schur(EVEN, "left").normal, random_spinor(HALF, seed=2, ls=5)
    normal(psi)
    passes, run = [], Kernel.run_eagerly
    monkeypatch.setattr(Kernel, "run_eagerly", lambda self, *arguments: passes.append(self) or run(self, *arguments))
    normal(psi)
    assert len(passes) == expected
