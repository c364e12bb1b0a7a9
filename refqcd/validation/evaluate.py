"""Computing the cases of someone's manifest."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from refqcd_backends import Backend, get_backend

from .cases import is_selected, read_cases
from .stored_arrays import CaseFolderError, write_npz


def evaluate(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    backend: str | Backend = "numpy",
    only: Sequence[str] = (),
    progress: Callable[[int, int], None] | None = None,
) -> list[Path]:
    """Compute every case of a folder's manifest in double precision, and write `out/NAME.npz` for each.

    `only` holds globs on family or case name. Stored outputs are not read. `progress` is told how many cases
    are done, and of how many. Returns the files written.
    """
    folder, out, backend = Path(folder), Path(out), get_backend(backend)
    cases = [case for case in read_cases(folder) if is_selected(only, case.family, case.name)]
    if not cases:
        raise CaseFolderError(f"no case of {folder} is selected" + (f" by {', '.join(only)}" if only else ""))
    paths = [out / f"{case.name}.npz" for case in cases]
    if out.resolve() == folder.resolve() and any(path.exists() for path in paths):
        raise CaseFolderError(f"writing into {folder} would replace the outputs stored there; choose another folder")
    for case in cases:  # A slip in the last case should not cost the time of all the others.
        case.resolve()
    out.mkdir(parents=True, exist_ok=True)
    for done, (case, path) in enumerate(zip(cases, paths, strict=True), start=1):
        write_npz(path, case.compute(backend))
        if progress:
            progress(done, len(cases))
    return paths
