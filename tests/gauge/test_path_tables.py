"""Tables that no built-in action has, against walks from every site."""

import itertools

import numpy as np
import pytest

import refqcd
from gauge_paths import assert_close, gaussian_links, path
from refqcd.gauge.path_sums import path_links
from refqcd.gauge.paths import (
    LINK,
    MU,
    NU,
    PLAQUETTE,
    RECTANGLE,
    RECTANGLE_STAPLES,
    RHO,
    STAPLES,
    WeightedPaths,
    derivative_table,
    nested_staples,
)

PARALLELOGRAMS = tuple((nu, rho, MU, -nu, -rho) for nu in (NU, -NU) for rho in (RHO, -RHO))
TABLES = {
    "parallelograms": [WeightedPaths(0.4, STAPLES), WeightedPaths(-0.7, PARALLELOGRAMS)],
    "one side only": [WeightedPaths(1, ((NU, NU, MU, -NU, -NU),)), WeightedPaths(0.3, ((-MU, -NU, MU, MU, NU),))],
    "nested": [WeightedPaths(2.0, LINK), WeightedPaths(0.2, nested_staples(NU, RHO))],
}


def walked(links, table, mu):
    result = 0
    for weight, paths in table:
        for steps in paths:
            for others in itertools.permutations(set(range(4)) - {mu}, max(map(abs, steps)) - 1):
                directions = (mu, *others)
                result += weight * path(links, *(np.sign(s) * (directions[abs(s) - 1] + 1) for s in steps))
    return result


@pytest.mark.parametrize("name", ["numpy", "numpy-fused"])
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_any_table_gives_the_sum_of_its_walks(name, table):
    links = gaussian_links(2)
    with refqcd.use_backend(name):
        got = path_links(links, table)
    assert_close(got, np.stack([walked(links, table, mu) for mu in range(4)]))


@pytest.mark.parametrize(
    ("paths", "words"),
    [(((MU,), (MU, MU)), "one site"), (((MU, NU),), "one site"), (((5,),), "steps"), ((), "no path")],
)
def test_a_table_that_has_no_meaning_is_refused(paths, words):
    with pytest.raises(refqcd.ParameterError, match=words):
        path_links(gaussian_links(2), [WeightedPaths(1.0, paths)])


def test_the_derivative_of_a_table_of_loops_is_the_table_of_their_staples():
    plaquettes, rectangles = derivative_table([WeightedPaths(0.5, (PLAQUETTE,)), WeightedPaths(3.0, (RECTANGLE,))])
    assert (plaquettes.weight, set(plaquettes.paths)) == (1.0, set(STAPLES))
    assert (rectangles.weight, set(rectangles.paths)) == (3.0, set(RECTANGLE_STAPLES))
