"""A report as JUnit XML."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from xml.etree import ElementTree

from ..comparison.results import Report, Result

# XML 1.0 cannot hold these, even as references.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(report: Report) -> str:
    """Make a test suite of each family, and a test case of each result."""
    families: dict[str, list[Result]] = defaultdict(list)
    for result in report.results:
        families[result.family].append(result)
    root = ElementTree.Element("testsuites", _counts(report.results), name="refqcd")
    without_gold = report.without_gold
    for family, results in families.items():
        suite = ElementTree.SubElement(root, "testsuite", _counts(results), name=family)
        for result in results:
            name = f"{result.case} ({result.backend}, {result.precision}, against {result.against})"
            case = ElementTree.SubElement(suite, "testcase", classname=f"refqcd.{family}.{result.kernel}", name=name)
            if result.status == "fail":
                kind = result.causes[0].id if result.causes else "mismatch"
                ElementTree.SubElement(case, "failure", message=result.headline(), type=kind).text = str(result)
            elif result.status == "skip":
                ElementTree.SubElement(case, "skipped", message=result.message)
            else:
                remark = "\n  this kernel has no outside gold" if result.kernel in without_gold else ""
                ElementTree.SubElement(case, "system-out").text = f"{result}{remark}"
    ElementTree.indent(root)
    body = _FORBIDDEN.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def _counts(results: Sequence[Result]) -> dict[str, str]:
    counts = Counter(result.status for result in results)
    return {"tests": str(len(results)), "failures": str(counts["fail"]), "errors": "0", "skipped": str(counts["skip"])}
