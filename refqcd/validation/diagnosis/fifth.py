"""Faults along the fifth dimension: domain-wall operators rebuilt from slightly wrong blocks."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import Array

from ...catalogue import Entry
from ...catalogue.actions import ACTIONS, apply_form, apply_on_parity
from ...catalogue.even_odd_forms import DIAGONAL_INVERSE
from ...catalogue.roles import Role
from ...dirac.even_odd import DiracOperator
from ...dirac.fifth_dimension import FifthDimension, SliceMatrix, per_slice
from ...operators.operator import IDENTITY, Operator, Scale
from ...parameters import parameters_of
from .fields import Values, has_slices
from .parameters import as_in_manifest, effect_of
from .problem import FAR_FETCHED, Guess, Problem
from .wording import listed

_SLIPS = {
    "chirality": "P₊ and P₋ are exchanged",
    "slice": "the coefficient of the hop in s is taken at the wrong end of the hop",
    "conjugate": "the coefficients are conjugated",
    "order": "the four-dimensional hop and the factor b + cL are in the wrong order",
}
_UNDER_DAGGER = {
    "slice": "the adjoint of the hop in s takes its coefficient at the output slice, not at the neighbouring one",
    "conjugate": "the adjoint does not conjugate the coefficients",
}
_WHEREVER_THE_FACTOR_ACTS = ("numerator", "diagonal", "diagonal_inverse")
_PLACES = {
    ("hop", "numerator", "diagonal", "diagonal_inverse"): "",
    _WHEREVER_THE_FACTOR_ACTS: " in the factor b + cL",
    ("numerator",): " in the factor b + cL of the off-diagonal block",
    ("diagonal", "diagonal_inverse"): " in the diagonal block",
    ("diagonal_inverse",): " in the inverse of the diagonal block",
}
_SHUFFLES: dict[str, Callable[[Values], Values]] = {
    "conjugated": np.conj,
    "taken at the slice s + 1": lambda values: np.roll(values, -1),
    "taken at the slice s − 1": lambda values: np.roll(values, 1),
    "taken at the slice Ls − 1 − s": np.flip,
    "taken at the slice 0 throughout": lambda values: np.full_like(values, values[0]),
}


class _Fault(NamedTuple):
    slips: tuple[str, ...]
    blocks: tuple[str, ...]


def fifth_dimension_guesses(problem: Problem) -> Iterator[Guess]:
    """List the faults that change this kernel."""
    five = [*problem.inputs(has_slices).values(), *[problem.want] * problem.kind.has_slices]
    if not five:
        return
    yield from _faulty_blocks(problem)
    # The user's name for the boundary is the one that changes the kernel's.
    boundary = problem.call.entry.name_of(Role.BOUNDARY)
    stated = {name: value for name, value in problem.user.params.items() if boundary not in effect_of(problem, name)}
    yield from _shuffled(stated, "params", five[0].shape[-7])
    native = {name: value for name, value in problem.call.params.items() if name != boundary}
    yield from _shuffled(native, "native", five[0].shape[-7])


def _shuffled(params: Mapping[str, Any], level: str, ls: int) -> Iterator[Guess]:
    """Misplace the coefficients that have one value for each slice, all together and each alone."""
    lists = {}
    for name, value in params.items():
        entries = as_in_manifest(value)
        is_per_slice = isinstance(entries, list) and len(entries) == ls
        if is_per_slice and all(isinstance(entry, float | list) for entry in entries):
            lists[name] = np.array([complex(*e) if isinstance(e, list) else complex(e) for e in entries])
    groups = dict.fromkeys([tuple(lists), *((name,) for name in lists)] if lists else [])
    for names, (how, shuffle) in itertools.product(groups, _SHUFFLES.items()):
        changes: dict[str, Any] = {level: {name: tuple(map(complex, shuffle(lists[name]))) for name in names}}
        text = f"the coefficient{'s' * (len(names) > 1)} {listed(names)} {'are' if len(names) > 1 else 'is'} {how}"
        yield Guess("fifth-dimension", text, **changes, rarity=1 if names == tuple(lists) else 1.01)


def _faulty_blocks(problem: Problem) -> Iterator[Guess]:
    call, entry = problem.call, problem.call.entry
    is_block = entry.name_of(Role.BLOCK) is not None
    if entry.name_of(Role.WALL_HEIGHT) is None or not (is_block or entry.name in ACTIONS):
        return
    coefficients = [np.asarray(call.value(role, 1.0)) for role in (Role.MOBIUS_B, Role.MOBIUS_C, Role.SCALE)]
    possible = {
        "chirality": True,
        "slice": any(np.ptp(np.abs(values)) + np.ptp(np.angle(values)) > 0 for values in coefficients),
        "conjugate": any(np.iscomplex(values).any() for values in coefficients),
        "order": not is_block and bool(np.any(call.value(Role.MOBIUS_C, 0))),
    }
    slips = [slip for slip in _SLIPS if possible[slip]]
    texts = _SLIPS | (_UNDER_DAGGER if call.value(Role.DAGGER) else {})
    function = functools.partial(_apply_block if is_block else _apply_action, entry)
    for size in range(1, len(slips) + 1):
        for chosen, (blocks, place) in itertools.product(itertools.combinations(slips, size), _PLACES.items()):
            if not place or not (is_block or chosen == ("order",)):
                text = ", and ".join(texts[slip] + ("" if slip == "order" else place) for slip in chosen)
                faulty = functools.partial(function, _Fault(chosen, blocks))
                rarity = 0 if size == 1 and not place else 1 if size == 1 or not place else FAR_FETCHED
                yield Guess("fifth-dimension", text, function=faulty, rarity=rarity)


def _with_fault(fifth: FifthDimension, fault: _Fault, m5: float, scale: Any) -> FifthDimension:
    """Copy the blocks with a fault. A code in the kappa normalisation holds the coefficients times `scale`."""
    hop, factor = _matrices(fifth.hop, fifth.ls), per_slice("the scale", scale, fifth.ls)[:, None]

    def spoiled(block: Operator, weights: Values, *, holds_scale: bool = False) -> SliceMatrix:
        matrices = _matrices(block, fifth.ls)
        if "slice" in fault.slips:
            rows = factor if holds_scale else np.ones_like(factor)
            matrices = matrices + (hop * (rows[:, 0] * weights) - rows * weights[:, None] * hop) / rows
        matrices = (factor * matrices).conj() / factor if "conjugate" in fault.slips else matrices
        return SliceMatrix(matrices[::-1] if "chirality" in fault.slips else matrices)

    numerator = spoiled(fifth.numerator, fifth.c)
    diagonal = spoiled(fifth.diagonal, (4 - m5) * fifth.c - 1, holds_scale=True)
    if fault.blocks == _WHEREVER_THE_FACTOR_ACTS:
        diagonal = SliceMatrix((4 - m5) * numerator.matrices + np.eye(fifth.ls) - hop)
    blocks = {"hop": spoiled(fifth.hop, np.ones(fifth.ls)), "numerator": numerator}
    blocks |= {"diagonal": diagonal, "diagonal_inverse": diagonal.inverse()}
    faulty = copy.copy(fifth)
    vars(faulty).update({name: blocks[name] for name in fault.blocks})
    return faulty


def _matrices(block: Operator, ls: int) -> Values:
    whole = SliceMatrix(np.stack([np.eye(ls)] * 2)) @ block
    assert isinstance(whole, SliceMatrix)
    return whole.matrices


class _Reordered(DiracOperator):
    """An operator whose factor b + cL acts after the four-dimensional hop."""

    def __init__(self, without_factor: DiracOperator, factor: Operator) -> None:
        self._rest, self._factor = without_factor, factor

    def diagonal(self, parity: int | None = None) -> Operator:
        return self._rest.diagonal(parity)

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self._rest.diagonal_inverse(parity)

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return self._factor @ self._rest.off_diagonal(parity)


def _apply_action(entry: Entry, fault: _Fault, links: Array, psi: Array, **params: Any) -> Array:
    dirac = ACTIONS[entry.name].operator(links, psi.shape[0], params)
    parts, height, scale = vars(dirac), entry.value(params, Role.WALL_HEIGHT), entry.value(params, Role.SCALE)
    for name, fifth in [item for item in parts.items() if isinstance(item[1], FifthDimension)]:
        faulty = parts[name] = _with_fault(fifth, fault, height, scale)
        # An action such as EOFA keeps a site term of its own, which is the diagonal block plus something.
        change = _matrices(faulty.diagonal, fifth.ls) - _matrices(fifth.diagonal, fifth.ls)
        parts |= {key: SliceMatrix(own.matrices + change) for key, own in parts.items() if isinstance(own, SliceMatrix)}
        if "order" in fault.slips:
            dirac, faulty.numerator = _Reordered(dirac, faulty.numerator), IDENTITY
    return apply_form(dirac, psi, **{name: params[name] for name in parameters_of(apply_form)})


def _apply_block(entry: Entry, fault: _Fault, psi: Array, x: Array = None, **params: Any) -> Array:
    value = functools.partial(entry.value, params)
    ls, scale, height, name = psi.shape[-7], value(Role.SCALE), value(Role.WALL_HEIGHT), value(Role.BLOCK)
    fifth = FifthDimension(ls, value(Role.MASS), height, b=value(Role.MOBIUS_B), c=value(Role.MOBIUS_C))
    block, factor = getattr(_with_fault(fifth, fault, height, scale), name), per_slice("", scale, ls)
    block = block @ Scale(1 / factor) if name == DIAGONAL_INVERSE else Scale(factor) @ block
    block = block.dagger if value(Role.DAGGER) else block
    return apply_on_parity(value(Role.FACTOR) * block, psi, x, value(Role.PARITY), flips=False)
