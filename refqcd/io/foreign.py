"""Other programs' files that are not read. They are told apart so that a sound one is named, and not called damaged."""

import math
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from .errors import FileFormatError

_MAGIC_NUMBERS = {
    0x456789AB: "a LIME file with little-endian headers",
    0x71626434: "in the Fermilab format",
    53546: "in MILC's format of 1996",
    12781: "a Wilson propagator in MILC's old format",
    48291: "a Wilson propagator in MILC's format of 1996",
    23209: "a staggered propagator in MILC's old format",
    230201: "a staggered propagator in MILC's old format",
    19920410: "a configuration in the CP-PACS format",
}
_FIRST_LINES = {rb"20103\r?\n": "a configuration in MILC's ASCII format"}

LONGEST_EXTENT = 1 << 14
_MOST_COLOURS = 32
_LONGEST_GENERATOR_STATE = 1 << 12
_LINKS, _MOMENTA, _SPINOR, _PHASES = 576, 256, 192, 32
"""The bytes of a site in openQCD. The phases are openQ*D's U(1) field."""
_WORD, _DOUBLE = 4, 8


def refuse_by_start(path: Path, start: bytes) -> None:
    """Refuse a file that begins as those of a known format do."""
    for order in ("little", "big"):
        if name := _MAGIC_NUMBERS.get(int.from_bytes(start[:4], order)):
            raise _refusal(path, name)
    for pattern, name in _FIRST_LINES.items():
        if re.match(pattern, start):
            raise _refusal(path, name)


def refuse_by_size(path: Path) -> None:
    """Refuse a file with no magic number whose first words give its very size in a known format."""
    with path.open("rb") as file:
        start = file.read(16 * _WORD).ljust(16 * _WORD, b"\0")
    size = path.stat().st_size
    for order in "<>":
        words = struct.unpack(f"{order}16i", start)
        for name, sizes in (*_openqcd_sizes(words, order), *_hirep_sizes(words, order)):
            if size in sizes:
                raise _refusal(path, name)


def _refusal(path: Path, name: str) -> FileFormatError:
    return FileFormatError(f"{path} is {name}, which refqcd does not read")


def _volume(extents: tuple[int, ...]) -> int:
    """Return the number of sites, or 0 if these are no extents."""
    return math.prod(extents) if all(0 < extent <= LONGEST_EXTENT for extent in extents) else 0


def _file_sizes(words: int, *payloads: int) -> set[int]:
    """Return the sizes of files that have so many words, then a double, and then one of the payloads."""
    return {words * _WORD + _DOUBLE + payload for payload in payloads if payload}


def _openqcd_sizes(words: tuple[int, ...], order: str) -> Iterator[tuple[str, set[int] | range]]:
    """List the relatives of openQCD's exported configuration, which all begin with four extents."""
    sites, part = _volume(words[:4]), _volume(words[4:8])
    if not sites:
        return
    if order == ">":
        yield "a big-endian configuration in the layout of DD-HMC and openQCD", _file_sizes(4, _LINKS * sites)
    yield "an openQ*D configuration with a U(1) field", _file_sizes(4, (_LINKS + _PHASES) * sites + _DOUBLE)
    yield "an openQ*D configuration of a U(1) field alone", _file_sizes(4, _PHASES * sites)
    yield (
        "an openQCD spinor field",
        _file_sizes(4, _SPINOR * sites) | _file_sizes(5, _SPINOR * sites, _SPINOR * sites // 2),
    )
    yield "an openQCD momentum field, or SU(2) links in openQCD's layout", _file_sizes(4, _MOMENTA * sites)
    for colours in range(4, _MOST_COLOURS):
        yield f"a configuration of SU({colours}) links in openQCD's layout", _file_sizes(4, 64 * colours**2 * sites)
    if not part:
        return
    block = _file_sizes(12, _LINKS * part, _MOMENTA * part) | _file_sizes(13, _SPINOR * part, _SPINOR * part // 2)
    yield "one block of a field that openQCD exported in blocks", block
    for site in (_LINKS + _PHASES, _LINKS, _MOMENTA, _SPINOR):
        # The state of the random numbers comes first, and its length depends on the version.
        least = 16 * _WORD + _DOUBLE + site * part
        yield (
            "one process's part of a field in openQCD's local format",
            range(least, least + _LONGEST_GENERATOR_STATE, _WORD),
        )


def _hirep_sizes(words: tuple[int, ...], order: str) -> Iterator[tuple[str, set[int]]]:
    """List HiRep's files, which begin with the number of colours."""
    colours, sites = words[0], _volume(words[1:5])
    if 2 <= colours < _MOST_COLOURS:
        # A link is a complex matrix, a real one, the upper half of a symplectic one, or a quaternion.
        whole, half = (_file_sizes(5, 4 * sites * size * colours**2) for size in (16, 8))
        if order == "<":
            yield f"a little-endian configuration of {colours} colours in HiRep's format", whole | half
        yield f"a configuration of {colours} colours in HiRep's format", whole
        yield f"a configuration of SO({colours}) or Sp({colours}) links in HiRep's format", half
        yield "a spinor field in HiRep's format", _file_sizes(6, 64 * max(words[1], 0) * _volume(words[2:6]))
