"""Checking the outputs that someone's code left in a case folder."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from refqcd_backends import Array, Backend, RefqcdError, bounded_memory, get_backend

from ...catalogue import CATALOGUE
from ...catalogue.convention_kernel import ConventionKernel
from ...catalogue.entry import Params
from ...catalogue.variants import declared_values
from ...conventions.named import split_parts
from ...parameters import read_as
from ..comparison.precisions import coarsest_precision
from ..comparison.reference import Reference
from ..comparison.results import Result, Status, some_of
from ..comparison.tolerances import check_tolerance
from ..comparison.user_output import UserOutput
from ..folders.capacity import check_disk, scratch_need
from ..folders.cases import PRECISION, Case, selected_cases
from ..folders.stored_arrays import CaseFolderError
from ..folders.stored_fields import Files
from ..folders.user_fields import read_user_links
from ..reports.report import Report
from .coverage import Coverage, as_text, unconfirmed
from .folder_diagnosis import FolderDiagnosis, override_flags
from .output_age import age_warnings, check_newer
from .packing_errors import packing_error
from .sampled_case import sampled_verdict
from .stored_outputs import has_outputs, read_outputs
from .streamed_diagnosis import explained_in_slabs
from .verdict import bare_verdict, reference_name, right_outputs


class IncompleteCheckError(CaseFolderError):
    """Some cases could not be judged. `report` has an error for each, and the results of all others."""

    def __init__(self, report: Report) -> None:
        others = len(report.errors) - 1
        super().__init__(report.errors[0].message + f" {others} more cases have errors." * (others > 0))
        self.report = report


def check_folder(
    folder: str | os.PathLike[str],
    *,
    backend: str | Backend = "numpy",
    only: Sequence[str] = (),
    precision: str | None = None,
    tolerance: float | None = None,
    override: Mapping[str, Any] | None = None,
    gauge: str | os.PathLike[str] | Array = None,
    skip_missing: bool = False,
    newer_than: str | os.PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Compare a folder's outputs with refqcd's in double precision, and explain each difference.

    `only` holds globs on family or case name. `precision` and `tolerance` replace what the stored type or the
    manifest implies. `override` changes parts of the formulas, or of the layout of the outputs. `gauge`, a file or
    an array, takes the place of the stored links. `progress` is told how many cases are done, and of how many.

    An output is an error if it is damaged, older than the file `newer_than`, or missing, unless it is that of a stage
    or `skip_missing` is set. All other cases are still checked; the `CaseFolderError` then has them as its `report`.
    """
    folder, backend, override = Path(folder), get_backend(backend), override or {}
    check_tolerance(tolerance)
    options = {"precision": read_as(PRECISION, "precision", precision), "tolerance": tolerance}
    options = {name: value for name, value in options.items() if value is not None}
    formulas, parts = split_parts(override)
    cases = selected_cases(folder, only)
    configuration = None if gauge is None else read_user_links(gauge)
    links = None if configuration is None else configuration.links
    cases = [
        replace(
            case,
            formulas=case.formulas.overridden(formulas),
            storage=case.storage.with_outputs(parts),
            gauge=links,
            **options,
        )
        for case in cases
    ]
    if links is not None and not any(case.takes_gauge for case in cases):
        raise CaseFolderError(f"a gauge field is given, but no selected case of {folder} takes links")
    if newer_than is not None and not Path(newer_than).exists():
        raise CaseFolderError(f"{newer_than} does not exist, so the outputs' age cannot be compared with it")
    kernels = {case.name: case.resolve() for case in cases}  # Look for slips in all cases before any is computed.
    if configuration is not None:
        configuration.check_boundaries(kernels[case.name].entry for case in cases if case.takes_gauge)
    present = {case.name for case in cases if has_outputs(case)}
    # Stages do not stand in for their operator, so some other case needs outputs before any may be skipped.
    has_others = any(case.name in present and not case.stage_of for case in cases)
    flags, results, unchecked = _flags(options, override, gauge), {}, list[str]()
    explainer = FolderDiagnosis(cases, {**formulas, **parts})
    # The stages come first, since a composed operator takes the cause of the one that fails.
    for done, case in enumerate(sorted(cases, key=lambda case: (not case.stage_of, case.stage)), start=1):
        kernel = kernels[case.name]
        if case.name in present:
            result = _checked(case, kernel, backend, newer_than, unchecked, progress, explainer)
        elif (skip_missing and has_others) or (case.stage_of and present):
            reason = "no output was written for this stage" if case.stage_of else "no output was written"
            result = _without_verdict(case, kernel, backend, "skip", reason)
        else:
            result = _without_verdict(case, kernel, backend, *_missing(case, others_exist=has_others))
        replay = shlex.join(["refqcd", "check", str(folder), "--only", case.name, *flags])
        results[case.name] = replace(result, replay=replay)
        if progress:
            progress(done, len(cases))
    compared: dict[str, list[Params]] = {}
    for case in cases:
        if results[case.name].status in ("pass", "fail") and not case.stage_of:
            compared.setdefault(kernels[case.name].entry.name, []).append(kernels[case.name].params)
    for name, tried in compared.items():
        unchecked += Coverage.of(CATALOGUE[name], declared_values(CATALOGUE[name])).untried(list(map(as_text, tried)))
    report = Report(
        tuple(_with_stages(case, cases, results) for case in cases),
        folder=folder,
        unchecked=tuple(unchecked),
        kernels_without_gold=unconfirmed(kernel.entry for kernel in kernels.values()),
    )
    if report.errors:
        raise IncompleteCheckError(report)
    return report


def _flags(options: Mapping[str, Any], override: Mapping[str, Any], gauge: Any) -> list[str]:
    flags = [f"--{name}={value}" for name, value in options.items()]
    flags += override_flags(override)
    return [*flags, "--gauge", os.fspath(gauge)] if isinstance(gauge, str | os.PathLike) else flags


def _missing(case: Case, *, others_exist: bool) -> tuple[Status, str]:
    """In a folder without any output, the stages are not worth a message of their own."""
    if case.stage_of:
        return "skip", "no output was written for this stage"
    files = Files(case.folder, f"{case.name}.", case.storage.outputs)
    problem = str(files.missing(case.outputs[0] if case.outputs else "out"))
    if files.layout.files == "npy":
        problem = f"{case.folder / case.name}.npz is missing, and {problem}"
    others = " To leave cases out, use --only or --skip-missing." if others_exist else ""
    return "error", f"{problem}. Run your code on the case {case.name}, and write its outputs there.{others}"


def _checked(
    case: Case,
    kernel: ConventionKernel,
    backend: Backend,
    newer_than: str | os.PathLike[str] | None,
    unchecked: list[str],
    progress: Callable[[int, int], None] | None,
    explainer: FolderDiagnosis,
) -> Result:
    """Judge a case that has outputs, and add to `unchecked` those that it lacks."""
    try:
        with case.naming_errors(), bounded_memory(case.folder, needed=(holder := case.holder()).blocked):
            check_newer(case, newer_than)
            if files := case.sample_files():
                result, fields = sampled_verdict(case, files, backend, progress), files.kernel.sampled_outputs
                absent = [name for name in files.kernel.outputs if name not in (case.outputs or fields)]
            else:
                output = _read_output(case, kernel, backend, holder)
                result = bare_verdict(output)
                if not result and holder.blocked:
                    result = explained_in_slabs(result, output, case, kernel)
                elif not result:
                    result = explainer.explained(
                        result,
                        output,
                        case,
                        kernel,
                        lambda other: _read_output(other, other.resolve(), backend, holder),
                    )
                absent = [name for name in output.reference.outputs if name not in output.got]
    except RefqcdError as error:
        return _without_verdict(case, kernel, backend, "error", str(error))
    if absent:
        unchecked.append(f"the case {case.name} has no output {some_of(absent)}")
    return replace(result, warnings=(*result.warnings, *age_warnings(case)))


def _read_output(case: Case, kernel: ConventionKernel, backend: Backend, holder: Backend) -> UserOutput:
    fields, input_types = case.read_inputs(kernel, holder)
    if holder.blocked:
        scratch = scratch_need(case.folder, [stored.shape for stored in case.expected_outputs()])
        check_disk(f"the reference of {case.name}", scratch, error=CaseFolderError)

    def reference_for(params: Mapping[str, Any]) -> Reference:
        # The outputs were brought into one frame, and so the inputs stay in it.
        changed = replace(case.resolve(params), frame=kernel.frame)
        return Reference(changed.call(fields, backend), changed.translation)

    layout, reference = case.storage.outputs, Reference(kernel.call(fields, backend), kernel.translation)
    got, precision = read_outputs(case, kernel, right_outputs(reference), input_types, holder)
    ranks = layout.ranks if layout.rank_count > 1 else None
    allowance = packing_error(reference, case.storage.inputs, layout, precision, got)
    return UserOutput(
        case.name, case.family, got, case.params, reference, reference_for, precision, case.tolerance, ranks, allowance
    )


def _without_verdict(case: Case, kernel: ConventionKernel, backend: Backend, status: Status, reason: str) -> Result:
    precision, entry = case.precision or coarsest_precision(case.storage.outputs.type), kernel.entry
    family = case.family or entry.family
    return Result(case.name, family, entry.name, backend.name, precision, reference_name(entry), status, message=reason)


def _with_stages(case: Case, cases: Sequence[Case], results: Mapping[str, Result]) -> Result:
    """Tell a composed operator's result what its stages show."""
    result = results[case.name]
    own = sorted((other for other in cases if other.stage_of == case.name), key=lambda other: other.stage)
    stages = [results[stage.name] for stage in own]
    if failing := [stage.case for stage in stages if stage.status == "fail"]:
        return replace(result, failing_stage=failing[0])
    if result.status != "fail" or not stages:
        return result
    if unchecked := [stage.case for stage in stages if not stage]:
        finding = f"to find the stage that fails, write the outputs of {', '.join(unchecked)} too"
    else:
        finding = "every stage is right by itself, so the fault lies in how they are combined"
    return replace(result, observations=(*result.observations, finding))
