"""The slips that a list of eigenvalues shows by itself."""

import numpy as np

from ..solvers.solution import Numbers

_FEWEST_DISTINCT = 3
"""Fewer values, or values that all but coincide, would fit a factor or a shift by chance."""
_CLEAR_MARGIN = 100


def fault_in_values(got: Numbers, want: Numbers, sector: int, allowed: float, *, may_skip: bool) -> tuple[str, str]:
    """Return a cause's id, and a clause that may be empty. The values are `[sector, mode]`, and wrong in `sector`."""

    def fits(model: Numbers, values: Numbers = got) -> bool:
        return bool(np.all(np.abs(values - model) <= allowed))

    if fits(np.sort(want), np.sort(got)):
        return "condition", "the eigenvalues are right, but in another order"
    if others := [t for t, own in enumerate(want) if fits(own, got[sector])]:
        return "condition", f"one slice has the eigenvalues of the slice t = {others[0]}"
    if np.count_nonzero(np.diff(np.sort(want, axis=None)) > _CLEAR_MARGIN * allowed) + 1 >= _FEWEST_DISTINCT:
        if abs(factor := np.sum(got * want) / np.sum(want**2)) > 0 and fits(want, got / factor):
            return "scale", f"the eigenvalues have the factor {factor:.9g}"
        if fits(want + (shift := np.mean(got - want))):
            return "condition", f"the eigenvalues are all shifted by {shift:.9g}"
        if fits(want, got**2):
            return "condition", "these are the square roots of the eigenvalues"
    return _miscounted(got[sector], want[sector], allowed) if may_skip else ("condition", "")


def _miscounted(got: Numbers, want: Numbers, allowed: float) -> tuple[str, str]:
    """Recognise true eigenvalues with a wrong multiplicity. Nothing is known of those above the last of `want`."""
    known = got[got <= want[-1] + allowed]
    distances = np.abs(known[:, None] - want)
    is_sharp = np.all((distances <= allowed) | (distances > 10 * allowed))
    if 2 * len(known) < len(got) or not is_sharp or not (distances <= allowed).any(axis=1).all():
        return "condition", ""
    given, due = ((np.abs(own[:, None] - want) <= allowed).sum(axis=0) for own in (known, want))
    for n in np.flatnonzero((given != due) & (want < want[-1] - allowed))[:1]:
        times = f"the eigenvalue {want[n]:.12g} is given {given[n]} times, and its multiplicity is {due[n]}"
        return ("missing-mode", f"a low mode is missing: {times}") if given[n] < due[n] else ("condition", times)
    if len(known) == len(got) - 1 and np.all(np.abs(got - want)[:-1] <= allowed):
        return "condition", "only the last eigenvalue is too high, so a mode was skipped or has not converged"
    return "condition", ""
