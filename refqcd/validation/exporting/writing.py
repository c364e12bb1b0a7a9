"""The files of an exported folder: inputs, manifest, instructions, and what compiled programs start from."""

import hashlib
import itertools
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from refqcd_backends import Backend, FieldError, per_slab

from ...conventions.arrangement import HostArray, Shape
from ...conventions.conversion import FIELD_KINDS, native_shape
from ...conventions.layout import Layout
from ...files import check_output, write_text
from ...lattice.groups import SU3
from ..folders.capacity import check_disk
from ..folders.cases import listed, naming_errors, output_arrays, output_files
from ..folders.manifest import SITE_TABLE_FILE, stated_parts
from ..folders.sample_files import SAMPLED_FORMAT
from ..folders.stored_arrays import CaseFolderError
from ..folders.stored_fields import Files, StoredArray
from .case_files import LONGEST_CASE_FILE, case_file, storage_lines
from .format_number import format_of
from .instructions import Exported, instructions
from .libraries import libraries, packaged
from .requested_case import RequestedCase
from .starters import starters, without_edited

_INPUTS, _EARLIER_OUTPUTS = "inputs", "earlier-outputs"
_STARTER_HEADER = "refqcd_starter.h"
_log = logging.getLogger(__name__)


def write_folder(
    out: Path, requests: Sequence[RequestedCase], layout: Layout, backend: Backend, *, overwrite: bool
) -> list[str]:
    """Write nothing until every case has proved usable, and the manifest last. Return the names of the cases."""
    check_output(out / "manifest.json", overwrite=overwrite, makes_folders=True, error=CaseFolderError)
    inputs: dict[Any, tuple[StoredArray, HostArray]] = {}
    cases: list[Exported] = []
    for requested in requests:
        with naming_errors(f"cannot export {requested.name}"):
            case, outputs = _exported(requested, layout, backend, inputs)
            _check_storable(case.inputs, requested.fields)
            try:
                _check_storable(case.outputs, outputs)
            except FieldError as error:
                if not (requested.is_variant and cases):
                    raise
                _log.warning("refqcd: warning: %s is left out: %s", requested.name, error)
            else:
                cases.append(case)
    texts = _files_for_programs(out, cases, layout) if layout.files == "raw" else {}
    texts["README.md"] = instructions(cases, layout, _INPUTS, has_starters=_STARTER_HEADER in texts)
    if layout.site_table is not None:
        texts[SITE_TABLE_FILE] = layout.site_table.text
    texts["manifest.json"] = manifest_text(cases, layout, [stored for stored, _ in inputs.values()])
    files = Files(out / _INPUTS, "", layout)
    paths = [files.path(member.name) for stored, _ in inputs.values() for member in stored.members]
    paths += [out / name for name in texts]
    for path in paths:
        check_output(path, overwrite=overwrite, makes_folders=True, error=CaseFolderError)
    earlier = earlier_outputs(out, cases, overwrite=overwrite)
    size = sum(stored.size for stored, _ in inputs.values()) + sum(map(len, texts.values()))
    check_disk("this export", (out, size), error=CaseFolderError)
    for folder in dict.fromkeys(path.parent for path in paths):
        folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as pending:  # An earlier export stays as it was until all new inputs are whole.
        for stored, field in inputs.values():
            stored.write(field, files, pending)
        move_aside(out, earlier)
    for name, text in texts.items():
        write_text(out / name, text)
    return [case.requested.name for case in cases]


def _files_for_programs(out: Path, cases: Sequence[Exported], layout: Layout) -> dict[str, str]:
    """Return the libraries, the starters, and the plain files that they read in place of the manifest."""
    texts = libraries()
    files = [case_file(case, layout, _INPUTS) for case in cases]
    with_storage = [text + storage_lines(case, layout) for case, text in zip(cases, files, strict=True)]
    if max(len(text.encode(errors="replace")) for text in with_storage) <= LONGEST_CASE_FILE:
        texts |= without_edited(starters(cases), out) | {_STARTER_HEADER: packaged(_STARTER_HEADER)}
        files = with_storage
    else:
        _log.warning("refqcd: warning: a case has too many arrays for a starter program, so none is written")
    texts["cases.txt"] = "".join(f"{case.requested.name}\n" for case in cases)
    return texts | {f"cases/{case.requested.name}.txt": text for case, text in zip(cases, files, strict=True)}


def earlier_outputs(out: Path, cases: Sequence[Exported], *, overwrite: bool) -> list[Path]:
    """Outputs that an earlier run left would count as those of the next, should that write none."""
    paths = [path for case in cases for path in output_files(out, case.requested.name, [s.name for s in case.outputs])]
    remedy = "an earlier run left it; choose another folder, or give --overwrite to move such outputs aside"
    for path in paths:
        check_output(path, overwrite=overwrite, remedy=remedy, error=CaseFolderError)
    return paths


def move_aside(out: Path, paths: Sequence[Path]) -> None:
    if paths:
        (out / _EARLIER_OUTPUTS).mkdir(exist_ok=True)
        for path in dict.fromkeys(paths):
            path.replace(out / _EARLIER_OUTPUTS / path.name)
        _log.warning("refqcd: the outputs of an earlier run were moved to %s", out / _EARLIER_OUTPUTS)


def _check_storable(arrays: Sequence[StoredArray], values: Sequence[HostArray]) -> None:
    """Describing an array's files raises an error if its lattice does not suit the layout."""
    for stored, array in zip(arrays, values, strict=True):
        _ = stored.members
        stored.check(array)


def _exported(
    requested: RequestedCase, layout: Layout, backend: Backend, inputs: dict[Any, tuple[StoredArray, HostArray]]
) -> tuple[Exported, list[HostArray]]:
    """Describe a case's files, and compute its outputs. Cases share equal inputs through `inputs`."""
    kernel, own = requested.resolve(), []
    for (name, field), kind, parity in zip(requested.inputs, kernel.input_kinds, kernel.input_parities, strict=True):
        parity = parity if layout.half else None
        five = kernel.five_dimensional and kind.is_fermion
        identity = (tuple(per_slab(_digest, field)), field.shape, kernel.stored_type(kind), parity, five)
        if identity not in inputs:
            stem = name + {None: "", 0: "_even", 1: "_odd"}[parity]
            taken = {stored.name.lower() for stored, _ in inputs.values()}
            keys = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
            key = next(key for key in keys if key.lower() not in taken)
            inputs[identity] = (
                StoredArray(layout, key, kind, field.shape, kernel.stored_type(kind), parity, five),
                field,
            )
        own.append(inputs[identity][0])
    outputs = listed(requested.outputs, requested.compute(backend))
    return Exported.of(requested, kernel, own, output_arrays(layout, kernel, outputs)), list(outputs.values())


def _digest(_: Any, part: HostArray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(part).data).digest()


def manifest_text(
    cases: Sequence[Exported], layout: Layout, inputs: Sequence[StoredArray], sampled: Mapping[str, Any] | None = None
) -> str:
    """Spell out every part, so that the folder does not depend on what a convention's name stands for.

    `sampled` holds that key of each case, if the cases are sampled.
    """
    convention = cases[0].requested.convention
    storage: dict[str, Any] = stated_parts(layout)
    if inputs:
        extents = inputs[0].arrangement.extents
        ls = next((stored.shape[0] for stored in inputs if stored.kind.has_slices and len(stored.shape) == 7), None)
        storage |= {"extents": extents} | ({"ls": ls} if ls else {})
        is_su3 = all(case.kernel.entry.group == SU3 for case in cases)  # Cases of several groups may share a file.
        storage["fields"] = {one.name: _kind_or_shape(one, extents, ls) if is_su3 else one.shape for one in inputs}
    entries = {case.requested.name: _manifest_entry(case, cases[0].requested) for case in cases}
    if sampled:
        head = {"format": SAMPLED_FORMAT, "convention": convention.name}
        entries = {name: entry | {"sampled": sampled[name]} for name, entry in entries.items()}
    else:
        head = {"format": format_of(cases, layout), "convention": convention.name, "inputs": _INPUTS}
    sections = {
        "formulas": vars(convention.formulas),
        "layout": storage,
        "cases": entries,
    }
    lines = [f' "{key}": {json.dumps(value)}' for key, value in head.items()]
    for key, section in sections.items():  # A line for each part and each case, which people can edit.
        body = ",\n".join(f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in section.items())
        lines.append(f' "{key}": {{\n{body}\n }}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _kind_or_shape(stored: StoredArray, extents: Sequence[int], ls: int | None) -> str | Shape:
    """A manifest has words for some kinds only, and one Ls."""
    for word, kind in FIELD_KINDS.items():
        if kind.holds == stored.kind.holds and native_shape(kind, extents, ls or 1) == stored.shape:
            return word
    return stored.shape


def _manifest_entry(case: Exported, first: RequestedCase) -> dict[str, Any]:
    requested = case.requested
    entry = {
        "kernel": requested.kernel,
        "family": requested.family,
        "inputs": [stored.name for stored in case.inputs],
        "params": case.json_params,
        "outputs": [stored.name for stored in case.outputs],
    }
    if requested.convention.formulas != first.convention.formulas:
        entry["formulas"] = vars(requested.convention.formulas)
    return entry | ({"stage_of": requested.stage_of, "stage": requested.stage} if requested.stage_of else {})
