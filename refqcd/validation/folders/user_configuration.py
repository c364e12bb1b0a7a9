"""A user's configuration in place of the seeded links."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from refqcd_backends import Array, FieldError, lattice_extents, to_numpy

from ...algebra.polar import project_su
from ...catalogue.entry import Entry, Params
from ...catalogue.inputs import ROUGH, Lattice
from ...conventions.arrangement import HostArray
from ...lattice.groups import Group
from ...lattice.kinds import LINKS
from .user_fields import read_user_links

_FARTHEST_FROM_GROUP = 1e-4


@dataclass(frozen=True, eq=False)
class UserConfiguration:
    """Links that are in SU(N) to double precision, or zero at an open boundary. It can be the key of a cache."""

    links: HostArray
    prepared: Mapping[str, HostArray] = field(default_factory=dict)
    """One kernel's prepared inputs by name, built from these links."""

    @classmethod
    def of(
        cls, source: str | os.PathLike[str] | Array, entry: Entry | None = None, colours: int | None = None
    ) -> "UserConfiguration":
        """Read a file or take an array, for one kernel or for all, and remove the rounding errors of its storage."""
        given = read_user_links(source, colours=colours)
        given.check_boundaries(None if entry is None else [entry])
        links = to_numpy(given.links)
        extents = lattice_extents(links)
        if any(extent % 2 or extent < 4 for extent in extents):
            raise FieldError(
                f"the checks split the lattice by parity and into chunks, so they need even extents of 4 or more; "
                f"the configuration has {extents} (x, y, z, t)"
            )
        with np.errstate(all="ignore"):
            projected = project_su(links)
        if not given.boundaries.are_periodic:
            projected = np.where(links.any(axis=(-2, -1), keepdims=True), projected, 0)
        if not (distance := np.abs(projected - links).max()) < _FARTHEST_FROM_GROUP:
            raise FieldError(
                f"the configuration's links are not in SU({links.shape[-1]}): one is {distance:.1g} away from it"
            )
        return cls(projected)

    def group_for(self, entry: Entry) -> Group:
        """Return the group in which a kernel of the catalogue takes these links. One without links keeps its own."""
        return Group(self.links.shape[-1]) if entry.takes_links else entry.group


def inputs_with(
    gauge: UserConfiguration | None,
    entry: Entry,
    params: Params,
    lattice: Lattice,
    seed: int,
    links: str = ROUGH,
    right_hand_sides: int = 0,
) -> tuple[HostArray, ...]:
    """Draw a kernel's inputs. A `gauge` brings the links or the prepared fields that it takes, and their lattice."""
    if gauge is None or not (entry.takes_links or gauge.prepared):
        return entry.seeded_inputs(params, lattice, seed, links, right_hand_sides)
    seeded = entry.seeded_inputs(
        params, lattice._replace(extents=lattice_extents(gauge.links)), seed, ROUGH, right_hand_sides
    )
    return tuple(
        gauge.links if kind == LINKS else gauge.prepared.get(name, drawn)
        for (name, kind), drawn in zip(entry.inputs_for(params).items(), seeded, strict=True)
    )
