"""Actions with their forces, momenta, and the integrators of molecular dynamics."""

from .action import Action
from .gauge_action import GaugeAction
from .integrators import Integrator, force_gradient, leapfrog, minimum_norm
from .momenta import momentum_action, random_momenta, update_links, update_momenta

__all__ = [
    "Action",
    "GaugeAction",
    "Integrator",
    "force_gradient",
    "leapfrog",
    "minimum_norm",
    "momentum_action",
    "random_momenta",
    "update_links",
    "update_momenta",
]
