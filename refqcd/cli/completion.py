"""The names that a shell offers for an argument. Typer keeps those that start with what has been typed."""

from refqcd_backends import BACKENDS

from ..catalogue import CATALOGUE
from ..conventions.named import SELECTABLE


def kernel_names() -> list[str]:
    return list(CATALOGUE)


def convention_names() -> list[str]:
    return list(SELECTABLE)


def backend_names() -> list[str]:
    return list(BACKENDS)
