"""Measuring the field in a file slab by slab, and comparing it with what the file says of it."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from refqcd_backends import Array, Backend, kernel, largest, namespace, sum_over, to_numpy, total, use_backend

from ..algebra.colour import adjoint, trace, unit_like
from ..gauge.loops import loop_trace
from ..gauge.planes import chosen_planes
from ..lattice.fields import DIRECTIONS
from .boxes import Box, gather, grown, lengths, sites_in, whole
from .checksums import Sums, hexadecimal
from .errors import VerificationError
from .format import StoredField
from .payload import Payload
from .slabs import Progress, in_passes, over_slabs, slabs

_THINNEST = 4
"""A slab is read with one more slice along t, which would double the work on a thin one."""


@dataclass(frozen=True)
class GaugeInfo:
    """What a gauge file holds. The means are of Re tr / colours, in double precision, for the stored numbers."""

    format: str
    extents: tuple[int, ...]
    """Along x, y, z and t."""
    precision: int
    """32 or 64."""
    byte_order: str
    colours: int
    rows: int
    """How many rows of each link are stored."""
    checksum: str
    """One of "ok", "bad" and "absent"."""
    stored_checksum: str | None
    computed_checksum: str | None
    plaquette: float
    plaquette_spatial: float
    plaquette_temporal: float
    link_trace: float
    header_plaquette: float | None
    header_link_trace: float | None
    unitarity_deviation: float
    """The largest element of |U U† − 1|."""
    problems: tuple[str, ...]
    """Why the file fails its verification. A sound file has none."""


class Means(NamedTuple):
    """The means of Re tr / colours, and the largest element of |U U† − 1|."""

    spatial: float
    temporal: float
    link_trace: float
    unitarity_deviation: float

    @property
    def plaquette(self) -> float:
        return (self.spatial + self.temporal) / 2


@kernel
def _slab_totals(links: Array, counted: Array) -> tuple[Array, ...]:
    """Sum Re tr of the spatial and temporal plaquettes and of the links over the sites where `counted` is 1."""
    xp = namespace(links)

    def plaquettes(planes: str) -> Array:
        return sum_over(chosen_planes(planes), lambda mu, nu: loop_trace(links, mu, nu, 1))

    return (
        total(counted * plaquettes("spatial")),
        total(counted * plaquettes("temporal")),
        total(counted * sum_over(DIRECTIONS, lambda mu: xp.real(trace(links[mu, ...])))),
        *(largest(xp.abs(links[mu, ...] @ adjoint(links[mu, ...]) - unit_like(links))) for mu in DIRECTIONS),
    )


def _measure_slab(payload: Payload, backend: Backend, box: Box) -> list[float]:
    padded = grown(box, payload.lattice, after=1)
    counted = np.zeros((*lengths(padded), 1, 1))
    counted[sites_in(whole(lengths(box)))] = 1
    with use_backend(backend):
        links = backend.place(gather(payload.read, payload.shape, padded, np.complex128))
        return [float(to_numpy(value)) for value in _slab_totals(links, backend.place(counted))]


def measure_means(payload: Payload, backend: Backend, progress: Progress | None = None) -> Means:
    """Measure the links in a file."""
    boxes = slabs(payload.lattice, payload.second_axis, _THINNEST)
    totals = np.array(over_slabs(functools.partial(_measure_slab, payload, backend), boxes, backend, progress))
    with np.errstate(all="ignore"):
        means = totals[:, :3].sum(axis=0) / (3, 3, 4) / (math.prod(payload.lattice) * payload.shape[-1])
    spatial, temporal, link_trace = means.tolist()
    return Means(spatial, temporal, link_trace, float(totals[:, 3:].max()))


def _compute_sums(stored: StoredField, backend: Backend, progress: Progress | None) -> Sums | None:
    payload = stored.payload
    if stored.sums is None:
        return None
    return payload.checksum.combine(over_slabs(payload.sums, slabs(payload.lattice, 1), backend, progress))


def _problems(stored: StoredField, sums: Sums | None, means: Means | None) -> list[str]:
    problems = []
    if stored.sums and sums and sums != stored.sums:
        problems.append(f"bad checksum: the file states {hexadecimal(stored.sums)}, its data give {hexadecimal(sums)}")
    if means is None:
        return problems
    if not all(map(math.isfinite, means)):
        return [*problems, "the links are not finite: they hold NaN, infinity or numbers that overflow"]
    for name, stated, value in (
        ("plaquette", stored.plaquette, means.plaquette),
        ("link trace", stored.link_trace, means.link_trace),
    ):
        if stated is not None and not abs(value - stated.value) <= stated.tolerance:
            problems.append(f"bad {name}: the header states {stated.value:.12g}, the links give {value:.12g}")
    return problems


def verify(stored: StoredField, backend: Backend, progress: Progress | None = None) -> None:
    """Raise `VerificationError` unless a field agrees with all that its file says of it."""
    summing, measuring = in_passes(progress, stored.sums is not None, stored.states_means)
    sums = _compute_sums(stored, backend, summing)
    means = measure_means(stored.payload, backend, measuring) if stored.states_means else None
    if problems := _problems(stored, sums, means):
        raise VerificationError(
            f"{stored.payload.path} fails its verification ({'; '.join(problems)}). To use it all the same, give "
            "--no-verify, or verify=False in Python"
        )


def describe(stored: StoredField, backend: Backend, progress: Progress | None = None) -> GaugeInfo:
    """Measure and verify the links in a file."""
    payload = stored.payload
    summing, measuring = in_passes(progress, stored.sums is not None, True)
    sums, means = _compute_sums(stored, backend, summing), measure_means(payload, backend, measuring)
    return GaugeInfo(
        format=stored.format,
        extents=payload.extents,
        precision=payload.bits,
        byte_order=payload.byte_order,
        colours=payload.shape[-1],
        rows=payload.rows,
        checksum="absent" if sums is None else "ok" if sums == stored.sums else "bad",
        stored_checksum=hexadecimal(stored.sums) if stored.sums else None,
        computed_checksum=hexadecimal(sums) if sums else None,
        plaquette=means.plaquette,
        plaquette_spatial=means.spatial,
        plaquette_temporal=means.temporal,
        link_trace=means.link_trace,
        header_plaquette=stored.plaquette.value if stored.plaquette else None,
        header_link_trace=stored.link_trace.value if stored.link_trace else None,
        unitarity_deviation=means.unitarity_deviation,
        problems=tuple(_problems(stored, sums, means)),
    )
