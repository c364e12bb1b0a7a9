"""Mean traces of links and of closed loops. The links may have any number N of colours, and need not be unitary.

Each mean is a double-precision array with no axes, lazy on Dask, and is 1 on the unit field. With a
`time_boundary` it is over the loops within the boundaries, and those that lie in one count half.
"""

import functools
import math

from refqcd_backends import Array, ParameterError, kernel, lattice_extents, namespace, sum_over, total

from ..algebra.colour import trace
from ..lattice.boundary import by_slice
from ..lattice.fields import DIRECTIONS, check_links
from ..lattice.time_boundary import TimeBoundary
from .bounded_loops import BoundedLoops, all_loops, spatial_weights
from .path_sums import path_product
from .paths import PLAQUETTE, RECTANGLE, Path, backwards, rectangular_loop, transposed
from .planes import PLANES, Plane, chosen_planes


def plaquette(links: Array, planes: str = "all", *, time_boundary: TimeBoundary | None = None) -> Array:
    """Return the mean of Re tr[U_μ(x) U_ν(x + μ̂) U_μ(x + ν̂)† U_ν(x)†]/N over the sites and the planes.

    `planes` is "all", "spatial", "temporal", or one plane such as "xt". `links` is `[4, t, z, y, x, a, b]`.
    """
    return mean_loop(links, chosen_planes(planes), PLAQUETTE, time_boundary=time_boundary)


def rectangle(links: Array, planes: str = "all", *, time_boundary: TimeBoundary | None = None) -> Array:
    """Return the mean of Re tr/N of the 2×1 loops, over the sites and both orientations in each of the planes."""
    return mean_loop(links, chosen_planes(planes), RECTANGLE, time_boundary=time_boundary)


def link_trace(links: Array) -> Array:
    """Return the mean of Re tr U_μ(x)/N over the sites and the four directions."""
    check_links(links)
    return site_mean(_sum_link_traces(links), links, 4 * links.shape[-1])


def polyakov_loop(links: Array, direction: int = 3) -> Array:
    """Return the mean of tr[U_μ(0) U_μ(1) … U_μ(L_μ − 1)]/N over all lines along `direction`. It is complex."""
    lines = polyakov_lines(links, direction)
    return site_mean(_sum_traces(lines), lines, links.shape[-1])


def mean_loop(
    links: Array, planes: tuple[Plane, ...], loop: Path, *, less: float = 0.0, time_boundary: TimeBoundary | None = None
) -> Array:
    """Return the mean of Re tr(loop)/N − `less`, over the sites and the `placements` of a closed path in the planes.

    Subtracting before the sum keeps digits on smooth fields.
    """
    check_links(links)
    if time_boundary:
        count, deficit = _bounded_sum(links, time_boundary, planes, loop, 0.5)
        return as_array((1 - less) - deficit / count)
    colours, planes = links.shape[-1], placements(loop, planes)
    return site_mean(_sum_loops(links, planes, loop, less * colours), links, len(planes) * colours)


def plaquette_sum_per_site(links: Array, time_boundary: TimeBoundary) -> Array:
    """Return the sum of Re tr/N over all plaquettes, those of the boundaries included, divided by 6V.

    Three times this stands in the header of openQCD's files. It is not 1 on the unit field.
    """
    count, deficit = _bounded_sum(links, time_boundary, PLANES, PLAQUETTE, 1.0)
    return site_mean(count - deficit, links, len(PLANES))


def _bounded_sum(
    links: Array, boundary: TimeBoundary, planes: tuple[Plane, ...], loop: Path, in_boundary: float
) -> tuple[float, Array]:
    """Count the loops, and sum 1 − Re tr/N over them. Those in a boundary have a weight; in an SF one they are 1."""
    sets = list(all_loops(links, boundary, spatial_weights(links, boundary, in_boundary, in_boundary)))
    ways = placements(loop, planes)
    count = in_boundary * (boundary.starts_with_sf + boundary.ends_with_sf) * sum(3 not in way for way in ways)
    count += sum(sign * len(own) * weights.sum() for sign, loops in sets for own, weights in loops.weighted(ways, loop))
    deficit = sum(sign * bounded_deficit(links, loops, planes, loop) for sign, loops in sets)
    return float(count) * math.prod(lattice_extents(links)[:3]), deficit


def bounded_deficit(links: Array, loops: BoundedLoops, planes: tuple[Plane, ...], loop: Path) -> Array:
    """Return the weighted sum of 1 − Re tr(loop)/N over a set of loops."""
    seen, colours = loops.view(links)(links), links.shape[-1]
    return sum(
        _sum_loops(seen, own, loop, float(colours), by_slice(links, weights[:, None, None])) * (-1 / colours)
        for own, weights in loops.weighted(placements(loop, planes), loop)
    )


def placements(loop: Path, planes: tuple[Plane, ...]) -> tuple[Plane, ...]:
    """List the (μ, ν) of a closed path in the planes: both orders, unless they give the same loop run backwards."""
    return planes if transposed(loop) == backwards(loop) else both_orientations(planes)


def polyakov_lines(links: Array, direction: int) -> Array:
    """Multiply the links along each line. The result is a field whose extent in `direction` is 1."""
    check_links(links)
    if direction not in DIRECTIONS:
        raise ParameterError(f"a direction is 0, 1, 2 or 3, for x, y, z or t, not {direction!r}")
    mu = int(direction)
    # Slices rather than shifts, since a line would need a halo as long as the lattice.
    slower = (slice(None),) * (3 - mu)
    slices = (links[(mu, *slower, slice(n, n + 1), ...)] for n in range(lattice_extents(links)[mu]))
    return functools.reduce(_product, slices)


def loop_trace(links: Array, mu: int, nu: int, length: int) -> Array:
    """Return Re tr of the loop from each site with `length` steps along μ and one along ν, inside a kernel."""
    return closed_trace(links, rectangular_loop(length), mu, nu)


def closed_trace(links: Array, loop: Path, *directions: int) -> Array:
    """Return Re tr of a closed path as the overlap of its two halves, which saves a matrix product."""
    half = len(loop) // 2
    return real_overlap(*(path_product(links, way, directions) for way in (backwards(loop[half:]), loop[:half])))


def real_overlap(a: Array, b: Array) -> Array:
    """Return Re tr(A†B) as a 1×1 matrix, inside a kernel."""
    xp = namespace(a)
    return xp.sum(xp.real(xp.conj(a) * b), axis=(-2, -1), keepdims=True)


def both_orientations(planes: tuple[Plane, ...]) -> tuple[Plane, ...]:
    """List (μ, ν) and (ν, μ) for each plane."""
    return tuple(pair for mu, nu in planes for pair in ((mu, nu), (nu, mu)))


def site_mean(summed: Array, field: Array, terms: int = 1) -> Array:
    """Divide a sum by the number of the field's sites, and by that of the terms at each."""
    return as_array(summed / (terms * math.prod(lattice_extents(field))))


def as_array(number: Array) -> Array:
    """Undo NumPy's turning arrays with no axes into scalars, without cutting PyTorch's record of gradients."""
    return number[...]


@kernel
def _sum_loops(
    links: Array, planes: tuple[Plane, ...], loop: Path, offset: float, weights: Array | None = None
) -> Array:
    traces = sum_over(planes, lambda mu, nu: closed_trace(links, loop, mu, nu) - offset)
    return total(traces if weights is None else weights * traces)


@kernel
def _sum_link_traces(links: Array) -> Array:
    return total(namespace(links).real(trace(links)))


@kernel
def _sum_traces(matrices: Array) -> Array:
    return total(trace(matrices))


@kernel
def _product(a: Array, b: Array) -> Array:
    return a @ b
