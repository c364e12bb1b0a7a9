"""Mean traces of links and of closed loops. The links may have any number N of colours, and need not be unitary.

Each mean is a double-precision array with no axes, lazy on Dask, and is 1 on the unit field.
"""

import functools
import math

from refqcd_backends import Array, ParameterError, kernel, lattice_extents, namespace, sum_over, total

from ..algebra.colour import trace
from ..lattice.fields import DIRECTIONS, check_links
from .path_sums import path_product
from .paths import PLAQUETTE, RECTANGLE, Path, backwards, rectangular_loop, transposed
from .planes import Plane, chosen_planes


def plaquette(links: Array, planes: str = "all") -> Array:
    """Return the mean of Re tr[U_μ(x) U_ν(x + μ̂) U_μ(x + ν̂)† U_ν(x)†]/N over the sites and the planes.

    `planes` is "all", "spatial", "temporal", or one plane such as "xt". `links` is `[4, t, z, y, x, a, b]`.
    """
    return mean_loop(links, chosen_planes(planes), PLAQUETTE)


def rectangle(links: Array, planes: str = "all") -> Array:
    """Return the mean of Re tr/N of the 2×1 loops, over the sites and both orientations in each of the planes."""
    return mean_loop(links, chosen_planes(planes), RECTANGLE)


def link_trace(links: Array) -> Array:
    """Return the mean of Re tr U_μ(x)/N over the sites and the four directions."""
    check_links(links)
    return site_mean(_sum_link_traces(links), links, 4 * links.shape[-1])


def polyakov_loop(links: Array, direction: int = 3) -> Array:
    """Return the mean of tr[U_μ(0) U_μ(1) … U_μ(L_μ − 1)]/N over all lines along `direction`. It is complex."""
    lines = polyakov_lines(links, direction)
    return site_mean(_sum_traces(lines), lines, links.shape[-1])


def mean_loop(links: Array, planes: tuple[Plane, ...], loop: Path, *, less: float = 0.0) -> Array:
    """Return the mean of Re tr(loop)/N − `less`, over the sites and the `placements` of a closed path in the planes.

    Subtracting before the sum keeps digits on smooth fields.
    """
    check_links(links)
    colours, planes = links.shape[-1], placements(loop, planes)
    return site_mean(_sum_loops(links, planes, loop, less * colours), links, len(planes) * colours)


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
def _sum_loops(links: Array, planes: tuple[Plane, ...], loop: Path, offset: float) -> Array:
    return total(sum_over(planes, lambda mu, nu: closed_trace(links, loop, mu, nu) - offset))


@kernel
def _sum_link_traces(links: Array) -> Array:
    return total(namespace(links).real(trace(links)))


@kernel
def _sum_traces(matrices: Array) -> Array:
    return total(trace(matrices))


@kernel
def _product(a: Array, b: Array) -> Array:
    return a @ b
