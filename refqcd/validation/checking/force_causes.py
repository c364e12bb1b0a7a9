"""Changes of a user's force after which it is the derivative of the user's action."""

from collections.abc import Iterator
from typing import NamedTuple

from refqcd_backends import Array, RefqcdError

from ...algebra.colour import adjoint, traceless_antihermitian
from ...conventions.arrangement import HostArray
from ...conventions.encodings.algebra_bases import ALGEBRA_BASES
from ...conventions.named import CONVENTIONS
from ...conventions.normalisation import USUAL_FACTORS
from ...lattice.kinds import ALGEBRA_FIELD
from ..comparison.results import Cause
from ..diagnosis.wording import listed, number
from .force_probes import Probes
from .own_fields import OwnFields

_LOOSEST = 0.05
"""Slopes that are less certain than this would fit a wrong explanation too."""


class _Reading(NamedTuple):
    """Another way to understand what the function returned, and the cause if that passes."""

    force: HostArray
    id: str = ""
    text: str = ""


def force_causes(probes: Probes, fields: OwnFields, returned: Array, force: HostArray) -> tuple[Cause, ...]:
    """Return the first change that brings all slopes within the tolerance, perhaps together with a factor."""
    stated = fields.convention.formulas.force_factor
    for reading in _readings(fields, returned, force):
        fitted = stated * probes.factor_of(reading.force)
        usual = min(USUAL_FACTORS, key=lambda factor: abs(factor - fitted))
        for factor in (stated, usual, fitted) if fitted else ():
            left = probes.worst(reading.force * (stated / factor))
            if left.excess <= 1 and left.allowed <= probes.tolerance + _LOOSEST:
                causes = [(reading.id, reading.text)] * bool(reading.id)
                causes += [_factor_cause(factor, stated, left.allowed, force.shape[-1])] * (factor != stated)
                also = [f" (and also: {other})" for other, _ in causes[::-1]] if len(causes) > 1 else [""]
                return tuple(Cause(id, text + rest, left.error) for (id, text), rest in zip(causes, also, strict=False))
    return ()


def _readings(fields: OwnFields, returned: Array, force: HostArray) -> Iterator[_Reading]:
    yield _Reading(force)
    for basis in ALGEBRA_BASES:
        try:
            other = fields.with_parts(algebra=basis).taken("force", returned, ALGEBRA_FIELD)
        except RefqcdError:  # It has another number of reals.
            continue
        text = f"The force has other generators, and passes with the override algebra={basis}."
        yield _Reading(other / fields.convention.formulas.force_factor, "convention", text)
    yield _Reading(-1j * force, "scale", "The force is Hermitian: it has the factor i.")
    yield _Reading(force.conj(), "conjugated", "The force is conjugated, which is minus its transpose.")
    yield _Reading(
        fields.links @ force @ adjoint(fields.links),
        "term",
        "The force is U†FU: its loops start at the end of the link, as for the change U → U exp(X).",
    )
    text = "The force is not projected: only its traceless anti-Hermitian part is right."
    yield _Reading(traceless_antihermitian(force), "term", text)


def _factor_cause(factor: float, stated: float, resolution: float, colours: int) -> tuple[str, str]:
    ratio = number(factor / stated, resolution * abs(factor / stated))
    for name, value in {"Nc/3": colours / 3, "3/Nc": 3 / colours}.items() if colours % 3 else ():
        if abs(factor / stated - value) <= resolution * value:
            return "scale", f"The force is {ratio} times the derivative of the action, which is {name}."
    if factor not in USUAL_FACTORS:
        return "scale", f"The force is {ratio} times the derivative of the action, which is no usual convention."
    codes = [name for name, convention in CONVENTIONS.items() if convention.formulas.force_factor == factor]
    return "convention", (
        f"The force is {ratio} times the derivative of the action, and passes with the override "
        f"force_factor={factor:g}{f', as in {listed(codes)}' if codes else ''}. If your momenta do not expect that, "
        "the factor is a fault of the force or of the action."
    )
