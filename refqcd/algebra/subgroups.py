"""Raising a trace by rotations in the SU(2) subgroups of SU(N). It can be called inside kernels."""

from refqcd_backends import Array, namespace


def colour_pairs(colours: int) -> list[tuple[int, int]]:
    """List each pair of colours once, cyclic neighbours first: (0, 1), (1, 2), (2, 0) for three."""
    pairs = [(i, (i + distance) % colours) for distance in range(1, colours) for i in range(colours)]
    return pairs[: len(pairs) // 2]


def rotate_subgroups(target: Array, carried: Array, omega: float = 1.0) -> Array:
    """Return g·`carried`, where g raises Re tr(g·`target`) by one rotation for each of the `colour_pairs` in turn.

    Let k be the pair's block of the newest (g·target)†, a = Re tr k, A the traceless part of k − k†, and
    n = −tr A²/2. The rotation is (a + bA)/√(a² + b²n), with b = (ωa² + n)/(a² + n). ω = 1 gives the maximum in the
    subgroup, and up to 2 it overshoots. A block with a = n = 0 is left alone. Cabibbo and Marinari, Phys. Lett. B119
    (1982) 387.
    """
    xp, colours = namespace(target), target.shape[-1]
    both = xp.concat([target, carried], axis=-1)
    rows = [both[..., i : i + 1, :] for i in range(colours)]
    for i, j in colour_pairs(colours):
        ii, ij, ji, jj = (rows[row][..., column : column + 1] for row in (i, j) for column in (i, j))
        p, q = _rotation(xp.conj(ii) + jj, xp.conj(ji) - ij, omega)
        rows[i], rows[j] = p * rows[i] + q * rows[j], xp.conj(p) * rows[j] - xp.conj(q) * rows[i]
    return xp.concat(rows, axis=-2)[..., colours:]


def _rotation(diagonal: Array, beside: Array, omega: float) -> tuple[Array, Array]:
    """Return the first row of the rotation, given that of a + A."""
    xp = namespace(diagonal)
    a, along = xp.real(diagonal), xp.imag(diagonal)
    n = along * along + xp.real(beside * xp.conj(beside))
    a = xp.where(a * a + n < float(xp.finfo(a.dtype).smallest_normal), xp.ones_like(a), a)
    b = (omega * a * a + n) / (a * a + n)
    scale = 1 / xp.sqrt(a * a + b * b * n)
    return (diagonal - xp.real(diagonal)) * (b * scale) + a * scale, beside * (b * scale)
