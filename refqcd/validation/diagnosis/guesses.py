"""The guesses that have no free numbers, chosen by the kinds of a kernel's inputs and the roles of its parameters."""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ...algebra.gamma import GAMMA, GAMMA5
from ...catalogue.even_odd_forms import FORMS, FULL
from ...catalogue.roles import Role
from .bases import in_other_spins, named_bases, spin_change
from .fields import Values, any_field, has_slices, has_spin, is_links, is_matter
from .fifth import fifth_dimension_guesses
from .orders import USUAL_ORDERS
from .parameters import discrete_parameter_guesses
from .problem import FAR_FETCHED, UNUSUAL, Guess, Problem
from .rounding import rounded_inputs
from .wording import AXES


def guesses(problem: Problem) -> list[Guess]:
    """List all that apply, the likeliest first."""
    sources = [_dagger, _spin, _links, _parity, _form, _layout]
    sources += [fifth_dimension_guesses, discrete_parameter_guesses, rounded_inputs]
    return sorted((guess for source in sources for guess in source(problem)), key=lambda guess: guess.rarity)


def _dagger(problem: Problem) -> Iterator[Guess]:
    call, dagger = problem.call, problem.call.value(Role.DAGGER)
    if dagger is None:
        return
    texts = ["the adjoint was applied, although it was not asked for", "the adjoint was asked for, and not applied"]
    if call.value(Role.NORMAL):
        texts = ["it is M M†, where M† M was asked for", "it is M† M, where M M† was asked for"]
    yield Guess("dagger", texts[dagger], native=call.changes({Role.DAGGER: not dagger}))


def _spin(problem: Problem) -> Iterator[Guess]:
    if not problem.inputs(has_spin):
        return
    if problem.inputs(is_links):
        yield in_other_spins(problem, "hop-sign", "γ has the opposite sign in the hops: 1 + γ stands for 1 − γ", GAMMA5)
        for axis, gamma in zip(AXES, GAMMA, strict=True):
            yield in_other_spins(problem, "gamma-basis", f"γ{axis} has the opposite sign", 1j * GAMMA5 @ gamma, UNUSUAL)
    for name, matrix, rarity in named_bases():
        text = f"the input is taken to be {name}"
        yield Guess("gamma-basis", text, read=spin_change(matrix), among=has_spin, rarity=rarity)


def _links(problem: Problem) -> Iterator[Guess]:
    if not problem.inputs(is_links):
        return
    yield Guess("links-transposed", "the links were read transposed", read=np.matrix_transpose, among=is_links)
    yield Guess("links-conjugated", "the links were read complex conjugated", read=np.conj, among=is_links)
    for order in list(itertools.permutations(range(4)))[1:]:
        text = f"the links of the directions {', '.join(AXES[mu] for mu in order)} were used for x, y, z, t"
        rarity = 0 if order in ((1, 2, 3, 0), (3, 0, 1, 2), (3, 2, 1, 0)) else UNUSUAL
        yield Guess("direction-order", text, read=_directions(order), among=is_links, rarity=rarity)


def _directions(order: tuple[int, ...]) -> Callable[[Values], Values]:
    return lambda links: links[list(order)]


def _exchange_halves(field: Values) -> Values:
    """Exchange x with x xor 1, which is what exchanging the two halves of an even-odd field does."""
    return field[..., np.arange(field.shape[-3]) ^ 1, :, :] if field.shape[-3] % 2 == 0 else field


def _parity(problem: Problem) -> Iterator[Guess]:
    parity = problem.call.value(Role.PARITY)
    if not problem.call.inputs:
        return
    matter = is_matter if problem.inputs(is_matter) else any_field
    exchanged = functools.partial(Guess, "parity", read=_exchange_halves)
    if parity is not None:
        asked, other = ("even", "odd") if parity == 0 else ("odd", "even")
        flipped = problem.call.changes({Role.PARITY: 1 - parity})
        yield Guess("parity", f"the result is that for the {other} sites, not the {asked} ones", native=flipped)
        text = f"the half-volume fields were indexed as if the {asked} sites were the {other} ones"
        yield exchanged(text, native=flipped, among=matter, write=_exchange_halves)
    yield exchanged("the even and the odd half of the input are exchanged", among=matter, rarity=1)
    if problem.inputs(is_links) and problem.inputs(is_matter):
        yield exchanged("the even and the odd half of the links are exchanged", among=is_links, rarity=1)
        yield exchanged("even and odd are exchanged in all inputs", rarity=FAR_FETCHED)


def _form(problem: Problem) -> Iterator[Guess]:
    name = problem.call.value(Role.FORM, FULL)
    for other, form in FORMS.items() if name != FULL else ():
        if other not in (name, FULL):
            text = f"it is {form.noun} {form.formula}, not {FORMS[name].noun} {FORMS[name].formula}"
            native = problem.call.changes({Role.FORM: other})
            yield Guess("schur-form", text, native=native, rarity=0 if form.schur else FAR_FETCHED)


def _layout(problem: Problem) -> Iterator[Guess]:
    call, kinds = problem.call, problem.call.input_kinds.values()
    if problem.inputs(has_slices):
        reversed_s = functools.partial(Guess, "s-reversed", read=functools.partial(np.flip, axis=-7), among=has_slices)
        yield reversed_s("the input is read with s reversed")
        parity = call.value(Role.PARITY)
        if parity is not None and call.value(Role.PARITY_COUNTS_S, call.entry.parity_counts_s):
            text = "the input is read with s reversed, which also changes its five-dimensional parity"
            yield reversed_s(text, native=call.changes({Role.PARITY: 1 - parity}))
    if problem.inputs(is_matter):
        yield Guess("conjugated", "the input is conjugated", read=np.conj, among=is_matter, rarity=FAR_FETCHED)
    groups = {"the links are": is_links, "the input is": is_matter, "all inputs are": any_field}
    present = {name: list(filter(group, kinds)) for name, group in groups.items()}
    for name, group in groups.items():
        if not present[name] or (group is any_field and not all(present.values())):
            continue
        for order in USUAL_ORDERS if group is is_matter else [o for o in USUAL_ORDERS if o.axes.endswith(("ij", "s"))]:
            text = f"{name} taken to be {order.describe(present[name][-1])}"
            yield Guess("site-order", text, read=order.read, among=group, rarity=FAR_FETCHED)
