"""The pion correlator of `refqcd measure`, for any action of the catalogue."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from refqcd_backends import Array, ParameterError, backend_of, lattice_extents, to_numpy

from ..catalogue.actions import ACTIONS, Action
from ..catalogue.kernels.boundaries import SPECIAL_CASES
from ..dirac import DiracOperator, GaussianSmearing
from ..io.format import lattice_name
from ..lattice import ANTIPERIODIC_TIME, ODD, TimeBoundary
from ..measurements import Propagator, pion_correlator, point_source, propagator
from ..parameters import Parameter, find_name, read_parameters, to_json
from .common import progress_display
from .outputs import Row, print_warning

_TOLERANCE = 1e-12
_BOUNDED = ACTIONS["bounded_clover"]


def pion_actions() -> list[str]:
    """Name the actions that have a pion correlator."""
    return sorted(name for name, action in ACTIONS.items() if action.has_propagator)


@dataclass(frozen=True)
class Pion:
    """A request for a pion correlator."""

    action: Action
    params: dict[str, Any]
    ls: int | None
    site: tuple[int, ...]
    smearing: tuple[float, int] | None
    tolerance: float
    label: str

    @classmethod
    def from_options(
        cls,
        name: str,
        words: Sequence[str],
        ls: int | None,
        extents: Sequence[int],
        site: tuple[int, ...],
        width: float | None,
        iterations: int | None,
        tolerance: float | None,
        *,
        is_bounded: bool,
    ) -> Self:
        """Check the command's options. `words` are the action's parameters, each NAME=VALUE."""
        action = ACTIONS[find_name("action", name.replace("-", "_"), pion_actions())]
        if action.field.has_slices != (ls is not None):
            raise ParameterError(f"the action {action.name} {'needs' if ls is None else 'takes no'} --ls")
        if any(coordinate >= extent for coordinate, extent in zip(site, extents, strict=True)):
            raise ParameterError(f"--site {site} is outside the lattice {lattice_name(extents)}; sites count from 0")
        if (width is None) != (iterations is None):
            raise ParameterError("a smeared source needs both --source-width and --source-iterations")
        if tolerance is not None and not 0 < tolerance < 1:
            raise ParameterError(f"--tolerance must lie between 0 and 1, not {tolerance}")
        smearing = None if width is None or iterations is None else (width, iterations)
        label = ", ".join([action.name, *words, *([f"ls={ls}"] if ls else [])])
        params = _read_words(action.name, _bounded_parameters(action) if is_bounded else action.parameters, words)
        return cls(action, params, ls, site, smearing, tolerance or _TOLERANCE, label)

    def solve(self, links: Array, boundary: TimeBoundary | None) -> Propagator:
        extents, spins = lattice_extents(links), self.action.field.internal[0] or 4
        dirac = self._operator(links, boundary)
        sources = point_source(extents, self.site, spins=spins, colours=links.shape[-1], backend=backend_of(links))
        if self.smearing:
            sources = GaussianSmearing(links, *self.smearing)(sources)
        digits = math.ceil(-math.log10(self.tolerance))
        with progress_display("solving, digits of the residual") as progress:

            def report(_iterations: int, residual: float) -> None:
                if 0 < residual <= 1:
                    progress(min(int(-math.log10(residual)), digits), digits)

            return propagator(
                dirac,
                sources,
                parity=None if any(extent % 2 for extent in extents) else ODD,
                tolerance=self.tolerance,
                progress=report,
            )

    def measure(self, quark: Propagator) -> Row:
        """Return the settings with C(t) = Σ |S|² and its effective mass."""
        with warnings.catch_warnings(record=True, action="always") as caught:
            correlator = to_numpy(pion_correlator(quark)).tolist()
        for warning in caught:
            print_warning(str(warning.message))
        # A staggered correlator may alternate, so its mass is taken from slices of one parity.
        masses = _effective_masses(correlator, distance=1 if self.action.field.has_spin else 2)
        width, iterations = self.smearing or (None, None)
        return {
            "action": self.action.name,
            "params": {name: to_json(value) for name, value in self.params.items()},
            "ls": self.ls,
            "site": self.site,
            "source_width": width,
            "source_iterations": iterations,
            "iterations": quark.iterations,
            "residual": quark.residual,
            "results": [
                {"t": t, "correlator": None if math.isnan(c) else c, "effective_mass": masses[t]}
                for t, c in enumerate(correlator)
            ],
        }

    def _operator(self, links: Array, boundary: TimeBoundary | None) -> DiracOperator:
        if boundary is None:
            return self.action.operator(links, self.ls, self.params)
        if not boundary.interior(links)[self.site[3]]:
            raise ParameterError(f"--site {self.site} lies on a boundary, where quark fields vanish")
        ends = {"ends": boundary.ends, "phi": boundary.phi, "phi_prime": boundary.phi_prime}
        return _BOUNDED.operator(links, None, {**SPECIAL_CASES[self.action.name], **self.params, **ends})


def _bounded_parameters(action: Action) -> dict[str, Parameter]:
    """List an action's parameters between open or SF boundaries: its isotropic ones, and the coefficients cF."""
    if action.name not in SPECIAL_CASES:
        others = ", ".join(SPECIAL_CASES)
        raise ParameterError(
            f"the action {action.name} has no formulas for open and SF boundaries; take one of {others}"
        )
    own = {name: parameter for name, parameter in action.parameters.items() if name in _BOUNDED.parameters}
    return own | {name: _BOUNDED.parameters[name] for name in ("cf", "cf_prime")}


def _read_words(action: str, parameters: Mapping[str, Parameter], words: Sequence[str]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:
            raise ParameterError(f"--param takes NAME=VALUE, not {word!r}")
        name = find_name(f"parameter of {action}", key, parameters)
        if name in given:
            raise ParameterError(f"the parameter {name} is given twice")
        given[name] = value.split(",") if "," in value else value
    return read_parameters(parameters, {"boundary": ANTIPERIODIC_TIME, **given})


def _effective_masses(correlator: Sequence[float], distance: int) -> list[float | None]:
    """Solve C(t − d) + C(t + d) = 2 cosh(m d) C(t) for m, where it has a real solution."""
    masses: list[float | None] = []
    for t, middle in enumerate(correlator):
        around = sum(correlator[(t + step) % len(correlator)] for step in (-distance, distance))
        masses.append(math.acosh(around / (2 * middle)) / distance if around > 2 * middle > 0 else None)
    return masses
