"""The boundaries of a file's links. Few headers state them, so they are read off the links themselves."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from refqcd_backends import Backend

from .boxes import Host
from .payload import Payload
from .samples import Layer, layer, links_in, patch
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
_EXACTLY = 1e-12
"""Above the rounding of a mean plaquette in double precision."""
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
    def are_periodic_or_open(self) -> bool:
        return set(self) <= {PERIODIC, OPEN}

    @property
    def are_in_time_only(self) -> bool:
        """Whether space is periodic, and time too unless it has open or SF boundaries."""
        return set(self[:_TIME]) == {PERIODIC} and self.t != CONJUGATE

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


def open_boundaries(links: Host) -> Boundaries:
    """Tell the open boundaries of links that are in memory."""
    return Boundaries(
        *(OPEN if links.any() and not np.take(links[mu], -1, 3 - mu).any() else PERIODIC for mu in range(4))
    )


def _boundary(payload: Payload, mu: int) -> str:
    last = patch(payload, mu, -1)
    links = links_in(payload, last)
    if not links[mu].any() and links.any():
        return OPEN
    if mu == _TIME and (_is_only_the_first_fixed(payload) or _is_sf_background(payload)):
        return SF
    seam = layer(payload, mu, last)
    if not seam.is_unitary:
        return PERIODIC
    # Staggered phases turn the sign of every plaquette, so only sizes are compared.
    smoother = abs(seam.periodic) + seam.sites * (_CLEARLY + 6 * seam.noise)
    if abs(seam.conjugated) > smoother:
        return CONJUGATE
    # Damage to the first slice spoils the last plaquettes too, but then also those that leave that slice.
    if mu == _TIME and seam.fixed > smoother and all(abs(_leaving(payload, t).periodic) > smoother for t in (-2, 0)):
        return OPEN_SF
    return PERIODIC


def _leaving(payload: Payload, time: int) -> Layer:
    return layer(payload, _TIME, patch(payload, _TIME, time))


def _corner(payload: Payload, time: int) -> Host:
    x, y, z, _ = (min(extent, 4) for extent in payload.extents)
    return links_in(payload, (slice(time, time + 1), slice(0, z), slice(0, y), slice(0, x)))


def _are_constant_and_diagonal(links: Host) -> bool:
    with np.errstate(all="ignore"):
        diagonal = links[:, :1, :1, :1, :1] * np.eye(links.shape[-1])
        return bool(diagonal.any() and np.abs(links - diagonal).max() <= _CONSTANT)


def _is_fixed(payload: Payload, time: int) -> bool:
    """Say whether the spatial links of a slice are constant and diagonal."""
    return _are_constant_and_diagonal(_corner(payload, time)[:_TIME])


def _is_only_the_first_fixed(payload: Payload) -> bool:
    return _is_fixed(payload, 0) and not _is_fixed(payload, 1) and not _is_fixed(payload, -1)


def _is_sf_background(payload: Payload) -> bool:
    """Recognise the classical field, or a cold start: diagonal links that turn evenly in time, but for the boundary."""
    diagonals = []
    for time in range(payload.extents[_TIME]):
        if not _are_constant_and_diagonal(links := _corner(payload, time)):
            return False
        diagonals.append(np.diagonal(links[:_TIME, 0, 0, 0, 0], axis1=-2, axis2=-1))
    if len(diagonals) < 4:
        return False
    with np.errstate(all="ignore"):
        turns = np.roll(diagonals, -1, axis=0) / np.array(diagonals)
        is_even = np.abs(turns - turns[1]).max(axis=(1, 2)) <= 4 * _CONSTANT
    return bool(np.isfinite(turns).all() and is_even[1:-1].all() and not is_even.all())


class MissingSlice(NamedTuple):
    """A time boundary whose slice t = Lt can account for openQCD's plaquette."""

    kind: str
    is_shown: bool
    """Whether more speaks for it than a number that damage could give as well."""


def missing_slice(payload: Payload, backend: Backend, excess: float, known: str) -> MissingSlice | None:
    """Find the time boundary, SF or open-SF, with which openQCD's plaquette can exceed the periodic one so much.

    openQCD closes the last temporal plaquettes with constant diagonal links at t = Lt, which the file lacks, and
    counts that slice's spatial plaquettes, which are 1. The mean of the former follows from the excess. No choice of
    links can make it larger than `Layer.fixed`, and the true choice comes close to that. Damage to a periodic field
    gives an excess too, so the number alone shows a boundary only if it is exactly that of unit links on the slice.
    """
    last, slices = payload.lattice[0] - 1, 2 * payload.lattice[0]
    boxes = [(slice(last, last + 1), *box[1:]) for box in slabs((1, *payload.lattice[1:]), payload.second_axis)]
    parts = over_slabs(functools.partial(layer, payload, _TIME), boxes, backend, None)
    seam = Layer(
        sum(part.sites for part in parts),
        sum(part.periodic for part in parts),
        sum(part.conjugated for part in parts),
        np.sum([part.diagonals for part in parts], axis=0),
        all(part.is_unitary for part in parts),
    )
    needed, most = slices * excess + seam.periodic / seam.sites - 1, seam.fixed / seam.sites
    if not abs(needed) <= most + slices * _CONSTANT:
        return None
    kind = known if known in (SF, OPEN_SF) else SF if _is_fixed(payload, 0) else OPEN_SF
    if abs(needed - seam.diagonals.real.mean() / seam.sites) <= slices * _EXACTLY:
        return MissingSlice(kind, is_shown=True)
    # A slice that was really there has drawn the links beside it towards itself.
    inner = _leaving(payload, -2)
    is_drawn = most > inner.periodic / inner.sites / 2 - 4 * inner.noise
    return MissingSlice(kind, is_shown=kind == known and is_drawn)
