"""What a sampled folder tells people, in its README."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...conventions.layout import Layout
from ..folders.sample_files import SUMS, Sampling, list_name
from ..sampling.block_sums import WEIGHTS_FIELD, BlockSums
from ..sampling.windowed_kernel import WindowedKernel
from .instructions import Exported, convention_section, heading_of, kernel_sections

_PROGRAM = """\
    #include "refqcd.h"

    /* Put the numbers of your output at the global site x into `reals`. */
    void read_site(const int x[4], double *reals, void *data);

    refqcd_case c;
    refqcd_open(&c, ".", "{case}");
    refqcd_field field = refqcd_generated(&c, "{input}");  /* For each input. It may be passed to a device. */
    refqcd_generate(&field, x, slot, reals);  /* For each of your sites x, and each slot. */
    /* Run your kernel. */
    refqcd_write_samples(&c, "{output}", origin, read_site, data);
    refqcd_write_block_sums(&c, "{output}", origin, read_site, data);"""


class SampledCase(NamedTuple):
    """A case with all that is said of it."""

    exported: Exported
    kernel: WindowedKernel
    sampling: Sampling
    sums: BlockSums | None

    @property
    def name(self) -> str:
        return self.exported.requested.name


def sampled_instructions(cases: Sequence[SampledCase], layout: Layout) -> str:
    """Say what to generate, what to compute, and which sites to write."""
    first, exported = cases[0], [case.exported for case in cases]
    names = {"input": first.exported.input_names[-1], "output": first.exported.outputs[0].name}
    lines = [
        "# Sampled cases for your code",
        "",
        "This folder has no input files. Generate the inputs of each case below, run your kernel on the whole lattice,",
        "write its outputs at the listed sites into this folder, and run `refqcd check` on the folder.",
        *["Stages are optional: with their outputs, `check` names the first stage that fails."]
        * any(case.requested.stage_of for case in exported),
        *["`check` needs `--load` with the file that registers your own kernel."]
        * any(case.kernel.entry.is_users for case in exported),
        "`refqcd.h` (C, C++, CUDA, HIP) and `refqcd.f90` have the generator, and the loops that write the files:",
        "",
        _PROGRAM.format(case=first.name, **names),
        "",
        "In one process `origin` is NULL. With ranks, set `c.rank`, and give the rank's first site.",
        "In Python, `refqcd.generator.GeneratedField` gives the same inputs.",
        *convention_section(exported),
        *("", "## Files", "", *(f"- {note}" for note in _file_notes(layout, has_sums=first.sums is not None))),
        *kernel_sections(exported),
    ]
    for case in cases:
        lines += ["", *_case_notes(case)]
    return "\n".join(lines) + "\n"


def _file_notes(layout: Layout, *, has_sums: bool) -> Iterator[str]:
    yield (
        "A site's reals are `[slot][row or spin][column or colour][re, im]`, whatever order your arrays have. A slot "
        "is a direction (x, y, z, t), a slice s, a chirality or a flavour; right-hand sides come before s."
    )
    yield (
        "Generated numbers are in your gamma basis. Round them to your precision, and arrange and pack them as your "
        "code does. Links hold no boundary phase."
    )
    yield "A list of sites has a line `x y z t rank` for each, in global coordinates."
    yield (
        f"A file of samples holds the reals of each listed site in turn, as bare {layout.byte_order}-endian float64 in "
        f"any precision. The kernel is taken to store {layout.type}."
    )
    if layout.half:
        yield "A result on one parity is listed on that parity only. Where s counts, write zeros for the other slices."
    else:
        yield "A result on one parity is listed on both, and has zeros on the other."
    if layout.rank_count > 1:
        yield (
            f"Rank N of the grid {layout.ranks} (x, y, z, t) writes its own lines only, to `NAME.OUTPUT.rankN.bin`. N "
            f"counts {', '.join(layout.rank_order)}, slowest first. Or one process writes all, without `.rankN`."
        )
    if has_sums:
        yield (
            "A block's sum is Σ a(site) b(k) out[site][k], over its sites and their reals k, in double precision. A "
            "weight is u − 1 if the generator's uniform number u is negative, and else u + 1. For a, u is component 0 "
            f"of field {WEIGHTS_FIELD} at the site; for b, it is component k of field {WEIGHTS_FIELD + 1} at site 0."
        )
        yield (
            f"A file of sums holds a float64 for each block, with x fastest. A rank's, `NAME.OUTPUT.rankN{SUMS}.bin`, "
            "has its own blocks only."
        )


def _case_notes(case: SampledCase) -> Iterator[str]:
    kernel, layout = case.kernel, case.kernel.convention.layout
    yield from (heading_of(case.exported), "", f"- Kernel: `{kernel.entry.name}`")
    yield f"- Parameters: `{json.dumps(case.exported.json_params)}`"
    yield f"- Lattice: {'x'.join(map(str, kernel.lattice))} (x, y, z, t), with the seed {kernel.seed}"
    for name, field, kind in zip(case.exported.input_names, kernel.fields, kernel.kernel.input_kinds, strict=True):
        number, recipe, slots, reals, *_ = field.description
        factors = (
            f"; divide the spatial links by {layout.link_anisotropy:g}, and multiply the t links of the last slice by "
            f"{layout.link_time_sign}"
        )
        line = (
            f"- Generate {name}: field {number} by the recipe `{recipe}`, `[slot {slots}][real {reals}]` at each site"
        )
        yield line + factors * kernel.holds_link_factors(kind)
    purpose = ", which are those that the equation reads at its test sites" * bool(kernel.entry.inverts)
    yield f"- Sites: the {case.sampling.sites} of `{list_name(case.name)}`{purpose}"
    for name, output in kernel.sampled_outputs.items():
        axes = f"[site {case.sampling.sites}][real {output.reals_of_site}]"
        size = 8 * case.sampling.sites * output.reals_of_site
        yield f"- Write {name} to `{case.name}.{name}.bin`, {size} bytes: `{axes} float64`"
        if case.sums:
            blocks = f"{math.prod(case.sums.counts)} blocks of {'x'.join(map(str, case.sums.block))} sites"
            yield f"- Write its sums over {blocks} to `{case.name}.{name}{SUMS}.bin`"
    if others := [name for name in kernel.outputs if name not in kernel.sampled_outputs]:
        yield f"- Not checked, since they belong to no site: {', '.join(others)}"
