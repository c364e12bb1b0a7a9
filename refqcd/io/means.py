"""Measuring the links in a file, slab by slab."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from refqcd_backends import Array, Backend, kernel, largest, namespace, sum_over, to_numpy, total, use_backend

from ..algebra.blas import abs_squared
from ..algebra.colour import adjoint, trace, unit_like
from ..gauge.loops import loop_trace
from ..gauge.planes import chosen_planes
from ..lattice.fields import DIRECTIONS
from .boxes import Box, gather, grown, lengths, sites_in, whole
from .payload import Payload
from .slabs import Progress, over_slabs, slabs

UNITARY = 1e-5
"""Links in single precision are off by up to about 1e-6."""

_THINNEST = 4
"""A slab is read with one more slice along t, which would double the work on a thin one."""


class Means(NamedTuple):
    """The means of Re tr / colours, the sum of all |elements|², and the largest element of |U U† − 1|."""

    plaquette_spatial: float
    plaquette_temporal: float
    link_trace: float
    norm2: float
    unitarity_deviation: float

    @property
    def plaquette(self) -> float:
        return (self.plaquette_spatial + self.plaquette_temporal) / 2


@kernel
def _slab_totals(links: Array, counted: Array) -> tuple[Array, ...]:
    """Sum Re tr of the spatial and temporal plaquettes and of the links, and |U|², where `counted` is 1."""
    xp = namespace(links)

    def plaquettes(planes: str) -> Array:
        return sum_over(chosen_planes(planes), lambda mu, nu: loop_trace(links, mu, nu, 1))

    return (
        total(counted * plaquettes("spatial")),
        total(counted * plaquettes("temporal")),
        total(counted * sum_over(DIRECTIONS, lambda mu: xp.real(trace(links[mu, ...])))),
        total(counted * sum_over(DIRECTIONS, lambda mu: abs_squared(links[mu, ...]))),
        *(largest(xp.abs(links[mu, ...] @ adjoint(links[mu, ...]) - unit_like(links))) for mu in DIRECTIONS),
    )


def _measure_slab(payload: Payload, backend: Backend, conjugated: Sequence[int], box: Box) -> list[float]:
    padded = list(grown(box, payload.lattice, after=1))
    for mu in conjugated:
        padded[3 - mu] = slice(box[3 - mu].start, box[3 - mu].stop + 1)
    block = gather(payload.read, payload.shape, tuple(padded), np.complex128)
    for mu in conjugated:
        if padded[3 - mu].stop > payload.extents[mu]:
            np.moveaxis(block, 4 - mu, 0)[-1].imag *= -1
    counted = np.zeros((*lengths(tuple(padded)), 1, 1))
    counted[sites_in(whole(lengths(box)))] = 1
    with use_backend(backend):
        return [float(to_numpy(value)) for value in _slab_totals(backend.place(block), backend.place(counted))]


def measure_means(
    payload: Payload, backend: Backend, progress: Progress | None = None, conjugated: Sequence[int] = ()
) -> Means:
    """Measure the links in a file. They are periodic, but for a complex conjugation along `conjugated`."""
    boxes = slabs(payload.lattice, payload.second_axis, _THINNEST)
    measure = functools.partial(_measure_slab, payload, backend, conjugated)
    totals = np.array(over_slabs(measure, boxes, backend, progress))
    traces = math.prod(payload.lattice) * payload.shape[-1]
    with np.errstate(all="ignore"):
        means = totals[:, :4].sum(axis=0) / (3 * traces, 3 * traces, 4 * traces, 1)
    spatial, temporal, link_trace, norm2 = means.tolist()
    return Means(spatial, temporal, link_trace, norm2, float(totals[:, 4:].max()))
