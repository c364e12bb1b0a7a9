"""Other values of one part of the convention: those that the part declares, or that a named convention has."""

import contextlib
import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from refqcd_backends import RefqcdError

from ...conventions.allocation import Allocation
from ...conventions.arrangement import Arrangement
from ...conventions.formulas import Frame
from ...conventions.layout import Layout
from ...conventions.named import SELECTABLE
from ...conventions.normalisation import USUAL_FACTORS
from ...conventions.parts import Parts
from ...lattice.kinds import ArrayKind
from .fields import Change, Values
from .problem import COMMON, EVERYDAY, RARE, Guess, Problem
from .wording import AXES

_RELEASED = {
    "basis": ("gamma-basis", "the spinors are in the {} basis"),
    "hop_sign": ("hop-sign", "γ has the opposite sign in the hops: 1 + γ and 1 − γ are exchanged"),
}
_FACTORS = ("force_factor", "momentum_factor")
_LIKELIEST = (*_RELEASED, "force_factor")


def _other_values(own: Parts, named: Sequence[Parts]) -> Iterator[tuple[str, Any, float]]:
    """Give each part its other values. For an order, the rare ones come from permuting letters or moving a word."""
    for part in dataclasses.fields(own):
        value = getattr(own, part.name)
        usual, rare = [*part.metadata["kind"].choices, *(getattr(other, part.name) for other in named)], []
        if part.name in _FACTORS:
            usual += USUAL_FACTORS
        elif isinstance(value, str) and sorted(value) == sorted(AXES):
            usual, rare = [*usual, value[::-1]], list(map("".join, itertools.permutations(value)))
        elif isinstance(value, str) and len(words := value.split()) > 2:
            usual.append(" ".join([*words[:-2], words[-1], words[-2]]))
            for word, place in itertools.product([*words, "rhs", "reim"], range(len(words) + 1)):
                rest = [other for other in words if other != word]
                rare.append(" ".join([*rest[:place], word, *rest[place:]]))
        for other in dict.fromkeys(other for other in (*usual, *rare) if other != value):
            yield part.name, other, COMMON if other in usual else RARE


def other_formulas(problem: Problem) -> Iterator[Guess]:
    """Restate the kernel with each other value of the formulas that changes it."""
    if (statement := problem.user.statement) is None:
        return
    old, formulas = statement.kernel, statement.convention.formulas
    for part, value, _ in _other_values(formulas, [one.formulas for one in SELECTABLE.values()]):
        try:
            new = statement.kernel_with({part: value})
        except RefqcdError:  # It takes other parameters then, or it is a code's own kernel.
            continue
        if new.computes_same_as(old) and repr(new.frame.spin) == repr(old.frame.spin):
            continue
        ours, theirs = old.translation.factors, new.translation.factors
        reads: dict[str, Change] = {
            name: functools.partial(_reframed, old.frame, new.frame, kind, ours.get(name, 1) / theirs.get(name, 1))
            for name, kind in problem.call.input_kinds.items()
        }
        cause, text = _RELEASED.get(part, ("convention", f"the part {part} is {{}}, not {getattr(formulas, part)}"))
        yield Guess(
            *(cause, text.format(value), EVERYDAY if part in _LIKELIEST else COMMON / 2, f"{part}={value}"),
            native={name: own for name, own in new.params.items() if not np.array_equal(own, old.params[name])},
            reads=reads,
            write=functools.partial(_reframed, new.frame, old.frame, problem.kind, 1),
            translation=None if problem.call.entry.inverts else new.translation,
            part=(part, value),
        )


def _reframed(old: Frame, new: Frame, kind: ArrayKind, factor: Any, field: Values) -> Values:
    return np.asarray(factor * new.to_native(old.from_native(field, kind), kind))


def other_layouts(problem: Problem, rarity: float) -> Iterator[tuple[Guess, Change | None]]:
    """Guess at the layout of all fields, and of one. A guess at the output alone comes with what undoes it."""
    statement = problem.user.statement
    frame = statement.kernel.frame if statement else Frame()
    if rarity == RARE and problem.is_field and statement and statement.inputs.has_native_axes:
        text, order = "the axes of the lattice are taken to be [x, y, z, t]", ("site_order", AXES)
        yield Guess("site-order", text, RARE, "axes=xyzt", read=_turned, write=_turned, eager=True, part=order), None
    for part, value, moves in _rearrangements(_arrangements(problem), rarity):
        reads: dict[str, Change] = {name: functools.partial(_moved, frame, *both) for name, both in moves.items()}
        undo = reads.pop("", None)
        write = functools.partial(_moved, frame, *moves[""][::-1]) if undo else None
        cause, state = _described(*list(moves.values())[-1])
        state, about = state or f"stored with {part}={value}", f"{part}={value}"
        if write:
            yield Guess(cause, f"the output is {state}", rarity, about, write=write, part=(part, value)), undo
        if reads:
            text = f"{'all fields are' if len(moves) > 1 else f'the input {next(iter(moves))} is'} taken to be {state}"
            yield Guess(cause, text, rarity, f"{about} all", reads=reads, write=write, part=(part, value)), None
        for name in reads if rarity < RARE and len(moves) > 1 else ():
            text = f"the input {name} is taken to be {_described(*moves[name])[1] or state}"
            yield Guess(cause, text, RARE, f"{about} {name}", reads={name: reads[name]}), None


@functools.lru_cache(maxsize=16)
def _rearrangements(
    stored: tuple[tuple[str, Arrangement], ...], rarity: float
) -> list[tuple[str, Any, dict[str, tuple[Arrangement, Arrangement]]]]:
    """List each value that moves some fields' numbers in a new way, with those fields' two arrangements."""
    found, stated = [], tuple(_signature(own) for _, own in stored)
    seen, named = {stated}, [one.layout for one in SELECTABLE.values()]
    for part, value, own_rarity in _other_values(stored[-1][1].layout, named) if stored else ():
        if own_rarity != rarity:
            continue
        with contextlib.suppress(RefqcdError):
            layouts = {layout: layout.overridden({part: value}) for layout in {own.layout for _, own in stored}}
            others = [dataclasses.replace(own, layout=layouts[own.layout]) for _, own in stored]
            new = tuple(map(_signature, others))
            if new not in seen and [size for size, *_ in new] == [size for size, *_ in stated]:
                seen.add(new)
                each = zip(stored, others, stated, new, strict=True)
                found.append((part, value, {name: (own, other) for (name, own), other, a, b in each if a != b}))
    return found


def _turned(field: Values) -> Values:
    return field.swapaxes(-3, -6).swapaxes(-4, -5)


def _arrangements(problem: Problem) -> tuple[tuple[str, Arrangement], ...]:
    """Say how each input is stored, and last the output, whose name here is empty."""
    statement, stored, parity, five = problem.user.statement, {}, None, False
    with contextlib.suppress(RefqcdError):
        if statement:
            kernel, five = statement.kernel, statement.kernel.five_dimensional
            parities = dict(zip(problem.inputs(), kernel.chosen(kernel.input_parities), strict=False))
            for name, x in problem.inputs().items():
                stored[name] = Arrangement(
                    statement.inputs, problem.call.input_kinds[name], x.shape, parities[name], five
                )
            parity = kernel.parity if problem.kind.is_fermion else None
        if problem.is_field:
            layout, shape = (
                statement.convention.layout if statement else Layout(),
                problem.reruns.want[problem.output].shape,
            )
            stored[""] = Arrangement(layout, problem.kind, shape, parity, five, problem.is_real)
    return tuple(stored.items())


def _signature(own: Arrangement) -> tuple[Any, ...]:
    """Return how many numbers a field has, and all that decides where they lie."""
    layout, axes = own.layout, own.axes
    sites = layout.site_order, own.is_half or layout.even_odd, layout.rank_count > 1 and layout.rank_order
    return math.prod(axes.values()), tuple(axes), sites, own.kind.is_on_links and layout.directions, own.packing


def _moved(frame: Frame, written: Arrangement, read: Arrangement, field: Values) -> Values:
    own = np.ascontiguousarray(frame.from_native(field.reshape(written.shape), written.kind))
    return frame.to_native(Allocation(read).read(Allocation(written).write(own)), written.kind).reshape(field.shape)


def _described(stated: Arrangement, other: Arrangement) -> tuple[str, str]:
    """Return the id of the cause, and the state that a field is in."""
    axes, layout = [axis for axis in other.axes if (axis, list(other.axes)[-1]) != ("reim", "reim")], other.layout
    if stated.packing != other.packing:
        return "convention", ""
    if layout.directions != stated.layout.directions:
        return "direction-order", f"in the order {', '.join(layout.directions)} of directions"
    if [{"row": "col", "col": "row"}.get(axis, axis) for axis in stated.axes] == list(other.axes) != list(stated.axes):
        return "links-transposed" if other.kind.is_on_links else "site-order", "transposed"
    ranks = f", with the ranks in the order {layout.rank_order}" * (layout.rank_order != stated.layout.rank_order)
    return (
        "site-order",
        f"in the order [{', '.join(axes)}]{', odd sites first' * (layout.even_odd == 'odd-first')}{ranks}",
    )
