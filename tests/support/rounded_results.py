"""Correct results in a lower precision, as a user's code would give them.

Run as a script, this prints the table of docs/reports.md: `python tests/support/rounded_results.py [GLOB ...]`.
"""

import sys
from dataclasses import replace

import numpy as np

from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.entry import Call
from refqcd.catalogue.inputs import Lattice
from refqcd.parameters import is_selected
from refqcd.validation.checking.verdict import judge
from refqcd.validation.comparison.user_output import Subject

SMALL = Lattice((6, 4, 4, 4))
LOWER_PRECISIONS = ("single", "half", "fixed16")


def stored(array, precision):
    """Round to a format. Fixed point scales each site by its largest part. Reduced numbers are single."""
    array = np.asarray(array)
    if array.dtype.kind not in "fc":
        return array
    array = array.astype(np.complex64 if array.dtype.kind == "c" else np.float32, order="C")
    if array.ndim < 6 or precision == "single":
        return array
    reals = array.view(np.float32)
    if precision == "half":
        return reals.astype(np.float16).astype(np.float32).view(array.dtype)
    step = np.maximum(np.abs(reals).max(axis=(-2, -1), keepdims=True) / 32767, 1e-30)
    return (np.round(reals / step) * step).view(array.dtype)


def seeded_call(kernel, seed=0, lattice=SMALL, **changes):
    """Successive seeds go through the kernel's variants."""
    entry = CATALOGUE[kernel]
    params = entry.variant_params(changes or entry.variants[seed % len(entry.variants)])
    return Call(entry, entry.seeded_inputs(params, lattice, seed), params)


def subject_of(call, got, precision="double", **details):
    def reference(params):
        return replace(call, params=call.entry.read(params)), dict

    return Subject("case", call.entry.family, got, call.params, reference, precision, **details)


def judged_in(precision, call):
    """Store the inputs in the format, compute in single precision, and store the outputs."""
    outputs = replace(call, precision="single").run([stored(field, precision) for field in call.inputs])
    return judge(subject_of(call, {name: stored(out, precision) for name, out in outputs.items()}, precision))


if __name__ == "__main__":
    print("The largest error/tolerance over 100 seeds, in", *LOWER_PRECISIONS)
    for name, entry in CATALOGUE.items():
        if entry.accuracy != "exact" and is_selected(sys.argv[1:], name, entry.family):
            lattice = entry.lattice if entry.family == "solve" else SMALL
            rows = [[judged_in(p, seeded_call(name, seed, lattice)) for p in LOWER_PRECISIONS] for seed in range(100)]
            worst = np.max([[result.error / result.tolerance for result in row] for row in rows], axis=0)
            print(f"{name:40}", *(f"{ratio:6.2f}" for ratio in worst), flush=True)
