"""Checking the outputs that someone's code left in a case folder."""

import json
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from refqcd_backends import Array, Backend, get_backend

from ...conventions.named import split_parts
from ...parameters import read_as
from ..comparison.results import Report, Result
from ..comparison.user_output import Reference, Subject
from ..folders.cases import PRECISION, Case, listed, output_arrays, selected_cases
from ..folders.stored_arrays import CaseFolderError
from ..folders.stored_fields import PRECISION_OF_TYPE, Files
from ..folders.user_fields import own_links
from .verdict import check_tolerance, judge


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
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Compare a folder's outputs with refqcd's in double precision, and explain each difference.

    `only` holds globs on family or case name. `precision` and `tolerance` replace what the stored type or the
    manifest implies. `override` changes parts of the formulas, or of the layout of the outputs. `gauge`, a file or
    an array, takes the place of the stored links. A case without outputs is an error, unless it is a stage of
    another or `skip_missing` is set. `progress` is told how many cases are done, and of how many.
    """
    folder, backend, override = Path(folder), get_backend(backend), override or {}
    check_tolerance(tolerance)
    options = {"precision": read_as(PRECISION, "precision", precision), "tolerance": tolerance}
    options = {name: value for name, value in options.items() if value is not None}
    formulas, parts = split_parts(override)
    cases = selected_cases(folder, only)
    links = None if gauge is None else own_links(gauge)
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
    present = _cases_with_outputs(cases, skip_missing)
    flags = _flags(options, override, gauge)
    results = {}
    for done, case in enumerate(cases, start=1):
        with case.naming_errors():
            result = judge(_subject(case, backend)) if case.name in present else _skipped(case, backend)
        replay = shlex.join(["refqcd", "check", str(folder), "--only", case.name, *flags])
        results[case.name] = replace(result, replay=replay)
        if progress:
            progress(done, len(cases))
    return Report(tuple(_with_stages(case, cases, results) for case in cases), folder=folder)


def _flags(options: Mapping[str, Any], override: Mapping[str, Any], gauge: Any) -> list[str]:
    flags = [f"--{name}={value}" for name, value in options.items()]
    for name, value in override.items():
        flags += ["--override", f"{name}={value if isinstance(value, str) else json.dumps(value, default=str)}"]
    return [*flags, "--gauge", os.fspath(gauge)] if isinstance(gauge, str | os.PathLike) else flags


def _cases_with_outputs(cases: Sequence[Case], skip_missing: bool) -> set[str]:
    """Look for slips in all cases before any is computed, and name those that have outputs."""
    for case in cases:
        case.resolve()
    present = {case.name for case in cases if _has_outputs(case)}
    staged = {case.stage_of for case in cases if case.name in present}
    absent = [case for case in cases if case.name not in present]
    needed = [case for case in absent if not (skip_missing or case.stage_of or case.name in staged)]
    if needed or not present:
        case = (needed or absent)[0]
        files = Files(case.folder, f"{case.name}.", case.storage.outputs)
        problem = str(files.missing(case.outputs[0] if case.outputs else "out"))
        if files.layout.files == "npy":
            problem = f"{case.folder / case.name}.npz is missing, and {problem}"
        others = " To leave cases out, use --only or --skip-missing." if present else ""
        raise CaseFolderError(f"{problem}. Run your code on the case {case.name}, and write its outputs there.{others}")
    return present


def _has_outputs(case: Case) -> bool:
    files = Files(case.folder, f"{case.name}.", case.storage.outputs)
    if files.layout.files == "npy" and (case.folder / f"{case.name}.npz").exists():
        return True
    patterns = [files.path(name + ranks).name for name in case.outputs or ["*"] for ranks in ("", ".rank*")]
    return any(any(case.folder.glob(pattern)) for pattern in patterns)


def _subject(case: Case, backend: Backend) -> Subject:
    binding = case.bind()
    fields, input_types = case.read_inputs(binding)
    call = binding.call(binding.native_inputs(fields), backend)

    def reference(params: Mapping[str, Any]) -> Reference:
        if params == case.params:
            return call, binding.translation.outputs
        # The outputs were brought into one frame, and so the inputs stay in it.
        changed = replace(case.bind(params), frame=binding.frame)
        return changed.call(changed.native_inputs(fields), backend), changed.translation.outputs

    layout = case.storage.outputs
    files = Files.of_outputs(case.folder, case.name, layout)
    arrays = output_arrays(layout, binding, listed(case.outputs, binding.translation.outputs(call.run())))
    if not case.outputs:
        arrays = [stored for stored in arrays if files.has_any_rank(stored.name)] or arrays
    got, types = {}, []
    for stored in arrays:
        array, stored_type = stored.decode(files)
        got[stored.name] = binding.frame.to_native(array)
        types.append(stored_type)
    if not any(stored.is_field for stored in arrays):  # Sums are stored in double, whatever their terms were.
        types += input_types
    coarsest = [precision for name, precision in PRECISION_OF_TYPE.items() if name in ("float64", *types)][-1]
    ranks = layout.ranks if layout.rank_count > 1 else None
    return Subject(
        case.name, case.family, got, case.params, reference, case.precision or coarsest, case.tolerance, ranks
    )


def _skipped(case: Case, backend: Backend) -> Result:
    precision = case.precision or PRECISION_OF_TYPE[case.storage.outputs.type]
    reason = "no output was written" + (" for this stage" if case.stage_of else "")
    entry = case.resolve()[0]
    family = case.family or entry.family
    return Result(case.name, family, entry.name, backend.name, precision, "refqcd", "skip", message=reason)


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
