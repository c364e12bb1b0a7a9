"""What a header can state about its links, besides their shape and their checksum."""

import enum
import re
from typing import NamedTuple

from . import checksums
from .checksums import Checksum, Sums


class Quantity(enum.StrEnum):
    """What is stated. The value names the attribute of `Means` that it is compared with."""

    PLAQUETTE = "plaquette"
    SPATIAL = "plaquette_spatial"
    TEMPORAL = "plaquette_temporal"
    LINK_TRACE = "link_trace"
    NORM2 = "norm2"


TOLERANCE = 1e-5
"""Grid's. Writers print as few as six digits, and measure the links before they round them."""


class Statement(NamedTuple):
    """A number in a header, and how far from it the links' own may be; relatively, where it exceeds 1."""

    source: str
    quantity: Quantity
    printed: float
    tolerance: float = TOLERANCE
    unit: float = 1
    """What the header would print for a mean of 1."""
    is_openqcd: bool = False
    """Whether it is openQCD's plaquette, which counts the slice t = Lt of SF and open-SF boundaries."""

    @property
    def value(self) -> float:
        return self.printed / self.unit

    def matches(self, measured: float) -> bool:
        return abs(measured - self.value) <= self.tolerance * max(1, abs(measured))


class FurtherSums(NamedTuple):
    """A checksum that a header states besides its format's own."""

    source: str
    name: str
    checksum: Checksum
    sums: Sums


def openqcd_plaquette(source: str, printed: float, tolerance: float = TOLERANCE) -> Statement:
    """Describe the number in openQCD's header."""
    return Statement(source, Quantity.PLAQUETTE, printed, tolerance, unit=3, is_openqcd=True)


def if_measured(
    source: str, quantity: Quantity, text: str | None, tolerance: float = TOLERANCE, unit: float = 1
) -> list[Statement]:
    """Read a number that a writer may leave empty, or at 0, to say that it did not measure it."""
    try:
        printed = float(text or 0)
    except ValueError:
        return []
    return [Statement(source, quantity, printed, tolerance, unit)] if printed else []


def assigned(text: str, key: str) -> str | None:
    """Find the value in a line `key = value` of free text. MILC leaves the `=` out in older files."""
    found = re.search(rf"(?<![\w.]){re.escape(key)}(?:[ \t]*=|[ \t])[ \t]*([^\s<]+)", text, re.IGNORECASE)
    return found[1] if found else None


def milc_statements(source: str, text: str, colours: int) -> list[Statement]:
    """Read the means in MILC's description of links, which it puts in a header, a record or a `.info` file."""
    return [
        *if_measured(source, Quantity.SPATIAL, assigned(text, "gauge.ssplaq"), unit=colours),
        *if_measured(source, Quantity.TEMPORAL, assigned(text, "gauge.stplaq"), unit=colours),
        *if_measured(source, Quantity.LINK_TRACE, assigned(text, "gauge.nersc_linktr")),
    ]


def milc_sums(source: str, text: str, colours: int) -> list[FurtherSums]:
    """Read the checksum in MILC's description of links, which is defined for three colours."""
    printed = assigned(text, "gauge.nersc_checksum") or ""
    # Some versions print it as a long, whose upper half is then junk.
    stated = int(printed) & 0xFFFFFFFF if colours == 3 and re.fullmatch(r"[0-9]{1,20}", printed) else 0
    return [FurtherSums(source, "NERSC checksum", checksums.NERSC_OF_TWO_SINGLE_ROWS, (stated,))] if stated else []
