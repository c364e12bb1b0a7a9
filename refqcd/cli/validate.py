"""`refqcd validate`."""

from pathlib import Path
from typing import Annotated

import typer

from refqcd_backends import ParameterError, get_backend, thread_count

from ..validation.reports.terminal import print_matrix
from ..validation.selftest.running import validate
from .common import BackendsOption, HtmlOption, JsonOption, JunitOption, OnlyOption, console, finish, progress_display
from .destinations import check_reports
from .gauge_files import ColoursOption, ExtentsOption, NoVerifyOption, load_periodic_links

_MOST_JOBS = 8


def command(
    backend: BackendsOption = None,
    only: OnlyOption = None,
    full: Annotated[bool, typer.Option("--full", help="All gold and all variants on every backend.")] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes to use. By default one a core, up to 8.")] = None,
    gauge: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A configuration for the backend and identity checks.")
    ] = None,
    extents: ExtentsOption = None,
    colours: ColoursOption = None,
    no_verify: NoVerifyOption = False,
    json: JsonOption = None,
    junit: JunitOption = None,
    html: HtmlOption = None,
) -> None:
    """Check refqcd itself: against gold data, across backends, and by its identities.

    By default all gold runs on numpy, or on numpy-fused if it takes many solves, and every kernel once on each backend.
    A backend named with --backend gets all gold and all variants, in both precisions.
    """
    check_reports(json, junit, html)
    if gauge is None and (extents or colours is not None or no_verify):
        raise ParameterError("--extents, --colours and --no-verify describe the file of --gauge, which is not given")
    links = None if gauge is None else load_periodic_links(gauge, extents, colours, no_verify, get_backend("numpy"))
    with progress_display("validating") as progress:
        jobs = jobs or min(thread_count(), _MOST_JOBS)
        report = validate(backends=backend or (), only=only or (), full=full, gauge=links, jobs=jobs, progress=progress)
    print_matrix(report, console())
    finish(report, json=json, junit=junit, html=html)
