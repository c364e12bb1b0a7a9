"""What a diagnosis returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..comparison.results import Cause

CAUSE_IDS = (
    "overflow",
    "non-finite",
    "not-repeatable",
    "dagger",
    "hop-sign",
    "conjugated",
    "links-transposed",
    "links-conjugated",
    "direction-order",
    "parity",
    "schur-form",
    "s-reversed",
    "fifth-dimension",
    "gamma-basis",
    "site-order",
    "boundary",
    "scale",
    "parameter",
    "convention",
    "unwritten",
    "not-converged",
    "in-place",
    "term",
    "halo",
    "precision",
    "unexplained",
)
"""Of two explanations that are equally plain and equally good, that with the earlier cause is listed first."""


@dataclass(frozen=True)
class Diagnosis:
    """Why and where a result differs from the reference."""

    causes: tuple[Cause, ...]
    """Every explanation that removes the difference, best first; or the one cause "unexplained"."""
    observations: tuple[str, ...] = ()
    """Sentences that say where the error lies."""
    where: Mapping[str, Any] = field(default_factory=dict)
    """The same for programs, as plain JSON values: the worst element, its s and rank, the faces and so on."""
    error_map: np.ndarray[Any, Any] | None = None
    """The largest relative error at each site, `[t, z, y, x]`, if the output is a field."""
