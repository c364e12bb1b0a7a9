"""QUDA's device memory, against allocations that were copied from a GPU."""

import functools
import json
import shutil

import numpy as np
import pytest

from other_code import dslash, halve, unhalve
from refqcd import ParameterError
from refqcd.conventions import from_convention, get_convention, to_convention
from refqcd.dirac import CloverTerm
from refqcd.lattice import random_spinor
from refqcd.validation import check_folder, check_kernel, compare_arrays, evaluate, export
from refqcd.validation.folders.gold import packaged_gold

EXTENTS = (6, 4, 4, 4)
DEVICE = packaged_gold() / "quda_device"
DUMPS = json.loads((DEVICE / "layouts.json").read_text())["dumps"]
KINDS = {"spinor": "spinor", "staggered": "staggered", "gauge": "links", "clover": "clover"}
TYPES = {"double": "float64", "single": "float32", "half": "quda-half"}
HOST = get_convention("quda", link_time_sign=-1)
UKQCD = np.array([[0, 1, 0, 1], [-1, 0, -1, 0], [0, 1, 0, -1], [-1, 0, 1, 0]]) / np.sqrt(2)


def dump(name):
    """Return its convention, its numbers, and the native field that QUDA's host array holds."""
    stated = DUMPS[name]
    parts = {"link_reals": stated.get("reconstruct", 18), "clover_max": stated.get("max_element", 0)}
    device = get_convention("quda-device", type=TYPES[stated["precision"]], link_pad=48, link_time_sign=-1, **parts)
    numbers = np.fromfile(
        DEVICE / f"{name}.bin", {"double": "<f8", "single": "<f4", "half": "<i2"}[stated["precision"]]
    )
    kind, host = KINDS[stated["field"]], np.load(DEVICE / stated["host"])
    return device, kind, numbers, from_convention(host.ravel(), HOST, kind, EXTENTS, parity=stated.get("parity"))


def test_the_host_arrays_hold_the_gold_inputs():
    gauge = np.load(packaged_gold() / "inputs" / "gauge.npy")
    assert np.array_equal(dump("gauge_double_18")[3], gauge)
    term = CloverTerm.from_links(gauge, 1 / (2 * 0.12) - 4, 1.2).blocks(2 * 0.12)
    np.testing.assert_allclose(dump("clover_double")[3], term, atol=1e-14, rtol=0)


@pytest.mark.parametrize("name", DUMPS)
def test_a_dump_is_read(name):
    device, kind, numbers, field = dump(name)
    got = from_convention(numbers, device, kind, EXTENTS, parity=DUMPS[name].get("parity"))
    assert np.abs(got - field).max() <= DUMPS[name]["tolerance"] * np.abs(field).max()


@pytest.mark.parametrize("name", DUMPS)
def test_a_dump_is_written(name):
    """The bytes are equal, but where QUDA's change of basis, its atan2 or its division rounds the other way."""
    device, kind, numbers, field = dump(name)
    written = to_convention(field, device, kind=kind, parity=DUMPS[name].get("parity")).tobytes()
    assert len(written) == DUMPS[name]["bytes"]
    ours = np.frombuffer(written, numbers.dtype)
    if name in ("staggered_half", "gauge_double_18", "gauge_double_12", "gauge_half_12", "clover_double"):
        assert written == numbers.tobytes()
    elif numbers.dtype == np.int16:
        assert np.abs(ours.astype(int) - numbers).max() <= 1
        assert np.mean(ours != numbers) < 0.01
    else:
        assert np.abs(ours - numbers).max() <= 2 * np.finfo(numbers.dtype).eps * np.abs(numbers).max()


@pytest.mark.parametrize("name", [name for name in DUMPS if DUMPS[name]["field"] == "spinor"])
def test_a_spinor_in_qudas_own_basis_comes_back_as_it_was(name):
    """A norm is computed anew from the site's largest number, which may change its last bit."""
    device, kind, numbers, _ = dump(name)
    device, parity = get_convention(device, basis="degrand-rossi"), DUMPS[name]["parity"]
    back = to_convention(from_convention(numbers, device, kind, EXTENTS, parity=parity), device, parity=parity)
    assert np.array_equal(back.ravel()[: 24 * 192], numbers[: 24 * 192])
    np.testing.assert_array_max_ulp(back.ravel()[24 * 192 :].view("f4"), numbers[24 * 192 :].view("f4"), 1)


def test_qudas_own_hop_in_half_precision_passes_as_it_was_dumped(tmp_path):
    for source, target in (("gauge_half_12", "gauge"), ("spinor_half", "psi"), ("dslash_half", "hop.out")):
        shutil.copyfile(DEVICE / f"{source}.bin", tmp_path / f"{target}.bin")
    layout = {"like": "quda-device", "files": "raw", "type": "quda-half", "link_reals": 12, "link_pad": 48}
    layout |= {"link_time_sign": -1, "extents": EXTENTS, "fields": {"gauge": "links", "psi": "spinor"}}
    for version, t_boundary, status in ((1, -1, "pass"), (2, -1, "pass"), (2, 1, "fail")):
        params = {"action": "wilson", "t_boundary": t_boundary, "parity": 1}
        cases = {"hop": {"kernel": "dslash", "inputs": ["gauge", "psi"], "params": params}}
        manifest = {"format": version, "convention": "quda-device", "layout": layout, "cases": cases}
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        (result,) = check_folder(tmp_path).results
        assert (result.status, result.precision) == (status, "quda-half")


def test_each_parity_and_right_hand_side_ends_with_its_norms_and_its_alignment():
    several = np.stack([random_spinor((2, 2, 2, 2), seed=seed) for seed in (1, 2)])
    device = get_convention("quda-device", type="quda-half")
    stored = to_convention(several, device, right_hand_sides=2)
    assert stored.shape == (2, 2, 256)  # 8 sites take 416 bytes.
    assert np.array_equal(stored[1, 0], to_convention(several[1], device, parity=0))
    back = from_convention(stored, device, "spinor", (2, 2, 2, 2), right_hand_sides=2)
    np.testing.assert_allclose(back, several, atol=1e-4, rtol=0)


def half_precision_hop(norm_scale=1):
    """A hop on a 4×2×2×4 lattice, which reads and writes QUDA's half precision."""
    half, sites = (4, 2, 2, 2), 32

    def hop(links, psi, parity):
        reals = links.reshape(2, 4, 9, sites, 2).transpose(0, 1, 3, 2, 4) / np.float32(32767)
        matrices = (reals[..., 0] + 1j * reals[..., 1]).reshape(2, 4, *half, 3, 3)
        reals = psi[: 24 * sites].reshape(3, sites, 8).swapaxes(0, 1) * psi[24 * sites :].view("f4")[:, None, None]
        spinor = UKQCD.T @ np.ascontiguousarray(reals).view("c8").reshape(*half, 4, 3)
        result = dslash(unhalve(matrices[0], 0) + unhalve(matrices[1], 1), unhalve(spinor, 1 - parity))
        reals = np.ascontiguousarray(UKQCD @ halve(result, parity)).view(float).reshape(sites, 3, 8)
        norms = np.abs(reals).max(axis=(1, 2), keepdims=True) / 32767
        integers = np.round(reals / norms).swapaxes(0, 1).astype("i2")
        return np.concatenate([integers.ravel(), (norm_scale * norms).astype("f4").ravel().view("i2")])

    return hop


def test_a_function_in_half_precision_must_scale_its_norms_as_quda_does():
    options = {"convention": "quda-device", "precisions": "quda-half", "extents": (4, 2, 2, 4)}
    options["variants"] = {"parity": [0, 1], "dagger": False, "xpay": False}
    assert check_kernel(half_precision_hop(), "wilson_hop", **options)
    options["variants"] = "wilson_hop[parity=0]"
    assert not check_kernel(half_precision_hop(norm_scale=32767), "wilson_hop", **options)


def test_a_half_precision_buffer_that_is_partly_written_shows():
    def hop(links, psi, out, parity, written=slice(None)):
        out[written] = half_precision_hop()(links, psi, parity)[written]

    options = {"convention": "quda-device", "precisions": "quda-half", "extents": (4, 2, 2, 4)}
    options["variants"] = "wilson_hop[parity=0]"
    assert check_kernel(hop, "wilson_hop", **options)
    (result,) = check_kernel(functools.partial(hop, written=slice(-2)), "wilson_hop", **options).results
    assert [cause.id for cause in result.causes] == ["unwritten"]


def test_two_arrays_in_half_precision_are_compared_in_it():
    device, _, numbers, field = dump("spinor_half")
    options = {"convention": device, "kind": "spinor", "extents": EXTENTS, "parity": 0}
    assert compare_arrays(to_convention(field * (1 + 1e-6), device, parity=0), numbers, **options)
    assert not compare_arrays(to_convention(field * 1.001, device, parity=0), numbers, **options)


def test_a_functions_type_is_its_precision():
    with pytest.raises(ParameterError, match="give precisions='quda-half'"):
        check_kernel(half_precision_hop(), "wilson_hop", convention=get_convention("quda-device", type="quda-half"))


@pytest.mark.parametrize("kernel", ["apply_clover_term", "staggered_hop", "mobius"])
def test_exported_folders_on_two_ranks(tmp_path, kernel):
    parts = {"type": "quda-half", "clover_max": 1, "ranks": (1, 1, 1, 2), "link_reals": 8}
    export(kernel, tmp_path, convention="quda-device", override=parts, extents=(4, 2, 2, 4), stages=False)
    evaluate(tmp_path, tmp_path)
    assert "float32 norm" in (tmp_path / "README.md").read_text()
    (result,) = check_folder(tmp_path).results
    assert (result.status, result.precision) == ("pass", "quda-half")
