"""The cases of the benchmark, with their sizes and QUDA's times."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from refqcd_backends import Array

from .. import dirac, dynamics, gauge
from ..algebra.blas import axpy, norm2
from ..catalogue.inputs import Lattice
from ..conventions.quda.blas import quda_blas
from ..lattice.boundary import ANTIPERIODIC_TIME
from ..lattice.parity import EVEN, ODD
from ..solvers import cg_iterations

Work: TypeAlias = Callable[[], Array | tuple[Array, ...]]

_HOP_FLOPS = 1320
_SPINOR, _LINK = 24, 18
"""Real numbers at one site."""


@dataclass(frozen=True)
class BenchCase:
    """One operation. Counts are for one site of the result, on one slice, as functions of Ls."""

    name: str
    kernel: str
    """The catalogue's entry, which gives the family and the tolerance."""
    inputs: tuple[str, ...]
    """Each is "links", or a spinor: "whole", "half" (one parity), "half5" or "half_staggered"."""
    prepare: Callable[..., Work]
    """Takes the inputs, builds the operator, and returns the call to time."""
    flops: Callable[[int], float] | None
    numbers_moved: Callable[[int], float] | None
    """Real numbers read and written, if each pass over memory reads each of its operands once. Forces, whose
    passes are derived, have neither count."""
    quda_microseconds: Mapping[Lattice, Mapping[str, float | None]]
    """The best of QUDA's variants that were timed, on an H100 80GB HBM3, by lattice and precision. These are also what
    a GPU runs by default."""
    cpu_lattice: Lattice | None = None
    """The size at which it is compared with Grid, and so the default on the CPU."""
    wilson_hops: int = 0
    """How many it makes. Each moves fewer numbers than `numbers_moved` says where it rebuilds its links' third rows."""
    blocks_after_hops: int = 0
    """How many blocks along s are passes of their own, beyond `numbers_moved`, where slices cannot exchange values."""
    numbers_saved_by_joining: int = 0
    """How many fewer than `numbers_moved` it moves where a solver's sums and updates share the operator's passes."""


def _cube(extent: int, ls: int = 1) -> Lattice:
    return Lattice((extent,) * 4, ls)


def _applied(operator: dirac.Operator, psi: Array) -> Work:
    operator(psi)
    operator.persist()
    return lambda: operator(psi)


def _hop(links: Array, psi: Array) -> Work:
    return _applied(dirac.WilsonHop(links).onto(EVEN), psi)


def _mobius_normal(links: Array, ls: int) -> dirac.Operator:
    return dirac.Mobius(links, 0.01, 1.8, ls=ls, b=1.5, c=0.5).schur(EVEN, "left").normal


def _cg_iteration(links: Array, source: Array) -> Work:
    iterations = cg_iterations(_mobius_normal(links, source.shape[0]), source)
    return lambda: next(iterations)[0]


def _clover_hop(links: Array, psi: Array) -> Work:
    clover = dirac.Clover(links, 0.1, 1.2)
    return _applied(clover.diagonal_inverse(EVEN) @ clover.hop.onto(EVEN), psi)


def _hisq_hop(links: Array, psi: Array) -> Work:
    # The time does not depend on how the fat and the long links were made.
    return _applied(dirac.StaggeredHop(links, gauge.stout(links, 0.1)).onto(EVEN), psi)


def _norm2_on_the_host(x: Array) -> Work:
    return lambda: float(norm2(x))


def _normal_flops(ls: int) -> float:
    return 4 * _HOP_FLOPS + 6 * 2 * _SPINOR * ls + 2 * _SPINOR


def _normal_numbers(ls: int) -> float:
    """Four hops that end in a block along s, two of which read a second field, and two passes along s."""
    return 14 * _SPINOR + 4 * 8 * _LINK / ls


def _clover_force(links: Array, x: Array) -> Work:
    """That of two flavours with a Schur form, once the solution is known."""
    clover = functools.partial(dirac.Clover, mass=0.1, csw=1.2, boundary=ANTIPERIODIC_TIME)
    action = dynamics.SquaredNorms(lambda u: clover(u).schur(ODD), [x], [-1.0]) - 2 * dynamics.LogDeterminant(
        clover, EVEN
    )
    return lambda: action.force(links)


def _mobius_force(links: Array, x: Array) -> Work:
    def schur(links: Array) -> dirac.Operator:
        return dirac.Mobius(links, 0.01, 1.8, ls=x.shape[0], b=1.5, c=0.5, boundary=ANTIPERIODIC_TIME).schur(ODD)

    return lambda: dynamics.SquaredNorms(schur, [x], [-1.0]).force(links)


def _hisq_force(links: Array, x: Array) -> Work:
    def hop(links: Array) -> dirac.Operator:
        return dirac.Hisq(links, 0.0, boundary=ANTIPERIODIC_TIME).hop.onto(ODD)

    return lambda: dynamics.SquaredNorms(hop, [x], [-1.0]).force(links)


def _force_case(name: str, kernel: str, prepare: Callable[..., Work], *vector: str, ls: int = 1) -> BenchCase:
    """QUDA was not timed. The sizes leave room for the eager result, which keeps many fields."""
    on_gpu = {_cube(24, ls): {"double": None}}
    return BenchCase(name, kernel, ("links", *vector), prepare, None, None, on_gpu, Lattice((16, 8, 8, 8), ls))


CASES = (
    BenchCase(
        "domain_wall_hop",
        "domain_wall_hop",
        ("links", "half5"),
        _hop,
        lambda _: _HOP_FLOPS,
        lambda ls: 2 * _SPINOR + 8 * _LINK / ls,
        {_cube(24, 16): {"double": 793, "single": 351}, _cube(32, 16): {"double": 2451, "single": 1083}},
        _cube(16, 16),
        wilson_hops=1,
    ),
    BenchCase(
        "wilson_hop",
        "wilson_hop",
        ("links", "half"),
        _hop,
        lambda _: _HOP_FLOPS,
        lambda _: 2 * _SPINOR + 8 * _LINK,
        {_cube(32): {"double": 242, "single": 117}},
        _cube(24),
        wilson_hops=1,
    ),
    BenchCase(
        "mobius_normal",
        "mobius",
        ("links", "half5"),
        lambda links, psi: _applied(_mobius_normal(links, psi.shape[0]), psi),
        _normal_flops,
        _normal_numbers,
        {_cube(24, 16): {"double": 4998, "single": 2187}},
        _cube(16, 16),
        wilson_hops=4,
        blocks_after_hops=4,
    ),
    BenchCase(
        "mobius_cg_iteration",
        "mobius",
        ("links", "half5"),
        _cg_iteration,
        lambda ls: _normal_flops(ls) + 10 * _SPINOR,
        lambda ls: _normal_numbers(ls) + 10 * _SPINOR,
        {_cube(24, 16): {"double": 7189}},
        wilson_hops=4,
        blocks_after_hops=4,
        numbers_saved_by_joining=4 * _SPINOR,
    ),
    BenchCase(
        "stout",
        "stout",
        ("links",),
        lambda links: lambda: gauge.stout(links, 0.1),
        lambda _: 4 * 15 * 198,
        lambda _: 8 * _LINK,
        {_cube(32): {"double": 1486}},
        _cube(16),
    ),
    BenchCase(
        "over_improved_stout",
        "over_improved_stout",
        ("links",),
        lambda links: lambda: gauge.over_improved_stout(links, 0.06, -0.25),
        lambda _: 4 * 75 * 198,
        lambda _: 8 * _LINK,
        {_cube(32): {"double": 5963}},
    ),
    BenchCase(
        "clover_hop",
        "clover_hop",
        ("links", "half"),
        _clover_hop,
        lambda _: _HOP_FLOPS + 504,
        lambda _: 2 * _SPINOR + 8 * _LINK + 72,
        {_cube(32): {"double": 391, "single": 198}},
        wilson_hops=1,
    ),
    BenchCase(
        "hisq_hop",
        "hisq_hop",
        ("links", "half_staggered"),
        _hisq_hop,
        lambda _: 1146,
        lambda _: 2 * 6 + 16 * _LINK,
        {_cube(32): {"double": 430, "single": 215}},
    ),
    BenchCase(
        "axpy",
        "blas.axpy",
        ("whole", "whole"),
        lambda x, y: lambda: axpy(0.7, x, y),
        lambda _: 2 * _SPINOR,
        lambda _: 3 * _SPINOR,
        {_cube(32): {"double": 205}},
    ),
    BenchCase(
        "axpy_zpbx",
        "blas.axpyZpbx",
        ("whole", "whole", "whole"),
        lambda x, y, z: lambda: tuple(quda_blas("axpyZpbx", x, y, z, a=0.7, b=-1.3).values()),
        lambda _: 4 * _SPINOR,
        lambda _: 5 * _SPINOR,
        {_cube(32): {"double": 344}},
    ),
    BenchCase(
        "norm2",
        "blas.norm2",
        ("whole",),
        _norm2_on_the_host,
        lambda _: 2 * _SPINOR,
        lambda _: _SPINOR,
        {_cube(32): {"double": 75}},
    ),
    _force_case("gauge_force", "gauge_action", lambda links: lambda: dynamics.GaugeAction.iwasaki(2.25).force(links)),
    _force_case("clover_force", "clover_force", _clover_force, "half"),
    _force_case("mobius_force", "mobius_force", _mobius_force, "half5", ls=16),
    _force_case("hisq_force", "hisq_force", _hisq_force, "half_staggered"),
)
