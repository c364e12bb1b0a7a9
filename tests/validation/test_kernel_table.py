"""The docs' table of kernels is that of the catalogue."""

from pathlib import Path

from refqcd.catalogue import CATALOGUE
from refqcd.validation.selftest.kernel_table import kernel_table

PAGE = Path(__file__).parents[2] / "docs" / "catalogue.md"


def test_the_page_is_current():
    command = "python -m refqcd.validation.selftest.kernel_table docs/catalogue.md"
    assert PAGE.read_text(encoding="utf-8") == kernel_table(), f"run {command}"


def test_the_page_names_every_kernel():
    page = kernel_table()
    assert [name for name in CATALOGUE if f"`{name}`" not in page] == []


def test_every_kernel_has_a_formula():
    assert [name for name, entry in CATALOGUE.items() if not entry.formula] == []
