"""Computing the cases of someone's manifest."""

import os
import zipfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from refqcd_backends import Backend, bounded_memory, get_backend

from ...conventions.translation import Outputs
from ...files import check_output
from .capacity import check_disk, scratch_need
from .cases import Case, output_arrays, output_files, selected_cases
from .file_numbers import FileNumbers
from .sampled_evaluation import write_right_samples
from .stored_arrays import CaseFolderError, write_npz
from .stored_fields import Files

_SIGNATURE = b"refqcd evaluate"


def evaluate(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    backend: str | Backend = "numpy",
    only: Sequence[str] = (),
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> list[Path]:
    """Compute every case of a folder's manifest in double precision, and write `out/NAME.npz` for each.

    The arrays are stored as the manifest's layout says, and a layout of raw files gets those too. `only` holds globs
    on family or case name. Stored outputs are not read. `progress` is told how many cases are done, and of how many.
    Without `overwrite`, it replaces only its own earlier results, and none in a case folder. Returns the .npz files.
    A sampled case gets `NAME.OUTPUT.bin` alone, and the first of those is returned.
    Large fields are computed slab by slab, and nothing is written if the disk cannot hold the results.
    """
    folder, out, backend = Path(folder), Path(out), get_backend(backend)
    cases = selected_cases(folder, only)
    paths = [out / f"{case.name}.npz" for case in cases]
    for case, path in zip(cases, paths, strict=True):  # A slip in the last case should not cost the time of the others.
        _check_outputs(case, path, overwrite)
    _check_disk(cases, out)
    out.mkdir(parents=True, exist_ok=True)
    if cases[0].sampling:
        return write_right_samples(cases, out, backend, progress)
    for done, (case, path) in enumerate(zip(cases, paths, strict=True), start=1):
        with bounded_memory(out, needed=case.holder().blocked):
            _write(case, case.compute(backend), path)
        if progress:
            progress(done, len(cases))
    return paths


def _check_disk(cases: Sequence[Case], out: Path) -> None:
    """Each output is first written by itself, and then copied into the .npz file. Raw ones are kept besides."""
    kept, drafts, largest = 0, 0, []
    for case in cases:
        with case.naming_errors():
            arrays = case.expected_outputs()
            size, is_raw = sum(stored.size for stored in arrays), case.storage.outputs.files == "raw"
        kept, drafts = kept + size * (1 + is_raw), max(drafts, size * (not is_raw))
        largest.append(scratch_need(out, [stored.shape for stored in arrays] if case.holder().blocked else []))
    check_disk("evaluating these cases", (out, kept + drafts), max(largest), error=CaseFolderError)


def _write(case: Case, outputs: Outputs, npz: Path) -> None:
    layout, written = case.storage.outputs, dict[str, FileNumbers]()
    with case.naming_errors(), ExitStack() as pending:
        arrays = output_arrays(layout, case.resolve(), outputs)
        for stored in arrays:
            stored.check(outputs[stored.name])
        check_disk(f"writing {npz}", (npz.parent, 2 * sum(stored.size for stored in arrays)), error=CaseFolderError)
        files = Files(npz.parent, f"{case.name}.", layout)
        for stored in arrays:
            written |= stored.write(outputs[stored.name], files, pending, are_drafts=layout.files != "raw")
        write_npz(npz, written, comment=_SIGNATURE)


def _check_outputs(case: Case, npz: Path, overwrite: bool) -> None:
    """Refuse to replace or to hide a case's outputs, unless an earlier `evaluate` wrote them outside a case folder."""
    out = npz.parent
    for path in (npz, *output_files(out, case.name, ())):
        check_output(
            path,
            overwrite=overwrite,
            is_reproducible=lambda _: not (out / "manifest.json").exists() and _is_signed(npz),
            makes_folders=True,
            remedy="this would replace the outputs stored there; choose another folder, or give --overwrite",
            error=CaseFolderError,
        )


def _is_signed(npz: Path) -> bool:
    try:
        with zipfile.ZipFile(npz) as archive:
            return archive.comment == _SIGNATURE
    except (OSError, zipfile.BadZipFile):
        return False
