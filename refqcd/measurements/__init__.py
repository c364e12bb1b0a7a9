"""Sources, quark propagators and meson correlators."""

from .correlators import gamma_structure, meson_correlator, midpoint_correlator, pion_correlator
from .propagators import Propagator, propagator
from .sources import point_source, wall_source

__all__ = [
    "Propagator",
    "gamma_structure",
    "meson_correlator",
    "midpoint_correlator",
    "pion_correlator",
    "point_source",
    "propagator",
    "wall_source",
]
