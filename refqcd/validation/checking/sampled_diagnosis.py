"""Why samples are wrong. Their places show faults of scale, and the usual diagnosis of one window shows the others."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...catalogue.actions import operator_of_solve, system_of
from ...conventions.arrangement import HostArray
from ...conventions.translation import Outputs
from ..comparison.reference import Reference
from ..comparison.results import Cause, some_of
from ..comparison.user_output import UserOutput
from ..diagnosis import diagnose
from ..diagnosis.findings import Diagnosis
from ..diagnosis.wording import AXES, listed, sentence
from ..sampling.block_sums import BlockSums
from ..sampling.locating import WrongSites
from ..sampling.offsets import Crossing, crossings, ranks_of, user_arrays
from ..sampling.residuals import solution_on
from ..sampling.windowed_kernel import WindowedKernel
from ..sampling.windows import Sites, Window

_OutputOn: TypeAlias = Callable[[Window, Outputs], UserOutput]
_OF_THE_WINDOW = ("non-finite", "halo", "unwritten", "in-place", "unexplained")
"""These causes would speak of the window's own faces, order and unknown sites."""
_FEWEST_TO_EXPLAIN = 2
"""A change of the formula spoils more than one site of a cluster."""
PEAK_PER_MEAN = 16
"""No element of a residual is so many times larger than their root mean square, unless a site is wrong."""


def distances_of(got: HostArray, want: HostArray) -> HostArray:
    """Return how far each element is off. What is not finite is infinitely far."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(np.nan_to_num(np.abs(got - want), nan=math.inf, posinf=math.inf))


class Mismatch(NamedTuple):
    """An output beside what it should be, each as `[site, ...]`. For a solve they are Mx and the source."""

    output: str
    sites: Sites
    got: HostArray
    want: HostArray
    errors: HostArray
    tolerance: float

    @property
    def error(self) -> float:
        return float(self.errors.max())

    @property
    def fails(self) -> bool:
        return not self.error <= self.tolerance

    @property
    def worst(self) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(self.errors.argmax(), self.errors.shape)))

    def by_slot(self, flags: HostArray) -> HostArray:
        """Say of each site and slot whether any of its numbers is flagged."""
        return np.asarray(flags.reshape(len(flags), math.prod(flags.shape[1:-2]), -1).any(axis=2))


def _site(coordinates: HostArray) -> str:
    return f"(x, y, z, t) = {tuple(coordinates.tolist())}"


def diagnose_samples(
    mismatch: Mismatch, kernel: WindowedKernel, sites: Sites, written: HostArray, output_on: _OutputOn
) -> Diagnosis:
    """Explain and locate wrong samples. `written` holds the user's values at `sites`."""
    is_wrong = mismatch.errors > mismatch.tolerance
    wrong = mismatch.by_slot(is_wrong)
    located = WrongSites(kernel, mismatch.output, mismatch.sites, wrong, mismatch.by_slot(mismatch.want != 0) & ~wrong)
    observations, where = _spread(mismatch, kernel, located.wrong_sites)
    values = written if kernel.entry.inverts else mismatch.got[is_wrong]
    blank = _blank(values)
    causes = list(_causes_of_scale(located, blank, observations, where))
    if not np.isfinite(written).all():
        count = np.count_nonzero(~np.isfinite(written))
        text = f"{count} of {written.size} sampled elements of {mismatch.output} hold NaN or infinity."
        causes.append(Cause("non-finite", text, None))
    if not causes:
        causes = _causes_on_a_window(mismatch, located, sites, written, output_on, observations, where)
    if "overflow" not in where and (faces := located.faces()):
        where |= {"faces": faces, "rank_grid": list(kernel.convention.layout.ranks)}
        text = f"All wrong samples lie on the faces {listed(faces)}, where hardly any is right."
        causes.append(Cause("halo", text, float(mismatch.errors[~is_wrong].max(initial=0))))
    if not causes:
        if not located.right.any() and (places := list(crossings(user_arrays(kernel)))):
            observations.append(f"no sample is right, so none rules out that an index overflows where {places[0]}")
        if kernel.entry.inverts:
            observations.append(
                f"if a sampled {kernel.entry.inverts} passes, the solver has stopped early or has too few digits"
            )
        causes = [Cause("unexplained", sentence("; ".join(["no known cause fits", *observations[1:]])), None)]
    return Diagnosis(tuple(causes), tuple(map(sentence, observations)), where)


def _spread(mismatch: Mismatch, kernel: WindowedKernel, wrong: HostArray) -> tuple[list[str], dict[str, Any]]:
    """Give the worst element, and say how many sites are wrong, and on which ranks."""
    (row, *index), worst, layout = mismatch.worst, mismatch.worst, kernel.convention.layout
    what = "M times the solution is" if kernel.entry.inverts else "it is"
    observations = [
        f"the worst element is {index} of {mismatch.output} at {_site(mismatch.sites[row])}: {what} "
        f"{mismatch.got[worst]:.17g}, and should be {mismatch.want[worst]:.17g}",
        f"{np.count_nonzero(wrong)} of {wrong.size} sampled sites are wrong",
    ]
    where = {"output": mismatch.output, "site": mismatch.sites[row].tolist(), "sample": row}
    where |= {"wrong_sites": int(wrong.sum()), "sites": wrong.size}
    if layout.rank_count > 1:
        ranks = ranks_of(mismatch.sites, kernel.lattice, layout)
        where |= {"rank": int(ranks[row]), "wrong_ranks": (own := np.unique(ranks[wrong]).tolist())}
        if len(own) < np.unique(ranks).size:
            observations[-1] += f", all on rank {some_of(list(map(str, own)))}"
    return observations, where


def _blank(values: HostArray) -> str:
    """Name the value of a buffer that nobody wrote, if all these have it."""
    if np.isnan(values).all():
        return "NaN"
    first = values.flat[0]
    return "" if (values != first).any() or (first and values.size < 3) else f"{first:g}" if first else "zero"


def _causes_of_scale(
    located: WrongSites, blank: str, observations: list[str], where: dict[str, Any]
) -> Iterator[Cause]:
    """Name an overflow, or a part that was never written. What is read wrongly leaves no blanks."""
    if found := located.overflows(of_inputs=not blank or blank == "NaN"):
        first, *others = found
        where["overflow"] = list(map(_crossing_as_json, found))
        verb = "at or beyond" if first.array.is_output else "where the kernel reads beyond"
        index = "signed" if first.power < 32 else "unsigned"
        text = (
            f"All wrong samples lie {verb} the place where {first} ({2**first.power:,}), and the samples before it are "
            f"right, so an index into {first.array.name} probably overflows a 32-bit {index} integer"
        )
        alike = "; the samples fit also that " + ", or that ".join(map(str, others[:3])) if others else ""
        yield Cause("overflow", f"{text}{alike}.", None)
        return
    clause = ""
    if cut := located.cut():
        where["cut"] = {"array": cut.array.name, "last_right": cut.last_right, "first_wrong": cut.first_wrong}
        order = f"the order of {cut.array.name} in memory {cut.array.scope}".strip()
        clause = f"in {order}, all samples up to site {cut.last_right:,} are right, and all from site "
        clause += f"{cut.first_wrong:,} on are wrong"
        observations.append(clause)
    if blank and (cut or blank != "NaN"):
        text = f"The wrong samples are all {blank}, so they were probably never written"
        yield Cause(
            "unwritten", text + (f": {clause}, as if a launch grid or a loop were cut off." if cut else "."), None
        )


def _crossing_as_json(crossing: Crossing) -> dict[str, Any]:
    array = crossing.array
    return {"array": array.name, "unit": crossing.unit, "offset": 2**crossing.power, "scope": array.scope}


def _causes_on_a_window(
    mismatch: Mismatch,
    located: WrongSites,
    sites: Sites,
    written: HostArray,
    output_on: _OutputOn,
    observations: list[str],
    where: dict[str, Any],
) -> list[Cause]:
    """Diagnose the window that has the most wrong samples as an ordinary case, whose other sites are not known."""
    kernel, name, wrong = located.kernel, mismatch.output, located.wrong_sites
    run, window = max(located.runs, key=lambda both: np.count_nonzero(wrong[both[0]]))
    if np.count_nonzero(wrong[run]) < _FEWEST_TO_EXPLAIN:
        return []
    known = window.holds(mismatch.sites, kernel.margins)
    if kernel.entry.inverts:
        solution = solution_on(kernel, window, sites, name, written)
        source = window.spread(mismatch.want[known], mismatch.sites[known], math.nan)
        output = _equation(output_on(window, {"out": source}), name, solution)
    else:
        field = window.spread(mismatch.got[known], mismatch.sites[known], math.nan)
        output = output_on(window, {name: kernel.on(window).frame.to_native(field, kernel.outputs[name].kind)})
    diagnosis = diagnose(output, mismatch.tolerance)
    # A solver that stops early leaves a residual like that of rounding, and only the whole lattice tells them apart.
    unsure = (*_OF_THE_WINDOW, "precision") if kernel.entry.inverts else _OF_THE_WINDOW
    causes = [_on_the_lattice(cause, window) for cause in diagnosis.causes if cause.id not in unsure]
    if kernel.entry.inverts:
        causes = list(map(_of_the_operator, causes))
    if causes:
        where |= {key: diagnosis.where[key] for key in ("terms",) if key in diagnosis.where}
        near = _site(mismatch.sites[run.start])
        observations.append(f"the causes were found on the {np.count_nonzero(known)} samples near {near}")
    return causes


def _on_the_lattice(cause: Cause, window: Window) -> Cause:
    """Give the slices that a cause names their global coordinates."""

    def renumbered(found: re.Match[str]) -> str:
        return f"slice {found[1]} = {window.slices[AXES.index(found[1])][int(found[2])]}"

    return replace(cause, text=re.sub(r"slice ([xyzt]) = ([0-9]+)", renumbered, cause.text))


def _of_the_operator(cause: Cause) -> Cause:
    """Keep a cause from being read as one of the solve, whose input and output are the other way round."""
    clause = re.sub(r"^(A|[A-Z][a-z]+) ", lambda word: word[0].lower(), cause.text)
    return replace(
        cause, text=f"In the operator that the solver inverts, which takes your solution to the source, {clause}"
    )


def _equation(solve: UserOutput, name: str, solution: HostArray) -> UserOutput:
    """Turn a solve into the case in which its operator acts on the user's solution, and should give the source."""

    def reference_for(params: Mapping[str, Any]) -> Reference:
        reference = solve.reference_for(params)
        return Reference(operator_of_solve(system_of(reference.call, reference.translation.source_of(name)), solution))

    return replace(solve, reference=reference_for(solve.params), reference_for=reference_for)


def diagnose_block_sums(mismatch: Mismatch, kernel: WindowedKernel, sums: BlockSums) -> Diagnosis:
    """Say which blocks are wrong. A sum does not tell more."""
    (row,), wrong = mismatch.worst, mismatch.errors > mismatch.tolerance
    first, last = mismatch.sites[wrong].min(axis=0), mismatch.sites[wrong].max(axis=0) + sums.block - 1
    box = ", ".join(f"{letter} {a} to {b}" for letter, a, b in zip("xyzt", first.tolist(), last.tolist(), strict=True))
    observations = [
        f"the worst sum is that of the {'x'.join(map(str, sums.block))} sites of {mismatch.output} from "
        f"{_site(mismatch.sites[row])}: it is {mismatch.got[row]:.17g}, and should be {mismatch.want[row]:.17g}",
        f"all samples are right, and {np.count_nonzero(wrong)} of {wrong.size} block sums are wrong, within {box}",
    ]
    where = {"output": mismatch.output, "site": mismatch.sites[row].tolist(), "block": list(sums.block)}
    where |= {"wrong_blocks": int(wrong.sum()), "blocks": wrong.size}
    if (layout := kernel.convention.layout).rank_count > 1:
        where["wrong_ranks"] = ranks = np.unique(ranks_of(mismatch.sites[wrong], kernel.lattice, layout)).tolist()
        observations[-1] += f", on rank {some_of(list(map(str, ranks)))}"
    if wrong.all():
        observations.append(
            "a fault in every block would show in the samples, so the sums themselves are probably wrong"
        )
    cause = Cause("unexplained", sentence("; ".join(["no known cause fits", *observations[1:]])), None)
    return Diagnosis((cause,), tuple(map(sentence, observations)), where)
