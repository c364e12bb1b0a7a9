"""How a convention's formulas differ from the catalogue's, in words."""

from collections.abc import Iterator
from typing import Any

from .boundaries import EDGE, FIRST, SPREAD, by_direction
from .formulas import Formulas

_SENTENCES: dict[str, dict[Any, str]] = {
    "hop_sign": {1: "The forward hop has 1 + γ, and the backward hop 1 − γ."},
    "hop_factor": {"-1/2": "A bare Wilson hop is −D/2.", "kappa": "A bare Wilson hop is kappa·D."},
    "normalisation": {
        "kappa": "A Wilson-type operator is 2·kappa·M, with mass = 1/(2·kappa) − 4. A domain-wall operator and its "
        "diagonal block are divided by b(s)·(4 − M5) + 1, where M5 is the positive wall height."
    },
    "m5_sign": {-1: "The parameter m5 is given as minus the m5 of the formulas."},
    "twist_sign": {-1: "The γ5 of a twisted mass is −γx γy γz γt."},
    "angles": {
        "radians": "Every link in direction μ also carries exp(i·theta[μ]/L_μ).",
        "pi": "Every link in direction μ also carries exp(iπ·theta[μ]/L_μ).",
    },
    "staggered": {"2m+D": "A staggered operator is 2·mass + D.", "2m-D": "A staggered operator is 2·mass − D."},
    "charge_sign": {-1: "The topological charge and its density have the opposite sign: ε_txyz = +1."},
    "plaquette_factor": {3: "The traces of plaquettes and rectangles are not divided by 3."},
    "polyakov_factor": {3: "The trace of the Polyakov loop is not divided by 3."},
    "beta_of": {"plaquette": "The parameter beta is the plaquette's weight: the β of the formulas times 1 − 8c₁."},
    "action_terms": {
        "loop": "The gauge action has p and r in place of 1 − p and 1 − r. Its force is unchanged.",
        "-loop": "The gauge action has −p and −r in place of 1 − p and 1 − r.",
    },
}
_PLACES = {
    SPREAD: "Every link in direction μ carries the L-th root of the phase `boundary[μ]`",
    FIRST: "The links U_μ of the first slice of direction μ carry the phase `boundary[μ]`",
}


def departures(formulas: Formulas) -> Iterator[str]:
    """Say in a sentence each what a code with these formulas does otherwise."""
    yield from (own[value] for name, own in _SENTENCES.items() if (value := getattr(formulas, name)) in own)
    places = dict(zip("xyzt", by_direction(formulas.boundary), strict=True))
    for place, sentence in _PLACES.items():
        if letters := [letter for letter, own in places.items() if own == place]:
            yield sentence + (f", for μ = {', '.join(letters)}." if len(letters) < 4 else ".")
    if formulas.boundary != EDGE and EDGE in places.values():
        yield "In the other directions, multiply U_μ on the last slice by `boundary[μ]`."
    if formulas.link_boundary == EDGE and (formulas.boundary != EDGE or formulas.angles != "none"):
        yield "Links that are a result hold the whole phase on the last slice all the same."
    for name, factor in (("force", formulas.force_factor), ("momentum", formulas.momentum_factor)):
        if factor != 1:
            yield f"A {name} is {factor:g} times that of the formulas."
