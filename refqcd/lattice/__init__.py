"""Fields on a lattice: shifts, parity, boundaries, copies between lattices and site tables."""

from refqcd_backends import constant, kernel, largest, namespace, shift, stack_over, sum_over, total

from .boundary import ANTIPERIODIC_TIME, PERIODIC, apply_boundary
from .fields import random_spinor, with_precision
from .parity import EVEN, ODD, embed_parity, join_parities, take_parity

__all__ = [
    "ANTIPERIODIC_TIME",
    "EVEN",
    "ODD",
    "PERIODIC",
    "apply_boundary",
    "constant",
    "embed_parity",
    "join_parities",
    "kernel",
    "largest",
    "namespace",
    "random_spinor",
    "shift",
    "stack_over",
    "sum_over",
    "take_parity",
    "total",
    "with_precision",
]
