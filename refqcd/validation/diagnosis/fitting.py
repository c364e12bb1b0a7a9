"""Gauss-Newton fits of parameters and phases to the sampled output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .fields import Values, rms
from .parameters import Unknown
from .problem import Guess, Guesses
from .sample import Sample

_MOST_STEPS = 24
_STALLED = 0.93
"""A step that leaves more than this of the misfit ends the fit."""
_FAR, _DESCENTS = 0.3, 3
_DIFFERENCE = 1e-7
_REWEIGHTINGS = 12


def best_factor(model: Values, target: Values) -> complex:
    """Return the α that minimises |target − α·model|."""
    return complex(np.vdot(model, target) / (np.vdot(model, model) or 1.0))


@dataclass(frozen=True)
class Fit:
    """Fits `unknowns` on top of the guesses `fixed`, so that the sample equals `target`."""

    sample: Sample
    fixed: Guesses
    unknowns: Sequence[Unknown]
    target: Values
    scaled: bool = False
    """Whether a factor in front is free too."""
    robust: bool = False
    """Whether to fit most elements exactly, and let the others be as wrong as they are."""

    def solve(self, start: Values | None = None) -> tuple[Values, float]:
        """Return the numbers and the relative misfit. Without a `start`, the one unknown's likeliest is taken."""
        if not self.target.any():
            return np.concatenate([unknown.stated for unknown in self.unknowns]), np.inf
        starts = [self.unknowns[0].stated, *self.unknowns[0].starts] if start is None else [start]
        tried = [(values, self._residual(values)) for values in starts]
        # A parameter that is far off may lie beyond a pole, as of a κ, and then the nearest start is not the best.
        descents = _DESCENTS if self._misfit(tried[0][1]) > _FAR and starts[0].size <= 2 else 1
        ends = []
        for values, residual in sorted(tried, key=lambda pair: self._misfit(pair[1]))[:descents]:
            ends.append(self._descend(values, residual))
            if ends[-1][1] < _FAR / 100:
                break
        return min(ends, key=lambda end: end[1])

    def _descend(self, values: Values, residual: Values | None) -> tuple[Values, float]:
        slopes = None
        for _ in range(_MOST_STEPS):
            misfit = self._misfit(residual)
            if residual is None or misfit < 5e-16:
                break
            slopes = self._slopes(values, residual) if slopes is None else slopes
            step = self._step(slopes, residual)
            if self._misfit(residual + slopes @ step) > (1 + _STALLED) / 2 * misfit:
                break
            for length in (1, 0.4, 0.1):
                there = self._residual(values + length * step)
                if self._misfit(there) < misfit:
                    values, residual = values + length * step, there
                    break
            left = self._misfit(residual) / misfit
            if left > _STALLED:
                break
            slopes = slopes if left < 0.02 else None  # Near the solution the old slopes will do.
        return values, self._misfit(residual)

    def guesses(self, values: Values, resolution: float) -> list[Guess]:
        """Describe the unknowns that came out other than they were stated."""
        changed = zip(self.unknowns, self._split(values), strict=True)
        return [u.guess(own, resolution) for u, own in changed if np.abs(own - u.stated).max() > resolution]

    def _split(self, values: Values) -> list[Values]:
        return np.split(values, np.cumsum([unknown.stated.size for unknown in self.unknowns])[:-1])

    def _residual(self, values: Values) -> Values | None:
        if not np.abs(values).max() < 1e6:
            return None
        model = self.sample.model([*self.fixed, *self.guesses(values, 0.0)])
        if model is None:
            return None
        return np.asarray(model * (best_factor(model, self.target) if self.scaled else 1.0) - self.target)

    def _misfit(self, residual: Values | None) -> float:
        if residual is None:
            return np.inf
        size = np.quantile(np.abs(residual[self.target != 0]), 0.25) if self.robust else rms(residual)
        return float(size) / rms(self.target)

    def _slopes(self, values: Values, residual: Values) -> Values:
        columns = []
        for unit, size in zip(np.eye(values.size), _DIFFERENCE * np.maximum(np.abs(values), 1.0), strict=True):
            there = self._residual(values + size * unit)
            columns.append(np.zeros_like(residual) if there is None else (there - residual) / size)
        slopes = np.stack(columns, axis=1)
        # A number that has no effect would be fitted to the rounding errors of the differences.
        return np.where(np.abs(slopes).max(axis=0) > 1e-6 * np.abs(self.target).max(), slopes, 0)

    def _step(self, slopes: Values, residual: Values) -> Values:
        weights = np.ones(residual.size)
        for _ in range(_REWEIGHTINGS if self.robust else 1):
            a, b = slopes * weights[:, None], residual * weights
            step = -np.linalg.lstsq(np.concatenate([a.real, a.imag]), np.concatenate([b.real, b.imag]), 1e-6)[0]
            left = np.abs(residual + slopes @ step)
            weights = 1 / (left + np.quantile(left[self.target != 0], 0.25) + 1e-15 * rms(self.target))
        return np.asarray(step)
