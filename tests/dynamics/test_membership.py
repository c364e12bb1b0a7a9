"""Links outside the group and momenta outside the algebra are errors that say so."""

import numpy as np
import pytest

from gauge_paths import algebra_part, exponential, gaussian_links
from refqcd import FieldError, to_numpy
from refqcd.dynamics.membership import in_algebra, in_group

MOMENTA = algebra_part(gaussian_links(3))
LINKS = exponential(MOMENTA)


def with_one_changed(field, change):
    changed = field.copy()
    changed[1, 3, 4, 0, 2] = change(field[1, 3, 4, 0, 2])
    return changed


def test_every_backend_passes_good_fields_and_refuses_one_bad_matrix(backend):
    for check, field, words in ((in_group, LINKS, "group SU"), (in_algebra, MOMENTA, "algebra su")):
        for dtype in (np.complex128, np.complex64):
            assert np.array_equal(to_numpy(check(backend.asarray(field.astype(dtype)))), field.astype(dtype))
        for bad in (1e-3, np.nan, np.inf):
            with pytest.raises(FieldError, match=f"not in the {words}"):
                to_numpy(check(backend.asarray(with_one_changed(field, lambda m, bad=bad: m + bad))))


@pytest.mark.parametrize("change", [np.negative, np.zeros_like, lambda u: u * np.exp(0.01j), lambda u: 1.0001 * u])
def test_the_link_outside_the_group_is_named(change):
    with pytest.raises(FieldError, match=r"one along y, at \(x, y, z, t\) = \(2, 0, 4, 3\)"):
        in_group(with_one_changed(LINKS, change))


@pytest.mark.parametrize("change", [lambda p: 1j * p, lambda p: p + 0.01j * np.eye(3)])
def test_the_momentum_outside_the_algebra_is_named(change):
    with pytest.raises(FieldError, match=r"one along y, at \(x, y, z, t\) = \(2, 0, 4, 3\)"):
        in_algebra(with_one_changed(MOMENTA, change))


def test_other_groups_open_boundaries_and_links_stored_in_single_precision_pass():
    opened = LINKS.copy()
    opened[3, -1] = 0
    others = [exponential(algebra_part(gaussian_links(colours))) for colours in (2, 4)]
    for links in (opened, LINKS.astype(np.complex64).astype(complex), *others):
        assert in_group(links) is links
    assert not in_algebra(0 * MOMENTA).any()
