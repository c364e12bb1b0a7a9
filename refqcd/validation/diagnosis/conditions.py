"""Why a result that is not unique fails its conditions. A guess is a cause only if it lets all of them be met."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import RefqcdError

from ...catalogue.conditions import Condition
from ...catalogue.roles import Role
from ...catalogue.variants import is_same
from ...conventions.translation import Outputs
from ...lattice.kinds import GAUGE_TRANSFORMATION, LINKS, ArrayKind
from ...parameters import to_json
from ..comparison.conditions import judged_by_conditions, measured_conditions
from ..comparison.precisions import PRECISIONS
from ..comparison.reference import Reference, Values, quickest_host_backend
from ..comparison.results import Cause
from ..comparison.tolerances import field_tolerance
from ..comparison.user_output import UserOutput
from .findings import Diagnosis, Lead
from .wording import number, sentence

_LARGEST_SEARCH = 1 << 21
"""Inputs with more elements get no guesses, each of which may take a run of the reference."""
_FIT_STEPS, _FIT_DIFFERENCE = 8, 1e-3
_UNSUITED = (RefqcdError, LookupError, ValueError)
"""Another value of a parameter may be none that the kernel takes, or may give other outputs or shapes."""


class _Guess(NamedTuple):
    lead: Lead
    text: str
    reference: Callable[[], Reference]
    got: Outputs


def diagnose_conditions(user: UserOutput, tolerance: float, leads: Collection[Lead] | None) -> Diagnosis | None:
    """Explain the first condition that fails, if one does. With `leads`, nothing else is tried."""
    if not judged_by_conditions(user.reference, user.got):
        return None
    *met, failed = measured_conditions(user.reference, user.got, tolerance)
    if failed:
        return None
    is_complete = sum(own.size for own in user.reference.call.inputs) <= _LARGEST_SEARCH
    # A condition that proves its cause needs no guess, but rounding may look like anything.
    found = dict(_in_single_precision(user, tolerance))
    if not found and failed.cause == "condition" and is_complete:
        guesses = itertools.chain(_other_parameters(user), _other_links(user), _conjugated(user))
        found = dict(_confirmed(guesses, tolerance, leads))
        found = found or dict(_confirmed(_fitted_parameters(user, tolerance, leads), tolerance, leads))
    left = float(failed.violation) if failed.cause == "not-converged" else None
    found = found or {(failed.cause, failed.name): Cause(failed.cause, sentence(failed.failure), left)}
    observations = [
        f"the condition “{failed.name}” is violated by {failed.violation:.1e}, and may be by {failed.tolerance:.1e}",
        *([] if (failed.cause, failed.name) in found else [failed.failure]),
        *(f"the condition “{one.name}” is met, to {one.violation:.1e}" for one in met),
    ]
    where = {**failed.where, "condition": failed.name, "search_complete": is_complete}
    return Diagnosis(
        tuple(found.values()), tuple(map(sentence, observations)), where, failed.error_map, frozenset(found)
    )


def _in_single_precision(user: UserOutput, tolerance: float) -> Iterator[tuple[Lead, Cause]]:
    call = user.reference.call
    allowed = field_tolerance(call.entry, call.params, "single")
    own = [user.got[name] for name in judged_by_conditions(user.reference, user.got)]
    largest = max(own, key=np.size)
    if user.statement and largest.ndim >= 6:
        name = next(name for name, array in user.got.items() if array is largest)
        largest = user.statement.kernel.frame.from_native(largest, user.reference.kind(name))
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = largest.astype(np.complex64 if largest.dtype.kind == "c" else np.float32)
        is_single = np.abs(rounded - largest).max() <= 1e-15 * np.abs(largest).max()
    if is_single and tolerance < allowed and all(measured := measured_conditions(user.reference, user.got, allowed)):
        text = f"It is accurate to {PRECISIONS['single'].description} only, and all its numbers are in that format."
        yield ("precision", ""), Cause("precision", text, float(max(one.violation for one in measured)))


def _on_quickest_backend(reference: Reference) -> Reference:
    call = reference.call
    return Reference(replace(call, backend=quickest_host_backend(call.entry)), reference.translation)


def _confirmed(
    guesses: Iterator[_Guess], tolerance: float, leads: Collection[Lead] | None
) -> Iterator[tuple[Lead, Cause]]:
    """Each guess stops at the first condition that it leaves unmet, which is mostly one that needs no reference."""
    for guess in guesses:
        if leads is None or guess.lead in leads:
            with contextlib.suppress(*_UNSUITED):
                reference = _on_quickest_backend(guess.reference())
                measured = measured_conditions(reference, guess.got, tolerance)
                if all(measured) and all(own.shape == reference.outputs[n].shape for n, own in guess.got.items()):
                    left = float(max(one.violation for one in measured))
                    yield guess.lead, Cause(guess.lead[0], sentence(guess.text), left)


def _other_parameters(user: UserOutput) -> Iterator[_Guess]:
    entry = user.reference.call.entry
    ids = {Role.BOUNDARY: "boundary", Role.DAGGER: "dagger", Role.PARITY: "parity", Role.FORM: "schur-form"}
    for name, value in user.params.items():
        role, declared = entry.settings.get(name, (Role.OPTION, ()))
        if role in (Role.METHOD, Role.ACCURACY):
            continue
        others = {repr(own): own for own in (*declared, *_slips(value)) if not is_same(own, value)}
        for other in others.values():
            reference = functools.partial(user.reference_for, {**user.params, name: other})
            text = f"it is right for {name} = {to_json(other)}, and not for {to_json(value)}"
            yield _Guess((ids.get(role, "parameter"), name), text, reference, user.got)


def _fitted_parameters(user: UserOutput, tolerance: float, leads: Collection[Lead] | None) -> Iterator[_Guess]:
    """A violation grows as the distance from the right value does, so Newton's method finds that value."""

    def last_condition(name: str, value: float) -> Condition:
        reference = _on_quickest_backend(user.reference_for({**user.params, name: value}))
        return measured_conditions(reference, user.got, tolerance)[-1]

    def fitted(name: str, value: float) -> float | None:
        slope, before = 0.0, None
        for _ in range(_FIT_STEPS):
            if here := last_condition(name, value):
                return value
            step = _FIT_DIFFERENCE * (here.violation / slope if slope else abs(value) or 1.0)  # Not past the vertex.
            there = last_condition(name, float(value + step))
            has_stalled = before is not None and before.name == here.name and here.violation > before.violation / 2
            if has_stalled or there.name != here.name or not 0 < abs(there.violation - here.violation) < np.inf:
                break
            slope = (there.violation - here.violation) / step
            value, before = float(value - here.violation / slope), here
        return None

    for name, stated in user.params.items():
        is_accuracy = name == user.reference.call.entry.name_of(Role.ACCURACY)
        if isinstance(stated, float) and not is_accuracy and (leads is None or ("parameter", name) in leads):
            with contextlib.suppress(*_UNSUITED):
                if (value := fitted(name, stated)) is not None:
                    reference = functools.partial(user.reference_for, {**user.params, name: value})
                    text = f"it is right for {name} = {number(value, max(100 * tolerance, 1e-8))}, and not for {stated}"
                    yield _Guess(("parameter", name), text, reference, user.got)


def _slips(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value - 1, value + 1]
    if isinstance(value, float):
        return [-value, 0.0, 2 * value, value / 2]
    return []


def _other_links(user: UserOutput) -> Iterator[_Guess]:
    call = user.reference.call

    def reading(change: Callable[[Values], Values]) -> Reference:
        both = zip(call.inputs, call.input_kinds.values(), strict=True)
        inputs = tuple(np.ascontiguousarray(change(x)) if kind == LINKS else x for x, kind in both)
        return Reference(replace(call, inputs=inputs), user.reference.translation)

    def written(change: Callable[[Values], Values], kinds: Collection[ArrayKind]) -> Outputs:
        return {name: change(own) if user.reference.kind(name) in kinds else own for name, own in user.got.items()}

    slips: dict[Lead, tuple[str, Callable[[Values], Values]]] = {
        ("links-transposed", ""): ("transposed", lambda links: links.mT),
        ("links-conjugated", ""): ("conjugated", np.conj),
        ("links-conjugated", "adjoint"): ("transposed and conjugated, as U†", lambda links: links.conj().mT),
        ("direction-order", ""): ("with the directions in the order t, z, y, x", lambda links: links[::-1]),
    }
    for lead, (words, change) in slips.items() if call.entry.takes_links else ():
        yield _Guess(lead, f"the links were read {words}", functools.partial(reading, change), user.got)
        if LINKS not in map(user.reference.kind, user.got):
            continue
        got = written(change, [LINKS] if lead[0] == "direction-order" else [LINKS, GAUGE_TRANSFORMATION])
        if change is not np.conj:  # That is the guess of a conjugated output.
            yield _Guess(lead, f"the links were written {words}", lambda: user.reference, got)
        if lead[0] != "links-conjugated":  # To conjugate both changes nothing.
            yield _Guess(lead, f"the links were read and written {words}", functools.partial(reading, change), got)


def _conjugated(user: UserOutput) -> Iterator[_Guess]:
    if any(own.dtype.kind == "c" for own in user.got.values()):
        got = {name: own.conj() for name, own in user.got.items()}
        yield _Guess(("conjugated", ""), "the output is conjugated", lambda: user.reference, got)
