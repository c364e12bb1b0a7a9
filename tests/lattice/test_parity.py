"""Splitting fields by parity, and joining them again."""

import numpy as np
import pytest

from refqcd import FieldError, ParameterError, to_numpy
from refqcd.lattice import EVEN, ODD, embed_parity, join_parities, take_parity
from site_loops import gaussian, half_of, site_parities

EXTENTS = (6, 2, 4, 4)
FIELD = gaussian((3, *EXTENTS[::-1], 1, 2), 1)


@pytest.mark.parametrize("five", [False, True])
def test_halves_hold_the_sites_of_their_parity(backend, five):
    field = backend.asarray(FIELD)
    halves = [take_parity(field, parity, five_dimensional=five) for parity in (EVEN, ODD)]
    for parity, half in enumerate(halves):
        own = [(parity + five * s) % 2 for s in range(len(FIELD))]
        assert np.array_equal(to_numpy(half), [half_of(FIELD[s], own[s]) for s in range(len(FIELD))])
        mask = np.array([site_parities(EXTENTS) == wanted for wanted in own])[..., None, None]
        assert np.array_equal(to_numpy(embed_parity(half, parity, five_dimensional=five)), FIELD * mask)
    assert np.array_equal(to_numpy(join_parities(*halves, five_dimensional=five)), FIELD)


@pytest.mark.parametrize("extents", [(3, 2, 2, 2), (2, 1, 2, 2), (2, 2, 2, 5)])
def test_odd_extents_are_refused(extents):
    with pytest.raises(FieldError, match="need even extents"):
        take_parity(np.zeros((*extents[::-1], 4, 3), complex), EVEN)


def test_bad_requests_are_refused():
    with pytest.raises(ParameterError, match="parity must be 0"):
        take_parity(FIELD, 2)
    with pytest.raises(FieldError, match="s, t, z, y, x"):
        take_parity(FIELD[0], EVEN, five_dimensional=True)
    with pytest.raises(FieldError, match="the halves differ"):
        join_parities(FIELD, FIELD.astype(np.complex64))
