"""Checking a command's output files before its work. The rule itself is `files.check_output`.

A *report*, of `validate`, `check`, `info` or `bench`, replaces an earlier report and nothing else. *Results*, of the
commands that have --overwrite, may have taken hours, and replace a file only when told to.
"""

import json
import re
from collections.abc import Collection
from pathlib import Path

from refqcd_backends import RefqcdError

from ..files import check_output, real_path
from ..io import FileFormatError
from ..io.registry import recognise

_LARGEST_REPORT = 1 << 28
_REPORT_STARTS = re.compile(
    rb"""\s*\Z  # An empty file, as mktemp leaves it
    | <\?xml[^>]*>\s*<testsuites[^>]*name="refqcd"
    | \s*<!DOCTYPE\ html>.*<title>refqcd
    | format,extents,  # The CSV of `info`
    | (\x89PNG|<\?xml).*Matplotlib
    """,
    re.VERBOSE | re.DOTALL,
)
_TELLING_BYTES = 4096


def check_reports(*reports: Path | None) -> None:
    """Refuse reports that cannot be written, or that would replace anything but an earlier report."""
    remedy = "it is not an earlier report, so choose another name or remove it"
    for path in _distinct_from_fields(reports):
        check_output(path, overwrite=False, is_reproducible=_is_report, remedy=remedy)


def check_results(
    *results: Path | None, overwrite: bool, links: Path | None = None, resumed: Collection[Path] = ()
) -> None:
    """Refuse tables and plots that cannot be written, or that would replace a file unasked.

    `links` is the gauge file that the command writes too. The run that this one continues wrote the `resumed` files.
    """
    for path in _distinct_from_fields(results, links):
        check_output(path, overwrite=overwrite or real_path(path) in resumed)


def _distinct_from_fields(paths: Collection[Path | None], links: Path | None = None) -> list[Path]:
    """Return the paths that were given, unless two are the same file or one holds a field."""
    given, taken = list(filter(None, paths)), [real_path(links)] if links else []
    for path in given:
        if real_path(path) in taken:
            raise RefqcdError(f"{path} is named for two outputs")
        if _holds_a_field(path):
            raise RefqcdError(f"{path} holds a field, and a report is never written over one")
        taken.append(real_path(path))
    return given


def _holds_a_field(path: Path) -> bool:
    try:
        recognise(path)
    except FileFormatError:
        return False
    return True


def _is_report(path: Path) -> bool:
    if path.stat().st_size > _LARGEST_REPORT:
        return False
    content = path.read_bytes()
    if content.startswith(b"%PDF"):
        return b"/Creator (Matplotlib" in content
    if content.startswith(b"{"):
        return _is_json_report(content)
    return _REPORT_STARTS.match(content[:_TELLING_BYTES]) is not None


def _is_json_report(content: bytes) -> bool:
    """Tell the reports from a manifest, which has cases, and from measured results, which have extents."""
    try:
        keys = json.loads(content).keys()
    except (ValueError, RecursionError):
        return False
    return "computed_checksum" in keys or ("results" in keys and keys.isdisjoint({"cases", "extents"}))
