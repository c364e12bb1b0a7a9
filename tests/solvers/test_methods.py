"""The solvers on diagonal operators, whose solutions are known, and their ways of failing."""

import pickle

import numpy as np
import pytest

from refqcd import FieldError, ParameterError
from refqcd.dirac import Wilson
from refqcd.gauge import random_links
from refqcd.lattice import random_spinor
from refqcd.solvers import ConvergenceError, bicgstab, cg, cg_iterations, cgnr, multishift_cg, true_residual

EXTENTS = (2, 2, 2, 4)
SOURCE = random_spinor(EXTENTS, seed=1)
SPECTRUM = np.geomspace(0.01, 1, SOURCE.size).reshape(SOURCE.shape)


def diagonal(psi):
    return SPECTRUM.astype(psi.real.dtype) * psi


def residual(operator, x, source):
    return np.linalg.norm(source - operator(x)) / np.linalg.norm(source)


@pytest.mark.parametrize("solver", [cg, bicgstab])
@pytest.mark.parametrize(("dtype", "accuracy"), [(np.complex128, 1e-14), (np.complex64, 1e-5)])
def test_a_solve_goes_as_far_as_the_precision_allows(solver, dtype, accuracy):
    solution = solver(diagonal, SOURCE.astype(dtype))
    assert solution.x.dtype == dtype
    assert residual(diagonal, solution.x, SOURCE) < accuracy
    np.testing.assert_allclose(solution.x, SOURCE / SPECTRUM, rtol=100 * accuracy)


@pytest.mark.parametrize("solver", [cg, bicgstab])
def test_the_true_residual_and_the_iterations_are_reported(solver):
    told = []
    solution = solver(diagonal, SOURCE, tolerance=1e-6, progress=lambda *step: told.append(step))
    assert 1e-8 < solution.residual <= 1e-6
    assert solution.residual == pytest.approx(residual(diagonal, solution.x, SOURCE))
    assert solution.residual == pytest.approx(true_residual(diagonal, solution.x, SOURCE))
    assert [count for count, _ in told] == list(range(1, solution.iterations + 1))
    assert told[-1][1] == pytest.approx(solution.residual)


def test_cg_ends_after_as_many_iterations_as_there_are_eigenvalues():
    steps = cg_iterations(lambda psi: psi * np.array([1.0, 2.0, 5.0]), SOURCE)
    sizes = [next(steps)[1] for _ in range(3)]
    assert sizes[1] > 1
    assert sizes[2] < 1e-12


def test_each_right_hand_side_reaches_its_own_tolerance():
    sources = np.stack([1e20 * SOURCE, 0 * SOURCE, 1e-20 * SOURCE * (SPECTRUM < 0.02)])
    solution = cg(diagonal, sources, tolerance=1e-8, batched=True, guess=np.stack([0 * SOURCE, SOURCE, 0 * SOURCE]))
    assert not solution.x[1].any()
    expected = [residual(diagonal, solution.x[0], sources[0]), 0, residual(diagonal, solution.x[2], sources[2])]
    assert solution.residuals == pytest.approx(expected, rel=1e-5)
    assert max(expected) <= 1e-8


def test_mixed_precision_iterates_in_single_and_ends_in_double():
    types = []

    def watched(psi):
        types.append(psi.dtype)
        return diagonal(psi)

    solution = cg(watched, 1e-60 * SOURCE, inner_precision="single")
    assert residual(diagonal, solution.x, 1e-60 * SOURCE) < 1e-14
    assert types.count(np.complex64) == solution.iterations
    assert types.count(np.complex128) < 6


def test_a_good_guess_saves_iterations():
    rough = cg(diagonal, SOURCE, tolerance=1e-8)
    assert cg(diagonal, SOURCE, tolerance=1e-8, guess=rough.x).iterations == 0
    assert cg(diagonal, SOURCE, tolerance=1e-10, guess=rough.x).iterations < rough.iterations / 2


@pytest.mark.parametrize("options", [{}, {"inner_precision": "single"}, {"batched": True}])
def test_multishift_cg_solves_every_shift(options):
    shifts, source = [0.5, 0, 1e4, -0.005], np.stack([SOURCE, 1e-9 * SOURCE.conj()])
    for shift, solution in zip(shifts, multishift_cg(diagonal, source, shifts, **options), strict=True):
        np.testing.assert_allclose(solution.x, source / (SPECTRUM + shift), rtol=1e-11)
        assert solution.residual < 1e-14


def test_multishift_cg_costs_as_much_as_its_hardest_system():
    alone = cg(diagonal, SOURCE, tolerance=1e-10).iterations
    solutions = multishift_cg(diagonal, SOURCE, [0.3, 0.0, 0.01], tolerance=1e-10)
    assert [solution.iterations for solution in solutions] == [alone] * 3


@pytest.mark.parametrize("solver", [cg, cgnr, bicgstab, lambda *system: multishift_cg(*system, [1.0])[0]])
def test_a_zero_source_gives_zero(solver):
    solution = solver(Wilson(random_links(EXTENTS, seed=0), 0.1), 0 * SOURCE)
    assert (solution.iterations, solution.residual, solution.x.any()) == (0, 0, False)


@pytest.mark.parametrize("solver", [cg, bicgstab, lambda *system, **options: multishift_cg(*system, [0, 1], **options)])
def test_an_unconverged_solve_carries_its_last_iterate(solver):
    with pytest.raises(ConvergenceError, match=r"did not converge.*after 7 iterations") as caught:
        solver(diagonal, SOURCE, max_iterations=7)
    last = pickle.loads(pickle.dumps(caught.value)).solution
    assert last.iterations == 7
    assert 1e-4 < last.residual == pytest.approx(residual(diagonal, last.x, SOURCE))
    assert last.residual < 1


def test_a_nan_stops_the_solve_at_the_last_finite_iterate():
    calls = iter(range(100))
    with pytest.raises(ConvergenceError, match="NaN") as caught:
        cg(lambda psi: diagonal(psi) * (np.nan if next(calls) == 4 else 1), SOURCE)
    assert caught.value.solution.iterations == 4
    assert np.isfinite(caught.value.solution.x).all()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: cg(diagonal, SOURCE * np.nan), "source holds a NaN"),
        (lambda: cg(diagonal, SOURCE, guess=SOURCE * np.nan), "NaN"),
        (lambda: cg(lambda psi: -psi, SOURCE), "not positive definite"),
        (lambda: bicgstab(lambda psi: 0 * psi, SOURCE), "broke down"),
        (lambda: cgnr(0.0 * Wilson(random_links(EXTENTS, seed=0), 0.1), SOURCE), "singular"),
        (lambda: cg(diagonal, SOURCE.astype(np.complex64), tolerance=1e-12), "single precision allows no less"),
    ],
)
def test_failures_name_their_cause(attempt, message):
    with pytest.raises(ConvergenceError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: cg(diagonal, SOURCE, tolerance=0.0), ParameterError, "positive"),
        (lambda: cg(diagonal, SOURCE, inner_precision="half"), ParameterError, "double or single"),
        (lambda: cg(diagonal, SOURCE, batched=True), FieldError, "first axis"),
        (lambda: cg(diagonal, SOURCE, guess=SOURCE[:2]), FieldError, "x is"),
        (lambda: cgnr(diagonal, SOURCE), ParameterError, "adjoint"),
        (lambda: multishift_cg(diagonal, SOURCE, [1j]), ParameterError, "real"),
    ],
)
def test_bad_requests_are_refused(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
