from pathlib import Path

from refqcd.conventions import CONVENTIONS
from refqcd.conventions.tables import with_current_tables


def test_the_docs_tables_are_current():
    page = (Path(__file__).parents[2] / "docs" / "conventions.md").read_text(encoding="utf-8")
    assert f"| Part | {' | '.join(name for name in CONVENTIONS if name != 'refqcd')} |" in page
    assert page == with_current_tables(page), "run: python -m refqcd.conventions.tables docs/conventions.md"
