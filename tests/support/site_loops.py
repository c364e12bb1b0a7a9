"""The operators as plain loops over sites and as dense matrices. Nothing here comes from refqcd.

A site is (x, y, z, t), and arrays are indexed [t, z, y, x].
"""

import itertools

import numpy as np

_SIGMA = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
_ZERO = np.zeros((2, 2))
GAMMA = [
    np.block([[_ZERO, corner], [corner.conj().T, _ZERO]])
    for corner in (1j * _SIGMA[0], -1j * _SIGMA[1], 1j * _SIGMA[2], np.eye(2))
]
P_PLUS, P_MINUS = np.diag([1, 1, 0, 0]), np.diag([0, 0, 1, 1])


def extents_of(links):
    return links.shape[1:5][::-1]


def sites(extents):
    """List the sites with x fastest."""
    return [site[::-1] for site in itertools.product(*map(range, extents[::-1]))]


def moved(site, mu, step, extents):
    return tuple((n + step * (nu == mu)) % extents[nu] for nu, n in enumerate(site))


def hops_onto(site, links, boundary):
    """Yield the eight neighbours of a site, each with its spin matrix and its colour matrix."""
    extents = extents_of(links)
    for mu in range(4):
        ahead, behind = moved(site, mu, 1, extents), moved(site, mu, -1, extents)
        forward = boundary[mu] if site[mu] == extents[mu] - 1 else 1
        backward = np.conj(boundary[mu]) if site[mu] == 0 else 1
        yield ahead, np.eye(4) - GAMMA[mu], forward * links[mu][site[::-1]]
        yield behind, np.eye(4) + GAMMA[mu], backward * links[mu][behind[::-1]].conj().T


def hop(links, psi, boundary, dagger=False):
    """Apply D to [..., t, z, y, x, spin, colour]. D† sends each term back the way it came."""
    out = np.zeros_like(psi)
    for site in sites(extents_of(links)):
        for neighbour, spin, colour in hops_onto(site, links, boundary):
            here, there = ((..., *place[::-1], slice(None), slice(None)) for place in (site, neighbour))
            if dagger:
                out[there] += np.einsum("ji,ba,...jb->...ia", spin.conj(), colour.conj(), psi[here])
            else:
                out[here] += np.einsum("ij,ab,...jb->...ia", spin, colour, psi[there])
    return out


def site_parities(extents):
    """Return x + y + z + t mod 2 as [t, z, y, x]."""
    return np.reshape([sum(site) % 2 for site in sites(extents)], extents[::-1])


def half_of(field, parity):
    """Keep the sites of one parity, as [..., t, z, y, x/2, i, j]."""
    *leading, t, z, y, x, i, j = field.shape
    return field[..., site_parities((x, y, z, t)) == parity, :, :].reshape(*leading, t, z, y, x // 2, i, j)


def dense_mobius(links, mass, m5, b, c, boundary):
    """Return the matrix whose rows are (s, site, spin, colour). Its row s is

    (b(s) D_W + 1) ψ(s) + (c(s) D_W − 1) (P₋ψ(s + 1) + P₊ψ(s − 1)), with a factor −mass across the walls.
    """
    all_sites, ls = sites(extents_of(links)), len(b)
    size = 12 * len(all_sites)
    wilson = (4 - m5) * np.eye(size, dtype=complex)
    for row, site in enumerate(all_sites):
        for neighbour, spin, colour in hops_onto(site, links, boundary):
            column = all_sites.index(neighbour)
            wilson[12 * row : 12 * row + 12, 12 * column : 12 * column + 12] -= np.kron(spin, colour) / 2
    matrix = np.zeros((ls, size, ls, size), complex)
    for s in range(ls):
        matrix[s, :, s] += b[s] * wilson + np.eye(size)
        for other, projector in ((s + 1, P_MINUS), (s - 1, P_PLUS)):
            kept = np.tile(np.repeat(np.diag(projector), 3), len(all_sites))
            matrix[s, :, other % ls] += (1 if 0 <= other < ls else -mass) * (c[s] * wilson - np.eye(size)) * kept
    return matrix.reshape(ls * size, ls * size)


def path_product(links, site, steps):
    """Multiply the links along a list of (direction, ±1)."""
    extents, product = extents_of(links), np.eye(3)
    for mu, step in steps:
        end = moved(site, mu, step, extents)
        product = product @ (links[mu][site[::-1]] if step > 0 else links[mu][end[::-1]].conj().T)
        site = end
    return product


def stout(links, rho, epsilon=1.0, directions=(0, 1, 2, 3)):
    """Make one step of over-improved stout smearing, which is plain stout for ε = 1."""
    out = links.copy()
    for site, mu in itertools.product(sites(extents_of(links)), directions):
        paths = np.zeros((3, 3), complex)
        for nu, sign in itertools.product(set(directions) - {mu}, (1, -1)):
            along, back, up, down = (mu, 1), (mu, -1), (nu, sign), (nu, -sign)
            paths += (5 - 2 * epsilon) / 3 * path_product(links, site, [up, along, down])
            rectangles = [up, up, along, down, down], [up, along, along, down, back], [back, up, along, along, down]
            for rectangle in rectangles if epsilon != 1 else ():
                paths -= (1 - epsilon) / 12 * path_product(links, site, rectangle)
        omega = rho * paths @ links[mu][site[::-1]].conj().T
        q = (omega - omega.conj().T) / 2j
        values, vectors = np.linalg.eigh(q - np.trace(q) / 3 * np.eye(3))
        out[mu][site[::-1]] = vectors * np.exp(1j * values) @ vectors.conj().T @ links[mu][site[::-1]]
    return out


def gaussian(shape, seed):
    return np.random.default_rng(seed).normal(size=(*shape, 2)).view(complex)[..., 0]


def haar_links(extents, seed):
    unitary, _ = np.linalg.qr(gaussian((4, *extents[::-1], 3, 3), seed))
    return unitary / np.linalg.det(unitary)[..., None, None] ** (1 / 3)
