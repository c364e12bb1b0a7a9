"""Right results in a lower precision, checked over many seeds, which must raise no false alarm.

Run as a script, this prints the figures of docs/reports.md:
`python tests/support/seed_sweep.py PRECISION SEEDS [GLOB ...]`.
"""

import sys

from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.inputs import LINK_TYPES
from refqcd.catalogue.variants import named_variant, variants_to_validate
from refqcd.parameters import is_selected
from refqcd.validation import check_kernel
from stand_in_functions import right_function

LOWER_PRECISIONS = ("single", "fixed16", "half")
ROUNDING_KERNELS = [name for name, entry in CATALOGUE.items() if entry.accuracy != "exact"]


def link_types_of(kernel):
    return LINK_TYPES if CATALOGUE[kernel].takes_links else LINK_TYPES[:1]


def sweep(kernel, precision, links, seeds, extents=(4, 2, 4, 4)):
    """Yield a result for each seed. Successive seeds go through the variants on which `validate` runs."""
    entry = CATALOGUE[kernel]
    variants = variants_to_validate(entry)
    for seed in seeds:
        name = named_variant(entry, variants[seed % len(variants)].params, variants[0].params, links).name
        function = right_function(kernel, precision)
        yield from check_kernel(
            function, kernel, variants=name, precisions=precision, seed=seed, extents=extents
        ).results


if __name__ == "__main__":
    precision, seeds, *patterns = sys.argv[1:]
    print("The largest error/tolerance on", ", ".join(LINK_TYPES), "links, and each result that is no pass")
    for kernel in (name for name in ROUNDING_KERNELS if is_selected(patterns, name, CATALOGUE[name].family)):
        rows = [list(sweep(kernel, precision, links, range(int(seeds)))) for links in link_types_of(kernel)]
        ratios = (max((one.error / one.tolerance for one in row if one), default=0) for row in rows)
        print(f"{kernel:40}", *(f"{ratio:6.2f}" for ratio in ratios))
        print(*(f"  {one.headline()} {one.message}\n" for row in rows for one in row if not one), end="", flush=True)
