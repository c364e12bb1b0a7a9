"""The sizes of the terms in contractions. Most of these sums cancel, so they are judged by those and not by themselves.

Whatever the gamma matrices and the phase, a site adds about as much as the product of its factors' norms, at most.
"""

import math
from typing import Any

import numpy as np

from refqcd_backends import Array

from ..measurements.plane_waves import TIME
from .entry import Terms


def site_norms(field: Array) -> Array:
    """Return the norm of all that a site holds, as `[t, z, y, x]`."""
    return np.sqrt((np.abs(field) ** 2).sum(axis=(*range(field.ndim - 6), -2, -1)))


def by_slice(*factors: Array, along: int = TIME) -> Array:
    """Multiply numbers on the sites, and arrange them as `[slice, site]`."""
    product: Array = math.prod(factors)
    return np.moveaxis(product, TIME - along, 0).reshape(product.shape[TIME - along], -1)


def of_two_fields(first: Array, second: Array, **_: Any) -> Terms:
    """For an output `[gamma, momentum, t]`."""
    return {"out": by_slice(site_norms(first), site_norms(second))[None, None]}


def of_channels(first: Array, second: Array, *, along: int = TIME, **_: Any) -> Terms:
    """For an output `[momentum, slice, gamma]`."""
    return {"out": by_slice(site_norms(first), site_norms(second), along=along)[None, :, None]}


def of_spin_columns(first: Array, second: Array, **params: Any) -> Terms:
    return of_channels(first[:4], second[:4], **params)


def of_staggered_mesons(quark: Array, antiquark: Array, *, sink: str, **_: Any) -> Terms:
    """At a wall, each site of the quark meets the whole slice of the antiquark."""
    others = site_norms(antiquark)
    others = others if sink == "point" else others.sum(axis=(1, 2, 3), keepdims=True)
    return {"out": by_slice(site_norms(quark), others)[None, None]}


def of_nucleon(up: Array, down: Array, **_: Any) -> Terms:
    terms = by_slice(site_norms(up) ** 2, site_norms(down))[None]
    return {"positive": terms, "negative": terms, "matrix": terms[:, :, None, None]}
