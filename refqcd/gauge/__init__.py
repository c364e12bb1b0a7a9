"""Gauge fields: making, transforming, smearing, flowing and measuring them, and their actions."""

from .actions import DBW2_C1, IWASAKI_C1, SYMANZIK_C1, gauge_action, gauge_force, plaquette_energy_density
from .ape import ape, hyp
from .clover import energy_density, field_strength, topological_charge, topological_charge_density
from .fields import random_gauge_transformation, random_links, transform_links, transform_spinor, unit_links
from .fixing import FixedGauge, fix_gauge
from .fixing_steps import gauge_condition, overrelaxation, steepest_descent
from .flow import flow_steps, symanzik_flow, wilson_flow
from .loops import link_trace, plaquette, polyakov_loop, rectangle
from .planes import PLANES
from .scales import scale_t0, scale_w0
from .stout import over_improved_stout, stout

__all__ = [
    "DBW2_C1",
    "IWASAKI_C1",
    "PLANES",
    "SYMANZIK_C1",
    "FixedGauge",
    "ape",
    "energy_density",
    "field_strength",
    "fix_gauge",
    "flow_steps",
    "gauge_action",
    "gauge_condition",
    "gauge_force",
    "hyp",
    "link_trace",
    "over_improved_stout",
    "overrelaxation",
    "plaquette",
    "plaquette_energy_density",
    "polyakov_loop",
    "random_gauge_transformation",
    "random_links",
    "rectangle",
    "scale_t0",
    "scale_w0",
    "steepest_descent",
    "stout",
    "symanzik_flow",
    "topological_charge",
    "topological_charge_density",
    "transform_links",
    "transform_spinor",
    "unit_links",
    "wilson_flow",
]
