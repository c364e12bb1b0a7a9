"""Stout smearing against loops over sites, on lattices that no gold covers."""

import numpy as np
import pytest

import site_loops
from refqcd.gauge import over_improved_stout, stout, unit_links
from refqcd.validation import compare

CASES = [
    ((3, 1, 2, 5), (0, 1, 2, 3)),
    ((2, 3, 3, 1), (0, 1, 2)),
    ((1, 3, 2, 3), (0, 2, 3)),
    ((5, 2, 1, 2), (1, 2, 3)),
]


@pytest.mark.parametrize(("extents", "directions"), CASES)
def test_stout(extents, directions):
    links = site_loops.haar_links(extents, 1)
    want = site_loops.stout(site_loops.stout(links, 0.12, 1, directions), 0.12, 1, directions)
    assert compare(stout(links, 0.12, steps=2, directions=directions), want, 1e-14)


@pytest.mark.parametrize(("extents", "directions"), CASES)
def test_over_improved_stout(extents, directions):
    links = site_loops.haar_links(extents, 2)
    got = over_improved_stout(links, 0.06, -0.25, directions=directions)
    assert compare(got, site_loops.stout(links, 0.06, -0.25, directions), 1e-14)
    for mu in set(range(4)) - set(directions):
        assert np.array_equal(got[mu], links[mu])


def test_the_unit_field_comes_back_exactly():
    unit = unit_links((3, 2, 1, 2))
    assert np.array_equal(stout(unit, 0.1), unit)
    assert np.array_equal(over_improved_stout(unit, 0.06, -0.25), unit)
