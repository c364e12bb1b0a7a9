"""Gauge actions of any loops, and the steps of molecular dynamics."""

from typing import Annotated, Any, TypeAlias

from refqcd_backends import Array, ParameterError

from ... import dynamics
from ...conventions.normalisation import Normalisation, Quantity
from ...dynamics import GaugeAction
from ...dynamics.gauge_action import ONE_LOOP_SETS, PARALLELOGRAM, PLAQUETTE, RECTANGLE, why_no_flavours
from ...gauge.loop_tables import LONGEST_LOOP, symmetric_staples
from ...lattice.kinds import ALGEBRA_FIELD, LINKS, NUMBERS
from ...parameters import Count, Flag, Kind, Real, Reals, one_of, words
from .. import dynamics_glossary as glossary
from ..dynamics_identities import COVARIANT_MOMENTA, EXPONENTIAL, ROTATED_MOMENTA, TINY_LATTICE
from ..dynamics_terms import action_terms, momentum_terms
from ..entry import ONE_STAGE, SITE_LOCAL, Reach, entry
from ..gauge_identities import FINITE_DIFFERENCES, GAUGE_SYMMETRY
from ..glossary import U
from ..identities import gauge_covariance
from ..inputs import Links, Momenta
from ..path_formulas import PathFormula
from ..roles import Role
from ..supported_groups import Groups

Loops: TypeAlias = Annotated[
    str, Kind('closed loops with spaces between, such as "+x+y-x-y"', lambda value: " ".join(words(value)))
]
OneLoopSet: TypeAlias = Annotated[str, one_of(*ONE_LOOP_SETS)]

_THREE_STAPLES = PathFormula(lambda **_: symmetric_staples(_three_loops(1, 1, 1).table))
_DIRECT: dict[str, Any] = {
    "normalisation": Normalisation.NONE,
    "stages": ONE_STAGE,
    "lattice": TINY_LATTICE,
    "groups": Groups.GAUGE,
}
_ACTION: dict[str, Any] = {
    "outputs": {"action": NUMBERS, "force": ALGEBRA_FIELD},
    "quantities": {"force": Quantity.FORCE},
    "long": True,  # `trajectory` runs the same code on fewer loops.
    **_DIRECT,
}
_KICK: dict[str, Any] = {
    "outputs": {"out": ALGEBRA_FIELD},
    "quantities": dict.fromkeys(("momenta", "out"), Quantity.MOMENTUM),
    "reach": Reach(2),
    "paths": _THREE_STAPLES,
    "identities": [COVARIANT_MOMENTA],
    "long": True,
    **_DIRECT,
}
_KICK_SETTINGS = {"step": Role.COUPLING(0.3, -0.07), "add": Role.ADDEND(False, True)}
_ONE_LOOP: dict[str, Any] = {"groups": Groups.SU3}
"""The weights were computed for three colours."""
_ONE_LOOP_SETTINGS = {
    "beta": Role.COUPLING(6.2, -2.3),
    "u0": Role.POSITIVE_COUPLING(0.87, 0.6),
    "flavours": Role.OPTION(4, 0, 3),
    "weights": Role.OPTION(*ONE_LOOP_SETS),
}


def _table(loops: str, weights: Reals, symmetrised: bool) -> GaugeAction:
    if len(loops.split()) != len(weights):
        raise ParameterError(f"there are {len(loops.split())} loops, and {len(weights)} weights")
    return GaugeAction(zip(loops.split(), weights, strict=True), symmetrised=symmetrised)


def _one_loop(beta: float, u0: float, flavours: int, weights: str) -> GaugeAction:
    return GaugeAction.one_loop_symanzik(beta, u0, flavours=flavours, weights=weights)


def _three_loops(plaquette: float, rectangle: float, parallelogram: float) -> GaugeAction:
    return GaugeAction({PLAQUETTE: plaquette, RECTANGLE: rectangle, PARALLELOGRAM: parallelogram})


def _both(action: GaugeAction, links: Array) -> dict[str, Array]:
    return dict(zip(("action", "force"), action.action_and_force(links), strict=True))


def _kicked(action: GaugeAction, links: Array, momenta: Array | None, step: float) -> Array:
    if momenta is None:
        return (-2 * step * action).force(links)
    return dynamics.update_momenta(action, links, momenta, step)


@entry(
    "action",
    uses=[glossary.LOOP_TABLE, glossary.LOOP_FORCE],
    settings={
        "loops": Role.OPTION(f"{PLAQUETTE} {RECTANGLE} {PARALLELOGRAM}", "-t+z+t-z +y+t+t-y-t-t +x+z+t-z-x-t"),
        "weights": Role.COUPLING((6.1, -0.43, 0.27), (-1.3, 0.8, -0.55)),
        "symmetrised": Role.OPTION(True, False),
    },
    reach=Reach(LONGEST_LOOP // 2 - 1),
    identities=(GAUGE_SYMMETRY, FINITE_DIFFERENCES),
    paths=PathFormula(lambda loops, weights, **_: symmetric_staples(_table(loops, weights, True).table)),
    terms=lambda links, **params: {"action": action_terms(_table(**params), links)},
    **_ACTION,
)
def loop_action(links: Links, *, loops: Loops, weights: Reals, symmetrised: Flag = True) -> dict[str, Array]:
    """The `action` Σ_x Σ w (1 − Re tr L/Nc) over the `loops` L with their `weights` w, and its `force`. If
    `symmetrised`, each stands for all different loops that rotations and reflections make of it.
    """
    return _both(_table(loops, weights, symmetrised), links)


@entry(
    "action",
    uses=[glossary.ONE_LOOP_WEIGHTS, glossary.THREE_LOOPS, glossary.LOOP_FORCE],
    settings=_ONE_LOOP_SETTINGS,
    conflict=lambda params, _: why_no_flavours(params["weights"], params["flavours"]),
    reach=Reach(2),
    identities=[GAUGE_SYMMETRY],
    paths=_THREE_STAPLES,
    terms=lambda links, **params: {"action": action_terms(_one_loop(**params), links)},
    **_ACTION | _ONE_LOOP,
)
def one_loop_symanzik_action(
    links: Links, *, beta: Real, u0: Real, flavours: Count = 0, weights: OneLoopSet = "hisq"
) -> dict[str, Array]:
    """MILC's `action` Σ_x Σ w (1 − Re tr L/3) over the plaquettes, rectangles and parallelograms, and its `force`."""
    return _both(_one_loop(beta, u0, flavours, weights), links)


@entry(
    "dynamics",
    uses=[glossary.THREE_LOOPS, glossary.LOOP_FORCE],
    settings={
        "plaquette": Role.COUPLING(6.1, -1.3),
        "rectangle": Role.COUPLING(-0.43, 0.8, 0.0),
        "parallelogram": Role.COUPLING(0.27, -0.55, 0.0),
        **_KICK_SETTINGS,
    },
    **_KICK,
)
def gauge_kick(
    links: Links,
    momenta: Momenta | None = None,
    *,
    step: Real,
    plaquette: Real,
    rectangle: Real = 0.0,
    parallelogram: Real = 0.0,
    add: Flag = False,
) -> Array:
    """−2·step·force, which a step adds to the momenta, for the loops with the weights `plaquette`, `rectangle` and
    `parallelogram`.
    """
    return _kicked(_three_loops(plaquette, rectangle, parallelogram), links, momenta, step)


@entry(
    "dynamics",
    uses=[glossary.ONE_LOOP_WEIGHTS, glossary.THREE_LOOPS, glossary.LOOP_FORCE],
    settings={**_ONE_LOOP_SETTINGS, **_KICK_SETTINGS},
    conflict=lambda params, _: why_no_flavours(params["weights"], params["flavours"]),
    **_KICK | _ONE_LOOP,
)
def one_loop_symanzik_kick(
    links: Links,
    momenta: Momenta | None = None,
    *,
    step: Real,
    beta: Real,
    u0: Real,
    flavours: Count = 0,
    weights: OneLoopSet = "hisq",
    add: Flag = False,
) -> Array:
    """−2·step·force, which a step adds to the momenta, for MILC's action of plaquettes, rectangles and
    parallelograms.
    """
    return _kicked(_one_loop(beta, u0, flavours, weights), links, momenta, step)


@entry(
    "dynamics",
    uses=[glossary.MOMENTA],
    outputs={"out": NUMBERS},
    quantities={"momenta": Quantity.MOMENTUM},
    settings={"less": Role.COUPLING(0.0, 4.0, -1.5)},
    reach=SITE_LOCAL,
    identities=[ROTATED_MOMENTA],
    terms=lambda momenta, less: {"out": momentum_terms(momenta, less)},
    **_DIRECT,
)
def momentum_action(momenta: Momenta, *, less: Real = 0.0) -> Array:
    """The sum of −½ tr P² − less over all links. MILC and QUDA subtract 4."""
    return dynamics.momentum_action(momenta, less=less)


@entry(
    "dynamics",
    uses=[U, glossary.MOMENTA],
    outputs={"out": LINKS},
    quantities={"momenta": Quantity.MOMENTUM},
    settings={"step": Role.COUPLING(0.35, -0.9, 0.02), "cutoff": Role.OPTION(None, 8, 6, 3)},
    reach=SITE_LOCAL,
    identities=(gauge_covariance(momenta=0), EXPONENTIAL),
    **_DIRECT,
)
def update_links(links: Links, momenta: Momenta, *, step: Real, cutoff: Count | None = None) -> Array:
    """exp(step·P) U. With a `cutoff` the series ends with that power, and nothing is reunitarised. MILC and QUDA end
    with the eighth.
    """
    return dynamics.update_links(links, momenta, step, cutoff=cutoff)
