"""The plain kernels by family, with their parameters' values, and inputs that owe nothing to refqcd."""

import functools
import inspect
import random
from dataclasses import dataclass

import numpy as np

SITES, LS = (8, 10, 4, 6), 4
"""The default lattice of `check_kernel`, as t, z, y, x."""
ROUNDING = 1e-11
"""Results that differ by less, relative to the largest element, are the same."""

_FLAG = (False, True)
_BOUNDARY = {"boundary": ((1, 1, 1, -1), (1, 1, 1, 1), (1j, -1, np.exp(0.4j), np.exp(-2.1j)))}
_HOP = {"parity": (None, 0, 1), "dagger": _FLAG, "xpay": _FLAG, "a": (1.0, -0.37, 0.62)}
_OPERATOR = {"mass": (0.1, -0.35), "dagger": _FLAG, **_BOUNDARY}
_PHASES, _CSW = {"phases": ("milc", "grid")}, {"csw": (1.3, -0.8)}
_SMEARING = {"steps": (1, 2), "directions": ((0, 1, 2, 3), (0, 1, 2))}
_FLOW = {"epsilon": (0.03, 0.01), "steps": (1, 2)}
_TRACE, _PLANES = {"traceless": _FLAG}, {"planes": ("all", "spatial", "temporal")}
_REAL, _COMPLEX = {"a": (0.7, -1.45), "b": (-0.3, 1.2)}, {"a": (0.7 - 0.4j, -1.45 + 0.3j), "b": (-0.3 + 0.9j,)}

FAMILIES = {
    "wilson": {"wilson_hop": _HOP | _BOUNDARY, "wilson": _OPERATOR},
    "twisted": {"twisted_mass": _OPERATOR | {"mu": (0.35, -0.2), "form": ("full", "diagonal_inverse")}},
    "clover": {"clover": _OPERATOR | _CSW, "clover_term": {"mass": (0.1, -0.35), **_CSW}, "clover_term_inverse": {}},
    "domain_wall": {
        "domain_wall_hop": _HOP | _BOUNDARY | {"a": (1.0, -0.37, (0.3 + 0.1j, -0.45 - 0.3j, 0.7 + 0.25j, 0.1 - 0.6j))},
        "fifth_dimension": {
            "block": ("diagonal_inverse", "diagonal", "numerator", "hop"),
            "mass": (0.3, -0.15),
            "m5": (1.4, -0.6),
            "b": (1.3, (1.2 + 0.1j, 1.45 - 0.3j, 1.7 + 0.25j, 1.1 - 0.15j)),
            "c": (1.1, (0.95 + 0.05j, 1.1 - 0.35j, 1.4 + 0.2j, 0.85 - 0.1j)),
            "dagger": _FLAG,
            "xpay": _FLAG,
            "a": (1.0, -0.37),
        },
    },
    "staggered": {"staggered_hop": _HOP | _BOUNDARY | _PHASES, "improved_staggered_hop": _HOP},
    "fat_links": {"asqtad_links": {"u0": (0.87, 1.1), **_PHASES, **_BOUNDARY}},
    "smearing": {"stout": _SMEARING | {"rho": (0.1, -0.07)}, "ape": _SMEARING | {"alpha": (0.55, -0.15)}},
    "flow": {"wilson_flow": _FLOW, "symanzik_flow": _FLOW | {"c1": (-1 / 12, -0.331)}},
    "observables": {
        "plaquette": _PLANES,
        "field_strength": _TRACE,
        "energy_density": _TRACE | _PLANES,
        "topological_charge": _TRACE,
    },
    "action": {"gauge_action": {"beta": (5.7, -2.3), "c1": (-0.331, -1 / 12, 0.0)}},
    "blas": {
        "blas.axpyZpbx": _REAL,
        "blas.tripleCGUpdate": _REAL,
        "blas.caxpbypzYmbw": _COMPLEX,
        "blas.cDotProductNormAB": {},
        "blas.caxpyDotzy": {"a": _COMPLEX["a"]},
        "blas.quadrupleCG3UpdateNorm": _REAL,
    },
}
VALUES = {kernel: values for kernels in FAMILIES.values() for kernel, values in kernels.items()}
LINK_FIELDS = ("links", "fat", "long")


def variants(kernel, seed):
    """List parameter sets in a seeded order. They have every value, and there are more for more parameters."""
    generator, values = random.Random(f"variants {seed}"), VALUES[kernel]
    count = max([len(values), *map(len, values.values()), 1])
    columns = {name: generator.sample(own * count, len(own) * count) for name, own in values.items()}
    covering = {name: generator.sample(own, len(own)) for name, own in values.items()}
    rows = [{name: [*covering[name], *columns[name]][n] for name in values} for n in range(count)]
    return [row for n, row in enumerate(rows) if row not in rows[:n]]


def _gaussian(shape, seed):
    generator = np.random.default_rng(list(seed.encode()))
    return generator.normal(size=shape) + 1j * generator.normal(size=shape)


def special_unitary(shape, seed):
    left, _, right = np.linalg.svd(np.eye(3) + 0.5 * _gaussian((*shape, 3, 3), seed))
    return left @ right / np.linalg.det(left @ right)[..., None, None] ** (1 / 3)


@functools.cache
def _field(name, shape, seed):
    if name in LINK_FIELDS:
        return special_unitary((4, *SITES), f"{name} {seed}")
    if name == "clover":
        noise = _gaussian((2, *SITES, 6, 6), f"{name} {seed}")
        return 5 * np.eye(6) + 0.2 * (noise + noise.conj().swapaxes(-1, -2))
    return _gaussian(shape, f"{name} {seed}")


@dataclass(frozen=True)
class Program:
    """A plain kernel or a mutant of it, called with fields and parameters by name."""

    kernel: str
    function: object

    def inputs(self, params, seed=0):
        names = [n for n, p in inspect.signature(self.function).parameters.items() if p.kind != p.KEYWORD_ONLY]
        sites = SITES if params.get("parity") is None else (*SITES[:3], SITES[3] // 2)
        slices = (LS,) if self.kernel in FAMILIES["domain_wall"] else ()
        shape = (*slices, *sites, 1 if self.kernel in FAMILIES["staggered"] else 4, 3)
        return {name: _field(name, shape, seed) for name in names if name != "x" or params.get("xpay", True)}

    def __call__(self, fields, params):
        with np.errstate(all="ignore"):
            result = self.function(*(field.copy() for field in fields.values()), **params)
        return {n: np.asarray(x) for n, x in (result if isinstance(result, dict) else {"out": result}).items()}


def same(got, want, size=0.0):
    """Say whether two arrays agree to rounding, beside their own size or a given one."""
    with np.errstate(all="ignore"):
        return got.shape == want.shape and bool(np.abs(got - want).max() <= ROUNDING * max(np.abs(want).max(), size))
