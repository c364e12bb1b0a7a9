"""The clover term and its inverse, as blocks `[2, t, z, y, x, 6, 6]` and as operators."""

from __future__ import annotations

import functools

import numpy as np

from refqcd_backends import (
    Array,
    FieldError,
    ParameterError,
    constant,
    is_jax_tracer,
    kernel,
    namespace,
    to_numpy,
)

from ..algebra.colour import unit_like
from ..algebra.gamma import GAMMA
from ..algebra.inverse import inverse
from ..gauge.clover import field_strength
from ..gauge.planes import PLANES
from ..lattice.boundary import by_slice
from ..lattice.fields import epsilon_of
from ..lattice.parity import check_parity
from ..lattice.time_boundary import TimeBoundary
from ..operators.operator import Operator
from ..operators.prepared import PreparedField
from ..parameters import positive_number, real_number
from .block_exponential import expm1_blocks
from .site_term import SiteTerm, pack, unpack_twice

_SINGULAR_ROUNDINGS = 100


class CloverTerm:
    """The site term A + iμγ5, where A is a Hermitian block for each chirality. `CloverTerm.of` takes given blocks.

    Blocks are complex `[2, t, z, y, x, 6, 6]`, with γ5 = +1 first and the index 3·spin + colour.
    """

    def __init__(self, packed: Array, size: float, mu: float) -> None:
        """`size` is that of the terms which were added in the blocks, and tells when these are singular."""
        self._packed, self._mu, self._colours = packed, real_number("mu", mu), packed.shape[-1] // 2
        self._size, check = size, functools.partial(check_inverse, size)
        self._blocks = PreparedField(lambda: packed)
        self._inverse = PreparedField(functools.partial(inverse_blocks, packed, self._mu, 1 + 0j), check)
        self._twist = PreparedField(functools.partial(inverse_blocks, packed, self._mu, 1j), check) if mu else None

    @classmethod
    def of(cls, blocks: Array, mu: float = 0.0) -> CloverTerm:
        """Take A from the Hermitian part of these blocks."""
        shape = tuple(blocks.shape)
        if len(shape) != 7 or shape[0] != 2 or shape[-1] != shape[-2] or shape[-1] % 2:
            raise FieldError(f"a clover term has the axes [2, t, z, y, x, 6, 6], not {shape}")
        xp = namespace(blocks)
        largest = xp.max(xp.abs(blocks))
        # Under `jax.jit` there is no value to see, and no block is checked either.
        return cls(_packed(blocks), 1.0 if is_jax_tracer(largest) else float(to_numpy(largest)), mu)

    @classmethod
    def from_links(
        cls,
        links: Array,
        mass: float,
        csw: float,
        *,
        mu: float = 0.0,
        csw_temporal: float | None = None,
        xi_0: float = 1.0,
        nu: float = 1.0,
        exponential: bool = False,
        time_boundary: TimeBoundary | None = None,
    ) -> CloverTerm:
        """Build the A of `Clover`. On a time boundary itself, it is 4 + mass."""
        centre, csw = wilson_centre(mass, xi_0, nu), real_number("csw", csw)
        spatial = csw / positive_number("xi_0", xi_0)
        temporal = csw if csw_temporal is None else real_number("csw_temporal", csw_temporal)
        strength = field_strength(links, traceless=False, time_boundary=time_boundary)
        counterterm = time_boundary and by_slice(links, time_boundary.mass_counterterm(links)[:, None, None])
        if exponential:
            less_one = _expm1_of_term(strength, centre, spatial, temporal)
            return cls(_times_one_plus(less_one, centre, counterterm), abs(centre), mu)
        packed = clover_blocks(strength, centre, spatial, temporal)
        packed = packed if counterterm is None else _plus(packed, counterterm)
        return cls(packed, abs(centre) + abs(spatial) + abs(temporal), mu)

    def plus(self, shift: float = 0.0, *, mu: float = 0.0) -> CloverTerm:
        """Return the term A + shift + iμγ5. It does not keep this one's twist."""
        shift = real_number("shift", shift)
        return CloverTerm(_plus(self._packed, shift) if shift else self._packed, self._size + abs(shift), mu)

    def on(self, parity: int | None = None) -> Operator:
        """Return A + iμγ5 on the sites of `parity`."""
        check_parity(parity)
        return SiteTerm(parity, 1.0, self._blocks, self._mu, None, self._colours)

    def inverse_on(self, parity: int | None = None) -> Operator:
        """Return (A − iμγ5)(A² + μ²)⁻¹ on the sites of `parity`."""
        check_parity(parity)
        return SiteTerm(parity, 1.0, self._inverse, -1.0 if self._mu else 0.0, self._twist, self._colours)

    def blocks(self, factor: float = 1.0) -> Array:
        """Return factor·A."""
        return _unpacked(self._packed, real_number("factor", factor))

    def inverse_blocks(self) -> Array:
        """Return A (A² + μ²)⁻¹, which is A⁻¹ without a twist."""
        return _unpacked(self._inverse.whole(), 1.0)

    def inverse_square_blocks(self) -> Array:
        """Return (A² + μ²)⁻¹."""
        return _sum_of_squares(self._inverse.whole(), self._twist and self._twist.whole())

    def persist(self) -> None:
        """On Dask, compute and keep what has been prepared so far."""
        for field in filter(None, (self._blocks, self._inverse, self._twist)):
            field.persist()


def spatial_weight(xi_0: float, nu: float) -> float:
    """Return the weight of the spatial hops on an anisotropic lattice."""
    return real_number("nu", nu) / positive_number("xi_0", xi_0)


def wilson_centre(mass: float, xi_0: float, nu: float) -> float:
    """Return the site term without its clover part: 4 + mass on an isotropic lattice."""
    return real_number("mass", mass) + (1 + 3 * spatial_weight(xi_0, nu))


def _expm1_of_term(strength: Array, centre: float, spatial: float, temporal: float) -> Array:
    """Return exp(P/centre) − 1 for the P of `clover_blocks`. Unitary links give each F_μν a norm of at most 1."""
    if not centre:
        raise ParameterError("the exponential clover term divides by 4 + mass, which is 0")
    spatial, temporal = spatial / centre, temporal / centre
    return expm1_blocks(clover_blocks(strength, 0.0, spatial, temporal), 1.5 * (abs(spatial) + abs(temporal)))


_packed = kernel(pack)


@kernel
def _plus(packed: Array, shift: Array | float) -> Array:
    return packed + shift * unit_like(packed)


@kernel
def _times_one_plus(packed: Array, centre: float, counterterm: Array | None) -> Array:
    return (centre if counterterm is None else centre + counterterm) * (packed + unit_like(packed))


@kernel
def _unpacked(packed: Array, factor: float) -> Array:
    return (0.5 * factor) * unpack_twice(packed)


@kernel
def _sum_of_squares(first: Array, second: Array | None) -> Array:
    blocks = [unpack_twice(packed) for packed in (first, second) if packed is not None]
    return 0.25 * sum(block @ block for block in blocks)


@kernel
def clover_blocks(strength: Array, centre: float, spatial: float, temporal: float) -> Array:
    """centre − ½ Σ_{μ<ν} c_μν γ_μ γ_ν F_μν, where c is `temporal` in the planes with t, and else `spatial`.

    `strength` is the anti-Hermitian F, `[6, t, z, y, x, a, b]`. Sheikholeslami and Wohlert, Nucl. Phys. B259
    (1985) 572.
    """
    xp = namespace(strength)
    size = 2 * strength.shape[-1]

    def block(spins: slice) -> Array:
        result = 0
        for plane, (mu, nu) in enumerate(PLANES):
            spin = constant((GAMMA[mu] @ GAMMA[nu])[spins, None, spins, None], strength)
            colour = (-0.5 * (temporal if nu == 3 else spatial)) * strength[plane, ...]
            result = result + xp.reshape(spin * colour[..., None, :, None, :], (*colour.shape[:-2], size, size))
        return pack(result) + centre * constant(np.eye(size), strength)

    return xp.stack([block(slice(0, 2)), block(slice(2, 4))])


@kernel
def inverse_blocks(blocks: Array, mu: float, phase: complex) -> Array:
    """The Hermitian part of phase·(A + iμ)⁻¹: A (A² + μ²)⁻¹ for a phase of 1, and μ (A² + μ²)⁻¹ for i.

    Inverting A + iμ in place of A² + μ² does not square the condition number.
    """
    matrix = 0.5 * unpack_twice(blocks)
    return pack(phase * inverse(matrix + (1j * mu) * unit_like(matrix)))


def check_inverse(term_size: float, inverted: Array) -> None:
    """Refuse the inverse of blocks that have an eigenvalue within the rounding of terms of this size."""
    xp = namespace(inverted)
    if not xp.max(xp.abs(inverted)) * term_size * _SINGULAR_ROUNDINGS * epsilon_of(inverted) < 1:
        raise ParameterError("the clover term has no inverse: a site's block is singular, or holds a NaN")
