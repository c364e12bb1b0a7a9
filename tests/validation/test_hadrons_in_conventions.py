"""Hadrons from a dense inverse, as a code with another basis, hop sign and boundary computes them."""

import functools
import itertools
import json

import numpy as np
import pytest

from refqcd.algebra import GAMMA, GAMMA5
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.roles import Role
from refqcd.conventions import get_convention
from refqcd.conventions.formulas import BASES
from refqcd.lattice import random_spinor
from refqcd.measurements import gamma_structure
from refqcd.validation import check_folder, check_kernel, evaluate, export

EXTENTS, SITE = (2, 2, 2, 4), (1, 0, 1, 2)
COORDINATES = np.indices(EXTENTS[::-1])[::-1]
BOUNDARY = (np.exp(0.7j), 1, 1, -1)
OTHERS = [
    {"basis": "ukqcd", "hop_sign": 1, "boundary": "spread"},
    {"basis": "chiral", "hop_sign": -1, "boundary": "first"},
]
EPSILON = {p: round(np.linalg.det(np.eye(3)[list(p)])) for p in itertools.permutations(range(3))}


def in_basis(name, code):
    return BASES[code["basis"]].T @ gamma_structure(name) @ BASES[code["basis"]]


def propagator(links, mass, code):
    """Return `[t, z, y, x, colour, source colour, spin, source spin]`."""
    units = np.eye(links[0].size // 9 * 12).reshape(-1, *EXTENTS[::-1], 4, 3)
    applied = (4 + mass) * units
    for mu, phase in enumerate(map(complex, BOUNDARY)):
        spread, first = np.full(COORDINATES[mu].shape, phase ** (1 / EXTENTS[mu])), phase ** (COORDINATES[mu] == 0)
        own = links[mu] * (spread if code["boundary"] == "spread" else first)[..., None, None]
        gamma = code["hop_sign"] * in_basis(GAMMA[mu], code)
        applied = applied - (np.eye(4) + gamma) @ np.roll(units, -1, -3 - mu) @ own.mT / 2
        applied = applied - (np.eye(4) - gamma) @ np.roll(units @ own.conj(), 1, -3 - mu) / 2
    inverse = np.linalg.inv(applied.reshape(len(units), -1).T).reshape(units.shape[1:] * 2)
    return np.einsum("...iajb->...abij", inverse[..., *SITE[::-1], :, :])


def projected(density, momenta):
    waves = np.exp(-2j * np.pi * np.tensordot(np.divide(momenta, EXTENTS[:3]), COORDINATES[:3], 1))
    return np.einsum("ntzyx,tzyx...->nt...", waves, density)


def mesons(code, links, *, mass, pairs, momenta):
    s, gamma5 = propagator(links, mass, code), in_basis(GAMMA5, code)
    closed = (gamma5 @ s.conj().mT @ gamma5 @ in_basis(sink, code) @ s @ in_basis(at, code) for sink, at in pairs)
    return np.array([projected(np.einsum("tzyxabii->tzyx", own), momenta) for own in closed])


def nucleon(code, links, *, mass, momenta):
    s, gamma, density = propagator(links, mass, code), in_basis("gxgz", code), 0
    for (a, b, c), (d, e, f) in itertools.product(EPSILON, repeat=2):
        diquark = gamma.T @ s[..., a, d, :, :] @ gamma
        direct = s[..., c, f, :, :] * np.sum(diquark * s[..., b, e, :, :], axis=(-2, -1), keepdims=True)
        density += EPSILON[a, b, c] * EPSILON[d, e, f] * (direct - s[..., c, e, :, :] @ diquark.mT @ s[..., b, f, :, :])
    matrix = projected(density, momenta)
    parities = (np.einsum("ntij,ji->nt", matrix, np.eye(4) + sign * in_basis("gt", code)) / 2 for sign in (1, -1))
    return *parities, matrix


def checked(function, code, stated):
    kernel, params = f"wilson_{function.__name__}", {"site": SITE, "boundary": BOUNDARY}
    options = {"extents": EXTENTS, "precisions": "double", "variants": kernel, "params": params}
    params["down_mass" if function is nucleon else "antiquark_mass"] = 1.0
    own = functools.partial(function, code)
    return check_kernel(own, kernel, convention=get_convention("refqcd", **stated), **options)


@pytest.mark.parametrize(("function", "code"), [(mesons, OTHERS[0]), *((nucleon, code) for code in OTHERS)])
def test_a_code_passes_in_its_own_convention(function, code):
    report = checked(function, code, code)
    assert report, str(report)


@pytest.mark.parametrize(("function", "part"), [(mesons, {"hop_sign": -1}), (nucleon, {"boundary": "first"})])
def test_it_fails_in_another(function, part, verdicts_only):
    assert not checked(function, OTHERS[0] | part, OTHERS[0])


@pytest.mark.parametrize("kernel", ["nucleon_contraction", "noise_source"])
def test_a_folder_in_another_basis_passes_with_its_own_evaluation(kernel, tmp_path):
    export(kernel, tmp_path, convention=get_convention("refqcd", basis="ukqcd"), extents=EXTENTS)
    evaluate(tmp_path, tmp_path / "results")
    for path in (tmp_path / "results").glob("*.bin"):
        path.replace(tmp_path / path.name)
    assert check_folder(tmp_path)


def test_qudas_channels_take_the_first_four_slices_in_any_basis(tmp_path):
    antiquark, quark = (random_spinor(EXTENTS, seed=seed, ls=6) for seed in (1, 2))
    own = in_basis(GAMMA5 @ GAMMA[0], OTHERS[0])
    want = np.einsum("itzyxac,ab,jtzyxbc,ji->t", antiquark[:4].conj(), own, quark[:4], own)
    for name, field in {"p": antiquark, "q": quark}.items():
        np.save(tmp_path / name, field)
    cases = {"x": {"kernel": "contract_ft", "inputs": ["p", "q"], "params": {"type": "dr_ft_t"}}}
    manifest = {"format": 1, "convention": "quda", "formulas": {"basis": "ukqcd"}, "inputs": ".", "cases": cases}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    evaluate(tmp_path, tmp_path / "results")
    np.testing.assert_allclose(np.load(tmp_path / "results" / "x.npz")["out"][0, :, 0], want, rtol=1e-12)


def test_an_exported_case_tells_the_directions_of_a_momentum_apart(tmp_path):
    for entry in CATALOGUE.values():
        if entry.name_of(Role.MOMENTA):
            assert len(set(entry.exported_extents[:3]) - {1, 2}) == 3, entry.name
    export("bilinears", tmp_path)
    assert json.loads((tmp_path / "manifest.json").read_text())["layout"]["extents"] == [6, 4, 10, 8]
