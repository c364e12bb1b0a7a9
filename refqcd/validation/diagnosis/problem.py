"""One wrong output, and the means to compute what it would be under a guess."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import RefqcdError, get_backend

from ...conventions.translation import Outputs
from ..comparison.user_output import Reference, Subject
from .fields import Values, is_field, is_links

_ROUNDING = {"double": 2e-15, "single": 2e-7, "half": 1e-3, "fixed16": 5e-5}
"""What a fit cannot get below, even where the kernel itself is exact."""


UNUSUAL, FAR_FETCHED = 1.5, 2
"""Guesses this rare are not tried once a single cause is known, and are not tried in pairs."""


@dataclass(frozen=True, eq=False)
class Guess:
    """One way in which the user's code may compute something else than it was asked to."""

    id: str
    text: str
    params: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the parameters of the user's convention."""
    native: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the parameters of the catalogue's kernel."""
    read: Callable[[Values], Values] | None = None
    """Changes each input."""
    write: Callable[[Values], Values] | None = None
    """Changes the output."""
    function: Callable[..., Any] | None = None
    """Replaces the kernel."""
    rarity: float = 0
    """0 for everyday slips. Rarer ones are tried and listed later."""
    is_fit: bool = False
    free: int = 0
    """How many real numbers a fit was free to choose. A sign or a zero is no free choice."""
    about: str = ""
    """Tells two causes with one id apart: the name of a parameter."""


Guesses: TypeAlias = Sequence[Guess]


class OutOfTimeError(Exception):
    """The search has used its time."""


class Reruns:
    """Runs the reference of a subject under guesses, until the time is up."""

    def __init__(self, subject: Subject, seconds: float) -> None:
        self.subject, self.seconds = subject, seconds
        self._started = time.monotonic(), time.process_time()
        self._own = subject.reference(subject.params)
        self.call, self.convert = self._own
        # Site-local kernels are as quick without compiling.
        stencil = self.call.entry.execution == "kernels" and any(map(is_links, self.call.inputs))
        self._backend = get_backend("numpy-fused" if stencil else "numpy")
        self.computed = replace(self.call, backend=self._backend).run()
        self.want = self.convert(self.computed)

    @property
    def spent(self) -> float:
        """The seconds so far. Neither waiting for a busy machine nor using many cores counts against the search."""
        return min(time.monotonic() - self._started[0], time.process_time() - self._started[1])

    def extend(self) -> None:
        """Allow a little more time, for confirming and locating after the guessing."""
        self.seconds *= 1.2

    def check_time(self) -> None:
        if self.spent > self.seconds:
            raise OutOfTimeError

    def translated(self, changes: Mapping[str, Any]) -> Reference | None:
        """Return the reference with some of the user's parameters changed, or None if they are refused."""
        try:
            return self.subject.reference({**self.subject.params, **changes}) if changes else self._own
        except RefqcdError:
            return None

    def run(self, guesses: Guesses) -> Outputs:
        """Return all outputs, before any guess changes them. There are none if the guesses make no valid call."""
        reference = self.translated({name: value for guess in guesses for name, value in guess.params.items()})
        if reference is None:
            return {}
        call, convert = reference
        entry, inputs, params = call.entry, call.inputs, dict(call.params)
        for guess in guesses:
            params |= guess.native
            entry = replace(entry, function=guess.function) if guess.function else entry
            inputs = tuple(np.ascontiguousarray(guess.read(x)) for x in inputs) if guess.read else inputs
        try:
            with np.errstate(all="ignore"):
                return convert(replace(call, entry=entry, params=params, backend=self._backend).run(inputs))
        except (RefqcdError, np.linalg.LinAlgError):
            return {}


def _with_internal_axes(array: Values) -> Values:
    """Make a field of a density `[t, z, y, x]`, and a vector of a number."""
    return array[..., None, None] if array.ndim == 4 else np.atleast_1d(array)


def _widened(array: Values) -> Values:
    return np.ascontiguousarray(_with_internal_axes(array), np.result_type(array, np.float64))


class Problem:
    """One output beside its reference."""

    def __init__(self, reruns: Reruns, output: str, tolerance: float, magnitudes: Outputs) -> None:
        self.reruns, self.subject, self.call, self.output = reruns, reruns.subject, reruns.call, output
        stored, want = np.asarray(self.subject.got[output]), reruns.want[output]
        self.got, self.want = _widened(stored), _widened(want)
        self.is_real = "c" not in (stored.dtype.kind, want.dtype.kind)
        self.tolerance = max(tolerance, _ROUNDING[self.subject.precision])
        self.magnitudes = magnitudes.get(output) if want.ndim < 4 else None
        self.scale = self._scale()
        self.finite = np.isfinite(self.got)
        self.errors = self.errors_of(self.got, self.want)
        """The relative error of each element, which is 0 where the output is not finite."""
        self.error = float(self.errors.max(initial=0))
        threshold = self.tolerance if self.error > self.tolerance or not self.finite.all() else tolerance
        self.wrong = self.errors > threshold
        self.reach: int | None = None
        """How many sites far the kernel reads, once that has been measured."""

    def _scale(self) -> Any:
        if self.magnitudes is not None or self.want.ndim == 1:
            sizes = np.abs(self.want if self.magnitudes is None else self.magnitudes)
            return np.where(sizes > 0, sizes, 1.0)
        largest = float(np.abs(self.want).max(initial=0))
        inputs = max((float(np.abs(x).max()) for x in self.call.inputs), default=0.0)
        return largest if largest > 1e-13 * inputs else inputs or 1.0

    def errors_of(self, got: Values, model: Values) -> Values:
        """Judge as the comparison does. A model of another size than the reference is judged by its own."""
        ratio = np.abs(model).max(initial=0) / (np.abs(self.want).max(initial=0) or 1.0)
        with np.errstate(invalid="ignore", over="ignore"):
            errors = np.abs(got - model) / (self.scale * (ratio if ratio > 1e-13 else 1.0))
        return np.where(np.isfinite(got), errors, 0.0)

    def matches(self, output: Values) -> bool:
        """Say whether the user's output is this one, to the tolerance."""
        model = _with_internal_axes(output)
        return model.shape == self.got.shape and bool(self.errors_of(self.got, model).max() <= self.tolerance)

    def model(self, guesses: Guesses, shape: tuple[int, ...] | None = None) -> Values | None:
        """Return what the output would be under these guesses, or None if they give none of its `shape`."""
        if not guesses:
            return self.want
        output = self.reruns.run(guesses).get(self.output)
        if output is None or (result := _with_internal_axes(output)).shape != (shape or self.want.shape):
            return None
        for guess in reversed(guesses):
            result = guess.write(result) if guess.write else result
        return result

    @property
    def is_field(self) -> bool:
        return is_field(self.want)

    def named_inputs(self) -> dict[str, Values]:
        return dict(zip(self.call.entry.inputs_for(self.call.params), self.call.inputs, strict=True))
