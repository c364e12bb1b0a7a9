"""What random noise must meet. No two codes draw the same numbers, so its law is checked in their place."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..measurements.sources import NOISES
from .conditions import Candidate, Condition
from .entry import Call

Values: TypeAlias = np.ndarray[Any, Any]
_FALSE_ALARM = 5e-10
"""The most that the chance may be for right noise to fail one of the twelve statistical conditions."""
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
    yield _equal_chances(chosen.reshape(1, -1), ["the noise"], values)
    yield _independence(noise)
    # A fault in one plane or one component is too small a share of the whole to show there.
    for names, indices in _parts(noise.shape, np.flatnonzero(lit)):
        yield _equal_chances(chosen.ravel()[indices], names, values)
        yield _unlike_parts(noise.ravel()[indices], names)


def _on_each_element(name: str, errors: Values, candidate: Candidate, words: str) -> Condition:
    index = list(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    where = {"output": "out", "index": index, "site": index[3::-1]}
    failure, by_site = f"element {index} {words}", errors.max(axis=(-2, -1))
    return Condition(name, errors.max(), candidate.tolerance, failure, where=where, error_map=by_site)


def _parts(shape: tuple[int, ...], times: Values) -> Iterator[tuple[list[str], Values]]:
    """Cut the noise into its components, and into planes in each way. Each part has a name and a row of indices."""
    indices, components = np.arange(math.prod(shape)).reshape(shape), list(np.ndindex(shape[-2:]))
    yield [f"spin {spin}, colour {colour}" for spin, colour in components], indices.reshape(-1, len(components)).T
    for axis, name in enumerate(_AXES[:4]):
        places = range(shape[axis]) if axis else times
        yield [f"the plane {name} = {n}" for n in places], np.moveaxis(indices, axis, 0).reshape(len(places), -1)


def _bound(tests: int, samples: int) -> float:
    """Return how far the mean of so many independent samples in [−1, 1] may stray, in each of so many tests."""
    return math.sqrt(2 * math.log(2 * tests / _FALSE_ALARM) / samples)


def _equal_chances(chosen: Values, names: Sequence[str], values: Values) -> Condition:
    """`chosen` has a row for each part, which says which of the values its elements have."""
    shares = np.stack([np.mean(chosen == number, axis=1) for number in range(len(values))], axis=1)
    excess = np.abs(shares - 1 / len(values))
    part, value = np.unravel_index(excess.argmax(), excess.shape)
    share = f"{shares[part, value]:.0%} of {names[part]}, and not {1 / len(values):.0%}"
    failure, bound = f"the value {values[value] + 0:.3g} makes up {share}", _bound(excess.size, chosen.shape[1]) / 2
    return Condition("equal chances", excess.max(), bound, failure, where={"output": "out"})


def _strengths(*correlations: Values) -> Values:
    """Return the largest real or imaginary part. Noise is correlated with others and with their conjugates."""
    return np.asarray(np.abs([part for own in correlations for part in (own.real, own.imag)]).max(axis=0))


def _unlike_parts(parts: Values, names: Sequence[str]) -> Condition:
    sizes = np.triu(_strengths(parts @ parts.conj().T, parts @ parts.T), 1) / parts.shape[1]
    first, second = np.unravel_index(sizes.argmax(), sizes.shape)
    failure = f"the noise repeats itself: {names[first]} has the correlation {sizes.max():.2f} with {names[second]}"
    return Condition(
        "independence", sizes.max(), _bound(2 * sizes.size, parts.shape[1]), failure, where={"output": "out"}
    )


def _independence(noise: Values) -> Condition:
    """Correlate the noise with each of its displacements. One's products fall into three independent sets at most."""
    modes = np.fft.fftn(noise)
    sizes = _strengths(*(np.fft.ifftn(modes * np.fft.fftn(own).conj()) for own in (noise, noise.conj()))) / noise.size
    sizes.flat[0] = 0
    lag = np.unravel_index(np.round(sizes, 9).argmax(), sizes.shape)
    displacement = " and ".join(f"{steps} in {axis}" for axis, steps in zip(_AXES, lag, strict=True) if steps)
    return Condition(
        "independence",
        sizes.max(),
        math.sqrt(3) * _bound(4 * noise.size, noise.size),
        f"the noise repeats itself: it has the correlation {sizes.max():.2f} with itself displaced by {displacement}",
        where={"output": "out"},
    )
