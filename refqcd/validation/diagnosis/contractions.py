"""The slips of contractions and sources: in the momentum phase, in the order of slices and in the gamma structures."""

import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from refqcd_backends import lattice_extents

from ...catalogue.roles import Role
from ...lattice.kinds import PROPAGATOR
from ...measurements.gammas import SIXTEEN
from ...measurements.plane_waves import ORIGIN, TIME, four_momentum
from .conventions import other_formulas
from .explanations import Explanation, verified
from .fields import Values, has_spin
from .findings import Lead
from .problem import Guess, Problem
from .wording import AXES, listed

_UNITS = {1: "", -1: "−1 times ", 1j: "i times ", -1j: "−i times "}
_MOST_NAMED = 4


def of_contraction(problem: Problem, leads: Collection[Lead] | None) -> list[Explanation]:
    """Try each slip, until one explains all without a further factor. A run may hold solves, so those come last."""
    entry, found = problem.call.entry, list[Explanation]()
    if not (entry.axes or entry.name_of(Role.MOMENTA) or problem.kind.has_two_spins) or not problem.finite.all():
        return found
    sources = (_origin, _slices, _outputs, _nothing, _momenta, _operands, _columns, _source_site, _one_gamma, _spins)
    guesses = itertools.chain.from_iterable(source(problem) for source in sources)
    has_gammas = leads is None or any(about == "gammas" for _, about in leads)
    for guess in itertools.chain(guesses, _channels(problem) if has_gammas else ()):
        if guess is None or leads is None or (guess.id, guess.about) in leads:
            own = [guess] if guess else []
            if (model := problem.model(own)) is not None and (explanation := verified(problem, own, model)):
                found.append(explanation)
                if explanation.changes == 1:
                    break
    return found


def _nothing(_: Problem) -> Iterator[None]:
    """Leave it to a factor alone, such as the volume."""
    yield None


def _axis(problem: Problem, counted: str) -> int | None:
    axes = problem.call.entry.axes.get(problem.user.reference.translation.source_of(problem.output), ())
    return axes.index(counted) - len(axes) if counted in axes else None


def _times(factors: Values, axis: int) -> functools.partial[Values]:
    return functools.partial(np.multiply, np.reshape(factors, (-1, *[1] * (-1 - axis))))


def _origin(problem: Problem) -> Iterator[Guess]:
    call, axis = problem.call, _axis(problem, "momentum")
    if axis is not None and (site := call.value(Role.SOURCE_SITE)):
        turns = np.array(list(map(four_momentum, call.value(Role.MOMENTA)))) @ np.divide(
            site, lattice_extents(call.inputs[0])
        )
        text = "the momentum phase is counted from the source's site in place of the lattice's origin, or the reverse"
        yield Guess(
            "term",
            f"{text}: it has a factor exp(ip·site)",
            about="origin",
            write=_times(np.exp(2j * np.pi * turns), axis),
        )


def _slices(problem: Problem) -> Iterator[Guess]:
    if (axis := _axis(problem, "slice")) is None:
        return
    count, start = problem.want.shape[axis], problem.call.value(Role.SOURCE_SITE, ORIGIN)[TIME]
    for first in range(1, count):
        text = f"the slices are counted from {'the source, at ' * (first == start)}{first}, and not from 0"
        yield Guess("site-order", text, about="slices", write=functools.partial(np.roll, shift=-first, axis=axis))
    text = "the slices before the source have the opposite sign, as if for crossing an antiperiodic boundary"
    yield Guess("boundary", text, about="slices", write=_times(np.where(np.arange(count) < start, -1, 1), axis))


def _momenta(problem: Problem) -> Iterator[Guess]:
    if (stated := problem.call.value(Role.MOMENTA)) is None:
        return
    momenta = np.array(stated)
    others = {"has the opposite sign": -momenta, "is left out": 0 * momenta}
    others["takes the momentum in the order z, y, x"] = momenta[..., [2, 1, 0, 3][: momenta.shape[-1]]]
    for axis, unit in zip(AXES, np.eye(momenta.shape[-1], dtype=int), strict=False):
        others[f"has the opposite sign along {axis}"] = momenta * (1 - 2 * unit)
        others[f"leaves out the direction {axis}"] = momenta * (1 - unit)
    for words, other in others.items():
        if not np.array_equal(other, momenta):
            native = problem.call.changes({Role.MOMENTA: other.tolist()})
            yield Guess("parameter", f"the momentum phase {words}", about="momenta", native=native)


def _operands(problem: Problem) -> Iterator[Guess]:
    if len(inputs := problem.inputs()) == 2:
        (first, a), (second, b) = inputs.items()
        exchanged = {first: lambda _: b, second: lambda _: a}
        yield Guess("term", f"the inputs {first} and {second} are exchanged", about="operands", reads=exchanged)
        for name in inputs:
            text = f"the input {name} is conjugated where it should not be, or the reverse"
            yield Guess("conjugated", text, about=name, reads={name: np.conj})


def _outputs(problem: Problem) -> Iterator[Guess]:
    for name, other in problem.user.reference.outputs.items():
        if name != problem.output and other.shape == problem.want.shape:
            text = f"the output holds the right values of {name}"
            yield Guess("term", text, about=f"output {name}", write=functools.partial(_in_place_of, other))


def _in_place_of(other: Values, _: Values) -> Values:
    return other


def _columns(problem: Problem) -> Iterator[Guess]:
    def read(columns: Values) -> Values:
        return columns.reshape(-1, 4, *columns.shape[1:]).swapaxes(0, 1).reshape(columns.shape)

    def written(columns: Values) -> Values:
        return columns.reshape(4, -1, *columns.shape[1:]).swapaxes(0, 1).reshape(columns.shape)

    text = "the columns of a propagator are counted with the spin running faster than the colour"
    if reads := dict.fromkeys(problem.inputs(lambda kind: kind == PROPAGATOR), read):
        yield Guess("site-order", text, about="columns", reads=reads)
    elif problem.kind == PROPAGATOR:
        yield Guess("site-order", text, about="columns", write=written)


def _spins(problem: Problem) -> Iterator[Guess]:
    """Another basis or hop sign changes many channels at once, and says more than a list of them."""
    parts = ("basis",) if problem.inputs(has_spin) else ("hop_sign",)
    yield from (guess for guess in other_formulas(problem) if guess.part and guess.part[0] in parts)


def _source_site(problem: Problem) -> Iterator[Guess]:
    if any(site := problem.call.value(Role.SOURCE_SITE, ORIGIN)):
        for words, other in {"is taken to be the origin": ORIGIN, "is read as t, z, y, x": site[::-1]}.items():
            native = problem.call.changes({Role.SOURCE_SITE: other})
            yield Guess("parameter", f"the source's site {words}", about="site", native=native)


def _one_gamma(problem: Problem) -> Iterator[Guess]:
    if isinstance(stated := problem.call.value(Role.GAMMAS), str):
        for other in SIXTEEN:
            native = problem.call.changes({Role.GAMMAS: other})
            yield Guess("parameter", f"the gamma structure is {other}, not {stated}", about="gamma", native=native)


def _channels(problem: Problem) -> Iterator[Guess]:
    """Compute every channel that there is, in one run, and look each wrong one up among them."""
    call, axis = problem.call, _axis(problem, "gamma")
    if axis is None:
        return
    role = Role.GAMMA_PAIRS if call.entry.name_of(Role.GAMMA_PAIRS) else Role.GAMMAS
    stated = call.value(role)
    every = [*stated, *(itertools.product(SIXTEEN, SIXTEEN) if role is Role.GAMMA_PAIRS else SIXTEEN)]
    if (table := problem.reruns.run([Guess("", "", native=call.changes({role: every}))]).get(problem.output)) is None:
        return
    table, got, wrong = (np.moveaxis(own, axis, 0) for own in (table, problem.got, problem.wrong))
    model, slips = table[: len(stated)].copy(), {}
    for k in np.flatnonzero(wrong.reshape(len(stated), -1).any(axis=1)):
        misfits = {unit: np.abs(got[k] - unit * table).reshape(len(every), -1).max(axis=1) for unit in _UNITS}
        # Symmetries make some channels equal. The one that was asked for is then the likeliest.
        good = 2 * np.min(list(misfits.values())) + 1e-14 * np.max(problem.scale)
        other, unit = next((j, u) for j in (k, *range(len(every))) for u in _UNITS if misfits[u][j] <= good)
        model[k], slips[stated[k]] = unit * table[other], (every[other], unit)
    yield Guess("term", _in_words(slips), about="gammas", write=lambda _: np.moveaxis(model, 0, axis))


def _in_words(slips: dict[Any, tuple[Any, complex]]) -> str:
    """Say what stands in each wrong channel. Those that are wrong in the same way share a clause."""
    alike: dict[str, list[str]] = {}
    for stated, (other, unit) in slips.items():
        if other == stated:
            words = "has the opposite sign" if unit == -1 else f"is {_UNITS[unit]}the right one"
        elif other == stated[::-1]:
            words = f"is {_UNITS[unit]}that with the sink's and the source's gamma exchanged"
        else:
            words = f"is {_UNITS[unit]}that for {_name(other)}"
        alike.setdefault(words, []).append(_name(stated))
    clauses = [f"for {listed(names)} the result {words}" for words, names in alike.items()]
    more = f"; {len(clauses) - _MOST_NAMED} more differ likewise" * (len(clauses) > _MOST_NAMED)
    return f"gamma structures are wrong: {'; '.join(clauses[:_MOST_NAMED])}{more}"


def _name(channel: str | Sequence[str]) -> str:
    return channel if isinstance(channel, str) else f"({', '.join(channel)})"
