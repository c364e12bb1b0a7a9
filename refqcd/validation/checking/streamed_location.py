"""Where a field that is too large to be held is wrong. One pass over its slabs counts all that is said."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from refqcd_backends import Region, per_slab

from ...lattice.kinds import DENSITY
from ..comparison.reference import Values
from ..comparison.results import some_of
from ..comparison.user_output import UserOutput
from ..diagnosis.wording import AXES, listed
from .verdict import tolerance_of

_MOST_RUNS = 8


@dataclass(frozen=True)
class Census:
    """The wrong elements of a field, or of some of its slabs."""

    error: float
    index: tuple[int, ...]
    """That of the worst element, with internal axes even for a density."""
    values: tuple[Any, Any]
    """What it is, and what it should be."""
    counts: dict[str, Any]
    ranks: frozenset[tuple[int, ...]]

    def __or__(self, other: "Census") -> "Census":
        worst = min(self, other, key=lambda one: (-one.error, one.index))
        counts = {name: count + other.counts[name] for name, count in self.counts.items()}
        return Census(worst.error, worst.index, worst.values, counts, self.ranks | other.ranks)

    @property
    def site(self) -> tuple[int, ...]:
        return self.index[-6:-2][::-1]


def census_of(output: UserOutput, name: str) -> Census:
    """Compare one field as the verdict did, and count."""
    reference, got = output.reference, output.got[name]
    want, scale = reference.outputs[name], reference.scale(name, output.precision)
    if reference.kind(name) == DENSITY:
        got, want = got[..., None, None], want[..., None, None]
    extents = want.shape[-6:-2][::-1]
    block = np.floor_divide(extents, output.ranks or 1)
    count = functools.partial(_of_slab, extents, block, scale, tolerance_of(output, name))
    return functools.reduce(Census.__or__, per_slab(count, got, want))


def _of_slab(
    extents: tuple[int, ...], block: Values, scale: Any, tolerance: float, region: Region, got: Values, want: Values
) -> Census:
    errors = np.nan_to_num(np.abs(got - want) / scale, nan=np.inf, posinf=np.inf)
    wrong, others = errors > tolerance, (*range(errors.ndim - 6), -2, -1)
    origin = [span.start for span in region]
    sites = np.argwhere(wrong.any(axis=others))[:, ::-1] + origin[::-1]
    counts = {
        "wrong_elements": np.count_nonzero(wrong),
        "elements": wrong.size,
        "non_finite": np.count_nonzero(~np.isfinite(got)),
        "wrong_sites": len(sites),
        "sites": np.count_nonzero((wrong | (want != 0)).any(axis=others)),
        **{axis: np.bincount(sites[:, mu], minlength=extents[mu]) for mu, axis in enumerate(AXES)},
    }
    worst = np.unravel_index(errors.argmax(), errors.shape)
    index = tuple(np.add(worst, [*[0] * (errors.ndim - 6), *origin, 0, 0]).tolist())
    ranks = frozenset(map(tuple, np.unique(sites // block, axis=0).tolist()))
    return Census(float(errors[worst]), index, (got[worst], want[worst]), counts, ranks)


def located(output: UserOutput, name: str, census: Census) -> tuple[list[str], dict[str, Any]]:
    """Return clauses for people and the same facts for programs. The first clause names the worst element."""
    counts, index, (got, want) = census.counts, list(census.index[: output.got[name].ndim]), census.values
    where: dict[str, Any] = {"output": name, "index": index, "site": list(census.site), "parity": sum(census.site) % 2}
    where |= {key: int(counts[key]) for key in ("wrong_elements", "elements", "wrong_sites", "sites")}
    where["wrong_sites_by_slice"] = {axis: counts[axis].tolist() for axis in AXES}
    clauses = [
        f"the worst element, {index} at (x, y, z, t) = {census.site}, is {got:.17g}, and should be {want:.17g}",
        f"{where['wrong_sites']} of {where['sites']} sites are wrong",
    ]
    if where["wrong_sites"] > 1 and (slices := list(_confined(counts))):
        clauses.append(f"all of them have {listed(slices)}")
    if output.ranks is not None:
        block = np.floor_divide([len(counts[axis]) for axis in AXES], output.ranks)
        where |= {"rank": (census.site // block).tolist(), "wrong_ranks": sorted(map(list, census.ranks))}
        if 0 < len(census.ranks) < (total := int(np.prod(output.ranks))):
            clauses.append(f"of {total} ranks, only these are wrong: {some_of(list(map(str, sorted(census.ranks))))}")
    return clauses, where


def _confined(counts: dict[str, Any]) -> Iterator[str]:
    """Write "t = 0, 31 to 63" for each direction in which a few runs of slices hold all wrong sites."""
    for axis in AXES:
        occupied = np.flatnonzero(counts[axis]).tolist()
        runs = [[i for _, i in run] for _, run in itertools.groupby(enumerate(occupied), lambda at: at[1] - at[0])]
        if len(occupied) < len(counts[axis]) and len(runs) <= _MOST_RUNS:
            texts = (f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
            yield f"{axis} = {', '.join(texts)}"
