"""What the variants of each marked test add up to: whether the kernel was compared, and what was left out."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from refqcd.validation import Result
    from refqcd.validation.checking.function_check import FunctionCheck, Outcome

PROPERTY = "refqcd"
"""The user property in which a test leaves its record. Properties reach the main process from xdist's workers."""
FIXTURE = "refqcd_check"
_KEPT = ("case", "family", "kernel", "backend", "precision", "against", "status", "reason")


def name_of_test(item: pytest.Function, check: FunctionCheck) -> str:
    """Name a test without its variant. It may have parameters of its own."""
    others = item.callspec.id.replace(check.label, "").strip("-")
    return item.nodeid.partition("[")[0] + (f"[{others}]" if others else "")


def _in_brief(result: Result) -> dict[str, Any]:
    """Keep what grouping the failures by their reason needs."""
    causes = [[cause.id, cause.text, cause.residual] for cause in result.causes[:1]]
    return {name: getattr(result, name) for name in _KEPT} | {"causes": causes}


def record_of(item: pytest.Function, check: FunctionCheck, outcomes: Sequence[Outcome]) -> str:
    """Describe one variant's outcome as JSON."""
    from refqcd.validation.checking.coverage import Coverage, as_text, unconfirmed

    plan, compared = check.plan, [outcome for outcome in outcomes if outcome.params is not None]
    return json.dumps(
        {
            "test": name_of_test(item, check),
            "tried": [as_text(outcome.params or {}) for outcome in compared],
            "unmet": plan.unmet_demands([(outcome.params or {}, outcome.links) for outcome in compared]),
            "skipped": not outcomes or outcomes[0].result.status == "skip",
            "results": [_in_brief(outcome.result) for outcome in compared],
            "variants": len(plan.variants),
            "coverage": Coverage.of(plan.entry, plan.values),
            "refused": [f"{result.case}: {result.message}" for result in check.refusals()],
            "without_gold": unconfirmed([plan.entry]),
        }
    )


class Summary:
    """Collects the records, and fails a run in which skips leave a test's kernel itself unchecked."""

    def __init__(self) -> None:
        self._records: dict[str, list[dict[str, Any]]] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for name, value in report.user_properties if report.when == "call" else ():
            if name == PROPERTY:
                record = json.loads(str(value))
                self._records.setdefault(record["test"], []).append(record)

    def _failures(self) -> Iterator[str]:
        for test, records in self._records.items():
            if len(records) < records[0]["variants"]:  # A run of a few variants, such as a replay, may skip them all.
                continue
            if not any(record["tried"] for record in records):
                yield f"FAILED {test}: nothing was compared, since no variant could be run"
            else:
                unmet = (text for text in records[0]["unmet"] if all(text in record["unmet"] for record in records))
                yield from (f"FAILED {test}: {text}" for text in unmet)

    def _reasons(self) -> Iterator[str]:
        for test, records in self._records.items():
            from refqcd.validation.comparison.results import Cause, Findings, Result

            briefs = (brief for record in records for brief in record["results"])
            results = (Result(**own | {"causes": tuple(Cause(*one) for one in own["causes"])}) for own in briefs)
            for reason in Findings(tuple(results)).reasons:
                first = reason.first
                yield from (f"{test}, {first.headline()}: cause [{one.id}]: {one.text}" for one in first.causes)
                yield from (f"  {line}" for line in reason.extent())

    def _unchecked(self) -> Iterator[str]:
        for test, records in self._records.items():
            from refqcd.validation.checking.coverage import Coverage

            if skipped := sum(record["skipped"] for record in records):
                yield f"{skipped} of {len(records)} variants of {test}; -rs gives the reasons"
            tried = [params for record in records for params in record["tried"]]
            yield from (f"in {test}, {text}" for text in Coverage(*records[0]["coverage"]).untried(tried))
            yield from records[0]["refused"]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if any(self._failures()) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        lines = [*self._reasons(), *self._failures(), *(f"unchecked: {text}" for text in self._unchecked())]
        kernels = dict.fromkeys(name for records in self._records.values() for name in records[0]["without_gold"])
        if kernels:
            lines.append(f"No outside gold, only identities and backends: {', '.join(kernels)}")
        if lines:
            terminalreporter.section("refqcd")
            terminalreporter.line("\n".join(lines))
