"""`refqcd list`, and `refqcd export --list`."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from ..catalogue import CATALOGUE, Entry
from ..catalogue.convention_kernel import stated_parameters
from ..catalogue.roles import Role
from ..catalogue.whole_formula import whole_formula
from ..conventions.formulas import Formulas
from ..conventions.named import NATIVE, get_convention
from ..parameters import is_selected, not_among, to_json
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
    if not found:
        raise not_among("kernel", word, CATALOGUE)
    named = next((entry for entry in found if entry.name.lower() == text), found[0] if len(found) == 1 else None)
    if named is None:
        _print(line for entry in found for line in (_signature(entry, chosen.formulas), f"    {entry.formula}"))
        return
    _print(_description(named, chosen.name, chosen.formulas))
    if others := [entry.name for entry in found if entry is not named]:
        _print(["", f"Also matching {word}: {', '.join(others)}"])


def print_kernels(patterns: Sequence[str], convention: str) -> None:
    """Print a line for each kernel, or for those that globs choose a line and the formula."""
    formulas = get_convention(convention).formulas
    entries = [entry for entry in CATALOGUE.values() if is_selected(patterns, entry.name, entry.family)]
    if not entries:
        raise not_among("kernel or family", patterns[0], CATALOGUE)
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
    yield from (f"- {note}" for note in formula_notes(formulas))
    yield from ("", "Inputs:")
    for name, kind in entry.inputs.items():
        yield f"  {name}: {kind.name}" + f", only with {entry.name_of(Role.ADDEND)}" * (name == entry.addend)
    yield from ("Outputs:", *(f"  {name}: {kind.name}" for name, kind in entry.outputs.items()))
    yield from ("Parameters:", *_parameters(plan))
    yield from (f"Variants ({len(plan.variants)}):", *(f"  {variant.name}" for variant in plan.variants))


def _parameters(plan: VariantPlan) -> Iterator[str]:
    for name, parameter in plan.parameters.items():
        default = "required" if parameter.required else f"by default {_as_typed(parameter.default)}"
        yield f"  {name}: {parameter.kind.description}; {default}"
        yield f"      tried with {', '.join(map(_as_typed, plan.values[name]))}"


def _as_typed(value: Any) -> str:
    """Write a value as `export --set` takes it."""
    return value if isinstance(value, str) else json.dumps(to_json(value), separators=(",", ":"), default=str)
