"""A correlator has no value on a slice that the solve could not resolve."""

import warnings
from collections.abc import Collection
from typing import TypeAlias

import numpy as np

from refqcd_backends import Array, constant

from .propagators import Propagator

Quark: TypeAlias = Propagator | Array
"""The result of `propagator`, or bare columns."""


def columns_of(quark: Quark) -> Array:
    return quark.columns if isinstance(quark, Propagator) else quark


def unresolved(*quarks: Quark) -> set[int]:
    """Return the slices that any of these propagators does not resolve."""
    return {t for quark in quarks if isinstance(quark, Propagator) for t in quark.unresolved}


def nan_on(times: Collection[int], correlator: Array, axis: int = -1) -> Array:
    """Replace the correlator by NaN on these slices, and warn of it. `axis` is that of t, counted from the end."""
    if not times:
        return correlator
    warnings.warn(
        f"the solve does not resolve t = {_ranges(times)}, so the correlator has no value there: the propagator "
        "underflows or cancels on those slices, or the solver reached max_iterations",
        RuntimeWarning,
        stacklevel=3,
    )
    factors = np.where(np.isin(range(correlator.shape[axis]), list(times)), np.nan, 1.0)
    return correlator * constant(factors.reshape(-1, *[1] * (-1 - axis)), correlator)


def _ranges(times: Collection[int]) -> str:
    """Write 3, 4, 5 and 9 as "3 to 5, 9"."""
    firsts, lasts = (sorted(t for t in times if t + step not in times) for step in (-1, 1))
    return ", ".join(f"{a}" if a == b else f"{a} to {b}" for a, b in zip(firsts, lasts, strict=True))
