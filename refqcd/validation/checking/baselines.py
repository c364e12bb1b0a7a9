"""Comparing two folders of outputs, with no reference. The result is no more than agreement."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from refqcd_backends import ParameterError

from ...parameters import find_name
from ..comparison.precisions import PRECISIONS
from ..comparison.results import BASELINE, some_of
from ..comparison.tolerances import check_tolerance
from ..folders.stored_arrays import CaseFolderError
from ..reports.report import Report
from .baseline_cases import compared_cases
from .baseline_files import compared_files, files_in
from .user_folder import IncompleteCheckError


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
    limits = [f"this is agreement with the baseline {baseline} and no more, so a fault that both have passes"]
    if not any((path / "manifest.json").exists() for path in (folder, baseline)):
        arrays, others = files_in(folder, baseline, only)
        options = dict(description, precision=precision, tolerance=tolerance)
        results = list(compared_files(folder, baseline, arrays, raw_type, **options))
        if others:
            limits.append(f"only .npy, .npz and .bin files were compared, not {some_of(list(map(str, others)))}")
    elif description or raw_type:
        raise ParameterError(f"the manifest describes the files, so leave out {', '.join(description) or 'their type'}")
    else:
        results = list(compared_cases(folder, baseline, only, precision, tolerance))
    if all(result.status == "skip" for result in results):
        raise CaseFolderError(f"{folder} and {baseline} hold no outputs to compare")
    report = Report(
        tuple(replace(result, against=BASELINE) for result in results), folder=folder, unchecked=tuple(limits)
    )
    if report.errors:
        raise IncompleteCheckError(report)
    return report
