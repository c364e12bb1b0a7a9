"""openQCD's format: each odd site holds the four links that leave it and the four that arrive."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from refqcd_backends import FieldError, get_backend

from .boxes import Box, Fetch, FileArray, Host, gather, grown, lengths, periodic_pieces
from .checksums import Sums
from .foreign import LONGEST_EXTENT, refuse_by_size
from .format import (
    Format,
    Given,
    StoredField,
    Summary,
    bytes_after_header,
    check_size,
    header_shape,
    lattice_name,
    read_header,
)
from .means import UNITARY, measure_means
from .payload import Payload
from .samples import deviation, is_smoother
from .statements import Statement, openqcd_plaquette

_HEADER = struct.Struct("<4id")
_PLAQUETTE_TOLERANCE = 1e-10
_DIRECTIONS = (3, 0, 1, 2)
"""The file's order t, x, y, z."""


class OddSites(Payload):
    """The order `[t, x, y, z // 2, direction, leaving or arriving, a, b]`."""

    second_axis = 3
    writes_neighbours = True

    @property
    def _sites(self) -> FileArray:
        x, y, z, t = self.extents
        return self._array((t, x, y, z // 2, 4, 2, 3, 3))

    def read(self, box: Box) -> Host:
        t, z, y, x = grown(box, self.lattice, after=1)
        needed = (t, x, y, slice(z.start // 2, (z.stop + 1) // 2))
        stored = np.empty((*lengths(needed), 4, 2, 3, 3), self.dtype)
        for source, target in periodic_pieces(needed, self._sites.shape[:4]):
            stored[target] = self._sites.read(source)
        site = np.ogrid[box][::-1]
        even = 1 - (site[0] + site[1] + site[2] + site[3]) % 2
        links = np.empty((4, *lengths(box), 3, 3), self.dtype)
        for slot, mu in enumerate(_DIRECTIONS):
            at_x, at_y, at_z, at_t = (site[nu] + even * (nu == mu) for nu in range(4))
            links[mu] = stored[(*_within(needed, at_t, at_x, at_y, at_z // 2), slot, even)]
        return links

    def write(self, box: Box, fetch: Fetch) -> Sums:
        """Store a box that does not cut z."""
        needed = grown(box, self.lattice, before=1)
        links = gather(fetch, self.shape, needed, self.dtype)
        place = (box[0], box[3], box[2], slice(0, self.lattice[1] // 2))
        t, x, y, half = np.ogrid[place]
        site = (x, y, 2 * half + (t + x + y + 1) % 2, t)
        stored = np.empty((*lengths(place), 4, 2, 3, 3), self.dtype)
        for slot, arriving in np.ndindex(4, 2):
            mu = _DIRECTIONS[slot]
            start = [site[nu] - arriving * (nu == mu) for nu in (3, 2, 1, 0)]
            stored[..., slot, arriving, :, :] = links[(mu, *_within(needed, *start))]
        self._sites.write(place, stored)
        return ()


def _within(box: Box, *coordinates: Host) -> list[Host]:
    return [(at - span.start) % (span.stop - span.start) for at, span in zip(coordinates, box, strict=True)]


def _recognise(start: bytes) -> bool:
    """There is no magic number, but few other files begin with four small even numbers and a plaquette."""
    if len(start) < _HEADER.size:
        return False
    *extents, plaquette = _HEADER.unpack_from(start)
    # Small integers that follow the extents would read as a subnormal number.
    return all(0 < extent <= LONGEST_EXTENT and extent % 2 == 0 for extent in extents) and not 0 < plaquette < 1e-300


def _open(path: Path, _given: Given) -> StoredField:
    t, x, y, z, plaquette = _HEADER.unpack(read_header(path, _HEADER.size))
    payload = OddSites(path, _HEADER.size, header_shape(path, (x, y, z, t)), np.dtype("<c16"))
    present = bytes_after_header(payload)
    if present > payload.nbytes or (present < payload.nbytes and not _begins_with_a_link(payload)):
        refuse_by_size(path)
    check_size(payload)
    stated = openqcd_plaquette("the header", plaquette, _PLAQUETTE_TOLERANCE)
    if x != z:
        payload = _true_order(payload, replace(payload, shape=header_shape(path, (z, y, x, t))), stated)
    return StoredField("openqcd", payload, statements=(stated,))


def _begins_with_a_link(payload: OddSites) -> bool:
    """Tell a truncated configuration from a smaller kind of field."""
    first = np.fromfile(payload.path, payload.dtype, 9, offset=payload.offset)
    return len(first) == 9 and deviation(first.reshape(3, 3)) <= UNITARY


def _true_order(usual: OddSites, pyquda: OddSites, stated: Statement) -> OddSites:
    """Tell whether the header lists the extents as t, x, y, z, or as PyQUDA does, which stores the same bytes.

    The wrong choice would scramble the links, so it is made whether or not the file is to be verified. Rough links
    show no difference in a patch; their header's plaquette decides.
    """
    if is_smoother(usual, pyquda):
        return usual
    if is_smoother(pyquda, usual):
        return pyquda
    backend = get_backend("numpy")
    if stated.matches(measure_means(usual, backend).plaquette):
        return usual
    return pyquda if stated.matches(measure_means(pyquda, backend).plaquette) else usual


def _frame(payload: Payload, summary: Summary) -> tuple[bytes, bytes]:
    if any(extent % 2 for extent in payload.extents):
        raise FieldError(f"the openQCD format needs even extents, and the lattice is {lattice_name(payload.extents)}")
    x, y, z, t = payload.extents
    plaquette = 3 * summary.periodic_plaquette if summary.sf_plaquette is None else summary.sf_plaquette
    return _HEADER.pack(t, x, y, z, plaquette), b""


OPENQCD = Format(
    "openqcd",
    (".openqcd", ".oqcd"),
    _recognise,
    _open,
    _frame,
    payload=OddSites,
    states_plaquette=True,
    precisions=("double",),
    byte_orders=("little",),
    colours=(3,),
)
