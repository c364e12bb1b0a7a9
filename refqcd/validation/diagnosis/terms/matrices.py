"""Saying how the coefficients of one term differ: by a factor, in spin, or along the fifth dimension."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ....algebra.gamma import GAMMA, GAMMA5
from ..fields import Values
from ..wording import AXES, listed, number

_MOST_LISTED = 3
_FINISHES = ("W", "W†", "tr W", "tr W†")
_SPIN_CHANGES: dict[str, Callable[[Values], Values]] = {
    "has its two chiral blocks exchanged": lambda matrices: np.roll(matrices, (2, 2), (-2, -1)),
    "is multiplied by γ5": lambda matrices: GAMMA5 @ matrices,
    "is multiplied by −γ5": lambda matrices: -GAMMA5 @ matrices,
    "acts on the spins 0 and 1 only": lambda matrices: (np.eye(4) + GAMMA5) / 2 @ matrices,
    "acts on the spins 2 and 3 only": lambda matrices: (np.eye(4) - GAMMA5) / 2 @ matrices,
    "has its spin matrix conjugated": np.conj,
    "has its spin matrix transposed": np.matrix_transpose,
}


class Phrase(NamedTuple):
    """What a term does, with {0} for μ and so on, and the word for that in `where["terms"]`."""

    text: str
    change: str
    id: str = "term"


class Components(NamedTuple):
    """What the coefficients of a term mix."""

    resolution: float
    has_spin: bool = False
    slices: int = 1
    leading: str = ""
    """The name of the axis that the slices count."""
    mass: float | None = None
    is_relative: bool = False
    """Whether only the ratios of coefficients mean something."""

    def same(self, first: Values, second: Values) -> bool:
        return bool(np.abs(first - second).max() <= 3 * self.resolution)

    def factor(self, right: Values, got: Values) -> complex | None:
        """Return the factor by which the two differ, if that is all."""
        factor = complex(np.vdot(right, got) / (np.vdot(right, right) or 1))
        return factor if self.same(got, factor * right) else None

    def written(self, value: complex) -> str:
        """Write a number, as a fraction if that is shorter."""
        resolution = max(10 * self.resolution, 1e-12)
        fraction, text = (
            Fraction(value.real).limit_denominator(min(768, int(resolution**-0.35) + 1)),
            number(value, max(resolution, 1e-7 * abs(value))),
        )
        is_fraction = abs(value - float(fraction)) < resolution and len(str(fraction)) + 3 < len(text)
        return (str(fraction) if is_fraction else text).replace("-", "−")

    def sum_of(self, terms: Sequence[tuple[complex, str]]) -> str:
        """Write a linear combination."""
        parts = []
        for value, name in (term for term in terms if abs(term[0]) > self.resolution):
            text = self.written(value)
            text = f"({text})" if any(sign in text[1:] for sign in "+−") else text
            parts.append(text if name == "1" else {"1": "", "−1": "−"}.get(text, f"{text}·") + name)
        return " + ".join(parts).replace("+ −", "− ") or "0"

    def weight(self, factor: complex) -> Phrase:
        words = {"0": "is missing", "−1": "has the opposite sign", "2": "is counted twice"}
        text = self.written(factor)
        return Phrase(words.get(text, f"has {text} times its weight"), "missing" if text == "0" else "weight")


@functools.cache
def _clifford() -> dict[tuple[int, ...], Values]:
    """The sixteen products of γ matrices, by their directions. 4 stands for γ5."""
    gammas = [*GAMMA, GAMMA5]
    keys = [(), *((mu,) for mu in range(5)), *itertools.combinations(range(5), 2)]
    return {key: functools.reduce(np.matmul, (gammas[mu] for mu in key), np.eye(4)) for key in keys}


def _in_gammas(matrix: Values, directions: Sequence[int], parts: Components) -> str | None:
    names = [f"γ{{{directions.index(mu)}}}" if mu in directions else f"γ{axis}" for mu, axis in enumerate(f"{AXES}5")]
    terms = [(np.vdot(own, matrix) / 4, "".join(names[mu] for mu in key) or "1") for key, own in _clifford().items()]
    return parts.sum_of(terms) if sum(abs(value) > parts.resolution for value, _ in terms) <= 2 else None


def _by_element(right: Values, got: Values, parts: Components) -> str:
    """Group the elements `[s, spin, s′, spin′]` that differ in the same way."""
    groups: dict[tuple[int, str, str], list[tuple[int, int, int]]] = {}
    for index in np.argwhere(np.abs(got - right) > parts.resolution):
        s, alpha, source, beta = at = tuple(map(int, index))
        groups.setdefault((source - s, parts.written(got[at]), parts.written(right[at])), []).append((s, alpha, beta))
    clauses, word = [], "spin" if parts.has_spin else "component"
    for (step, value, should), places in list(groups.items())[:_MOST_LISTED]:
        pairs = dict.fromkeys(f"{beta} → {alpha}" for _, alpha, beta in places)
        what = (
            [f"for {word} {listed(pairs)}"] * (len(pairs) < 4 or any(a != b for _, a, b in places)) * (got.shape[1] > 1)
        )
        if parts.slices > 1:
            slices = f"{parts.leading} = {listed(dict.fromkeys(s for s, *_ in places))}"
            what.insert(
                0, f"at {slices}" + f" from {parts.leading} {'+' if step > 0 else '−'} {abs(step)}" * bool(step)
            )
        clauses.append(f"{value}, not {should}, {' '.join(what)}")
    more = sum(map(len, list(groups.values())[_MOST_LISTED:]))
    return "has the weight " + "; ".join(clauses) + f"; and other weights in {more} more elements" * bool(more)


def _slips_along_s(blocks: Values, parts: Components) -> Iterator[tuple[list[str], Values]]:
    """Spoil the two chiralities' matrices along s, `[chirality, s, s′]`, in the ways that codes have."""
    unit = np.eye(parts.slices)
    from_below = np.eye(parts.slices, k=-1) - (parts.mass or 1.0) * np.eye(parts.slices, k=parts.slices - 1)
    hop = np.stack([from_below, from_below.T])
    hop = hop if np.abs(blocks * hop).sum() >= np.abs(blocks * hop[::-1]).sum() else hop[::-1]
    diagonal, band = blocks * unit, (blocks * (hop != 0)).sum(-1, keepdims=True) / hop.sum(-1, keepdims=True)
    rest, at_the_end = blocks - diagonal - band * hop, (hop != 0).mT @ band
    places = {"": band, "the coefficient of the hop in s taken at the wrong end of the hop": at_the_end}
    options = [(text, diagonal, own) for text, own in places.items()]
    options += [("the coefficient of the hop in s taken at the wrong end of the hop", diagonal, (hop != 0) @ band)]
    for text, shuffle in {"s + 1": -1, "s − 1": 1}.items():
        options += [
            (
                f"its coefficients taken at the slice {text}",
                np.roll(diagonal, shuffle, (1, 2)),
                np.roll(band, shuffle, 1),
            )
        ]
    options += [("its coefficients taken at the slice Ls − 1 − s", diagonal[:, ::-1, ::-1], band[:, ::-1])]
    options += [("its coefficients taken at the slice 0 throughout", diagonal[:, :1, :1] * unit, band[:, :1])]
    for (place, centre, side), conjugated, exchanged in itertools.product(options, range(4), (0, 1)):
        centre, side = centre.conj() if conjugated & 1 else centre, side.conj() if conjugated & 2 else side
        which = [
            "",
            "its diagonal coefficients conjugated",
            "the coefficients of the hop in s conjugated",
            "its coefficients conjugated",
        ]
        texts = [place, which[conjugated], "P₊ and P₋ exchanged" * exchanged]
        yield list(filter(None, texts)), (centre + side * hop + rest)[:: 1 - 2 * exchanged]


def _along_s(right: Values, got: Values, parts: Components) -> Phrase | None:
    """A domain-wall term is a spin matrix and, before or after it, a matrix along s for each chirality."""
    blocks, spoiled = (np.stack([x[:, 0, :, 0], x[:, 2, :, 2]]) for x in (right, got))
    if not blocks[0].any():
        return None

    def built(spin: Values, own: Values, order: str) -> Values:
        return np.asarray(np.einsum(f"ab,{order}st->satb", spin, np.repeat(own, 2, axis=0)))

    for order in "ba":
        spin = np.einsum("satb,satb->ab", (shape := built(np.ones((4, 4)), blocks, order)).conj(), right)
        spin = spin / np.maximum((np.abs(shape) ** 2).sum(axis=(0, 2)), 1e-300)
        for own in (order, "ab".replace(order, "")) if parts.same(right, built(spin, blocks, order)) else ():
            matches = [texts for texts, x in _slips_along_s(blocks, parts) if parts.same(x, spoiled)]
            if matches and parts.same(got, built(spin, spoiled, own)):
                texts = [*min(matches, key=len), *["the hop and the factor b + cL in the wrong order"] * (own != order)]
                return Phrase(f"has {listed(texts)}", "fifth", "fifth-dimension")
    return None


def describe(right: Values, got: Values, directions: Sequence[int], parts: Components, *, is_closed: bool) -> Phrase:
    """Compare coefficients `[coefficient, component]`."""
    if right.any() and (factor := parts.factor(right, got)) is not None:
        if right.size > (4 if is_closed else 1) or parts.is_relative or parts.weight(factor).change == "missing":
            return parts.weight(factor)
        old = complex(right[0, 0]) * (2 if is_closed else 1)  # TA takes half of a loop.
        return Phrase(f"has the weight {parts.written(factor * old)}, not {parts.written(old)}", "weight")
    if is_closed:
        rights, gots = right.reshape(4, -1), got.reshape(4, -1)
        unit = rights[0] if rights.any() else gots[np.abs(gots).max(axis=1).argmax()]
        old_shares, shares = ([parts.factor(unit, own) for own in x] for x in (rights, gots))
        if None not in (*old_shares, *shares) and (rights.any() or unit.size == 1):
            new, was = (
                parts.sum_of([(share or 0, name) for share, name in zip(x, _FINISHES, strict=True)])
                for x in (shares, old_shares)
            )
            return Phrase(f"enters as {new}, not as {was}", "weight") if rights.any() else Phrase("is extra", "extra")
        k = next(k for k in range(4) if not parts.same(rights[k], gots[k]))
        old_part, new_part = (x[k].reshape(-1, right.shape[1]) for x in (rights, gots))
        phrase = describe(old_part, new_part, directions, parts, is_closed=False)
        return phrase._replace(text=phrase.text + f" in its part {_FINISHES[k]}" * bool(k))
    if len(right) == 1 and not parts.has_spin:
        right, got = (x.reshape(-1, 1) * np.eye(x.size) for x in (right, got))
    size = int(np.sqrt(right.size)) // parts.slices
    right, got = (
        x.reshape(parts.slices * size, -1).T.reshape(parts.slices, size, parts.slices, size) for x in (right, got)
    )
    change = "extra" if not right.any() else "fifth" if parts.slices > 1 and parts.leading == "s" else "spin"
    spins = [x[0, :, 0] for x in (right, got)]
    if not all(
        parts.same(x, np.einsum("st,ab->satb", np.eye(parts.slices), own))
        for x, own in zip((right, got), spins, strict=True)
    ):
        return (change == "fifth" and _along_s(right, got, parts)) or Phrase(_by_element(right, got, parts), change)
    change, parts = "extra" if change == "extra" else "spin", parts._replace(slices=1)
    if change == "extra" and (factor := parts.factor(np.eye(size), spins[1])) is not None:
        return Phrase(f"is extra, with the weight {parts.written(factor)}", change)
    if parts.has_spin:
        old_sum, new_sum = (_in_gammas(x, directions, parts) for x in spins)
        named = [text for text, apply in _SPIN_CHANGES.items() if parts.same(apply(spins[0]), spins[1])]
        if old_sum and new_sum and not (named and "chiral" in named[0] and not np.trace(spins[0])):
            return Phrase(
                f"has the spin matrix {new_sum}, not {old_sum}"
                if change == "spin"
                else f"is extra, with the spin matrix {new_sum}",
                change,
            )
        if named:
            return Phrase(named[0], change)
    return Phrase(_by_element(spins[0][None, :, None], spins[1][None, :, None], parts), change)
