"""The catalogue as a page of the docs: `python -m refqcd.validation.selftest.kernel_table docs/catalogue.md`."""

import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...catalogue import CATALOGUE, Entry
from ...catalogue.actions import apply_form
from ...catalogue.even_odd_forms import FORMS_IN_WORDS
from ...catalogue.roles import Role
from ...files import write_text
from ...parameters import Parameter, parameters_of
from ..folders.gold import gold_cases, gold_sources, packaged_gold

_INTRODUCTION = f"""\
# The kernels

Every kernel that `validate`, `evaluate`, `export`, `check` and `check_kernel` know, in refqcd's own convention.
Fields are defined in [fields.md](fields.md), the hop D in [fermions.md](fermions.md), and S, R, TA and Proj in
[gauge.md](gauge.md).

- **Inputs** bind by position. One in brackets is taken only with the flag named there.
- **Parameters** show their defaults, and those without one are required. `parity` is that of the result: 0 for even,
  1 for odd, none for all sites.
- **Gold** names the programs whose output confirms the kernel. With **none**, it is checked only by its identities
  and across backends.

Each Dirac operator NAME also takes `form=full`, `parity=none`, `dagger=false`, `normal=false` and `scale=1`.
{textwrap.fill(FORMS_IN_WORDS, 120)}

The kernel NAME_solve, in the family `solve`, gives the solution x of scale·M x = ψ, or of its adjoint with `dagger`. It
takes the operator's own parameters, `dagger`, `scale` and `method` (cg, cgnr, bicgstab). Its gold is in the
operator's row.

In BLAS routines a prime marks a new value, and ⟨x, y⟩ = Σ conj(x) y.

This page is generated: `python -m refqcd.validation.selftest.kernel_table docs/catalogue.md`.
"""


def kernel_table() -> str:
    """Return the page in Markdown, with a table for each family."""
    sources, lines = gold_sources(gold_cases(packaged_gold())), [_INTRODUCTION]
    for family in dict.fromkeys(entry.family for entry in CATALOGUE.values()):
        lines += [f"## {family}\n", "| Kernel | Formula | Inputs | Parameters | Gold |", "|---|---|---|---|---|"]
        lines += [
            _row(entry, sources)
            for entry in CATALOGUE.values()
            if entry.family == family and not _is_plain_solve(entry)
        ]
        lines.append("")
    return "\n".join(lines)


def _is_plain_solve(entry: Entry) -> bool:
    return bool(entry.inverts) and not entry.name_of(Role.SHIFTS)


def _row(entry: Entry, sources: Mapping[str, Sequence[str]]) -> str:
    flag = entry.name_of(Role.ADDEND)
    inputs = (f"[{name} with `{flag}`]" if name == entry.addend else name for name in entry.inputs)
    shared = parameters_of(apply_form) if entry.name_of(Role.NORMAL) else {}
    parameters = (_parameter(name, parameter) for name, parameter in entry.parameters.items() if name not in shared)
    solves = [other.name for other in CATALOGUE.values() if other.inverts == entry.name and _is_plain_solve(other)]
    gold = "; its solve: ".join(", ".join(sources.get(name, ())) or "**none**" for name in (entry.name, *solves))
    formula = re.sub(r"([|*<])", r"\\\1", entry.formula)
    return f"| {' | '.join((f'`{entry.name}`', formula, ', '.join(inputs), ', '.join(parameters), gold))} |"


def _parameter(name: str, parameter: Parameter) -> str:
    words = [choice for choice in parameter.kind.choices if isinstance(choice, str)]
    choices = f" ({', '.join(words)})" if words else ""
    return (f"`{name}`" if parameter.required else f"`{name}={_value(parameter.default)}`") + choices


def _value(value: Any) -> str:
    if np.ndim(value):
        return f"[{','.join(map(_value, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


if __name__ == "__main__":
    write_text(Path(sys.argv[1]), kernel_table())
