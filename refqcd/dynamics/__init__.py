"""Actions with their forces, momenta, and the integrators of molecular dynamics."""

from .action import Action

__all__ = [
    "Action",
]
