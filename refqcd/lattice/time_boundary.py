"""Open and Schrödinger-functional (SF) boundaries in time, as in openQCD. Lüscher and Schaefer, arXiv:1105.4749.

Kernels stay periodic. A boundary reaches them as links that are zero or fixed, and as weights of the slices.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, kernel, lattice_extents, numpy_dtype

from ..parameters import Reals, find_name, kind_of, read_as, real_number
from .boundary import by_slice
from .fields import check_links

ENDS = OPEN, SF, OPEN_SF = "open", "sf", "open-sf"
NO_ANGLES = (0.0, 0.0, 0.0)
_SHORTEST = 4
_ANGLE_ROUNDING = 1e-6
"""Angles are often given with few digits."""

Slices = np.ndarray[Any, Any]
"""One value for each time slice, on the host."""


class LinkView(NamedTuple):
    """Called on links, it keeps some of them, and puts zeros or fixed diagonal matrices in the place of the others."""

    kept: Array
    fixed: Array | None

    def __call__(self, links: Array) -> Array:
        return _replaced(links, self.kept, self.fixed)


@kernel
def _replaced(links: Array, kept: Array, fixed: Array | None) -> Array:
    return links * kept if fixed is None else links * kept + fixed


@dataclass(frozen=True)
class TimeBoundary:
    """The two ends of the time direction: "open", "sf", or "open-sf", which starts open and ends with SF.

    An open lattice has the boundaries t = 0 and t = Lt − 1, and no link leads from the second to the first. With SF
    the last links lead to a further slice t = Lt. Its spatial links are diag(exp(iφ′/L_k)), and those of an SF
    boundary t = 0 are diag(exp(iφ/L_k)), whatever is stored there. Quark fields vanish on the boundaries.

    `cg` and `cf` are the improvement coefficients of the gauge action and the Dirac operator at the first boundary.
    Those of the second have a prime, and by default the same values. `phi` and `phi_prime` are three angles whose sum
    is 0, or the first two of them.
    """

    ends: str = OPEN
    _: KW_ONLY
    cg: float = 1.0
    cg_prime: float | None = None
    cf: float = 1.0
    cf_prime: float | None = None
    phi: Sequence[float] = NO_ANGLES
    phi_prime: Sequence[float] = NO_ANGLES

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {"ends": find_name("time boundary", self.ends, ENDS)}
        checked |= {name: three_angles(name, getattr(self, name)) for name in ("phi", "phi_prime")}
        for name in ("cg", "cg_prime", "cf", "cf_prime"):
            if name.endswith("prime") and getattr(self, name) is None:
                continue
            checked[name] = real_number(name, getattr(self, name))
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def starts_with_sf(self) -> bool:
        return self.ends == SF

    @property
    def ends_with_sf(self) -> bool:
        return self.ends != OPEN

    @property
    def gauge_coefficients(self) -> tuple[float, float]:
        return self.cg, self.cg if self.cg_prime is None else self.cg_prime

    def times(self, field: Array) -> Slices:
        """Number a field's slices."""
        if (length := lattice_extents(field)[3]) < _SHORTEST:
            raise FieldError(f"open and SF boundaries need {_SHORTEST} time slices or more, and there are {length}")
        return np.arange(length)

    def interior(self, field: Array) -> Slices:
        """Tell which slices lie between the boundaries."""
        t = self.times(field)
        return np.asarray((t > 0) & (t < len(t) - 1 + self.ends_with_sf))

    def mass_counterterm(self, field: Array) -> Slices:
        """Return cF − 1 on the slices beside the boundaries, and 0 on the others."""
        t, (first, *_, last) = self.times(field), np.flatnonzero(self.interior(field))
        cf_prime = self.cf if self.cf_prime is None else self.cf_prime
        return np.asarray((self.cf - 1) * (t == first) + (cf_prime - 1) * (t == last))

    def view(self, like: Array, temporal: Slices, *, from_above: bool = False) -> LinkView:
        """Keep the `temporal` links of some slices, and give an SF boundary its links.

        The slice t = Lt has no place in the array. Seen `from_above`, it takes that of t = 0.
        """
        check_links(like, may_be_real=True)
        t, is_fixed = self.times(like), from_above or self.starts_with_sf
        kept = by_slice(like, np.array([*[(t > 0) | (not is_fixed)] * 3, temporal])[..., None, None])
        if not is_fixed:
            return LinkView(kept, None)
        if like.shape[-1] != len(self.phi) or numpy_dtype(like).kind != "c":
            raise FieldError(
                f"an SF boundary has the angles of SU(3) in the fundamental representation, and these links are "
                f"{like.shape[-1]}×{like.shape[-1]} of {like.dtype}"
            )
        fixed = np.zeros((4, len(t), 3, 3), complex)
        for k, extent in enumerate(lattice_extents(like)[:3]):
            fixed[k, 0] = np.diag(np.exp(1j / extent * np.array(self.phi_prime if from_above else self.phi)))
        return LinkView(kept, by_slice(like, fixed))

    def imposed(self, links: Array) -> Array:
        """Return links as openQCD stores them: zero across an open end, and those of φ on an SF boundary t = 0."""
        t = self.times(links)
        return self.view(links, (t < t[-1]) | self.ends_with_sf)(links)

    def apply(self, function: Callable[[Array], Array], links: Array, weights: Slices, reach: int = 1) -> Array:
        """Evaluate a field that depends on the links within `reach` sites, and multiply its slices by `weights`.

        `function` may take the links for periodic. It sees each half of the lattice with the boundary that is nearer.
        """
        t = self.times(links)
        from_below = function(self.view(links, t < t[-1])(links))
        weigh = functools.partial(weight_slices, from_below)
        if not self.ends_with_sf:
            return weigh(weights)
        if len(t) <= 2 * reach:
            raise FieldError(f"paths that reach {reach} sites need more than {len(t)} time slices with an SF boundary")
        from_above, is_low = function(self.view(links, t > 0, from_above=True)(links)), t < len(t) / 2
        return weight_slices(from_above, weights * ~is_low, plus=weigh(weights * is_low))


def weight_slices(field: Array, weights: Slices, plus: Array | None = None) -> Array:
    """Multiply each time slice of a field by its weight, and add another field."""
    return _replaced(field, by_slice(field, weights[..., None, None]), plus)


def three_angles(name: str, value: Any) -> tuple[float, ...]:
    """Check the angles of an SF boundary, and add the third if it is left out."""
    angles = read_as(kind_of(Reals), name, value)
    if len(angles) not in (2, 3) or (len(angles) == 3 and abs(sum(angles)) > _ANGLE_ROUNDING):
        raise ParameterError(f"{name} must be three angles whose sum is 0, or the first two of them, not {value!r}")
    return (*angles[:2], 0.0 - sum(angles[:2]))
