"""A report as JUnit XML."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from ..comparison.results import Findings, Result

# XML 1.0 cannot hold these, even as references.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(report: Findings) -> str:
    """Make a test suite of each family, and a test case of each result."""
    families: dict[str, list[Result]] = defaultdict(list)
    for result in report.results:
        families[result.family].append(result)
    root = ElementTree.Element("testsuites", _counts(report.results), name="refqcd")
    without_gold, seen = report.without_gold, Counter[str]()
    for family, results in families.items():
        suite = ElementTree.SubElement(root, "testsuite", _counts(results), name=family)
        suite.set("skipped", str(sum(result.status == "skip" for result in results)))  # Jenkins allows it only here.
        for result in results:
            name = _test_name(result, Path(result.folder) if result.folder else report.folder)
            seen[name] += 1
            name += f" #{seen[name]}" if seen[name] > 1 else ""
            case = ElementTree.SubElement(suite, "testcase", classname=f"refqcd.{family}.{result.kernel}", name=name)
            if result.status == "fail":
                kind = result.causes[0].id if result.causes else "mismatch"
                ElementTree.SubElement(case, "failure", message=result.headline(), type=kind).text = str(result)
            elif result.status == "error":
                ElementTree.SubElement(case, "error", message=result.message, type="not judged").text = str(result)
            elif result.status == "skip":
                ElementTree.SubElement(case, "skipped", message=result.message)
            else:
                remark = "\n  this kernel has no outside gold" if result.kernel in without_gold else ""
                ElementTree.SubElement(case, "system-out").text = f"{result}{remark}"
        if limits := report.limits():
            ElementTree.SubElement(suite, "system-out").text = "\n".join(limits)
    ElementTree.indent(root)
    body = _FORBIDDEN.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def _test_name(result: Result, folder: Path | None) -> str:
    """CI servers merge the tests of one name, also across reports, so the name holds the folder too."""
    name = result.case
    if result.precision:  # A folder that cannot be read has none.
        name += f" ({result.backend}, {result.precision}, against {result.against})"
    if folder is None:
        return name
    # The folder as it was given, since the absolute path of a workspace changes from one build to the next.
    return f"{name} in {folder.as_posix() if folder.name else folder.resolve().name}"


def _counts(results: Sequence[Result]) -> dict[str, str]:
    statuses = Counter(result.status for result in results)
    return {"tests": str(len(results)), "failures": str(statuses["fail"]), "errors": str(statuses["error"])}
