"""`refqcd export`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from refqcd_backends import ParameterError

from ..conventions.named import NATIVE
from ..lattice.groups import REPRESENTATIONS
from ..validation.exporting.selection import export, export_cases
from .assignments import GaugeOption, RanksOption, assignments, gauge_links
from .common import BackendOption, ConventionOption, console, progress_display
from .completion import kernel_names
from .gauge_files import NoVerifyOption, parse_extents
from .listing import print_kernels
from .user_entries import LoadOption

_Repeated = list[str] | None


def command(
    kernels: Annotated[
        _Repeated,
        typer.Argument(help="Kernels, or globs on kernel or family.", show_default=False, autocompletion=kernel_names),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The case folder to write.")] = None,
    convention: ConventionOption = None,
    override: Annotated[
        _Repeated, typer.Option(metavar="PART=VALUE", help="Change a part of the convention. Repeatable.")
    ] = None,
    precision: Annotated[
        str | None, typer.Option(metavar="NAME", help="The type: double, single, half, fixed16 or quda-half.")
    ] = None,
    npy: Annotated[bool, typer.Option("--npy", help="Write .npy files in place of raw ones.")] = False,
    ranks: RanksOption = None,
    params: Annotated[
        _Repeated, typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter of the kernel. Repeatable.")
    ] = None,
    variants: Annotated[bool, typer.Option("--variants", help="A case for every parity, dagger, boundary...")] = False,
    no_stages: Annotated[bool, typer.Option("--no-stages", help="Leave out the stages of composed operators.")] = False,
    extents: Annotated[str | None, typer.Option(metavar="XxYxZxT", help="The lattice.")] = None,
    ls: Annotated[int | None, typer.Option(min=1, help="The length of the fifth dimension.")] = None,
    rhs: Annotated[int | None, typer.Option(min=1, help="The number of right-hand sides.")] = None,
    colours: Annotated[
        int | None, typer.Option("--colours", "--colors", metavar="N", help="The gauge group SU(N), from 2 to 8.")
    ] = None,
    representation: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"The fermions' representation: {', '.join(REPRESENTATIONS)}.")
    ] = None,
    sampled: Annotated[
        bool, typer.Option("--sampled", help="Generated inputs and sampled outputs, for a lattice of any size.")
    ] = False,
    block_sums: Annotated[bool, typer.Option("--block-sums", help="With --sampled: sums over all sites too.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the random inputs.")] = 0,
    gauge: GaugeOption = None,
    no_verify: NoVerifyOption = False,
    inputs: Annotated[
        _Repeated,
        typer.Option("--input", metavar="NAME=FILE", help="Your own input, as .npy with native axes. Repeatable."),
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER", help="Export this folder's cases; arguments choose among them."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an export; move its outputs aside.")] = False,
    load: LoadOption = None,
    backend: BackendOption = "numpy",
    listing: Annotated[bool, typer.Option("--list", help="Show the kernels, their inputs and parameters.")] = False,
) -> None:
    """Write a case folder of inputs for your code to fill in."""
    if listing:
        print_kernels(kernels or [], convention or NATIVE)
        return
    if out is None:
        raise ParameterError("say where to write with --out DIR, as in: refqcd export wilson_hop --out cases")
    parts = assignments("--override", override, type=precision, files="npy" if npy else None, ranks=ranks)
    shared: dict[str, Any] = {"override": parts, "overwrite": overwrite, "backend": backend}
    with progress_display("exporting"):
        if source is None:
            names = export(
                kernels or [],
                out,
                convention=convention or NATIVE,
                params={name: _typed(value) for name, value in assignments("--set", params).items()},
                extents=parse_extents(extents),
                ls=ls,
                rhs=rhs,
                colours=colours,
                representation=representation,
                seed=seed,
                gauge=gauge_links(gauge, extents, no_verify, colours),
                inputs=assignments("--input", inputs),
                variants=variants,
                stages=not no_stages,
                sampled=sampled,
                block_sums=block_sums,
                **shared,
            )
        elif any(
            (
                params,
                variants,
                no_stages,
                extents,
                ls,
                rhs,
                seed,
                gauge,
                inputs,
                sampled,
                block_sums,
                colours,
                representation,
            )
        ):
            raise ParameterError("with --from, the manifest gives the cases, their parameters and their inputs")
        else:
            names = export_cases(source, out, only=kernels or (), layout=convention, **shared)
    count = f"{len(names)} {'case' if len(names) == 1 else 'cases'}"
    console().print(f"Wrote {count} to {out}. {out / 'README.md'} says what to compute.", soft_wrap=True)


def _typed(text: str) -> Any:
    """Read JSON, or words and numbers with commas between them."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return [word.strip() for word in text.split(",")] if "," in text else text
