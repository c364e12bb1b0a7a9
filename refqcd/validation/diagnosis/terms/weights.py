"""Fitted weights in words, without the digits that the fit cannot resolve."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from ..wording import number

_DIGITS = 1e-7
_LARGEST_DENOMINATOR = 768


class Phrase(NamedTuple):
    """What a term does, with {0} for μ and so on, and the words for that in `where["terms"]`."""

    text: str
    changes: tuple[str, ...]
    id: str = "term"


def written(value: complex, resolution: float) -> str:
    """Write a number, as a fraction if that is much shorter."""
    resolution = max(10 * resolution, 1e-12 * abs(value))
    text = number(value, max(resolution, _DIGITS * abs(value)))
    fraction = Fraction(value.real).limit_denominator(_LARGEST_DENOMINATOR)
    is_certain = abs(value - float(fraction)) < resolution < 1e-3 / fraction.denominator**2
    return (str(fraction) if is_certain and len(str(fraction)) + 3 < len(text) else text).replace("-", "−")


def sum_of(terms: Iterable[tuple[complex, str]], resolution: float) -> str:
    """Write a linear combination of names."""
    parts = []
    for value, name in (term for term in terms if abs(term[0]) > resolution):
        text = written(value, resolution)
        text = f"({text})" if "i" in text and any(sign in text[1:] for sign in "+−") else text
        parts.append(text if name == "1" else {"1": "", "−1": "−"}.get(text, f"{text}·") + name)
    return " + ".join(parts).replace("+ −", "− ") or "0"


def reweighted(factor: complex, resolution: float, weight: complex | None = None) -> Phrase:
    """Say that a term is multiplied by a factor. Its right `weight` is given if that is one number."""
    text = written(factor, resolution)
    words = {"0": "is missing", "−1": "has the opposite sign"}.get(text)
    if not words and weight is not None:
        new, old = (written(value, resolution * abs(weight)) for value in (factor * weight, weight))
        words = f"has the weight {new}, not {old}"
    return Phrase(words or f"has {text} times its weight", ("missing" if text == "0" else "weight",))
