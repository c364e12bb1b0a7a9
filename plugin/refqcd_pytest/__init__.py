"""The pytest plugin: one test for each variant of a kernel. docs/checking.md shows its use.

pytest loads this in every suite, so refqcd and NumPy are imported only once a test asks for `refqcd_check`.
"""

from __future__ import annotations

import os
import shlex
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from refqcd.validation import Result

_USAGE = "refqcd(kernel, **options): run this test once for each variant of a kernel; call refqcd_check(function) in it"


class BlindSpotWarning(UserWarning):
    """The inputs or parameters of a check would hide some faults."""


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _USAGE)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("refqcd")
    if (marker is None) != ("refqcd_check" not in metafunc.fixturenames):
        pytest.fail(f"{metafunc.definition.name} needs both the fixture refqcd_check and the mark {_USAGE}", False)
    if marker is None:
        return
    from refqcd import RefqcdError
    from refqcd.validation.checking.user_function import plan_trials

    try:
        trials = plan_trials(*marker.args, **marker.kwargs)
    except (RefqcdError, TypeError) as error:
        raise pytest.fail.Exception(f"the refqcd mark of {metafunc.definition.name}: {error}", False) from None
    metafunc.parametrize("refqcd_check", trials, indirect=True, ids=[trial.label for trial in trials])


@pytest.fixture
def refqcd_check(request: pytest.FixtureRequest) -> Callable[[Callable[..., Any]], Result]:
    """Give a function that checks a callable on this test's variant, and that fails the test with the diagnosis."""

    def check(function: Callable[..., Any]) -> Result:
        __tracebackhide__ = True
        result: Result = request.param.run(function)
        if result.status == "skip":
            pytest.skip(result.message)
        if not result:
            pytest.fail(str(replace(result, replay=_replay_line(request))), pytrace=False)
        for warning in result.warnings:
            warnings.warn(warning, BlindSpotWarning, stacklevel=2)
        return result

    return check


def _replay_line(request: pytest.FixtureRequest) -> str:
    """Node names are relative to pytest's root, and the line must work where pytest was started."""
    path = os.path.relpath(request.path, request.config.invocation_params.dir)
    return shlex.join(["python", "-m", "pytest", f"{path}::{request.node.nodeid.partition('::')[2]}"])
