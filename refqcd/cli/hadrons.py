"""The mesons and the nucleon of `refqcd measure`, from the pion's propagator."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import typer

from refqcd_backends import Array, ParameterError, to_numpy

from ..catalogue import CATALOGUE
from ..catalogue.roles import Role
from ..conventions.contraction_parameters import Momentum
from ..measurements import SIXTEEN, Propagator, meson_correlators, nucleon_correlator, staggered_mesons
from ..measurements.nucleon import check_three_colours
from ..measurements.plane_waves import AT_REST
from ..parameters import kind_of, read_as
from .outputs import Row, print_pairs, print_table
from .pion import Pion

_PANEL = "Other hadrons, with the pion's options"
_SIDE_BY_SIDE = 4

MesonsOption = Annotated[bool, typer.Option("--mesons", help="Measure all 16 local mesons.", rich_help_panel=_PANEL)]
NucleonOption = Annotated[
    bool, typer.Option("--nucleon", help="Measure the nucleon, with both parities.", rich_help_panel=_PANEL)
]
MomentumOption = Annotated[
    list[str] | None,
    typer.Option(
        "--momentum",
        metavar="X,Y,Z",
        help="Their momentum, in units of 2π/L; by default 0,0,0. Repeatable.",
        rich_help_panel=_PANEL,
    ),
]


@dataclass(frozen=True)
class Hadrons:
    """A request for the correlators besides the pion's."""

    mesons: bool
    nucleon: bool
    momenta: tuple[tuple[int, ...], ...]

    @classmethod
    def from_options(cls, mesons: bool, nucleon: bool, momenta: Sequence[str] | None) -> Self:
        if momenta and not (mesons or nucleon):
            raise ParameterError("--momentum needs --mesons or --nucleon; the pion at a momentum is the meson g5")
        read = (read_as(kind_of(Momentum), "--momentum", text) for text in momenta or ())
        return cls(mesons, nucleon, tuple(dict.fromkeys(read)) or AT_REST)

    def check(self, pion: Pion, colours: int) -> None:
        """Refuse a nucleon that this one propagator does not give."""
        if not self.nucleon:
            return
        check_three_colours(colours)
        if not pion.action.field.has_spin:
            raise ParameterError(f"--nucleon needs quarks with four spins, and those of {pion.action.name} have one")
        if CATALOGUE[pion.action.name].value(pion.params, Role.TWIST):
            raise ParameterError(
                "--nucleon takes no twisted mass, since the down quark would need the opposite twist; give both "
                "propagators to refqcd.measurements.nucleon_correlator"
            )

    def measure(self, pion: Pion, quark: Propagator) -> list[Row]:
        """Return a row for each correlator and momentum. The phases are counted from the source."""
        found: dict[str, Array] = {}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # The pion has told of those slices.
            if self.mesons:
                mesons = (
                    meson_correlators(quark, self.momenta, origin=pion.site)
                    if pion.action.field.has_spin
                    else staggered_mesons(quark, quark, SIXTEEN, self.momenta, site=pion.site, origin=pion.site)
                )
                found |= {f"meson_{name}": own for name, own in zip(SIXTEEN, to_numpy(mesons), strict=True)}
            if self.nucleon:
                positive, negative, _ = nucleon_correlator(quark, quark, self.momenta, origin=pion.site)
                found |= {"nucleon_positive": to_numpy(positive), "nucleon_negative": to_numpy(negative)}
        return [
            {"name": name, "momentum": momentum, "re": own[n].real.tolist(), "im": own[n].imag.tolist()}
            for n, momentum in enumerate(self.momenta)
            for name, own in found.items()
        ]


def print_hadrons(rows: Sequence[Row]) -> None:
    """Print the real parts, a few side by side."""
    for momentum in dict.fromkeys(row["momentum"] for row in rows):
        print_pairs({"real parts at the momentum": ",".join(map(str, momentum))})
        own = [row for row in rows if row["momentum"] == momentum]
        for first in range(0, len(own), _SIDE_BY_SIDE):
            columns = {row["name"]: row["re"] for row in own[first : first + _SIDE_BY_SIDE]}
            times = range(len(own[0]["re"]))
            print_table([{"t": t, **{name: _value(c[t]) for name, c in columns.items()}} for t in times], digits=8)


def csv_rows(rows: Sequence[Row]) -> Iterator[Row]:
    """Name each quantity as in meson_gx_p1_0_-1_re."""
    for row in rows:
        for part in ("re", "im"):
            quantity = f"{row['name']}_p{'_'.join(map(str, row['momentum']))}_{part}"
            yield from ({"quantity": quantity, "t": t, "value": _value(value)} for t, value in enumerate(row[part]))


def _value(number: float) -> float | None:
    return None if np.isnan(number) else number
