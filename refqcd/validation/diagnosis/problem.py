"""One wrong output, and the means to compute what it would be under a guess."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import RefqcdError, get_backend

from ...conventions.translation import Outputs, Translation
from ...lattice.kinds import DENSITY
from ..comparison.precisions import PRECISIONS
from ..comparison.reference import Reference, quickest_host_backend
from ..comparison.user_output import UserOutput
from .fields import Change, Group, Values, any_field

EVERYDAY, COMMON, RARE = 0, 1, 2
"""Only everyday guesses are combined with others, and rare ones are not tried once a single cause is known."""


@dataclass(frozen=True, eq=False)
class Guess:
    """One way in which the user's code may compute something else than it was asked to."""

    id: str
    text: str
    rarity: float = EVERYDAY
    about: str = ""
    """Tells two guesses with one id apart, such as the name of a parameter."""
    params: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the parameters of the user's convention."""
    native: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the parameters of the catalogue's kernel."""
    read: Change | None = None
    """Changes each input that is `among` a group."""
    among: Group = any_field
    reads: Mapping[str, Change] = field(default_factory=dict)
    """Changes the inputs of these names."""
    write: Change | None = None
    """Changes the output."""
    translation: Translation | None = None
    eager: bool = False
    """Whether it runs uncompiled, since it changes the shapes for which the kernel was compiled."""
    part: tuple[str, Any] | None = None
    """The part of the convention, and its value, that says the same."""
    free: int = 0
    """How many real numbers a fit was free to choose. A sign or a zero is no free choice."""
    changes: int = 1

    @property
    def needs_run(self) -> bool:
        return bool(self.params or self.native or self.read or self.reads or self.translation)


Guesses: TypeAlias = Sequence[Guess]


class Reruns:
    """Runs the reference of a user's output under guesses."""

    def __init__(self, user: UserOutput, seconds: float = 1.0) -> None:
        self.user, self.call, self.want, self.seconds = user, user.reference.call, user.reference.outputs, seconds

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
        call, translation = reference.call, reference.translation
        entry, params, kinds = call.entry, dict(call.params), call.input_kinds
        inputs = dict(zip(kinds, call.inputs, strict=True))
        backend = get_backend("numpy") if any(guess.eager for guess in guesses) else quickest_host_backend(entry)
        try:
            with np.errstate(all="ignore"):
                for guess in guesses:
                    params |= {name: value for name, value in guess.native.items() if name in params}
                    translation = guess.translation or translation
                    for name, kind in kinds.items():
                        if read := guess.reads.get(name, guess.read if guess.among(kind) else None):
                            inputs[name] = np.ascontiguousarray(read(inputs[name]))
                changed = replace(call, params=params, backend=backend)
                return translation.renamed(changed.run(tuple(inputs.values())))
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

    def model(self, guesses: Guesses) -> Values | None:
        """Return what the output would be under these guesses, or None if they give none of its shape."""
        output = (self.reruns.run(guesses) if any(g.needs_run for g in guesses) else self.reruns.want).get(self.output)
        if output is None:
            return None
        result = self._with_internal_axes(output)
        for guess in reversed(guesses):
            result = guess.write(result) if guess.write else result
        return result if result.shape == self.want.shape else None

    @property
    def is_field(self) -> bool:
        return self.kind.is_field

    def inputs(self, group: Group = any_field) -> dict[str, Values]:
        """Return the inputs that belong to a group, by name."""
        both = zip(self.call.input_kinds.items(), self.call.inputs, strict=True)
        return {name: field for (name, kind), field in both if group(kind)}
