"""`refqcd evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from ..validation.folders.evaluation import evaluate
from .common import BackendOption, OnlyOption, console, progress_display
from .gauge_files import OverwriteOption
from .user_entries import LoadOption


def command(
    folder: Annotated[Path, typer.Argument(help="A case folder, with its manifest.json.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write NAME.npz for each case.")],
    backend: BackendOption = "numpy",
    only: OnlyOption = None,
    overwrite: OverwriteOption = False,
    load: LoadOption = None,
) -> None:
    """Compute every case of a manifest in double precision."""
    with progress_display("evaluating") as progress:
        written = evaluate(folder, out, backend=backend, only=only or (), overwrite=overwrite, progress=progress)
    console().print(f"Wrote {len(written)} {'case' if len(written) == 1 else 'cases'} to {out}")
