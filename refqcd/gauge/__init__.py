"""Gauge fields: making, transforming and smearing them."""

from .fields import random_gauge_transformation, random_links, transform_links, transform_spinor, unit_links
from .stout import over_improved_stout, stout

__all__ = [
    "over_improved_stout",
    "random_gauge_transformation",
    "random_links",
    "stout",
    "transform_links",
    "transform_spinor",
    "unit_links",
]
