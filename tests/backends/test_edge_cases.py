"""Where compiled code could easily differ from eager code, it gives the same numbers or refuses with the cause."""

import numpy as np
import pytest

import refqcd
from refqcd.algebra import exp_su3
from refqcd.algebra.polar import project_su3, project_u3
from refqcd.lattice import kernel, largest, namespace, random_spinor, shift, stack_over, sum_over, total

LINKS = random_spinor((4, 3, 2, 2), seed=1, ls=4, spins=3)
PSI = random_spinor((4, 3, 2, 2), seed=2)
REAL = PSI.real.copy()
DIRECTIONS = [(mu,) for mu in range(4)]
SPECIAL = np.array([0.0, -0.0, 1.0, -1.0, 3.0, np.inf, -np.inf, np.nan])


@pytest.fixture(params=["numpy-fused", "dask-fused", "cupy-fused"])
def fused(request):
    try:
        return refqcd.get_backend(request.param)
    except refqcd.BackendUnavailableError as error:
        pytest.skip(str(error))


def run(backend, source, *arguments):
    with refqcd.use_backend(backend) as chosen, np.errstate(all="ignore"):
        return refqcd.to_numpy(kernel(source)(*(chosen.asarray(a) if np.ndim(a) >= 6 else a for a in arguments)))


def assert_equals_eager(backend, source, *arguments):
    got, want = run(backend, source, *arguments), run("numpy", source, *arguments)
    assert got.dtype == want.dtype
    np.testing.assert_allclose(got, want, rtol=30 * np.finfo(want.dtype).eps)
    return got, want


@pytest.mark.parametrize(("dtype", "size"), [("F", 1e-25), ("F", 1e25), ("D", 1e-200), ("D", 1e200)])
@pytest.mark.parametrize("source", [lambda p, q: p / q, lambda p, q: 2 / q, lambda p, q: namespace(p).abs(p)])
def test_complex_numbers_keep_their_range(fused, source, dtype, size):
    assert_equals_eager(fused, source, (PSI * size).astype(dtype), (PSI[::-1] * size).astype(dtype))


@pytest.mark.parametrize("divisor", [1e-310, 0.0, -0.0, 3.0])
def test_a_constant_divisor_is_not_inverted(fused, divisor):
    got, want = assert_equals_eager(fused, lambda p: p / divisor, REAL * 1e-300)
    assert np.array_equal(got, want)


@pytest.mark.parametrize(
    "source",
    [
        lambda p, q: q - p,
        lambda p, q: -p - q,
        lambda p, q: -p + -q,
        lambda p, q: 0 - p,
        lambda p, q: p + 0.0,
        lambda p, q: p * 0,
        lambda p, q: (p * 0.0) / (q * -0.0 + 1) - p * -0.0,
        lambda p, q: namespace(p).zeros_like(p) * q,
        lambda p, q: namespace(p).where(p > q, 0.0, -0.0),
        lambda p, q: 1 / (q - p),
        lambda p, q: namespace(p).ones_like(p) / 0.0,
    ],
)
def test_signed_zeros_infinities_and_nan(fused, source):
    p, q = (np.broadcast_to(grid, (1, 1, 1, 2, 8, 8)).copy() for grid in np.meshgrid(SPECIAL, SPECIAL))
    got, want = assert_equals_eager(fused, source, p, q)
    assert np.array_equal(np.signbit(got[got == 0]), np.signbit(want[want == 0]))


def accumulated(p):
    alias = result = p * 2
    result += p
    return alias


@pytest.mark.parametrize(
    "source",
    [
        lambda p: ((p > -1) + (p < 1)) * p,
        lambda p: namespace(p).where((p > 0) * (p < 1), p, -p),
        lambda p: namespace(p).where(~(p > 0) | (p > 1), p, 2.0),
        lambda p: sum_over([0, 1, 2], lambda mu: shift(p, mu) > 0) * p,
        lambda p: namespace(p).sum(p > 0, axis=-1, keepdims=True) * p,
        lambda p: namespace(p).where(p > 0, 1, -1) * p,
        lambda p: np.float64(2) * p,
        lambda p: total(namespace(p).ones_like(p)),
        lambda p: total(p > 0),
        lambda p: largest(namespace(p).zeros_like(p)),
        lambda p: shift(p, 1, 10**6) - shift(p, 0, -(10**6) - 1),
        accumulated,
    ],
)
def test_truth_values_constants_and_long_shifts(fused, source):
    assert_equals_eager(fused, source, REAL.astype(np.float32))


@pytest.mark.parametrize(
    "source",
    [
        lambda u: sum_over([(0, 0.5), (1, 0.25)], lambda mu, weight: weight * u[mu, ...]),
        lambda u: stack_over([(0.5,), (0.5,)], lambda weight: weight * u[0, ...]),
        lambda u: stack_over([(-1,), (-4,), (2,)], lambda mu: u[mu, ...]),
        lambda u: stack_over(np.array([[0, 1], [3, -2]]), lambda mu, steps: shift(u[mu, ...], mu, steps)),
        lambda u: stack_over([(0, (1, 2)), (3, (0,))], lambda mu, nus: sum_over(nus, lambda nu: shift(u[mu], nu))),
        lambda u: stack_over(
            [(0,), (1,)],
            lambda mu: stack_over([(1,), (2,), (3,)], lambda nu: shift(shift(u[0], mu), nu) * shift(u[1], nu, mu)),
        ),
    ],
)
def test_rows_may_hold_numbers_negative_indices_steps_and_tuples(fused, source):
    assert_equals_eager(fused, source, LINKS)


def changes_its_argument(u):
    u += 1
    return u


def lets_a_value_escape(u):
    kept = []
    return sum_over(DIRECTIONS, lambda mu: kept.append(u[mu]) or u[0]) + kept[-1]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (lambda u: stack_over(DIRECTIONS, lambda mu: (-1 if mu == 3 else 1) * u[mu]), "has no value"),
        (lambda u: sum_over(DIRECTIONS, lambda mu: (2 if mu in (0, 1) else 1) * u[mu]), "has no value"),
        (lambda u: sum_over(DIRECTIONS, lambda mu: (2 if mu else 1) * u[mu]), "has no value"),
        (lambda u: sum_over(DIRECTIONS, lambda mu: {3: -1}.get(mu, 1) * u[mu]), "has no value"),
        (lambda u: sum_over(DIRECTIONS, lambda mu: u[3 - mu] * mu), "has no value"),
        (lambda u: sum_over([0, 4], lambda mu: u[mu]), "index 4 .* outside an axis of length 4"),
        (lambda u: sum_over([0, 4], lambda mu: shift(u, mu)), "direction from 0 to 3"),
        (lambda u: sum_over([], lambda mu: u), "at least one row"),
        (lambda u: shift(u, 4), "direction from 0 to 3"),
        (lambda u: shift(u, -1), "direction from 0 to 3"),
        (lambda u: shift(u, 0, 1.5), "whole steps"),
        (lambda u: shift(u, 0, parity=2), "parity of 0, 1"),
        (lambda u: shift(shift(u, 0), 0, parity=0), "needs its parity"),
        (lambda u: shift(shift(u, 0, parity=0), 0, parity=0), "sites of parity 0"),
        (lambda u: shift(shift(u, 0, parity=0), 1, parity=1), "even extent along y"),
        (lambda u: u if u.shape[-3] == 4 else -u, "lattice's extents"),
        (lambda u: u if total(u) else -u, "can only return a total"),
        (lambda u: namespace(u).sum(u, axis=7), "out of bounds"),
        (lambda u: namespace(u).concat([u, u[..., :1]], axis=-2), "cannot join"),
        (lambda u: namespace(u).astype(namespace(u).real(u), np.float16), "not in float16"),
        (lambda u: u[..., :0], "without elements"),
        (lambda u: u[True], "can index with"),
        (lambda u: u.conj(), "no attribute 'conj'"),
        (lambda u: u // 2, "cannot be traced"),
        (changes_its_argument, "in place"),
        (lets_a_value_escape, "only by being returned"),
    ],
)
def test_what_cannot_be_compiled_faithfully_is_refused(source, words):
    with pytest.raises(refqcd.RefqcdError, match=words):
        run("numpy-fused", source, LINKS)


def test_a_symbol_cannot_index_the_lattice():
    with pytest.raises(refqcd.TraceError, match="the t axis"):
        run("numpy-fused", lambda p: stack_over([(0,), (1,)], lambda t: p[t]), PSI)


def test_options_that_are_equal_but_act_differently_do_not_share_code(fused):
    scaled, field = kernel(lambda p, weights: p * weights[0]), np.abs(REAL).astype(np.float32)
    for weights in [(2,), (2 + 0j,), (np.float64(2),), (0.0,), (-0.0,)]:
        want = scaled(field, weights)
        with refqcd.use_backend(fused):
            got = refqcd.to_numpy(scaled(fused.asarray(field), weights))
        assert (got.dtype, got.real.tobytes()) == (want.dtype, want.real.tobytes())


def test_a_halo_that_would_fill_the_memory_is_refused():
    with pytest.raises(refqcd.FieldError, match="reaches 100000 sites along x"):
        run(refqcd.get_backend("dask-fused", chunks=(2, None, None, None)), lambda p: shift(p, 0, 10**5), PSI)


def test_an_option_must_be_hashable():
    with pytest.raises(refqcd.TraceError, match="must be hashable"):
        run("numpy-fused", lambda p, weights: p * weights[0], PSI, [2.0])


@pytest.mark.parametrize("name", ["dask", "dask-fused"])
def test_dask_reads_arguments_when_the_call_is_made(name):
    psi, weights = PSI.copy(), np.full(3, 2.0)
    with refqcd.use_backend(name) as backend:
        result = kernel(lambda field, table: field * table)(backend.asarray(psi), weights)
    psi[...], weights[...] = 0, 0
    assert np.array_equal(refqcd.to_numpy(result), 2 * PSI)


@pytest.mark.parametrize("function", [exp_su3, project_u3, project_su3])
@pytest.mark.parametrize("shape", [(2, 2), (4, 4), (3, 2), (3,)])
def test_formulas_for_three_colours_refuse_other_matrices(function, shape):
    with pytest.raises(refqcd.FieldError, match="3×3"):
        function(np.zeros(shape, complex))
