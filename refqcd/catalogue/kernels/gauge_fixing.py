"""Gauge fixing: a given number of steps, which have one right result, and a fixed gauge, which has many."""

import sys
from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array

from ... import gauge
from ...conventions.normalisation import Normalisation
from ...gauge.fixing import FixedGauge
from ...gauge.fixing_steps import COULOMB, LANDAU, Transformed, has_checkerboard
from ...lattice.kinds import GAUGE_TRANSFORMATION, LINKS, NUMBERS
from ...lattice.parity import EVEN, ODD
from ...parameters import Count, Flag, Integers, Real, one_of, positive_number
from .. import glossary
from ..conditions import Conditions
from ..entry import SOLVE_STAGES, UNBOUNDED, Call, Identity, Params, Stages, Terms, entry
from ..fixing_conditions import fixed_gauge_conditions
from ..glossary import Term
from ..identities import UNIT_FIELD, UNITARITY, Sides
from ..inputs import Lattice, Links
from ..roles import Role
from ..supported_groups import Groups

OneParity: TypeAlias = Annotated[int, one_of(EVEN, ODD, even=EVEN, odd=ODD)]

DIVERGENCE = Term(
    "Δ",
    "Δ(x) = Σ_μ TA(U_μ(x) − U_μ(x − μ)), over the `directions`: all four for Landau gauge, three for Coulomb gauge.",
    (glossary.U, glossary.TA),
)
MOMENTUM = Term("k n L sin", "The mode n has k² = Σ_μ 4 sin²(πn_μ/L_μ) over the `directions`, with the extents L_μ.")
THETA = Term("θ", "θ is the mean of 4 tr(Δ†Δ)/N along the `directions`. Each slice across the others has its own.")
TRANSFORMATION = Term(
    "g N",
    "To transform by g, an N×N matrix at each site, is to replace U_μ(x) by g(x) U_μ(x) g(x + μ)† in all four "
    "directions. With `transform`, the output of that name is the product of all g, the latest on the left.",
    (glossary.U,),
)


def _outputs(found: Transformed | FixedGauge, transform: bool) -> dict[str, Array]:
    return {"out": found.links, **({"transform": found.transform} if transform else {})}


def _is_gauge_transform(call: Call) -> Sides:
    found = call.run(transform=True)
    return found["out"], gauge.transform_links(found["transform"], call.inputs[0])


def _global_rotation(call: Call) -> Sides:
    g = gauge.random_gauge_transformation((1, 1, 1, 1), seed=2, colours=call.inputs[0].shape[-1])
    return call.run([g @ call.inputs[0] @ g.conj().mT])["out"], g @ call.run()["out"] @ g.conj().mT


def _unfixed(call: Call) -> dict[str, Array]:
    """A verdict need not wait for refqcd's own iteration, which may be slower than the one that is judged."""
    positive_number("the tolerance", call.value(Role.ACCURACY))
    return call.run(**call.entry.named({Role.ACCURACY: sys.float_info.max}))


_LAWS = (Identity("gauge transform", _is_gauge_transform), UNITARITY, UNIT_FIELD)
_OUTPUTS = {"out": LINKS, "transform": GAUGE_TRANSFORMATION}
_OPTIONS = {"directions": Role.DIRECTIONS(LANDAU, COULOMB, (0, 2, 3)), "transform": Role.OPTION(False, True)}
_SHARED: dict[str, Any] = {
    "normalisation": Normalisation.NONE,
    "reach": UNBOUNDED,
    "accuracy": "iterative",
    "groups": Groups.FUNDAMENTAL,
}


def _link_trace_terms(links: Array, *, transform: bool, **params: Any) -> Terms:
    if not transform:
        return {}
    diagonals = np.einsum("...aa->...a", gauge.steepest_descent(links, **params).links).real
    return {"link_trace": diagonals.ravel() / diagonals.size}


@entry(
    "gauge_fixing",
    uses=[DIVERGENCE, TRANSFORMATION, MOMENTUM, glossary.ALPHA],
    outputs={**_OUTPUTS, "link_trace": NUMBERS},
    settings={
        "alpha": Role.COUPLING(0.08, -0.03),
        "steps": Role.STEPS(1, 3, 2),
        "fourier": Role.OPTION(False, True),
        **_OPTIONS,
    },
    stages=Stages(per_step=1),
    identities=(*_LAWS, Identity("global colour rotation", _global_rotation)),
    terms=_link_trace_terms,
    lattice=Lattice((6, 3, 5, 4)),
    **_SHARED,
)
def gauge_fix_descent(
    links: Links,
    *,
    alpha: Real,
    steps: Count = 1,
    directions: Integers = LANDAU,
    fourier: Flag = False,
    transform: Flag = False,
) -> dict[str, Array]:
    """Transform by g = exp(−αΔ), `steps` times. With `fourier`, each Fourier mode of Δ along the `directions` is
    first multiplied by 16/k². With `transform`, `link_trace` is the mean of Re tr U_μ/N of the result, over all four
    directions.
    """
    found = gauge.steepest_descent(links, alpha, steps=steps, directions=directions, fourier=fourier)
    return _outputs(found, transform) | ({"link_trace": gauge.link_trace(found.links)} if transform else {})


def _odd_extents(params: Params, lattice: Lattice) -> str:
    return "" if has_checkerboard(lattice.extents, params["directions"]) else "overrelaxation needs even extents"


@entry(
    "gauge_fixing",
    uses=[TRANSFORMATION],
    outputs=_OUTPUTS,
    settings={
        "omega": Role.POSITIVE_COUPLING(1.7, 1.25),
        "steps": Role.STEPS(1, 2),
        "first_parity": Role.OPTION(ODD, EVEN),
        **_OPTIONS,
    },
    stages=Stages(per_step=6),
    identities=_LAWS,
    conflict=_odd_extents,
    lattice=Lattice((4, 6, 4, 4)),
    **_SHARED,
)
def gauge_fix_overrelaxation(
    links: Links,
    *,
    omega: Real,
    steps: Count = 1,
    directions: Integers = LANDAU,
    first_parity: OneParity = ODD,
    transform: Flag = False,
) -> dict[str, Array]:
    """`steps` of MILC's sweeps, over the sites of `first_parity` and then over the others. On each parity, for the
    pairs of colours (0, 1), (1, 2), (2, 0) in turn, transform by the g that is (a + bA)/(a² + b²n)^(1/2) in the pair's
    block, and else 1. Here k is that block of Σ_μ U_μ(x)† + U_μ(x − μ) over `directions`, a = Re tr k, A is the
    traceless part of k − k†, n = −tr A²/2, and b = (`omega` a² + n)/(a² + n). For other N the pairs are
    (i, i + d mod N), for d = 1, 2, … and each i, until all have come.
    """
    found = gauge.overrelaxation(links, omega, steps=steps, directions=directions, first_parity=first_parity)
    return _outputs(found, transform)


@entry(
    "gauge_fixing",
    uses=[DIVERGENCE, TRANSFORMATION, THETA],
    outputs=_OUTPUTS,
    settings={"tolerance": Role.ACCURACY(1e-6, 1e-9), **_OPTIONS},
    stages=SOLVE_STAGES,
    identities=[_LAWS[0]],
    conditions=Conditions(tuple(_OUTPUTS), fixed_gauge_conditions, _unfixed),
    long=True,
    lattice=Lattice((4, 3, 5, 6)),
    **_SHARED,
)
def gauge_fix(
    links: Links, *, tolerance: Real = 1e-6, directions: Integers = LANDAU, transform: Flag = False
) -> dict[str, Array]:
    """The links in Landau or Coulomb gauge, by any method. A result is right if it is the input transformed by some g
    in SU(N), which need not be given; if θ is at most `tolerance` on each slice; and unless on some slice
    Σ Re tr U_μ over the `directions` is both negative and below the input's, as at a minimum.
    """
    return _outputs(gauge.fix_gauge(links, directions, method="fourier", tolerance=tolerance), transform)
