"""The three ways in which a kernel is checked: against gold, against NumPy, and by an identity."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refqcd_backends import Backend, RefqcdError, get_backend

from ...catalogue import CATALOGUE
from ...catalogue.entry import Call
from ...conventions.translation import Outputs
from ..checking.user_configuration import Gauge, inputs_with
from ..comparison.difference import TOLERANCES, Comparison, compare, compare_outputs
from ..comparison.results import Result
from ..folders.cases import Case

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

    def skipped(self, reason: str) -> Result:
        return Result(
            self.name, self.family, self.kernel, self.backend, self.precision, self.against, "skip", message=reason
        )

    def run(self) -> Result:
        entry, backend = CATALOGUE[self.kernel], get_backend(self.backend)
        tolerance = TOLERANCES[entry.accuracy][self.precision]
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
            tolerance=tolerance,
            note=notes.get(entry.execution, ""),
            where=comparison.where,
            error_map=comparison.error_map,
        )


def input_scale(call: Call) -> float:
    """Return the largest element of a call's inputs."""
    return max((float(np.abs(field).max()) for field in call.inputs), default=0.0)


@dataclass(frozen=True)
class GoldCheck(Check):
    """Another program's output on its stored inputs."""

    case: Case

    def _compare(self, backend: Backend, tolerance: float) -> Comparison:
        call, convert = self.case.call(backend, self.precision)
        call = replace(call, entry=CATALOGUE[self.kernel])  # It may be only a part of the case's kernel.
        want, got = self.case.stored_outputs(), call.run()
        sums = call.magnitudes()
        scales = convert({name: np.abs(out) for name, out in got.items()} | sums) if sums else {}
        scales = {name: scale for name, scale in scales.items() if np.ndim(scale) < 4}
        return compare_outputs(
            convert(got), want, tolerance, precision=self.precision, magnitudes=scales, input_scale=input_scale(call)
        )


def _seeded_call(kernel: str, variant: int, gauge: Gauge | None) -> Call:
    entry = CATALOGUE[kernel]
    params = entry.variant_params(entry.variants[variant])
    return Call(entry, inputs_with(gauge, entry, params, entry.lattice, _SEED), params)


@functools.lru_cache(maxsize=4)
def _reference(kernel: str, variant: int, gauge: Gauge | None) -> tuple[Outputs, Outputs]:
    call = _seeded_call(kernel, variant, gauge)
    return call.run(), call.magnitudes()


@dataclass(frozen=True)
class BackendCheck(Check):
    """NumPy's result in double precision, on seeded rough fields."""

    variant: int
    gauge: Gauge | None

    def _compare(self, backend: Backend, tolerance: float) -> Comparison:
        call = replace(_seeded_call(self.kernel, self.variant, self.gauge), backend=backend, precision=self.precision)
        want, sums = _reference(self.kernel, self.variant, self.gauge)
        return compare_outputs(
            call.run(), want, tolerance, precision=self.precision, magnitudes=sums, input_scale=input_scale(call)
        )


@dataclass(frozen=True)
class IdentityCheck(Check):
    """One of the kernel's identities, on seeded rough fields."""

    variant: int
    identity: int
    gauge: Gauge | None

    def _compare(self, backend: Backend, tolerance: float) -> Comparison:
        call = replace(_seeded_call(self.kernel, self.variant, self.gauge), backend=backend)
        sides: tuple[Any, ...] = call.entry.identities[self.identity].sides(call)
        return compare(sides[0], sides[1], tolerance, scale=sides[2] if len(sides) > 2 else None)
