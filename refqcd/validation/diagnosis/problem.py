"""One wrong output, and the means to compute what it would be under a guess."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import RefqcdError

from ...conventions.translation import Outputs
from ...lattice.kinds import DENSITY
from ..comparison.precisions import PRECISIONS
from ..comparison.reference import Reference, quickest_host_backend
from ..comparison.user_output import UserOutput
from .fields import Group, Values, any_field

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
    """Changes each input that is `among` a group."""
    among: Group = any_field
    also: tuple[tuple[Group, Callable[[Values], Values]], ...] = ()
    """Further groups of inputs, each with a change of its own."""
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
    """Runs the reference of a user's output under guesses, until the time is up."""

    def __init__(self, user: UserOutput, seconds: float) -> None:
        self.user, self.seconds, self.call = user, seconds, user.reference.call
        self._started = time.monotonic(), time.process_time()
        self._backend = quickest_host_backend(self.call.entry)
        # Guesses that change nothing must give the same bits, and so the same backend computes both.
        self.want = self.run(()) or user.reference.outputs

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
            return self.user.reference_for({**self.user.params, **changes}) if changes else self.user.reference
        except RefqcdError:
            return None

    def run(self, guesses: Guesses) -> Outputs:
        """Return all outputs, before any guess changes them. There are none if the guesses make no valid call."""
        reference = self.translated({name: value for guess in guesses for name, value in guess.params.items()})
        if reference is None:
            return {}
        call = reference.call
        entry, inputs, params, kinds = call.entry, call.inputs, dict(call.params), call.input_kinds.values()
        for guess in guesses:
            params |= guess.native
            entry = replace(entry, function=guess.function) if guess.function else entry
            for group, read in ((guess.among, guess.read), *guess.also) if guess.read else ():
                both = zip(inputs, kinds, strict=True)
                inputs = tuple(np.ascontiguousarray(read(x)) if group(kind) else x for x, kind in both)
        try:
            with np.errstate(all="ignore"):
                changed = replace(call, entry=entry, params=params, backend=self._backend)
                return reference.translation.renamed(changed.run(inputs))
        except (RefqcdError, np.linalg.LinAlgError):
            return {}


class Problem:
    """One output beside its reference."""

    def __init__(self, reruns: Reruns, output: str, tolerance: float) -> None:
        self.reruns, self.user, self.call, self.output = reruns, reruns.user, reruns.call, output
        self.kind = self.user.reference.kind(output)
        stored, want = np.asarray(self.user.got[output]), reruns.want[output]
        self.got, self.want = (
            np.ascontiguousarray(self._with_internal_axes(x), np.result_type(x, np.float64)) for x in (stored, want)
        )
        self.is_real = "c" not in (stored.dtype.kind, want.dtype.kind)
        self.tolerance = max(tolerance, PRECISIONS[self.user.precision].noise)
        self.magnitudes = self.user.reference.magnitudes.get(output)
        scale = self.user.reference.scale(output, self.user.precision)
        self.scale: Any = np.max(scale) if self.kind.is_field else scale
        self.finite = np.isfinite(self.got)
        self.errors = self.errors_of(self.got, self.want)
        """The relative error of each element, which is 0 where the output is not finite."""
        self.error = float(self.errors.max(initial=0))
        threshold = self.tolerance if self.error > self.tolerance or not self.finite.all() else tolerance
        self.wrong = self.errors > threshold

    def _with_internal_axes(self, array: Values) -> Values:
        """Make a field of a density `[t, z, y, x]`, and a vector of a number."""
        return array[..., None, None] if self.kind == DENSITY else np.atleast_1d(array)

    def errors_of(self, got: Values, model: Values) -> Values:
        """Judge as the comparison does. A model of another size than the reference is judged by its own."""
        ratio = np.abs(model).max(initial=0) / (np.abs(self.want).max(initial=0) or 1.0)
        with np.errstate(invalid="ignore", over="ignore"):
            errors = np.abs(got - model) / (self.scale * (ratio if ratio > 1e-13 else 1.0))
        return np.where(np.isfinite(got), errors, 0.0)

    def matches(self, output: Values) -> bool:
        """Say whether the user's output is this one, to the tolerance."""
        model = self._with_internal_axes(output)
        return model.shape == self.got.shape and bool(self.errors_of(self.got, model).max() <= self.tolerance)

    def model(self, guesses: Guesses, shape: tuple[int, ...] | None = None) -> Values | None:
        """Return what the output would be under these guesses, or None if they give none of its `shape`."""
        if not guesses:
            return self.want
        output = self.reruns.run(guesses).get(self.output)
        if output is None or (result := self._with_internal_axes(output)).shape != (shape or self.want.shape):
            return None
        for guess in reversed(guesses):
            result = guess.write(result) if guess.write else result
        return result

    @property
    def is_field(self) -> bool:
        return self.kind.is_field

    def inputs(self, group: Group = any_field) -> dict[str, Values]:
        """Return the inputs that belong to a group, by name."""
        both = zip(self.call.input_kinds.items(), self.call.inputs, strict=True)
        return {name: field for (name, kind), field in both if group(kind)}
