"""The examples in the docs of fields, validation and the Python interface run."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["fields.md", "python.md", "validation.md"])
def test_the_examples_run(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert "assert" in code
    exec(code, {"__name__": "example"})
