"""Gauge transformations. The formulas hold for any matrices g, and the seeded ones are not unitary."""

from typing import Annotated, Any, TypeAlias

from refqcd_backends import Array, lattice_extents

from ... import gauge
from ...conventions.normalisation import Normalisation
from ...lattice.kinds import GAUGE_TRANSFORMATION, LINKS, SPINOR
from .. import glossary
from ..entry import NEIGHBOURS, ONE_STAGE, SITE_LOCAL, Call, Identity, entry
from ..identities import Sides
from ..inputs import Links, Spinor
from ..supported_groups import Groups

Transformation: TypeAlias = Annotated[Array, GAUGE_TRANSFORMATION]


def _composition(call: Call) -> Sides:
    """Transforming by g and then by h is transforming by hg."""
    g, field = call.inputs
    h = gauge.random_gauge_transformation(lattice_extents(g), seed=2, colours=call.entry.group.colours)
    return call.run([h, call.run()["out"]])["out"], call.run([h @ g, field])["out"]


def _plaquette_invariance(call: Call) -> Sides:
    links = call.inputs[1]
    g = gauge.random_gauge_transformation(lattice_extents(links), seed=2, colours=call.entry.group.colours)
    return gauge.plaquette(call.run([g, links])["out"]), gauge.plaquette(links)


_COMPOSITION = Identity("composition", _composition)
_PLAIN: dict[str, Any] = {"settings": {}, "normalisation": Normalisation.NONE, "stages": ONE_STAGE}


@entry(
    "transformation",
    uses=[glossary.U],
    outputs={"out": LINKS},
    reach=NEIGHBOURS,
    groups=Groups.GAUGE,
    identities=(_COMPOSITION, Identity("plaquette invariance", _plaquette_invariance)),
    **_PLAIN,
)
def transform_links(g: Transformation, links: Links) -> Array:
    """g(x) U_μ(x) g(x + μ̂)†."""
    return gauge.transform_links(g, links)


@entry(
    "transformation",
    uses=[glossary.PSI],
    outputs={"out": SPINOR},
    reach=SITE_LOCAL,
    groups=Groups.FUNDAMENTAL,
    identities=[_COMPOSITION],
    **_PLAIN,
)
def transform_spinor(g: Transformation, psi: Spinor) -> Array:
    """g(x) ψ(x)."""
    return gauge.transform_spinor(g, psi)
