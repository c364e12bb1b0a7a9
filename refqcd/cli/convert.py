"""`refqcd convert`."""

import warnings
from dataclasses import asdict

from ..io import convert_gauge, inspect_gauge
from .backends import FastestBackendOption, running_on
from .common import JsonOption, progress_display
from .destinations import check_results
from .gauge_files import (
    ByteOrderOption,
    ColoursOption,
    DestinationArgument,
    ExtentsOption,
    FormatOption,
    NoVerifyOption,
    OverwriteOption,
    PrecisionOption,
    RowsOption,
    SourceArgument,
    parse_extents,
    print_written,
)
from .info import info_row
from .outputs import CsvOption, print_warning, write_csv, write_json


def command(
    file: SourceArgument,
    out: DestinationArgument,
    format: FormatOption = None,
    precision: PrecisionOption = None,
    rows: RowsOption = None,
    byte_order: ByteOrderOption = None,
    overwrite: OverwriteOption = False,
    extents: ExtentsOption = None,
    colours: ColoursOption = None,
    no_verify: NoVerifyOption = False,
    backend: FastestBackendOption = None,
    json: JsonOption = None,
    csv: CsvOption = None,
) -> None:
    """Verify a gauge file and copy its links into another format. JSON and CSV describe OUT as `info` does."""
    check_results(json, csv, overwrite=overwrite, links=out)
    with running_on(backend) as chosen:
        with progress_display("converting") as progress, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            convert_gauge(
                file,
                out,
                format=format,
                precision=precision,
                rows=rows,
                byte_order=byte_order,
                overwrite=overwrite,
                extents=parse_extents(extents),
                colours=colours,
                verify=not no_verify,
                backend=chosen,
                progress=progress,
            )
        for warning in caught:
            print_warning(str(warning.message))
        print_written(out)
        if json or csv:
            with progress_display("measuring") as progress:
                info = inspect_gauge(out, backend=chosen, progress=progress)
            write_json(json, asdict(info))
            write_csv(csv, [info_row(info)])
