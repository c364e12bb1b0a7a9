"""Checks a mutant as a user would, and decides whether the first cause is true of it."""

import re

import numpy as np

from refqcd import RefqcdError
from refqcd.conventions import get_convention
from refqcd.validation import check_kernel

from . import terms
from .cases import same
from .causes import BY_INSPECTION, is_near_faces, kernels_with
from .trial import Trial

OUTCOMES = NAMED, LOCATED, UNEXPLAINED, WRONG, MISSED = "named", "located", "unexplained", "wrong", "missed"
_TOGETHER = "(and also"
_ONLY_LOCATES = re.compile(r"only (locates|says where)|locates the")
_SINGLE_PRECISION = 1e-5


def check(program, params, **options):
    """Return the result of `check_kernel` for one variant, in double precision on the default lattice."""
    options |= {"params": params, "variants": program.kernel, "precisions": "double", "half": True}
    with np.errstate(all="ignore"):
        (result,) = check_kernel(program.function, program.kernel, **options).results
    return result


def _account(causes):
    """Return the first cause, with those that it needs beside it."""
    first = causes[0]
    if _TOGETHER not in first.text:
        return [first]
    own = first.text.partition(_TOGETHER)[2].lower()
    return [first, *(c for c in causes[1:] if c.text.partition(_TOGETHER)[0].strip(" .").lower() in own)]


def _passes_with_override(trial, text):
    overrides = dict(re.findall(r"(\w+)=([^\s`'\";]*[^\s`'\";,.)])", text))
    overrides.pop("convention", None)
    try:
        return bool(
            overrides and check(trial.mutant.program, trial.params, convention=get_convention("refqcd", **overrides))
        )
    except RefqcdError:
        return False


def judge(mutant, params, result):
    """Return the outcome, and if it is `wrong` the reason. A cause that cannot be confirmed is wrong."""
    if result.status != "fail":
        return MISSED, result.message
    if not result.causes or result.causes[0].id == "unexplained":
        return UNEXPLAINED, ""
    account = _account(result.causes)
    ids, text = list(dict.fromkeys(cause.id for cause in account)), account[0].text
    trial = Trial(mutant, params, result.where["output"])
    got, others = trial.values(trial.faulty), [id for id in ids if id not in ("term", "halo")]
    outcome = LOCATED if _ONLY_LOCATES.search(text) else NAMED
    if "non-finite" in ids:
        outcome, holds = LOCATED, not np.isfinite(got).all() or not np.isfinite(result.error)
    elif "precision" in ids:  # No mutant rounds, so this can only say how small the fault is.
        outcome, holds = LOCATED, result.error < _SINGLE_PRECISION
    elif "term" in ids or (ids == ["halo"] and result.where.get("terms")):  # That text names the terms too.
        reason = terms.why_false(trial, result.where.get("terms"), result.where.get("terms_region"), others, text)
        return (WRONG, reason) if reason else (outcome, "")
    elif "halo" in ids:
        kernels = kernels_with(others, trial, text, got)
        outcome, holds = LOCATED, any(is_near_faces(trial, got, trial.values(run)) for run in kernels)
    elif ids == ["convention"]:
        holds = _passes_with_override(trial, text)
    else:
        holds = len(ids) == 1 and ids[0] in BY_INSPECTION and BY_INSPECTION[ids[0]](trial, got)
        holds = holds or any(same(trial.values(run), got) for run in kernels_with(ids, trial, text, got))
    return (outcome, "") if holds else (WRONG, f"{' with '.join(ids)} does not turn the plain kernel into the mutant")
