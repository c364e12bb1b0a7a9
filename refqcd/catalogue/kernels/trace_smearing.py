"""APE smearing with MILC's projection."""

from refqcd_backends import Array

from ... import gauge
from ...gauge.trace_projection import maximise_trace
from ...lattice.fields import DIRECTIONS
from ...parameters import Count, Integers, Real
from .. import glossary
from ..entry import CATALOGUE, NEIGHBOURS
from ..gauge_identities import SMALL_LATTICE
from ..inputs import Links
from .smearing import SMEARINGS, smearing

_APE = CATALOGUE["ape"]
_MAXIMUM = glossary.Term("Max W X", "Max(X) is the special unitary matrix W that maximises Re tr(W†X).")


@smearing(
    "smearing",
    "ape-trace",
    SMEARINGS["ape"].usual_weights,
    uses=[glossary.SMEARING_STEP, glossary.ALPHA, glossary.STAPLES, glossary.STAPLE_COUNT, _MAXIMUM],
    settings=_APE.settings,
    paths=_APE.paths and _APE.paths._replace(projection=maximise_trace),
    reach=NEIGHBOURS,
    lattice=SMALL_LATTICE,
)
def ape_trace(links: Links, *, alpha: Real, steps: Count = 1, directions: Integers = DIRECTIONS) -> Array:
    """U ← Max((1 − α) U + α S/n), where S is the sum of the n staples. This is MILC's APE smearing."""
    return gauge.ape(links, alpha, steps=steps, directions=directions, projection="trace")
