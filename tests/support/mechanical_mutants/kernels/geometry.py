"""Tables over a flat site index, with x fastest. Directions 0 to 3 are forward, and 4 to 7 backward."""

import numpy as np


def extents_of(links):
    return [links.shape[4 - mu] for mu in range(4)]


def site_coordinates(dims):
    rest = np.arange(np.prod(dims))
    coords = np.zeros((4, rest.size), int)
    for mu in range(4):
        coords[mu] = rest % dims[mu]
        rest = rest // dims[mu]
    return coords


def site_index(at, dims):
    return at[0] + dims[0] * (at[1] + dims[1] * (at[2] + dims[2] * at[3]))


def neighbour_table(dims, distance):
    coords = site_coordinates(dims)
    table = np.zeros((8, coords[0].size), int)
    for mu in range(4):
        at = coords.copy()
        at[mu] = (coords[mu] + distance) % dims[mu]
        table[mu] = site_index(at, dims)
        at[mu] = (coords[mu] - distance) % dims[mu]
        table[mu + 4] = site_index(at, dims)
    return table


def opposite(direction):
    return (direction + 4) % 8


def checkerboard(dims, parity):
    """Return the sites of the result, and each site's place in a fermion field."""
    coords = site_coordinates(dims)
    sites = np.arange(coords[0].size)
    if parity is None:
        return sites, sites
    return sites[(coords[0] + coords[1] + coords[2] + coords[3]) % 2 == parity], sites // 2


def load_links(links):
    return links.reshape(4, -1, 3, 3).copy()


def apply_boundary(u, dims, boundary, length):
    """Give the boundary phases to those links, of `length` sites, that cross an edge."""
    coords = site_coordinates(dims)
    for mu in range(4):
        u[mu, coords[mu] + length >= dims[mu]] *= boundary[mu]
