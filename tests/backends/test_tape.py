"""The derivative of each function that a kernel may use, against differences, eagerly and compiled."""

import numpy as np
import pytest

import refqcd
from refqcd.lattice import constant, kernel, largest, namespace, shift, stack_over, sum_over, total
from refqcd_backends.differentiation import pull_back

GENERATOR = np.random.default_rng(0)


def gaussian(*shape):
    return GENERATOR.normal(size=(*shape, 2)).view(complex)[..., 0]


FIELD, BATCH = gaussian(2, 2, 2, 2, 4, 2, 3), gaussian(3, 5, 2, 2, 2, 2, 4, 2, 3)


def real_functions(xp, z, batch):
    a, b = xp.real(z), xp.imag(z)
    smooth = xp.exp(a) * xp.sin(b) + xp.cos(a) / xp.sqrt(1 + b**2) + xp.log(xp.abs(z)) + xp.acos(a / (1 + xp.abs(a)))
    return smooth + xp.atan2(a, b) + xp.maximum(a, b) - 2 * xp.minimum(a, 0.3 * b) + xp.max(a, axis=-1, keepdims=True)


def rearranged(xp, z, batch):
    turned = xp.permute_dims(xp.moveaxis(z, -1, -2), (0, 1, 2, 3, 4, 6, 5))
    joined = xp.concat([turned[..., :2], z[..., 1:] * z[..., :1], xp.real(z)], axis=-1)
    return xp.stack([xp.reshape(joined, (*z.shape[:-2], 7, 2))[1, ...], xp.expand_dims(joined, 0)[0, -1, ...].mT])


SOURCES = {
    "arithmetic": lambda xp, z, batch: (1j - z) * xp.conj(z) / (3 + z**3) + 2 / z - (-z) @ z.mT @ z,
    "real functions": real_functions,
    "choices": lambda xp, z, batch: xp.where((xp.real(z) > 0) & ~(xp.imag(z) >= 1), z * z, xp.imag(z)),
    "rearranged": rearranged,
    "sums": lambda xp, z, batch: xp.sum(z * z, axis=0) * xp.sum(z, axis=(0, -1))[..., None] * constant([1, 2j, 0], z),
    "shifts": lambda xp, z, batch: shift(z, 0, parity=1) * shift(z, 2, -3, parity=1),
    "loops": lambda xp, z, batch: stack_over([(0,), (1,)], lambda n: sum_over([0, 3], lambda mu: shift(z[n, ...], mu))),
    "broadcast": lambda xp, z, batch: shift(batch, 0) * z * xp.real(z[:1, ...]),
    "total": lambda xp, z, batch: total(xp.real(z * batch * shift(z, 3))),
}


@kernel
def apply(z, batch, name):
    return SOURCES[name](namespace(z), z, batch)


@pytest.mark.parametrize("name", SOURCES)
def test_the_gradient_gives_the_slope(backend, name):
    batch, change = backend.asarray(BATCH), gaussian(*FIELD.shape)

    def function(field):
        return apply(field, batch, name)

    values = [refqcd.to_numpy(function(backend.asarray(FIELD + n * 1e-5 * change))) for n in (2, 1, -1, -2)]
    weight = gaussian(*values[0].shape)
    weight = weight if values[0].dtype.kind == "c" else np.array(weight.real)
    gradient = refqcd.to_numpy(pull_back(function, backend.asarray(FIELD), backend.asarray(weight)))
    slope = np.vdot(weight, np.tensordot([-1, 8, -8, 1], values, 1)).real / 12e-5
    assert np.vdot(gradient, change).real == pytest.approx(slope, rel=1e-7)


@pytest.mark.parametrize(
    "source",
    [lambda z: largest(namespace(z).real(z)), lambda z: z[..., ::2], lambda z: namespace(z).tan(z), np.asarray],
)
def test_what_has_no_derivative_is_refused(source):
    with pytest.raises(refqcd.TraceError):
        pull_back(source, FIELD, 1.0)
