"""What an exported folder tells people, in its README, and C programs, in a plain file for each case."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...algebra.gamma import GAMMA, GAMMA5
from ...catalogue import CATALOGUE
from ...catalogue.convention_kernel import ConventionKernel
from ...catalogue.glossary import NOTATION
from ...catalogue.whole_formula import whole_formula
from ...conventions.departures import departures
from ...conventions.formulas import BASES, Formulas
from ...conventions.layout import Layout
from ...conventions.layout_notes import encoding_notes
from ...conventions.registry import find_kernel
from ...parameters import to_json
from ..folders.stored_fields import StoredArray
from .requested_case import RequestedCase


@dataclass(frozen=True)
class Exported:
    """A case with the description of its files."""

    requested: RequestedCase
    kernel: ConventionKernel
    inputs: Sequence[StoredArray]
    outputs: Sequence[StoredArray]
    is_own: bool
    """Whether the kernel is one of the convention's own, whose parameters stay as a manifest gave them."""

    @classmethod
    def of(
        cls,
        requested: RequestedCase,
        kernel: ConventionKernel,
        inputs: Sequence[StoredArray],
        outputs: Sequence[StoredArray],
    ) -> "Exported":
        return cls(
            requested, kernel, inputs, outputs, find_kernel(requested.convention.name, requested.kernel, CATALOGUE)[1]
        )

    @property
    def json_params(self) -> dict[str, Any]:
        return {name: value if self.is_own else to_json(value) for name, value in self.requested.params.items()}

    @property
    def input_names(self) -> list[str]:
        """Name each input as the kernel's formula does."""
        names = self.kernel.entry.inputs_for(self.kernel.params)
        used = dict(reversed(list(zip(self.kernel.chosen(range(len(self.inputs))), names, strict=True))))
        return [used.get(number, f"unused{number}") for number in range(len(self.inputs))]


def instructions(cases: Sequence[Exported], layout: Layout, inputs: str) -> str:
    """Say what to compute, and where to write it."""
    convention = cases[0].requested.convention
    lines = [
        "# Cases for your code",
        "",
        "Compute each case below, write its outputs into this folder, and run `refqcd check` on the folder.",
        "Stages are optional: with their outputs, `check` names the first stage that fails.",
    ]
    if layout.files == "raw":
        lines.append("In C, C++ or CUDA, `refqcd.h` reads the parameters and the inputs, and writes the outputs.")
    lines += [
        "",
        f"## Formulas ({convention.name})",
        "",
        *(f"- {note}" for note in formula_notes(convention.formulas)),
    ]
    lines += ["", "## Files", "", *(f"- {note}" for note in _storage_notes(layout))]
    fields = [stored for case in cases for stored in (*case.inputs, *case.outputs) if stored.kind.is_field]
    lines += [f"- {note}" for note in encoding_notes(stored.allocation for stored in fields)]
    for entry in dict.fromkeys(case.kernel.entry for case in cases):
        lines += ["", f"## The kernel {entry.name}", "", *whole_formula(entry)]
    for case in cases:
        lines += ["", *_case_notes(case, layout, inputs)]
    return "\n".join(lines) + "\n"


def formula_notes(formulas: Formulas) -> Iterator[str]:
    """Say what holds for all kernels in a convention."""
    yield NOTATION.text
    yield "Lists run x, y, z, t, or along s. A complex number is [re, im]."
    if formulas.boundary == "edge":
        yield "The stored links carry no phase: multiply U_μ on the last slice of direction μ by `boundary[μ]`."
    change = BASES[formulas.basis]
    for letter, gamma in zip("xyzt5", np.round(change.T @ [*GAMMA, GAMMA5] @ change), strict=True):
        rows = (" ".join({0: "0", 1: "1", -1: "−1", 1j: "i", -1j: "−i"}[z] for z in row) for row in gamma.tolist())
        yield f"γ{letter}, row by row ({formulas.basis}): {'; '.join(rows)}"
    for note in departures(formulas):
        yield f"**Unlike the formulas shown with the kernels:** {note}"


def _storage_notes(layout: Layout) -> Iterator[str]:
    kind = f"bare {layout.byte_order}-endian numbers" if layout.files == "raw" else "NumPy arrays, complex for `reim`"
    yield f"Files hold {kind}. Axes are listed slowest first; `reim` is the real and then the imaginary part."
    yield f"`mu` runs {', '.join(layout.directions)}. A link's index `col` meets the field that it multiplies."
    fastest = layout.site_order[-1]
    if layout.even_odd != "none":
        yield f"`parity` has {layout.even_odd.replace('-', ' sites ')}."
    if layout.even_odd != "none" or layout.half:
        yield f"Within one parity, the site {fastest} has the index floor({fastest}/2) along the axis `{fastest}/2`."
    if not layout.half:
        yield "A result on one parity is stored on the whole lattice, with zeros on the other."
    if "side" in layout.links.split():
        yield "Links are stored on odd sites only: `side` is U(x, μ), and then U(x − μ, μ)."
    if layout.vector or layout.link_vector:
        yield f"`group` and `member` cut up the reals that follow `site` in `{layout.spinor}` or `{layout.links}`."
    if layout.pad:
        yield f"Sites run {', '.join(layout.site_order)}, and {layout.pad} unused ones end each run."
    if any(layout.halo):
        yield f"Blocks have {layout.halo} layers (x, y, z, t) of periodic neighbours on each side, unread in outputs."
    if layout.rank_count > 1:
        order = ", ".join(layout.rank_order)
        yield f"Each rank N of the grid {layout.ranks} (x, y, z, t) has its own files. N counts {order}, slowest first."
    if layout.type == "fixed16":
        yield "A number is int16 × norm / 32767, where norm is the largest |real or imaginary part| at its site."


def _case_notes(case: Exported, layout: Layout, inputs: str) -> Iterator[str]:
    requested, entry = case.requested, case.kernel.entry
    yield (
        f"### {requested.name} (stage {requested.stage} of {requested.stage_of})"
        if requested.stage_of
        else f"## {requested.name}"
    )
    params = case.json_params
    yield from ("", f"- Kernel: `{entry.name}`")
    if case.is_own:
        yield f"- As {requested.convention.name}'s `{requested.kernel.strip()}`, with `{json.dumps(params)}`"
        params = {name: to_json(value) for name, value in case.kernel.params.items()}
    yield f"- Parameters{' of the formula' * case.is_own}: `{json.dumps(params)}`"
    for name, stored in zip(case.input_names, case.inputs, strict=True):
        yield from _file_notes(f"Read {name} from", f"{inputs}/", stored, layout)
    for stored in case.outputs:
        yield from _file_notes(f"Write {stored.name} to", f"{requested.name}.", stored, layout)


def _file_notes(verb: str, prefix: str, stored: StoredArray, layout: Layout) -> Iterator[str]:
    members = stored.members
    is_half = stored.kind.is_field and stored.arrangement.is_half
    sites = f", {'odd' if stored.parity else 'even'} sites only" if is_half else ""
    sites += ", where s counts towards the parity" if stored.five_dimensional and stored.kind.is_fermion else ""
    for member in members[: len(members) // layout.rank_count if stored.kind.is_field else 1]:
        name = prefix + member.name.replace(".rank0", ".rankN")
        file = f"`{name}.bin`, {member.size} bytes" if layout.files == "raw" else f"`{name}.npy`"
        yield f"- {verb} {file}: `{member}`{sites}"


def case_file(case: Exported, layout: Layout, inputs: str) -> str:
    """Write a case as lines of a key and its values, which `refqcd.h` and Fortran's list-directed input can read."""
    values: dict[str, Any] = {"kernel": case.kernel.entry.name, "rank_grid": layout.ranks}
    if case.inputs:
        values["lattice"] = case.inputs[0].shape[-6:-2][::-1]
        values["slices"] = max((s.shape[0] for s in case.inputs if len(s.shape) == 7 and s.kind.is_fermion), default=1)
    values |= {name.strip(): value for name, value in case.requested.params.items()}
    for name, other in case.kernel.entry.defaults_to.items():  # C has no way to leave a number unset.
        if name in values and values[name] is None:
            values[name] = case.kernel.params[other]
    lines = [f"{name} {' '.join(_tokens(value))}" for name, value in values.items() if name.isidentifier()]
    lines += [
        f"input.{name} {inputs}/{stored.name}" for name, stored in zip(case.input_names, case.inputs, strict=True)
    ]
    return "\n".join(lines) + "\n"


def _tokens(value: Any) -> list[str]:
    if isinstance(value, tuple | list):
        return [f"({','.join(_tokens(v))})" if isinstance(v, list) else _tokens(v)[0] for v in value]
    if isinstance(value, complex):
        return [f"({value.real!r},{value.imag!r})"]
    if value is None or isinstance(value, bool):
        return [str(-1 if value is None else int(value))]
    return ["_".join(str(value).split())]
