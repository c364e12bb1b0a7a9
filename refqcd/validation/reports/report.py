"""The results of a run, with the files that they can be written to."""

import json
import os
from pathlib import Path
from typing import Any

from ...files import write_text
from ..comparison.results import Findings
from .junit import junit_xml


class Report(Findings):
    """All results of a run. It is true if it passed, and `str` describes its failures and what it left out."""

    def write_json(self, path: str | os.PathLike[str]) -> None:
        """Write the results for programs to read."""
        results = [result.to_json() for result in self.results]
        document: dict[str, Any] = {"format": 1, "results": results}
        document |= {"unchecked": self.unchecked, "without_gold": self.without_gold}
        for result in results if self.gold_sources is not None else ():
            result["gold"] = (self.gold_sources or {}).get(result["kernel"], [])
        write_text(Path(path), json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n")

    def write_junit(self, path: str | os.PathLike[str]) -> None:
        """Write the results as JUnit XML, with a test suite for each family."""
        write_text(Path(path), junit_xml(self))

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained page, with the matrix of results and a map of each failure's error."""
        from .page import html_page  # Jinja is slow to load.

        write_text(Path(path), html_page(self))
