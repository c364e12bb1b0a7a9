"""Checks of the numbers that define an action."""

import math
from typing import Any

from refqcd_backends import ParameterError


def real_number(name: str, value: Any) -> float:
    """Return a parameter as a float, and refuse anything but a finite real number."""
    try:
        number = complex(value)
    except (TypeError, ValueError):
        number = complex(math.nan)
    if number.imag or not math.isfinite(number.real):
        raise ParameterError(f"{name} must be a finite real number, not {value!r}")
    return number.real


def positive_number(name: str, value: Any) -> float:
    """Return a parameter as a float, and refuse anything but a finite number above 0."""
    number = real_number(name, value)
    if number <= 0:
        raise ParameterError(f"{name} must be positive, not {value!r}")
    return number
