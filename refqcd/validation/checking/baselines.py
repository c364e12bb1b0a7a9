"""Comparing two folders of outputs, with no reference. The result is no more than agreement."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from refqcd_backends import ParameterError, RefqcdError, get_backend

from ...catalogue.convention_kernel import ConventionKernel
from ...catalogue.entry import Call
from ...catalogue.variants import is_same
from ...conventions.arrangement import HostArray
from ...conventions.translation import Outputs
from ...lattice.kinds import NUMBERS
from ...parameters import find_name, is_selected
from ..comparison.precisions import PRECISIONS, coarsest_precision
from ..comparison.reference import Reference
from ..comparison.results import BASELINE, Result
from ..comparison.tolerances import check_tolerance, sum_tolerance
from ..diagnosis.fields import site_parity
from ..folders.cases import Case, read_cases, selected_cases
from ..folders.stored_arrays import CaseFolderError, read_npy, read_npz, read_raw
from ..reports.report import Report
from .packing_errors import error_from_inputs, error_from_outputs
from .stored_outputs import has_outputs, read_outputs
from .user_arrays import compare_arrays, verdict_on_arrays
from .user_folder import IncompleteCheckError

_RAW_TYPES = ("float64", "float32", "float16", "complex128", "complex64", "int32", "int64")
_ENDINGS = (".npy", ".npz", ".bin")


def compare_folders(
    folder: str | os.PathLike[str],
    baseline: str | os.PathLike[str],
    *,
    only: Sequence[str] = (),
    precision: str | None = None,
    tolerance: float | None = None,
    raw_type: str | None = None,
    **description: Any,
) -> Report:
    """Compare a folder's outputs with those of a `baseline`, such as yesterday's build, and locate each difference.

    If either has a manifest, the outputs of its cases are compared. Otherwise all .npy, .npz and .bin files are, by
    name; `description` then holds the options of `compare_arrays`, and `raw_type` is the type of the .bin files.
    An output that only one folder has is an error; the `CaseFolderError` has all results as its `report`.
    """
    folder, baseline, only = Path(folder), Path(baseline), [only] if isinstance(only, str) else only
    check_tolerance(tolerance)
    precision = precision and find_name("precision", precision, PRECISIONS)
    for path in (folder, baseline):
        if not path.is_dir():
            raise CaseFolderError(f"{path} is not a folder")
    if folder.samefile(baseline):
        raise CaseFolderError(f"{folder} and {baseline} are the same folder, which would always agree")
    description = {name: value for name, value in description.items() if value is not None}
    if not any((path / "manifest.json").exists() for path in (folder, baseline)):
        results = list(
            _files(folder, baseline, only, raw_type, dict(description, precision=precision, tolerance=tolerance))
        )
    elif description or raw_type:
        raise ParameterError(f"the manifest describes the files, so leave out {', '.join(description) or 'their type'}")
    else:
        results = list(_cases(folder, baseline, only, precision, tolerance))
    if all(result.status == "skip" for result in results):
        raise CaseFolderError(f"{folder} and {baseline} hold no outputs to compare")
    limit = f"this is agreement with the baseline {baseline} and no more, so a fault that both have passes"
    report = Report(tuple(replace(result, against=BASELINE) for result in results), folder=folder, unchecked=(limit,))
    if report.errors:
        raise IncompleteCheckError(report)
    return report


def _not_compared(name: str, family: str, error: Exception | None) -> Result:
    message = str(error) if error else "neither folder has an output"
    return Result(name, family, family, "numpy", "", BASELINE, "error" if error else "skip", message=message)


def _files(
    folder: Path, baseline: Path, only: Sequence[str], raw_type: str | None, options: dict[str, Any]
) -> Iterator[Result]:
    names = sorted({path.name for own in (folder, baseline) for path in own.iterdir() if path.suffix in _ENDINGS})
    for name in (name for name in names if is_selected(only, name, Path(name).stem)):
        try:
            got, want = (_arrays_in(own / name, raw_type) for own in (folder, baseline))
            if set(got) != set(want):
                raise CaseFolderError(f"{folder / name} holds {list(got)}, and {baseline / name} holds {list(want)}")
            results = [(key, compare_arrays(got[key], want[key], **options)) for key in want]
        except RefqcdError as error:
            yield _not_compared(name, "files", error)
        else:
            yield from (replace(result, case=f"{name} {key}".strip(), family="files") for key, result in results)


def _arrays_in(path: Path, raw_type: str | None) -> dict[str, HostArray]:
    if not path.is_file():
        raise CaseFolderError(f"{path} is missing, and the other folder has it")
    if path.suffix != ".bin":
        return read_npz(path) if path.suffix == ".npz" else {"": read_npy(path)}
    if raw_type is None:
        raise CaseFolderError(f"{path} does not tell its type; give --raw-type, one of {', '.join(_RAW_TYPES)}")
    dtype = np.dtype(find_name("type", raw_type, _RAW_TYPES)).newbyteorder("<")
    return {"": read_raw(path, dtype, (path.stat().st_size // dtype.itemsize,), f"whole numbers of {dtype.name}")}


def _cases(
    folder: Path, baseline: Path, only: Sequence[str], precision: str | None, tolerance: float | None
) -> Iterator[Result]:
    """A folder without a manifest has that of the other."""
    described = [path for path in (folder, baseline) if (path / "manifest.json").exists()]
    others = {case.name: case for case in read_cases(described[-1])}
    cases = selected_cases(described[0], only)
    for name in others.keys() - {case.name for case in cases} if not only else ():
        yield _not_compared(name, others[name].family, CaseFolderError(f"{folder} has no case {name}"))
    for case in cases:
        try:
            if case.name not in others:
                raise CaseFolderError(f"{baseline} has no case {case.name}")
            new, old = replace(case, folder=folder), replace(others[case.name], folder=baseline)
            if has_outputs(new) or has_outputs(old):
                yield _compared_case(new, old, precision, tolerance)
            else:
                yield _not_compared(case.name, case.family, None)
        except RefqcdError as error:
            yield _not_compared(case.name, case.family, error)


def _compared_case(new: Case, old: Case, precision: str | None, tolerance: float | None) -> Result:
    kernels, host = (new.resolve(), old.resolve()), get_backend("numpy")
    (fields, types), (old_fields, old_types) = new.read_inputs(kernels[0]), old.read_inputs(kernels[1])
    call, old_call = kernels[0].call(fields, host), kernels[1].call(old_fields, host)
    if other := _what_differs(call, old_call, kernels[0], PRECISIONS[coarsest_precision(*types, *old_types)].stage):
        raise CaseFolderError(f"the case {new.name} has {other} in {old.folder}")
    reference = Reference(call, kernels[0].translation)
    blanks = _blank_outputs(new, kernels[0], reference)
    got, got_precision = read_outputs(new, kernels[0], blanks, types)
    want, want_precision = read_outputs(old, kernels[1], blanks, old_types)
    if set(got) != set(want):
        raise CaseFolderError(f"the case {new.name} has the outputs {list(got)}, and in {old.folder} {list(want)}")
    precision = precision or max(got_precision, want_precision, key=list(PRECISIONS).index)
    kinds = {name: kernels[0].output_kind(name) for name in want}
    if (tolerance := new.tolerance if tolerance is None else tolerance) is None:  # Each of the two may err.
        terms = max((field.size for field in fields), default=1) if NUMBERS in kinds.values() else 0
        tolerance = 2 * sum_tolerance(call.entry, call.params, precision, terms)
        for storage in (new.storage, old.storage):
            tolerance += error_from_inputs(call, storage.inputs, precision)
            tolerance += error_from_outputs(call, want, kinds, storage.outputs, precision)
    layout = new.storage.outputs
    scales = reference.magnitudes if NUMBERS in kinds.values() else {}
    result = verdict_on_arrays(
        got, want, kinds, scales, precision, tolerance, layout.ranks if layout.rank_count > 1 else None
    )
    return replace(result, case=new.name, family=new.family or call.entry.family, kernel=call.entry.name)


def _what_differs(call: Call, other: Call, kernel: ConventionKernel, rounding: float) -> str:
    """Outputs can be compared only if they belong to the same call. The text is empty if they do."""
    if call.entry is not other.entry or not all(is_same(x, other.params[name]) for name, x in call.params.items()):
        return "another kernel or other parameters"
    parities = kernel.chosen(kernel.input_parities)
    for name, parity, one, two in zip(call.input_kinds, parities, call.inputs, other.inputs, strict=True):
        if one.shape != two.shape:
            return f"another shape of {name}"
        # One layout may store the parity that the kernel does not read, and the other not.
        is_read = parity is None or site_parity(one, five_dimensional=kernel.five_dimensional) == parity
        if np.any(is_read & (np.abs(one - two) > rounding * np.abs(one).max())):
            return f"another input {name}"
    return ""


def _blank_outputs(case: Case, kernel: ConventionKernel, reference: Reference) -> Outputs:
    """Return arrays with the outputs' shapes and types. The kernel runs only if its declarations do not tell those."""
    shapes = dict(zip(kernel.input_kinds, kernel.shapes, strict=True))
    kinds = {name: kernel.output_kind(name) for name in case.outputs if kernel.entry.execution != "movement"}
    if not kinds or not all(kind in shapes for kind in kinds.values()):
        return reference.outputs
    return {name: np.broadcast_to(0j, shapes[kind]) for name, kind in kinds.items()}
