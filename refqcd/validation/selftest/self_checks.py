"""The three ways in which a kernel is checked: against gold, against NumPy, and by an identity."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from refqcd_backends import Backend, RefqcdError, get_backend

from ...catalogue import CATALOGUE, Entry
from ...catalogue.entry import Call
from ...catalogue.groups import for_group, sibling
from ...catalogue.inputs import Lattice
from ...catalogue.variants import Variant
from ...conventions.translation import Outputs
from ...lattice.kinds import NUMBERS
from ..comparison.conditions import compare_by_conditions, judged_by_conditions
from ..comparison.difference import Comparison, compare
from ..comparison.reference import Reference
from ..comparison.results import Result
from ..comparison.tolerances import BACKEND_TOLERANCES
from ..folders.cases import Case
from ..folders.user_configuration import UserConfiguration, inputs_with

REFERENCE = "numpy"
_SEED = 0


@dataclass(frozen=True)
class Check(ABC):
    """One comparison that is still to be made. It is plain data, so that another process can make it."""

    name: str
    family: str
    kernel: str
    backend: str
    precision: str
    against: str

    @abstractmethod
    def _compare(self, backend: Backend, tolerance: float) -> Comparison: ...

    @property
    def variant_name(self) -> str:
        return ""

    @property
    def tolerance(self) -> float:
        return BACKEND_TOLERANCES[CATALOGUE[self.kernel].accuracy][self.precision]

    def skipped(self, reason: str) -> Result:
        return Result(
            self.name, self.family, self.kernel, self.backend, self.precision, self.against, "skip", message=reason
        )

    def run(self) -> Result:
        entry, backend, tolerance = CATALOGUE[self.kernel], get_backend(self.backend), self.tolerance
        # Two uneven chunks along t and along z, the second of which start at odd coordinates.
        if backend.blocked and backend.chunks is None:
            backend = replace(backend, chunks=(None, None, (3, -1), (1, -1)))
        try:
            comparison = self._compare(backend, tolerance)
        except RefqcdError as error:
            comparison = Comparison(np.inf, tolerance, str(error))
        except (ArithmeticError, RuntimeError, TypeError, ValueError) as error:
            # A library or a compiler that refuses one kernel must not hide the results of all the others.
            comparison = Comparison(np.inf, tolerance, f"it raised {type(error).__name__}: {error}")
        notes = {"host": "host tables", "movement": "unfused data movement" if backend.fused else ""}
        output = f"{comparison.output}: " if comparison.output and comparison.message else ""
        return replace(
            self.skipped(output + comparison.message),
            status="pass" if comparison else "fail",
            error=comparison.error,
            tolerance=comparison.tolerance,
            note=notes.get(entry.execution, ""),
            where=comparison.where,
            error_map=comparison.error_map,
        )


def _type_in(precision: str, want: np.ndarray[Any, Any], is_field: bool) -> DTypeLike:
    """Fields keep their inputs' precision. Reduced numbers and tables do not depend on it."""
    if is_field and precision == "single":
        return np.complex64 if want.dtype.kind == "c" else np.float32
    return str(want.dtype)


def _worst(
    got: Outputs,
    names: Iterable[str],
    compare_one: Callable[[str], Comparison],
    tolerance: float,
    conditions: Iterable[Comparison] = (),
) -> Comparison:
    missing = Comparison(math.inf, tolerance, f"the output is missing; there are {', '.join(got)}")
    comparisons = (replace(compare_one(name) if name in got else missing, output=name) for name in names)
    return max((*conditions, *comparisons), key=lambda one: (not one, one.error / (one.tolerance or 1)))


@dataclass(frozen=True)
class GoldCheck(Check):
    """Another program's output on its stored inputs."""

    case: Case

    @property
    def tolerance(self) -> float:
        """A case states a tolerance of its own if the other program is less accurate than refqcd."""
        return max(super().tolerance, self.case.tolerance or 0.0)

    def _compare(self, backend: Backend, tolerance: float) -> Comparison:
        kernel = self.case.resolve()
        call = kernel.call(self.case.read_inputs(kernel)[0], backend, self.precision)
        # The catalogue's kernel may be only a part of the case's.
        ours = Reference(replace(call, entry=sibling(call.entry, self.kernel)), kernel.translation)
        gold = self.case.native_outputs(kernel, ours.outputs)

        def compare_one(name: str) -> Comparison:
            kind, want = ours.kind(name), gold[name]
            dtype = _type_in(self.precision, want, kind.is_field)
            scale = ours.magnitudes.get(name, np.abs(want)) if kind == NUMBERS else None
            want = want.astype(dtype) if tolerance == 0 else want
            return compare(ours.outputs[name], want, tolerance, scale=scale, dtype=dtype)

        judged, conditions = judged_by_conditions(ours, gold.keys() & ours.outputs), list[Comparison]()
        # That the gold meets the conditions confirms them, and they then confirm this backend's result.
        for outputs in (gold, ours.translation.renamed(ours.computed)) if judged else ():
            conditions += compare_by_conditions(ours, outputs, tolerance)
        return _worst(ours.outputs, [name for name in gold if name not in judged], compare_one, tolerance, conditions)


@dataclass(frozen=True)
class _SeededCheck(Check):
    variant: Variant
    lattice: Lattice
    gauge: UserConfiguration | None

    @property
    def variant_name(self) -> str:
        return self.variant.name

    @property
    def reference(self) -> Reference:
        return _reference(CATALOGUE[self.kernel], self.variant, self.lattice, self.gauge)


@functools.lru_cache(maxsize=4)
def _reference(entry: Entry, variant: Variant, lattice: Lattice, gauge: UserConfiguration | None) -> Reference:
    entry = entry if gauge is None else for_group(entry, gauge.group_for(entry))
    params = entry.read(variant.params)
    return Reference(Call(entry, inputs_with(gauge, entry, params, lattice, _SEED, variant.links), params))


@dataclass(frozen=True)
class BackendCheck(_SeededCheck):
    """NumPy's result in double precision, on seeded fields."""

    def _compare(self, backend: Backend, tolerance: float) -> Comparison:
        reference = self.reference
        got = replace(reference.call, backend=backend, precision=self.precision).run()

        def compare_one(name: str) -> Comparison:
            dtype = _type_in(self.precision, reference.outputs[name], reference.kind(name).is_field)
            return reference.compare(got[name], name, tolerance, self.precision, dtype)

        unique = [name for name in reference.outputs if name not in judged_by_conditions(reference, got)]
        return _worst(got, unique, compare_one, tolerance, compare_by_conditions(reference, got, tolerance))


@dataclass(frozen=True)
class IdentityCheck(_SeededCheck):
    """One of the kernel's identities, on seeded rough fields."""

    identity: int

    def _compare(self, backend: Backend, tolerance: float) -> Comparison:
        call = replace(self.reference.call, backend=backend)
        sides: tuple[Any, ...] = call.entry.identities[self.identity].sides(call)
        return compare(sides[0], sides[1], tolerance, scale=sides[2] if len(sides) > 2 else None)
