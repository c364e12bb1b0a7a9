"""One report of several case folders."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from refqcd_backends import RefqcdError

from ...files import real_path
from ..comparison.results import Result
from ..reports.report import Report
from .user_folder import IncompleteCheckError


def joint_report(folders: Sequence[Path], check: Callable[[Path], Report]) -> Report:
    """Run `check` on each folder, once however often it is named, and join the reports.

    Among several folders, one that cannot be used is an error in the report. Alone, it raises that error.
    """
    distinct: dict[Path, Path] = {}
    for folder in folders:
        distinct.setdefault(real_path(folder), folder)
    reports = {}
    for folder in distinct.values():
        try:
            reports[folder] = check(folder)
        except IncompleteCheckError as error:
            reports[folder] = error.report
        except (RefqcdError, OSError) as error:
            if len(distinct) == 1:
                raise
            reports[folder] = Report((_unusable(folder, error),))
    return _joined(reports) if len(reports) > 1 else reports[folders[0]]


def _unusable(folder: Path, error: Exception) -> Result:
    replay = shlex.join(["refqcd", "check", str(folder)])
    return Result("all cases", "folders", "unusable", "", "", "refqcd", "error", message=str(error), replay=replay)


def _joined(reports: dict[Path, Report]) -> Report:
    return Report(
        tuple(replace(result, folder=str(folder)) for folder, report in reports.items() for result in report.results),
        unchecked=tuple(f"in {folder}, {line}" for folder, report in reports.items() for line in report.unchecked),
        kernels_without_gold=tuple(dict.fromkeys(name for report in reports.values() for name in report.without_gold)),
    )
