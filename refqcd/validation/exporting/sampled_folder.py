"""The files of a folder whose inputs are generated, and whose outputs are samples."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from refqcd_backends import Backend, ParameterError

from ...catalogue import Entry
from ...conventions.arrangement import Shape
from ...conventions.layout import Layout
from ...files import check_output, write_text
from ..folders.cases import naming_errors
from ..folders.manifest import SITE_TABLE_FILE
from ..folders.sample_files import Sampling, list_name, list_text
from ..folders.stored_arrays import CaseFolderError
from ..folders.stored_fields import StoredArray
from ..sampling.block_sums import WEIGHTS_FIELD, BlockSums
from ..sampling.placement import choose_samples
from ..sampling.windowed_kernel import CannotSampleError, WindowedKernel, why_not_sampled
from ..sampling.windows import with_extents
from .case_files import case_file
from .instructions import Exported
from .libraries import libraries
from .requested_case import RequestedCase
from .sampled_instructions import SampledCase, sampled_instructions
from .writing import earlier_outputs, manifest_text, move_aside

_CASES_IN_FULL = 3
"""More cases than these share the time and the space that these would take."""
_log = logging.getLogger(__name__)


def entries_to_sample(
    entries: Sequence[Entry], patterns: str | Sequence[str], *, is_asked_for: bool, has_fields: bool
) -> list[Entry]:
    """Refuse a kernel that was named and cannot be sampled. Leave out those that only a glob or a family chose."""
    if not is_asked_for:
        raise ParameterError("block sums are a part of a sampled case; give --sampled too")
    if has_fields:
        raise ParameterError("the inputs of a sampled case are generated, so it takes neither --gauge nor --input")
    named = {pattern.strip().lower() for pattern in ([patterns] if isinstance(patterns, str) else patterns)}
    reasons = {entry: reason for entry in entries if (reason := why_not_sampled(entry))}
    for entry, reason in reasons.items():
        if entry.name.lower() in named or len(reasons) == len(entries):
            raise CannotSampleError(reason)
    for reason in reasons.values():
        _log.warning("refqcd: warning: %s", reason)
    return [entry for entry in entries if entry not in reasons]


def write_sampled_folder(
    out: Path,
    requests: Sequence[tuple[RequestedCase, Shape]],
    seed: int,
    backend: Backend,
    *,
    block_sums: bool,
    overwrite: bool,
) -> list[str]:
    """Write cases that were drawn up on small lattices, each for the lattice that comes with it. Return their names."""
    check_output(out / "manifest.json", overwrite=overwrite, makes_folders=True, error=CaseFolderError)
    layout, inputs = requests[0][0].convention.layout, dict[tuple[str, Shape], StoredArray]()
    if layout.files != "raw":
        raise ParameterError("samples are raw files, so --sampled does not go with --npy")
    kernels, cases, texts = list(_windowed(requests, seed)), [], libraries()
    for requested, kernel in kernels:
        with naming_errors(f"cannot export {requested.name}"):
            sums = _block_sums(kernel) if block_sums else None
            samples = choose_samples(kernel, backend, min(1.0, _CASES_IN_FULL / len(kernels)))
        centres = len(samples.centres) if kernel.entry.inverts else None
        sampling = Sampling(seed, len(samples.sites), centres, sums.block if sums else None)
        cases.append(case := SampledCase(_exported(requested, kernel, inputs), kernel, sampling, sums))
        texts[f"cases/{requested.name}.txt"] = _case_file(case, layout)
        texts[list_name(requested.name)] = list_text(samples.sites, kernel.lattice, layout)
        if centres:
            texts[list_name(requested.name, centres=True)] = list_text(samples.centres, kernel.lattice, layout)
    names, exported = [case.name for case in cases], [case.exported for case in cases]
    texts |= {"cases.txt": "".join(f"{name}\n" for name in names), "README.md": sampled_instructions(cases, layout)}
    if layout.site_table is not None:
        texts[SITE_TABLE_FILE] = layout.site_table.text
    stated = {case.name: {k: v for k, v in case.sampling._asdict().items() if v is not None} for case in cases}
    texts["manifest.json"] = manifest_text(exported, layout, list(inputs.values()), stated)
    for name in texts:
        check_output(out / name, overwrite=overwrite, makes_folders=True, error=CaseFolderError)
    move_aside(out, earlier_outputs(out, exported, overwrite=overwrite))
    for name, text in texts.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        write_text(out / name, text)
    return names


def _windowed(
    requests: Sequence[tuple[RequestedCase, Shape]], seed: int
) -> Iterator[tuple[RequestedCase, WindowedKernel]]:
    """Leave out the variants that differ in their links only, and those that cannot be sampled, with their stages."""
    kept: dict[str, Any] = {}
    for requested, lattice in requests:
        statement = requested.kernel, requested.params
        if (requested.stage_of not in kept) if requested.stage_of else (statement in kept.values()):
            continue
        shapes = tuple(with_extents(field.shape, lattice) for field in requested.fields)
        with naming_errors(f"cannot export {requested.name}"):
            try:
                kernel = WindowedKernel(requested.convention, requested.kernel, requested.params, shapes, seed)
                if kernel.entry.is_users:
                    kernel.check_declared_reach()
            except CannotSampleError as error:
                if not (kept and (requested.is_variant or requested.stage_of)):
                    raise
                _log.warning("refqcd: warning: %s is left out: %s", requested.name, error)
                continue
        if not requested.stage_of:
            kept[requested.name] = statement
        yield requested, kernel


def _block_sums(kernel: WindowedKernel) -> BlockSums:
    if kernel.entry.inverts:
        raise CannotSampleError("a solve has no block sums, since the right ones take a solve on the whole lattice")
    return BlockSums.finest(kernel.lattice, kernel.convention.layout.ranks, kernel.seed)


def _exported(
    requested: RequestedCase, kernel: WindowedKernel, inputs: dict[tuple[str, Shape], StoredArray]
) -> Exported:
    """Describe the arrays on the whole lattice. Inputs of one name and shape share a key through `inputs`."""
    layout, own = requested.convention.layout, kernel.kernel
    names = list(own.entry.inputs_for(own.params))
    for name, kind, shape in zip(names, own.input_kinds, kernel.shapes, strict=True):
        keys = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        key = next(key for key in keys if key not in {stored.name for stored in inputs.values()})
        inputs.setdefault((name, shape), StoredArray(layout, key, kind, shape, np.dtype(complex)))
    outputs = [StoredArray(layout, name, *output) for name, output in kernel.sampled_outputs.items()]
    return Exported.of(requested, own, [inputs[both] for both in zip(names, kernel.shapes, strict=True)], outputs)


def _case_file(case: SampledCase, layout: Layout) -> str:
    lines = [line for line in case_file(case.exported, layout, "").splitlines() if not line.startswith("input.")]
    values: dict[str, Sequence[Any]] = {
        "stored.byte_order": [layout.byte_order],
        "sampled.seed": [case.sampling.seed],
        "sampled.list": [list_name(case.name)],
        "sampled.count": [case.sampling.sites],
    }
    if case.exported.requested.stage_of:
        values["case.stage"] = [case.exported.requested.stage]
    if case.sums:
        values |= {"sampled.block": case.sums.block, "sampled.weights": [WEIGHTS_FIELD]}
    fields = zip(case.exported.input_names, case.kernel.fields, strict=True)
    values |= {f"generated.{name}": field.description for name, field in fields}
    values |= {f"sampled.output.{name}": [own.reals_of_site] for name, own in case.kernel.sampled_outputs.items()}
    return "\n".join([*lines, *(" ".join(map(str, (key, *own))) for key, own in values.items())]) + "\n"
