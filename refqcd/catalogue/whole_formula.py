"""A kernel's formula with all that it relies on: the kernels that it refers to, and the glossary's terms."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from ..conventions.normalisation import Normalisation
from ..parameters import to_json
from . import CATALOGUE, Entry, glossary
from .glossary import Term
from .roles import Role

_CHOSEN_BY_THE_FORMULA = (Role.FORM, Role.PARITY, Role.DAGGER, Role.NORMAL, Role.SCALE)


def relied_on(entry: Entry) -> list[Entry | Term]:
    """List the kernels and terms that a formula needs, then those that they need, then the parameters' meanings."""
    found: list[Entry | Term] = [entry]
    for item in found:  # The list grows until nothing is new.
        needs = item.needs if isinstance(item, Term) else item.uses
        found += [own for need in needs if (own := CATALOGUE[need] if isinstance(need, str) else need) not in found]
    for role, term in glossary.OF_ROLES.items():
        if name := entry.name_of(role):
            found.append(replace(term, text=term.text.format(name)))
    has_fermions = entry.name_of(Role.MASS) or any(kind.is_fermion for kind in entry.inputs.values())
    return found[1:] + [glossary.AS_WRITTEN] * bool(has_fermions and entry.normalisation is Normalisation.NONE)


def whole_formula(entry: Entry) -> Iterator[str]:
    """Yield the lines of a formula and its definitions, as Markdown that also reads well as plain text."""
    yield from (_verbatim(entry), "")
    needed = relied_on(entry)
    for other in needed:
        if isinstance(other, Entry):
            yield from (f"It refers to `{other.name}`{_fixed_parameters(other, entry)}:", "", _verbatim(other), "")
    yield from (f"- {term.text}" for term in needed if isinstance(term, Term))
    yield from (f"- `{name}` is `{other}` if it is null." for name, other in entry.defaults_to.items())


def _verbatim(entry: Entry) -> str:
    """In a code block no character is markup, whoever wrote the formula."""
    return textwrap.indent(entry.formula.strip() or "No formula is given.", "    ")


def _fixed_parameters(other: Entry, entry: Entry) -> str:
    """Give the values of those parameters of a kernel which the one that uses it lacks."""
    values = [
        f"{name} = {other.defaults_to.get(name) or json.dumps(to_json(parameter.default))}"
        for name, parameter in other.parameters.items()
        if not (name in entry.parameters or parameter.required or other.settings[name].role in _CHOSEN_BY_THE_FORMULA)
    ]
    return f", by default with {', '.join(values)}" if values else ""
