"""Where the wrong elements lie."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...lattice.kinds import ArrayKind
from .faces import covering_slices, describe_slices
from .fields import Values, by_site, site_parity
from .problem import Problem
from .wording import AXES, COARSE_LINKS, listed, number

_MOST_LISTED = 8


def locate(problem: Problem, wrong: Values, errors: Values) -> tuple[list[str], dict[str, Any]]:
    """Return clauses for people and the same facts for programs. The first clause names the worst element."""
    index = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    stored_rank = np.ndim(problem.user.got[problem.output])
    where: dict[str, Any] = {"output": problem.output, "index": list(index[:stored_rank])}
    where |= {"wrong_elements": int(np.count_nonzero(wrong)), "elements": wrong.size}
    resolution = min(1e-6, max(float(errors[index]) / 100, 1e-16)) * float(
        np.broadcast_to(problem.scale, errors.shape)[index]
    )
    got, want = problem.got[index], problem.want[index]
    values = f"is {number(got, resolution) if np.isfinite(got) else got}, and should be {number(want, resolution)}"
    if not problem.is_field:
        entries = [list(map(int, at)) for at in np.argwhere(wrong)]
        which = len(entries) if len(entries) > _MOST_LISTED else listed(entries)
        clauses = [f"the number {problem.output}{where['index'] or ''} {values}"]
        if len(entries) < wrong.size:
            clauses.append(f"of its {wrong.size} entries, only {which} {'is' if len(entries) == 1 else 'are'} wrong")
        return clauses, where
    axes = _other_axes(problem.want, problem.kind)
    where |= {"site": list(index[-6:-2][::-1]), "parity": sum(index[-6:-2]) % 2}
    where |= {name: index[axis] for name, axis in axes.items()}
    place = [f"(x, y, z, t) = {tuple(where['site'])}", *(f"{name} {_label(name, where[name])}" for name in axes)]
    sites, active = by_site(wrong), by_site(wrong | (problem.want != 0))
    where |= {"wrong_sites": int(np.count_nonzero(sites)), "sites": int(np.count_nonzero(active))}
    clauses = [f"{where['wrong_sites']} of {where['sites']} sites are wrong"]
    clauses += _slices(sites, active, where)
    clauses += _parities(problem, wrong, where)
    clauses += _components(problem, wrong, axes, where)
    if problem.user.ranks is not None:
        clauses += _ranks(sites, problem.user.ranks, where)
        place.append(f"rank {tuple(where['rank'])}")
    return [f"the worst element, at {', '.join(place)}, {values}", *clauses], where


def _other_axes(field: Values, kind: ArrayKind) -> dict[str, int]:
    of_fermions = ("chirality", "vector") if kind.is_coarse and not kind.leading_axis else ("spin", "colour")
    internal = ("row", "column") if kind.is_matrices or kind.holds == "blocks" else of_fermions
    axes = zip((kind.leading_axis, *internal), (-7, -2, -1), strict=True)
    named = {"rhs": -field.ndim} if kind.has_right_hand_sides else {}
    named |= {name: axis for name, axis in axes if name and field.ndim >= -axis}
    return {name: axis for name, axis in named.items() if field.shape[axis] > 1}


def _label(name: str, value: int) -> str:
    return AXES[value] if name == "direction" else COARSE_LINKS[value] if name == "link" else str(value)


def _slices(sites: Values, active: Values, where: dict[str, Any]) -> Iterator[str]:
    counts = [sites.sum(tuple(axis for axis in range(4) if axis != 3 - mu)) for mu in range(4)]
    where["wrong_sites_by_slice"] = {axis: count.tolist() for axis, count in zip(AXES, counts, strict=True)}
    occupied = [np.flatnonzero(count).tolist() for count in counts]
    box = tuple(tuple(own) if len(own) < len(count) else () for own, count in zip(occupied, counts, strict=True))
    cover = covering_slices(sites, active)
    where["faces"] = [
        f"{axis}={i}"
        for mu, axis in enumerate(AXES)
        for i in (cover[mu] if cover else ())
        if i in (0, len(counts[mu]) - 1)
    ]
    is_box = any(box) and np.count_nonzero(sites) >= np.prod([len(own) for own in occupied]) / 4
    if is_box and np.count_nonzero(sites) > 1:
        yield f"all of them have {describe_slices(box)}"
    elif cover and not is_box:
        yield f"each of them lies on one of the slices {describe_slices(cover)}"


def _parities(problem: Problem, wrong: Values, where: dict[str, Any]) -> Iterator[str]:
    expected = problem.want != 0
    for five in (False, True) if problem.kind.has_slices else (False,):
        odd = site_parity(wrong, five_dimensional=five) == 1
        counts = [int(np.count_nonzero(wrong & half)) for half in (~odd, odd)]
        where.setdefault("wrong_elements_by_parity", counts)
        for parity, (name, half) in enumerate((("even", ~odd), ("odd", odd))):
            kind = f"{name} sites{' (counting s)' * five}"
            if counts[parity] and expected.any() and not (expected & half).any():
                yield f"the {kind} should be zero, and are not"
            elif counts[1 - parity] == 0 and (expected & ~half).any() and where["wrong_sites"] > _MOST_LISTED:
                yield f"only {kind} are wrong"


def _components(problem: Problem, wrong: Values, axes: dict[str, int], where: dict[str, Any]) -> Iterator[str]:
    for name, axis in axes.items():
        counts = np.moveaxis(wrong, axis, 0).reshape(wrong.shape[axis], -1).sum(axis=1)
        where[f"wrong_elements_by_{name}"] = counts.tolist()
        if not counts.all() and where["wrong_elements"] > 1:
            values = listed(_label(name, int(value)) for value in np.flatnonzero(counts))
            at_walls = name == "s" and len(counts) > 2 and not counts[1:-1].any()
            yield f"the error is confined to {name} {'= ' * (name == 's')}{values}{', at the walls' * at_walls}"
    difference = (problem.got - problem.want)[wrong & problem.finite]
    for name, other in (("real", difference.imag), ("imaginary", difference.real)):
        if not problem.is_real and difference.size > 1 and np.abs(other).max() <= problem.tolerance * problem.scale:
            yield f"only {name} parts are wrong"


def _ranks(sites: Values, grid: tuple[int, ...], where: dict[str, Any]) -> Iterator[str]:
    lengths = np.maximum(np.array(sites.shape[::-1]) // grid, 1)
    where["rank"] = (np.array(where["site"]) // lengths).tolist()
    ranks = np.unique(np.argwhere(sites)[:, ::-1] // lengths, axis=0).tolist()
    where["wrong_ranks"] = ranks
    if len(ranks) < np.prod(grid):
        named = listed(map(tuple, ranks)) + " (x, y, z, t)" if len(ranks) <= _MOST_LISTED else len(ranks)
        yield f"of {np.prod(grid)} ranks, only {named} {'has' if len(ranks) == 1 else 'have'} wrong sites"
