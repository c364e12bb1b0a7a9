"""Sums of paths from x to x + μ̂, for use inside kernels. `links` is `[4, t, z, y, x, a, b]`."""

from collections.abc import Callable, Sequence

from refqcd_backends import Array, ParameterError, kernel, namespace, shift, sum_over

from ..algebra.colour import adjoint
from ..lattice.fields import DIRECTIONS


def staples(middle: Array, side: Array, mu: int, nu: int) -> Array:
    """Return the paths [ν, μ, −ν] + [−ν, μ, ν], with the link `middle` along μ and `side` along ν."""
    above, below = staple_pair(middle, side, mu, nu)
    return above + below


def staple_pair(middle: Array, side: Array, mu: int, nu: int) -> tuple[Array, Array]:
    """Return the two terms of `staples`."""
    far_side = shift(side, mu)
    return side @ shift(middle, nu) @ adjoint(far_side), shift(adjoint(side) @ middle @ far_side, nu, -1)


def weighted_paths(links: Array, mu: int, others: Sequence[int], staple: float, rectangle: float) -> Array:
    """Return the weighted sum of the staples and the rectangles that leave μ along the directions `others`.

    For n = ±ν the staple is [n, μ, −n], and the rectangles are [n, n, μ, −n, −n], [n, μ, μ, −n, −μ] and
    [−μ, n, μ, μ, −n]. Each shape has a loop of its own, which keeps the compiled code within the registers.
    """
    along = links[mu, ...]

    def summed(path: Callable[..., Array]) -> Array:
        def towards(nu: int, step: int) -> Array:
            side = links[nu, ...] if step > 0 else adjoint(shift(links[nu, ...], nu, -1))
            return path(side, shift(along, nu, step), adjoint(shift(side, mu)), lambda f: shift(f, nu, step))

        return sum_over(others, lambda nu: towards(nu, 1) + towards(nu, -1))

    # The staple is side·top·back, and the tall rectangle differs from it in its top only.
    tall = summed(lambda side, top, back, up: side @ ((staple * top + rectangle * up(side @ top @ back)) @ back))
    ahead = summed(lambda side, top, back, _: side @ (top @ shift(top @ back @ adjoint(along), mu)))
    behind = summed(lambda side, top, back, _: shift(adjoint(along) @ side @ top, mu, -1) @ top @ back)
    return tall + rectangle * (ahead + behind)


def active_directions(directions: Sequence[int]) -> tuple[int, ...]:
    """Check and sort the directions that a smearing acts in."""
    active = tuple(mu for mu in DIRECTIONS if mu in directions)
    if len(active) != len(directions) or len(active) < 2:
        raise ParameterError(f"smearing needs two to four different directions from 0 to 3, not {directions}")
    return active


def with_others(directions: Sequence[int]) -> list[tuple[int, ...]]:
    """List each direction, followed by the others: rows for `stack_over`."""
    return [(mu, *(nu for nu in directions if nu != mu)) for mu in directions]


def replace_directions(links: Array, new: Array, directions: tuple[int, ...]) -> Array:
    """Return links whose `directions` are the rows of `new`, and whose others are unchanged bit for bit."""
    return new if directions == DIRECTIONS else _replace_directions(links, new, directions)


@kernel
def _replace_directions(links: Array, new: Array, directions: tuple[int, ...]) -> Array:
    rows = [new[directions.index(mu), ...] if mu in directions else links[mu, ...] for mu in DIRECTIONS]
    return namespace(links).stack(rows)
