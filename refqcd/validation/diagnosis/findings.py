"""What a diagnosis returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ..comparison.results import Cause

Lead: TypeAlias = tuple[str, str]
"""A cause's id, and what tells it from others with that id. It is the same in all variants that have the fault."""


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
    leads: frozenset[Lead] = frozenset()
    """What to try first on other variants."""
    effort: float = 0.0
    """The work that the guesses took, as a share of what one search may do."""
