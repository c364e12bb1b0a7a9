"""Samples lie where faults live, and the diagnosis names those faults from the samples alone."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from refqcd.validation import evaluate, export
from refqcd.validation.folders.cases import read_cases
from refqcd.validation.sampling import placement
from refqcd.validation.sampling.windowed_kernel import WindowedKernel
from refqcd_backends import get_backend
from sampled_codes import listed_sites, verdict, whole_inputs, whole_kernel, whole_outputs, write_samples

LARGE = (96, 96, 96, 192)


@pytest.fixture(autouse=True)
def _few_clusters(monkeypatch):
    monkeypatch.setattr(placement, "_MOST_CLUSTERS", 40)


def lexicographic(sites, extents):
    return np.ravel_multi_index(sites[:, 3::-1].T, extents[::-1])


def test_samples_lie_at_corners_faces_and_on_every_rank(tmp_path):
    export("staggered_hop", tmp_path, extents=LARGE, sampled=True, override={"ranks": (2, 3, 4, 4)})
    rows = listed_sites(tmp_path, "staggered_hop")
    sites = set(map(tuple, rows[:, :4].tolist()))
    assert sites >= set(itertools.product(*((0, extent - 1) for extent in LARGE))) | {(94, 95, 95, 191)}
    assert sites >= set(itertools.product(*((n - 1, n) for n in (48, 32, 24, 48))))
    assert set(rows[:, 4]) == set(range(96))
    assert np.array_equal(rows[:, 4], lexicographic(rows[:, :4] // (48, 32, 24, 48), (2, 3, 4, 4)))


@pytest.mark.parametrize("power", [31, 32])
def test_samples_lie_on_both_sides_of_32_bits(tmp_path, power):
    """The offsets are worked out by hand here, for even-odd storage with the direction outermost."""
    extents, half = (192, 192, 192, 192), 192**4 // 2
    export("wilson_hop", tmp_path, convention="quda", override={"type": "float32"}, extents=extents, sampled=True)
    rows = listed_sites(tmp_path, "wilson_hop")
    numbers = set((rows[:, :4].sum(axis=1) % 2 * half + lexicographic(rows, extents) // 2).tolist())
    for per_site in (24 * 4, 24, 12, 18 * 4, 18, 9, 1):
        number = 2**power // per_site % (2 * half)
        assert numbers >= {number - 1, number}, per_site


def test_samples_lie_on_both_sides_within_a_rank(tmp_path):
    export("wilson_hop", tmp_path, override={"ranks": (2, 1, 1, 1)}, extents=LARGE, sampled=True)
    rows, number = listed_sites(tmp_path, "wilson_hop"), 2**31 // (24 * 8)
    for rank in (0, 1):
        own = rows[rows[:, 4] == rank, :4] % (48, 96, 96, 192)
        assert set(lexicographic(own, (48, 96, 96, 192)).tolist()) >= {number - 1, number}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Ls is 2, and s is outermost. Returns the folder, the right samples and their offsets in reals."""
    folder, name = tmp_path_factory.mktemp("large"), "domain_wall_hop"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(placement, "_MOST_CLUSTERS", 24)
        export(name, folder, extents=LARGE, ls=2, sampled=True, override={"type": "float32"})
    evaluate(folder, folder)
    numbers = lexicographic(listed_sites(folder, name), LARGE)
    offsets = (numbers[:, None, None] + np.arange(2)[:, None] * np.prod(LARGE)) * 24 + np.arange(24)
    return folder, np.fromfile(folder / f"{name}.out.bin").reshape(offsets.shape), offsets


def judged(folder, samples):
    samples.tofile(folder / "domain_wall_hop.out.bin")
    return verdict(folder)


def test_an_overflow_in_the_output(large):
    folder, right, offsets = large
    result = judged(folder, np.where(offsets * 4 >= 2**31, 0, right))
    assert [cause.id for cause in result.causes] == ["overflow"]
    assert result.where["overflow"] == [{"array": "out", "unit": "bytes", "offset": 2**31, "scope": ""}]
    assert "2,147,483,648" in result.causes[0].text


def test_an_overflow_in_an_input(large, monkeypatch):
    """The kernel reads psi at its offset in reals modulo 2^32."""
    folder, right, _ = large
    files, generate = read_cases(folder)[0].sample_files(), WindowedKernel.inputs

    def wrapped(kernel, window):
        links, psi = generate(kernel, window)
        numbers = np.ravel_multi_index(window.grid[::-1], LARGE[::-1])
        beyond = (numbers + np.prod(LARGE)) * 24 >= 2**32
        psi[1][beyond] = np.roll(psi[0][beyond], 8)
        return links, psi

    with monkeypatch.context() as patch:
        patch.setattr(WindowedKernel, "inputs", wrapped)
        wrong = files.kernel.at(files.sites, get_backend("numpy"))["out"]
    result = judged(folder, np.ascontiguousarray(wrong).view(float).reshape(right.shape))
    assert result.causes[0].id == "overflow"
    assert result.where["overflow"][0] | {"unit": "", "offset": 0} == {
        "array": "psi",
        "unit": "",
        "offset": 0,
        "scope": "",
    }
    assert {"array": "psi", "unit": "reals", "offset": 2**32, "scope": ""} in result.where["overflow"]


def test_a_launch_grid_that_is_cut_off(large):
    folder, right, offsets = large
    result = judged(folder, np.where(offsets[:, :1] // 24 >= 65535 * 1024, 0, right))
    assert [cause.id for cause in result.causes] == ["unwritten"]
    assert result.where["cut"]["last_right"] < 65535 * 1024 <= result.where["cut"]["first_wrong"]


def test_a_lone_wrong_sample_gets_no_cause(large):
    folder, right, offsets = large
    for offset in (offsets.max(), offsets[offsets >= 2**31].min(), 0):
        assert [cause.id for cause in judged(folder, right + (offsets == offset)).causes] == ["unexplained"]


SMALL = (8, 8, 10, 12)


def without_backward_t_hop(folder):
    case, (links, psi) = whole_inputs(folder)
    kernel, backend = whole_kernel(case, [links, psi]), get_backend("numpy")
    out = np.empty_like(psi)
    for t in range(2):  # The links of every second slice are those that its sites' backward hops read.
        cut = links.copy()
        cut[3, 1 - t :: 2] = 0
        out[t::2] = kernel.compute([cut, psi], backend)["out"][t::2]
    return {"out": out}


def in_convention(folder, **parts):
    case, inputs = whole_inputs(folder)
    other = replace(case, formulas=case.formulas.overridden(parts))
    return whole_kernel(other, inputs).compute(inputs, get_backend("numpy"))


def doubled(folder):
    return {"out": 2 * whole_outputs(folder)["out"]}


def with_noise(folder):
    out = whole_outputs(folder)["out"]
    return {"out": out + 3e-7 * np.exp(2j * np.pi * np.random.default_rng(0).random(out.shape))}


@pytest.mark.parametrize(
    ("name", "convention", "fault", "cause", "words"),
    [
        ("wilson", "refqcd", lambda folder: whole_outputs(folder, dagger=True), "dagger", ""),
        ("wilson", "refqcd", lambda folder: whole_outputs(folder, mass=0.37), "parameter", "0.37"),
        ("wilson", "tmlqcd", lambda folder: whole_outputs(folder, kappa=0.137), "parameter", "0.137"),
        ("wilson_hop", "refqcd", lambda folder: whole_outputs(folder, boundary=[1, 1, 1, 1]), "boundary", ""),
        ("wilson_hop", "refqcd", lambda folder: in_convention(folder, basis="ukqcd"), "gamma-basis", "ukqcd"),
        ("staggered", "refqcd", lambda folder: in_convention(folder, boundary="spread"), "convention", "--override"),
        ("wilson_hop", "refqcd", without_backward_t_hop, "term", "missing"),
        ("staggered_hop", "refqcd", with_noise, "precision", "single"),
        ("staggered_solve", "refqcd", lambda folder: whole_outputs(folder, mass=1.37), "parameter", "1.37"),
        ("staggered_solve", "refqcd", doubled, "scale", "solution to the source, the output is multiplied by 0.5"),
    ],
)
def test_a_slip_in_the_formula(tmp_path, name, convention, fault, cause, words):
    export(name, tmp_path, convention=convention, extents=SMALL, sampled=True, stages=False)
    write_samples(tmp_path, name, fault(tmp_path))
    first = verdict(tmp_path).causes[0]
    assert (first.id, words in first.text) == (cause, True), first


def test_a_term_that_is_wrong_on_one_face(tmp_path):
    """The window's last slice has another number than the lattice's."""
    export("wilson_hop", tmp_path, extents=SMALL, sampled=True)
    out = whole_outputs(tmp_path)["out"]
    out[-1] = without_backward_t_hop(tmp_path)["out"][-1]
    write_samples(tmp_path, "wilson_hop", {"out": out})
    result = verdict(tmp_path)
    assert result.where["faces"] == ["t = 11"]
    assert "backward t hop is missing on the slice t = 11" in result.causes[0].text


def test_a_halo_that_is_not_exchanged(tmp_path):
    export("staggered_hop", tmp_path, extents=SMALL, sampled=True, override={"ranks": (1, 1, 1, 2)})
    out = whole_outputs(tmp_path)["out"]
    out[5::6] += np.random.default_rng(0).normal(size=out[5::6].shape)
    write_samples(tmp_path, "staggered_hop", {"out": out}, by_rank=True)
    result = verdict(tmp_path)
    assert ([cause.id for cause in result.causes], result.where["faces"]) == (["halo"], ["t = 5 of each rank"])
