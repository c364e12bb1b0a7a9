"""How much of the lattice a sampled check covers."""

import math
from typing import Any

import numpy as np

from ..folders.sample_files import SampleFiles
from ..sampling.offsets import ranks_of
from ..sampling.placement import sampled_crossings
from .verdict import LOOSEST


def coverage_of(files: SampleFiles, bound_of_sums: float | None) -> dict[str, Any]:
    """Count what was judged. `bound_of_sums` is how far a block's sum may be off, if the sums were compared."""
    kernel, layout, centres = files.kernel, files.kernel.convention.layout, files.centres
    volume, ranks = math.prod(kernel.lattice), np.unique(ranks_of(centres, kernel.lattice, layout)).size
    is_sampled = sampled_crossings(kernel, centres)
    places = [place for place in is_sampled if is_sampled[place]]
    what = "the equation was tested at" if kernel.entry.inverts else "the samples are"
    clauses = [f"{what} {len(centres):,} of {volume:,} sites ({float(f'{100 * len(centres) / volume:.2g}'):g}%)"]
    clauses += [f"on {ranks} of {layout.rank_count} ranks"] * (layout.rank_count > 1)
    if len(places) < len(is_sampled):
        clauses.append(
            f"but only at {len(places)} of the {len(is_sampled)} places where an offset passes 2^31 or 2^32, since "
            "they were chosen for another lattice or layout than the manifest's (export the case again)"
        )
    elif places:
        clauses.append(f"also at the {len(places)} places where an offset passes 2^31 or 2^32")
    text, sums = ", ".join(clauses), None
    if bound_of_sums is not None and files.block_sums is not None:
        # A weight is 1 at least, and the other terms' rounding may take one bound away from a fault.
        blocks, smallest = math.prod(files.block_sums.counts), 2 * bound_of_sums
        sums = {"blocks": blocks, "block": files.block_sums.block, "smallest_fault": smallest}
        text += f"; {blocks:,} block sums cover every site, and show a lone number that is off by {smallest:.1e} of "
        text += "the largest" + ", so in this precision they show gross faults only" * (smallest > LOOSEST)
    elif len(centres) < volume:
        text += "; a fault that is confined to other sites is not seen"
        text += " without --block-sums" * (files.block_sums is None and not kernel.entry.inverts)
    return {
        "text": text,
        "sites": len(centres),
        "lattice_sites": volume,
        "ranks": ranks,
        "crossings": places,
        "block_sums": sums,
    }
