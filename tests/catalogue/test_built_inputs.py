"""Kernels on prepared fields are checked on a user's configuration."""

import numpy as np
import pytest

from other_code import antiperiodic, dslash
from refqcd import FieldError, ParameterError
from refqcd.catalogue import CATALOGUE
from refqcd.conventions import get_convention
from refqcd.gauge import random_links
from refqcd.lattice.kinds import CLOVER_TERM, PHASED_LINKS, PREPARED_LINKS
from refqcd.validation import check_kernel, evaluate, export

LINKS = random_links((4, 4, 4, 4), seed=3, roughness=0.3)
OPTIONS = {"gauge": LINKS, "variants": "prepared_wilson_hop", "precisions": "double"}


def test_every_prepared_input_says_how_it_is_built():
    for entry in CATALOGUE.values():
        prepared = {name for name, kind in entry.inputs.items() if kind in (PREPARED_LINKS, PHASED_LINKS, CLOVER_TERM)}
        assert entry.is_users or set(entry.built_by) == prepared, entry.name
        for kernels, output in entry.built_by.values():
            assert CATALOGUE[kernels[0]].takes_links
            assert output in CATALOGUE[kernels[-1]].outputs


def test_a_function_gets_the_configuration_with_its_boundary_sign():
    signed = antiperiodic(LINKS)
    assert check_kernel(lambda _, psi: dslash(signed, psi), "prepared_wilson_hop", **OPTIONS)
    assert not check_kernel(lambda _, psi: dslash(LINKS, psi), "prepared_wilson_hop", **OPTIONS)


@pytest.mark.parametrize(("reals", "sign"), [(12, 1), (12, -1), (18, -1)])
def test_built_links_hold_the_factors_of_the_layout(tmp_path, reals, sign):
    parts, stored = {"link_reals": reals, "link_time_sign": sign, "link_anisotropy": 2.0}, LINKS.copy()
    stored[:3] /= 2
    stored[3, -1] *= sign
    convention = get_convention(**parts)
    assert check_kernel(lambda _, psi: dslash(stored, psi), "prepared_wilson_hop", convention=convention, **OPTIONS)
    export("prepared_wilson_hop", tmp_path, override=parts | {"files": "npy"}, gauge=LINKS)
    np.testing.assert_allclose(np.load(tmp_path / "inputs/phased.npy"), stored[..., : reals // 6, :], atol=1e-14)


@pytest.mark.parametrize(
    ("convention", "prepared", "plain", "params"),
    [
        ("openqcd", "prepared_clover", "clover", {}),
        ("hirep", "prepared_clover_hop", "clover_hop", {}),
        ("quda", "prepared_clover_hop", "clover_hop", {}),
        ("grid", "prepared_staggered", "staggered", {}),
        ("milc", "improved_staggered_hop", "hisq_hop", {"naik_epsilon": -0.2}),
    ],
)
def test_an_export_on_built_fields_gives_the_kernel_on_links(tmp_path, convention, prepared, plain, params):
    psi = CATALOGUE[plain].seeded_inputs({}, CATALOGUE[plain].lattice._replace(extents=(4, 4, 4, 4)), 0)[1]
    options = {"convention": convention, "override": {"files": "npy"}, "inputs": {"psi": psi}, "stages": False}
    export([prepared, plain], tmp_path, gauge=LINKS, params=params, **options)
    evaluate(tmp_path, out=tmp_path / "results")
    got, wanted = (np.load(tmp_path / "results" / f"{name}.npz")["out"] for name in (prepared, plain))
    np.testing.assert_allclose(got, wanted, atol=1e-12)


def test_an_open_boundary_is_refused_where_the_built_fields_cannot_have_it(tmp_path):
    links = LINKS.copy()
    links[3, -1] = 0
    options = OPTIONS | {"gauge": links}
    assert check_kernel(lambda _, psi: dslash(links, psi), "prepared_wilson_hop", **options)
    with pytest.raises(FieldError, match="only the formulas for periodic links"):
        export("improved_staggered_hop", tmp_path, gauge=links)
    with pytest.raises(FieldError, match="link_reals=12 holds SU"):
        export("prepared_wilson_hop", tmp_path, gauge=links, override={"link_reals": 12})


def test_own_fields_go_beside_built_ones_but_cannot_replace_all(tmp_path):
    options = {"gauge": LINKS, "inputs": {"phased": 2 * LINKS}, "override": {"files": "npy"}}
    export("prepared_clover_hop", tmp_path, **options)
    np.testing.assert_array_equal(np.load(tmp_path / "inputs/phased.npy"), 2 * LINKS)
    with pytest.raises(ParameterError, match="the input phased is given too"):
        export("prepared_wilson_hop", tmp_path / "other", **options)
