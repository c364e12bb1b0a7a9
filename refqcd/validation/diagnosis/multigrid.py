"""Slips in the parts of multigrid: in some of the coarse links, in the basis, or in the order of a coarse index."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...catalogue.even_odd_forms import DIAGONAL, FULL, OFF_DIAGONAL
from ...catalogue.roles import Role
from ...lattice.kinds import ArrayKind
from ...multigrid.coarse_operator import HOPS, OPPOSITE, STENCIL, adjoint_links
from .fields import Change, Values, by_site, rms
from .problem import Guess, Problem
from .solves import equation_of
from .terms.regression import drawn
from .wording import COARSE_LINKS, listed, number

_SITES = 24
_NEAR = 0.02
"""A fit that leaves less than this share of the error is worth a comparison in full."""
_ALL = np.arange(len(STENCIL))
_GROUPS = {
    "all nine matrices": _ALL,
    "all hops": _ALL[:8],
    "all forward hops": _ALL[:4],
    "all backward hops": _ALL[4:8],
}
_Effect = Callable[[Values, int], Values]
"""Says what a field of matrices adds to some sampled elements of the output, if it stands at a place of the stencil."""


class _Slip(NamedTuple):
    """What some of a stencil's matrices may be in place of the right ones."""

    text: str
    change: Change
    places: tuple[int, ...] = tuple(_ALL)


def _is_stencil(kind: ArrayKind) -> bool:
    return kind.is_coarse and kind.is_matrices


def _is_coarse_field(kind: ArrayKind) -> bool:
    return kind.is_coarse and kind.is_fermion


def multigrid_slips(problem: Problem) -> Iterator[Guess]:
    """List the guesses that apply. Of the many about coarse links, only those that fit some sites are listed."""
    for name in problem.inputs(lambda kind: kind.leading_axis == "vector"):
        yield Guess("conjugated", f"the vectors of {name} are read conjugated", about=name, reads={name: np.conj})
    exchanged = functools.partial(np.flip, axis=-2)
    text = "the two chiralities of the coarse {} are exchanged"
    if _is_coarse_field(problem.kind):
        yield Guess("gamma-basis", text.format("output"), about="coarse output", write=exchanged)
    if problem.inputs(_is_coarse_field):
        yield Guess("gamma-basis", text.format("input"), about="coarse input", read=exchanged, among=_is_coarse_field)
    if _is_stencil(problem.kind):
        for words, change in _fitted(problem, problem.want, _as_output):
            yield Guess("term", f"in the coarse links, {words}", about=words, write=change)
    elif stencils := problem.inputs(_is_stencil):
        ((name, stencil),), applied = stencils.items(), equation_of(problem) or problem
        if applied.call.value(Role.FORM) in (FULL, DIAGONAL, OFF_DIAGONAL) and not applied.call.value(Role.NORMAL):
            for words, change in _fitted(applied, stencil, _as_operator):
                yield Guess("term", f"in the coarse operator, {words}", about=words, reads={name: change})


def _slips(size: int) -> Iterator[_Slip]:
    def moved(sign: int, links: Values) -> Values:
        return np.stack([np.roll(own, -sign * step, -3 - mu) for own, (mu, step) in zip(links, STENCIL, strict=True)])

    yield _Slip("transposed", np.matrix_transpose)
    yield _Slip("conjugated", np.conj)
    yield _Slip("replaced by the adjoint", lambda links: links.conj().mT)
    yield _Slip("replaced by the matrix of the opposite direction", lambda links: links[OPPOSITE])
    yield _Slip("moved to the opposite direction", lambda links: links, tuple(OPPOSITE))
    yield _Slip("read on the site at the other end of the hop", functools.partial(moved, 1))
    yield _Slip("read one step against the hop", functools.partial(moved, -1))
    yield _Slip("taken from the opposite hop's adjoint, as if M were Hermitian", adjoint_links)
    if size % 2 == 0:
        signs, interleaved = np.repeat([1, -1], size // 2), np.arange(size).reshape(2, -1).T.ravel()
        text = "taken from the opposite hop's adjoint, as if M were γ5-Hermitian"
        yield _Slip(text, lambda links: np.outer(signs, signs) * adjoint_links(links))
        yield _Slip("ordered with the chiralities exchanged", lambda links: np.roll(links, size // 2, (-2, -1)))
        yield _Slip("ordered with the chirality fastest", lambda links: links[..., interleaved[:, None], interleaved])


def _fitted(
    problem: Problem, stencil: Values, effect_at: Callable[[Problem, tuple[Values, ...]], _Effect]
) -> Iterator[tuple[str, Change]]:
    """Find which matrices have one slip, or what weights they have. The output is linear in each."""
    wrong = np.argwhere(by_site(problem.wrong) & ~by_site(~problem.finite))
    sites = tuple(drawn(wrong, _SITES).T)
    error, effect = _on(sites, problem.got - problem.want).ravel(), effect_at(problem, sites)
    if not error.size:
        return

    def weights_of(effects: Values) -> Values | None:
        weights: Values = np.linalg.lstsq(effects.T, error, 1e-9)[0]
        return weights if rms(weights @ effects - error) < _NEAR * rms(error) else None

    right = np.array([effect(own, d).ravel() for d, own in enumerate(stencil)])
    if (weights := weights_of(right)) is not None:
        resolution = max(10 * problem.tolerance, 1e-9)
        texts = np.array([number(1 + weight, resolution) for weight in weights])
        clauses = (_weighted(np.flatnonzero(texts == text), text) for text in dict.fromkeys(texts) if text != "1")
        yield ", and ".join(clauses), functools.partial(np.multiply, (1 + weights).reshape(-1, *[1] * 6))
    for slip in _slips(stencil.shape[-1]):
        effects = np.array([effect(own, d).ravel() for own, d in zip(slip.change(stencil), slip.places, strict=True)])
        if (weights := weights_of(effects - right)) is not None:
            chosen = np.flatnonzero(weights.real > 0.5)
            yield f"{_subject(chosen)} {slip.text}", functools.partial(_with_slip, slip, chosen)


def _on(sites: tuple[Values, ...], field: Values) -> Values:
    index: tuple[Any, ...] = (..., *sites, slice(None), slice(None))
    return np.asarray(field[index])


def _subject(chosen: Values) -> str:
    """Name some of a stencil's matrices, with the verb that suits them."""
    group = next((name for name, own in _GROUPS.items() if np.array_equal(own, chosen)), None)
    names = ["the site term" if d == len(HOPS) else f"the {COARSE_LINKS[d]} hop" for d in chosen]
    return f"{group or listed(names or ['none'])} {'is' if len(chosen) == 1 else 'are'}"


def _weighted(chosen: Values, weight: str) -> str:
    return f"{_subject(chosen)} {'missing' if weight == '0' else f'multiplied by {weight}'}"


def _with_slip(slip: _Slip, chosen: Values, stencil: Values) -> Values:
    changed = stencil.copy()
    changed[chosen] = 0
    changed[np.take(slip.places, chosen)] += slip.change(stencil)[chosen]
    return changed


def _as_output(_: Problem, sites: tuple[Values, ...]) -> _Effect:
    return lambda matrices, place: np.multiply.outer(place == _ALL, matrices[sites])


def _as_operator(problem: Problem, sites: tuple[Values, ...]) -> _Effect:
    call = problem.call
    psi, form = call.inputs[-1].reshape(*call.inputs[-1].shape[:-2], -1, 1), call.value(Role.FORM)

    def effect(matrices: Values, place: int) -> Values:
        mu, step = STENCIL[place]
        if call.value(Role.DAGGER):
            matrices, step = np.roll(matrices, step, -3 - mu).conj().mT, -step
        is_used = form in (FULL, OFF_DIAGONAL if step else DIAGONAL)
        term = matrices[sites] @ _on(sites, np.roll(psi, -step, -3 - mu))
        return np.asarray(is_used * call.value(Role.SCALE) * term)

    return effect
