"""The order in which explanations are sought: single guesses first, then fits, then pairs."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .attempts import AttemptLog
from .bases import fitted_basis
from .explanations import Attempt, permutation
from .fields import Values
from .guesses import guesses
from .parameters import Unknown, unknowns
from .problem import FAR_FETCHED, UNUSUAL, Guess, OutOfTimeError, Problem
from .solves import equation_of

_PATIENCE = 0.2
"""The share of its time that the search spends on further explanations once it has one, or on unlikely pairs."""
_REFITS = 4


class Search:
    """Collects the explanations of one output in `found`. `run` may be cut short, and then keeps what it has."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.attempts = problem, AttemptLog(problem)
        self.found = self.attempts.found
        self.cut_short = False
        self.equation = equation_of(problem)
        self._effective: list[Guess] = []
        """The guesses that change the output."""
        self._fitted: dict[Unknown, tuple[Values, float]] = {}

    def run(self, *, pairs: bool) -> None:
        """Look for single causes, and then for `pairs` if no single one fits."""
        try:
            self.attempts.try_guesses()
            if self.equation is not None:
                self._through(self.equation)
                return
            self._singles()
            for stage in (self._guess_and_fit, self._two_fits, self._with_leftovers, self._two_guesses):
                if pairs and not self.found:
                    stage()
            self._other_names()
        except OutOfTimeError:
            self.cut_short = True

    @property
    def _everyday(self) -> list[Guess]:
        return [guess for guess in self._effective if guess.rarity == 0]

    def _has_single_cause(self) -> bool:
        return any(len(explanation.causes) == 1 for explanation in self.found)

    def _is_impatient(self) -> bool:
        return self.problem.reruns.spent > _PATIENCE * self.problem.reruns.seconds

    def _through(self, equation: Problem) -> None:
        """Search with the operator alone, and solve only to confirm what that finds."""
        self._any_order()
        if self._has_single_cause() or not equation.wrong.any():
            return
        inner = Search(equation)
        inner.run(pairs=True)
        self.cut_short = inner.cut_short
        self.problem.reruns.extend()
        for explanation in sorted(inner.found, key=lambda one: one.plainness):
            if not any(guess.function for guess in explanation.guesses):
                self.attempts.try_guesses(*explanation.guesses)
            elif len(explanation.parts) == len(explanation.guesses):  # No solver takes a rebuilt operator.
                self.found.append(replace(explanation, guesses=()))

    def _singles(self) -> None:
        candidates = guesses(self.problem)
        self._try_each(guess for guess in candidates if guess.rarity == 0)
        for unknown in unknowns(self.problem):
            if not self._has_single_cause():
                self._fitted[unknown] = self.attempts.try_fit([unknown])
            elif not self._is_impatient():
                self.attempts.try_fit([unknown], unknown.stated)
        self._try_each(guess for guess in candidates if guess.rarity > 0)
        self._any_order()
        if not self.found and (basis := fitted_basis(self.problem, self.attempts.sample)):
            self.attempts.try_guesses(basis)

    def _try_each(self, candidates: Iterable[Guess]) -> None:
        for guess in candidates:
            is_needless = self._has_single_cause() and (guess.rarity >= UNUSUAL or self._is_impatient())
            if not is_needless and self.attempts.try_guesses(guess):
                self._effective.append(guess)

    def _any_order(self) -> None:
        if not self._has_single_cause() and (reordered := permutation(self.problem)):
            self.found.append(reordered)

    def _guess_and_fit(self) -> None:
        for attempt, unknown in itertools.product(self.attempts.promising(fitted=False), self._fitted):
            if not self.found:
                self.attempts.try_fit([unknown], fixed=attempt.guesses, view=attempt.view)
        for unknown in self._helpful()[:1] if not self.found else ():
            # A parameter that is far off hides the other fault, so look again with the parameter roughly right.
            values, before = self._fitted[unknown][0], len(self.attempts.tried)
            for guess in self._everyday:
                self.attempts.try_guesses(guess, unknown.guess(values, 1e-6))
            for attempt in sorted(self.attempts.tried[before:], key=lambda attempt: attempt.misfit)[:_REFITS]:
                self.attempts.try_fit([unknown], values, fixed=attempt.guesses[:1], view=attempt.view)

    def _helpful(self) -> list[Unknown]:
        """List the unknowns whose fit alone lessens the difference, the best first."""
        ranked = sorted(self._fitted, key=lambda unknown: self._fitted[unknown][1])
        return [unknown for unknown in ranked if self._fitted[unknown][1] < 0.97 * self.attempts.plain_misfit]

    def _two_fits(self) -> None:
        for unknown in self._fitted:
            self.attempts.try_fit([unknown], scaled=True)
        helpful = self._helpful()
        for number, first in enumerate(helpful):
            for second in (unknown for unknown in self._fitted if unknown not in helpful[: number + 1]):
                for start in (self._fitted[first][0], first.stated)[: 1 + (second in helpful)]:
                    if not self.found:
                        self.attempts.try_fit([first, second], np.concatenate([start, second.stated]))

    def _with_leftovers(self) -> None:
        """Let rounding to a lower precision, or a fault on some faces, be the second cause."""
        if self.problem.is_field and self.attempts.plain_misfit > 1e-4:
            for unknown, (values, _) in self._fitted.items():
                self.attempts.try_fit([unknown], values, robust=True)
        for attempt in [Attempt((), (), self.attempts.plain_misfit), *self.attempts.promising(fitted=True)]:
            self.problem.reruns.check_time()
            self.attempts.verify(attempt, leftover=True)

    def _two_guesses(self) -> None:
        partners = [guess for guess in self._effective if guess.rarity < FAR_FETCHED]
        near = [attempt.guesses[0] for attempt in self.attempts.promising(fitted=False) if attempt.guesses]
        # Two faults that each spoil the whole output can hide each other, so that neither comes near alone.
        hidden = self._everyday if self.attempts.plain_misfit > 0.05 else []
        likely = [list(itertools.combinations(hidden, 2)), *([(one, other) for other in partners] for one in near)]
        unlikely = [[(one, other) for other in partners] for one in hidden]
        tried: set[frozenset[Guess]] = set()
        for number, batch in enumerate([*likely, *unlikely]):
            if self.found or (number >= len(likely) and self._is_impatient()):
                return
            for one, other in batch:
                if (one.id, one.about) != (other.id, other.about) and (pair := frozenset((one, other))) not in tried:
                    tried.add(pair)
                    self.attempts.try_guesses(one, other)

    def _other_names(self) -> None:
        """The guess that goes with a fit may be the same thing as another guess, and then both are listed."""
        pairs = [one.guesses for one in self.found if len(one.causes) > 1 and any(g.is_fit for g in one.guesses)]
        for known, other in itertools.product(pairs[:1], self._everyday):
            if other not in known and not self._is_impatient():
                self.attempts.try_guesses(other, *(guess for guess in known if guess.is_fit))
