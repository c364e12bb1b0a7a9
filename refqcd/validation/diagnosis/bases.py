"""Other gamma bases: those with a name, and a fit for any other."""

from collections.abc import Callable, Iterator

import numpy as np

from ...conventions.formulas import BASES
from .fields import Values, has_spin, rms
from .problem import FAR_FETCHED, Guess, Problem
from .sample import Sample

_SPINORS, _STARTS, _STEPS = 48, 8, 25


def named_bases() -> Iterator[tuple[str, Values, float]]:
    """Describe each state that a spinor may be in, with the matrix that brings it back and its rarity."""
    for name, matrix in BASES.items():
        if not np.array_equal(matrix, np.eye(4)):
            yield f"in the {name} basis", matrix, 0
        if not np.allclose(matrix, matrix.conj().T):
            yield f"converted from the {name} basis without having been in it", matrix.conj().T, 1


def spin_change(matrix: Values) -> Callable[[Values], Values]:
    """Return what multiplies spinors by a matrix."""
    return lambda field: np.moveaxis(np.tensordot(matrix, field, (1, -2)), 0, -2)


def in_other_spins(problem: Problem, cause: str, text: str, matrix: Values, rarity: float = 0) -> Guess:
    """Guess that the spinors are multiplied by a matrix on the way in and on the way out."""
    change = spin_change(matrix)
    return Guess(
        cause, text, read=change, among=has_spin, write=change if problem.kind.has_spin else None, rarity=rarity
    )


def fitted_basis(problem: Problem, sample: Sample) -> Guess | None:
    """Fit output = A·kernel(B·input) with spin matrices A and B, and return it if both can be unitary.

    The kernel is linear, so 16 runs give its result for any B. A and B then cost no more runs.
    """
    if not problem.kind.has_spin or not problem.finite.all() or problem.wrong.mean() < 0.05:
        return None
    rows = np.flatnonzero(sample.want)
    rows = rows[:: 1 + rows.size // _SPINORS]
    got, want = (sample.spinors_of(field)[rows] for field in (problem.got, problem.want))
    if rows.size < 8 or not got.any():
        return None
    after = np.linalg.lstsq(want, got)[0].T
    if rms(want @ after.T - got) <= 5 * problem.tolerance * rms(got):
        return _as_guess(after, np.eye(4), "the output is in a basis that has no name here")
    picks = (Guess("", "", read=spin_change(unit), among=has_spin) for unit in np.eye(16).reshape(16, 4, 4))
    units = [sample.model([pick], all_spins=True) for pick in picks]
    if any(unit is None for unit in units):
        return None
    responses = np.stack([unit[rows] for unit in units if unit is not None], axis=-1)
    for seed in range(_STARTS):
        after, before, misfit = _solve(responses, got, seed)
        if misfit <= 5 * problem.tolerance:
            return _as_guess(after, before, "the gamma matrices are those of a basis that has no name here")
    return None


def _solve(responses: Values, got: Values, seed: int) -> tuple[Values, Values, float]:
    """Take Gauss-Newton steps in B from a random unitary matrix, with the best A at each."""
    before = np.linalg.qr(np.random.default_rng(seed).normal(size=(4, 4, 2)) @ [1, 1j])[0].ravel()
    for _ in range(_STEPS):
        result = responses @ before
        after = np.linalg.lstsq(result, got)[0].T
        left = got - result @ after.T
        misfit = rms(left) / (rms(got) or 1.0)
        if misfit < 1e-15:
            break
        slopes = np.concatenate([(after @ responses).reshape(-1, 16), np.kron(result, np.eye(4))], axis=1)
        before = before + np.linalg.lstsq(slopes, left.ravel(), 1e-10)[0][:16]
        # Keeping B unitary keeps it from shrinking onto the spins that are easiest to fit.
        rows, _, columns = np.linalg.svd(before.reshape(4, 4))
        before = (rows @ columns).ravel()
    return after, before.reshape(4, 4), misfit


def _as_guess(after: Values, before: Values, text: str) -> Guess | None:
    """A change of basis keeps lengths. A multiple of the unit matrix is a scale, and no change of basis."""
    product = after @ before
    sizes = np.linalg.svd(product, compute_uv=False)
    is_scale = all(np.allclose(m, m[0, 0] * np.eye(4), atol=1e-3 * np.abs(m).max()) for m in (after, before))
    if is_scale or not np.allclose(sizes, 1, atol=1e-3):
        return None
    return Guess(
        "gamma-basis",
        text,
        read=spin_change(before),
        among=has_spin,
        write=spin_change(after),
        rarity=FAR_FETCHED,
        is_fit=True,
        free=64,
    )
