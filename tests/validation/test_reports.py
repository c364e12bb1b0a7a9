"""Reports for the terminal, as JSON, as JUnit XML and as HTML."""

import base64
import io
import json
import math
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from rich.console import Console

from refqcd.catalogue import CATALOGUE
from refqcd.validation import Report, Result
from refqcd.validation.diagnosis.findings import Cause
from refqcd.validation.reports.terminal import print_check, print_matrix
from refqcd_backends import BACKENDS

MARKUP = '<script>alert("x")</script> & [bold]\x07'
ERRORS = np.zeros((3, 2, 4, 5))
ERRORS[2, 1, 3, 0] = 0.5
PASSED = Result("good", "wilson", "wilson_hop", "numpy", "double", "refqcd", "pass", 3e-16, 1e-13)
FAILED = replace(
    PASSED,
    case=MARKUP,
    status="fail",
    error=0.5,
    causes=(Cause("dagger", f"the adjoint was applied {MARKUP}", np.float64(4e-16)),),
    observations=("only the face x = 0",),
    where={"site": np.array([0, 3, 1, 2])},
    error_map=ERRORS,
    warnings=("the links are real",),
    failing_stage="numerator",
    replay="refqcd check " + "long/" * 20 + " --only case",
)
NOT_FINITE = replace(PASSED, case="nan", family="stout", status="fail", error=math.inf, message="it holds a NaN")
SKIPPED = replace(PASSED, case="left", status="skip", error=None, tolerance=None, message="no GPU")
REPORT = Report((PASSED, FAILED, NOT_FINITE, SKIPPED))
VALIDATION = Report((PASSED, replace(PASSED, kernel="hyp")), gold_sources={"wilson_hop": ["quda", "grid"]})


def printed(printer, report):
    console = Console(file=io.StringIO(), width=80, markup=False)
    printer(report, console)
    return console.file.getvalue()


def written(write, tmp_path):
    write(tmp_path / "report")
    return (tmp_path / "report").read_text(encoding="utf-8")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_a_skip_is_not_a_pass():
    assert Report((PASSED, SKIPPED))
    assert not Report((SKIPPED,))
    assert not REPORT


def test_json_has_the_documented_keys_and_no_infinity(tmp_path):
    document = json.loads(written(REPORT.write_json, tmp_path), parse_constant=pytest.fail)
    passed, failed, not_finite, skipped = document["results"]
    assert document["format"] == 1
    documented = {"case": "good", "family": "wilson", "backend": "numpy", "precision": "double", "against": "refqcd"}
    assert passed.items() >= (documented | {"status": "pass", "error": 3e-16, "tolerance": 1e-13, "causes": []}).items()
    assert failed["causes"] == [{"id": "dagger", "text": FAILED.causes[0].text, "residual": 4e-16}]
    assert (failed["where"], failed["failing_stage"]) == ({"site": [0, 3, 1, 2]}, "numerator")
    assert (not_finite["status"], not_finite["error"], skipped["status"]) == ("fail", None, "skip")


def test_junit_is_well_formed_and_counts_by_family(tmp_path):
    root = ElementTree.fromstring(written(REPORT.write_junit, tmp_path))
    counts = [[node.get(key) for key in ("name", "tests", "failures", "skipped")] for node in (root, *root)]
    assert counts == [["refqcd", "4", "2", None], ["wilson", "3", "1", "1"], ["stout", "1", "1", "0"]]
    failure = root.find("testsuite/testcase/failure")
    assert failure.get("type") == "dagger"
    assert "the adjoint was applied <script>" in failure.text


def test_the_page_is_self_contained_and_keeps_text_as_text(tmp_path):
    page = Page(written(REPORT.write_html, tmp_path))
    assert not {tag for tag, _ in page.tags} & {"script", "link", "iframe"}
    targets = [attributes[key] for _, attributes in page.tags for key in ("src", "href") if key in attributes]
    anchors = {f"#{attributes['id']}" for _, attributes in page.tags if "id" in attributes}
    assert all(target in anchors or target.startswith("data:") for target in targets)
    for words in (MARKUP, "only the face x = 0", "The links are real", "numerator", "it holds a NaN", "no GPU"):
        assert words in page.text


def test_the_error_map_colours_the_wrong_site_alone(tmp_path):
    pictures = [attributes for tag, attributes in Page(written(REPORT.write_html, tmp_path)).tags if tag == "img"]
    pixels = np.array([imread(io.BytesIO(base64.b64decode(p["src"].partition(",")[2]))) for p in pictures])
    pixels = pixels.reshape(*ERRORS.shape, 3)
    assert np.array_equal((pixels != pixels[0, 0, 0, 0]).any(axis=-1), ERRORS > 0)
    assert pictures[-1]["alt"] == "t = 2, z = 1: 5.0e-01"


def test_on_a_large_lattice_slices_share_a_picture(tmp_path):
    errors = np.zeros((64, 32, 32, 32))
    errors[63, 5, 0, 0] = math.inf
    page = Page(written(Report((replace(FAILED, error_map=errors),)).write_html, tmp_path))
    labels = [attributes["alt"] for tag, attributes in page.tags if tag == "img"]
    assert len(labels) == 16 * 16
    assert [label for label in labels if not label.endswith(": 0")] == ["t = 60–63, z = 4–5: inf"]


def test_kernels_without_outside_gold_are_marked_in_every_report(tmp_path):
    document = json.loads(written(VALIDATION.write_json, tmp_path))
    assert document["without_gold"] == ["hyp"]
    assert [result["gold"] for result in document["results"]] == [["quda", "grid"], []]
    rows = [line.split() for line in printed(print_matrix, VALIDATION).splitlines()]
    assert ["wilson_hop", "QG", "15"] in rows
    assert ["hyp", "none", "15"] in rows
    assert "hyp none" in " ".join(Page(written(VALIDATION.write_html, tmp_path)).text.split())
    assert written(VALIDATION.write_junit, tmp_path).count("no outside gold") == 1


def test_the_matrix_of_eight_backends_fits_80_columns():
    results = [
        replace(PASSED, kernel=kernel, backend=backend, precision=precision, error=error, note="unfused")
        for kernel in CATALOGUE
        for backend in list(BACKENDS)[:8]
        for precision, error in (("double", 3e-16), ("single", 3e-11))
    ]
    text = printed(print_matrix, Report(tuple(results), gold_sources={}))
    rows = [line.split() for line in text.splitlines()]
    assert "…" not in text
    kernels = [name for name in CATALOGUE if "." not in name]
    for digits in ("15*", "10*"):
        assert sum(row[1:] == ["none", *[digits] * 8] for row in rows) == len(kernels) + 1
    names = "".join(row[0] for row in rows if row)  # The longest are folded.
    assert [kernel for kernel in kernels if kernel not in names] == []


def test_the_terminal_gives_causes_places_and_warnings():
    assert f"  replay: {FAILED.replay}" in printed(print_check, REPORT).splitlines()
    text = " ".join(printed(print_check, REPORT).split())
    for words in (
        "good double 15 3.0e-16 1.0e-13 pass",
        "first failing stage: numerator",
        "cause [dagger]: the adjoint was applied <script>",
        "(residual 4.0e-16)",
        "where: only the face x = 0",
        "warning: the links are real",
        "skip left: no GPU",
        "1 passed, 2 failed, 1 skipped",
    ):
        assert words in text
