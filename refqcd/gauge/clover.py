"""The clover-leaf field strength, and the energy density and the topological charge that are made of it.

Programs differ in whether they remove the trace of F, so every function here asks: `traceless` has no default. With a
`time_boundary`, F is zero on the boundaries, as in openQCD.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from refqcd_backends import Array, ParameterError, kernel, namespace, stack_over, sum_over, total
from refqcd_backends.differentiation import derivatives, once_per_tape

from ..algebra.colour import adjoint, traceless_antihermitian
from ..lattice.fields import DIRECTIONS, check_links
from ..lattice.time_boundary import TimeBoundary
from .loops import real_overlap, site_mean
from .path_sums import plane_gradient, sum_paths
from .paths import MU, NU, WeightedPaths, backwards
from .planes import PLANES, Plane, chosen_planes

CLOVER_LEAVES = (
    WeightedPaths(1, ((MU, NU, -MU, -NU), (NU, -MU, -NU, MU))),
    WeightedPaths(-1, (backwards((-NU, MU, NU, -MU)), backwards((-MU, -NU, MU, NU)))),
)
"""The four leaves of Q_μν, as they enter Q − Q†. There a leaf equals minus the same leaf run backwards, and with two
of them reversed, each link along μ closes two leaves at once."""
_DUAL_PLANES = ((0, 1, 2, 3), (0, 2, 3, 1), (0, 3, 1, 2))
"""The three (μ, ν, ρ, σ) that split the directions into two planes, each with ε_μνρσ = +1."""


def field_strength(links: Array, *, traceless: bool, time_boundary: TimeBoundary | None = None) -> Array:
    """Return F_μν = (Q_μν − Q_μν†)/8 as `[6, t, z, y, x, a, b]`, for the planes xy, xz, yz, xt, yt and zt.

    Q_μν(x) is the sum of the four plaquettes that start and end at x, all in the sense of
    U_μ(x) U_ν(x + μ̂) U_μ(x + ν̂)† U_ν(x)†. F is anti-Hermitian, and `traceless` removes its trace.
    """
    return _on_interior(_strength, links, time_boundary, _checked(links, traceless, may_be_real=True))


def energy_density(
    links: Array, planes: str = "all", *, traceless: bool, time_boundary: TimeBoundary | None = None
) -> Array:
    """Return the site mean of E = −Σ_{μ<ν} tr F_μν², summed over `planes`. Lüscher, arXiv:1006.4518.

    The "spatial" and the "temporal" part add up to "all". The sites of a time boundary count, with E = 0.
    """
    options = chosen_planes(planes), _checked(links, traceless)
    if time_boundary is None:
        return site_mean(_sum_energy(links, *options), links)
    return site_mean(_total(_on_interior(_energy, links, time_boundary, *options)), links)


def energy_by_site(
    links: Array, planes: str = "all", *, traceless: bool, time_boundary: TimeBoundary | None = None
) -> Array:
    """Return the E of `energy_density` as a real array `[t, z, y, x]`."""
    return _on_interior(_energy, links, time_boundary, chosen_planes(planes), _checked(links, traceless))[..., 0, 0]


def topological_charge_density(links: Array, *, traceless: bool, time_boundary: TimeBoundary | None = None) -> Array:
    """Return q(x) = −ε_μνρσ tr(F_μν F_ρσ)/32π² with ε_xyzt = +1, as a real array `[t, z, y, x]`."""
    return _on_interior(_charge_density, links, time_boundary, _checked(links, traceless))[..., 0, 0]


def topological_charge(links: Array, *, traceless: bool, time_boundary: TimeBoundary | None = None) -> Array:
    """Return Q, the sum of `topological_charge_density` over the sites."""
    return _total(_on_interior(_charge_density, links, time_boundary, _checked(links, traceless)))


def plane_field_strength(links: Array, mu: int, nu: int, traceless: bool) -> Array:
    """Return F_μν of one plane, inside a kernel."""
    return _of_leaves(sum_paths(links, CLOVER_LEAVES, [mu, nu]), traceless)


def _of_leaves(leaves: Array, traceless: bool) -> Array:
    return traceless_antihermitian(leaves) * 0.25 if traceless else (leaves - adjoint(leaves)) * 0.125


def _on_interior(
    function: Callable[..., Array], links: Array, boundary: TimeBoundary | None, *options: object
) -> Array:
    if boundary is None:
        return function(links, *options)
    return boundary.apply(lambda seen: function(seen, *options), links, boundary.interior(links))


def _checked(links: Array, traceless: bool, *, may_be_real: bool = False) -> bool:
    check_links(links, may_be_real=may_be_real)
    if not isinstance(traceless, bool | np.bool_):
        raise ParameterError(f"traceless must be True (remove the trace of F) or False (keep it), not {traceless!r}")
    return bool(traceless)


@kernel
def _for_both_orders(gradient: Array, traceless: bool) -> Array:
    """Extend a gradient with respect to F by F_νμ = −F_μν, and hand it on to Q. `_of_leaves` is its own adjoint."""
    rows = {plane: _of_leaves(gradient[number, ...], traceless) for number, plane in enumerate(PLANES)}
    both = [rows[mu, nu] if mu < nu else -rows[nu, mu] for mu, nu in itertools.permutations(DIRECTIONS, 2)]
    return namespace(gradient).stack(both)


def _strength_gradient(gradient: Array, _: Array, links: Array, traceless: bool) -> Array:
    return plane_gradient(links, CLOVER_LEAVES, _for_both_orders(gradient, traceless))


@once_per_tape
@derivatives(_strength_gradient)
def _strength(links: Array, traceless: bool) -> Array:
    return _field_strength(links, traceless)


@kernel
def _field_strength(links: Array, traceless: bool) -> Array:
    return stack_over(PLANES, lambda mu, nu: plane_field_strength(links, mu, nu, traceless))


def _site_energy(links: Array, planes: tuple[Plane, ...], traceless: bool) -> Array:
    def energy(mu: int, nu: int) -> Array:
        strength = plane_field_strength(links, mu, nu, traceless)
        return real_overlap(strength, strength)

    return sum_over(planes, energy)


_energy = kernel(_site_energy)


@kernel
def _sum_energy(links: Array, planes: tuple[Plane, ...], traceless: bool) -> Array:
    return total(_site_energy(links, planes, traceless))


@kernel
def _charge_density(links: Array, traceless: bool) -> Array:
    def term(mu: int, nu: int, rho: int, sigma: int) -> Array:
        first, second = (plane_field_strength(links, *plane, traceless) for plane in ((mu, nu), (rho, sigma)))
        return real_overlap(first, second)  # This is −tr(F_μν F_ρσ), since F is anti-Hermitian.

    return sum_over(_DUAL_PLANES, term) * (1 / (4 * math.pi**2))


@kernel
def _total(density: Array) -> Array:
    return total(density)
