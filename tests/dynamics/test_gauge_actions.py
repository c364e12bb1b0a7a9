"""Tables of loops against plain walks, and their forces against finite differences and autograd."""

import itertools

import numpy as np
import pytest

import refqcd
from gauge_paths import algebra_part, assert_close, dagger, exponential, gaussian_links, path, trace
from refqcd import FieldError, ParameterError, gauge
from refqcd.dynamics import BoundedGaugeAction, GaugeAction
from refqcd.gauge.loop_tables import images, read_loop
from refqcd.lattice.time_boundary import TimeBoundary

CHAIR, TWICE_AROUND, KNOT = "+x+y+z-y-x-z", "+x+y-x-y+x+y-x-y", "+x+y+z+t-y-x-t-z"
ACTIONS = {
    "wilson": GaugeAction.wilson(5.7),
    "symanzik": GaugeAction.symanzik(3.4),
    "iwasaki": GaugeAction.iwasaki(2.1),
    "dbw2": GaugeAction.dbw2(0.8),
    "one loop": GaugeAction.one_loop_symanzik(6.0, 0.87, flavours=4),
    "chairs": GaugeAction({CHAIR: 0.3, TWICE_AROUND: -0.7}),
    "as written": GaugeAction({"+x+t-x-t": 2.0, "-y-y+t+y+y-t": 0.4, KNOT: -0.9, TWICE_AROUND: 1}, symmetrised=False),
    "one plane": GaugeAction({"+z+t-z-t": 2.0}, symmetrised=False),
    "open": BoundedGaugeAction(3.4, TimeBoundary("open", cg=0.9), c1=-1 / 12),
}
EVERY_ACTION = pytest.mark.parametrize("action", ACTIONS.values(), ids=list(ACTIONS))


def special_unitary(colours=3):
    return exponential(0.4 * algebra_part(gaussian_links(colours)))


def deficit(links, *steps):
    return (1 - trace(path(links, *steps)).real / links.shape[-1]).sum()


@pytest.mark.parametrize(
    ("loop", "count"), [("+x+y-x-y", 6), ("+t+t+y-t-t-y", 12), ("+x+y+z-x-y-z", 16), (CHAIR, 48), (TWICE_AROUND, 6)]
)
def test_each_loop_counts_once(loop, count):
    assert len(images(read_loop(loop))) == count


def test_a_symmetrised_table_is_the_sum_of_its_walks():
    links, axes = special_unitary(), range(1, 5)
    parallelograms = [
        (a, p * b, q * c) for a, b, c in itertools.combinations(axes, 3) for p in (1, -1) for q in (1, -1)
    ]
    want = sum(deficit(links, a, b, c, -a, -b, -c) for a, b, c in parallelograms)
    assert_close(GaugeAction({"+x+y+z-x-y-z": 0.7}).action(links), 0.7 * want)


def test_loops_as_written_are_not_symmetrised():
    links = special_unitary()
    want = 2 * deficit(links, 1, 4, -1, -4) + 0.4 * deficit(links, -2, -2, 4, 2, 2, -4)
    want += deficit(links, *[1, 2, -1, -2] * 2) - 0.9 * deficit(links, 1, 2, 3, 4, -2, -1, -4, -3)
    assert_close(ACTIONS["as written"].action(links), want)


@pytest.mark.parametrize(
    ("name", "beta", "c1"),
    [("wilson", 5.7, 0), ("symanzik", 3.4, -1 / 12), ("iwasaki", 2.1, -0.331), ("dbw2", 0.8, -1.4088)],
)
def test_the_named_actions_have_their_rectangles(name, beta, c1):
    links = special_unitary()
    assert_close(ACTIONS[name].action(links), gauge.gauge_action(links, beta, c1=c1))
    assert_close(ACTIONS[name].force(links), gauge.gauge_force(links, beta, c1=c1))


@pytest.mark.parametrize("colours", [2, 3])
@EVERY_ACTION
def test_force_by_finite_differences(action, colours):
    links, direction, step = special_unitary(colours), algebra_part(gaussian_links(colours, seed=1)), 2e-4

    def difference(n):
        return action.action(exponential(n * direction) @ links) - action.action(exponential(-n * direction) @ links)

    slope = (8 * difference(step) - difference(2 * step)) / (12 * step)
    assert_close(-2 * trace(direction @ action.force(links)).sum().real, slope, 1e-9)


@EVERY_ACTION
def test_force_by_torch(action):
    pytest.importorskip("torch")
    links = special_unitary()
    leaf = refqcd.get_backend("torch").asarray(links).requires_grad_()
    action.action(leaf).backward()
    assert_close(algebra_part(refqcd.to_numpy(leaf.grad) @ dagger(links)) / 2, action.force(links))


def test_loops_as_written_run_on_every_backend(backend):
    action, links = GaugeAction({"+z+z+t-z-z-t": 0.4, "+x+t-x-t": 2}, symmetrised=False), special_unitary()
    got = [refqcd.to_numpy(method(backend.asarray(links))) for method in (action.action, action.force)]
    with refqcd.use_backend("numpy"):
        assert_close(got[0], action.action(links))
        assert_close(got[1], action.force(links))


def test_a_loop_may_be_spelt_as_people_write_it():
    assert read_loop(" X + y − x -Y ") == read_loop("+x+y-x-y") == (1, 2, -1, -2)


@pytest.mark.parametrize(
    ("loops", "words"),
    [
        ({"+x+y-x": 1}, "is not closed"),
        ({"+x+y-y-x": 1}, "goes back"),
        ({"plaquette": 1}, "written as its steps"),
        ({(1, 2, -1, -2): 1}, "written as its steps"),
        ({"+x+y-x-y" * 5: 1}, "may have 16 steps"),
        ({"+x+y-x-y": np.nan}, "weight of the loop"),
        ([(CHAIR, 1)] * 22, "may have 1024 loops"),
        (["+x+y-x-y"], "with their weights"),
        ({}, "at least one loop"),
    ],
)
def test_a_table_without_meaning_is_refused(loops, words):
    with pytest.raises(ParameterError, match=words):
        GaugeAction(loops)


def test_bad_weights_and_links_are_refused():
    with pytest.raises(ParameterError, match="u0"):
        GaugeAction.one_loop_symanzik(6, 0)
    with pytest.raises(ParameterError, match="no quark loops"):
        GaugeAction.one_loop_symanzik(6, 0.9, flavours=2, weights="asqtad")
    with pytest.raises(FieldError, match="not in the group"):
        ACTIONS["wilson"].force(1.01 * special_unitary())
