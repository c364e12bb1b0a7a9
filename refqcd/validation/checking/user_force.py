"""Checking that a user's force is the derivative of the user's action. No reference enters."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array

from ...conventions.arrangement import HostArray
from ...conventions.named import Convention
from ...lattice.kinds import ALGEBRA_FIELD, LINKS
from ...parameters import real_number
from ..comparison.precisions import PRECISIONS
from ..comparison.results import Cause, Result
from ..comparison.tolerances import check_tolerance
from ..diagnosis.wording import AXES, sentence
from ..reports.report import Report
from .force_causes import force_causes
from .force_location import Locator
from .force_probes import Probes, outside_algebra
from .own_fields import OwnFields
from .slopes import Differences
from .verdict import CannotJudgeError

_CASE = "force", "differences of the action"
_TIGHTEST = 1e-9
_LOOSEST = 0.1
"""Slopes that are less certain than this would pass a wrong force."""
_LIKE_A_SOLVER = 1e-4


def check_force(
    action: Callable[..., Any],
    force: Callable[..., Any],
    *,
    convention: str | Convention = "refqcd",
    library: str = "numpy",
    precision: str = "double",
    extents: Sequence[int] | None = None,
    gauge: str | os.PathLike[str] | Array = None,
    seed: int = 0,
    tolerance: float | None = None,
    seconds: float = 60.0,
    colours: int | None = None,
) -> Report:
    """Check that `force(links)` is the derivative of `action(links)`, and say which links and directions disagree.

    The action returns the real S of the weight exp(−S). The force is the convention's `force_factor` times the F with
    δS = −2 Σ tr(XF) under U → exp(X) U. Both get new arrays in the layout of the `convention`, of the `library` and in
    the `precision`. The links are drawn in SU(`colours`) from `seed` on `extents` (x, y, z, t), or are those of
    `gauge`.

    `tolerance` is relative to a typical slope, and the measured uncertainty of the differences is added to it. A force
    that passes costs about 150 calls of the action. The search for wrong links stops after `seconds`.
    """
    check_tolerance(tolerance)
    fields = OwnFields.of(convention, library, precision, extents, gauge, seed, colours)
    allowed = max(_TIGHTEST, PRECISIONS[fields.precision].residual) if tolerance is None else tolerance
    try:
        return Report((_verdict(action, force, fields, allowed, real_number("seconds", seconds)),))
    except CannotJudgeError as error:
        return Report((fields.result(*_CASE, "error", message=str(error)),))


def _verdict(
    action: Callable[..., Any], function: Callable[..., Any], fields: OwnFields, tolerance: float, seconds: float
) -> Result:
    factor, generator = fields.convention.formulas.force_factor, np.random.default_rng(fields.seed)
    returned = function(fields.given(fields.links, LINKS))
    force = fields.taken("force", returned, ALGEBRA_FIELD)
    if not np.isfinite(force).all():
        return _not_finite(fields, force, tolerance)
    force /= factor

    def native_action(links: HostArray) -> float:
        return fields.number("action", action, fields.given(links, LINKS))

    differences = Differences(native_action, fields.links, fields.precision, generator)
    probes = Probes.measure(differences, force, tolerance, generator)
    if not probes.typical_force(force):
        raise CannotJudgeError("cannot judge: the force is zero, and the action does not change with these links")
    error, allowed = worst = probes.worst(force)
    if worst.excess <= 1:
        return fields.result(*_CASE, "pass", error=error, tolerance=allowed, warnings=tuple(_limits(probes, force)))
    message = f"the force is not the derivative of the action: they differ by {error:.1e} of a typical slope"
    details: dict[str, Any] = {"error": error, "tolerance": allowed, "message": message}
    if causes := force_causes(probes, fields, returned, force):
        return fields.result(*_CASE, "fail", causes=causes, **details)
    locator = Locator(differences, probes, force, generator, seconds)
    locator.locate(factor)
    if (outside := outside_algebra(force)) > tolerance:
        locator.clauses.append(f"a part of {outside:.1e} of the force is not traceless and anti-Hermitian")
    advice = " If a solver enters, tighten it, or widen `tolerance`." * (error < _LIKE_A_SOLVER)
    causes = (Cause("unexplained", sentence(message) + advice, None),)
    observations = tuple(map(sentence, locator.clauses))
    return fields.result(*_CASE, "fail", causes=causes, observations=observations, where=locator.where, **details)


def _limits(probes: Probes, force: HostArray) -> Iterator[str]:
    """Say what a pass does not show, or refuse it if it shows nothing."""
    allowed = max(mismatch.allowed for mismatch in probes.mismatches(force))
    if allowed > probes.tolerance + _LOOSEST:
        raise CannotJudgeError(
            f"cannot judge: the action is so noisy or so rough that its slopes are uncertain by {allowed:.1g} of their "
            "size; add its terms in double precision, or choose a smaller lattice"
        )
    if (one_link := allowed * probes.probes[0].weight) > _LOOSEST:
        yield (
            f"the slopes are judged to {allowed:.1g} only, so a single link whose force is off by {one_link:.1g} of a "
            "typical one could pass; a smaller lattice, or a sum in double precision, would show more"
        )


def _not_finite(fields: OwnFields, force: HostArray, tolerance: float) -> Result:
    wrong = np.argwhere(~np.isfinite(force).all(axis=(-2, -1))).tolist()
    mu, *site = wrong[0]
    text = f"The force holds NaN or infinity on {len(wrong)} of its links, first on U_{AXES[mu]}{tuple(site[::-1])}."
    causes, where = (Cause("non-finite", text, None),), {"site": site[::-1], "direction": mu}
    return fields.result(*_CASE, "fail", error=math.inf, tolerance=tolerance, message=text, causes=causes, where=where)
