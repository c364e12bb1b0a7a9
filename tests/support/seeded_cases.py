"""Cases in QUDA's and Grid's conventions on seeded fields, whose outputs the tests of the diagnosis spoil."""

import functools
import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from refqcd import get_backend
from refqcd.catalogue.convention_kernel import resolve_kernel
from refqcd.catalogue.inputs import Lattice, seeded_input
from refqcd.conventions import get_convention
from refqcd.lattice.kinds import COLOUR_VECTOR, LINKS, SPINOR, SPINOR5
from refqcd.validation import check_folder

SMALL = Lattice((6, 4, 4, 4), ls=4)
_KINDS = {"U": LINKS, "4": SPINOR, "5": SPINOR5, "1": COLOUR_VECTOR}


@dataclass(frozen=True)
class Setup:
    """A kernel of some convention. `kinds` has a letter for each input: links, 4d or 5d spinor, or one spin."""

    convention: str
    kernel: str
    kinds: str
    params: dict
    lattice: Lattice = SMALL

    @functools.cached_property
    def inputs(self):
        return [seeded_input(_KINDS[kind], self.lattice, 40 + number) for number, kind in enumerate(self.kinds)]

    def but(self, lattice=None, **changes):
        return replace(self, params={**self.params, **changes}, lattice=lattice or self.lattice)

    def outputs(self, *inputs, **native):
        """Compute the right outputs, or those for other inputs or other parameters of the catalogue's kernel."""
        inputs = inputs or self.inputs
        kernel = resolve_kernel(get_convention(self.convention), self.kernel, self.params, [x.shape for x in inputs])
        return replace(kernel, params={**kernel.params, **native}).compute(inputs, get_backend("numpy"))

    def out(self, *inputs, **native):
        return self.outputs(*inputs, **native)["out"]

    def check(self, got, precision="double", ranks=None, tolerance=None):
        """Leave outputs in a case folder, as a user's code would, and return the result of checking it."""
        got = got if isinstance(got, dict) else {"out": got}
        if precision == "single":
            got = {name: x.astype(np.complex64 if np.iscomplexobj(x) else np.float32) for name, x in got.items()}
        keys = [f"input{number}" for number in range(len(self.inputs))]
        case = {"kernel": self.kernel, "inputs": keys, "params": self.params, "outputs": list(got)}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            manifest = {"format": 1, "convention": self.convention, "cases": {"case": case}}
            (folder / "manifest.json").write_text(json.dumps(manifest))
            for key, field in zip(keys, self.inputs, strict=True):
                np.save(folder / f"{key}.npy", field)
            np.savez(folder / "case.npz", **got)
            override = {"ranks": ranks} if ranks else {}
            (result,) = check_folder(folder, precision=precision, tolerance=tolerance, override=override).results
        return result


def ids(result):
    return [cause.id for cause in result.causes]


def text_of(result):
    """Return all that a result says, as one text."""
    return " ".join([*(cause.text for cause in result.causes), *result.observations])


_TIME = {"t_boundary": -1}
_PHASES = {"boundary_phases": [[1.0, 0.0], [1.0, 0.0], [1.0, 0.0], [-1.0, 0.0]]}
_QUDA_5D = {"mass": 0.3, "m5": -1.4, "b5": 1.3, "c5": 1.1}
_GRID_5D = {"mass": 0.3, "M5": 1.4, "b": 1.3, "c": 1.1, **_PHASES}
B5 = [[1.2, 0.1], [1.45, -0.3], [1.7, 0.25], [1.1, -0.15]]
C5 = [[0.95, 0.05], [1.1, -0.35], [1.4, 0.2], [0.85, -0.1]]

DSLASH = Setup("quda", "dslash", "U4", {"action": "wilson", "parity": 0, "dagger": 0, **_TIME})
DHOP = Setup("grid", "wilson_dhop", "U4", _PHASES)
WILSON = Setup("quda", "mat", "U4", {"action": "wilson", "kappa": 0.12, "dagger": 0, **_TIME})
WILSON_PC = WILSON.but(matpc="even_even")
GRID_WILSON = Setup("grid", "wilson_m", "U4", {"mass": 0.1, **_PHASES})
CLOVER = WILSON.but(action="clover", csw=1.2)
TWISTED = WILSON.but(action="twisted_mass", mu=0.1)
STAGGERED_MAT = Setup("quda", "mat", "U1", {"action": "staggered", "mass": 0.05, "dagger": 0, **_TIME})
XPAY = Setup("quda", "domain_wall_4d", "U55", {"parity": 1, "dagger": 0, "a": 0.83, **_TIME})
DSLASH5 = Setup("quda", "dslash5", "5", {"type": "DSLASH5_MOBIUS", "parity": 0, "dagger": 0, **_QUDA_5D})
SHAMIR = Setup("quda", "mat", "U5", {"action": "shamir", "mass": 0.3, "m5": -1.8, "dagger": 0, **_TIME})
MOBIUS = Setup("quda", "mat", "U5", {"action": "mobius", "dagger": 0, **_QUDA_5D, **_TIME})
MOBIUS_PC = MOBIUS.but(matpc="even_even")
GRID_MOBIUS = Setup("grid", "mobius_m", "U5", _GRID_5D)
GRID_MOBIUS_DAG = Setup("grid", "mobius_mdag", "U5", _GRID_5D)
STOUT = Setup("quda", "stout", "U", {"rho": 0.1, "n_steps": 1, "dir_ignore": 4})
CAXPBY = Setup("quda", "blas.caxpby", "11", {"a": [0.7, -0.4], "b": [-1.3, 0.6]})
