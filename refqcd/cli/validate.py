"""`refqcd validate`."""

from dataclasses import replace
from typing import Annotated

import typer

from refqcd_backends import thread_count

from ..validation.plan import gold_sources
from ..validation.terminal import print_matrix
from ..validation.validate import validate
from .common import BackendsOption, HtmlOption, JsonOption, JunitOption, OnlyOption, console, finish, progress_display

_MOST_JOBS = 8


def command(
    backend: BackendsOption = None,
    only: OnlyOption = None,
    full: Annotated[bool, typer.Option("--full", help="All gold and all variants on every backend.")] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes to use. By default one a core, up to 8.")] = None,
    json: JsonOption = None,
    junit: JunitOption = None,
    html: HtmlOption = None,
) -> None:
    """Check refqcd itself: against gold data, across backends, and by its identities.

    By default all gold runs on numpy, and every kernel once on each other backend.
    A backend named with --backend gets all gold and all variants, in both precisions.
    """
    with progress_display("validating") as progress:
        jobs = jobs or min(thread_count(), _MOST_JOBS)
        report = validate(backends=backend or (), only=only or (), full=full, jobs=jobs, progress=progress)
    report = replace(report, gold_sources=gold_sources())
    print_matrix(report, console())
    finish(report, json=json, junit=junit, html=html)
