"""Every kernel, listed once with the meaning of its inputs, outputs and parameters, and with its identities.

Gold cases, the comparison of backends, the commands and the docs all read this list. A kernel here takes and
returns fields on the whole lattice: a single-parity result has zeros on the other parity.
"""

import importlib
import pkgutil

from . import kernels
from .entry import CATALOGUE, Entry, find_entry

for _module in pkgutil.iter_modules(kernels.__path__, f"{kernels.__name__}."):
    importlib.import_module(_module.name)

__all__ = ["CATALOGUE", "Entry", "find_entry"]
