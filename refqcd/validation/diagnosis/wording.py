"""Numbers, lists and axes as a diagnosis writes them."""

import math
from collections.abc import Iterable
from typing import Any

AXES = "xyzt"
COARSE_LINKS = (*(sign + axis for sign in "+−" for axis in AXES), "8 (the site term)")
_SIGNIFICANT_DIGITS = 12


def number(value: Any, resolution: float = 1e-6) -> str:
    """Write a real or complex number without the digits that lie below `resolution`."""
    decimals = max(2, -math.ceil(math.log10(max(resolution, 1e-300))))
    re, im = (round(part, decimals) + 0.0 for part in (complex(value).real, complex(value).imag))
    if not im:
        return f"{re:.{_SIGNIFICANT_DIGITS}g}"
    return f"{re:.{_SIGNIFICANT_DIGITS}g}{im:+.{_SIGNIFICANT_DIGITS}g}i" if re else f"{im:.{_SIGNIFICANT_DIGITS}g}i"


def listed(items: Iterable[Any]) -> str:
    """Write "a", "a and b" or "a, b and c"."""
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def sentence(clause: str) -> str:
    """Capitalise a clause, unless it begins with a symbol such as γ, and end it."""
    return f"{clause[0].upper() if clause[0].isascii() else clause[0]}{clause[1:]}."
