"""The guesses that have no free numbers, chosen by a kernel's inputs and the names of its parameters."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ...algebra.gamma import GAMMA, GAMMA5
from .bases import named_bases, spin_change
from .fields import Values, has_slices, has_spin, is_field, is_links, is_matter
from .fifth import fifth_dimension_guesses
from .orders import USUAL_ORDERS
from .parameters import discrete_parameter_guesses
from .problem import FAR_FETCHED, UNUSUAL, Guess, Problem
from .rounding import rounded_inputs
from .wording import AXES

_FORMS = {
    "schur": "the asymmetric form S = A − K A⁻¹ K",
    "schur_left": "the symmetric form A⁻¹ S",
    "schur_right": "the symmetric form S A⁻¹",
    "diagonal": "the diagonal block A",
    "diagonal_inverse": "the inverse block A⁻¹",
    "off_diagonal": "the off-diagonal block K",
}


def guesses(problem: Problem) -> list[Guess]:
    """List all that apply, the likeliest first."""
    sources = [_dagger, _spin, _links, _parity, _form, _layout]
    sources += [fifth_dimension_guesses, discrete_parameter_guesses, rounded_inputs]
    return sorted((guess for source in sources for guess in source(problem)), key=lambda guess: guess.rarity)


def _only(chosen: Callable[[Values], bool], change: Callable[[Values], Values]) -> Callable[[Values], Values]:
    return lambda field: change(field) if chosen(field) else field


def _dagger(problem: Problem) -> Iterator[Guess]:
    params = problem.call.params
    if "dagger" not in params:
        return
    texts = ["the adjoint was applied, although it was not asked for", "the adjoint was asked for, and not applied"]
    if params.get("normal"):
        texts = ["it is M M†, where M† M was asked for", "it is M† M, where M M† was asked for"]
    yield Guess("dagger", texts[params["dagger"]], native={"dagger": not params["dagger"]})


def _spin(problem: Problem) -> Iterator[Guess]:
    inputs = problem.call.inputs
    if not any(map(has_spin, inputs)):
        return
    if any(map(is_links, inputs)):
        flip = spin_change(GAMMA5)
        yield Guess("hop-sign", "γ has the opposite sign in the hops: 1 + γ stands for 1 − γ", read=flip, write=flip)
        for axis, gamma in zip(AXES, GAMMA, strict=True):
            flip = spin_change(1j * GAMMA5 @ gamma)
            yield Guess("gamma-basis", f"γ{axis} has the opposite sign", read=flip, write=flip, rarity=UNUSUAL)
    for name, matrix, rarity in named_bases():
        yield Guess("gamma-basis", f"the input is taken to be {name}", read=spin_change(matrix), rarity=rarity)


def _links(problem: Problem) -> Iterator[Guess]:
    if not any(map(is_links, problem.call.inputs)):
        return
    yield Guess("links-transposed", "the links were read transposed", read=_only(is_links, np.matrix_transpose))
    yield Guess("links-conjugated", "the links were read complex conjugated", read=_only(is_links, np.conj))
    for order in list(itertools.permutations(range(4)))[1:]:
        text = f"the links of the directions {', '.join(AXES[mu] for mu in order)} were used for x, y, z, t"
        rarity = 0 if order in ((1, 2, 3, 0), (3, 0, 1, 2), (3, 2, 1, 0)) else UNUSUAL
        yield Guess("direction-order", text, read=_only(is_links, _directions(order)), rarity=rarity)


def _directions(order: tuple[int, ...]) -> Callable[[Values], Values]:
    return lambda links: links[list(order)]


def _exchange_halves(field: Values) -> Values:
    """Exchange x with x xor 1, which is what exchanging the two halves of an even-odd field does."""
    return field[..., np.arange(field.shape[-3]) ^ 1, :, :] if is_field(field) and field.shape[-3] % 2 == 0 else field


def _parity(problem: Problem) -> Iterator[Guess]:
    parity, inputs = problem.call.params.get("parity"), problem.call.inputs
    if not inputs:
        return
    matter = _only(is_matter, _exchange_halves) if any(map(is_matter, inputs)) else _exchange_halves
    if parity in (0, 1):
        asked, other = ("even", "odd") if parity == 0 else ("odd", "even")
        flipped = {"parity": 1 - parity}
        yield Guess("parity", f"the result is that for the {other} sites, not the {asked} ones", native=flipped)
        text = f"the half-volume fields were indexed as if the {asked} sites were the {other} ones"
        yield Guess("parity", text, native=flipped, read=matter, write=_exchange_halves)
    yield Guess("parity", "the even and the odd half of the input are exchanged", read=matter, rarity=1)
    if any(map(is_links, inputs)) and any(map(is_matter, inputs)):
        links = _only(is_links, _exchange_halves)
        yield Guess("parity", "the even and the odd half of the links are exchanged", read=links, rarity=1)
        yield Guess("parity", "even and odd are exchanged in all inputs", read=_exchange_halves, rarity=FAR_FETCHED)


def _form(problem: Problem) -> Iterator[Guess]:
    form = problem.call.params.get("form")
    if form not in _FORMS:
        return
    for other in problem.call.entry.parameters["form"].kind.choices:
        if other != form and other in _FORMS:
            rarity = 0 if other.startswith("schur") else FAR_FETCHED
            yield Guess(
                "schur-form", f"it is {_FORMS[other]}, not {_FORMS[form]}", native={"form": other}, rarity=rarity
            )


def _layout(problem: Problem) -> Iterator[Guess]:
    inputs = problem.call.inputs
    if any(map(has_slices, inputs)):
        reverse = _only(has_slices, lambda field: np.flip(field, -7))
        yield Guess("s-reversed", "the input is read with s reversed", read=reverse)
        if problem.call.params.get("parity") in (0, 1):  # Reversing an even Ls changes a five-dimensional parity.
            flipped = {"parity": 1 - problem.call.params["parity"]}
            text = "the input is read with s reversed, which also changes its five-dimensional parity"
            if _counts_s_towards_parity(problem.want):
                yield Guess("s-reversed", text, native=flipped, read=reverse)
    if any(map(is_matter, inputs)):
        yield Guess("conjugated", "the input is conjugated", read=_only(is_matter, np.conj), rarity=FAR_FETCHED)
    groups = {"the links are": is_links, "the input is": is_matter, "all inputs are": is_field}
    present = {name: [x for x in inputs if chosen(x)] for name, chosen in groups.items()}
    for name, chosen in groups.items():
        if not present[name] or (chosen is is_field and not all(present.values())):
            continue
        for order in USUAL_ORDERS if chosen is is_matter else [o for o in USUAL_ORDERS if o.axes.endswith(("ij", "s"))]:
            text = f"{name} taken to be {order.describe(present[name][-1])}"
            yield Guess("site-order", text, read=_only(chosen, order.read), rarity=FAR_FETCHED)


def _counts_s_towards_parity(want: Values) -> bool:
    return (
        has_slices(want)
        and want.shape[-7] > 1
        and not (want[..., 0, :, :, :, :, :, :] * want[..., 1, :, :, :, :, :, :]).any()
    )
