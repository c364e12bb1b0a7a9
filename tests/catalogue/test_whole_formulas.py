"""An export's README defines every symbol of a kernel's formula, and holds every kernel that it refers to."""

import re
from dataclasses import replace

import pytest

from refqcd.catalogue import CATALOGUE, Entry, glossary
from refqcd.catalogue.convention_departures import subjects_of
from refqcd.catalogue.glossary import Term
from refqcd.catalogue.whole_formula import relied_on, whole_formula
from refqcd.conventions.formulas import Formulas
from refqcd.validation.exporting.instructions import formula_notes

GREEK, LOWERED = "α-ωΑ-Ω", "₀-₉₊₋"
NO_SYMBOLS = {*"−·×²…≠∈ⁿ⁻¹±½", "SU", "CG", "DeGrand", "zMöbius", "ε_xyzt"}
SHORT_WORDS = {"an", "as", "at", "be", "by", "do", "if", "in", "is", "it", "no", "of", "on", "or", "so", "to", "up"}
LATIN = "[A-Za-z](?:[A-Za-z0-9öü]|_[A-Za-z0-9])*"
TOKEN = re.compile(rf"γ[xyzt5]|ε_\w+|(?:[{GREEK}]|{LATIN})[{LOWERED}]*|[^\x00-\x7f]")
PROSE = re.compile(r"'s\b|(?:^|(?<=\. ))A(?= [a-z2]\S+ )|(?<= )a(?= [\w`]{2})")
"""The genitive and the articles."""
DEFINED_IN_PLACE = re.compile(rf"(?<![^ (])((?:[{GREEK}]|{LATIN})[{LOWERED}]*)(?:ψ\)|_[μν]+)?(?:\(\w\))? (?:=|is) ")
"""As in "M = ", "(Dψ)(x) = " and "where S is"."""


def symbols_in(text):
    """Take for a symbol each word that is quoted, short, not spelt as English is, or beside an operator."""
    yield from re.findall("`([^`]*)`", text)
    text = re.sub("`[^`]*`", " ", PROSE.sub(" ", text))
    for match in TOKEN.finditer(text):
        word, before, after = match[0], text[: match.start()], text[match.end() :]
        in_formula = re.search(r"( [+−←] |[·/^_])$", before) or re.match(r" [+−=←] |[·/^(\[†²]", after)
        is_english = re.fullmatch("[A-Z]?[a-zöü]{2,}|[A-Z]{3,}", word) and len(word) > 2
        if word not in NO_SYMBOLS and (in_formula or not (is_english or word.lower() in SHORT_WORDS)):
            yield word


def undefined(entry):
    """List the symbols and references of a whole formula that it does not define, and parameters that it omits."""
    needed = relied_on(entry)
    kernels = [entry, *(other for other in needed if isinstance(other, Entry))]
    terms = [glossary.NOTATION, *(term for term in needed if isinstance(term, Term))]
    texts = [*(kernel.formula for kernel in kernels), *(term.text for term in terms)]
    shown = "\n".join([*formula_notes(Formulas(), {entry: subjects_of(entry)}), *whole_formula(entry)])
    assert all(text in shown for text in texts)

    known = {symbol for term in terms for symbol in term.symbols.split()}
    for kernel in kernels:
        known |= {kernel.name, *kernel.inputs, *kernel.outputs, *kernel.parameters}
        known |= {str(choice) for parameter in kernel.parameters.values() for choice in parameter.kind.choices}
        known |= set(DEFINED_IN_PLACE.findall(kernel.formula))
    factors = "|".join(re.escape(name) for name in known if len(name) <= 2 or "_" in name)
    words = [word for text in texts for word in symbols_in(text)]
    missing = {word for word in words if word not in known and not re.fullmatch(f"(?:{factors})+", word)}
    used = {*re.findall(r"\w+", " ".join(texts), re.ASCII), *"".join(words)}
    return missing | {f"the meaning of {name}" for name in entry.parameters if name not in used}


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_whole_formula_leaves_nothing_undefined(name):
    assert not undefined(CATALOGUE[name]), "declare what the formula needs in refqcd/catalogue/whole_formula.py"


@pytest.mark.parametrize(
    ("addition", "missing"),
    [
        ("Plus λ.", "λ"),
        ("Times Z.", "Z"),
        ("Plus a·ψ.", "a"),
        ("Minus shift·ψ.", "shift"),
        ("Then Proj(U).", "Proj"),
        ("With the links of `hisq_links`.", "hisq_links"),
        ("As in wilson_hop.", "wilson_hop"),
    ],
)
def test_an_undefined_symbol_or_reference_is_noticed(addition, missing):
    wilson = CATALOGUE["wilson"]
    assert undefined(replace(wilson, formula=f"{wilson.formula} {addition}")) == {missing}


def test_an_entry_that_leaves_out_what_it_uses_is_noticed():
    assert undefined(replace(CATALOGUE["twisted_clover"], uses=())) >= {"clover", "γ5"}


def test_no_kernel_gives_a_symbol_two_meanings():
    for entry in CATALOGUE.values():
        symbols = [s for term in relied_on(entry) if isinstance(term, Term) for s in term.symbols.split()]
        agreeing = {"X", "←", "A"}  # An argument; an assignment; the site term, as an input and in the forms.
        assert {symbol for symbol in symbols if symbols.count(symbol) > 1} <= agreeing, entry.name


def test_the_glossary_defines_what_it_claims_to_and_nothing_is_unused():
    terms = [term for term in vars(glossary).values() if isinstance(term, Term)]
    used = [glossary.NOTATION, *(term for entry in CATALOGUE.values() for term in relied_on(entry))]
    assert [term for term in terms if term not in used] == []
    assert [symbol for term in terms for symbol in term.symbols.split() if symbol not in term.text] == []
