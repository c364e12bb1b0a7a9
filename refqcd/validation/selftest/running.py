"""Running the checks."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from refqcd_backends import BACKENDS, Array, BackendUnavailableError, ParameterError, dask_is_set_up, get_backend

from ...catalogue import CATALOGUE
from ...catalogue.groups import why_unsupported
from ...parameters import is_selected
from ..comparison.results import Result
from ..folders.gold import gold_cases, gold_sources, packaged_cases
from ..folders.user_configuration import UserConfiguration
from ..reports.report import Report
from .plan import checks_of, variants_named_by
from .self_checks import REFERENCE, Check, GoldCheck

_ON_REQUEST = ("jax", "torch")
_COMPILED = "numpy-fused"
_TOO_LONG = "too long for a quick run; --full or --backend runs it"
_CHECKS_PER_TASK = 8


def validate(
    *,
    backends: Sequence[str] = (),
    only: Sequence[str] = (),
    full: bool = False,
    gold: str | os.PathLike[str] | None = None,
    gauge: str | os.PathLike[str] | Array = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Check refqcd's kernels against gold data, across backends and by their identities.

    By default all gold runs on `numpy`, or for propagators and spectra on `numpy-fused`, and every kernel once on each
    other backend. `full`, or naming `backends`, runs all gold and all variants on each, in both precisions. A backend
    that cannot run is skipped, unless it was named. `only` holds globs on family, kernel or case name. `gold` replaces
    the packaged folders. `gauge`, a file or an array, replaces the seeded links of the backend and identity checks.
    More `jobs` than one start new processes, unless there is a `gauge`, which each would have to hold. `progress` is
    told how many checks are done, and of how many.
    """
    named = list(dict.fromkeys(get_backend(name).name for name in backends))
    chosen = named or [name for name in BACKENDS if name not in _ON_REQUEST]
    whole, cases = full or bool(named), packaged_cases() if gold is None else gold_cases(Path(gold))
    unusable = {name: _why_unusable(name) for name in chosen}
    own = None if gauge is None else UserConfiguration.of(gauge)
    compiled = None if whole or unusable[_COMPILED] else _COMPILED
    pending: list[Check] = []
    results: list[Result] = []
    for entry in CATALOGUE.values():
        variants = variants_named_by(only, entry)
        unsupported = "" if own is None else why_unsupported(entry, own.group_for(entry))
        for backend in [REFERENCE] if entry.execution == "host" else chosen:
            reason = unusable.get(backend) or (_TOO_LONG if entry.long and not whole and backend != REFERENCE else "")
            for check in checks_of(
                entry, cases.get(entry.name, ()), backend, whole=whole, gauge=own, named=variants, compiled=compiled
            ):
                if check.name not in only and not is_selected(only, check.family, check.kernel, check.name):
                    continue
                if own_reason := reason or ("" if isinstance(check, GoldCheck) else unsupported):
                    results.append(check.skipped(own_reason))
                else:
                    pending.append(check)
    if results and not pending:
        raise ParameterError(f"nothing that is selected can run: {results[0].message}")
    if not pending:
        families = ", ".join(dict.fromkeys(entry.family for entry in CATALOGUE.values()))
        raise ParameterError(f"nothing is selected by {', '.join(only)}; the families are {families}")
    skipped, results = results, []
    for batch in _run(pending, 1 if own else jobs):
        results += batch
        if progress:
            progress(len(results), len(pending))
    kernels = list(CATALOGUE)
    results.sort(key=lambda result: kernels.index(result.kernel))
    return Report((*results, *skipped), gold_sources(cases))


def _why_unusable(backend: str) -> str:
    try:
        get_backend(backend)
    except BackendUnavailableError as error:
        return str(error).partition("cannot run: ")[2]
    return ""


def _run(checks: list[Check], jobs: int) -> Iterator[list[Result]]:
    # Solves come first, so that none is left to run alone at the end.
    # Checks of one variant stay together, to share NumPy's result.
    kernels = sorted(CATALOGUE, key=lambda name: CATALOGUE[name].accuracy != "iterative")
    checks = sorted(checks, key=lambda check: (kernels.index(check.kernel), check.variant_name))
    batches = [checks[start : start + _CHECKS_PER_TASK] for start in range(0, len(checks), _CHECKS_PER_TASK)]
    # New processes would know neither this one's cluster nor its chunks.
    if jobs <= 1 or len(batches) <= 2 or dask_is_set_up():
        yield from map(_run_batch, batches)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(_run_batch, batches)
    finally:
        pool.shutdown(cancel_futures=True)


def _run_batch(checks: list[Check]) -> list[Result]:
    return [check.run() for check in checks]
