"""Sources, quark propagators, contractions and correlators."""

from .contractions import bilinears, meson_contraction, open_contraction
from .correlators import meson_correlator, meson_correlators, midpoint_correlator, pion_correlator
from .currents import ConservedCurrents, conserved_currents
from .gammas import SIXTEEN, gamma_structure
from .nucleon import Nucleon, nucleon_correlator
from .propagators import Propagator, propagator
from .sources import momentum_source, noise_source, point_source, sequential_source, wall_source
from .staggered import staggered_mesons

__all__ = [
    "SIXTEEN",
    "ConservedCurrents",
    "Nucleon",
    "Propagator",
    "bilinears",
    "conserved_currents",
    "gamma_structure",
    "meson_contraction",
    "meson_correlator",
    "meson_correlators",
    "midpoint_correlator",
    "momentum_source",
    "noise_source",
    "nucleon_correlator",
    "open_contraction",
    "pion_correlator",
    "point_source",
    "propagator",
    "sequential_source",
    "staggered_mesons",
    "wall_source",
]
