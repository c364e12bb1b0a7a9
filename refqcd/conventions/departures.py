"""How a convention's formulas differ from the catalogue's, in words."""

import enum
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from .boundaries import EDGE, FIRST, SPREAD, by_direction
from .formulas import Formulas
from .normalisation import Normalisation, Quantity


class Feature(enum.Enum):
    """What a kernel may have that a convention changes, besides its normalisation and its quantities."""

    SPIN_HOP = "a hop of fields with spin"
    WALL_HEIGHT = "the height of a domain wall"
    TWIST = "a twisted mass"
    GAMMA5_FACTOR = "a factor γ5 in front"
    BOUNDARY = "boundary phases"
    BUILT_LINKS = "links with boundary phases as a result"
    BETA = "the coupling of a gauge action"


Subject: TypeAlias = Feature | Normalisation | Quantity


class Departure(NamedTuple):
    """A sentence that holds for the kernels that have its subject."""

    subject: Subject
    sentence: str


_SENTENCES: dict[tuple[str, Subject], dict[Any, str]] = {
    ("hop_sign", Feature.SPIN_HOP): {1: "The forward hop has 1 + γ, and the backward hop 1 − γ."},
    ("hop_factor", Normalisation.WILSON_HOP): {
        "-1/2": "A bare Wilson hop is −D/2.",
        "kappa": "A bare Wilson hop is kappa·D.",
    },
    ("normalisation", Normalisation.WILSON_OPERATOR): {
        "kappa": "A Wilson-type operator is 2·kappa·M, and its site term 2·kappa·A, with mass = 1/(2·kappa) − 4."
    },
    ("normalisation", Normalisation.DOMAIN_WALL): {
        "kappa": "A domain-wall operator and its diagonal block are divided by b(s)·(4 − M5) + 1, where M5 is the "
        "positive wall height."
    },
    ("m5_sign", Feature.WALL_HEIGHT): {-1: "The parameter m5 is given as minus the m5 of the formulas."},
    ("twist_sign", Feature.TWIST): {-1: "The γ5 of a twisted mass is −γx γy γz γt."},
    ("twist_sign", Feature.GAMMA5_FACTOR): {
        -1: "The γ5 in front of an operator is −γx γy γz γt: with the γ5 above, the result is −gamma5_sign·γ5·O."
    },
    ("angles", Feature.BOUNDARY): {
        "radians": "Every link in direction μ also carries exp(i·theta[μ]/L_μ).",
        "pi": "Every link in direction μ also carries exp(iπ·theta[μ]/L_μ).",
    },
    ("staggered", Normalisation.STAGGERED): {
        "2m+D": "A staggered operator is 2·mass + D.",
        "2m-D": "A staggered operator is 2·mass − D.",
    },
    ("charge_sign", Quantity.CHARGE): {
        -1: "The topological charge and its density have the opposite sign: ε_txyz = +1."
    },
    ("plaquette_factor", Quantity.PLAQUETTE): {3: "The traces of plaquettes and rectangles are not divided by Nc."},
    ("polyakov_factor", Quantity.POLYAKOV_LOOP): {3: "The trace of the Polyakov loop is not divided by Nc."},
    ("beta_of", Feature.BETA): {
        "plaquette": "The parameter beta is the plaquette's weight: the β of the formulas times 1 − 8c₁."
    },
    ("action_terms", Quantity.GAUGE_ACTION): {
        "loop": "The gauge action has p and r in place of 1 − p and 1 − r. Its force is unchanged.",
        "-loop": "The gauge action has −p and −r in place of 1 − p and 1 − r.",
    },
}
_PLACES = {
    SPREAD: "Every link in direction μ carries the L-th root of the phase `boundary[μ]`",
    FIRST: "The links U_μ of the first slice of direction μ carry the phase `boundary[μ]`",
}


def departures(formulas: Formulas) -> Iterator[Departure]:
    """Say in a sentence each what a code with these formulas does otherwise."""
    for (part, subject), sentences in _SENTENCES.items():
        if (value := getattr(formulas, part)) in sentences:
            yield Departure(subject, sentences[value])
    yield from (Departure(Feature.BOUNDARY, sentence) for sentence in _places_of_phases(formulas))
    if formulas.link_boundary == EDGE and (formulas.boundary != EDGE or formulas.angles != "none"):
        yield Departure(
            Feature.BUILT_LINKS, "Links that are a result hold the whole phase on the last slice all the same."
        )
    for quantity, factor in ((Quantity.FORCE, formulas.force_factor), (Quantity.MOMENTUM, formulas.momentum_factor)):
        if factor != 1:
            yield Departure(quantity, f"A {quantity.name.lower()} is {factor:g} times that of the formulas.")


def _places_of_phases(formulas: Formulas) -> Iterator[str]:
    places = dict(zip("xyzt", by_direction(formulas.boundary), strict=True))
    for place, sentence in _PLACES.items():
        if letters := [letter for letter, own in places.items() if own == place]:
            yield sentence + (f", for μ = {', '.join(letters)}." if len(letters) < 4 else ".")
    if formulas.boundary != EDGE and EDGE in places.values():
        yield "In the other directions, multiply U_μ on the last slice by `boundary[μ]`."
