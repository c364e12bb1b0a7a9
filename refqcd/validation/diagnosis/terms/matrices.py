"""Saying how the coefficients of one term differ: by a factor, in spin, or along the fifth dimension."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....algebra.gamma import GAMMA, GAMMA5
from ..fields import Values
from ..scales import best_factor
from ..wording import AXES, listed
from .weights import Phrase, reweighted, sum_of, written

_MOST_LISTED = 2
_PARTS_OF_LOOP = ("W", "W†", "tr W", "tr W†")
_SPIN_CHANGES: dict[str, Callable[[Values], Values]] = {
    "has its two chiral blocks exchanged": lambda matrix: np.roll(matrix, (2, 2), (0, 1)),
    "is multiplied by γ5": lambda matrix: GAMMA5 @ matrix,
    "is multiplied by −γ5": lambda matrix: -GAMMA5 @ matrix,
    "acts on the spins 0 and 1 only": lambda matrix: (np.eye(4) + GAMMA5) / 2 @ matrix,
    "acts on the spins 2 and 3 only": lambda matrix: (np.eye(4) - GAMMA5) / 2 @ matrix,
}
_GAMMA_PRODUCTS = {
    key: functools.reduce(np.matmul, ([*GAMMA, GAMMA5][mu] for mu in key), np.eye(4))
    for size in range(3)
    for key in itertools.combinations(range(5), size)
}
"""The sixteen of them, by their directions. 4 stands for γ5."""


@dataclass(frozen=True)
class Components:
    """What the coefficients of a term mix, and how well they are known."""

    has_spin: bool = False
    slices: int = 1
    leading: str = ""
    """The name of the axis that the slices count."""
    mass: float | None = None
    is_relative: bool = False
    """Whether only the ratios of coefficients mean something to the user."""
    resolution: float = 0.0

    def same(self, first: Values, second: Values) -> bool:
        return bool(np.abs(first - second).max() <= 3 * self.resolution)

    def factor(self, right: Values, got: Values) -> complex | None:
        """Return the factor by which the two differ, if that is all."""
        factor = best_factor(right, got)
        return factor if self.same(got, factor * right) else None


def _by_element(right: Values, got: Values, parts: Components) -> str:
    """List the elements `[s, spin, s′, spin′]` that differ, and together those that do so in the same way."""
    groups: dict[tuple[int, str, str], list[list[int]]] = {}
    for s, alpha, source, beta in np.argwhere(np.abs(got - right) > parts.resolution).tolist():
        new, old = (written(x[s, alpha, source, beta], parts.resolution) for x in (got, right))
        groups.setdefault((source - s, new, old), []).append([s, alpha, beta])
    clauses = []
    for (step, new, old), places in list(groups.items())[:_MOST_LISTED]:
        pairs = listed(dict.fromkeys(f"{beta} → {alpha}" for _, alpha, beta in places))
        is_each = {(alpha, beta) for _, alpha, beta in places} == {(n, n) for n in range(got.shape[1])}
        words = "" if is_each else f" for {'spin' if parts.has_spin else 'component'} {pairs}"
        if len(got) > 1:
            words += f" from {parts.leading} {'+' if step > 0 else '−'} {abs(step)}" * bool(step)
            words += f" at {parts.leading} = {listed(dict.fromkeys(s for s, _, _ in places))}"
        clauses.append(f"{new}, not {old},{words}")
    more = sum(map(len, list(groups.values())[_MOST_LISTED:]))
    return "has the weight " + ", and ".join(clauses + [f"other weights in {more} more elements"] * bool(more))


def _slips_along_s(blocks: Values, mass: float) -> Iterator[tuple[list[str], Values]]:
    """Spoil the matrices `[chirality, s, s′]` in the ways that codes have: a diagonal, and a band for the hop."""
    ls = blocks.shape[1]
    from_below = np.eye(ls, k=-1) - mass * np.eye(ls, k=ls - 1)
    hop = max(
        np.stack([from_below, from_below.T]),
        np.stack([from_below.T, from_below]),
        key=lambda x: np.abs(x * blocks).sum(),
    )
    diagonal, band = (
        np.einsum("css->cs", blocks)[..., None],
        (blocks * (hop != 0)).sum(2, keepdims=True) / hop.sum(2, keepdims=True),
    )
    rest = blocks - diagonal * np.eye(ls) - band * hop
    places = [("", diagonal, band)]
    for end, moved in (("output", (hop != 0).mT @ band), ("input", (hop != 0) @ band)):
        places.append((f"the coefficient of the hop in s taken at the {end} slice", diagonal, moved))
    s = np.arange(ls)
    for words, index in {"s + 1": (s + 1) % ls, "s − 1": s - 1, "Ls − 1 − s": s[::-1], "0 throughout": 0 * s}.items():
        places.append((f"its coefficients taken at the slice {words}", diagonal[:, index], band[:, index]))
    for place, centre, side in places:
        conjugations = {
            "": (centre, side),
            "its coefficients conjugated": (centre.conj(), side.conj()),
            "its diagonal conjugated": (centre.conj(), side),
            "the coefficients of the hop in s conjugated": (centre, side.conj()),
        }
        for (words, (own_centre, own_side)), exchange in itertools.product(
            conjugations.items(), ("", "P₊ and P₋ exchanged")
        ):
            spoiled = own_centre * np.eye(ls) + own_side * hop + rest
            yield list(filter(None, (place, words, exchange))), spoiled[::-1] if exchange else spoiled


def _by_chirality(blocks: Values, spoiled: Values, resolution: float) -> str:
    """List the elements `[chirality, s, s′]` that differ, and together those that do so in the same way."""
    ls, groups = blocks.shape[1], dict[tuple[str, str, str], list[tuple[int, int]]]()
    for chirality, s, source in np.argwhere(np.abs(spoiled - blocks) > resolution).tolist():
        new, old = (written(x[chirality, s, source], resolution) for x in (spoiled, blocks))
        step = {0: "the same slice", ls - 1: "across the wall", 1: "the neighbouring slice"}.get(
            abs(source - s), f"{abs(source - s)} slices away"
        )
        groups.setdefault((step, new, old), []).append((chirality, s))
    clauses = []
    for (step, new, old), places in list(groups.items())[:_MOST_LISTED]:
        chiralities, slices = map(set, zip(*places, strict=True))
        where = f" at s = {listed(sorted(slices))}" * (len(slices) < ls - 1 and step != "across the wall")
        which = "ψ" if len(chiralities) > 1 else ("P₊ψ", "P₋ψ")[min(chiralities)]
        clauses.append(f"{which} from {step}{where} with the weight {new}, not {old}")
    more = sum(map(len, list(groups.values())[_MOST_LISTED:]))
    return "takes " + ", and ".join(clauses) + f", and has other weights in {more} more elements" * bool(more)


def _along_s(right: Values, got: Values, parts: Components) -> Phrase | None:
    """A domain-wall term is a spin matrix with, before or after it, a matrix along s for each chirality."""

    def built(spin: Values, blocks: Values, order: str) -> Values:
        return np.asarray(np.einsum(f"ab,{order}st->satb", spin, np.repeat(blocks, 2, axis=0)))

    blocks, spoiled = (np.stack([x[:, 0, :, 0], x[:, 2, :, 2]]) for x in (right, got))
    matches = [texts for texts, x in _slips_along_s(blocks, parts.mass or 1.0) if parts.same(x, spoiled)]
    for order, own in (("b", "b"), ("a", "a"), ("b", "a"), ("a", "b")) if blocks.any() else ():
        pattern = built(np.ones((4, 4)), blocks, order)
        spin = (pattern.conj() * right).sum(axis=(0, 2)) / (np.abs(pattern) ** 2).sum(axis=(0, 2))
        if parts.same(right, built(spin, blocks, order)) and parts.same(got, built(spin, spoiled, own)):
            if not matches:
                return Phrase(_by_chirality(blocks, spoiled, parts.resolution), ("fifth",)) if own == order else None
            texts = min(matches, key=len) + ["the hop and the factor b + cL in the wrong order"] * (own != order)
            return Phrase(f"has {listed(texts)}", ("fifth",), "fifth-dimension") if texts else None
    return None


def _of_spin(right: Values, got: Values, directions: Sequence[int], parts: Components) -> str:
    def in_gammas(matrix: Values) -> str | None:
        names = [
            f"γ{{{directions.index(mu)}}}" if mu in directions else f"γ{axis}" for mu, axis in enumerate(f"{AXES}5")
        ]
        terms = [
            (np.vdot(own, matrix) / 4, "".join(names[mu] for mu in key) or "1") for key, own in _GAMMA_PRODUCTS.items()
        ]
        return (
            sum_of(terms, parts.resolution) if sum(abs(value) > parts.resolution for value, _ in terms) <= 2 else None
        )

    if parts.has_spin:
        old, new = in_gammas(right), in_gammas(got)
        is_chiral = parts.same(right, GAMMA5 @ right @ GAMMA5)  # A hop's 1 − γ is clearer written out.
        named = [
            text for text, apply in _SPIN_CHANGES.items() if parts.same(apply(right), got) and (is_chiral or not new)
        ]
        if named:
            return named[0]
        if old and new:
            return f"has the spin matrix {new}, not {old}" if right.any() else f"is extra, with the spin matrix {new}"
    return _by_element(right[None, :, None], got[None, :, None], parts)


def _of_matrix(right: Values, got: Values, directions: Sequence[int], parts: Components) -> Phrase:
    if len(right) == 1 and not parts.has_spin:  # One number for each component is a diagonal matrix.
        right, got = np.diag(right[0]), np.diag(got[0])
    if not right.any() and (factor := parts.factor(np.eye(int(got.size**0.5)).reshape(got.shape), got)) is not None:
        return Phrase(f"is extra, with the weight {written(factor, parts.resolution)}", ("extra",))
    shape = (parts.slices, int(right.size**0.5) // parts.slices) * 2
    right, got = (x.reshape(shape[0] * shape[1], -1).T.reshape(shape) for x in (right, got))
    s, alpha, source, beta = np.unravel_index(np.abs(right).argmax(), shape)
    along_s = right[:, alpha, :, beta] / right[s, alpha, source, beta] if right.any() else np.eye(parts.slices)
    if all(parts.same(x, np.einsum("st,ab->satb", along_s, x[s, :, source])) for x in (right, got)):
        return Phrase(
            _of_spin(right[s, :, source], got[s, :, source], directions, parts), ("spin" if right.any() else "extra",)
        )
    is_fifth = parts.leading == "s" and parts.has_spin and right.any()
    change = "fifth" if is_fifth else "spin" if right.any() else "extra"
    return (_along_s(right, got, parts) if is_fifth else None) or Phrase(_by_element(right, got, parts), (change,))


def _of_loop(right: Values, got: Values, directions: Sequence[int], parts: Components) -> Phrase:
    """A loop has coefficients for each of `_PARTS_OF_LOOP`."""
    rights, gots = (x.reshape(4, -1, x.shape[1]) for x in (right, got))
    if not right.any():
        return Phrase("is extra", ("extra",))
    old, new = ([parts.factor(rights[0], own) for own in x] for x in (rights, gots))
    if None not in old + new:
        resolution = parts.resolution / np.abs(right).max()
        before, after = (sum_of(zip(np.array(x), _PARTS_OF_LOOP, strict=True), resolution) for x in (old, new))
        return Phrase(f"enters as {after}, not as {before}", ("weight",))
    k = next(k for k in range(4) if not parts.same(rights[k], gots[k]))
    phrase = describe(rights[k], gots[k], directions, replace(parts, is_relative=True), is_closed=False)
    return phrase._replace(text=phrase.text + f" in its part {_PARTS_OF_LOOP[k]}" * bool(k))


def shared_spin_change(pairs: Sequence[tuple[Values, Values]], parts: Components) -> Phrase | None:
    """Find one change of spin that makes each right term's coefficients into the user's."""
    for text, apply in _SPIN_CHANGES.items() if parts.has_spin and parts.slices == 1 else ():
        each = (zip(right.reshape(-1, 4, 4).mT, got.reshape(-1, 4, 4).mT, strict=True) for right, got in pairs)
        if all(parts.same(apply(right), got) for own in each for right, got in own):
            return Phrase(text, ("spin",))
    return None


def describe(right: Values, got: Values, directions: Sequence[int], parts: Components, *, is_closed: bool) -> Phrase:
    """Compare one term's coefficients `[coefficient, component]`."""
    if right.any() and (factor := parts.factor(right, got)) is not None:
        is_number = right.size == (4 if is_closed else 1) and not parts.is_relative
        weight = complex(right[0, 0]) * (2 if is_closed else 1)  # TA takes half of a loop.
        return reweighted(factor, parts.resolution / np.abs(right).max(), weight if is_number else None)
    return (_of_loop if is_closed else _of_matrix)(right, got, directions, parts)
