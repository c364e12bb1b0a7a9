"""The boundaries of a file's links. Few headers state them, so they are read off the links themselves."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from refqcd_backends import Backend

from .payload import Payload
from .samples import Layer, layer, links_in, noise, patch
from .slabs import over_slabs, slabs

PERIODIC, OPEN, SF, OPEN_SF, CONJUGATE = "periodic", "open", "SF", "open-SF", "C*"
_TIME = 3

_WORDS = {PERIODIC: "PERIODIC", OPEN: "OPEN", SF: "SF", OPEN_SF: "OPEN-SF", CONJUGATE: "GPARITY"}
"""In a header. CPS's ANTIPERIODIC is not among them: it speaks of the fermions, and leaves the links periodic."""
_KINDS = {word: kind for kind, word in _WORDS.items()} | {"DIRICHLET": OPEN}
_DESCRIPTIONS = {
    SF: "Schrödinger functional (SF)",
    OPEN_SF: "open-SF (open, then Schrödinger functional)",
    CONJUGATE: "C* (charge-conjugate, as for G-parity)",
}
_CONSTANT = 1e-6
"""Above the rounding of single precision."""
_CLEARLY = 0.15
"""More than a periodic field in any gauge gains, on average, by having its last plaquettes closed in another way."""


class Boundaries(NamedTuple):
    """The kind of boundary along each direction."""

    x: str = PERIODIC
    y: str = PERIODIC
    z: str = PERIODIC
    t: str = PERIODIC

    @classmethod
    def from_words(cls, words: Sequence[str]) -> Self:
        """Read a header's words for x, y, z and t."""
        return cls(*(_KINDS.get(word.upper(), PERIODIC) for word in words[:4]))

    @property
    def words(self) -> list[str]:
        return [_WORDS[kind] for kind in self]

    @property
    def are_periodic(self) -> bool:
        return set(self) == {PERIODIC}

    @property
    def conjugated(self) -> tuple[int, ...]:
        """The directions with a C* boundary."""
        return tuple(mu for mu, kind in enumerate(self) if kind == CONJUGATE)

    def over(self, other: "Boundaries") -> "Boundaries":
        """Take the other's kind wherever this one is periodic."""
        return Boundaries(*(theirs if mine == PERIODIC else mine for mine, theirs in zip(self, other, strict=True)))

    def __str__(self) -> str:
        others = {axis: kind for axis, kind in self._asdict().items() if kind != PERIODIC}
        return ", ".join(f"{_DESCRIPTIONS.get(kind, kind)} in {axis}" for axis, kind in others.items()) or PERIODIC


def boundaries_in(payload: Payload) -> Boundaries:
    """Tell the boundaries from a patch of links at each. Where nothing else shows, they are periodic."""
    return Boundaries(*(_boundary(payload, mu) for mu in range(4)))


def _boundary(payload: Payload, mu: int) -> str:
    last = patch(payload, mu, -1)
    links = links_in(payload, last)
    if not links[mu].any() and links.any():
        return OPEN
    if mu == _TIME and _is_fixed(payload, 0) and not _is_fixed(payload, 1) and not _is_fixed(payload, -1):
        return SF
    seam = layer(payload, mu, last)
    if not seam.is_unitary:
        return PERIODIC
    # Staggered phases turn the sign of every plaquette, so only sizes are compared.
    smoother = abs(seam.periodic) + seam.sites * (_CLEARLY + 6 * noise(seam.sites))
    if abs(seam.conjugated) > smoother:
        return CONJUGATE
    if mu == _TIME and seam.fixed > smoother and abs(layer(payload, mu, patch(payload, mu, -2)).periodic) > smoother:
        return OPEN_SF
    return PERIODIC


def _is_fixed(payload: Payload, time: int) -> bool:
    """Say whether the spatial links of a slice are constant and diagonal."""
    x, y, z, _ = (min(extent, 4) for extent in payload.extents)
    links = links_in(payload, (slice(time, time + 1), slice(0, z), slice(0, y), slice(0, x)))[:_TIME]
    with np.errstate(all="ignore"):
        diagonal = links[:, :1, :1, :1, :1] * np.eye(links.shape[-1])
        return bool(diagonal.any() and np.abs(links - diagonal).max() <= _CONSTANT)


def boundary_of_plaquette(payload: Payload, backend: Backend, excess: float, known: str) -> str | None:
    """Return the time boundary, SF or open-SF, with which openQCD's plaquette can exceed the periodic one so much.

    openQCD closes the last temporal plaquettes with constant diagonal links at t = Lt, which the file lacks, and
    counts that slice's spatial plaquettes, which are 1. The mean of the former follows from the excess. No choice of
    links can make it larger than `Layer.fixed`, and the true choice comes close to that. Damage lowers the
    plaquette of the stored links, and so would need a larger mean.
    """
    last = payload.lattice[0] - 1
    boxes = [(slice(last, last + 1), *box[1:]) for box in slabs((1, *payload.lattice[1:]), payload.second_axis)]
    parts = over_slabs(functools.partial(layer, payload, _TIME), boxes, backend, None)
    seam = Layer(
        sum(part.sites for part in parts),
        sum(part.periodic for part in parts),
        sum(part.conjugated for part in parts),
        np.sum([part.diagonals for part in parts], axis=0),
        all(part.is_unitary for part in parts),
    )
    needed = 2 * payload.lattice[0] * excess + seam.periodic / seam.sites - 1
    if not abs(needed) <= seam.fixed / seam.sites + 2 * payload.lattice[0] * _CONSTANT:
        return None
    if known in (SF, OPEN_SF):
        return known
    if _is_fixed(payload, 0):
        return SF
    # Only the number speaks for this boundary, so it must not close the plaquettes much worse than t = 0 does.
    return OPEN_SF if needed > seam.periodic / seam.sites / 2 - 4 * noise(seam.sites) else None
