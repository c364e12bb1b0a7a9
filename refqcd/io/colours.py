"""The number of colours of a file's links, where its header leaves that open or is contradicted by its size."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from .errors import FileFormatError
from .format import COLOURS
from .payload import Payload
from .samples import begins_unitary


def with_colours(payload: Payload, colours: int) -> Payload:
    """Return the same storage for matrices of another size."""
    return replace(payload, shape=(*payload.shape[:-2], colours, colours))


def check_colours(path: Path, colours: int) -> None:
    """Refuse a group that is not read."""
    if colours not in COLOURS:
        raise FileFormatError(
            f"{path} holds SU({colours}) links, and only SU({COLOURS[0]}) to SU({COLOURS[-1]}) are read"
        )


def ask_for_colours(payload: Payload, doubt: str) -> FileFormatError:
    """Make the error for a file whose size fits this reading, against which something speaks."""
    colours = payload.shape[-1]
    return FileFormatError(
        f"{payload.path} has the size of SU({colours}) links, but {doubt}. If that is what it holds, give "
        f"--colours {colours}, or colours={colours} in Python"
    )


def mislabelled(readings: Iterable[Payload], size: int, given: int | None) -> Payload | None:
    """Find links of `size` bytes that have other colours than a header states. The caller must have `given` those.

    Programs that are compiled for any N may name SU(3) all the same.
    """
    for stated in readings:
        for colours in COLOURS:
            other = with_colours(stated, colours)
            if colours == stated.shape[-1] or other.nbytes != size:
                continue
            if colours == given:
                return other
            if begins_unitary(other):
                raise ask_for_colours(other, f"its header states SU({stated.shape[-1]})")
    return None
