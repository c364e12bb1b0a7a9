"""What random noise must meet. No two codes draw the same numbers, so its law is checked in their place."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..measurements.sources import NOISES
from .conditions import Candidate, Condition
from .entry import Call

_FALSE_ALARM = 1e-9
"""The most that the chance may be for right noise to fail one of the statistical conditions."""
_AXES = ("t", "z", "y", "x", "spin", "colour")


def noise_conditions(call: Call, candidate: Candidate) -> Iterator[Condition]:
    """The statistical bounds are Hoeffding's, which hold for any number of samples."""
    out, time, values = candidate.outputs["out"], call.params["time"], np.array(NOISES[call.params["noise"]])
    lit = np.arange(len(out)) == time if time is not None else np.ones(len(out), bool)
    distances = np.abs(out[..., None] - values)
    on_slices = lit[:, None, None, None, None, None]
    yield _on_each_element("support", np.abs(out) * ~on_slices, candidate, f"is not 0, although it lies off t = {time}")
    yield _on_each_element("values", distances.min(axis=-1) * on_slices, candidate, "is none of the noise's values")
    noise, chosen = out[lit], distances[lit].argmin(axis=-1)
    shares = np.bincount(chosen.ravel(), minlength=len(values)) / noise.size
    worst = int(np.abs(shares - 1 / len(values)).argmax())
    yield Condition(
        "equal chances",
        abs(shares[worst] - 1 / len(values)),
        math.sqrt(math.log(2 * len(values) / _FALSE_ALARM) / (2 * noise.size)),
        f"the value {values[worst]:.3g} makes up {shares[worst]:.0%} of the noise, and not {1 / len(values):.0%}",
        where={"output": "out"},
    )
    yield _independence(noise)


def _on_each_element(name: str, errors: np.ndarray[Any, Any], candidate: Candidate, words: str) -> Condition:
    index = list(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    where = {"output": "out", "index": index, "site": index[3::-1]}
    failure, by_site = f"element {index} {words}", errors.max(axis=(-2, -1))
    return Condition(name, errors.max(), candidate.tolerance, failure, where=where, error_map=by_site)


def _independence(noise: np.ndarray[Any, Any]) -> Condition:
    """Correlate the noise with each of its displacements. One's products fall into three independent sets at most."""
    correlations = np.fft.ifftn(np.abs(np.fft.fftn(noise)) ** 2) / noise.size
    sizes = np.maximum(np.abs(correlations.real), np.abs(correlations.imag))
    sizes.flat[0] = 0
    lag = np.unravel_index(np.round(sizes, 9).argmax(), sizes.shape)
    displacement = " and ".join(f"{steps} in {axis}" for axis, steps in zip(_AXES, lag, strict=True) if steps)
    return Condition(
        "independence",
        sizes.max(),
        math.sqrt(6 * math.log(4 * noise.size / _FALSE_ALARM) / noise.size),
        f"the noise repeats itself: it has the correlation {sizes.max():.2f} with itself displaced by {displacement}",
        where={"output": "out"},
    )
