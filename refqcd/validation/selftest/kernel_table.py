"""The catalogue as a page of the docs: `python -m refqcd.validation.selftest.kernel_table docs/catalogue.md`."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...catalogue import CATALOGUE, Entry
from ...files import write_text
from ...parameters import Parameter
from .plan import gold_cases, gold_sources, packaged_gold

_INTRODUCTION = """\
# The kernels

Every kernel that `validate`, `evaluate`, `export`, `check` and `check_kernel` know, in refqcd's own convention.
Fields and operators are defined in [fields.md](fields.md).

- **Inputs** bind by position. One in brackets is taken only with the flag named there.
- **Parameters** show their defaults, and those without one are required. `parity` is that of the result: 0 for even,
  1 for odd, none for all sites.
- **Gold** names the programs whose output confirms the kernel. With **none**, it is checked only by its identities
  and across backends.

The parameter `form` chooses a part of a Dirac operator M = A + K, where A keeps a site's parity and K flips it:
`full` (M), `diagonal` (A), `diagonal_inverse` (A⁻¹), `off_diagonal` (K), `schur` (S = A − K A⁻¹ K), `schur_left`
(A⁻¹S) or `schur_right` (SA⁻¹). `scale` multiplies M first, `dagger` takes the form's adjoint, and `normal` applies O†O.

In BLAS routines a prime marks a new value, and ⟨x, y⟩ = Σ conj(x) y.

This page is generated: `python -m refqcd.validation.selftest.kernel_table docs/catalogue.md`.
"""


def kernel_table() -> str:
    """Return the page in Markdown, with a table for each family."""
    sources, lines = gold_sources(gold_cases(packaged_gold())), [_INTRODUCTION]
    for family in dict.fromkeys(entry.family for entry in CATALOGUE.values()):
        lines += [f"## {family}\n", "| Kernel | Formula | Inputs | Parameters | Gold |", "|---|---|---|---|---|"]
        lines += [_row(entry, sources.get(entry.name, ())) for entry in CATALOGUE.values() if entry.family == family]
        lines.append("")
    return "\n".join(lines)


def _row(entry: Entry, gold: Sequence[str]) -> str:
    inputs = (f"[{name} with `{kind.only_if}`]" if kind.only_if else name for name, kind in entry.inputs.items())
    parameters = (_parameter(name, parameter) for name, parameter in entry.parameters.items())
    formula = re.sub(r"([|*<])", r"\\\1", entry.formula)
    cells = (f"`{entry.name}`", formula, ", ".join(inputs), ", ".join(parameters), ", ".join(gold) or "**none**")
    return f"| {' | '.join(cells)} |"


def _parameter(name: str, parameter: Parameter) -> str:
    words = [choice for choice in parameter.kind.choices if isinstance(choice, str)]
    choices = f" ({', '.join(words)})" if words and name != "form" else ""
    return (f"`{name}`" if parameter.required else f"`{name}={_value(parameter.default)}`") + choices


def _value(value: Any) -> str:
    if np.ndim(value):
        return f"[{','.join(map(_value, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


if __name__ == "__main__":
    write_text(Path(sys.argv[1]), kernel_table())
