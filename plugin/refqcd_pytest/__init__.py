"""The pytest plugin: one test for each variant of a kernel. docs/checking.md shows its use.

pytest loads this in every suite, so refqcd and NumPy are imported only once a test asks for `refqcd_check`.
"""

from __future__ import annotations

import itertools
import os
import shlex
import warnings
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pytest

from .summary import FIXTURE, PROPERTY, Summary, name_of_test, record_of

if TYPE_CHECKING:
    from refqcd.validation import Result

_BUDGETS = pytest.StashKey[dict[tuple[str, int], Any]]()
_USAGE = "refqcd(kernel, **options): run this test once for each variant of a kernel; call refqcd_check(function) in it"


class BlindSpotWarning(UserWarning):
    """The inputs or parameters of a check would hide some faults."""


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _USAGE)
    config.pluginmanager.register(Summary())


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("refqcd")
    if (marker is None) != (FIXTURE not in metafunc.fixturenames):
        pytest.fail(f"{metafunc.definition.name} needs both the fixture refqcd_check and the mark {_USAGE}", False)
    if marker is None:
        return
    if sum(mark.name == marker.name for mark in metafunc.definition.own_markers) > 1:
        pytest.fail(f"{metafunc.definition.name} has several refqcd marks; write a test for each", False)
    from refqcd import RefqcdError
    from refqcd.validation.checking.user_function import plan_function_checks

    try:
        checks = plan_function_checks(*marker.args, **marker.kwargs)
    except (RefqcdError, TypeError) as error:
        raise pytest.fail.Exception(f"the refqcd mark of {metafunc.definition.name}: {error}", False) from None
    by_label = {check.label: check for check in checks}
    # A replay line may name a variant that is no longer among the default ones.
    for argument in metafunc.config.args:
        if named := checks[0].with_label_in(argument.partition(f"::{metafunc.definition.name}[")[2]):
            by_label.setdefault(named.label, named)
    metafunc.parametrize(FIXTURE, list(by_label.values()), indirect=True, ids=list(by_label))


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    """A marked test that never calls the fixture has compared nothing, and so has not passed."""
    returned = yield
    if FIXTURE in pyfuncitem.fixturenames and all(name != PROPERTY for name, _ in pyfuncitem.user_properties):
        check: Any = pyfuncitem.callspec.params[FIXTURE]
        pyfuncitem.user_properties.append((PROPERTY, record_of(pyfuncitem, check, ())))
        pytest.skip(f"the test did not call {FIXTURE}")
    return returned


@pytest.fixture
def refqcd_check(request: pytest.FixtureRequest) -> Callable[[Callable[..., Any]], Result]:
    """Give a function that checks a callable on this test's variant, and that fails the test with the diagnosis."""
    from refqcd.validation.checking.diagnosis_budget import DiagnosisBudget

    calls = itertools.count()

    def check(function: Callable[..., Any]) -> Result:
        __tracebackhide__ = True
        # Each test, and each call in it, may have a function of its own, whose failures explain no other's.
        subject = name_of_test(request.node, request.param), next(calls)
        budget = request.config.stash.setdefault(_BUDGETS, {}).setdefault(subject, DiagnosisBudget())
        outcomes = replace(request.param, budget=budget).run(function)
        results: list[Result] = [outcome.result for outcome in outcomes]
        request.node.user_properties.append((PROPERTY, record_of(request.node, request.param, outcomes)))
        for result in results:
            if result.status in ("fail", "error"):
                pytest.fail(str(replace(result, replay=_replay_line(request))), pytrace=False)
        for warning in results[-1].warnings:
            warnings.warn(warning, BlindSpotWarning, stacklevel=2)
        if not results[0]:
            pytest.skip(results[0].message)
        return results[0]

    return check


def _replay_line(request: pytest.FixtureRequest) -> str:
    """Node names are relative to pytest's root, and the line must work where pytest was started."""
    path = os.path.relpath(request.path, request.config.invocation_params.dir)
    return shlex.join(["python", "-m", "pytest", f"{path}::{request.node.nodeid.partition('::')[2]}"])
