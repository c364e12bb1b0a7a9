"""Outputs that an earlier run of the user's program may have left in a case folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..folders.cases import Case
from ..folders.stored_arrays import CaseFolderError

_COPYING_SECONDS = 2
"""Copying or unpacking a folder dates its files in any order."""


def check_newer(case: Case, mark: str | os.PathLike[str] | None) -> None:
    """Refuse outputs that were written before the file `mark` was."""
    if mark is None:
        return
    for path in case.output_files():
        if path.stat().st_mtime_ns < Path(mark).stat().st_mtime_ns:
            raise CaseFolderError(f"{path} is older than {mark}, so an earlier run left it. Run your code again.")


def age_warnings(case: Case) -> Iterator[str]:
    """Warn of outputs that are older than the manifest and than all inputs, and so cannot have been made from them."""
    sources = [case.folder / "manifest.json", *(p for key in case.inputs for p in case.input_folder.glob(f"{key}.*"))]
    first = min(path.stat().st_mtime for path in sources)
    if any(path.stat().st_mtime < first - _COPYING_SECONDS for path in case.output_files()):
        yield "outputs are older than the manifest and the inputs, so an earlier run may have left them"
