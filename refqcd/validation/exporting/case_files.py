"""A case as lines of a key and its values, which `refqcd.h` and `refqcd.f90` read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...conventions.layout import Layout
from ...lattice.groups import SU3
from ..folders.stored_fields import Member
from .instructions import Exported, members_of_one_rank

LONGEST_CASE_FILE = 65535
"""The bytes that `refqcd_case` has room for."""


class ArrayFiles(NamedTuple):
    """One file of an input or an output, or one for each rank."""

    side: str
    name: str
    """As the formula names the array."""
    part: str
    """The ending of a file beside the numbers, such as that of their norms."""
    member: Member
    files: int


def array_files(case: Exported) -> Iterator[ArrayFiles]:
    """Describe the files of a case's inputs, and then those of its outputs."""
    inputs = [("input", name, stored) for name, stored in zip(case.input_names, case.inputs, strict=True)]
    for side, name, stored in (*inputs, *(("output", stored.name, stored) for stored in case.outputs)):
        members = members_of_one_rank(stored)
        for member in members:
            part = member.name.removeprefix(stored.name).removeprefix(".rank0")
            yield ArrayFiles(side, name, part, member, len(stored.members) // len(members))


def parameter_values(case: Exported) -> dict[str, Any]:
    """Return the parameters that a program can ask for."""
    values = {name.strip(): value for name, value in case.requested.params.items()}
    for name, other in case.kernel.entry.defaults_to.items():  # C has no way to leave a number unset.
        if name in values and values[name] is None:
            values[name] = case.kernel.params[other]
    return {name: value for name, value in values.items() if name.isidentifier()}


def case_file(case: Exported, layout: Layout, inputs: str) -> str:
    """Write the kernel, the lattice, the parameters, and where the inputs are."""
    values: dict[str, Any] = {"kernel": case.kernel.entry.name, "rank_grid": layout.ranks}
    if case.inputs:
        values["lattice"] = case.inputs[0].shape[-6:-2][::-1]
        fermions = [
            stored.shape[stored.kind.has_right_hand_sides :] for stored in case.inputs if stored.kind.is_fermion
        ]
        values["slices"] = max((shape[0] for shape in fermions if len(shape) == 7), default=1)
    if (group := case.kernel.entry.group) != SU3:
        values |= {"colours": group.colours, "fermion_colours": group.dimension}
    lines = [f"{name} {' '.join(tokens(value))}" for name, value in (values | parameter_values(case)).items()]
    lines += [
        f"input.{name} {inputs}/{stored.name}" for name, stored in zip(case.input_names, case.inputs, strict=True)
    ]
    return "\n".join(lines) + "\n"


def storage_lines(case: Exported, layout: Layout) -> str:
    """Give each array's type, the bytes of one number and of one file, and the number of its files."""
    lines = [f"case.stage {case.requested.stage}"] if case.requested.stage_of else []
    lines.append(f"stored.byte_order {layout.byte_order}")
    for side, name, part, member, files in array_files(case):
        lines.append(f"stored.{side}.{name}{part} {member.dtype.name} {member.dtype.itemsize} {member.size} {files}")
    return "\n".join(lines) + "\n"


def _is_complex(entry: Any) -> bool:
    """A manifest writes a complex number as [re, im]."""
    return isinstance(entry, list) and len(entry) == 2 and not any(isinstance(part, str) for part in entry)


def tokens(value: Any) -> list[str]:
    """Write a value as words without spaces, one for each entry. The rows of a table follow one another."""
    if isinstance(value, tuple | list):
        each = ([f"({','.join(tokens(v))})"] if _is_complex(v) else tokens(v) for v in value)
        return [token for own in each for token in own]
    if isinstance(value, complex):
        return [f"({value.real!r},{value.imag!r})"]
    if value is None or isinstance(value, bool):
        return [str(-1 if value is None else int(value))]
    return ["_".join(str(value).split())]
