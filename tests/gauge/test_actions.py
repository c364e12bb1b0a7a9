"""Actions against their loops, and forces against finite differences and automatic differentiation."""

import numpy as np
import pytest

import refqcd
from gauge_paths import EXTENTS, algebra_part, assert_close, dagger, exponential, gaussian_links, path, trace
from refqcd import gauge

ALL_C1 = [0.0, gauge.SYMANZIK_C1, gauge.IWASAKI_C1]


def special_unitary(colours):
    return exponential(0.4 * algebra_part(gaussian_links(colours)))


@pytest.mark.parametrize("c1", ALL_C1)
def test_action_is_the_sum_of_its_loops(c1):
    links = special_unitary(3)

    def deficit(*steps):
        return (1 - trace(path(links, *steps)).real / 3).sum()

    pairs = [(m, n) for m in range(1, 5) for n in range(1, 5) if m != n]
    want = sum((1 - 8 * c1) / 2 * deficit(m, n, -m, -n) + c1 * deficit(m, m, n, -m, -m, -n) for m, n in pairs)
    assert_close(gauge.gauge_action(links, 5.7, c1=c1), 5.7 * want)


@pytest.mark.parametrize("colours", [2, 3])
@pytest.mark.parametrize("c1", ALL_C1)
def test_force_by_finite_differences(c1, colours):
    links, direction, step = special_unitary(colours), algebra_part(gaussian_links(colours, seed=1)), 2e-4

    def difference(n):
        ahead, behind = (gauge.gauge_action(exponential(e * direction) @ links, 5.7, c1=c1) for e in (n, -n))
        return ahead - behind

    slope = (8 * difference(step) - difference(2 * step)) / (12 * step)
    assert_close(-2 * trace(direction @ gauge.gauge_force(links, 5.7, c1=c1)).sum().real, slope, 1e-9)


def test_the_unit_field_has_no_action_and_no_force():
    unit = gauge.unit_links(EXTENTS)
    assert gauge.gauge_action(unit, 6, c1=gauge.IWASAKI_C1) == 0
    assert not gauge.gauge_force(unit, 6, c1=gauge.IWASAKI_C1).any()


def jax_gradient(action, links):
    jax = pytest.importorskip("jax")
    return np.conj(jax.jit(jax.grad(action))(refqcd.get_backend("jax").asarray(links)))


def torch_gradient(action, links):
    pytest.importorskip("torch")
    leaf = refqcd.get_backend("torch").asarray(links).requires_grad_()
    action(leaf).backward()
    return refqcd.to_numpy(leaf.grad)


@pytest.mark.parametrize("gradient", [jax_gradient, torch_gradient])
def test_force_by_automatic_differentiation(gradient):
    """The gradient is ∂S/∂Re U + i ∂S/∂Im U."""
    links = special_unitary(3)
    slope = gradient(lambda u: gauge.gauge_action(u, 2.13, c1=gauge.IWASAKI_C1), links)
    assert_close(algebra_part(slope @ dagger(links)) / 2, gauge.gauge_force(links, 2.13, c1=gauge.IWASAKI_C1))


def test_parameters_must_be_finite():
    with pytest.raises(refqcd.ParameterError, match="beta"):
        gauge.gauge_action(special_unitary(3), float("inf"))
    with pytest.raises(refqcd.ParameterError, match="c1"):
        gauge.gauge_force(special_unitary(3), 6, c1="iwasaki")
