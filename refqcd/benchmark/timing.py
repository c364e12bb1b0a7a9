"""Checking and timing the cases."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from refqcd_backends import (
    Array,
    Backend,
    ParameterError,
    can_exchange,
    get_backend,
    joining_pays,
    persist,
    recomputing_pays,
    to_numpy,
    use_backend,
)

from ..catalogue import CATALOGUE
from ..catalogue.inputs import Lattice
from ..gauge.fields import random_links
from ..lattice.fields import complex_type, random_spinor, with_precision
from ..parameters import is_selected
from ..validation.comparison.difference import compare
from ..validation.comparison.tolerances import BACKEND_TOLERANCES
from .cases import CASES, BenchCase, Work
from .machine import copy_bandwidth, gpu_name, time_calls

_QUDA_CARD = "H100"
_MOST_SITES = 1 << 28
_BLOCK_PASS = 2 * 24
"""Real numbers that a block along s reads and writes at a site."""
_THIRD_ROWS = 8 * 6
"""Real numbers in those of a site's links, both ways."""
_SPINS = {"whole": 4, "half": 4, "half5": 4, "half_staggered": 1}


@dataclass(frozen=True)
class Timing:
    """One measurement. A result that differs from the eager one is not timed, and its figures are None."""

    case: str
    backend: str
    precision: str
    extents: tuple[int, ...]
    ls: int | None
    error: float | None
    """The difference from the eager result. It is None where the backend is itself the eager one."""
    tolerance: float
    seconds: float | None = None
    """The median time of one call."""
    best_seconds: float | None = None
    gflops: float | None = None
    gigabytes_per_second: float | None = None
    copy_fraction: float | None = None
    quda_ratio: float | None = None
    """The time as a multiple of QUDA's best, on an H100 and at a size that QUDA was timed at."""


def bench(
    *,
    backends: Sequence[str | Backend] = ("numpy-fused",),
    only: Sequence[str] = (),
    extents: Sequence[int] | None = None,
    ls: int | None = None,
    precision: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Timing]:
    """Check each case against its eager result, and then time it.

    `only` holds globs on family or case name. `extents` (x, y, z, t), `ls` and `precision` replace each case's
    own. `progress` is told how many measurements are done, and of how many.
    """
    cases = [case for case in CASES if is_selected(only, case.name, CATALOGUE[case.kernel].family)]
    if not cases:
        raise ParameterError(
            f"nothing is selected by {', '.join(only)}; the cases are {', '.join(c.name for c in CASES)}"
        )
    if extents is not None and (len(extents) != 4 or any(n < 2 or n % 2 for n in extents)):
        raise ParameterError(f"the benchmark needs four even extents, not {tuple(extents)}")
    if math.prod(extents or [32] * 4) * (ls or 1) > _MOST_SITES:
        raise ParameterError(f"that lattice is past the benchmark's limit of {_MOST_SITES} sites, Ls included")
    if precision is not None:
        complex_type(precision)
    runs = [
        (backend, case, lattice, stored)
        for backend in map(get_backend, backends)
        for case in cases
        for lattice in _lattices(case, backend, extents, ls)
        for stored in ([precision] if precision else next(iter(case.quda_microseconds.values())))
    ]
    # Drawing a large field takes longer than timing it, so the last few are kept.
    draw, bandwidth = functools.lru_cache(maxsize=4)(_draw), functools.cache(copy_bandwidth)
    timings = []
    for backend, case, lattice, stored in runs:
        with use_backend(backend):
            fields = [
                with_precision(draw(backend, kind, lattice, seed), stored) for seed, kind in enumerate(case.inputs)
            ]
            timings.append(_measure(case, backend, lattice, stored, persist(*fields), bandwidth(backend)))
        if progress:
            progress(len(timings), len(runs))
    return timings


def _lattices(case: BenchCase, backend: Backend, extents: Sequence[int] | None, ls: int | None) -> Iterator[Lattice]:
    defaults = [case.cpu_lattice] if case.cpu_lattice and backend.library != "cupy" else case.quda_microseconds
    asked_ls = ls if "half5" in case.inputs else None
    yield from dict.fromkeys(Lattice(tuple(extents or size.extents), asked_ls or size.ls) for size in defaults)


def _draw(backend: Backend, kind: str, lattice: Lattice, seed: int) -> Array:
    x, *others = lattice.extents
    if kind == "links":
        field = random_links(lattice.extents, seed=seed, roughness=0.6, backend=backend)
    else:
        extents, ls = (x if kind == "whole" else x // 2, *others), lattice.ls if kind == "half5" else None
        field = random_spinor(extents, seed=seed, ls=ls, spins=_SPINS[kind], backend=backend)
    return persist(field)[0]


def _results(work: Work) -> tuple[Array, ...]:
    returned = work()
    return returned if isinstance(returned, tuple) else (returned,)


def _error(case: BenchCase, backend: Backend, work: Work, fields: Sequence[Array], tolerance: float) -> float | None:
    eager = get_backend("cupy" if backend.library == "cupy" else "numpy")
    got = _results(work)
    if backend.name == eager.name:
        return None
    with use_backend(eager):
        want = _results(case.prepare(*map(eager.asarray, fields)))
    return max(compare(*pair, tolerance).error for pair in zip(got, want, strict=True))


def _measure(
    case: BenchCase, backend: Backend, lattice: Lattice, precision: str, fields: Sequence[Array], bandwidth: float
) -> Timing:
    tolerance = BACKEND_TOLERANCES[CATALOGUE[case.kernel].accuracy][precision]
    work = case.prepare(*fields)
    error = _error(case, backend, work, fields, tolerance)
    identity = (case.name, backend.name, precision, lattice.extents, lattice.ls if "half5" in case.inputs else None)
    if error is not None and error > tolerance:
        return Timing(*identity, error, tolerance)

    def finished() -> None:
        """Wait for lazy results, by asking for the last number of each chunk."""
        for result in persist(*_results(work)):
            if np.ndim(result):
                to_numpy(result[..., -1, -1, -1])

    seconds, best = time_calls(finished if backend.blocked or backend.library == "jax" else work, backend)
    sites = math.prod(fields[-1].shape[-6:-2]) * lattice.ls
    if case.flops is None or case.numbers_moved is None:
        return Timing(*identity, error, tolerance, seconds=seconds, best_seconds=best)
    rebuilt = case.wilson_hops * _THIRD_ROWS / lattice.ls if recomputing_pays(fields[0], fields[-1]) else 0
    apart = case.blocks_after_hops * _BLOCK_PASS if case.blocks_after_hops and not can_exchange(fields[-1]) else 0
    joined = case.numbers_saved_by_joining if joining_pays(fields[-1]) else 0
    numbers = case.numbers_moved(lattice.ls) - rebuilt + apart - joined
    moved = sites * numbers * complex_type(precision).itemsize / 2 / seconds
    quda = case.quda_microseconds.get(lattice, {}).get(precision) if _QUDA_CARD in (gpu_name(backend) or "") else None
    return Timing(
        *identity,
        error,
        tolerance,
        seconds=seconds,
        best_seconds=best,
        gflops=sites * case.flops(lattice.ls) / seconds / 1e9,
        gigabytes_per_second=moved / 1e9,
        copy_fraction=moved / bandwidth,
        quda_ratio=quda and seconds * 1e6 / quda,
    )
