"""Fields on a lattice: shifts, parity, boundaries, copies between lattices and site tables."""

from refqcd_backends import constant, kernel, largest, mix_slices, namespace, shift, stack_over, sum_over, total

from .boundary import ANTIPERIODIC_TIME, PERIODIC, apply_boundary
from .fields import random_spinor, with_precision
from .geometry import Geometry
from .offset import extract_block, insert_block, join_field, split_field
from .parity import EVEN, ODD, embed_parity, join_parities, take_parity
from .ranks import collect, distribute, gather
from .tables import SiteTables, site_tables
from .time_boundary import TimeBoundary

__all__ = [
    "ANTIPERIODIC_TIME",
    "EVEN",
    "ODD",
    "PERIODIC",
    "Geometry",
    "SiteTables",
    "TimeBoundary",
    "apply_boundary",
    "collect",
    "constant",
    "distribute",
    "embed_parity",
    "extract_block",
    "gather",
    "insert_block",
    "join_field",
    "join_parities",
    "kernel",
    "largest",
    "mix_slices",
    "namespace",
    "random_spinor",
    "shift",
    "site_tables",
    "split_field",
    "stack_over",
    "sum_over",
    "take_parity",
    "total",
    "with_precision",
]
