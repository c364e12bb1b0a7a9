"""What the variants of each marked test add up to: whether any was compared, and what was left out."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from refqcd.validation.checking.function_check import FunctionCheck, Outcome

PROPERTY = "refqcd"
"""The user property in which a test leaves its record. Properties reach the main process from xdist's workers."""


def record_of(check: FunctionCheck, outcomes: Sequence[Outcome]) -> str:
    """Describe one variant's outcome as JSON."""
    from refqcd.validation.checking.coverage import unconfirmed

    return json.dumps(
        {
            "compared": any(outcome.params is not None for outcome in outcomes),
            "skipped": outcomes[0].result.status == "skip",
            "variants": len(check.plan.variants),
            "refused": [f"{result.case}: {result.message}" for result in check.refusals()],
            "without_gold": unconfirmed([check.plan.entry]),
        }
    )


class Summary:
    """Collects the records, and fails a run in which a test had all its variants skipped."""

    def __init__(self) -> None:
        self._records: dict[str, list[dict[str, Any]]] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        own = [json.loads(str(value)) for name, value in report.user_properties if name == PROPERTY]
        if own and report.when == "call":
            self._records.setdefault(report.nodeid.partition("[")[0], []).extend(own)

    @property
    def _never_compared(self) -> list[str]:
        """A run of a few variants, such as a replay, may well skip them all."""
        return [
            test
            for test, records in self._records.items()
            if len(records) >= records[0]["variants"] and not any(record["compared"] for record in records)
        ]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._never_compared and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        lines = [f"FAILED {test}: nothing was compared, since no variant could be run" for test in self._never_compared]
        for test, records in self._records.items():
            if skipped := sum(record["skipped"] for record in records):
                lines.append(f"unchecked: {skipped} of {len(records)} variants of {test}; -rs gives the reasons")
            lines += [f"unchecked: {refusal}" for refusal in records[0]["refused"]]
        kernels = dict.fromkeys(name for records in self._records.values() for name in records[0]["without_gold"])
        if kernels:
            lines.append(f"No outside gold, only identities and backends: {', '.join(kernels)}")
        if lines:
            terminalreporter.section("refqcd")
            terminalreporter.line("\n".join(lines))
