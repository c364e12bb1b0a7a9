"""The scales t₀ and w₀, from an energy density that was measured along the flow."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.polynomial import Polynomial

from refqcd_backends import Array, ParameterError, persist, to_numpy

from ..parameters import real_number

_Vector: TypeAlias = np.ndarray[Any, Any]
_BISECTIONS = 60


def scale_t0(times: Sequence[float], energies: Sequence[Array], *, reference: float = 0.3) -> float:
    """Return t₀/a², the first flow time at which t² E(t) rises through `reference`. Lüscher, arXiv:1006.4518.

    `energies` holds E, not t² E, at the increasing `times`. A cubic through the four nearest points interpolates.
    """
    t, t2e = _history(times, energies)
    return _crossing("t²E", t, t2e, reference)


def scale_w0(times: Sequence[float], energies: Sequence[Array], *, reference: float = 0.3) -> float:
    """Return w₀/a, where t d(t² E)/dt first rises through `reference` at t = w₀². Borsányi et al., arXiv:1203.4469.

    The derivative is that of a quartic through the five nearest points. The rest is as in `scale_t0`.
    """
    t, t2e = _history(times, energies)
    slopes = np.array([_through(t, t2e, n - 2, 5).deriv()(time) for n, time in enumerate(t)])
    return math.sqrt(_crossing("t d(t²E)/dt", t, t * slopes, reference))


def _history(times: Sequence[float], energies: Sequence[Array]) -> tuple[_Vector, _Vector]:
    """Return t and t² E on the host."""
    t, energy = (np.array([to_numpy(value) for value in persist(*values)]) for values in (times, energies))
    if t.ndim != 1 or t.shape != energy.shape or len(t) < 2:
        raise ParameterError(
            f"a flow history needs one energy for each of two or more times; their shapes are {energy.shape} and "
            f"{t.shape}"
        )
    if any(values.dtype.kind not in "fiu" or not np.isfinite(values).all() for values in (t, energy)):
        raise ParameterError("the times and the energies of a flow history must be finite real numbers")
    t = t.astype(float)
    if t[0] < 0 or (np.diff(t) <= 0).any():
        raise ParameterError("the times of a flow history must increase, and cannot be negative")
    return t, t**2 * energy


def _through(t: _Vector, values: _Vector, first: int, count: int) -> Any:
    """Return the polynomial through `count` points from `first` on, moved inwards at the ends of the history."""
    first = max(0, min(first, len(t) - count))
    window = slice(first, first + count)
    return Polynomial.fit(t[window], values[window], len(t[window]) - 1)


def _crossing(name: str, t: _Vector, values: _Vector, reference: float) -> float:
    reached = values >= real_number("reference", reference)
    if reached[0]:
        raise ParameterError(f"{name} is already {values[0]:.4g} at the first flow time, {t[0]:g}; start earlier")
    if not reached.any():
        raise ParameterError(
            f"{name} stays below {reference:g} up to the flow time {t[-1]:g} (its largest value is "
            f"{values.max():.4g}); flow for longer, or use a larger lattice"
        )
    after = int(np.argmax(reached))
    curve, low, high = _through(t, values, after - 2, 4), t[after - 1], t[after]
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if curve(middle) < reference else (low, middle)
    return float(high)
