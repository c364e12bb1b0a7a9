"""Options that `export` and `check` share, and the NAME=VALUE in which settings are typed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from refqcd_backends import ParameterError

from ..validation.folders.user_fields import UserLinks, read_user_links
from .gauge_files import parse_extents

RanksOption = Annotated[
    str | None, typer.Option("--ranks", metavar="X,Y,Z,T", help="The rank grid. Each rank has its own files.")
]
GaugeOption = Annotated[
    Path | None, typer.Option("--gauge", metavar="FILE", help="Take the links from this configuration.")
]


def assignments(flag: str, typed: Sequence[str] | None, **shortcuts: str | None) -> dict[str, str]:
    """Split each NAME=VALUE. `shortcuts` are the values of options that stand for one assignment each."""
    values = {name: value for name, value in shortcuts.items() if value is not None}
    for assignment in typed or ():
        name, equals, value = (text.strip() for text in assignment.partition("="))
        if not equals or not name:
            raise ParameterError(f"{flag} takes NAME=VALUE, not {assignment!r}")
        if name in values:
            raise ParameterError(f"{name} is given twice")
        values[name] = value
    return values


def gauge_links(
    path: Path | None, extents: str | None, no_verify: bool, colours: int | None = None
) -> UserLinks | None:
    """Read the configuration of `--gauge`, if there is one."""
    return (
        None if path is None else read_user_links(path, parse_extents(extents), verify=not no_verify, colours=colours)
    )
