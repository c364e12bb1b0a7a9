"""The search for explanations: single guesses first, then fits, then pairs."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from .bases import fitted_basis
from .explanations import Attempt, Explanation, permutation, verified
from .fields import Values, rms
from .fitting import Fit, best_factor
from .guesses import guesses
from .parameters import Unknown, unknowns
from .problem import Guess, OutOfTimeError, Problem
from .readings import View, viewed, views
from .sample import Sample

_PROMISING = 4
"""How many of the guesses that came nearest are paired with all others."""
_PATIENCE = 0.2
"""The share of its time that the search spends on further explanations once it has one, or on unlikely pairs."""


class Search:
    """Collects the explanations of one output. `run` may be cut short, and then keeps what it has."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.found: list[Explanation] = []
        self.attempts: list[Attempt] = []
        self.cut_short = False
        self._effective: list[Guess] = []
        self._fitted: dict[Unknown, tuple[Values, float]] = {}

    def run(self, *, pairs: bool) -> None:
        """Look for single causes, and then for `pairs` if no single one fits."""
        try:
            self._prepare()
            self._singles()
            for stage in (self._fits_in_pairs, self._with_leftovers, self._guesses_in_pairs) if pairs else ():
                if not self.found:
                    stage()
        except OutOfTimeError:
            self.cut_short = True

    def nearest(self) -> Attempt | None:
        """Return the single guess that came nearest, if it removes most of the difference."""
        best = self._promising(fitted=True)[:1] if self.attempts and self.problem.is_field else []
        return next((attempt for attempt in best if attempt.misfit < self._plain_misfit / 4), None)

    def _prepare(self) -> None:
        self._sample = Sample(self.problem)
        self._views, self._targets = views(self.problem, self._sample.index)
        self._sizes = np.linalg.norm(self._targets, axis=1)
        self._plain_misfit = rms(self._targets[0] - self._sample.want) / (rms(self._targets[0]) or 1.0)
        self._unknowns = unknowns(self.problem)

    def _singles(self) -> None:
        self._try(())
        candidates = guesses(self.problem)
        self._try_each([guess for guess in candidates if guess.rarity == 0])
        for unknown in self._unknowns:
            if not self._satisfied():
                self._fitted[unknown] = self._fit((), (), [unknown])
        self._try_each([guess for guess in candidates if guess.rarity > 0])
        if not self._has_single_cause() and (reordered := permutation(self.problem)):
            self.found.append(reordered)
        if not self.found and (basis := fitted_basis(self.problem)):
            self._try((basis,))

    def _try_each(self, candidates: Iterable[Guess]) -> None:
        self._effective += [guess for guess in candidates if not self._satisfied() and self._try((guess,))]

    def _has_single_cause(self) -> bool:
        return any(len(explanation.causes) == 1 for explanation in self.found)

    def _is_impatient(self) -> bool:
        return self.problem.reruns.spent > _PATIENCE * self.problem.reruns.seconds

    def _satisfied(self) -> bool:
        return self._has_single_cause() and self._is_impatient()

    def _fits_in_pairs(self) -> None:
        for attempt in self._promising(fitted=False):
            for unknown in self._unknowns:
                self._fit(attempt.guesses, attempt.view, [unknown])
            if self.found:
                return
        for unknown in self._unknowns:
            self._fit((), (), [unknown], scaled=True)
        helpful = {u for u, (_, misfit) in self._fitted.items() if misfit < 0.97 * self._plain_misfit}
        by_misfit = sorted(self._fitted, key=lambda unknown: self._fitted[unknown][1])
        for first, second in itertools.combinations(by_misfit, 2):
            if first in helpful and not self.found:
                self._fit((), (), [first, second], np.concatenate([self._fitted[first][0], second.stated]))
                if not self.found and second in helpful:
                    self._fit((), (), [first, second], np.concatenate([first.stated, second.stated]))

    def _with_leftovers(self) -> None:
        """Let rounding to a lower precision, or a fault on some faces, be the second cause."""
        if self.problem.is_field and self._plain_misfit > 1e-4:
            for unknown in self._unknowns:
                self._fit((), (), [unknown], self._fitted[unknown][0], robust=True)
        for attempt in [Attempt((), (), self._plain_misfit), *self._promising(fitted=True)]:
            self._keep(verified(self.problem, attempt, leftover=True))

    def _guesses_in_pairs(self) -> None:
        likely = [guess for guess in self._effective if guess.rarity < 2]
        common = [guess for guess in likely if guess.rarity == 0]
        near = [attempt.guesses[0] for attempt in self._promising(fitted=False) if attempt.guesses]
        # Two faults that each spoil the whole output can hide each other, so that neither comes near alone.
        blind = self._plain_misfit > 0.05
        stages = [*([(first, second) for second in likely] for first in near)]
        stages += [list(itertools.combinations(common, 2)) if blind else []]
        unlikely = [[(first, second) for second in likely] for first in common if blind]
        tried = set()
        for number, stage in enumerate([*stages, *unlikely]):
            if self.found or (number >= len(stages) and self._is_impatient()):
                return
            for first, second in stage:
                if (first.id, first.about) != (second.id, second.about) and {
                    (first, second),
                    (second, first),
                }.isdisjoint(tried):
                    tried.add((first, second))
                    self._try((first, second))

    def _promising(self, *, fitted: bool) -> list[Attempt]:
        """Return the attempts that came nearest, two of a kind at most, if they are nearer than no guess at all."""
        plain = self._scaled_misfits(self._sample.want)[0]
        chosen: list[Attempt] = []
        for attempt in sorted(self.attempts, key=lambda attempt: round(attempt.misfit, 9)):
            causes = {(part.id, part.about) for part in attempt.parts}
            alike = [other for other in chosen if {(part.id, part.about) for part in other.parts} == causes]
            is_new = len(alike) < 2 and all(abs(other.misfit - attempt.misfit) > 1e-9 for other in alike)
            allowed = len(causes) == 1 and (fitted or not any(guess.free for guess in attempt.guesses))
            if allowed and is_new and attempt.misfit < 0.99 * plain:
                chosen.append(attempt)
        return chosen[:_PROMISING]

    def _scaled_misfits(self, model: Values) -> Values:
        """For each view, the relative difference that the best factor in front leaves. Good to about 1e-7."""
        with np.errstate(invalid="ignore", divide="ignore"):
            overlaps = np.abs(self._targets @ model.conj()) / (self._sizes * np.linalg.norm(model))
        both_zero = (self._sizes == 0) & (not model.any())
        return np.asarray(np.sqrt(np.clip(1 - np.where(both_zero, 1, np.nan_to_num(overlaps)) ** 2, 0, 1)))

    def _try(self, guessed: tuple[Guess, ...]) -> bool:
        """Run once, and compare with every view. Say whether the guesses change the output at all."""
        model = self._sample.model(guessed)
        if model is None or (guessed and rms(model - self._sample.want) <= 1e-15 * rms(model)):
            return False
        misfits = self._scaled_misfits(model)
        own = {guess.id for guess in guessed}
        nearest = [k for k in np.argsort(misfits, kind="stable") if len(own | {r.id for r in self._views[k]}) <= 1]
        self.attempts += [Attempt(guessed, self._views[k], float(misfits[k])) for k in nearest[: 1 if guessed else 3]]
        for k in np.flatnonzero(misfits <= max(1e-6, 10 * self.problem.tolerance)):
            target = self._targets[k]
            if rms(target - best_factor(model, target) * model) <= self._passing_misfit() * rms(target):
                self._verify(Attempt(guessed, self._views[k], float(misfits[k])))
        return True

    def _passing_misfit(self) -> float:
        return min(self._plain_misfit / 3, 10 * self.problem.tolerance)

    def _fit(
        self,
        fixed: tuple[Guess, ...],
        view: View,
        free: Sequence[Unknown],
        start: Values | None = None,
        *,
        scaled: bool = False,
        robust: bool = False,
    ) -> tuple[Values, float]:
        fit = Fit(self._sample, fixed, free, viewed(self.problem.got, view, self._sample.index), scaled, robust)
        values, misfit = fit.solve(start)
        changed = fit.guesses(values, min(max(10 * misfit, 1e-12), 1e-2))
        if changed:
            attempt = Attempt((*fixed, *changed), view, misfit)
            if misfit <= self._passing_misfit():
                self._verify(attempt, leftover=robust)
            if not robust:
                self.attempts.append(attempt)
        return values, misfit

    def _verify(self, attempt: Attempt, *, leftover: bool = False) -> None:
        """Compare in full, unless something as plain with the same causes is known."""
        candidate = Explanation(tuple(attempt.parts), 0.0)
        for known in self.found if attempt.parts else ():
            is_same = known.causes - {("scale", "")} == candidate.causes
            if len(known.causes) < len(candidate.causes) or (is_same and known.plainness <= candidate.plainness):
                return
        self._keep(verified(self.problem, attempt, leftover=leftover))

    def _keep(self, explanation: Explanation | None) -> None:
        if explanation is not None:
            self.found.append(explanation)
