"""The tables of docs/conventions.md. `python -m refqcd.conventions.tables docs/conventions.md` renews them."""

import dataclasses
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..files import write_text
from .formulas import Formulas
from .layout import Layout
from .named import CONVENTIONS, EVIDENCE, NATIVE
from .parts import Parts


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _spelt(value: Any) -> str:
    text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return text.lower() if isinstance(value, bool) else text


def _cell(convention: str, group: str, part: str) -> str:
    """A confirmed value is bold, and an assumed one has a question mark."""
    value = f"`{_spelt(getattr(getattr(CONVENTIONS[convention], group), part))}`"
    evidence = EVIDENCE[convention]
    if part in evidence.confirmed.split():
        return f"**{value}**"
    return f"{value}?" if part in evidence.assumed.split() else value


def _values(group: str, parts: type[Parts]) -> str:
    """Only the parts in which some convention differs from another are shown. The native ones are the defaults."""
    own = [getattr(convention, group) for convention in CONVENTIONS.values()]
    differing = [part for part in parts.names() if len({getattr(one, part) for one in own}) > 1]
    others = [name for name in CONVENTIONS if name != NATIVE]
    return _table(["Part", *others], ([f"`{p}`", *(_cell(name, group, p) for name in others)] for p in differing))


def _meanings(parts: type[Parts]) -> str:
    rows = (
        [
            f"`{field.name}={_spelt(field.default)}`",
            field.metadata["kind"].description.removeprefix("one of "),
            field.metadata["meaning"],
        ]
        for field in dataclasses.fields(parts)
    )
    return _table(["Part and default", "Values", "Meaning"], rows)


def with_current_tables(page: str) -> str:
    """Fill each stretch from `<!-- NAME -->` to `<!-- end -->` with the table of that name."""
    remarks = ([f"`{name}`", evidence.remark] for name, evidence in EVIDENCE.items() if evidence.remark)
    tables = {
        "formulas": _values("formulas", Formulas),
        "layouts": _values("layout", Layout),
        "remarks": _table(["Convention", "What it describes"], remarks),
        "formula parts": _meanings(Formulas),
        "layout parts": _meanings(Layout),
    }
    return re.sub(
        r"<!-- ([a-z ]+) -->\n.*?<!-- end -->",
        lambda match: f"<!-- {match[1]} -->\n{tables[match[1]]}<!-- end -->",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    _path = Path(sys.argv[1])
    write_text(_path, with_current_tables(_path.read_text(encoding="utf-8")))
