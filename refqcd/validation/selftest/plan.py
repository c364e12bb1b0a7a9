"""Which checks a validation makes."""

import fnmatch
import importlib.resources
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...catalogue import CATALOGUE, Entry
from ..checking.user_configuration import Gauge
from ..folders.cases import Case, read_cases
from .self_checks import REFERENCE, BackendCheck, Check, GoldCheck, IdentityCheck

GOLD_PROGRAMS = ("quda", "grid", "hila")


def packaged_gold() -> Path:
    """Return the folder with one case folder for each program."""
    return Path(str(importlib.resources.files("refqcd_gold")))


def gold_cases(gold: Path) -> dict[str, list[Case]]:
    """Sort all gold cases by the kernel of the catalogue that computes them."""
    by_kernel: dict[str, list[Case]] = {}
    for program in GOLD_PROGRAMS:
        for case in read_cases(gold / program):
            by_kernel.setdefault(case.resolve()[0].name, []).append(case)
    for entry in CATALOGUE.values():
        if entry.part_of:
            kernel, glob = entry.part_of
            for case in by_kernel.get(kernel, ()):
                if outputs := tuple(fnmatch.filter(case.outputs, glob)):
                    by_kernel.setdefault(entry.name, []).append(replace(case, outputs=outputs))
    return by_kernel


def variant_name(entry: Entry, variant: Mapping[str, Any]) -> str:
    """Name a variant by what it changes, as in `wilson_hop[parity=0,dagger=True]`."""

    def brief(value: Any) -> str:
        if np.ndim(value):
            return "(" + " ".join(map(brief, value)) + ")"
        return f"{value:.2g}" if isinstance(value, float | complex) else str(value)

    changes = ",".join(f"{name}={brief(value)}" for name, value in variant.items())
    return f"{entry.name}[{changes}]" if changes else entry.name


def checks_of(
    entry: Entry, gold: Sequence[Case], backend: str, *, whole: bool, gauge: Gauge | None = None
) -> Iterator[Check]:
    """List a kernel's checks on one backend.

    The `whole` set is all gold and all variants in both precisions, and the identities. A quick run makes
    do with the first variant on other backends, and on NumPy with gold and each identity's first variant.
    """
    is_reference = backend == REFERENCE
    precisions = ["double", "single"] if whole and entry.execution != "host" else ["double"]
    for precision in precisions if whole or is_reference else []:
        for case in gold:
            yield GoldCheck(case.name, case.family, entry.name, backend, precision, case.convention, case)
    untried = set(range(len(entry.identities)))
    for number, variant in enumerate(entry.variants):
        name, params = variant_name(entry, variant), entry.variant_params(variant)
        for precision in precisions if whole or number == 0 else []:
            if (backend, precision) != (REFERENCE, "double") and entry.execution != "host":
                yield BackendCheck(name, entry.family, entry.name, backend, precision, REFERENCE, number, gauge)
        # Other backends agree with NumPy on every variant, so one try of each identity tells all there is.
        for which, identity in enumerate(entry.identities if whole or is_reference else ()):
            if identity.applies(params) and (which in untried or (whole and is_reference)):
                untried.discard(which)
                label = f"{name} {identity.name}"
                yield IdentityCheck(
                    label, entry.family, entry.name, backend, "double", "identity", number, which, gauge
                )


def gold_sources(cases: Mapping[str, Sequence[Case]]) -> dict[str, list[str]]:
    """Name, for each kernel among `gold_cases`, the programs that its gold comes from."""
    return {kernel: list(dict.fromkeys(case.convention for case in own)) for kernel, own in cases.items()}
