"""Pseudofermion actions and their forces, each of which holds a solve."""

import functools
from collections.abc import Mapping
from typing import Any

from refqcd_backends import Array

from ... import dynamics, gauge
from ...algebra.blas import norm2
from ...conventions.normalisation import Normalisation
from ...gauge.loops import as_array
from ...lattice.kinds import NUMBERS
from ...lattice.parity import EVEN, ODD, embed_parity, take_parity
from ...parameters import Count, Real, Reals
from .. import forces_glossary as glossary
from ..entry import CATALOGUE, SOLVE_STAGES, UNBOUNDED
from ..forces import ACTION_AND_FORCE, Quarks, list_force, with_quarks
from ..glossary import PSI
from ..roles import Role
from . import boundaries, domain_wall, doublet, staggered  # noqa: F401  Importing them lists their operators.

_SETTINGS = {
    "rho": Role.COUPLING(0.1, -0.07),
    "stout_steps": Role.OPTION(0, 1, 2),
    "mass_numerator": Role.COUPLING(1.8, -0.3),
    "mu_numerator": Role.NUMERATOR_TWIST(0.8, -0.55),
    "shifts": Role.POSITIVE_COUPLING((0.05, 0.6, 3.0), (1.3, 0.2, 40.0)),
    "residues": Role.COUPLING((0.3, 0.7, 1.9), (-0.4, -1.1, -0.2)),
}
_HEAVY_QUARKS = {Role.MASS: (5.0, 1.2, -12.0)}
_HEAVY_WALLS = {Role.WALL_HEIGHT: (-4.0, 11.0), Role.MOBIUS_C: (0.2, -0.25, (0.15 + 0.05j, 0.1 - 0.15j, 0.3j, 0.2))}
"""These converge quickly, and leave the force well conditioned."""


def _smeared(action: dynamics.Action, rho: float, steps: int) -> dynamics.Action:
    return dynamics.Smeared(action, functools.partial(gauge.stout, rho=rho, steps=steps)) if steps else action


def _two_flavour(quarks: Quarks, _: Array, psi: Array, *, rho: Real = 0.1, stout_steps: Count = 0) -> dynamics.Action:
    """The `action` ψ†(O†O)⁻¹ψ and its `force`, where O is the whole operator or a Schur `form` of NAME."""
    return _smeared(dynamics.TwoFlavour(quarks.form, quarks.read(psi)), rho, stout_steps)


def _ratio(quarks: Quarks, _: Array, psi: Array, *, mass_numerator: Real) -> dynamics.Action:
    """The `action` ψ†N(O†O)⁻¹N†ψ and its `force`, where O is the whole operator or a Schur `form` of NAME, and N is
    the same with `mass_numerator` for `mass`.
    """
    return dynamics.Ratio(quarks.form, quarks.changed({Role.MASS: mass_numerator}).form, quarks.read(psi))


def _twisted_ratio(
    quarks: Quarks, _: Array, psi: Array, *, mass_numerator: Real, mu_numerator: Real
) -> dynamics.Action:
    """The `action` ψ†N(O†O)⁻¹N†ψ and its `force`, where O is the whole operator or a Schur `form` of NAME, and N is
    the same with `mass_numerator` and `mu_numerator` for `mass` and `mu`.
    """
    numerator = quarks.changed({Role.MASS: mass_numerator, Role.TWIST: mu_numerator})
    return dynamics.Ratio(quarks.form, numerator.form, quarks.read(psi))


def _odd_ratio(quarks: Quarks, _: Array, psi: Array, *, mass_numerator: Real) -> dynamics.Action:
    """The `action_odd` ψ†N(O†O)⁻¹N†ψ on the odd sites, and its `force`. Here O is the asymmetric Schur form of NAME,
    and N is the same with `mass_numerator` for `mass`. The `action` adds the squared norm of (A†)⁻¹B†ψ on the even
    sites, where A is the block of M that keeps the parity, and B is the same with `mass_numerator`.
    """
    numerator = quarks.changed({Role.MASS: mass_numerator})
    return dynamics.Ratio(lambda u: quarks(u).schur(ODD), lambda u: numerator(u).schur(ODD), take_parity(psi, ODD))


def _on_both_parities(quarks: Quarks, links: Array, psi: Array, *, mass_numerator: Real) -> dict[str, Array]:
    """The site term of a domain wall holds no links, so the even sites add nothing to the force."""
    odd, force = _odd_ratio(quarks, links, psi, mass_numerator=mass_numerator).action_and_force(links)
    blocks = quarks.changed({Role.MASS: mass_numerator})(links).diagonal(EVEN) @ quarks(links).diagonal_inverse(EVEN)
    return {"action": as_array(odd + norm2(blocks.dagger(take_parity(psi, EVEN)))), "action_odd": odd, "force": force}


def _rational(quarks: Quarks, _: Array, psi: Array, *, shifts: Reals, residues: Reals) -> dynamics.Action:
    """The `action` Σ r ψ†(O†O + σ)⁻¹ψ and its `force`, where σ is each of the `shifts`, r is its entry in `residues`,
    and O is the whole operator or a Schur `form` of NAME.
    """
    return dynamics.Rational(quarks.form, quarks.read(psi), shifts, residues)


def _staggered_rational(
    quarks: Quarks, _: Array, psi: Array, *, shifts: Reals, residues: Reals, rho: Real = 0.1, stout_steps: Count = 0
) -> dynamics.Action:
    """The `action` Σ r ψ†(O†O + σ)⁻¹ψ and its `force`, where σ is each of the `shifts`, r is its entry in `residues`,
    and O is scale·M for the M of NAME. O†O keeps the parity.
    """
    parity = quarks.params["parity"]
    source = psi if parity is None else embed_parity(quarks.read(psi), parity)
    return _smeared(dynamics.Rational(quarks, source, shifts, residues), rho, stout_steps)


def _list(name: str, suffix: str, action: Any, /, *, uses: tuple[Any, ...] = (), **declarations: Any) -> None:
    operator = CATALOGUE[name]
    values: Mapping[Role, Any] = _HEAVY_WALLS if operator.name_of(Role.WALL_HEIGHT) else _HEAVY_QUARKS
    heavy = operator.named({role: role(*own) for role, own in values.items()})
    solved: dict[str, Any] = {
        "stages": SOLVE_STAGES,
        "reach": UNBOUNDED,
        "accuracy": "iterative",
        "family": "pseudofermion",
    }
    list_force(name, suffix, action, ("psi",), _SETTINGS | heavy, uses=(PSI, *uses), **solved, **declarations)


for _name in ("clover", "twisted_clover", "bounded_clover", "mobius"):
    _list(_name, "two_flavour", _two_flavour, uses=(glossary.STOUT_LINKS,))

# A factor cancels in a ratio, but not a κ that depends on the mass. So ratios take their masses as they are.
for _name, _action in (("clover", _ratio), ("twisted_clover", _twisted_ratio), ("mobius", _ratio)):
    _list(_name, "ratio", _action, without=("scale",), normalisation=Normalisation.NONE)
_list(
    *("mobius", "even_odd_ratio", _odd_ratio),
    without=("form", "parity", "dagger", "scale"),
    normalisation=Normalisation.NONE,
    function=with_quarks("mobius", _on_both_parities),
    outputs={"action_odd": NUMBERS, **ACTION_AND_FORCE["outputs"]},
)

for _name in ("clover", "twisted_clover_doublet", "mobius"):
    _list(_name, "rational", _rational)
for _name in ("staggered", "asqtad", "hisq"):
    _list(_name, "rational", _staggered_rational, without=("form", "dagger"), uses=(glossary.STOUT_LINKS,))
