"""Reversible integrators of molecular dynamics, on one time scale or nested on several."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from refqcd_backends import Array, ParameterError, persist

from ..gauge.loops import as_array
from ..parameters import real_number, whole_number
from .action import Action, check_action
from .membership import in_phase_space, membership_assumed
from .momenta import kick, momentum_action, update_links

MINIMUM_NORM_KICK = 0.1931833275037836
"""The λ with the least error of third order. Omelyan, Mryglod and Folk, Comput. Phys. Commun. 151 (2003) 272."""


class _Kick(NamedTuple):
    """P ← P − 2·time·F. The force is taken on the links exp(−2·displacement·F) U, which gives its gradient too."""

    action: Action
    time: float
    displacement: float = 0.0


@dataclass(frozen=True, eq=False)
class Integrator:
    """One time scale. Make it with `leapfrog`, `minimum_norm` or `force_gradient`.

    Each of its `steps` steps has kicks by the force of `action`, with equal drifts of the links between them. An
    `inner` integrator takes the place of each drift, with all its own steps.
    """

    action: Action
    steps: int
    kicks: tuple[tuple[float, float], ...]
    """Each kick's time, in units of the step ε, and its displacement, in units of ε²."""
    inner: Integrator | None = None

    def __post_init__(self) -> None:
        check_action("an integrator", self.action)
        if not isinstance(self.inner, Integrator | None):
            raise ParameterError(f"inner is another Integrator, not {type(self.inner).__name__}")
        object.__setattr__(self, "steps", whole_number("the number of steps", self.steps, 1))

    def __call__(
        self, links: Array, momenta: Array, length: float, *, cutoff: int | None = None
    ) -> tuple[Array, Array]:
        """Return the links and the momenta after the time `length`. `cutoff` is that of `update_links`."""
        moves = self._moves(real_number("length", length))
        links, momenta = persist(*in_phase_space(links, momenta))
        forces: dict[Action, Array] = {}  # Kicks that no drift separates share their force.
        with membership_assumed():
            for move in moves:
                if not isinstance(move, _Kick):
                    links, momenta = persist(update_links(links, momenta, move, cutoff=cutoff), momenta)
                    forces.clear()
                    continue
                if move.action not in forces:
                    forces[move.action] = move.action.force(links)
                force = forces[move.action]
                if move.displacement:
                    force = move.action.force(update_links(links, force, -2 * move.displacement, cutoff=cutoff))
                momenta = kick(momenta, force, move.time)
        return links, momenta

    def hamiltonian(self, links: Array, momenta: Array) -> Array:
        """Return H = −½ Σ tr P² + S, where S is the sum of the actions of all time scales."""
        links, momenta = in_phase_space(links, momenta)
        with membership_assumed():
            rest = self.inner.hamiltonian(links, momenta) if self.inner else momentum_action(momenta)
            return as_array(rest + self.action.action(links))

    def _moves(self, length: float) -> Iterator[_Kick | float]:
        """List the kicks of all scales in their order, and between them the times of the drifts."""
        step = length / self.steps
        drift = step / (len(self.kicks) - 1)
        for _ in range(self.steps):
            for number, (time, displacement) in enumerate(self.kicks):
                if number:
                    yield from self.inner._moves(drift) if self.inner else [drift]
                yield _Kick(self.action, time * step, displacement * step**2)


def leapfrog(action: Action, steps: int, *, inner: Integrator | None = None) -> Integrator:
    """Make the integrator of second order whose step is kick(ε/2) drift(ε) kick(ε/2)."""
    return Integrator(action, steps, ((1 / 2, 0.0), (1 / 2, 0.0)), inner)


def minimum_norm(
    action: Action, steps: int, *, inner: Integrator | None = None, outer_kick: float = MINIMUM_NORM_KICK
) -> Integrator:
    """Make that of second order with kick(λε) drift(ε/2) kick((1 − 2λ)ε) drift(ε/2) kick(λε). λ is `outer_kick`."""
    outer = real_number("outer_kick", outer_kick)
    return Integrator(action, steps, ((outer, 0.0), (1 - 2 * outer, 0.0), (outer, 0.0)), inner)


def force_gradient(action: Action, steps: int, *, inner: Integrator | None = None) -> Integrator:
    """Make that of fourth order: `minimum_norm` with λ = 1/6, whose middle kick takes its force on exp(−ε²F/12) U.

    Yin and Mawhinney, arXiv:1111.5059. An `inner` integrator of second order lowers the order to its own.
    """
    return Integrator(action, steps, ((1 / 6, 0.0), (2 / 3, 1 / 24), (1 / 6, 0.0)), inner)
