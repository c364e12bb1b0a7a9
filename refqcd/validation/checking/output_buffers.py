"""Functions that write into `out=`. The buffer is poisoned, so that unwritten and accumulated elements show."""

from dataclasses import replace

import numpy as np

from ...catalogue.convention_kernel import ConventionKernel
from ...conventions.translation import Outputs
from ..comparison.conditions import judged_by_conditions
from ..comparison.results import Cause, Result
from ..comparison.user_output import UserOutput
from ..diagnosis.fields import site_parity
from ..diagnosis.location import locate
from ..diagnosis.problem import Problem, Reruns
from ..diagnosis.wording import sentence
from .verdict import bare_verdict, tolerance_of

OUT = "out"
"""The keyword by which a function asks for buffers."""


def poisons(want: Outputs, kernel: ConventionKernel) -> tuple[Outputs, Outputs]:
    """Return what the buffers hold at the first call and at the second, in native axes and basis.

    NaN shows that a buffer is read at all, and random numbers show how. A kernel of one parity may leave the other
    alone, and so that is zero.
    """
    generator, nans, numbers = np.random.default_rng(0), {}, {}
    for name, right in want.items():
        if (kind := kernel.output_kind(name)).is_field:
            own = np.ones(right.shape, bool)
            if kernel.parity is not None and kind.is_fermion:
                own &= site_parity(right, five_dimensional=kernel.five_dimensional) == kernel.parity
            noise = (np.abs(right).max() or 1.0) * generator.uniform(1, 2, right.shape)
            noise = noise * np.exp(2j * np.pi * generator.random(right.shape)) if right.dtype.kind == "c" else noise
            nans[name], numbers[name] = (np.where(own, value, 0) for value in (np.nan * noise, noise))
    return nans, numbers


def verdict_on_buffers(first: UserOutput, second: UserOutput, held: Outputs) -> Result | None:
    """Fail a function whose result depends on what its buffers held. `held` is their content at the second call."""
    for name, poison in held.items():
        after_nan, got, want = first.got[name], second.got[name], second.reference.outputs[name]
        if not (np.isnan(after_nan) & np.isfinite(got)).any():
            continue
        allowed = tolerance_of(second, name) * (
            second.reference.scale(name, second.precision) + 2 * np.abs(poison).max()
        )
        right, kept, added = (np.abs(got - model) <= allowed for model in (want, poison, poison + want))
        if judged_by_conditions(second.reference, [name]):  # No single element of it is right or wrong.
            right = ~kept
        kept, added = kept & ~right, added & ~right & ~kept
        clauses = [
            f"{np.count_nonzero(mask)} of {np.count_nonzero(poison)} elements of {name} {words}"
            for mask, words in ((kept, "were never written"), (added, "were added to what the buffer held"))
            if mask.any()
        ] or [f"{name} is NaN where the buffer held NaN, so the buffer is read before it is written, as in 0·out + …"]
        if not (right | kept | added).all():
            clauses.append("other elements are wrong too")
        shown = first if right.all() else second
        problem = Problem(Reruns(shown), name, tolerance_of(second, name))
        marked = np.isnan(after_nan) if right.all() else ~right
        located, where = locate(
            problem, marked.reshape(problem.want.shape), np.where(problem.finite, problem.errors, 1)
        )
        cause = Cause("unwritten", sentence("; ".join([*clauses, *located[2:]])), None)
        result = bare_verdict(first if bare_verdict(shown) else shown)
        return replace(result, causes=(cause,), observations=tuple(map(sentence, located)), where=where)
    return None
