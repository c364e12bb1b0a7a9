"""Every kernel, listed once with its inputs, parameters, variants and identities.

Gold cases, the comparison of backends, the commands and the docs all read this list. A kernel here takes and
returns fields on the whole lattice: a single-parity result has zeros on the other parity.
"""

from .entry import CATALOGUE, Entry, find_entry
from .kernels import (  # noqa: F401
    blas,
    clover,
    domain_wall,
    flow,
    geometry,
    laplacian,
    observables,
    offset,
    smearing,
    solves,
    staggered,
    transformations,
    wilson,
)

solves.add_solves()

__all__ = ["CATALOGUE", "Entry", "find_entry"]
