"""What an exported folder tells people, in its README."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...algebra.gamma import GAMMA, GAMMA5
from ...catalogue import CATALOGUE, Entry
from ...catalogue.convention_departures import exemptions, subjects_of
from ...catalogue.convention_kernel import ConventionKernel
from ...catalogue.glossary import NOTATION
from ...catalogue.whole_formula import whole_formula
from ...conventions.departures import Feature, Subject, departures
from ...conventions.formulas import BASES, Formulas
from ...conventions.layout import Layout
from ...conventions.layout_notes import encoding_notes
from ...conventions.registry import find_kernel
from ...parameters import to_json
from ..folders.stored_fields import Member, StoredArray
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


def instructions(cases: Sequence[Exported], layout: Layout, inputs: str, *, has_starters: bool) -> str:
    """Say what to compute, and where to write it."""
    lines = [
        "# Cases for your code",
        "",
        "Compute each case below, write its outputs into this folder, and run `refqcd check` on the folder.",
        "Stages are optional: with their outputs, `check` names the first stage that fails.",
    ]
    if any(case.kernel.entry.is_users for case in cases):
        lines.append("`check` needs `--load` with the file that registers your own kernel.")
    if layout.files == "raw":
        lines.append(
            "`refqcd.h` (C, C++, CUDA) and `refqcd.f90` read the parameters and inputs, and write the outputs."
        )
    if has_starters:
        lines += [
            "`starter.c` and `starter.f90` do all that for these cases, and lack only the kernel. In this folder:",
            "",
            "    cc starter.c -o starter -lm                  # or",
            "    gfortran refqcd.f90 starter.f90 -o starter",
            "    ./starter . && refqcd check .",
        ]
    lines += convention_section(cases)
    lines += ["", "## Files", "", *(f"- {note}" for note in _storage_notes(layout))]
    fields = [stored for case in cases for stored in (*case.inputs, *case.outputs) if stored.kind.is_field]
    lines += [f"- {note}" for note in encoding_notes(stored.allocation for stored in fields)]
    lines += kernel_sections(cases)
    for case in cases:
        lines += ["", *_case_notes(case, layout, inputs)]
    return "\n".join(lines) + "\n"


def convention_section(cases: Sequence[Exported]) -> list[str]:
    """Say what holds for all the formulas."""
    convention = cases[0].requested.convention
    subjects: dict[Entry, set[Subject]] = {case.kernel.entry: set() for case in cases}
    for case in cases:
        subjects[case.kernel.entry] |= subjects_of(case.kernel.entry, with_native_parameters=case.is_own)
    notes = formula_notes(convention.formulas, subjects)
    return ["", f"## Formulas ({convention.name})", "", *(f"- {note}" for note in notes)]


def kernel_sections(cases: Sequence[Exported]) -> Iterator[str]:
    """Give each kernel's formula."""
    entries = dict.fromkeys(case.kernel.entry for case in cases)
    for name in dict.fromkeys(entry.name for entry in entries):
        # In a higher representation a formula has the same text, and more to explain.
        entry = max((entry for entry in entries if entry.name == name), key=lambda entry: len(entry.uses))
        yield from ("", f"## The kernel {entry.name}", "", *whole_formula(entry))
        yield from (f"- {note}" for note in exemptions(entry, cases[0].requested.convention.formulas))


def heading_of(case: Exported) -> str:
    """A stage's heading lies below that of its operator."""
    own = case.requested
    return f"### {own.name} (stage {own.stage} of {own.stage_of})" if own.stage_of else f"## {own.name}"


def formula_notes(formulas: Formulas, subjects: Mapping[Entry, Collection[Subject]]) -> Iterator[str]:
    """Say what holds in a convention for these kernels, each of which comes with what conventions change in it."""
    yield NOTATION.text
    yield "Lists run x, y, z, t, or along s. A complex number is [re, im]."
    if formulas.boundary == "edge" and any(Feature.BOUNDARY in own for own in subjects.values()):
        yield "The U of `links` carries no phase: multiply U_μ on the last slice of direction μ by `boundary[μ]`."
    change = BASES[formulas.basis]
    for letter, gamma in zip("xyzt5", np.round(change.T @ [*GAMMA, GAMMA5] @ change), strict=True):
        rows = (" ".join({0: "0", 1: "1", -1: "−1", 1j: "i", -1j: "−i"}[z] for z in row) for row in gamma.tolist())
        yield f"γ{letter}, row by row ({formulas.basis}): {'; '.join(rows)}"
    if formulas.basis != Formulas.basis:
        rows = (" ".join(f"{number + 0:.17g}" for number in row) for row in change.tolist())
        yield f"The matrix that takes a spinor to the DeGrand-Rossi basis, row by row: {'; '.join(rows)}"
    for subject, sentence in departures(formulas):
        if names := list({f"`{entry.name}`": None for entry, own in subjects.items() if subject in own}):
            kernels = "the kernels" if len(names) == len({entry.name for entry in subjects}) else ", ".join(names)
            yield f"**Unlike the formulas shown with {kernels}:** {sentence}"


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
    yield heading_of(case)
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


def members_of_one_rank(stored: StoredArray) -> list[Member]:
    """Describe the first rank's files. Reduced numbers and tables belong to no rank."""
    members = stored.members
    return members[: len(members) // stored.layout.rank_count if stored.kind.is_field else 1]


def _file_notes(verb: str, prefix: str, stored: StoredArray, layout: Layout) -> Iterator[str]:
    is_half = stored.kind.is_field and stored.arrangement.is_half
    sites = f", {'odd' if stored.parity else 'even'} sites only" if is_half else ""
    sites += ", where s counts towards the parity" if stored.five_dimensional and stored.kind.is_fermion else ""
    for member in members_of_one_rank(stored):
        name = prefix + member.name.replace(".rank0", ".rankN")
        file = f"`{name}.bin`, {member.size} bytes" if layout.files == "raw" else f"`{name}.npy`"
        yield f"- {verb} {file}: `{member}`{sites}"
