"""Sources for propagators."""

from typing import Annotated, Any

import numpy as np

from refqcd_backends import Array

from ... import measurements
from ...conventions.contraction_parameters import Gamma, Momentum
from ...conventions.normalisation import Normalisation
from ...lattice.kinds import NOISE, PROPAGATOR
from ...measurements.plane_waves import ORIGIN
from ...measurements.sources import NOISES, unit_source
from ...parameters import Count, Site, one_of
from .. import contraction_glossary as words
from ..conditions import Conditions
from ..entry import ONE_STAGE, UNBOUNDED, Call, Identity, entry
from ..identities import GAUGE_COVARIANCE, Sides
from ..inputs import Lattice
from ..noise_conditions import noise_conditions
from ..roles import Role
from ..supported_groups import Groups
from .contractions import SITE, Columns

_SUPPORTS = {"point": (0, 1, 2, 3), "wall": (3,), "volume": ()}
"""The coordinates that each shape of source fixes."""
_LATTICE = Lattice((6, 4, 4, 4))
_SOURCE: dict[str, Any] = {
    "normalisation": Normalisation.NONE,
    "stages": ONE_STAGE,
    "lattice": _LATTICE,
    "exported_extents": Lattice().extents,
}
_EXTENTS = {"extents": Role.EXTENTS(_LATTICE.extents, (4, 2, 6, 4))}


def _one_fourier_mode(call: Call) -> Sides:
    """At its own momentum, each of the source's sites adds the unit matrix."""
    source, extents = call.run()["out"], call.params["extents"]
    mode = np.fft.fftn(source, axes=(1, 2, 3, 4))[(slice(None), *np.mod(call.params["momentum"], extents)[::-1])]
    sites = np.prod(np.delete(extents, _SUPPORTS[call.params["shape"]]))
    return mode.reshape(len(mode), -1), sites * np.eye(len(mode), dtype=complex)


@entry(
    "source",
    uses=[words.MOMENTUM, words.COLUMNS],
    outputs={"out": PROPAGATOR},
    settings={
        **_EXTENTS,
        "shape": Role.OPTION("wall", "point", "volume"),
        **SITE,
        "momentum": Role.MOMENTA((1, -1, 2, -3), (0, 0, 0, 0), (-2, 0, 1, -1)),
    },
    reach=UNBOUNDED,
    identities=[Identity("Fourier mode", _one_fourier_mode)],
    **_SOURCE,
)
def quark_source(
    *,
    extents: Site,
    shape: Annotated[str, one_of(*_SUPPORTS)] = "point",
    site: Site = ORIGIN,
    momentum: Site = (0, 0, 0, 0),
    **settings: Any,
) -> Array:
    """exp(+ip·x) times the unit matrix in spin and colour, for one `momentum`, on a lattice of `extents`. It lives
    at `site` if the `shape` is point, on the time slice of `site` if it is wall, and else on all sites.
    """
    support = [coordinate if mu in _SUPPORTS[shape] else None for mu, coordinate in enumerate(site)]
    return unit_source(extents, support, momentum, 4, 3, **settings)


@entry(
    "source",
    uses=[words.MOMENTUM, words.COLUMNS, words.STRUCTURE],
    outputs={"out": PROPAGATOR},
    settings={
        "time": Role.OPTION(2, 0, 3),
        "gamma": Role.GAMMAS("gxg5", "g5", "1", "gygt"),
        "momentum": Role.MOMENTA((1, -1, 2), (0, 0, 0), (-2, 0, 1)),
    },
    reach=UNBOUNDED,  # A window would not know the coordinates that the slice and the phase need.
    identities=[GAUGE_COVARIANCE],
    groups=Groups.ALL,
    **_SOURCE,
)
def sequential_source(quark: Columns, *, time: Count, gamma: Gamma = "1", momentum: Momentum = (0, 0, 0)) -> Array:
    """exp(+ip·x) Γ quark(x) on the slice t = `time`, and 0 on the others, for one `momentum` and Γ = `gamma`."""
    return measurements.sequential_source(quark, time, gamma, momentum)


@entry(
    "source",
    outputs={"out": NOISE},
    settings={**_EXTENTS, "noise": Role.OPTION("z4", "z2", "z2xz2"), "time": Role.OPTION(2, None, 3)},
    reach=UNBOUNDED,
    conditions=Conditions(("out",), noise_conditions),
    **_SOURCE,
)
def noise_source(
    *,
    extents: Site,
    noise: Annotated[str, one_of(*NOISES)] = "z4",
    time: Count | None = None,
    **settings: Any,
) -> Array:
    """Random numbers on a lattice of `extents`: on the slice t = `time` and 0 on the others, or on all if that is null.
    The `noise` z2 is ±1, z4 is ±1 or ±i, and z2xz2 is (±1 ± i)/sqrt(2). Draw your own. They must have these values,
    equally often in each plane and component, and be uncorrelated between sites, spins and colours.
    """
    return measurements.noise_source(extents, time, seed=0, noise=noise, **settings)
