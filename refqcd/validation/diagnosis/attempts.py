"""Trying guesses and fits on the sample, and keeping those that prove to be explanations."""

import itertools
from collections.abc import Sequence

import numpy as np

from .explanations import Attempt, Explanation, verified
from .fields import Values, rms
from .fitting import Fit, best_factor
from .output_changes import View, viewed, views
from .parameters import Unknown
from .problem import Guess, Problem
from .sample import Sample

_PROMISING = 4


class AttemptLog:
    """Remembers how near every attempt came. All misfits are root mean squares, relative to the output's."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.sample = problem, Sample(problem)
        self.found: list[Explanation] = []
        self.tried: list[Attempt] = []
        self._partial: Guess | None = None
        self._views, self._targets = views(problem, self.sample.index)
        self._sizes = np.linalg.norm(self._targets, axis=1)
        self.plain_misfit = rms(self._targets[0] - self.sample.want) / (rms(self._targets[0]) or 1.0)
        self._passing_misfit = min(self.plain_misfit / 3, 10 * problem.tolerance)

    def try_guesses(self, *guesses: Guess) -> bool:
        """Run once, and compare with every view. Say whether the guesses change the output at all."""
        model = self.sample.model(guesses)
        if model is None or (guesses and rms(model - self.sample.want) <= 1e-15 * rms(model)):
            return False
        if len(guesses) == 1 and self._partial is None and self._agrees_where_wrong(model):
            self._partial = guesses[0]
        misfits, own = self._scaled_misfits(model), {guess.id for guess in guesses}
        ranked = (Attempt(guesses, self._views[k], float(misfits[k])) for k in np.argsort(misfits, kind="stable"))
        without_further_cause = (one for one in ranked if len({p.id for p in one.parts}) <= max(len(own), 1))
        self.tried += itertools.islice(without_further_cause, 1 if guesses else _PROMISING)
        for k in np.flatnonzero(misfits <= max(1e-6, 10 * self.problem.tolerance)):
            target = self._targets[k]
            if rms(target - best_factor(model, target) * model) <= self._passing_misfit * rms(target):
                self.verify(Attempt(guesses, self._views[k], float(misfits[k])))
        return True

    def try_fit(
        self,
        unknowns: Sequence[Unknown],
        start: Values | None = None,
        *,
        fixed: tuple[Guess, ...] = (),
        view: View = (),
        scaled: bool = False,
        robust: bool = False,
    ) -> tuple[Values, float]:
        """Fit some unknowns, and return their values and the misfit that is left."""
        fit = Fit(self.sample, fixed, unknowns, viewed(self.problem.got, view, self.sample.index), scaled, robust)
        values, misfit = fit.solve(start)
        if changed := fit.guesses(values, min(max(10 * misfit, 1e-12), 1e-2)):
            attempt = Attempt((*fixed, *changed), view, misfit)
            if misfit <= self._passing_misfit:
                self.verify(attempt, leftover=robust)
            if not robust:
                self.tried.append(attempt)
        return values, misfit

    def verify(self, attempt: Attempt, *, leftover: bool = False) -> None:
        """Compare in full, unless an explanation with fewer causes, or as plain with the same ones, is known."""
        candidate = attempt.if_exact
        for known in self.found:
            is_same = known.causes - {("scale", "")} == candidate.causes
            if len(known.causes) < len(candidate.causes) or (is_same and known.plainness <= candidate.plainness):
                return
        if explanation := verified(self.problem, attempt, leftover=leftover):
            self.found.append(explanation)

    def promising(self, *, fitted: bool) -> list[Attempt]:
        """Return the single causes that came nearest, two of a kind at most, if they are nearer than no guess."""
        plain = self._scaled_misfits(self.sample.want)[0]
        chosen: list[Attempt] = []
        for attempt in sorted(self.tried, key=lambda one: (round(one.misfit, 9), one.if_exact.plainness)):
            causes = attempt.if_exact.causes
            alike = [other for other in chosen if other.if_exact.causes == causes]
            is_new = len(alike) < 2 and all(abs(other.misfit - attempt.misfit) > 1e-9 for other in alike)
            is_wanted = len(causes) == 1 and (fitted or not any(guess.is_fit for guess in attempt.guesses))
            if is_wanted and is_new and attempt.misfit < 0.99 * plain:
                chosen.append(attempt)
        return chosen[:_PROMISING]

    def nearest(self) -> Attempt | None:
        """Return the single cause that came nearest, if it removes most of a field's difference."""
        best = self.promising(fitted=True)[:1] if self.problem.is_field else []
        return next((attempt for attempt in best if attempt.misfit < self.plain_misfit / 10), None)

    def partial(self) -> Guess | None:
        """Return a guess that gives all the wrong elements, although it would spoil some of the right ones."""
        problem = self.problem
        model = problem.model([self._partial]) if self._partial and problem.got[problem.wrong].any() else None
        if model is None or problem.errors_of(problem.got, model)[problem.wrong].max() > problem.tolerance:
            return None
        return self._partial

    def _scaled_misfits(self, model: Values) -> Values:
        """For each view, the misfit that the best factor in front leaves. It is good to about 1e-7."""
        with np.errstate(invalid="ignore", divide="ignore"):
            overlaps = np.abs(self._targets @ model.conj()) / (self._sizes * np.linalg.norm(model))
        return np.asarray(np.sqrt(np.clip(1 - np.nan_to_num(overlaps) ** 2, 0, 1)))

    def _agrees_where_wrong(self, model: Values) -> bool:
        wrong = self.problem.wrong.ravel()[self.sample.index]
        allowed = min(self.problem.tolerance, self.problem.error / 4) * np.max(self.problem.scale)
        return bool(wrong.sum() > 8 and np.abs(model - self._targets[0])[wrong].max() <= allowed)
