"""Looking at a few of a file's links, to tell what its header leaves open."""

import math
from typing import NamedTuple

import numpy as np

from .boxes import Box, Host, gather, lengths, sites_in, whole
from .payload import Payload

_PATCH = 8
"""Sites along each side of a patch."""
_NEARLY_UNITARY = 1e-3
_PLAQUETTE_SPREAD, _SU2_SPREAD = 0.25, 0.5
"""The standard deviation of one plaquette of random links: at most that from three colours on, and that of two."""


def links_in(payload: Payload, box: Box) -> Host:
    """Read a box of sites, which may cross the boundaries."""
    with np.errstate(all="ignore"):
        return gather(payload.read, payload.shape, box, np.complex128)


def patch(payload: Payload, mu: int, coordinate: int) -> Box:
    """Return some sites that share their coordinate along `mu`, and touch no other boundary."""
    box = [slice(0, max(1, min(extent - 1, _PATCH))) for extent in payload.lattice]
    box[3 - mu] = slice(coordinate % payload.extents[mu], coordinate % payload.extents[mu] + 1)
    return tuple(box)


def deviation(links: Host) -> float:
    """Return the largest element of |U U† − 1|, or infinity where there is no such number."""
    with np.errstate(all="ignore"):
        worst = float(np.abs(links @ _adjoint(links) - np.eye(links.shape[-1])).max())
    return math.inf if math.isnan(worst) else worst


def first_deviation(payload: Payload) -> float:
    """Return `deviation` for a patch of spatial links on the second slice, where no boundary has changed them."""
    return deviation(links_in(payload, patch(payload, 3, 1))[:3])


def begins_unitary(payload: Payload) -> bool:
    """Say whether the first links are unitary, as numbers of another size, order or number of rows never are."""
    return first_deviation(payload) < _NEARLY_UNITARY


class Layer(NamedTuple):
    """The plaquettes that lead from a box of sites to the next layer, three at each site. All are sums."""

    sites: int
    periodic: float
    """Re tr / colours, as a mean over the three planes."""
    conjugated: float
    """The same if the next layer's links are complex conjugated."""
    diagonals: Host
    """For each plane, the diagonal of the staple that the next layer's link closes."""
    is_unitary: bool

    @property
    def noise(self) -> float:
        """The standard deviation of the mean of as many random plaquettes."""
        return (_SU2_SPREAD if self.diagonals.shape[-1] == 2 else _PLAQUETTE_SPREAD) / math.sqrt(3 * self.sites)

    @property
    def fixed(self) -> float:
        """The most that the plaquettes can add up to if the next layer's links are constant and diagonal."""
        return float(np.abs(self.diagonals).mean())


def layer(payload: Payload, mu: int, box: Box) -> Layer:
    """Measure the plaquettes that leave a box along `mu`."""
    links = links_in(payload, tuple(slice(span.start, span.stop + 1) for span in box))

    def ahead(direction: int, step: int | None = None) -> Host:
        moved = links[direction] if step is None else np.roll(links[direction], -1, 3 - step)
        return np.reshape(moved[sites_in(whole(lengths(box)))], (-1, *links.shape[-2:]))

    others = [nu for nu in range(4) if nu != mu]
    with np.errstate(all="ignore"):
        staples = np.array([_adjoint(ahead(nu) @ ahead(mu, nu)) @ ahead(mu) for nu in others])
        closing = np.array([ahead(nu, mu) for nu in others])
        periodic, conjugated = (
            float(np.einsum("nsab,nsba->", staples, last).real) / (3 * links.shape[-1])
            for last in (closing, closing.conj())
        )
        diagonals = np.einsum("nsaa->na", staples)
    return Layer(math.prod(lengths(box)), periodic, conjugated, diagonals, deviation(staples) < _NEARLY_UNITARY)


def is_smoother(first: Payload, second: Payload) -> bool:
    """Say whether a patch shows beyond doubt that the first reading of a file, and not the second, has its order."""
    one, other = (layer(payload, 3, patch(payload, 3, 1)) for payload in (first, second))
    gap = abs(one.periodic) / one.sites - abs(other.periodic) / other.sites
    return one.is_unitary and gap > 6 * math.hypot(one.noise, other.noise)


def _adjoint(matrices: Host) -> Host:
    return matrices.conj().swapaxes(-1, -2)
