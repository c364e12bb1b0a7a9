"""Actions with their forces, momenta, and the integrators of molecular dynamics."""

from .action import Action
from .fermion_actions import MatrixElement, Ratio, Rational, SquaredNorms, TwoFlavour
from .gauge_action import BoundedGaugeAction, GaugeAction
from .gradients import link_gradient
from .integrators import Integrator, force_gradient, leapfrog, minimum_norm
from .log_determinant import LogDeterminant
from .momenta import momentum_action, random_momenta, update_links, update_momenta
from .smeared import Smeared

__all__ = [
    "Action",
    "BoundedGaugeAction",
    "GaugeAction",
    "Integrator",
    "LogDeterminant",
    "MatrixElement",
    "Ratio",
    "Rational",
    "Smeared",
    "SquaredNorms",
    "TwoFlavour",
    "force_gradient",
    "leapfrog",
    "link_gradient",
    "minimum_norm",
    "momentum_action",
    "random_momenta",
    "update_links",
    "update_momenta",
]
