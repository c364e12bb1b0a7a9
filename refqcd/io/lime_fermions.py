"""Fermion fields and whole propagators in a LIME file."""

from pathlib import Path

import numpy as np

from . import checksums
from .boxes import Box, FileArray, Host
from .errors import FileFormatError
from .format import Extents, StoredField, header_shape, lattice_name
from .lime_content import Content
from .lime_messages import ETMC_FORMAT, GRID_FORMAT, Message, list_messages
from .payload import SiteMajor

FERMIONIC = (Content.FERMIONS, Content.PROPAGATOR)
_COLOURS = 3


class _Propagator(SiteMajor):
    """The order `[t, z, y, x, ..., spin, spin′, colour, colour′]`, read as a field for each 3 spin′ + colour′."""

    @property
    def _sites(self) -> FileArray:
        spins = self.shape[-2]
        return self._array((*self.lattice, *self.shape[:-7], spins, spins, _COLOURS, _COLOURS))

    def read(self, box: Box) -> Host:
        columns: Host = np.einsum("tzyx...suab->...ubtzyxsa", self._sites.read(box))
        return columns.reshape(*self.shape[:-6], *columns.shape[-6:])


def fermion_messages(path: Path) -> list[Message]:
    """List a file's records of fermions and propagators, and refuse a file that has none."""
    messages = list_messages(path)
    found = [message for message in messages if message.content in FERMIONIC]
    if not found:
        raise FileFormatError(
            f"{path} holds no SciDAC record of Dirac fermions, colour vectors or a propagator, but "
            f"{messages[0].description}"
        )
    return found


def open_fermion(message: Message) -> StoredField:
    """Describe a record's field. Its elements, if it has several, or its fifth dimension become a leading axis."""
    binary, declared, dtype = message.binary, message.declaration, message.dtype
    path, is_propagator = binary.path, message.content is Content.PROPAGATOR
    sizes = {(spins * _COLOURS) ** (2 if is_propagator else 1): spins for spins in (1, 4)}
    dimensions = message.dimensions
    if dimensions is None or declared is None or dtype is None:
        raise FileFormatError(f"{path} holds {message.description}, but no record gives the extents and the precision")
    if declared.element_size not in sizes or declared.colours not in (0, _COLOURS):
        raise FileFormatError(f"{path} holds {message.description}; only 3 colours, with 4 spins or 1, are read")
    spins, count, checksum = sizes[int(declared.element_size)], declared.elements, checksums.SCIDAC
    extents: Extents
    if len(dimensions) == 5 and GRID_FORMAT in message.about and count == 1:
        count, extents = dimensions[0], dimensions[1:]
        checksum = checksums.scidac_in_five_dimensions(count)
    else:
        extents = message.extents or ()
    if ETMC_FORMAT in message.about:
        extents = _with_true_lz(extents, binary.length // (spins * _COLOURS * dtype.itemsize))
    leading = [*([count] if count != 1 else []), *([spins * _COLOURS] if is_propagator else [])]
    shape = (*leading, *header_shape(path, extents)[1:5], spins, _COLOURS)
    payload = (_Propagator if is_propagator else SiteMajor)(path, binary.offset, shape, dtype, checksum)
    if payload.nbytes == 2 * binary.length and GRID_FORMAT in message.about:
        raise FileFormatError(f"{path} holds one of Grid's fields on the sites of one parity, which is not read")
    if payload.nbytes != binary.length or count < 1:
        lattice = lattice_name(extents)
        raise binary.damaged(f"has {binary.length} bytes, and {count} fields on {lattice} take {payload.nbytes}")
    return StoredField("scidac", payload, message.sums)


def _with_true_lz(extents: Extents, sites: int) -> Extents:
    """Take Lz from the number of sites, where tmLQCD has written Lx in its place."""
    x, y, z, t = extents
    return (x, y, max(1, sites // (x * y * t)), t) if x == z and min(extents) > 0 else extents
