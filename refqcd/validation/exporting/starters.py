"""The starter programs of an exported folder, in C and in Fortran, and the rule that keeps an edited one."""

import functools
import hashlib
import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .instructions import Exported
from .starter_routines import routines_of

_SEAL = "refqcd replaces this file only until you edit it. Its checksum was "
_FORTRAN_COLUMNS = 120
_LARGEST_STARTER = 1 << 26
_log = logging.getLogger(__name__)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _c_comment(text: str) -> str:
    """Keep a comment from ending, from nesting and from holding a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", _printable(text))


def _c_text(text: str) -> str:
    return json.dumps(_printable(text), ensure_ascii=False).replace("?", r"\?")


def _fortran_text(text: str) -> str:
    return "'{}'".format(_printable(text).replace("'", "''"))


def _continued(line: str) -> Iterator[str]:
    """Cut a long Fortran statement. With an ampersand on both sides, a cut may fall anywhere."""
    while len(line) > _FORTRAN_COLUMNS and not line.lstrip().startswith("!"):
        comma = line.rfind(", ", _FORTRAN_COLUMNS // 2, _FORTRAN_COLUMNS - 1)
        cut = comma + 2 if comma > 0 else _FORTRAN_COLUMNS - 1
        yield f"{line[:cut]}&"
        line = f"{' ' * 12}&{line[cut:]}"
    yield line


class _Language(NamedTuple):
    types: Mapping[str, str]
    comment: Callable[[str], str]
    text: Callable[[str], str]
    comment_line: str
    cut_line: Callable[[str], Iterator[str]]


_LANGUAGES = {
    "starter.c": _Language(
        {"int": "int", "real": "double", "complex": "refqcd_pair", "word": "char", "bytes": "unsigned char"}
        | {"float64": "double", "float32": "float", "float16": "uint16_t"}
        | {f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
        _c_comment,
        _c_text,
        "/* {} */",
        lambda line: iter([line]),
    ),
    "starter.f90": _Language(
        {"int": "integer", "real": "real(real64)", "complex": "complex(real64)", "word": "character(:)"}
        | {"bytes": "integer(int8)", "float16": "integer(int16)"}
        | {f"float{bits}": f"real(real{bits})" for bits in (32, 64)}
        | {f"complex float{bits}": f"complex(real{bits})" for bits in (32, 64)}
        | {f"{sign}int{bits}": f"integer(int{bits})" for sign in ("", "u") for bits in (8, 16, 32, 64)},
        _printable,
        _fortran_text,
        "! {}",
        _continued,
    ),
}


def starters(cases: Sequence[Exported]) -> dict[str, str]:
    """Return the text of each starter by its file's name. The first line holds a checksum of the others."""
    texts, routines = {}, routines_of(cases)
    for name, language in _LANGUAGES.items():
        lines = _template(name).render(routines=routines, TYPES=language.types).split("\n")
        texts[name] = _sealed(name, "".join(f"{cut}\n" for line in lines for cut in language.cut_line(line)))
    return texts


@functools.cache
def _template(name: str) -> Any:
    """Compiling it takes longer than the rest of a small export."""
    import jinja2  # It is slow to load.

    language = _LANGUAGES[name]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"comment": language.comment, "text": language.text}
    return environment.get_template(f"{name}.jinja")


def _sealed(name: str, body: str) -> str:
    checksum = hashlib.sha256(body.encode()).hexdigest()[:16]
    return f"{_LANGUAGES[name].comment_line.format(_SEAL + checksum)}\n{body}"


def without_edited(texts: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Leave out the starters whose place holds anything but an untouched starter, whatever --overwrite says."""
    edited = [name for name in texts if os.path.lexists(folder / name) and not _is_untouched(folder / name)]
    for name in edited:
        _log.warning("refqcd: %s has been edited, and is kept. For a new one, move it and export again.", folder / name)
    return {name: text for name, text in texts.items() if name not in edited}


def _is_untouched(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_STARTER:
        return False
    text = path.read_text(encoding="utf-8", errors="replace")
    return text == _sealed(path.name, text.partition("\n")[2])
