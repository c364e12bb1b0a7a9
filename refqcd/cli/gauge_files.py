"""The options of the commands that read or write a gauge file."""

import re
from pathlib import Path
from typing import Annotated

import typer

from refqcd_backends import Array, Backend, FieldError, ParameterError

from ..io.boundaries import Boundaries
from ..io.format import StoredField, lattice_name
from ..io.reading import open_gauge, read_links
from ..io.registry import FORMATS
from ..io.verification import evident_boundaries, find_boundaries
from .common import console, progress_display

SourceArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A gauge file. Its content tells its format.")]
DestinationArgument = Annotated[Path, typer.Argument(metavar="OUT", help="The gauge file to write.")]
ExtentsOption = Annotated[
    str | None, typer.Option("--extents", metavar="XxYxZxT", help="The lattice, if the file does not say.")
]
ColoursOption = Annotated[
    int | None,
    typer.Option("--colours", "--colors", metavar="N", help="The N of SU(N), if the file leaves it in doubt."),
]
NoVerifyOption = Annotated[
    bool, typer.Option("--no-verify", help="Use the file even if its checksum or a number in its header is wrong.")
]
FormatOption = Annotated[
    str | None,
    typer.Option("--format", metavar="NAME", help=f"One of {', '.join(FORMATS)}. By default that of OUT's suffix."),
]
PrecisionOption = Annotated[
    str | None,
    typer.Option(
        "--precision", metavar="single|double", help="Of the written numbers. By default FILE's, if the format has it."
    ),
]
RowsOption = Annotated[
    int | None, typer.Option("--rows", metavar="N", help="Rows of each link to write: for nersc, all or one fewer.")
]
ByteOrderOption = Annotated[
    str | None, typer.Option("--byte-order", metavar="big|little", help="By default the format's usual one.")
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]


def parse_site(flag: str, text: str, example: str) -> tuple[int, ...]:
    """Read four whole numbers, for x, y, z and t."""
    words = re.split(r"\s*[x×,]\s*|\s+", text.strip().lower())
    if len(words) != 4 or not all(word.isdecimal() and len(word) < 10 for word in words):
        raise ParameterError(f"{flag} takes four whole numbers, for x, y, z and t, such as {example}; not {text!r}")
    return tuple(map(int, words))


def parse_extents(text: str | None) -> tuple[int, ...] | None:
    """Read the value of --extents."""
    return None if text is None else parse_site("--extents", text, "16x16x16x32")


def _refusal(path: Path, boundaries: Boundaries, known: str) -> FieldError:
    return FieldError(
        f"the boundaries of {path} are {boundaries}, and this command has only the formulas for {known}. "
        "`refqcd info` and `refqcd convert` take such a file"
    )


def check_time_boundaries_only(path: Path, boundaries: Boundaries) -> None:
    """Refuse any boundary but open and SF ones in time."""
    if not boundaries.are_in_time_only:
        raise _refusal(path, boundaries, "periodic links, and for open and SF boundaries in t")


def open_links(path: Path, extents: str | None, colours: int | None) -> StoredField:
    """Read a file's headers, and refuse it if they or its links show a boundary that has no formulas here."""
    stored = open_gauge(path, parse_extents(extents), colours)
    check_time_boundaries_only(path, evident_boundaries(stored))
    return stored


def load_periodic_links(
    path: Path, extents: str | None, colours: int | None, no_verify: bool, backend: Backend
) -> Array:
    """Read links in double precision, and refuse a boundary, which may show only in the header's plaquette."""
    stored = open_gauge(path, parse_extents(extents), colours)
    with progress_display("verifying") as progress:
        boundaries = find_boundaries(stored, backend, progress, verified=not no_verify).boundaries
    if not boundaries.are_periodic:
        raise _refusal(path, boundaries, "periodic links")
    return read_links(stored, backend)


def print_written(path: Path) -> None:
    """Say how the links in a new file are stored."""
    stored = open_gauge(path)
    payload = stored.payload
    rows = {1: ", one row", 2: ", two rows"}.get(payload.rows, f", {payload.rows} rows") if payload.omits_row else ""
    group = "" if payload.shape[-1] == 3 else f"SU({payload.shape[-1]}), "
    storage = f"{group}{payload.bits}-bit {payload.byte_order}-endian{rows}"
    console().print(f"Wrote {path}: {stored.format}, {lattice_name(payload.extents)}, {storage}", soft_wrap=True)
