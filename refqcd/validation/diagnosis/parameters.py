"""Other values of the parameters, under the names that the user's convention gives them."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...catalogue.entry import Call
from ...catalogue.roles import Role
from ...parameters import to_json
from .fields import Values, is_links
from .problem import UNUSUAL, Guess, Problem
from .wording import AXES, listed, number

_OWN_CAUSES = (Role.DAGGER, Role.PARITY, Role.FORM, Role.BOUNDARY)
"""The roles of the parameters for which there is a cause with a name of its own."""
_NUDGE = 1e-3


@dataclass(frozen=True, eq=False)
class Unknown:
    """Real numbers to fit. `guess` takes them, and the resolution to which its text should give them."""

    stated: Values
    guess: Callable[[Values, float], Guess]
    starts: tuple[Values, ...] = ()
    """Values that are worth a look before the fit begins."""


def _names(call: Call, *roles: Role) -> set[str]:
    return {name for name, setting in call.entry.settings.items() if setting.role in roles}


def unknowns(problem: Problem) -> list[Unknown]:
    """List the boundary and each continuous parameter."""
    found, moved = list(_boundary(problem)), set()
    for name, value in problem.user.params.items():
        effect = effect_of(problem, name)
        moved |= effect
        if effect - _names(problem.call, *_OWN_CAUSES):
            found.append(_parameter(name, _continuous_form(problem, name, as_in_manifest(value)), "params"))
    # What the user left at its default has no other name than refqcd's. A factor in front is a scale.
    factors = (Role.SCALE,) if problem.call.value(Role.ADDEND) else (Role.SCALE, Role.FACTOR)
    covered = moved | _names(problem.call, *factors, *_OWN_CAUSES)
    for name, parameter in problem.call.entry.parameters.items():
        value = problem.call.params[name]
        if parameter.kind.continuous and value is not None and name not in covered:
            found.append(_parameter(name, to_json(value), "native", parameter.kind.read))
    return found


def effect_of(problem: Problem, name: str) -> set[str]:
    """Name the parameters of the catalogue's kernel that follow from a continuous one of the user's."""
    stated = _continuous_form(problem, name, as_in_manifest(problem.user.params[name]))
    return set() if stated is None else _moved(problem, {name: _nudged(stated)})


def _moved(problem: Problem, changes: Mapping[str, Any]) -> set[str]:
    """Name the parameters of the catalogue's kernel that a change of the user's parameters changes."""
    reference = problem.reruns.translated(changes)
    if reference is None:
        return set()
    before = problem.call.params
    return {name for name, value in reference.call.params.items() if not np.array_equal(value, before.get(name, ()))}


def as_in_manifest(value: Any) -> Any:
    """Turn tuples, arrays and complex numbers into lists. A list of two floats already is a complex number."""
    return [as_in_manifest(entry) for entry in value] if isinstance(value, list) else to_json(value)


def _leaves(value: Any) -> list[Any]:
    return [leaf for entry in value for leaf in _leaves(entry)] if isinstance(value, list) else [value]


def _refilled(template: Any, leaves: Iterator[float]) -> Any:
    return [_refilled(entry, leaves) for entry in template] if isinstance(template, list) else float(next(leaves))


def _nudged(value: Any) -> Any:
    return _refilled(value, (leaf + _NUDGE for leaf in _leaves(value)))


def _continuous_form(problem: Problem, name: str, value: Any) -> Any:
    """Return the value as nested lists of all the real numbers that it may vary in, or None if it cannot."""
    if not all(type(leaf) in (int, float) for leaf in _leaves(value)):
        return None
    forms = [value] if isinstance(value, list) else [[value, 0.0], value]
    return next((form for form in forms if problem.reruns.translated({name: _nudged(form)})), None)


def _written(value: Any, resolution: float) -> str:
    if not isinstance(value, list):
        return number(value, resolution)
    if len(value) == 2 and not any(isinstance(entry, list) for entry in value):
        return number(complex(*value), resolution)
    return f"[{', '.join(_written(entry, resolution) for entry in value)}]"


def _parameter(name: str, template: Any, level: str, read: Callable[[Any], Any] = lambda value: value) -> Unknown:
    stated = np.array(_leaves(template), float)

    def guess(values: Values, resolution: float) -> Guess:
        value = _refilled(template, iter(values))
        text = f"the parameter {name} is {_written(value, resolution)}, not {_written(template, 1e-12)}"
        free = values.size if values.any() else 0
        if np.allclose(values, -stated, rtol=0, atol=resolution):
            text, free = text + ": it has the opposite sign", 0
        elif np.allclose(values, stated.astype(np.float32), rtol=0, atol=min(resolution, 1e-11)):
            text += ": it was rounded to single precision"
        # Several parameters may have the same effect. The roundest value is the likeliest.
        rarity = 1 + values.size / 100 + min(len(_written(value, resolution)), 20) / 1e4
        changes: dict[str, Any] = {level: {name: read(value)}}
        return Guess("parameter", text, **changes, rarity=rarity, is_fit=True, free=free, about=name)

    first = np.eye(stated.size)[0]
    multiples = [factor * stated for factor in (-1, 0, 0.25, 0.5, 2, 3.5, 8)]
    return Unknown(stated, guess, (*multiples, *((first, -first) if stated.size <= 2 else ())))


def _boundary(problem: Problem) -> Iterator[Unknown]:
    """A kernel that takes links and no boundary may still have been given links with phases in them."""
    own = problem.call.value(Role.BOUNDARY)
    if own is None and not problem.inputs(is_links):
        return
    stated = np.array((1, 1, 1, 1) if own is None else own, complex)

    def guess(values: Values, resolution: float) -> Guess:
        phases = np.ascontiguousarray(values).view(complex)
        clauses = [
            f"in {axis} is {_phase(phase, resolution)}, not {_phase(before, 1e-7)}"
            for axis, phase, before in zip(AXES, phases, stated, strict=True)
            if abs(phase - before) > resolution
        ]
        text = f"the boundary phase {listed(clauses or ['differs'])}"
        free = 0 if np.array_equal(phases**2, stated**2) else 2 * max(len(clauses), 1)
        fitted = Guess("boundary", text, rarity=0.5, is_fit=True, free=free)
        if own is None:
            return replace(fitted, read=lambda field: _with_phases(field, phases), among=is_links)
        return replace(fitted, native=problem.call.changes({Role.BOUNDARY: tuple(map(complex, phases))}))

    flips = [stated * signs for signs in 1 - 2 * np.eye(4)[::-1]]
    yield Unknown(stated.view(float), guess, tuple(start.view(float) for start in (*flips, stated.conj())))


def _phase(phase: complex, resolution: float) -> str:
    text = number(phase, max(resolution, 1e-7) if abs(phase.imag) > 1e-4 else resolution)
    if "i" in text and abs(abs(phase) - 1) <= resolution:
        return f"{text} = exp({number(np.angle(phase), max(resolution, 1e-7))}i)"
    return text + {"1": " (periodic)", "-1": " (antiperiodic)", "0": " (open)"}.get(text, "")


def _with_phases(field: Values, phases: Values) -> Values:
    links = field.copy()
    for mu, phase in enumerate(phases):
        np.moveaxis(links[mu], 3 - mu, 0)[-1] *= phase
    return links


def discrete_parameter_guesses(problem: Problem) -> Iterator[Guess]:
    """Try the neighbours of whole numbers, and the other choices of the kernel's own options."""
    call, seen, moved = problem.call, set(), set()
    for name, given in problem.user.params.items():
        value = as_in_manifest(given)
        is_whole = all(isinstance(leaf, int) for leaf in _leaves(value))
        if not is_whole or _continuous_form(problem, name, value) is not None:
            continue
        for other in _neighbours(value):
            reference, effect = problem.reruns.translated({name: other}), _moved(problem, {name: other})
            if (
                reference
                and effect - _names(problem.call, *_OWN_CAUSES)
                and (key := _unordered(reference.call)) not in seen
            ):
                seen.add(key)
                moved |= effect
                text = f"the parameter {name} is {other}, not {value}"
                yield Guess("parameter", text, params={name: other}, rarity=1, about=name)
    covered, counted = (
        moved | _names(call, Role.ADDEND, Role.METHOD, *_OWN_CAUSES),
        _names(call, Role.STEPS, Role.DIRECTIONS),
    )
    for name, parameter in call.entry.parameters.items():
        if name not in covered:
            value = call.params[name]
            for other in parameter.kind.choices or (_neighbours(value) if name in counted else ()):
                if other != value:
                    text = f"the parameter {name} is {other}, not {value}"
                    native = {name: tuple(other) if isinstance(other, list) else other}
                    yield Guess("parameter", text, native=native, rarity=UNUSUAL, about=name)


def _unordered(call: Call) -> str:
    directions = call.value(Role.DIRECTIONS)
    return repr(
        {**call.params, **call.changes({Role.DIRECTIONS: sorted(directions) if np.ndim(directions) else directions})}
    )


def _neighbours(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return sorted(
            {value + 1, value - 1, value + 2, value - 2, 2 * value, value // 2, -value, 0, 1, 2, 3, 4} - {value}
        )
    entries = list(value)
    if len(entries) > 4 or not all(isinstance(entry, int) for entry in entries):
        return []
    changed = [
        [*entries[:k], other, *entries[k + 1 :]] for k, entry in enumerate(entries) for other in _neighbours(entry)
    ]
    subsets = [list(subset) for size in (3, 4) for subset in itertools.combinations(range(4), size)]
    return [
        *subsets,
        entries[::-1],
        entries[1:] + entries[:1],
        entries[-1:] + entries[:-1],
        [0] * len(entries),
        *changed,
    ]
