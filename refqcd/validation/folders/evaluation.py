"""Computing the cases of someone's manifest."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from refqcd_backends import Backend, get_backend

from ...conventions.translation import Outputs
from .cases import Case, output_arrays, selected_cases
from .stored_arrays import CaseFolderError, write_npz
from .stored_fields import Files


def evaluate(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    backend: str | Backend = "numpy",
    only: Sequence[str] = (),
    progress: Callable[[int, int], None] | None = None,
) -> list[Path]:
    """Compute every case of a folder's manifest in double precision, and write `out/NAME.npz` for each.

    The arrays are stored as the manifest's layout says, and a layout of raw files gets those too. `only` holds globs
    on family or case name. Stored outputs are not read. `progress` is told how many cases are done, and of how many.
    Returns the .npz files.
    """
    folder, out, backend = Path(folder), Path(out), get_backend(backend)
    cases = selected_cases(folder, only)
    paths = [out / f"{case.name}.npz" for case in cases]
    if out.resolve() == folder.resolve() and any(map(_has_outputs, cases)):
        raise CaseFolderError(f"writing into {folder} would replace the outputs stored there; choose another folder")
    for case in cases:  # A slip in the last case should not cost the time of all the others.
        case.resolve()
    out.mkdir(parents=True, exist_ok=True)
    for done, (case, path) in enumerate(zip(cases, paths, strict=True), start=1):
        outputs, layout = case.compute(backend), case.storage.outputs
        contents: Outputs = {}
        with case.naming_errors():
            for stored in output_arrays(layout, case.bind(), outputs):
                contents |= stored.encode(outputs[stored.name])
        write_npz(path, contents)
        if layout.files == "raw":
            Files(out, f"{case.name}.", layout).write(contents)
        if progress:
            progress(done, len(cases))
    return paths


def _has_outputs(case: Case) -> bool:
    return any(any(case.folder.glob(f"{case.name}.{ending}")) for ending in ("npz", "*.npy", "*.bin"))
