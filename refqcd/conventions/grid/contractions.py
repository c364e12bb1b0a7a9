"""Grid's mesons, nucleon and conserved current."""

import itertools
from typing import Annotated, Any

from refqcd_backends import ParameterError

from ...lattice.boundary import PERIODIC
from ...measurements.plane_waves import AT_REST, ORIGIN
from ...parameters import Boundary, Count, Real, Reals, Site, one_of, rows_of
from ..contraction_parameters import Momenta
from ..translation import Adapter, Shapes, Translation

_GAMMAS = {
    "Identity": "1",
    "Gamma5": "g5",
    **{f"Gamma{axis.upper()}": f"g{axis}" for axis in "xyzt"},
    **{f"Gamma{axis.upper()}Gamma5": f"g{axis}g5" for axis in "xyzt"},
    **{f"Sigma{(mu + nu).upper()}": f"g{mu}g{nu}" for mu, nu in itertools.combinations("xyzt", 2)},
}
_GAMMAS |= {f"Minus{name}": f"-{product}" for name, product in _GAMMAS.items()}
_PAIRS = rows_of(2, "a list of pairs of Grid's names, such as GammaTGamma5 or SigmaXT", one_of(*_GAMMAS).read)


def _two_quarks(second: str, masses: Reals, boundary: Boundary, site: Site, momenta: Momenta) -> dict[str, Any]:
    if len(masses) != 2:
        raise ParameterError(f"masses has two entries, one for each propagator, not {len(masses)}")
    return {"mass": masses[0], second: masses[1], "boundary": boundary, "site": site, "momenta": momenta}


def _wilson_meson(
    _: Shapes,
    *,
    masses: Reals,
    gammas_sink_source: Annotated[tuple[tuple[str, ...], ...], _PAIRS],
    boundary_phases: Boundary = PERIODIC,
    source_xyzt: Site = ORIGIN,
    momenta_xyz: Momenta = AT_REST,
) -> Translation:
    """The first mass is the antiquark's."""
    params = _two_quarks("antiquark_mass", masses[::-1], boundary_phases, source_xyzt, momenta_xyz)
    pairs = [[_GAMMAS[name] for name in pair] for pair in gammas_sink_source]
    return Translation("wilson_mesons", {**params, "pairs": pairs})


def _wilson_nucleon(
    _: Shapes,
    *,
    masses: Reals,
    boundary_phases: Boundary = PERIODIC,
    source_xyzt: Site = ORIGIN,
    momenta_xyz: Momenta = AT_REST,
) -> Translation:
    return Translation("wilson_nucleon", _two_quarks("down_mass", masses, boundary_phases, source_xyzt, momenta_xyz))


def _mobius_conserved_current(
    _: Shapes,
    *,
    mass: Real,
    M5: Real,
    Ls: Count,
    b: Real,
    c: Real,
    boundary_phases: Boundary = PERIODIC,
    source_xyzt: Site = ORIGIN,
) -> Translation:
    params = {"mass": mass, "m5": M5, "ls": Ls, "b": b, "c": c, "boundary": boundary_phases, "site": source_xyzt}
    return Translation("mobius_currents", params)


KERNELS: dict[str, Adapter] = {
    "wilson_meson": _wilson_meson,
    "wilson_nucleon": _wilson_nucleon,
    "mobius_conserved_current": _mobius_conserved_current,
}
