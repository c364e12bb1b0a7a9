"""A kernel's example parameters, on a lattice of the user's choice."""

import typing
from typing import Any

import numpy as np

from ..parameters import PerSlice
from .entry import Entry, Params
from .inputs import Lattice

_PER_SLICE = typing.get_args(PerSlice)[1]


def example_params(entry: Entry, variant: Params, lattice: Lattice) -> dict[str, Any]:
    """Return the example with a variant's changes. Values for each slice are interpolated to the lattice's Ls.

    The first variant supplies the required parameters that the example leaves open.
    """
    required = {name: value for name, value in entry.variants[0].items() if entry.parameters[name].required}
    params = {**required, **entry.example, **variant}
    for name, value in params.items():
        if entry.parameters[name].kind is _PER_SLICE and np.ndim(value):
            slices = np.linspace(0, len(value) - 1, lattice.ls)
            params[name] = tuple(np.interp(slices, range(len(value)), value).tolist())
    if "ls" in params:
        params["ls"] = lattice.ls
    if "extents" in params and not entry.inputs and "extents" not in variant:
        params["extents"] = lattice.extents
    return params
