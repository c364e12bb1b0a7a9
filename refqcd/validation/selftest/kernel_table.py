"""The catalogue as a page of the docs: `python -m refqcd.validation.selftest.kernel_table docs/catalogue.md`."""

import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...catalogue import CATALOGUE, Entry
from ...catalogue.even_odd_forms import FORMS_IN_WORDS
from ...catalogue.roles import Role
from ...files import write_text
from ..folders.gold import gold_cases, gold_sources, packaged_gold

_Sources = Mapping[str, Sequence[str]]

_INTRODUCTION = f"""\
# The kernels

This generated page gives every kernel in refqcd's own convention. `refqcd list KERNEL` adds its inputs, parameters,
defaults and variants. Symbols are defined there, and in [fields](fields.md), [fermions](fermions.md) and
[gauge fields](gauge.md).

**Gold** names the programs whose output confirms a kernel. With **none**, it is checked only by its identities and
across backends.

{textwrap.fill(FORMS_IN_WORDS, 120)}
"""

_BLAS = "These are QUDA's routines, under its names. `refqcd list blas` gives their formulas."
_SOLVES = (
    "NAME_solve gives the solution x of scale·M x = ψ for the operator NAME, or of its adjoint with `dagger`. "
    "NAME_multishift solves [shifted systems](fermions.md#checking-a-multishift-solver)."
)
_GAMMA5 = "These are [γ5 times](fermions.md#γ5m) the operator of their name, or times one of its Schur forms."


def kernel_table() -> str:
    """Return the page in Markdown, with a section for each family."""
    sources, sections = gold_sources(gold_cases(packaged_gold())), [_INTRODUCTION]
    with_gamma5 = {name: entry for name, entry in CATALOGUE.items() if _is_gamma5_times(entry)}
    others = [entry for name, entry in CATALOGUE.items() if name not in with_gamma5]
    for family in dict.fromkeys(entry.family for entry in others):
        entries = [entry for entry in others if entry.family == family]
        sections.append(f"## {family}\n")
        if family == "blas":
            sections.append(_names_by_gold(_BLAS, entries, sources))
            continue
        if solves := [entry for entry in entries if entry.inverts]:
            sections.append(_names_by_gold(_SOLVES, solves, sources))
        sections.append(_formulas([entry for entry in entries if not entry.inverts], sources))
    return "\n".join([*sections, "## γ5·M\n", _names_by_gold(_GAMMA5, list(with_gamma5.values()), sources)])


def _is_gamma5_times(entry: Entry) -> bool:
    return bool(entry.name_of(Role.GAMMA5_SIGN)) and all(kind.is_fermion for kind in entry.outputs.values())


def _gold(entry: Entry, sources: _Sources) -> str:
    return ", ".join(sources.get(entry.name, ())) or "**none**"


def _names_by_gold(introduction: str, entries: Sequence[Entry], sources: _Sources) -> str:
    names: dict[str, list[str]] = {}
    for entry in entries:
        names.setdefault(_gold(entry, sources), []).append(f"`{entry.name}`")
    rows = "".join(f"| {', '.join(group)} | {gold} |\n" for gold, group in names.items())
    return f"{textwrap.fill(introduction, 120, break_on_hyphens=False)}\n\n| Kernels | Gold |\n|---|---|\n{rows}"


def _formulas(entries: Sequence[Entry], sources: _Sources) -> str:
    """Kernels NAME_SUFFIX that differ only in the operator NAME share a row."""
    alike: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        operator = next((name for name in entry.uses if entry.name.startswith(f"{name}_")), "")
        alike.setdefault((entry.formula.replace(f"`{operator}`", "NAME"), _gold(entry, sources)), []).append(entry)
    rows = "".join(
        f"| {', '.join(f'`{entry.name}`' for entry in own)} | {_escaped(shared if own[1:] else own[0].formula)} "
        f"| {gold} |\n"
        for (shared, gold), own in alike.items()
    )
    return f"| Kernel | Formula | Gold |\n|---|---|---|\n{rows}"


def _escaped(text: str) -> str:
    return re.sub(r"([|*<])", r"\\\1", text)


if __name__ == "__main__":
    write_text(Path(sys.argv[1]), kernel_table())
