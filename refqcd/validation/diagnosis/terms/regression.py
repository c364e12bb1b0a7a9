"""Least squares: over all columns of a dictionary, and over the few of very many that explain a target."""

import math

import numpy as np

from ..fields import Values, rms

_INDEPENDENT = 1e-7
"""A column must have this share of its length outside the span of the others."""
_SIGNIFICANT = 8
_MOST_COLUMNS = 40


def drawn(sites: Values, count: int) -> Values:
    """Choose the rows of a fit, the same ones each time."""
    return np.random.default_rng(0).permutation(sites)[:count]


def _repeated(design: Values) -> Values:
    """Find the columns that equal an earlier one, as a link that no step changes equals its input."""
    first = list({column.tobytes(): k for k, column in reversed(list(enumerate(design.T)))}.values())
    return ~np.isin(np.arange(design.shape[1]), first)


def exact_fit(design: Values, target: Values, noise: float) -> tuple[Values, float] | None:
    """Solve design·C = target, and return C with its resolution. Coefficients that noise could make are zero.

    There is no answer unless the fit is exact, unique, and has rows to spare.
    """
    norms = np.linalg.norm(design, axis=0)
    kept, coefficients, resolution = norms > 0, np.zeros((len(norms), target.shape[1]), complex), 0.0
    if len(design) < 1.1 * kept.sum() + 2:
        return None
    kept &= ~_repeated(design)
    for _ in range(2):
        columns = design[:, kept] / norms[kept]
        adjoint = columns.conj().T
        try:
            inverse = np.linalg.inv(adjoint @ columns)
        except np.linalg.LinAlgError:
            return None
        spreads, fitted, left = np.sqrt(np.abs(inverse.diagonal())), 0, target
        for _ in range(3):  # The normal equations square the condition, and refinement makes up for that.
            fitted = fitted + inverse @ (adjoint @ left)
            left = target - columns @ fitted
        if not (spreads.max(initial=0) < 1 / _INDEPENDENT and np.abs(left).max() <= noise):
            return None
        errors = _SIGNIFICANT * max(4 * rms(left), 1e-15 * rms(target), noise / 1e3) * spreads[:, None]
        coefficients[:] = 0
        coefficients[kept] = np.where(np.abs(fitted) > errors, fitted, 0) / norms[kept, None]
        resolution = float((errors[:, 0] / norms[kept]).max(initial=0))
        if np.array_equal(kept, kept := coefficients.any(axis=1)):
            break
    return coefficients, resolution


def sparse_fit(columns: Values, target: Values, noise: float) -> tuple[dict[int, complex], float] | None:
    """Find few rows of `columns` that add up to the target, by orthogonal least squares. Earlier ones win ties."""
    whole = np.einsum("kn,kn->k", columns.view(float), columns.view(float))
    lengths, preference = whole.copy(), 1 - 1e-6 * np.linspace(0, 1, len(columns))
    basis, left = np.zeros((0, len(target)), complex), target
    chosen: list[int] = []
    overlaps = columns @ left.conj()
    while np.abs(left).max() > noise / 2 and len(chosen) < min(_MOST_COLUMNS, len(target) // 3):
        is_new = lengths > _INDEPENDENT * whole + noise**2
        gains = np.where(is_new, np.abs(overlaps) ** 2 / np.where(is_new, lengths, 1), 0) * preference
        if gains.max() < min(math.log(len(columns)) / len(target), 0.5) * np.vdot(left, left).real:
            break  # Chance would do as well.
        chosen.append(int(gains.argmax()))
        unit = columns[chosen[-1]]
        for _ in range(2):
            unit = unit - (basis.conj() @ unit) @ basis
        basis = np.vstack([basis, unit := unit / np.linalg.norm(unit)])
        along, share = columns @ unit.conj(), np.vdot(unit, left)
        lengths, overlaps, left = (
            lengths - np.abs(along) ** 2,
            overlaps - along * share.conjugate(),
            left - share * unit,
        )
    fit = exact_fit(columns[chosen].T, target[:, None], noise) if chosen else None
    return fit and ({k: complex(c) for k, c in zip(chosen, fit[0][:, 0], strict=True) if c}, fit[1])
