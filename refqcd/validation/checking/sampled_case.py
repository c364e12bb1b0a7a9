"""The verdict on a sampled case: on its samples and block sums, or for a solve on its residual."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refqcd_backends import Backend

from ...conventions.arrangement import HostArray
from ...conventions.formulas import Formulas
from ...conventions.translation import Outputs
from ..comparison.difference import Comparison
from ..comparison.precisions import PRECISIONS, coarsest_precision
from ..comparison.results import Result
from ..comparison.tolerances import field_tolerance
from ..comparison.user_output import UserOutput
from ..folders.cases import Case, listed_names
from ..folders.sample_files import SampleFiles
from ..sampling.block_sums import BlockSums
from ..sampling.offsets import ONE_RANK
from ..sampling.residuals import Equation, equations
from ..sampling.windowed_kernel import WindowedKernel
from ..sampling.windows import Window, stand_in
from .blind_spots import blind_spots
from .packing_errors import error_from_inputs, packing_error
from .sampled_coverage import coverage_of
from .sampled_diagnosis import PEAK_PER_MEAN, Mismatch, diagnose_block_sums, diagnose_samples, distances_of
from .verdict import LOOSEST, RESIDUAL_PER_ERROR, SYSTEMATIC_SHARE, check_conditioning, reference_name, tolerance_of
from .window_output import output_on_window


@dataclass
class _Allowance:
    """How far one output may be off. Like a whole check's, it grows if some part of the lattice is ill-conditioned."""

    tolerance: float
    scale: float


@dataclass(frozen=True)
class _Judge:
    case: Case
    files: SampleFiles
    backend: Backend

    @property
    def kernel(self) -> WindowedKernel:
        return self.files.kernel

    @property
    def precision(self) -> str:
        layout, outputs = self.case.storage.outputs, self.kernel.sampled_outputs.values()
        return self.case.precision or coarsest_precision(*(layout.type_of(output.kind) for output in outputs))

    def output_on(self, window: Window, got: Outputs) -> UserOutput:
        """State the case on a window as an ordinary one, of which the user gave `got`."""
        passes = self._override_that_passes
        return output_on_window(self.case, self.kernel, self.backend, self.precision, passes, window, got)

    def _restated(self, formulas: Mapping[str, Any]) -> "_Judge":
        case = replace(self.case, formulas=self.case.formulas.overridden(formulas))
        files = case.sample_files()
        assert files is not None
        return _Judge(case, files, self.backend)

    def _override_that_passes(self, part: str, value: Any, _: bool) -> str:
        if part not in Formulas.names() or self._restated({part: value}).worst(self.written())[0].fails:
            return ""
        return shlex.join(["--override", f"{part}={value}"])

    def written(self) -> Outputs:
        """Read the user's samples."""
        outputs = self.kernel.sampled_outputs
        return {name: self.files.read_samples(name, outputs[name]) for name in listed_names(self.case.outputs, outputs)}

    def worst(self, got: Outputs) -> tuple[Mismatch, Comparison | None]:
        """Return the output whose samples are farthest off, and for a solve the worst residual too."""
        if not self.kernel.entry.inverts:
            want = self.kernel.at(self.files.sites, self.backend)
            return _worst([self._samples(name, own, want[name]) for name, own in got.items()]), None
        sides = equations(self.kernel, self.files.centres, self.files.sites, got, self.backend)
        mismatches, residuals = zip(*(self._residual(name, own) for name, own in sides.items()), strict=True)
        return _worst(mismatches), max(residuals, key=lambda one: one.error / one.tolerance)

    def allowance(self, scale: float) -> _Allowance:
        own, stated = self.kernel.kernel, self.case.tolerance
        return _Allowance(field_tolerance(own.entry, own.params, self.precision) if stated is None else stated, scale)

    def widen(self, allowance: _Allowance, name: str, window: Window) -> None:
        """Allow for the terms that cancel on a window, and for links that are rebuilt from fewer reals there."""
        output = self.output_on(window, {})
        storage, unsplit = self.case.storage, ONE_RANK | {"lanes": 1}
        inputs, outputs = storage.inputs.overridden(unsplit), storage.outputs.overridden(unsplit)
        output = replace(output, packing_error=packing_error(output.reference, inputs, outputs, self.precision, [name]))
        allowance.tolerance = max(allowance.tolerance, tolerance_of(output, name))
        allowance.scale = max(allowance.scale, float(np.max(output.reference.scale(name, self.precision))))

    def _samples(self, name: str, got: HostArray, want: HostArray) -> Mismatch:
        sites, allowance = self.files.sites, self.allowance(float(np.abs(want).max()))
        distances = distances_of(got, want)
        for run, window in sorted(self.kernel.windows(sites), key=lambda both: -distances[both[0]].max()):
            if distances[run].max() > allowance.tolerance * allowance.scale or not allowance.scale:
                self.widen(allowance, name, window)
            if distances[run].max() > allowance.tolerance * allowance.scale:
                break
        return Mismatch(name, sites, got, want, distances / allowance.scale, allowance.tolerance)

    def sums(self, name: str, sums: BlockSums, got: HostArray, want: HostArray, allowance: _Allowance) -> Mismatch:
        origins, distances = sums.origins(), distances_of(got, want)
        reals = self.kernel.outputs[name].reals_of_site
        for number in np.argsort(-distances):
            if distances[number] <= sums.bound(allowance.tolerance, reals) * allowance.scale:
                break
            self.widen(allowance, name, self.kernel.around(origins[number].tolist(), sums.block))
            if distances[number] > sums.bound(allowance.tolerance, reals) * allowance.scale:
                break
        return Mismatch(name, origins, got, want, distances / allowance.scale, sums.bound(allowance.tolerance, reals))

    def _residual(self, name: str, equation: Equation) -> tuple[Mismatch, Comparison]:
        """Judge a solution as a whole check does, by the norm of its residual, and by each element too."""
        solution, applied, source, scrambled = equation
        size, errors = _root_mean_square(source), distances_of(applied, source)
        call = self.output_on(next(self.kernel.windows(self.files.centres))[1], {}).reference.call
        packing = error_from_inputs(call, self.case.storage.inputs, self.precision)
        bound = max(PRECISIONS[self.precision].residual, RESIDUAL_PER_ERROR * (self.case.tolerance or 0.0), packing)
        residual = _root_mean_square(errors) / size
        if not residual < LOOSEST:  # Its size says nothing of that of the right solution.
            return Mismatch(name, self.files.centres, applied, source, errors / size, bound), Comparison(
                residual, bound
            )
        bound *= max(1.0, _root_mean_square(scrambled) / size)
        check_conditioning(bound, self.precision, self.case.tolerance)
        basis = np.linalg.qr(np.stack([solution.ravel(), source.ravel()], axis=1))[0]
        systematic = np.linalg.norm(basis.conj().T @ (applied - source).ravel()) / np.linalg.norm(source)
        if self.case.tolerance is None and systematic > bound / SYSTEMATIC_SHARE:
            bound /= SYSTEMATIC_SHARE  # Rounding leaves hardly anything along the solution or the source.
        of_elements = bound if residual > bound else PEAK_PER_MEAN * bound
        return Mismatch(name, self.files.centres, applied, source, errors / size, of_elements), Comparison(
            residual, bound
        )


def _root_mean_square(values: HostArray) -> float:
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(np.abs(values) ** 2)))


def _worst(mismatches: Sequence[Mismatch]) -> Mismatch:
    return max(mismatches, key=lambda one: (one.fails, one.error / (one.tolerance or 1)))


def sampled_verdict(
    case: Case, files: SampleFiles, backend: Backend, progress: Callable[[int, int], None] | None
) -> Result:
    """Judge the samples that someone's code wrote, and if those are right, its block sums. Diagnose a failure."""
    judge, kernel, sums = _Judge(case, files, backend), files.kernel, files.block_sums
    got = judge.written()
    got_sums = {name: files.read_sums(name, sums) for name in got} if sums else {}
    worst, residual = judge.worst(got)
    diagnosis, of_sums = None, None
    if worst.fails:
        diagnosis = diagnose_samples(worst, kernel, files.sites, got[worst.output], judge.output_on)
    elif sums:
        want, largest = sums.of(kernel, backend, progress)
        each = [judge.sums(name, sums, got_sums[name], want[name], judge.allowance(largest[name])) for name in got]
        of_sums = max(one.tolerance for one in each)
        if (block := _worst(each)).fails:
            worst, diagnosis = block, diagnose_block_sums(block, kernel, sums)
    shown = residual if residual is not None and bool(residual) != worst.fails else worst
    call = kernel.reference(Window.whole(stand_in(kernel.lattice)), backend).call
    result = Result(
        case.name,
        case.family or kernel.entry.family,
        kernel.entry.name,
        backend.name,
        judge.precision,
        reference_name(kernel.entry),
        "pass",
        shown.error,
        shown.tolerance,
        warnings=blind_spots(call),
        true_residual=None if residual is None else residual.error,
        coverage=coverage_of(files, of_sums),
    )
    if diagnosis is None:
        return result
    return replace(
        result,
        status="fail",
        message=f"{worst.output}: {diagnosis.observations[0]}",
        causes=diagnosis.causes,
        observations=diagnosis.observations,
        where=diagnosis.where,
    )
