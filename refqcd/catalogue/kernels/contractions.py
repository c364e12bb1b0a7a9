"""Contractions of given fields and propagators."""

import itertools
from dataclasses import replace
from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array, namespace

from ... import measurements
from ...algebra.gamma import GAMMA5
from ...conventions.contraction_parameters import FourMomenta, GammaPairs, Gammas, Momenta
from ...conventions.normalisation import Normalisation
from ...lattice.kinds import NUMBERS, PROPAGATOR, SPIN_COLUMNS, SPIN_MATRIX, SPIN_NUMBERS, STAGGERED_PROPAGATOR
from ...measurements.contractions import open_in_double
from ...measurements.gammas import SIXTEEN, gamma_structures
from ...measurements.plane_waves import AT_REST, ORIGIN, TIME, project
from ...measurements.staggered import SINKS
from ...parameters import Site, one_of
from .. import contraction_glossary as words
from .. import contraction_terms
from ..contraction_identities import GAUGE_INVARIANCE, side_by_side, translation
from ..entry import ONE_STAGE, SITE_LOCAL, Call, Identity, Params, entry
from ..identities import Sides
from ..inputs import ColourVector, Lattice, Spinor
from ..roles import Role
from ..supported_groups import Groups

Columns: TypeAlias = Annotated[Array, PROPAGATOR]
SpinColumns: TypeAlias = Annotated[Array, SPIN_COLUMNS]
StaggeredColumns: TypeAlias = Annotated[Array, STAGGERED_PROPAGATOR]

MOMENTA = {"momenta": Role.MOMENTA(((0, 0, 0), (1, 0, 0), (-1, 1, 2), (2, -1, -1)), ((0, -1, 1),))}
PAIRS = {
    "pairs": Role.GAMMA_PAIRS(
        (("g5", "g5"), ("gtg5", "g5"), ("gx", "gy"), ("1", "gzg5"), ("gxgt", "gx"), ("gz", "gygz")),
        tuple(zip(SIXTEEN, SIXTEEN, strict=True)),
    )
}
SITE = {"site": Role.SOURCE_SITE((1, 0, 3, 2), (3, 1, 2, 0))}
"""Staggered signs see only the parities, so any two directions differ in those of one site."""
BY_GAMMA = {"out": ("gamma", "momentum", "slice")}
NUCLEON_AXES = {
    **dict.fromkeys(("positive", "negative"), ("momentum", "slice")),
    "matrix": ("momentum", "slice", "spin", "spin"),
}
NUCLEON_OUTPUTS = {"positive": NUMBERS, "negative": NUMBERS, "matrix": SPIN_NUMBERS}
_FOUR_MOMENTA = {
    "momenta": Role.MOMENTA(
        ((0, 0, 0, 0), (1, 0, 0, 0), (-1, 1, 2, 0), (2, -1, -1, 1)),
        ((0, 1, 0, 0), (1, -1, 1, 0), (0, 0, -1, -1), (-2, 0, 1, 2)),
    )
}
_AT_REST_IN_FOUR = ((0, 0, 0, 0),)
_QUDA_CHANNELS = (
    *(f"g{mu}" for mu in "xyzt"),
    *(f"g5g{mu}" for mu in "xyzt"),
    *("1", "g5"),
    *(f"ig{mu}g{nu}" for mu, nu in itertools.combinations("xyzt", 2)),
)
_ON_GIVEN_FIELDS: dict[str, Any] = {
    "normalisation": Normalisation.NONE,
    "stages": ONE_STAGE,
    "reach": SITE_LOCAL,
    "lattice": Lattice((6, 4, 4, 4)),
    "exported_extents": Lattice().extents,
    "groups": Groups.ALL,
}


def _exchange(call: Call) -> Sides:
    return call.run(call.inputs[::-1])["out"], call.run()["out"].conj().mT


@entry(
    "contraction",
    uses=[words.TWO_FIELDS],
    outputs={"out": SPIN_MATRIX},
    settings={},
    identities=[GAUGE_INVARIANCE, Identity("exchange", _exchange)],
    **_ON_GIVEN_FIELDS,
)
def open_contraction(psi: Spinor, chi: Spinor) -> Array:
    """On each site, the 4×4 matrix Σ conj(ψ) χ, summed over the colour. Its row is the spin of ψ, and its column that
    of χ.
    """
    return measurements.open_contraction(psi, chi)


@entry(
    "contraction",
    uses=[words.TWO_FIELDS, words.SLICE_SUM, words.STRUCTURE],
    outputs={"out": NUMBERS},
    axes=BY_GAMMA,
    settings={"gammas": Role.GAMMAS(SIXTEEN, ("gtg5", "gy")), **MOMENTA},
    identities=[GAUGE_INVARIANCE, translation(-1)],
    terms=contraction_terms.of_two_fields,
    **_ON_GIVEN_FIELDS,
)
def bilinears(psi: Spinor, chi: Spinor, *, gammas: Gammas = SIXTEEN, momenta: Momenta = AT_REST) -> Array:
    """out[Γ, n, t] = Σ_x exp(−ip·x) ψ(x)† Γ χ(x), for each Γ in `gammas`."""
    return measurements.bilinears(psi, chi, gammas, momenta)


@entry(
    "contraction",
    uses=[words.SLICE_SUM, words.STRUCTURE],
    outputs={"out": NUMBERS},
    axes={"out": ("momentum", "slice", "gamma")},
    settings={"gammas": Role.GAMMAS(_QUDA_CHANNELS), **_FOUR_MOMENTA, **SITE, "along": Role.OPTION(TIME, 2)},
    identities=[GAUGE_INVARIANCE, translation(1)],
    terms=contraction_terms.of_spin_columns,
    **_ON_GIVEN_FIELDS,
)
def meson_channels(
    antiquark: SpinColumns,
    quark: SpinColumns,
    *,
    gammas: Gammas = _QUDA_CHANNELS,
    momenta: FourMomenta = _AT_REST_IN_FOUR,
    site: Site = ORIGIN,
    along: Annotated[int, one_of(2, 3, z=2, t=3)] = TIME,
) -> Array:
    """QUDA's form: out[n, ·, Γ] = Σ_x exp(+ip·(x − site)) tr[antiquark† γ5Γ quark γ5Γ], for each Γ in `gammas`. The
    inputs' first four columns count, and are the spins of one colour at the source. The middle index counts the slices
    `along` t or z, and that direction enters the phase too.
    """
    pairs = [(gamma, GAMMA5 @ gamma @ GAMMA5) for gamma in gamma_structures(gammas)]
    out = measurements.meson_contraction(
        quark[:4, ...], antiquark[:4, ...], pairs, np.negative(momenta).tolist(), origin=site, along=along
    )
    return namespace(out).moveaxis(out, 0, 2)


def _has_whole_waves(call: Call) -> bool:
    return call.params["symmetries"] is None


def _one_row_for_each_momentum(params: Params, _: Lattice) -> str:
    rows = params["symmetries"] or params["momenta"]
    return "symmetries needs one row for each momentum" * (len(rows) != len(params["momenta"]))


@entry(
    "contraction",
    uses=[words.TWO_FIELDS, words.SLICE_SUM],
    outputs={"out": NUMBERS},
    axes={"out": ("momentum", "slice", "")},
    settings={
        **_FOUR_MOMENTA,
        **SITE,
        "symmetries": Role.OPTION(None, ((0, 1, 0, 0), (-1, 1, 0, 0), (1, 0, -1, 1), (0, 1, 1, -1))),
    },
    conflict=_one_row_for_each_momentum,
    identities=[GAUGE_INVARIANCE, replace(translation(1), applies=_has_whole_waves)],
    terms=contraction_terms.of_channels,
    **_ON_GIVEN_FIELDS,
)
def staggered_contraction(
    psi: ColourVector,
    chi: ColourVector,
    *,
    momenta: FourMomenta = _AT_REST_IN_FOUR,
    site: Site = ORIGIN,
    symmetries: FourMomenta | None = None,
) -> Array:
    """QUDA's form: out[n, t, 0] = Σ_x exp(+ip·(x − site)) ψ(x)† χ(x). `symmetries` has a row for each momentum. Where
    it holds 1, that direction's factor of the phase is replaced by its cosine, and where it holds −1, by i times its
    sine.
    """
    backwards = np.negative(momenta).tolist()
    return project(open_in_double(psi, chi), backwards, origin=site, symmetries=symmetries)[..., 0]


@entry(
    "contraction",
    uses=[words.QUARKS, words.SLICE_SUM, words.STRUCTURE, words.PAIR],
    outputs={"out": NUMBERS},
    axes=BY_GAMMA,
    settings={**PAIRS, **MOMENTA},
    identities=[GAUGE_INVARIANCE, translation(-1)],
    terms=contraction_terms.of_two_fields,
    **_ON_GIVEN_FIELDS,
)
def meson_contraction(quark: Columns, antiquark: Columns, *, pairs: GammaPairs, momenta: Momenta = AT_REST) -> Array:
    """Grid's form: out[pair, n, t] = Σ_x exp(−ip·x) tr[γ5 S̄† γ5 Γ S Γ′]."""
    return measurements.meson_contraction(quark, antiquark, pairs, momenta)


def _wall_of_a_point(call: Call) -> Sides:
    """If the antiquark lives on one site of each slice, a wall sink sees the quark's whole slice there."""
    quark, antiquark = call.inputs
    on_axis = np.zeros_like(antiquark)
    on_axis[..., 0, 0, 0, :, :] = antiquark[..., 0, 0, 0, :, :]
    everywhere = np.broadcast_to(antiquark[..., :1, :1, :1, :, :], antiquark.shape).copy()
    return side_by_side(call, call.run([quark, on_axis], sink="wall"), call.run([quark, everywhere], sink="point"))


@entry(
    "contraction",
    uses=[words.QUARKS, words.SLICE_SUM, words.STRUCTURE],
    outputs={"out": NUMBERS},
    axes=BY_GAMMA,
    settings={
        "gammas": Role.GAMMAS(SIXTEEN, ("gtg5", "gy")),
        **MOMENTA,
        "sink": Role.OPTION(*SINKS),
        **SITE,
    },
    identities=[
        replace(GAUGE_INVARIANCE, applies=lambda call: bool(call.params["sink"] == "point")),
        Identity("wall and point", _wall_of_a_point),
    ],
    terms=contraction_terms.of_staggered_mesons,
    **_ON_GIVEN_FIELDS,
)
def staggered_mesons(
    quark: StaggeredColumns,
    antiquark: StaggeredColumns,
    *,
    gammas: Gammas = SIXTEEN,
    momenta: Momenta = AT_REST,
    sink: Annotated[str, one_of(*SINKS)] = "point",
    site: Site = ORIGIN,
) -> Array:
    """The local mesons whose spin and taste are Γ, for each Γ in `gammas`. With a point `sink`, out[Γ, n, t] =
    Σ_x exp(−ip·x) φ(x) tr[S̄† S], and with a wall, tr[(Σ_x S̄)† Σ_x exp(−ip·x) φ(x) S]. Here φ(x) is the product of
    (−1)^(x_μ − site_μ) over those of the four γ_μ that commute with Γ.
    """
    return measurements.staggered_mesons(quark, antiquark, gammas, momenta, sink=sink, site=site)


@entry(
    "contraction",
    uses=[words.SLICE_SUM, words.NUCLEON_INDICES],
    outputs=NUCLEON_OUTPUTS,
    axes=NUCLEON_AXES,
    settings=MOMENTA,
    identities=[GAUGE_INVARIANCE, translation(-1)],
    terms=contraction_terms.of_nucleon,
    **_ON_GIVEN_FIELDS | {"groups": Groups.SU3},
)
def nucleon_contraction(up: Columns, down: Columns, *, momenta: Momenta = AT_REST) -> dict[str, Array]:
    """matrix[n, t, ρ, ρ′] = Σ_x exp(−ip·x) ε_abc ε_a′b′c′ Γ(α, β) Γ(α′, β′) down(αa, α′a′) [up(ρc, ρ′c′) up(βb, β′b′) −
    up(βb, ρ′c′) up(ρc, β′b′)], where Γ = γx γz. `positive` and `negative` are tr[matrix (1 ± γt)/2].
    """
    return measurements.nucleon_correlator(up, down, momenta)._asdict()
