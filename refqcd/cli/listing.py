"""`refqcd list`, and `refqcd export --list`."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from ..catalogue import CATALOGUE, Entry
from ..catalogue.convention_departures import exemptions, subjects_of
from ..catalogue.convention_kernel import stated_parameters
from ..catalogue.roles import Role
from ..catalogue.whole_formula import whole_formula
from ..conventions.formulas import Formulas
from ..conventions.named import NATIVE, get_convention
from ..conventions.registry import ADAPTERS, unknown_kernel
from ..conventions.translation import adapter_parameters
from ..parameters import Parameter, is_selected, to_json
from ..validation.checking.function_variants import VariantPlan, plan_variants
from ..validation.exporting.instructions import formula_notes
from .common import ConventionOption, console
from .completion import kernel_names
from .user_entries import LoadOption


def command(
    word: Annotated[
        str | None,
        typer.Argument(
            help="A kernel to describe; or a glob, or text to look for in names and formulas.",
            autocompletion=kernel_names,
            show_default=False,
        ),
    ] = None,
    convention: ConventionOption = None,
    load: LoadOption = None,
) -> None:
    """Find kernels, and show one's formula, parameters and variants."""
    chosen = get_convention(convention or NATIVE)
    if word is None:
        print_kernels([], chosen.name)
        return
    text = word.strip().lower()
    found = [entry for entry in CATALOGUE.values() if _mentions(entry, text)]
    codes = [chosen.name] if chosen.name in ADAPTERS else list(ADAPTERS)
    # A routine that only passes its parameters on to its namesake has nothing of its own to show.
    theirs = [
        (code, name)
        for code in codes
        for name, adapter in ADAPTERS[code].items()
        if name not in CATALOGUE or any(adapter_parameters(adapter))
    ]
    matching = [(code, name) for code, name in theirs if text in name.lower() or is_selected([text], name)]
    if not found and not matching:
        raise unknown_kernel(word, dict.fromkeys([*CATALOGUE, *(name for _, name in theirs)]))
    named = next((entry for entry in found if entry.name.lower() == text), None)
    exact = [(code, name) for code, name in matching if name.lower() == text and (not named or code == chosen.name)]
    if named is None and not exact and len(found) == 1:
        named = found[0]
    described = exact or (matching if not found and len(matching) == 1 else [])
    sections = [list(_description(named, chosen.name, chosen.formulas))] if named else []
    sections += [list(_codes_own(code, name)) for code, name in described]
    others = [entry for entry in found if entry is not named]
    if others and sections:
        sections.append([f"Also matching {word}: {', '.join(entry.name for entry in others)}"])
    elif others:
        sections.append([line for one in others for line in (_signature(one, chosen.formulas), f"    {one.formula}")])
    for code in codes:
        if names := [name for owner, name in matching if owner == code and (owner, name) not in described]:
            sections.append([f"In a manifest with the convention {code}: {', '.join(names)}"])
    _print(["\n\n".join(map("\n".join, sections))])


def _codes_own(code: str, name: str) -> Iterator[str]:
    yield f"{code}: {name}, for a manifest with the convention {code}"
    parameters = list(adapter_parameters(ADAPTERS[code][name]))
    if not parameters:
        yield "No parameters"
    for condition in dict.fromkeys(condition for condition, _, _ in parameters):
        yield f"With {condition}:" if condition else "Parameters:"
        yield from (_parameter(key, parameter) for when, key, parameter in parameters if when == condition)


def print_kernels(patterns: Sequence[str], convention: str) -> None:
    """Print a line for each kernel, or for those that globs choose a line and the formula."""
    formulas = get_convention(convention).formulas
    entries = [entry for entry in CATALOGUE.values() if is_selected(patterns, entry.name, entry.family)]
    if not entries:
        raise unknown_kernel(patterns[0], CATALOGUE, "kernel or family")
    for entry in entries:
        _print([_signature(entry, formulas), *[f"    {entry.formula}"] * bool(patterns)])


def _print(lines: Iterator[str] | Sequence[str]) -> None:
    console().print("\n".join(lines), soft_wrap=True)


def _mentions(entry: Entry, text: str) -> bool:
    places = (entry.name, entry.family, entry.formula)
    return is_selected([text], entry.name, entry.family) or any(text in place.lower() for place in places)


def _signature(entry: Entry, formulas: Formulas) -> str:
    return f"{entry.family}: {entry.name}({', '.join(entry.inputs)}; {', '.join(stated_parameters(entry, formulas))})"


def _description(entry: Entry, convention: str, formulas: Formulas) -> Iterator[str]:
    plan = plan_variants(entry, formulas, entry.lattice, None, {}, seeded_links=True)
    yield from (_signature(entry, formulas), "", *whole_formula(entry), "")
    yield f"In the convention {convention}:"
    yield from (
        f"- {note}" for note in (*formula_notes(formulas, {entry: subjects_of(entry)}), *exemptions(entry, formulas))
    )
    yield from ("", "Inputs:")
    for name, kind in entry.inputs.items():
        yield f"  {name}: {kind.name}" + f", only with {entry.name_of(Role.ADDEND)}" * (name == entry.addend)
    yield from ("Outputs:", *(f"  {name}: {kind.name}" for name, kind in entry.outputs.items()))
    yield from ("Parameters:", *_parameters(plan))
    yield from (f"Variants ({len(plan.variants)}):", *(f"  {variant.name}" for variant in plan.variants))


def _parameters(plan: VariantPlan) -> Iterator[str]:
    for name, parameter in plan.parameters.items():
        yield _parameter(name, parameter)
        yield f"      tried with {', '.join(map(_as_typed, plan.values[name]))}"


def _parameter(name: str, parameter: Parameter) -> str:
    default = "required" if parameter.required else f"by default {_as_typed(parameter.default)}"
    return f"  {name}: {parameter.kind.description}; {default}"


def _as_typed(value: Any) -> str:
    """Write a value as `export --set` takes it."""
    return value if isinstance(value, str) else json.dumps(to_json(value), separators=(",", ":"), default=str)
