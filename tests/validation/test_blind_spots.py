"""Inputs and parameters that would hide faults draw a warning, and refqcd's own do not."""

import numpy as np
import pytest

from refqcd.algebra import GAMMA
from refqcd.catalogue.inputs import Lattice
from refqcd.gauge import random_gauge_transformation, random_links, transform_links, unit_links
from refqcd.lattice import random_spinor
from refqcd.measurements import point_source
from refqcd.validation import check_folder, evaluate, export

EXTENTS = Lattice().extents
PSI = random_spinor(EXTENTS, seed=3)
TEMPORAL_GAUGE = np.concatenate([random_links(EXTENTS, seed=1)[:3], unit_links(EXTENTS)[3:]])
PURE_GAUGE = transform_links(random_gauge_transformation(EXTENTS, seed=0), unit_links(EXTENTS))


def warnings_of(folder, kernel, **options):
    export(kernel, folder, stages=False, **options)
    evaluate(folder, folder)
    report = check_folder(folder)
    assert report
    return list(report.warnings)


@pytest.mark.parametrize("kernel", ["wilson_hop", "mobius", "shamir", "fifth_dimension", "stout", "blas.cDotProduct"])
def test_the_default_inputs_draw_no_warning(tmp_path, kernel):
    assert warnings_of(tmp_path, kernel) == []


@pytest.mark.parametrize(
    ("kernel", "options", "words"),
    [
        ("wilson_hop", {"gauge": unit_links(EXTENTS)}, "unit matrix"),
        ("wilson_hop", {"gauge": PURE_GAUGE}, "pure gauge"),
        ("wilson_hop", {"gauge": np.repeat(random_links((6, 4, 10, 1), seed=1), 8, axis=1)}, "the same along t"),
        ("wilson_hop", {"inputs": {"x": 0 * PSI}, "params": {"xpay": True}}, "the input x is zero"),
        ("wilson_hop", {"inputs": {"x": PSI, "psi": PSI.copy()}, "params": {"xpay": True}}, "psi and x are identical"),
        ("wilson_hop", {"inputs": {"psi": point_source(EXTENTS, (0, 0, 0, 0))[0]}}, "the input psi is sparse"),
        ("wilson_hop", {"inputs": {"psi": PSI * np.array([1, 1, 0, 0])[:, None]}}, "the input psi is sparse"),
        ("wilson_hop", {"inputs": {"psi": np.ones_like(PSI) * PSI[0, 0, 0, 0]}}, "does not vary with x, y, z, t"),
        ("wilson_hop", {"inputs": {"psi": PSI.real + 0j}}, "real or imaginary"),
        ("wilson_hop", {"gauge": TEMPORAL_GAUGE}, "the links along t are at or near the unit matrix"),
        ("wilson_hop", {"inputs": {"psi": PSI + GAMMA[3] @ PSI}}, "subspace of spin"),
        ("wilson_hop", {"inputs": {"psi": 1e-13 * PSI}, "params": {"xpay": True}}, "hardly differs from the input x"),
        ("stout", {"params": {"steps": 0}}, "hardly differs from the input links"),
        ("wilson_hop", {"params": {"a": 0}}, "the parameter a is zero"),
        ("wilson_hop", {"extents": (6, 2, 4, 8)}, "extent y = 2"),
        ("wilson_hop", {"extents": (4, 6, 4, 8)}, "equal extents (x = z)"),
        ("mobius", {"params": {"m5": 1.8, "b": 1.5, "c": 0.5}}, "near the identity"),
        ("shamir", {"params": {"mass": 0}}, "mass is zero"),
        ("shamir", {"ls": 2}, "Ls of 1 or 2"),
    ],
)
def test_weak_inputs_and_parameters_draw_one_warning_each(tmp_path, kernel, options, words):
    (warning,) = warnings_of(tmp_path, kernel, **options)
    assert words in warning
