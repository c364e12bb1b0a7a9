"""A small lattice code in plain NumPy, for planting faults in. It shares only the gamma matrices with refqcd."""

import numpy as np

from refqcd.algebra import GAMMA, GAMMA5

ONE = np.eye(4)
P_PLUS, P_MINUS = (ONE + GAMMA5) / 2, (ONE - GAMMA5) / 2


def dag(matrices):
    return matrices.conj().swapaxes(-1, -2)


def fetch(field, mu, step):
    return np.roll(field, -step, axis=-3 - mu)


def coordinates(field):
    """Return x, y, z and t, each of which broadcasts with the field."""
    return [axis[..., None, None] for axis in np.indices(field.shape[-6:-2])[::-1]]


def on_parity(field, parity):
    return field * (sum(coordinates(field)) % 2 == parity)


def antiperiodic(links, block=None):
    """Negate the t links on the last slice of the lattice, or of every `block` slices."""
    block = block or links.shape[1]
    signed = links.copy()
    signed[3, block - 1 :: block] *= -1
    return signed


def one_hop(links, psi, mu, step, gamma_sign=1, neighbours=fetch):
    link = links[mu] if step > 0 else dag(fetch(links[mu], mu, -1))
    moved = np.einsum("...ab,...sb->...sa", link, neighbours(psi, mu, step))
    return (ONE - step * gamma_sign * GAMMA[mu]) @ moved


def dslash(links, psi, dagger=False, hop=one_hop):
    return sum(hop(links, psi, mu, step, -1 if dagger else 1) for mu in range(4) for step in (1, -1))


def leaves_block(psi, mu, step, ranks):
    """Mark the sites whose neighbour belongs to another rank, or lies across the lattice's face."""
    length = psi.shape[-3 - mu] // ranks
    target = coordinates(psi)[mu] % length + step
    return (target < 0) | (target >= length)


def halve(field, parity):
    odd_row = (sum(coordinates(field)[1:])[..., ::2, :, :] + parity) % 2
    return np.where(odd_row, field[..., 1::2, :, :], field[..., ::2, :, :])


def unhalve(half, parity):
    return on_parity(np.repeat(half, 2, axis=-3), parity)


def wall_hop(ls, mass):
    """(Tψ)(s) = P₊ψ(s − 1) + P₋ψ(s + 1), as a matrix on (s, spin)."""
    below = np.eye(ls, k=-1)
    below[0, -1] = -mass
    return np.kron(below, P_PLUS) + np.kron(below.T, P_MINUS)


def by_slice(values, ls=4):
    return np.kron(np.diag(np.broadcast_to(values, ls)), ONE)


def along_s(matrix, psi):
    ls = len(psi)
    return np.moveaxis(np.tensordot(matrix.reshape(ls, 4, ls, 4), psi, ((2, 3), (0, -2))), 1, -2)


def staggered_hop(fat, v, long=None, keep=lambda mu, step: 1):
    result = 0
    for links, reach in [(fat, 1)] + [(long, 3)] * (long is not None):
        for mu in range(4):
            forward = fetch(v, mu, reach) @ links[mu].swapaxes(-1, -2)
            backward = fetch(v @ links[mu].conj(), mu, -reach)
            result = result + keep(mu, reach) * forward - keep(mu, -reach) * backward
    return result


def with_staggered_phases(links, exponents):
    signs = [(-1.0) ** exponent for exponent in np.broadcast_arrays(*exponents(*coordinates(links)))]
    return antiperiodic(links) * np.array(signs)


def milc_exponents(x, y, z, t):
    return t, t + x, t + x + y, 0 * t


def stout_generator(links, mu, rho, others):
    """Return the Hermitian and traceless Q of U ← exp(iQ) U."""
    u, staples = links[mu], 0
    for nu in (nu for nu in others if nu != mu):
        side = links[nu]
        staples = staples + side @ fetch(u, nu, 1) @ dag(fetch(side, mu, 1))
        staples = staples + fetch(dag(side) @ u @ fetch(side, mu, 1), nu, -1)
    omega = rho * staples @ dag(u)
    return without_trace(0.5j * (dag(omega) - omega))


def without_trace(matrices):
    return matrices - np.einsum("...aa->...", matrices)[..., None, None] * np.eye(3) / 3


def exp_by_eigenvalues(q):
    values, vectors = np.linalg.eigh(q)
    return (vectors * np.exp(1j * values)[..., None, :]) @ dag(vectors)


def exp_by_cayley_hamilton(q, acos=np.arccos):
    """The closed form of Morningstar and Peardon, hep-lat/0311018, with no guard at Q = 0."""
    c0, c1 = (np.einsum("...aa->...", m).real[..., None, None] for m in (q @ q @ q / 3, q @ q / 2))
    theta = acos(np.abs(c0) / (2 * (c1 / 3) ** 1.5))
    u, w = np.sqrt(c1 / 3) * np.cos(theta / 3), np.sqrt(c1) * np.sin(theta / 3)
    twice, back, xi = np.exp(2j * u), np.exp(-1j * u), np.sinc(w / np.pi)
    h = [
        (u * u - w * w) * twice + back * (8 * u * u * np.cos(w) + 2j * u * (3 * u * u + w * w) * xi),
        2 * u * twice - back * (2 * u * np.cos(w) - 1j * (3 * u * u - w * w) * xi),
        twice - back * (np.cos(w) + 3j * u * xi),
    ]
    f = [np.where(c0 < 0, (-1) ** j * h[j].conj(), h[j]) / (9 * u * u - w * w) for j in range(3)]
    return f[0] * np.eye(3) + f[1] * q + f[2] * q @ q


def stout(links, rho, smeared=range(4), staples=range(4), exp=exp_by_eigenvalues):
    return np.array(
        [exp(stout_generator(links, mu, rho, staples)) @ links[mu] if mu in smeared else links[mu] for mu in range(4)]
    )


def field_strength(links, mu, nu):
    def loop(steps):
        product, at = np.eye(3), [0, 0, 0, 0]
        for direction, step in steps:
            at[direction] += min(step, 0)
            link = np.roll(links[direction], np.negative(at), (-3, -4, -5, -6))
            product = product @ (link if step > 0 else dag(link))
            at[direction] += max(step, 0)
        return product

    square = [(mu, 1), (nu, 1), (mu, -1), (nu, -1)]
    leaves = sum(loop(square[k:] + square[:k]) for k in range(4))
    return (leaves - dag(leaves)) / 8
