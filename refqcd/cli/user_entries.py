"""The option --load, which runs a Python file that registers a user's own references."""

import runpy
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from refqcd_backends import ParameterError

from ..catalogue import CATALOGUE


def _load(context: typer.Context, paths: list[Path] | None) -> list[Path] | None:
    for path in () if context.resilient_parsing else paths or ():  # Completing a word must run nobody's code.
        if not path.is_file():
            raise ParameterError(f"--load takes a Python file, and {path} is none")
        before = list(CATALOGUE.values())
        sys.path.insert(0, str(path.resolve().parent))  # It may import its neighbours, as a script may.
        try:
            runpy.run_path(str(path), run_name=path.stem)
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
            place = f"line {lines[-1]} of {path}" if lines else path
            raise ParameterError(f"{place} raised {type(error).__name__}: {error}") from None
        if list(CATALOGUE.values()) == before:
            raise ParameterError(f"{path} registers no kernel; see register_kernel in refqcd.validation")
    return paths


LoadOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--load", metavar="FILE.py", callback=_load, help="Run this file, which registers your own kernels. Repeatable."
    ),
]
