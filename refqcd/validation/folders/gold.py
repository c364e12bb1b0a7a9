"""The packaged outputs of other programs, by the kernel that each confirms."""

import fnmatch
import functools
import importlib.resources
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...catalogue import CATALOGUE
from .cases import Case, read_cases

GOLD_PROGRAMS = (
    *("quda", "grid", "hila", "milc", "openqcd", "tmlqcd", "hirep"),
    *("quda_device", "grid_composed", "grid_multigrid"),
)
_IN_EVERY_COPY = GOLD_PROGRAMS[:3]
"""A copy of the gold of release 0.1 has only these."""


def packaged_gold() -> Path:
    """Return the folder with one case folder for each program."""
    return Path(str(importlib.resources.files("refqcd_gold")))


def gold_cases(gold: Path) -> dict[str, list[Case]]:
    """Sort all gold cases by the kernel of the catalogue that computes them."""
    by_kernel: dict[str, list[Case]] = {}
    for program in GOLD_PROGRAMS:
        is_there = program in _IN_EVERY_COPY or (gold / program).exists()
        for case in read_cases(gold / program) if is_there else ():
            by_kernel.setdefault(case.resolve().entry.name, []).append(case)
    for entry in CATALOGUE.values():
        if entry.part_of:
            kernel, glob = entry.part_of
            for case in by_kernel.get(kernel, ()):
                if outputs := tuple(fnmatch.filter(case.outputs, glob)):
                    by_kernel.setdefault(entry.name, []).append(replace(case, outputs=outputs))
    return by_kernel


def gold_sources(cases: Mapping[str, Sequence[Case]]) -> dict[str, list[str]]:
    """Name, for each kernel among `gold_cases`, the programs that its gold comes from."""
    return {kernel: list(dict.fromkeys(case.convention for case in own)) for kernel, own in cases.items()}


@functools.cache
def packaged_cases() -> Mapping[str, Sequence[Case]]:
    """Return `gold_cases` of the packaged folders, which are read once."""
    return gold_cases(packaged_gold())


def kernels_without_gold(kernels: Iterable[str]) -> tuple[str, ...]:
    """Keep the kernels that no other program's output confirms."""
    return tuple(kernel for kernel in dict.fromkeys(kernels) if kernel not in packaged_cases())
