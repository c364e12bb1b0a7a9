"""Other values of the parameters, under the names that the user's convention gives them."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...catalogue.roles import Role
from ...parameters import to_json
from .fields import Values, is_links
from .problem import COMMON, EVERYDAY, RARE, Guess, Problem
from .wording import AXES, listed, number

_OWN_CAUSES = (Role.DAGGER, Role.PARITY, Role.FORM, Role.BOUNDARY, Role.ADDEND, Role.METHOD)
"""The roles of the parameters that have a cause with a name of its own, or none."""


@dataclass(frozen=True, eq=False)
class Unknown:
    """Real numbers to fit. `guess` takes them, and the resolution to which its text should give them."""

    id: str
    about: str
    rarity: float
    stated: Values
    guess: Callable[[Values, float], Guess]


def other_parameters(problem: Problem) -> Iterator[Guess | Unknown]:
    """Fit continuous parameters. Try the neighbours of whole numbers, and the other choices of options."""
    call, settings = problem.call, problem.call.entry.settings
    yield from _boundary(problem)
    covered = {name for name in settings if settings[name].role in _OWN_CAUSES}
    for name, given in problem.user.params.items():
        value = _as_lists(given)
        numeric = all(type(leaf) in (int, float) for leaf in _leaves(value))
        for form in ([value] if isinstance(value, list) else [[value, 0.0], value]) if numeric else ():
            if effect := _moved(problem, {name: _refilled(form, (leaf + 1e-3 for leaf in _leaves(form)))}):
                yield from _continuous(problem, name, form, "params") if effect - covered else ()
                covered |= effect
                break
        else:
            effects = {str(other): (other, _moved(problem, {name: other})) for other in _neighbours(value)}
            yield from (_choice(name, new, value, "params") for new, moved in effects.values() if moved - covered)
            covered = covered.union(*(moved for _, moved in effects.values()))
    # What the user left at its default has no other name than refqcd's. A factor in front is a scale.
    factors = (Role.SCALE,) if call.value(Role.ADDEND) else (Role.SCALE, Role.FACTOR)
    for name, (kind, _) in call.entry.parameters.items():
        if name in covered or settings[name].role in factors:
            continue
        value = call.params[name]
        if value is None and name in call.entry.defaults_to and call.value(Role.TIME_BOUNDARY):
            value = call.params[call.entry.defaults_to[name]]  # A code may get the second boundary alone wrong.
        if kind.continuous and value is not None:
            yield from _continuous(problem, name, to_json(value), "native", kind.read)
        yield from (_choice(name, other, value, "native") for other in kind.choices if other != value)


def _moved(problem: Problem, changes: Mapping[str, Any]) -> set[str]:
    """Name the parameters of the catalogue's kernel that a change of the user's parameters changes."""
    reference, before = problem.reruns.translated(changes), problem.call.params
    after = reference.call.params if reference else {}
    return {name for name, value in after.items() if not np.array_equal(value, before.get(name, ()))}


def _as_lists(value: Any) -> Any:
    """Turn tuples, arrays and complex numbers into lists. A list of two floats already is a complex number."""
    return [_as_lists(entry) for entry in value] if isinstance(value, list) else to_json(value)


def _leaves(value: Any) -> list[Any]:
    return [leaf for entry in value for leaf in _leaves(entry)] if isinstance(value, list) else [value]


def _refilled(template: Any, leaves: Iterator[float]) -> Any:
    return [_refilled(entry, leaves) for entry in template] if isinstance(template, list) else float(next(leaves))


def _written(value: Any, resolution: float) -> str:
    if isinstance(value, list) and (len(value) != 2 or any(isinstance(entry, list) for entry in value)):
        return f"[{', '.join(_written(entry, resolution) for entry in value)}]"
    return number(complex(*value) if isinstance(value, list) else value, resolution)


def _continuous(
    problem: Problem, name: str, template: Any, level: str, read: Callable[[Any], Any] = lambda value: value
) -> Iterator[Guess | Unknown]:
    stated, paths = np.array(_leaves(template), float), problem.call.entry.paths

    def guess(values: Values, resolution: float) -> Guess:
        value = _refilled(template, iter(values))
        text = f"the parameter {name} is {_written(value, resolution)}, not {_written(template, 1e-12)}"
        free = values.size if values.any() else 0
        if np.allclose(values, -stated, rtol=0, atol=resolution):
            text, free = text + ": it has the opposite sign", 0
        elif np.allclose(values, stated.astype(np.float32), rtol=0, atol=min(resolution, 1e-11)):
            text += ": it was rounded to single precision"
        elif paths and paths.projection and name == paths.size:
            text += "; a wrong weight of the link or of its paths is the same, since the projection removes a factor"
        entries = zip(value, template, strict=True) if free > 2 else ()
        changes = sum(np.abs(np.subtract(_leaves(new), _leaves(old))).max() > resolution for new, old in entries)
        fields: dict[str, Any] = {level: {name: read(value)}, "changes": max(1, int(changes))}
        # Several parameters may have the same effect. The roundest value is the likeliest.
        return Guess(
            "parameter", text, min(len(_written(value, resolution)), 99) / 1e3 + 0.3, name, free=free, **fields
        )

    # A fit may not reach the other sign, and a few numbers are no evidence for a fitted value.
    yield from (guess(factor * stated, 1e-12) for factor in (-1, 0)[: 2 - problem.is_field] if stated.any())
    yield Unknown("parameter", name, 0.5 if stated.size <= 2 else COMMON + 0.5, stated, guess)


def _choice(name: str, other: Any, value: Any, level: str) -> Guess:
    changes: dict[str, Any] = {level: {name: other}}
    rarity = RARE if isinstance(other, list) and len(other) == len(value) else 0.4 if isinstance(other, str) else COMMON
    return Guess("parameter", f"the parameter {name} is {other}, not {value}", rarity, name, **changes)


def _neighbours(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return sorted({value + 1, value - 1, 2 * value, value // 2, -value, 0, 1, 2, 3, 4} - {value})
    if not isinstance(value, list) or len(value) > 4 or not all(isinstance(entry, int) for entry in value):
        return []
    changed = [[*value[:k], other, *value[k + 1 :]] for k, entry in enumerate(value) for other in _neighbours(entry)]
    return [*(list(subset) for size in (3, 4) for subset in itertools.combinations(range(4), size)), *changed]


def _boundary(problem: Problem) -> Iterator[Guess | Unknown]:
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
        free = 0 if np.array_equal(phases, phases.real.round()) else 2 * max(len(clauses), 1)
        fitted = Guess("boundary", f"the boundary phase {listed(clauses or ['differs'])}", EVERYDAY + 0.2, free=free)
        if own is None:
            return replace(fitted, read=lambda field: _with_phases(field, phases), among=is_links)
        return replace(fitted, native=problem.call.changes({Role.BOUNDARY: tuple(map(complex, phases))}))

    usual = dict.fromkeys([(1, 1, 1, 1), (1, 1, 1, -1), tuple(stated.conj())])
    yield from (guess(np.array(phases, complex).view(float), 1e-12) for phases in usual if phases != tuple(stated))
    yield Unknown("boundary", "", COMMON + 0.5 * (problem.wrong.mean() > 0.9), stated.view(float), guess)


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
