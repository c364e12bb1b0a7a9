"""One coefficient for each hop on each slice, for kernels that are a site term plus single hops."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...algebra.gamma import GAMMA5
from .bases import in_other_spins
from .fields import Values, by_site, is_links, is_matter, rms
from .problem import Guess, Guesses, Problem
from .wording import AXES, listed, number

_ELEMENTS = 8192
_MOST_ALIKE = 6
"""Without an exact fit, more suspect hops than this say nothing about any one of them."""
_HOPS = list(itertools.product(range(4), ("forward", "backward")))


class _Fitted(NamedTuple):
    """What one hop came out as on one slice."""

    hop: int
    slice: int
    own: complex
    opposite: complex
    """The coefficient of the same hop with the other spin projector."""


def fit_hops(problem: Problem) -> tuple[list[str], list[dict[str, Any]]]:
    """Say which hops are wrong and where, in clauses and as data. Both are empty if the fit says nothing."""
    applies = is_matter(problem.kind) and problem.call.entry.takes_links and problem.call.entry.accuracy == "direct"
    if not applies or not problem.finite.all() or not problem.wrong.any():
        return [], []
    at_wrong_sites = np.broadcast_to(by_site(problem.wrong)[..., None, None], problem.want.shape)
    index = np.flatnonzero(at_wrong_sites & (problem.want != 0))
    index = np.random.default_rng(0).choice(index, min(_ELEMENTS, index.size), replace=False)
    terms = _terms(problem, index, ())
    if terms is None:
        return [], []
    coordinates = np.unravel_index(index, problem.want.shape)[-6:-2][::-1]
    difference = (problem.got - problem.want).ravel()[index]
    fitted, noise, left = _fit(problem, [terms], coordinates, difference)
    if left > problem.tolerance and problem.kind.has_spin:
        opposite = _terms(problem, index, [in_other_spins(problem, "", "", GAMMA5)])
        second = _fit(problem, [terms, opposite], coordinates, difference) if opposite is not None else None
        fitted, noise, left = second if second and second[2] <= problem.tolerance else (fitted, noise, left)
    is_exact = left <= problem.tolerance
    least = max(10 * left, 1e-10) if is_exact else 0.5
    changed = [
        f for f, sigma in zip(fitted, noise, strict=True) if abs(f.own - 1) + abs(f.opposite) > max(least, 5 * sigma)
    ]
    if not is_exact and len({f.hop for f in changed}) > _MOST_ALIKE:
        return [], []
    records = [
        {"direction": AXES[mu], "sense": sense, "slice": f.slice, "coefficient": [f.own.real, f.own.imag]}
        for f in changed
        for mu, sense in [_HOPS[f.hop]]
    ]
    return list(_describe(problem, changed, least if is_exact else None)), records


def _only_direction(mu: int | None, factor: complex, links: Values) -> Values:
    return np.asarray(links * (factor * (np.arange(4) == mu)).reshape(4, 1, 1, 1, 1, 1, 1))


def _terms(problem: Problem, index: Values, guesses: Guesses) -> Values | None:
    """Separate the eight hops by running the kernel on the links of one direction, as they are and times i.

    The forward hop is linear in a link and the backward one in its conjugate. Return None if the kernel is not.
    """

    def run(mu: int | None, factor: complex) -> Values:
        problem.reruns.check_time()
        one_direction = Guess("", "", read=functools.partial(_only_direction, mu, factor), among=is_links)
        model = problem.model([*guesses, one_direction])
        return np.full(index.size, np.nan) if model is None else model.ravel()[index]

    without, terms = run(None, 0), []
    for mu in range(4):
        plain = run(mu, 1) - without
        if mu == 0 and not rms(run(mu, 2) - without - 2 * plain) < 1e-10 * rms(plain):
            return None
        turned = run(mu, 1j) - without
        terms += [(plain - 1j * turned) / 2, (plain + 1j * turned) / 2]
    return np.array(terms) if np.isfinite(terms).all() else None


def _fit(
    problem: Problem, kinds: Sequence[Values], coordinates: Sequence[Values], difference: Values
) -> tuple[list[_Fitted], Values, float]:
    """Return the coefficients, their statistical errors, and the largest relative error that they leave."""
    cells = [(hop, int(i)) for hop, (mu, _) in enumerate(_HOPS) for i in np.unique(coordinates[mu])]
    design = np.array([terms[hop] * (coordinates[_HOPS[hop][0]] == i) for terms in kinds for hop, i in cells]).T
    if len(difference) < 2 * design.shape[1]:
        return [], np.zeros(0), np.inf
    inverse = np.linalg.pinv(design.conj().T @ design, 1e-12, hermitian=True)
    changes = inverse @ (design.conj().T @ difference)
    left = difference - design @ changes
    noise = rms(left) * np.sqrt(np.abs(inverse.diagonal()))[: len(cells)]
    own, opposite = 1 + changes[: len(cells)], np.resize(changes[len(cells) :], len(cells))
    fitted = [_Fitted(*cell, complex(a), complex(b)) for cell, a, b in zip(cells, own, opposite, strict=True)]
    return fitted, noise, float(np.abs(left).max() / problem.scale)


def _fate(fitted: _Fitted, resolution: float | None) -> str:
    if resolution is None:
        return "seems to be wrong (no factor makes it right)"
    own, opposite = (number(value, max(resolution, 1e-6)) for value in (fitted.own, fitted.opposite))
    if opposite != "0":
        swapped = (own, opposite) == ("0", "1")
        return (
            "has the opposite spin projector"
            if swapped
            else f"is {own} times itself plus {opposite} times the hop with the opposite projector"
        )
    fates = {"0": "is missing", "-1": "has the wrong sign", "2": "is counted twice"}
    return fates.get(own, f"is multiplied by {number(fitted.own, resolution) if own == '1' else own}")


def _describe(problem: Problem, changed: Sequence[_Fitted], resolution: float | None) -> Iterator[str]:
    slices: dict[tuple[int, str], list[int]] = {}
    for fitted in changed:
        slices.setdefault((fitted.hop, _fate(fitted, resolution)), []).append(fitted.slice)
    hops: dict[tuple[str, str], list[str]] = {}
    for (hop, fate), own in slices.items():
        mu, sense = _HOPS[hop]
        hops.setdefault((fate, _place(problem, mu, own)), []).append(f"{sense} {AXES[mu]}")
    for (fate, place), names in hops.items():
        which = (
            "every hop"
            if len(names) == len(_HOPS)
            else f"the {listed(names)} hop"
            if len(names) == 1
            else f"each of the hops {listed(names)}"
        )
        yield f"{which} {fate} {place}"


def _place(problem: Problem, mu: int, slices: Sequence[int]) -> str:
    extent = problem.want.shape[-3 - mu]
    if len(slices) == extent:
        return "on every slice"
    kind = "face" if set(slices) <= {0, extent - 1} else "slice"
    return f"on the {kind}{'s' * (len(slices) > 1)} {AXES[mu]} = {', '.join(map(str, slices))}"
