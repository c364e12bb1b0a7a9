"""The factors by which a convention's fields and numbers differ from refqcd's, by what an entry declares them to be."""

import math
from collections.abc import Sequence
from typing import Any

from refqcd_backends import ParameterError

from ..conventions.boundaries import EDGE, MovedAngles
from ..conventions.formulas import Formulas
from ..conventions.normalisation import LINK_LENGTHS, Quantity
from ..lattice.kinds import PHASED_LINKS, PREPARED_LINKS
from .entry import Entry, Params
from .roles import Role


def quantity_factors(entry: Entry, formulas: Formulas) -> dict[str, float]:
    """Name the inputs and outputs that the convention multiplies, each with its factor."""
    undivided = {1: 1, 3: entry.group.colours}
    factors = {
        Quantity.CHARGE: formulas.charge_sign,
        Quantity.PLAQUETTE: undivided[formulas.plaquette_factor],
        Quantity.POLYAKOV_LOOP: undivided[formulas.polyakov_factor],
        Quantity.GAUGE_ACTION: -1 if formulas.action_terms == "loop" else 1,
        Quantity.FORCE: formulas.force_factor,
        Quantity.MOMENTUM: formulas.momentum_factor,
    }
    return {name: factors[own] for name, own in entry.quantities.items() if factors.get(own, 1) != 1}


def action_constants(entry: Entry, formulas: Formulas, params: Params, extents: Sequence[int]) -> dict[str, float]:
    """Return what an action without the 1 of 1 − Re tr/N lacks: βV(6c₀ + 12c₁), with the sign that it has there."""
    names = [name for name, own in entry.quantities.items() if own is Quantity.GAUGE_ACTION]
    if not names or formulas.action_terms == Formulas.action_terms:
        return {}
    beta, c1 = entry.value(params, Role.BETA), entry.value(params, Role.RECTANGLE_WEIGHT, 0.0)
    if beta is None:
        raise ParameterError(f"action_terms={formulas.action_terms} needs a parameter of {entry.name} in the role BETA")
    constant = 6 * beta * math.prod(extents) * (1 - 6 * c1)
    return dict.fromkeys(names, constant if formulas.action_terms == "loop" else -constant)


def link_phases(entry: Entry, formulas: Formulas, angles: MovedAngles, extents: Sequence[int]) -> dict[str, Any]:
    """Return the phases that move the boundary to where the convention has it.

    Outputs of prepared links are multiplied by theirs, and charged links are divided before the kernel reads them.
    """
    if not angles:
        return {}
    charged = [name for name, own in entry.quantities.items() if own is Quantity.CHARGED_LINKS]
    phases = {name: angles.link_phases(extents, 1).conj() for name in charged}
    if formulas.link_boundary == EDGE:
        return phases
    lengths = {name: LINK_LENGTHS[own] for name, own in entry.quantities.items() if own in LINK_LENGTHS}
    for name, kind in entry.outputs.items():
        if kind in (PREPARED_LINKS, PHASED_LINKS) and name not in lengths:
            raise ParameterError(
                f"{entry.name} does not declare over how many sites its links {name} lead, so their boundary phases "
                "cannot be moved from the last slice; declare that in `quantities`, or set link_boundary=edge"
            )
    return phases | {name: angles.link_phases(extents, n) for name, n in lengths.items() if name in entry.outputs}
