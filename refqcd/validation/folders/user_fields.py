"""Fields that the user brings, as arrays or as files."""

import os
from pathlib import Path

import numpy as np

from refqcd_backends import Array, FieldError, to_numpy

from ...conventions.arrangement import HostArray
from ...lattice.fields import check_links
from .stored_arrays import read_npy


def read_user_links(gauge: str | os.PathLike[str] | Array) -> HostArray:
    """Return links in double precision, from an array or from a configuration in any format that refqcd reads."""
    if isinstance(gauge, str | os.PathLike):
        from ...io import read_gauge

        gauge = read_gauge(gauge)
    links = read_user_field(gauge)
    check_links(links, colours=3)
    return links


def read_user_field(field: str | os.PathLike[str] | Array) -> HostArray:
    """Return a field with native axes in double precision, from an array or from a .npy file."""
    is_path = isinstance(field, str | os.PathLike)
    array = read_npy(Path(field)) if is_path else to_numpy(field)
    label = os.fspath(field) if is_path else "the field"
    if array.ndim < 6 or array.dtype.kind != "c":
        raise FieldError(
            f"{label} must be complex, with the axes [..., t, z, y, x, i, j], and is {array.shape} of {array.dtype}"
        )
    if not np.isfinite(array).all():
        raise FieldError(f"{label} holds NaN or infinity")
    return array.astype(np.complex128, copy=False)
