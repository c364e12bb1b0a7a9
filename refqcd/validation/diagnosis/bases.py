"""Other gamma bases: those with a name, and a fit for any other."""

from collections.abc import Callable, Iterator

import numpy as np

from ...conventions.formulas import BASES
from .fields import Values, has_spin, rms
from .problem import Guess, Problem

_SITES, _STARTS, _SWEEPS = 64, 6, 120


def named_bases() -> Iterator[tuple[str, Values, float]]:
    """Describe each state that a spinor may be in, with the matrix that brings it back and its rarity."""
    for name, matrix in BASES.items():
        if not np.array_equal(matrix, np.eye(4)):
            yield f"in the {name} basis", matrix, 0
        if not np.allclose(matrix, matrix.conj().T):
            yield f"converted from the {name} basis without having been in it", matrix.conj().T, 1


def spin_change(matrix: Values) -> Callable[[Values], Values]:
    """Return what multiplies spinors by a matrix, and leaves other fields alone."""

    def change(field: Values) -> Values:
        return np.moveaxis(np.tensordot(matrix, field, (1, -2)), 0, -2) if has_spin(field) else field

    return change


def fitted_basis(problem: Problem) -> Guess | None:
    """Fit output = A·kernel(B·input) with spin matrices A and B, and return it if both can be unitary.

    The kernel is linear, so 16 runs give its result for any B. A and B are then solved for in turn.
    """
    if not has_spin(problem.want) or not problem.finite.all() or problem.wrong.mean() < 0.05:
        return None
    spinors = np.flatnonzero(np.abs(problem.want).max(axis=-2) > 0)
    chosen = np.random.default_rng(0).choice(spinors, min(_SITES, spinors.size), replace=False)
    *site, colour = np.unravel_index(chosen, (*problem.want.shape[:-2], problem.want.shape[-1]))
    place = (*site, slice(None), colour)
    got, want = problem.got[place], problem.want[place]
    after = np.linalg.lstsq(want, got)[0].T
    if rms(want @ after.T - got) <= 5 * problem.tolerance * rms(got):
        return _as_guess(after, np.eye(4), "the output is in a basis that has no name here")
    units = [problem.model([Guess("", "", read=spin_change(unit))]) for unit in np.eye(16).reshape(16, 4, 4)]
    if any(unit is None for unit in units):
        return None
    responses = np.stack([unit[place] for unit in units if unit is not None], axis=-1)
    for seed in range(_STARTS):
        after, before, misfit = _alternate(responses, got, seed)
        if misfit <= 5 * problem.tolerance:
            return _as_guess(after, before, "the gamma matrices are those of a basis that has no name here")
    return None


def _alternate(responses: Values, got: Values, seed: int) -> tuple[Values, Values, float]:
    before = np.random.default_rng(seed).normal(size=(16, 2)) @ [1, 1j]
    misfit = np.inf
    for sweep in range(_SWEEPS):
        after = np.linalg.lstsq(responses @ before, got)[0].T
        terms = (after @ responses).reshape(-1, 16)
        before = np.linalg.lstsq(terms, got.ravel())[0]
        previous, misfit = misfit, rms(terms @ before - got.ravel()) / (rms(got) or 1.0)
        if sweep > 8 and misfit > 0.99 * previous:
            break
    return after, before.reshape(4, 4), misfit


def _as_guess(after: Values, before: Values, text: str) -> Guess | None:
    """A change of basis keeps lengths. A multiple of the unit matrix is a scale, and no change of basis."""
    product = after @ before
    sizes = np.linalg.svd(product, compute_uv=False)
    is_scale = all(np.allclose(m, m[0, 0] * np.eye(4), atol=1e-3 * np.abs(m).max()) for m in (after, before))
    if is_scale or not np.allclose(sizes, 1, atol=1e-3):
        return None
    return Guess("gamma-basis", text, read=spin_change(before), write=spin_change(after), rarity=2, free=64)
