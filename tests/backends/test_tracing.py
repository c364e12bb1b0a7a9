"""Whatever the tracer accepts must give the eager result on every backend, and the rest is refused by name."""

import numpy as np
import pytest

import refqcd
from refqcd.dirac.hop import hop
from refqcd.lattice import constant, kernel, largest, namespace, random_spinor, shift, stack_over, sum_over, total
from refqcd_backends.arguments import describe
from refqcd_backends.tracing.program import trace

EXTENTS = (5, 3, 4, 2)


def field(seed, leading=None, internal=(3, 3), precision="double", extents=EXTENTS):
    spins, colours = internal
    return random_spinor(extents, seed=seed, ls=leading, spins=spins, colours=colours, precision=precision)


def real_functions(a, b):
    xp = namespace(a)
    u, v = xp.real(a), xp.imag(b)
    angle = xp.atan2(u, v) + xp.acos(xp.maximum(xp.minimum(u, 0.9), -0.9))
    return xp.where(u > v, xp.sin(angle) * xp.exp(v), xp.cos(u) + xp.log(xp.abs(a)) + xp.sqrt(xp.abs(v)))


def rearranged(a, b):
    xp = namespace(a)
    flat = xp.reshape(xp.concat([a, xp.conj(b).mT], axis=-1), (*a.shape[:-2], 2, 9))
    return xp.stack([flat, xp.zeros_like(flat), xp.ones_like(flat) - flat]) * xp.sum(a, axis=(-2, -1), keepdims=True)


def loops(a, b):
    rows = [(0, 1, 2), (3, 0, 1), (2, 3, 0)]
    return stack_over(rows, lambda mu, *others: a @ sum_over(others, lambda nu: shift(shift(b, mu, 2), nu, -1)))


def shifted_loop(a, b):
    summed = sum_over([0, 1, 3], lambda nu: shift(a, nu) * b)
    return shift(summed, 2) - summed + sum_over([(0, 1), (2, 3)], lambda mu, nu: summed * shift(shift(b, mu), nu))


def reductions(a, b):
    xp = namespace(a)
    return {"field": a - b, "numbers": (total(shift(a, 2) @ b), largest(-xp.abs(b) - 1.0))}


SOURCES = [
    real_functions,
    rearranged,
    loops,
    shifted_loop,
    reductions,
    lambda a, b: (a / b + 2 / a - (1 - b) ** 3) / 7,
    lambda a, b: a * b + a.mT * b,
    lambda a, b: a[..., :, :1] * b[..., :1, :] + constant([[1, 0, -1j]], a),
    lambda a, b: shift(a, 3, -5) + shift(b, 0, 11) + shift(a, 2, 3),
]


def leaves(nested):
    if isinstance(nested, dict | tuple):
        return [leaf for part in (nested.values() if isinstance(nested, dict) else nested) for leaf in leaves(part)]
    return [refqcd.to_numpy(nested)]


def assert_equals_eager(backend, source, *arguments, tolerance=1e-13):
    marked = kernel(source)
    with refqcd.use_backend("numpy"):
        wanted = leaves(marked(*arguments))
    placed = [backend.asarray(a) if np.ndim(a) >= 6 else a for a in arguments]
    for got, want in zip(leaves(marked(*placed)), wanted, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        assert np.abs(got - want).max() <= tolerance * np.abs(want).max()


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: f"{source.__name__}{SOURCES.index(source)}")
def test_a_source_gives_the_eager_result(backend, source):
    assert_equals_eager(backend, source, field(0), field(1))


def test_a_slice_may_run_backwards(backend):
    if backend.library == "torch":
        pytest.skip("PyTorch has no negative steps")
    assert_equals_eager(backend, lambda a, b: a + b[..., ::-1, :], field(0), field(1))


@pytest.mark.parametrize("source", [real_functions, reductions, loops])
def test_leading_axes_and_single_precision(backend, source):
    a, b = (field(seed, leading=5, internal=(2, 2), precision="single") for seed in (0, 1))
    assert_equals_eager(backend, source, a, b, tolerance=1e-5)


def test_coefficients_keep_the_fields_precision(backend):
    def source(psi, number, strong_number, table):
        return number * psi + strong_number * (table[:, None, None, None, None, None, None] * psi)

    psi = field(0, leading=3, internal=(1, 3), precision="single")
    assert_equals_eager(backend, source, psi, 0.5j, np.float64(1.5), np.arange(3.0), tolerance=1e-6)


@pytest.mark.parametrize("parity", [0, 1])
def test_shifts_of_single_parity_fields_compose(backend, parity):
    def source(psi):
        there = shift(shift(psi, 0, 3, parity=parity), 2, -1, parity=1 - parity)
        return shift(there, 0, -1, parity=parity) + shift(psi, 0, -1, parity=parity)

    assert_equals_eager(backend, source, field(0, internal=(1, 2), extents=(3, 2, 4, 4)))


def test_the_hop_costs_the_canonical_flops():
    specs = describe([field(0, leading=8), field(1, internal=(4, 3))])
    program = trace(lambda symbols: hop(*symbols, 0, False), specs)
    assert sum(node.op in ("add", "sub", "mul") for node in program.nodes) == 1320


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (lambda a: namespace(a).linalg.inv(a), "linalg is not among"),
        (lambda a: namespace(a).roll(a, 1), "roll is not among"),
        (lambda a: a if namespace(a).real(a) > 0 else -a, "cannot branch"),
        (lambda a: a[0], "cannot index, reshape or reduce the t axis"),
        (lambda a: namespace(a).sum(a), "use shift, total or largest"),
        (lambda a: total(a) * 2, "can only return a total"),
        (lambda a: namespace(a).sqrt(a), "real arguments only"),
        (
            lambda a: (s := sum_over([0, 1], lambda nu: shift(a, nu))) + sum_over([2, 3], lambda nu: shift(s, nu)),
            "two kernels",
        ),
        (lambda a: 3.0, "must return fields"),
        (lambda a: stack_over([(0,), (1,)], lambda mu: a * (1.0, 2.0)[mu]), "symbol of stack_over"),
    ],
)
def test_the_rest_is_refused_by_name(source, words):
    with refqcd.use_backend("numpy-fused"), pytest.raises(refqcd.TraceError, match=words):
        kernel(source)(field(0))


def test_fields_that_cannot_meet_are_refused(backend):
    add = kernel(lambda a, b: a + b)
    with pytest.raises(refqcd.FieldError, match="different lattices"):
        add(backend.asarray(field(0)), backend.asarray(field(0, extents=(5, 3, 4, 4))))
    with pytest.raises(refqcd.FieldError, match="type"):
        add(*[backend.asarray(np.ones((2, 2, 2, 2, 1, 1), np.int32))] * 2)
