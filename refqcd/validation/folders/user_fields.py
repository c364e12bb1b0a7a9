"""Fields that the user brings, as arrays or as files."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from refqcd_backends import Array, FieldError, held_by, holder_for, is_lazy, lazy_or_numpy, to_numpy

from ...catalogue import CATALOGUE
from ...catalogue.entry import SITE_LOCAL, Entry
from ...catalogue.roles import Role
from ...conventions.arrangement import HostArray
from ...conventions.layout import Layout
from ...lattice.fields import check_links
from ...lattice.kinds import CLOVER_TERM, LINKS, default_kind
from ..comparison.field_sizes import is_finite
from .stored_arrays import open_npy
from .stored_fields import Files, StoredArray

if TYPE_CHECKING:
    from ...io.boundaries import Boundaries


@dataclass(frozen=True, eq=False)
class UserLinks:
    """A user's links in double precision, which are lazy if they are large, and their boundaries."""

    links: HostArray
    boundaries: "Boundaries"
    label: str

    def check_boundaries(self, entries: Iterable[Entry] | None = None) -> None:
        """Refuse the boundaries unless the formulas of these kernels, or by default of all, hold with them."""
        if self.boundaries.are_periodic:
            return
        if entries is None:
            subject = "this check has"
        elif unsuited := [entry.name for entry in entries if not _holds_with(entry, self.boundaries)]:
            subject = f"{unsuited[0]} has"
        else:
            return
        raise FieldError(
            f"the boundaries of {self.label} are {self.boundaries}, and {subject} only the formulas for periodic links"
        )


def _holds_with(entry: Entry, boundaries: "Boundaries") -> bool:
    """Zero links act as a boundary phase of 0 does. Loops need other weights at any boundary."""
    if entry.built_by:
        return all(_holds_with(CATALOGUE[own.kernels[0]], boundaries) for own in entry.built_by.values())
    if entry.is_users or LINKS not in entry.inputs.values() or entry.reach == SITE_LOCAL:
        return True
    if entry.name_of(Role.TIME_BOUNDARY):
        return boundaries.are_in_time_only
    is_for_quarks = entry.name_of(Role.BOUNDARY) is not None or CLOVER_TERM in entry.outputs.values()
    # A fat link across an open boundary is zero, and has no unitary projection.
    is_projected = entry.name_of(Role.PROJECTION) is not None
    return boundaries.are_periodic_or_open and is_for_quarks and not is_projected


def read_user_links(
    gauge: str | os.PathLike[str] | Array,
    extents: Sequence[int] | None = None,
    *,
    verify: bool = True,
    colours: int | None = None,
) -> UserLinks:
    """Take an array, or a configuration in any format that refqcd reads. An array shows only open boundaries."""
    from ...io.boundaries import open_boundaries
    from ...io.reading import read_gauge_and_boundaries

    if isinstance(gauge, UserLinks):
        return gauge
    label, boundaries = "the configuration", None
    if isinstance(gauge, str | os.PathLike):
        label = os.fspath(gauge)
        gauge, boundaries = read_gauge_and_boundaries(gauge, extents, verify=verify, colours=colours)
    links = read_user_field(gauge)
    check_links(links)
    return UserLinks(links, boundaries or open_boundaries(links), label)


def read_user_field(field: str | os.PathLike[str] | Array, *, may_be_real: bool = False) -> HostArray:
    """Return a field with native axes in double precision, from an array or from a .npy file.

    It is lazy if it is large, unless it is in memory already.
    """
    is_path = isinstance(field, str | os.PathLike)
    array: Array = open_npy(Path(field)) if is_path else field if is_lazy(field) else to_numpy(field)
    label, holder = os.fspath(field) if is_path else "the field", holder_for([array.shape])
    if len(array.shape) < 6 or array.dtype.kind not in ("cf" if may_be_real else "c"):
        raise FieldError(
            f"{label} must be complex, with the axes [..., t, z, y, x, i, j], and is {array.shape} of {array.dtype}"
        )
    if is_path:
        stored = StoredArray(Layout(), "", default_kind(array.shape), array.shape, np.result_type(array.dtype, float))
        array = stored.decode(Files(Path(field), "", Layout(), {"": array}), holder)[0]
    elif is_lazy(array):
        array = held_by(holder, array)
    if not is_finite(array):
        raise FieldError(f"{label} holds NaN or infinity")
    return cast("HostArray", lazy_or_numpy(array, np.complex128))
