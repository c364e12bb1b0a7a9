"""Seeded links and gauge transformations."""

import numpy as np
import pytest

import refqcd
from gauge_paths import EXTENTS, assert_close, dagger, path
from refqcd import gauge
from refqcd.lattice import random_spinor

LINKS = gauge.random_links(EXTENTS, seed=4)
G = gauge.random_gauge_transformation(EXTENTS, seed=5)


@pytest.mark.parametrize(("roughness", "plaquette"), [(1.0, 0.04), (0.42, 0.62)])
def test_the_documented_plaquettes(roughness, plaquette):
    links = gauge.random_links((8, 8, 8, 8), seed=0, roughness=roughness)
    assert gauge.plaquette(links) == pytest.approx(plaquette, abs=0.005)


@pytest.mark.parametrize("matrices", [LINKS, G], ids=["links", "transformation"])
def test_matrices_are_special_unitary(matrices):
    assert np.abs(matrices @ dagger(matrices) - np.eye(3)).max() < 1e-14
    assert np.abs(np.linalg.det(matrices) - 1).max() < 1e-14


def test_a_seed_gives_one_field_on_every_backend(backend):
    assert_close(refqcd.to_numpy(gauge.random_links(EXTENTS, seed=4, backend=backend)), LINKS, 1e-14)


def test_a_seed_gives_one_field_when_all_axes_are_cut():
    backend = refqcd.get_backend("dask", chunks=(2, 1, 3, (1, -1)))
    links = gauge.random_links(EXTENTS, seed=4, backend=backend)
    assert links.npartitions == 16
    assert_close(links.compute(), LINKS, 1e-14)
    assert np.abs(gauge.random_links(EXTENTS, seed=5) - LINKS).max() > 1


def test_a_transported_spinor_is_covariant():
    def transported(links, psi):
        return np.einsum("...ab,...sb->...sa", path(links, 1, -4), np.roll(psi, (-1, 1), axis=(3, 0)))

    psi = random_spinor(EXTENTS, seed=6)
    after = transported(gauge.transform_links(G, LINKS), gauge.transform_spinor(G, psi))
    assert_close(after, np.einsum("...ab,...sb->...sa", G, transported(LINKS, psi)))


def test_a_transformation_of_the_wrong_shape_is_refused():
    with pytest.raises(refqcd.FieldError, match="gauge transformation comes first"):
        gauge.transform_links(LINKS, LINKS)
    with pytest.raises(refqcd.FieldError, match="gauge transformation comes first"):
        gauge.transform_spinor(random_spinor(EXTENTS, seed=6), G)
