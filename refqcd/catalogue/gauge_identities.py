"""Laws that functions of the links obey."""

from collections.abc import Callable
from typing import Any

import numpy as np

from refqcd_backends import Array, lattice_extents

from .. import gauge
from ..algebra.colour import adjoint
from ..algebra.exponential import exp_su
from ..gauge.planes import Plane, chosen_planes
from ..lattice.kinds import ArrayKind
from .entry import Call, Identity
from .identities import Sides
from .inputs import Lattice
from .roles import Role
from .time_boundaries import symmetry_of

SMALL_LATTICE = Lattice((6, 3, 5, 4))
"""For the costly kernels. The extents still differ and exceed 2, and gauge kernels need no even ones."""


def _flattened(*sides: list[Any]) -> Sides:
    return tuple(np.concatenate([np.ravel(array) for array in side]) for side in sides)


def _same_outputs(call: Call, links: Array, change: Callable[[Array, ArrayKind], Array]) -> Sides:
    """Other links give the outputs after `change`. Sums are judged by their magnitudes, fields by their largest."""
    before, after, sums = call.run(), call.run([links]), call.magnitudes()
    scales = [np.broadcast_to(sums.get(name, np.abs(out).max()), out.shape) for name, out in before.items()]
    changed = [change(out, call.output_kind(name)) for name, out in before.items()]
    return _flattened(list(after.values()), changed, scales)


def _gauge_symmetry(call: Call) -> Sides:
    g = symmetry_of(call)
    links = gauge.transform_links(g, call.inputs[0])
    return _same_outputs(call, links, lambda out, kind: g @ out @ adjoint(g) if kind.is_matrices else out)


def _global_symmetry(call: Call) -> Sides:
    g = gauge.random_gauge_transformation((1, 1, 1, 1), seed=2, colours=call.entry.group.colours)
    return _same_outputs(call, g @ call.inputs[0] @ adjoint(g), lambda out, _: out)


def _reflection(call: Call) -> Sides:
    """x → −x turns each link along x around, and changes the sign of the charge."""
    links = np.roll(call.inputs[0][:, :, :, :, ::-1], 1, axis=-3)
    links[0] = adjoint(np.roll(links[0], -1, axis=-3))
    return _same_outputs(call, links, lambda out, kind: -np.roll(out[..., ::-1], 1, axis=-1) if kind.is_field else -out)


def _centre(call: Call) -> Sides:
    """Every line along μ crosses one slice once."""
    links, mu = call.inputs[0].copy(), call.value(Role.DIRECTIONS)
    phase = np.exp(2j * np.pi / links.shape[-1])
    np.moveaxis(links[mu], 3 - mu, 0)[0] *= phase
    return _same_outputs(call, links, lambda out, _: phase * out)


def _opposite_pair(colours: int) -> Array:
    return np.pad([1, -1], (0, colours - 2))


def uniform_flux(extents: tuple[int, ...], colours: int = 3) -> tuple[Array, dict[Plane, Array]]:
    """Return diagonal links with one quantum of flux through xy and one through zt, and each plane's angles.

    Every plaquette of a plane is diag(exp(iθ)) with the same θ. The continuum's charge is 2.
    """
    site, charges = np.indices(extents[::-1])[::-1], _opposite_pair(colours)
    phases = np.zeros((4, *extents[::-1]))
    angles = dict.fromkeys(gauge.PLANES, 0.0 * charges)
    for mu, nu in ((0, 1), (2, 3)):
        theta = 2 * np.pi / (extents[mu] * extents[nu])
        phases[nu] = theta * site[mu]
        phases[mu] = np.where(site[mu] == extents[mu] - 1, -theta * extents[mu] * site[nu], 0)
        angles[mu, nu] = theta * charges
    return np.exp(1j * phases[..., None] * charges)[..., None] * np.eye(colours), angles


def on_uniform_flux(value: Callable[[Array], Any]) -> Identity:
    """Make the law that the output is a known function of the angles θ `[plane, colour]` of the chosen planes."""

    def sides(call: Call) -> Sides:
        links, angles = uniform_flux(lattice_extents(call.inputs[0]), call.entry.group.colours)
        planes = chosen_planes(call.value(Role.DIRECTIONS, "all"))
        # A gauge transformation leaves the value alone, and fills the matrices.
        g = gauge.random_gauge_transformation(lattice_extents(links), seed=2, colours=links.shape[-1])
        got = call.run([gauge.transform_links(g, links)])["out"]
        return got, np.asarray(value(np.array([angles[plane] for plane in planes]))), 1.0

    return Identity("uniform flux", sides)


def _finite_differences(call: Call) -> Sides:
    """Along U → exp(εX) U with one link moved, the action is a + b cos ε + c sin ε.

    X has the eigenvalues i, −i and 0, and a loop holds the link once, so S(π/2) − S(−π/2) = 2 S′(0) exactly.
    Links that share no loop can move together: those of one direction, on every third site along each axis.
    """
    links = call.inputs[0]
    g = gauge.random_gauge_transformation(lattice_extents(links), seed=3, colours=links.shape[-1])
    force, differences, slopes = call.run()["force"], [], []
    moved = tuple(slice(0, extent - 2, 3) for extent in g.shape[:4])
    for mu in range(4):
        x = np.zeros_like(links)
        x[mu][moved] = (g @ np.diag(1j * _opposite_pair(links.shape[-1])) @ adjoint(g))[moved]
        ahead, behind = (call.run([exp_su(angle * x) @ links])["action"] for angle in (np.pi / 2, -np.pi / 2))
        differences.append((ahead - behind) / 2)
        slopes.append(-2 * np.einsum("...ab,...ba", x, force).real.sum())
    return np.array(slopes), np.array(differences), call.magnitudes()["action"]


def _flow_is_gradient(call: Call) -> Sides:
    """dU/dt = −F U, with the force at β = 2N. Differences of fourth order in the step give the derivative."""
    links, c1 = call.inputs[0], call.params.get("c1", 0.0)
    step = 1e-4 / (1 + 8 * abs(c1))  # Rectangles make the flow faster, and the differences' own error with it.

    def difference(n: int) -> Array:
        return call.run(epsilon=n * step, steps=1)["out"] - call.run(epsilon=-n * step, steps=1)["out"]

    velocity = (8 * difference(1) - difference(2)) / (12 * step)
    return velocity, -gauge.gauge_force(links, 2.0 * links.shape[-1], c1=c1) @ links


GAUGE_SYMMETRY = Identity("gauge symmetry", _gauge_symmetry)
"""Numbers and densities are invariant, and matrices on the sites become g M g†."""
GLOBAL_SYMMETRY = Identity("global colour rotation", _global_symmetry)
REFLECTION = Identity("odd under reflection", _reflection)
CENTRE = Identity("centre transformation", _centre)
FINITE_DIFFERENCES = Identity("finite differences", _finite_differences)
FLOW_IS_GRADIENT = Identity("gradient of the action", _flow_is_gradient)
