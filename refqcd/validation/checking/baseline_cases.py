"""Comparing the outputs that two folders hold for the cases of a manifest."""

import filecmp
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from refqcd_backends import ParameterError, RefqcdError, get_backend

from ...catalogue import CATALOGUE
from ...catalogue.convention_kernel import ConventionKernel
from ...catalogue.entry import Call
from ...catalogue.variants import is_same
from ...conventions.registry import find_kernel
from ...conventions.translation import Outputs
from ...lattice.kinds import NUMBERS
from ..comparison.conditions import judged_by_conditions
from ..comparison.difference import compare
from ..comparison.precisions import PRECISIONS, coarsest_precision
from ..comparison.reference import Reference
from ..comparison.results import Cause, Result
from ..comparison.tolerances import sum_tolerance
from ..comparison.user_output import UserOutput
from ..diagnosis.fields import site_parity
from ..folders.cases import Case, read_cases, selected_cases
from ..folders.stored_arrays import CaseFolderError
from .baseline_files import check_finite, compared_files, not_compared
from .packing_errors import error_from_inputs, error_from_outputs
from .stored_outputs import has_outputs, read_outputs
from .user_arrays import verdict_on_arrays
from .verdict import bare_verdict, verdict_on


def compared_cases(
    folder: Path, baseline: Path, only: Sequence[str], precision: str | None, tolerance: float | None
) -> Iterator[Result]:
    """A folder without a manifest has that of the other."""
    described = [path for path in (folder, baseline) if (path / "manifest.json").exists()]
    others = {case.name: case for case in read_cases(described[-1])}
    cases = selected_cases(described[0], only)
    for name in others.keys() - {case.name for case in cases} if not only else ():
        yield not_compared(name, others[name].family, CaseFolderError(f"{folder} has no case {name}"))
    for case in cases:
        try:
            if case.name not in others:
                raise CaseFolderError(f"{baseline} has no case {case.name}")
            new, old = replace(case, folder=folder), replace(others[case.name], folder=baseline)
            if has_outputs(new) or has_outputs(old):
                compared = _compared_case if _is_known(new) and _is_known(old) else _compared_as_files
                yield from compared(new, old, precision, tolerance)
            else:
                yield not_compared(case.name, case.family, None)
        except RefqcdError as error:
            yield not_compared(case.name, case.family, error)


def _is_known(case: Case) -> bool:
    try:
        find_kernel(case.convention, case.kernel, CATALOGUE)
    except ParameterError:
        return False
    return True


def _compared_as_files(new: Case, old: Case, precision: str | None, tolerance: float | None) -> Iterator[Result]:
    """Nothing is known of this kernel's arrays, so both folders must state and store all else alike."""
    stated = [(case.kernel, case.params, case.inputs, case.formulas, case.storage.outputs) for case in (new, old)]
    inputs = {path.name for case in (new, old) for key in case.inputs for path in case.input_folder.glob(f"{key}.*")}
    if stated[0] != stated[1] or any(filecmp.cmpfiles(new.input_folder, old.input_folder, inputs, shallow=False)[1:]):
        raise CaseFolderError(
            f"refqcd does not know the kernel {new.kernel} without --load, so the case {new.name} needs the same "
            f"parameters, layout and input files in {old.folder}"
        )
    layout = new.storage.outputs
    if layout.files == "raw" and (
        layout.byte_order != "little" or layout.type not in ("float64", "float32", "float16")
    ):
        raise CaseFolderError(f"the raw outputs of the unknown kernel {new.kernel} can be read only with --load")
    paths = (path for case in (new, old) for path in case.output_files())
    names = sorted({Path(path.name) for path in paths if (path.suffix == ".bin") == (layout.files == "raw")})
    options = {"precision": precision or new.precision, "tolerance": new.tolerance if tolerance is None else tolerance}
    yield from compared_files(new.folder, old.folder, names, layout.type, **options)


def _compared_case(new: Case, old: Case, precision: str | None, tolerance: float | None) -> Iterator[Result]:
    kernels, host = (new.resolve(), old.resolve()), get_backend("numpy")
    (fields, types), (old_fields, old_types) = new.read_inputs(kernels[0]), old.read_inputs(kernels[1])
    call, old_call = kernels[0].call(fields, host), kernels[1].call(old_fields, host)
    stored = coarsest_precision(*types, *old_types)
    rounding = PRECISIONS[stored].stage + sum(_rebuilding_error(call, case, stored) for case in (new, old))
    if other := _what_differs(call, old_call, kernels, rounding):
        remedy = "export one folder from the other with --from, to give both the same cases"
        raise CaseFolderError(f"the case {new.name} has {other} in {old.folder}; {remedy}")
    reference = Reference(call, kernels[0].translation)
    blanks = _blank_outputs(new, kernels[0], reference)
    got, got_precision = read_outputs(new, kernels[0], blanks, types)
    want, want_precision = read_outputs(old, kernels[1], blanks, old_types)
    if set(got) != set(want):
        raise CaseFolderError(f"the case {new.name} has the outputs {list(got)}, and in {old.folder} {list(want)}")
    check_finite(want, old.folder)
    precision = precision or max(got_precision, want_precision, key=list(PRECISIONS).index)
    kinds = {name: kernels[0].output_kind(name) for name in want}
    stated = new.tolerance if tolerance is None else tolerance
    if (tolerance := stated) is None:  # Each of the two may err.
        terms = max((field.size for field in fields), default=1) if NUMBERS in kinds.values() else 0
        tolerance = 2 * sum_tolerance(call.entry, call.params, precision, terms)
        for case in (new, old):
            tolerance += error_from_inputs(call, case.storage.inputs, precision) + _rebuilding_error(
                call, case, precision
            )
            tolerance += error_from_outputs(call, want, kinds, case.storage.outputs, precision)
    layout = new.storage.outputs
    scales = reference.magnitudes if NUMBERS in kinds.values() else {}
    if not all(compare(got[name], want[name], tolerance) for name in judged_by_conditions(reference, got)):
        output = UserOutput(new.name, new.family, got, {}, reference, lambda _: reference, precision, stated)
        result = _both_by_conditions(output, want)
    else:
        ranks = layout.ranks if layout.rank_count > 1 else None
        result = verdict_on_arrays(got, want, kinds, scales, precision, tolerance, ranks)
    yield replace(result, case=new.name, family=new.family or call.entry.family, kernel=call.entry.name)


def _both_by_conditions(output: UserOutput, baseline: Outputs) -> Result:
    """Two results that differ, and are not unique, agree if both are right."""
    result = verdict_on(output)
    if result and not (result := bare_verdict(replace(output, got=baseline))):
        text = f"The outputs differ, and it is the baseline's that are wrong: {result.message}."
        return replace(result, causes=(Cause("condition", text, None),))
    return result


def _rebuilding_error(call: Call, case: Case, precision: str) -> float:
    """Return how far packed inputs may lie from those that they were made of."""
    names = list(call.input_kinds)
    packed = {name: kind for name, kind in call.input_kinds.items() if case.storage.inputs.packing_of(kind)}
    return error_from_outputs(call, dict(zip(names, call.inputs, strict=True)), packed, case.storage.inputs, precision)


def _what_differs(call: Call, other: Call, kernels: Sequence[ConventionKernel], rounding: float) -> str:
    """Outputs can be compared only if they belong to the same call. The text is empty if they do."""
    if call.entry is not other.entry or not all(is_same(x, other.params[name]) for name, x in call.params.items()):
        return "another kernel or other parameters"
    kernel, (ours, theirs) = kernels[0], ({**one.translation.factors} for one in kernels)
    if not all(is_same(ours.get(name, 1), theirs.get(name, 1)) for name in {*ours, *theirs}):
        return "another sign or factor of its outputs"
    parities = kernel.chosen(kernel.input_parities)
    for name, parity, one, two in zip(call.input_kinds, parities, call.inputs, other.inputs, strict=True):
        if one.shape != two.shape:
            return f"another shape of {name}"
        # One layout may store the parity that the kernel does not read, and the other not.
        is_read = parity is None or site_parity(one, five_dimensional=kernel.five_dimensional) == parity
        if np.any(is_read & (np.abs(one - two) > rounding * np.abs(one).max())):
            return f"another input {name}"
    return ""


def _blank_outputs(case: Case, kernel: ConventionKernel, reference: Reference) -> Outputs:
    """Return arrays with the outputs' shapes and types. The kernel runs only if its declarations do not tell those."""
    shapes = dict(zip(kernel.input_kinds, kernel.shapes, strict=True))
    kinds = {name: kernel.output_kind(name) for name in case.outputs if kernel.entry.execution != "movement"}
    if not kinds or not all(kind in shapes for kind in kinds.values()):
        return reference.outputs
    return {name: np.broadcast_to(0j, shapes[kind]) for name, kind in kinds.items()}
