"""Why a case that is too large to be held is wrong. All sites give the place, and samples of them the cause."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from refqcd_backends import Array, RefqcdError, Region, get_backend, per_slab, to_numpy

from ...catalogue.convention_kernel import ConventionKernel
from ...conventions.arrangement import HostArray
from ...conventions.named import Convention
from ..comparison.field_sizes import field_norm
from ..comparison.precisions import PRECISIONS
from ..comparison.results import Cause, Result
from ..comparison.user_output import UserOutput
from ..diagnosis.findings import Diagnosis
from ..diagnosis.wording import sentence
from ..folders.cases import Case
from ..sampling.placement import choose_samples
from ..sampling.windowed_kernel import WindowedKernel
from ..sampling.windows import WIDEST_CLUSTER, Sites, Window, each_once, sites_of_box
from .sampled_diagnosis import PEAK_PER_MEAN, Mismatch, diagnose_samples, distances_of
from .streamed_location import Census, census_of, located
from .verdict import tolerance_of
from .window_output import output_on_window

_SMALL_LATTICE = "check a small lattice too, on which all causes are tried"


@dataclass(frozen=True, eq=False)
class _OnStoredInputs(WindowedKernel):
    """Cuts its windows out of a folder's inputs, in place of generating them."""

    stored: tuple[Array, ...] = ()

    def inputs(self, window: Window) -> list[HostArray]:
        def cut(field: Array, mu: int) -> Array:
            return np.take(field, window.slices[mu], axis=field.ndim - 3 - mu)

        return [to_numpy(functools.reduce(cut, reversed(range(4)), field)) for field in self.stored]


def explained_in_slabs(failure: Result, output: UserOutput, case: Case, kernel: ConventionKernel) -> Result:
    """Add the place and the causes to the bare failure of a case whose fields are lazy."""
    names = [name for name in output.got if output.reference.kind(name).is_field]
    censuses = (
        (name, census_of(output, name)) for name in sorted(names, key=lambda n: n != failure.where.get("output"))
    )
    is_solve = kernel.entry.inverts is not None  # Its residual may be too large although no element is far off.
    found = next(((name, own) for name, own in censuses if own.counts["wrong_sites"] or is_solve), None)
    if found is None:
        return replace(failure, causes=(_of_a_number(failure, output),))
    name, census = found
    clauses, where = located(output, name, census)
    causes, remarks = list[Cause](), list[str]()
    if count := census.counts["non_finite"]:
        causes.append(Cause("non-finite", f"{count} of {where['elements']} elements of {name} are not finite.", None))
    try:
        diagnosis = _on_samples(output, name, census, case, kernel)
    except RefqcdError as error:
        remarks.append(f"no cause was searched for, which on a lattice this large takes samples: {_reason(error)}")
    else:
        causes += [cause for cause in diagnosis.causes if cause.id not in ("non-finite", "unexplained")]
        remarks += diagnosis.observations[2:]  # The first two locate the samples, which the census does for all.
        where = {key: own for key, own in diagnosis.where.items() if key != "sample"} | where
    if not causes:
        text = "; ".join(["no known cause fits", *clauses[1:], clauses[0], _SMALL_LATTICE])
        causes.append(Cause("unexplained", sentence(text), None))
    observations = (*(sentence(text.removesuffix(".")) for text in (*clauses, *remarks)), *failure.observations)
    return replace(failure, causes=tuple(causes), observations=observations, where=where)


def _reason(error: RefqcdError) -> str:
    """Leave out the advice for sampled folders, which ends the message."""
    return str(error).rpartition("; ")[0] or str(error)


def _of_a_number(failure: Result, output: UserOutput) -> Cause:
    """Each guess at the cause of a wrong sum would take a pass over the whole lattice."""
    clauses = [failure.message]
    if (name := failure.where.get("output")) is not None:
        index = tuple(failure.where["index"])
        got, want = output.got[name][index], output.reference.outputs[name][index]
        clauses += [f"their ratio is {got / want:.12g}"] if want and np.isfinite(got) else []
        if not np.isfinite(got):
            return Cause("non-finite", sentence(failure.message), None)
    advice = f"no cause is searched for a sum over a lattice this large; {_SMALL_LATTICE}"
    return Cause("unexplained", sentence("; ".join([*clauses, advice])), None)


def _on_samples(output: UserOutput, name: str, census: Census, case: Case, kernel: ConventionKernel) -> Diagnosis:
    """Take the samples that a sampled case would have, and those around the worst site."""
    reference, backend = output.reference, get_backend("numpy")
    convention = Convention(case.convention, case.formulas, case.storage.outputs)
    statement = convention, case.kernel, case.params, kernel.shapes, 0
    windowed = _OnStoredInputs(*statement, stored=tuple(case.read_inputs(kernel, case.holder())[0]))
    sites, centres = choose_samples(WindowedKernel(*statement), backend)
    got, want = (kernel.frame.from_native(own[name], reference.kind(name)) for own in (output.got, reference.outputs))
    if kernel.entry.inverts:
        system = reference.system(name)
        source = system.call.inputs[-1]
        (written,), values = _at(sites, got), _at(centres, system.applied(output.got[name]), source)
        scale = field_norm(source) / np.sqrt(source.size)
        tolerance = PEAK_PER_MEAN * PRECISIONS[output.precision].residual * system.cancellation
    else:
        first = np.subtract(census.site, 1).tolist()
        near = sites_of_box(windowed.lattice, first, [WIDEST_CLUSTER] * 4)
        sites = centres = each_once([near, sites], windowed.lattice)
        values, tolerance = _at(sites, got, want), tolerance_of(output, name)
        written, scale = values[0], np.max(reference.scale(name, output.precision))
    with np.errstate(over="ignore"):
        errors = distances_of(values[0], values[1]) / scale
    if not (errors > tolerance).any():
        return Diagnosis(())
    mismatch = Mismatch(name, centres, values[0], values[1], errors, tolerance)
    # Whether an override passes would take another run over the whole lattice, so a cause only names its part.
    output_on = functools.partial(output_on_window, case, windowed, backend, output.precision, lambda *_: "")
    return diagnose_samples(mismatch, windowed, sites, written, output_on)


def _at(sites: Sites, *fields: Array) -> list[HostArray]:
    """Pick the values `[site, ..., i, j]` of lazy fields, in one pass."""

    def pick(region: Region, *parts: HostArray) -> list[HostArray]:
        box = Window((), tuple(np.arange(span.start, span.stop) for span in reversed(region)))
        is_inside = np.all([np.isin(own, held) for own, held in zip(sites.T, box.slices, strict=True)], axis=0)
        return [np.flatnonzero(is_inside), *(box.pick(part, sites[is_inside]) for part in parts)]

    numbers, *values = map(np.concatenate, zip(*per_slab(pick, *fields), strict=True))
    return [own[np.argsort(numbers)] for own in values]
