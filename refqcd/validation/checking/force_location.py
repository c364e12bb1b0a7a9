"""The links on which a user's force is not the derivative of the user's action, found by moving only some."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...algebra.representations import generators
from ...conventions.arrangement import HostArray
from ...conventions.encodings.algebra_bases import ALGEBRA_BASES
from ..diagnosis.wording import AXES, listed, number
from .force_probes import Probes
from .slopes import Differences, Direction, Slope, in_a_row

_MOST_LINKS = 12
_GELL_MANN = np.array(ALGEBRA_BASES["tmlqcd"].matrices)
"""i times λ1 … λ8."""
_CLEAR = 1000
"""A fault so many times the tolerance shows in one random direction. A fainter one gets three."""
_CERTAIN = 30
"""Extrapolation may stop early at a mismatch of so many uncertainties."""


class _OutOfTimeError(Exception):
    pass


class Locator:
    """Collects clauses for people and the same facts for programs."""

    def __init__(
        self, differences: Differences, probes: Probes, force: HostArray, generator: np.random.Generator, seconds: float
    ) -> None:
        self._differences, self._force, self._generator = differences, force, generator
        self._allowed = probes.tolerance * probes.typical_force(force)
        self._deadline = time.monotonic() + seconds
        excesses = list(zip(probes.probes, (one.excess for one in probes.mismatches(force)), strict=True))
        self._draws = 1 if max(excess for _, excess in excesses) > _CLEAR else 3
        self._directions = sorted({probe.mu for probe, excess in excesses if excess > 1 and probe.mu is not None})
        self._numbers = np.arange(force.size // 9).reshape(force.shape[:5])[self._directions]
        self.clauses: list[str] = []
        self.where: dict[str, Any] = {"wrong_directions": self._directions, "search_complete": False}

    def locate(self, factor: float) -> None:
        """Find directions, links, slices and generators. Numbers are shown with the user's `factor`."""
        with contextlib.suppress(_OutOfTimeError):
            if self._directions:
                self.clauses.append(f"it disagrees on links along {listed(AXES[mu] for mu in self._directions)}")
                if not self._links(factor):
                    self._slices()
                self._generators()
            self.where["search_complete"] = True
        if not self.where["search_complete"]:
            self.clauses.append("the search ran out of time; give it more `seconds`, or a smaller lattice")

    def _links(self, factor: float) -> bool:
        """List wrong links, and say whether those are all."""
        found: list[dict[str, Any]] = self.where.setdefault("wrong_links", [])
        search, is_all = self._bisect(self._numbers.ravel()), False
        try:
            for link in itertools.islice(search, _MOST_LINKS):
                mu, *site = map(int, np.unravel_index(link, self._force.shape[:5]))
                found.append({"site": site[::-1], "direction": mu})
                if len(found) == 1:
                    self.where |= found[0]
                    self.clauses.append(f"on {_label(found[0])}, {self._worst_element(link, factor)}")
            is_all = bool(found) and next(search, None) is None
        finally:
            self.where["all_wrong_links_listed"] = is_all
            if found:
                self.clauses.append(
                    f"{'the links seen to disagree are' if is_all else 'among the links that disagree are'} "
                    + listed(map(_label, found))
                )
        return is_all

    @property
    def _is_su3(self) -> bool:
        return bool(self._force.shape[-1] == 3)

    @property
    def _basis(self) -> HostArray:
        """The matrices iλ, with tr λ² = 2."""
        return _GELL_MANN if self._is_su3 else 2j * generators(self._force.shape[-1])

    def _bisect(self, links: HostArray) -> Iterator[int]:
        if not self._disagree(links):
            return
        if len(links) == 1:
            yield int(links[0])
        else:
            for half in np.array_split(links, 2):
                yield from self._bisect(half)

    def _worst_element(self, link: int, factor: float) -> str:
        """The slope along iλ is 4 times its coefficient in the force."""
        slopes = [self._slope(Direction(np.array([link]), x[None])) for x in self._basis]
        want = factor * np.tensordot([slope.value / 4 for slope in slopes], self._basis, 1)
        got = factor * in_a_row(self._force)[link]
        at = tuple(map(int, np.unravel_index(np.abs(got - want).argmax(), want.shape)))
        resolution = max(min(1e-4, abs(got[at] - want[at]) / 100), *(abs(factor) * s.uncertainty for s in slopes))
        return (
            f"element {list(at)} is {number(got[at], resolution)}, and the action gives {number(want[at], resolution)}"
        )

    def _slices(self) -> None:
        seen = self.where.setdefault("wrong_slices", {})
        for mu, axis in enumerate(AXES):
            slices = np.moveaxis(self._numbers, 4 - mu, 0)
            seen[axis] = [n for n, links in enumerate(slices) if self._disagree(links.ravel())]
            if 0 < len(seen[axis]) < len(slices):
                self.clauses.append(f"it is seen only on links that start at {axis} = {listed(seen[axis])}")
        parities = np.indices(self._numbers.shape[1:]).sum(axis=0) % 2
        wrong = [parity for parity in (0, 1) if self._disagree(self._numbers[:, parities == parity].ravel())]
        self.where["wrong_parities"] = wrong
        if len(wrong) == 1:
            self.clauses.append(f"it is seen only on links that start at {('even', 'odd')[wrong[0]]} sites")

    def _generators(self) -> None:
        links = self._numbers.ravel()

        def along(x: HostArray) -> Callable[[], Direction]:
            return lambda: Direction(links, self._generator.uniform(-1, 1, (len(links), 1, 1)) * x)

        wrong = [a for a, x in enumerate(self._basis, start=int(self._is_su3)) if self._shows(along(x))]
        self.where["wrong_generators"] = wrong
        if 0 < len(wrong) < len(self._basis):
            whose, letter = ("Gell-Mann's", "λ") if self._is_su3 else ("the generators", "T")
            self.clauses.append(f"it is seen only along {whose} {listed(f'{letter}{a}' for a in wrong)}")

    def _disagree(self, links: HostArray) -> bool:
        return len(links) > 0 and self._shows(
            lambda: Direction.at_random(links, self._force.shape[-1], self._generator)
        )

    def _shows(self, draw: Callable[[], Direction]) -> bool:
        return any(self._differs(draw()) for _ in range(self._draws))

    def _differs(self, direction: Direction) -> bool:
        claimed, allowed = direction.slope_of(self._force), self._allowed * math.sqrt(len(direction.links))

        def is_decided(slope: Slope) -> bool:
            mismatch = abs(claimed - slope.value)
            return mismatch <= allowed or mismatch > allowed + _CERTAIN * slope.uncertainty

        slope = self._slope(direction, is_decided)
        return abs(claimed - slope.value) > allowed + slope.uncertainty

    def _slope(self, direction: Direction, is_enough: Callable[[Slope], bool] = lambda _: False) -> Slope:
        if time.monotonic() > self._deadline:
            raise _OutOfTimeError
        return self._differences.slope(direction, is_enough)


def _label(link: dict[str, Any]) -> str:
    return f"U_{AXES[link['direction']]}{tuple(link['site'])}"
