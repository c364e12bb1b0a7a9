"""The gradient flow, and the scales that are read from it."""

import itertools

import numpy as np
import pytest

import refqcd
from gauge_paths import EXTENTS, algebra_part, assert_close, dagger, exponential, rectangle_sum, staple_sum
from refqcd import gauge

LINKS = gauge.random_links(EXTENTS, seed=3, roughness=0.6)


@pytest.mark.parametrize("c1", [0.0, gauge.SYMANZIK_C1, gauge.IWASAKI_C1])
def test_one_step_is_the_papers(c1):
    def z(links):
        paths = np.stack([(1 - 8 * c1) * staple_sum(links, mu) + c1 * rectangle_sum(links, mu) for mu in range(4)])
        return 0.05 * algebra_part(paths @ dagger(links))

    z0 = z(LINKS)
    z1 = z(w1 := exponential(z0 / 4) @ LINKS)
    z2 = z(w2 := exponential(8 / 9 * z1 - 17 / 36 * z0) @ w1)
    want = exponential(3 / 4 * z2 - 8 / 9 * z1 + 17 / 36 * z0) @ w2
    assert_close(gauge.symanzik_flow(LINKS, 0.05, c1=c1), want)


def test_the_error_is_of_third_order():
    coarse, medium, fine = (gauge.wilson_flow(LINKS, 0.04 / steps, steps=steps) for steps in (2, 4, 8))
    assert np.linalg.norm(coarse - medium) / np.linalg.norm(medium - fine) == pytest.approx(8, rel=0.1)


def test_the_iterator_starts_at_time_zero_and_lowers_the_action():
    times, fields = zip(*gauge.flow_steps(LINKS, 0.02, steps=3, c1=gauge.SYMANZIK_C1), strict=True)
    assert times == (0, 0.02, 0.04, 0.06)
    assert np.array_equal(fields[0], LINKS)
    assert np.array_equal(fields[-1], gauge.symanzik_flow(LINKS, 0.02, steps=3))
    assert (np.diff([gauge.gauge_action(links, 6, c1=gauge.SYMANZIK_C1) for links in fields]) < 0).all()


def test_the_iterator_can_be_endless():
    step = next(itertools.islice(gauge.flow_steps(LINKS, 0.02), 2, None))
    assert step.time == 0.04
    assert np.array_equal(step.links, gauge.wilson_flow(LINKS, 0.02, steps=2))


def test_the_iterator_refuses_mistakes_before_it_is_used():
    with pytest.raises(refqcd.ParameterError, match="whole number"):
        gauge.flow_steps(LINKS, 0.02, steps=2.5)
    with pytest.raises(refqcd.ParameterError, match="epsilon"):
        gauge.flow_steps(LINKS, float("nan"))


@pytest.mark.parametrize(("c1", "limit"), [(0.0, 0.157), (gauge.SYMANZIK_C1, 0.0942), (gauge.IWASAKI_C1, 0.043)])
def test_a_step_size_is_refused_just_where_the_flow_turns_unstable(c1, limit):
    def growth(epsilon):
        links = smooth = gauge.random_links((2, 2, 2, 2), seed=1, roughness=1e-3)
        for _ in range(25):
            links = gauge.symanzik_flow(links, epsilon, c1=c1)
        return (1 - gauge.plaquette(links)) / (1 - gauge.plaquette(smooth))

    assert growth(0.97 * limit) < 1 < growth(1.03 * limit)
    next(gauge.flow_steps(LINKS, 0.99 * limit, steps=10**6, c1=c1))
    for flow, (excess, steps) in itertools.product((gauge.flow_steps, gauge.symanzik_flow), [(1.01, 100), (1.11, 2)]):
        with pytest.raises(refqcd.ParameterError, match=f"unstable with a step size of {excess * limit}"):
            flow(LINKS, excess * limit, steps=steps, c1=c1)


def test_a_step_just_beyond_the_limit_is_an_error_once_the_action_rises(backend):
    links = backend.asarray(gauge.random_links((2, 2, 2, 2), seed=1, roughness=0.01))
    with pytest.raises(refqcd.ParameterError, match=r"unstable with a step size of 0\.17:"):
        gauge.wilson_flow(links, 0.17, steps=7)


def test_a_flow_without_end_stops_before_a_wave_can_have_grown_much():
    flow = gauge.flow_steps(gauge.unit_links((2, 2, 2, 2)), 0.1, c1=gauge.SYMANZIK_C1)
    assert len(list(itertools.islice(flow, 12))) == 12
    with pytest.raises(refqcd.ParameterError, match="unstable"):
        next(flow)


def test_dask_graphs_stay_bounded():
    links = refqcd.get_backend("dask", chunks=(None, None, None, (1, -1))).asarray(LINKS)
    short, long = (gauge.wilson_flow(links, 0.01, steps=steps) for steps in (5, 9))
    assert len(long.__dask_graph__()) == len(short.__dask_graph__())
    for _, flowed in itertools.islice(gauge.flow_steps(links, 0.01), 1, 3):
        assert len(flowed.__dask_graph__()) == flowed.npartitions == 2


def energies(times):
    """t²E = (exp t − 1)/10, which has no exact polynomial."""
    return np.expm1(times) / 10 / times**2


@pytest.mark.parametrize("times", [np.arange(1, 100) * 0.02, np.geomspace(0.5, 1.39, 60)], ids=["even", "uneven"])
def test_scales_of_a_known_history(times):
    assert gauge.scale_t0(times, energies(times)) == pytest.approx(np.log(4), rel=1e-7)
    assert gauge.scale_t0(times, energies(times), reference=0.2) == pytest.approx(np.log(3), rel=1e-7)
    t = gauge.scale_w0(times, energies(times)) ** 2
    assert t * np.exp(t) / 10 == pytest.approx(0.3, rel=1e-7)


def test_scales_take_a_backends_numbers(backend):
    """With a constant E, t²E = Et² and t d(t²E)/dt = 2Et²."""
    energy = gauge.link_trace(backend.asarray(1.2 * gauge.unit_links(EXTENTS)[..., :2, :2]))
    times = [0, 0.2, 0.4, 0.6]
    assert gauge.scale_t0(times, [energy] * 4) == pytest.approx(0.5)
    assert gauge.scale_w0(times, [energy] * 4) == pytest.approx(0.125**0.25)


@pytest.mark.parametrize("scale", [gauge.scale_t0, gauge.scale_w0])
@pytest.mark.parametrize(
    ("times", "values", "message"),
    [
        ([0, 0.1, 0.2], [1, 1, 1], "flow for longer"),
        ([1, 2, 3], [1, 1, 1], "start earlier"),
        ([0, 1, 2], [1, 1], "one energy for each"),
        ([], [], "two or more"),
        ([0, 2, 1], [1, 1, 1], "must increase"),
        ([0, 1, 2], [1, np.nan, 1], "finite"),
    ],
)
def test_histories_without_a_scale_are_refused(scale, times, values, message):
    with pytest.raises(refqcd.ParameterError, match=message):
        scale(times, values)
