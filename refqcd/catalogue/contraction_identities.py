"""Laws of contractions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array, lattice_extents

from ..algebra.representations import represent
from ..gauge.fields import transform_links, transform_spinor
from .entry import Call, Identity
from .identities import Sides
from .roles import Role
from .time_boundaries import symmetry_of


def side_by_side(call: Call, got: dict[str, Array], want: dict[str, Array]) -> Sides:
    """Join all outputs, and judge each by its terms if it is a sum, and else by its largest element."""
    magnitudes = call.magnitudes()
    scales = {name: np.broadcast_to(magnitudes.get(name, np.abs(out).max()), out.shape) for name, out in want.items()}
    return tuple(np.concatenate([own[name].ravel() for name in want]) for own in (got, want, scales))


def _gauge_invariance(call: Call) -> Sides:
    """Given propagators are rotated at the sink alone, which leaves a singlet as it is."""
    g = symmetry_of(call)
    if call.entry.takes_links:
        inputs = [transform_links(g, links) for links in call.inputs]
    else:
        inputs = [transform_spinor(represent(g, call.entry.group.representation), field) for field in call.inputs]
    return side_by_side(call, call.run(inputs), call.run())


def translation(sign: int) -> Identity:
    """Moving the fields by one site along x multiplies a sum that has the phase exp(sign·ip·x) by exp(sign·ip_x)."""

    def sides(call: Call) -> Sides:
        momenta: Sequence[Any] = call.value(Role.MOMENTA)
        phases = np.exp(sign * 2j * np.pi * np.array(momenta)[:, 0] / lattice_extents(call.inputs[0])[0])
        want = {}
        for name, out in call.run().items():
            axis = call.entry.axes[name].index("momentum")
            want[name] = out * phases.reshape(-1, *[1] * (out.ndim - axis - 1))
        return side_by_side(call, call.run([np.roll(field, 1, axis=-3) for field in call.inputs]), want)

    return Identity("translation", sides)


GAUGE_INVARIANCE = Identity("gauge invariance", _gauge_invariance)
