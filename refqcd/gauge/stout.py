"""Stout smearing, plain and over-improved."""

from collections.abc import Sequence

from refqcd_backends import Array, kernel, repeat, stack_over, sum_over

from ..algebra.colour import adjoint, expm1_su3, traceless_antihermitian
from ..lattice.fields import DIRECTIONS, check_links
from ..parameters import real_number, whole_number
from .paths import active_directions, replace_directions, staples, weighted_paths, with_others


def stout(links: Array, rho: float, *, steps: int = 1, directions: Sequence[int] = DIRECTIONS) -> Array:
    """Replace all links at once by U_μ ← exp(TA(ρ S_μ U_μ†)) U_μ, `steps` times.

    S_μ is the sum of the staples; ρ is not divided by their number. Links outside `directions` appear in no
    staple and come back bit for bit. `links` is `[4, t, z, y, x, 3, 3]`. Morningstar and Peardon,
    hep-lat/0311018.
    """
    return _smear(links, real_number("rho", rho), None, steps, directions)


def over_improved_stout(
    links: Array, rho: float, epsilon: float, *, steps: int = 1, directions: Sequence[int] = DIRECTIONS
) -> Array:
    """Smear as `stout` does, with ρ S_μ replaced by ρ (5 − 2ε)/3 S_μ − ρ (1 − ε)/12 R_μ.

    R_μ is the sum of the 2×1 rectangles, and ε = 1 is plain stout. Moran and Leinweber, arXiv:0801.1165.
    """
    rho, epsilon = real_number("rho", rho), real_number("epsilon", epsilon)
    return _smear(links, rho * (5 - 2 * epsilon) / 3, -rho * (1 - epsilon) / 12, steps, directions)


def _smear(links: Array, staple: float, rectangle: float | None, steps: int, directions: Sequence[int]) -> Array:
    check_links(links, colours=3)
    active = active_directions(directions)
    return repeat(
        lambda u: replace_directions(u, _stout(u, staple, rectangle, active), active),
        links,
        whole_number("the number of steps", steps),
    )


def generator(links: Array, mu: int, others: Sequence[int], staple: float, rectangle: float | None) -> Array:
    """Return TA((staple·S_μ + rectangle·R_μ) U_μ†), with the paths that leave μ along `others`."""
    if rectangle is None:
        paths = staple * sum_over(others, lambda nu: staples(links[mu, ...], links[nu, ...], mu, nu))
    else:
        paths = weighted_paths(links, mu, others, staple, rectangle)
    return traceless_antihermitian(paths @ adjoint(links[mu, ...]))


@kernel
def _stout(links: Array, staple: float, rectangle: float | None, directions: tuple[int, ...]) -> Array:
    def smeared(mu: int, *others: int) -> Array:
        return links[mu, ...] + expm1_su3(generator(links, mu, others, staple, rectangle)) @ links[mu, ...]

    return stack_over(with_others(directions), smeared)
