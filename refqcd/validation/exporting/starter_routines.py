"""What a starter program declares for each kernel, in any language: its parameters and arrays, and their types."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ... import parameters as kinds
from ...catalogue.convention_kernel import stated_parameters
from ...conventions.contraction_parameters import FourMomenta, Gamma, GammaPairs, Gammas
from ...parameters import Kind, kind_of
from .case_files import ArrayFiles, array_files, parameter_values, tokens
from .instructions import Exported

_WIDENING = ("int", "real", "complex", "word")
_DECLARED_TYPES: dict[Kind | None, tuple[str, bool]] = {
    kind_of(alias): declared
    for alias, declared in (
        (kinds.Real, ("real", False)),
        (kinds.Reals, ("real", True)),
        (kinds.Complex, ("complex", False)),
        (kinds.Complexes, ("complex", True)),
        (kinds.Boundary, ("complex", True)),
        (kinds.PerSlice, ("complex", True)),
        (FourMomenta, ("int", True)),
        (Gamma, ("word", False)),
        (Gammas, ("word", True)),
        (GammaPairs, ("word", True)),
    )
}
"""The type of a parameter and whether it is a list, where one case's value does not show all that it may be."""
_RESERVED = """alignas alignof and asm auto bitand bitor bool break case catch char class compl complex concept const
    constexpr continue decltype default delete do double else enum errno explicit export extern false float for friend
    goto if imaginary inline int linux long mutable namespace new noexcept not nullptr operator or private protected
    public register requires restrict return short signed sizeof static stderr stdin stdout struct switch template this
    throw true try typedef typeid typename typeof union unix unsigned using virtual void volatile while xor"""
"""Keywords and macros of C and C++. Fortran reserves no words."""
_LONGEST_NAME = 44
"""Fortran allows 63 characters, and the templates add prefixes."""
_COMMENT_WIDTH = 110


class StarterParameter(NamedTuple):
    key: str
    variable: str
    type: str
    is_list: bool
    is_per_slice: bool
    remark: str


class StarterArray(NamedTuple):
    name: str
    part: str
    variable: str
    type: str
    """The stored type. It is empty, which means bytes, if the cases differ in it."""
    complex_type: str
    """The complex type that holds the same, if there is one."""
    remark: str
    reversed_remark: str


class Routine(NamedTuple):
    """All cases of one kernel."""

    kernel: str
    name: str
    formula: list[str]
    parameters: list[StarterParameter]
    inputs: list[StarterArray]
    outputs: list[StarterArray]


def routines_of(cases: Sequence[Exported]) -> list[Routine]:
    """Describe a routine for each kernel, which has all that any of its cases has."""
    routines, names = [], set[str]()
    for entry in {case.kernel.entry.name: case.kernel.entry for case in cases}.values():
        own, variables = [case for case in cases if case.kernel.entry.name == entry.name], {"opened"}
        parameters = list(_parameters(own, variables))
        inputs, outputs = (list(_arrays(own, side, variables)) for side in ("input", "output"))
        formula = textwrap.wrap(f"{entry.name}: {entry.formula}", _COMMENT_WIDTH)
        routines.append(Routine(entry.name, _identifier(entry.name, names), formula, parameters, inputs, outputs))
    return routines


def _identifier(text: str, taken: set[str], ending: str = "_") -> str:
    """Make a name that C and Fortran accept, and that is not among those `taken`, to which it is added."""
    name = re.sub("[^a-z0-9]", "_", text.lower())[:_LONGEST_NAME]
    name = name if name[:1].isalpha() else f"v{name}"
    name += "_" * (name in _RESERVED.split())
    while {name, f"{name}_length"} & taken:
        name += ending
    taken |= {name, f"{name}_length"}
    return name


def _type_of(token: str) -> str:
    number = r"-?[0-9.]+(e[-+]?[0-9]+)?"
    patterns = {"int": "-?[0-9]{1,9}", "real": number, "complex": rf"\({number},{number}\)"}
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, token)), "word")


def _parameters(cases: Sequence[Exported], variables: set[str]) -> Iterator[StarterParameter]:
    """A code's own kernel declares nothing about its parameters, so their values have to tell."""
    first, stated = cases[0], [parameter_values(case) for case in cases]
    declared = {} if first.is_own else stated_parameters(first.kernel.entry, first.requested.convention.formulas)
    for key in dict.fromkeys(key for values in stated for key in values):
        values, kind = [own[key] for own in stated if key in own], declared[key].kind if key in declared else None
        least, is_list = _DECLARED_TYPES.get(kind, ("int", False))
        words = [token for value in (*values, *(kind.choices if kind else ())) for token in tokens(value)]
        widest = max([least, *map(_type_of, words)], key=_WIDENING.index)
        is_list = is_list or any(isinstance(value, tuple | list) for value in values)
        is_per_slice = kind is kinds.PER_SLICE
        if kind and kind.choices:
            remark = "One of " + ", ".join(words[len(values) :]) + "; -1 means none" * (None in kind.choices)
        else:
            remark = "One for each slice" if is_per_slice else f"Such as {' '.join(tokens(values[0]))}"
        remark = textwrap.shorten(remark, _COMMENT_WIDTH)
        yield StarterParameter(key, _identifier(key, variables), widest, is_list, is_per_slice, remark)


def _arrays(cases: Sequence[Exported], side: str, variables: set[str]) -> Iterator[StarterArray]:
    alike: dict[tuple[str, str], list[ArrayFiles]] = {}
    for files in (files for case in cases for files in array_files(case) if files.side == side):
        alike.setdefault((files.name, files.part), []).append(files)
    addend = cases[0].kernel.entry.addend
    if side == "input" and addend and (addend, "") not in alike:  # Variants that add it store it as they do the source.
        source = list(cases[0].kernel.entry.inputs)[-2]
        alike |= {(addend, part): own for (name, part), own in alike.items() if name == source}
    for (name, part), own in alike.items():
        members = [files.member for files in own]
        stored = members[0].dtype.name if len({member.dtype for member in members}) == 1 else ""
        is_complex = stored in ("float64", "float32") and all([*member.axes][-1:] == ["reim"] for member in members)
        remarks = [
            ", ".join(f"{axis} {length}" for axis, length in axes) or "one number"
            for axes in (list(members[0].axes.items()), list(members[0].axes.items())[::-1][is_complex:])
        ]
        varies = f", in {cases[0].requested.name}" * (len(set(map(str, members))) > 1 and len(own) == len(cases))
        variable = _identifier(name + part, variables, "_out" if side == "output" else "_in")
        complex_type = f"complex {stored}" * is_complex
        yield StarterArray(name, part, variable, stored, complex_type, *(remark + varies for remark in remarks))
