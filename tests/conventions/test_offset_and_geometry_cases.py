"""QUDA's offset copies and HILA's geometry, as manifests name them."""

import json

import numpy as np
import pytest

from refqcd import RefqcdError
from refqcd.lattice import ranks
from refqcd.validation import evaluate, validate
from refqcd.validation.folders.gold import packaged_gold


def compute(folder, convention, kernel, params, inputs=()):
    for number, field in enumerate(inputs):
        np.save(folder / f"in{number}.npy", field)
    case = {"kernel": kernel, "params": params, "inputs": [f"in{number}" for number in range(len(inputs))]}
    (folder / "manifest.json").write_text(json.dumps({"format": 1, "convention": convention, "cases": {"a": case}}))
    (path,) = evaluate(folder, folder / "out")
    with np.load(path) as outputs:
        return dict(outputs)


def test_qudas_odd_parity_defect_is_not_reproduced(tmp_path):
    defects = packaged_gold() / "quda_defects"
    (path,) = evaluate(defects, tmp_path, only=["quirk_offset_odd_parity"])
    with np.load(path) as ours, np.load(defects / path.name) as qudas:
        ours, qudas = ours["out"], qudas["out"]
    odd = (np.indices((2, 2, 2, 4)).sum(axis=0) % 2)[..., None, None]
    assert np.array_equal(ours, odd * np.load(packaged_gold() / "inputs" / "vec_x.npy")[0:2, 2:4, 1:3, 1:5])
    assert not np.allclose(ours, qudas)


def test_an_odd_sum_of_offsets_names_the_destinations_parity(tmp_path):
    big, source = np.random.default_rng(0).normal(size=(2, 2, 2, 4, 6, 1, 3)) + 0j
    params = {"direction": "insert", "small_dims": [2, 2, 2, 2], "offset": [3, 2, 0, 0], "parity": 1}
    want = big.copy()
    want[:, :, 2:4, 3:5] = source[:, :, :2, :2]
    want[np.indices(big.shape[:4]).sum(axis=0) % 2 == 0] = 0
    assert np.array_equal(compute(tmp_path, "quda", "copy_offset", params, [big, source])["out"], want)


def test_evaluate_writes_all_of_hilas_tables_on_dask(tmp_path):
    (path,) = evaluate(packaged_gold() / "hila", tmp_path, backend="dask", only=["geometry_5x3x7_n2_evenfirst"])
    with np.load(path) as ours, np.load(packaged_gold() / "hila" / path.name) as hilas:
        assert sorted(ours) == sorted(hilas)
        for name in hilas:
            np.testing.assert_array_equal(ours[name], hilas[name], strict=True)


def test_a_faulty_gather_fails_the_gold_of_its_own_backend(monkeypatch):
    def statuses():
        report = validate(backends=["strict"], only=["geometry_6x4x8_n2_evenfirst"])
        return {(result.kernel, result.backend, result.status) for result in report.results}

    assert statuses() == {("geometry", "numpy", "pass"), ("gather", "strict", "pass")}
    take = ranks._take
    monkeypatch.setattr(ranks, "_take", lambda x, at: take(x, at if isinstance(x, np.ndarray) else at[::-1]))
    assert statuses() == {("geometry", "numpy", "pass"), ("gather", "strict", "fail")}


@pytest.mark.parametrize(
    ("params", "negative", "allocation"),
    [
        ({}, [1, 2], 512),
        ({"antiperiodic_direction": 0}, [0, 3], 512),
        ({"antiperiodic_direction": None}, [], 512),
        ({"special_boundary_conditions": False}, [], 256),
        ({"special_boundary_conditions": False, "antiperiodic_direction": "X"}, [0, 3], 256),
    ],
)
def test_boundary_parameters(tmp_path, params, negative, allocation):
    outputs = compute(tmp_path, "hila", "geometry", {"size": [16, 16], **params})
    assert np.flatnonzero((outputs["r0_shifted"] < 0).any(axis=1)).tolist() == negative
    assert outputs["r0_field_alloc_size"] == allocation
    assert (outputs["r0_special_offset"] == -1).all() == (allocation == 256)


def test_node_layout_block(tmp_path):
    for block, origin in (4, [0, 4]), (1, [8, 0]):
        outputs = compute(tmp_path, "hila", "geometry", {"size": [16, 8], "ranks": 8, "node_layout_block": block})
        assert outputs["r2_node_min"].tolist() == origin


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"size": [2, 4, 2], "ranks": 3}, "cannot be divided"),
        ({"size": [1024] * 4, "ranks": 64}, "the limit is"),
        ({"size": [4, 4], "antiperiodic_direction": 3}, "antiperiodic axis"),
    ],
)
def test_impossible_geometries_are_refused_before_anything_is_written(tmp_path, params, cause):
    with pytest.raises(RefqcdError, match=cause):
        compute(tmp_path, "hila", "geometry", params)
    assert not (tmp_path / "out").exists()
