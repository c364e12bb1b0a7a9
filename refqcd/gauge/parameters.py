"""Checks of the numbers that smearings, flows and actions take."""

import math
import numbers

from refqcd_backends import ParameterError


def finite(name: str, value: float) -> float:
    """Return a real parameter as a float, which a kernel reads at run time."""
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ParameterError(f"{name} must be a finite real number, not {value!r}")
    return float(value)


def step_count(steps: int) -> int:
    """Refuse a number of steps that is negative or not whole."""
    if not isinstance(steps, numbers.Integral) or steps < 0:
        raise ParameterError(f"the number of steps must be a whole number from 0 up, not {steps!r}")
    return int(steps)
