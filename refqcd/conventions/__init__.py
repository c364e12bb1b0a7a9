"""Other codes' layouts, gamma bases, normalisations and kernel names, as thin adapters onto refqcd's own."""

from .conversion import convert, from_convention, to_convention
from .formulas import Formulas
from .layout import Layout
from .named import CONVENTIONS, Convention, get_convention

__all__ = [
    "CONVENTIONS",
    "Convention",
    "Formulas",
    "Layout",
    "convert",
    "from_convention",
    "get_convention",
    "to_convention",
]
