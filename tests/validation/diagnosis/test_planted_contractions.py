"""Faults that are planted in plain contractions and sources are caught and named."""

import functools

import numpy as np
import pytest

from refqcd.algebra import GAMMA5
from refqcd.conventions import get_convention
from refqcd.conventions.formulas import BASES
from refqcd.measurements import gamma_structure, nucleon_correlator
from refqcd.validation import check_kernel

EXTENTS = (4, 2, 6, 4)
SPIN_FASTEST = np.arange(12).reshape(4, 3).T.ravel()
T, Z, Y, X = np.indices(EXTENTS[::-1])


def wave(n):
    return np.exp(2j * np.pi * (n[0] * X / 4 + n[1] * Y / 2 + n[2] * Z / 6))


def mesons(
    quark,
    antiquark,
    pairs,
    momenta,
    sign=-1,
    gammas=lambda pair: pair,
    then=lambda out: out,
    basis=None,
    read=np.asarray,
):
    s, other = (read(own).reshape(4, 3, *own.shape[1:]) for own in (quark, antiquark))
    spins = np.einsum("ictzyxad,jctzyxbd->tzyxiajb", other.conj(), s, optimize=True)
    summed = np.einsum("ntzyx,tzyxiajb->ntiajb", [wave(sign * np.array(n)) for n in momenta], spins, optimize=True)
    matrices = [(GAMMA5 @ a, b @ GAMMA5) for a, b in (map(gamma_structure, gammas(pair)) for pair in pairs)]
    matrices = np.array(matrices) if basis is None else basis.T @ matrices @ basis
    return then(np.einsum("ntiajb,kab,kji->knt", summed, matrices[:, 0], matrices[:, 1]))


def staggered(quark, antiquark, gammas, momenta, sink, site, forgets_at_wall=False):
    def signs(name):
        gamma = gamma_structure(name)
        commuting = [np.array_equal(g @ gamma, gamma @ g) for g in map(gamma_structure, ("gx", "gy", "gz", "gt"))]
        return (-1.0) ** sum(on * (x - x0) for on, x, x0 in zip(commuting, (X, Y, Z, T), site, strict=True))

    left = antiquark if sink == "point" else antiquark.sum(axis=(2, 3, 4), keepdims=True)
    density = (left.conj() * quark).sum(axis=(0, 5, 6))
    gammas = ["g5"] * len(gammas) if forgets_at_wall and sink == "wall" else gammas
    return np.array([[(signs(g) * wave(n).conj() * density).sum(axis=(1, 2, 3)) for n in momenta] for g in gammas])


def sequential(quark, time, gamma, momentum, sign=1, inserted=str):
    weights = (time == T) * wave(sign * np.array(momentum))
    return weights[..., None, None] * (gamma_structure(inserted(gamma)) @ quark)


def source(extents, shape, site, momentum, sign=1, order=slice(None)):
    lit = {"point": (site[0] == X) & (site[1] == Y) & (site[2] == Z), "wall": True}.get(shape)
    weights = wave(sign * np.array(momentum)) * np.exp(sign * 2j * np.pi * momentum[3] * T / 4)
    weights = weights if lit is None else weights * (lit & (site[3] == T))
    return weights[..., None, None] * np.eye(12)[order].reshape(12, 1, 1, 1, 1, 4, 3)


def noise(extents, noise, time, drawn=(*EXTENTS[::-1], 4, 3), chances=None, then=lambda out: out):
    values = {"z2": [1, -1], "z4": [1, 1j, -1, -1j]}.get(noise, np.exp(0.25j * np.pi * np.array([1, 3, 5, 7])))
    out = np.random.default_rng(5).choice(np.array(values, complex), drawn, p=chances)
    out = np.tile(out, np.floor_divide((*EXTENTS[::-1], 4, 3), drawn))
    return then(out if time is None else out * (time == T)[..., None, None])


KERNELS = {
    mesons: "meson_contraction",
    staggered: "staggered_mesons",
    sequential: "sequential_source",
    source: "quark_source",
    noise: "noise_source",
}


def checked(function, fault, **options):
    params = {"extents": EXTENTS} if function in (source, noise) else {}
    planted = functools.partial(function, **fault)
    return check_kernel(planted, KERNELS[function], extents=EXTENTS, precisions="double", params=params, **options)


@pytest.mark.parametrize("function", KERNELS)
def test_the_plain_codes_pass(function):
    report = checked(function, {})
    assert report, str(report)


def test_mesons_in_another_basis_pass_under_its_convention():

    convention = get_convention("refqcd", basis="ukqcd")
    assert checked(mesons, {"basis": BASES["ukqcd"]}, convention=convention, variants="meson_contraction")
    assert not checked(mesons, {}, convention=convention, variants="meson_contraction")


@pytest.mark.parametrize(
    ("function", "fault", "cause", "words"),
    [
        (mesons, {"sign": 1}, "parameter", "momentum phase has the opposite sign."),
        (mesons, {"sign": (-1, -1, 1)}, "parameter", "opposite sign along z"),
        (mesons, {"gammas": lambda pair: pair[::-1]}, "term", "the sink's and the source's gamma exchanged"),
        (
            mesons,
            {"gammas": lambda pair: ("gx", "gz") if tuple(pair) == ("gx", "gy") else pair},
            "term",
            "for (gx, gy) the result is that for (gx, gz).",
        ),
        (
            mesons,
            {"gammas": lambda pair: (pair[0], gamma_structure(pair[1]).conj().T)},
            "term",
            "for (1, gzg5) and (gz, gygz) the result has the opposite sign.",
        ),
        (mesons, {"then": lambda out: out / 48}, "scale", "1/(the spatial volume)"),
        (mesons, {"then": lambda out: np.roll(out, -1, -1)}, "site-order", "counted from 1"),
        (mesons, {"basis": BASES["ukqcd"]}, "gamma-basis", "in the ukqcd basis"),
        (mesons, {"read": lambda own: own[SPIN_FASTEST.argsort()]}, "site-order", "the spin running faster"),
        (source, {"order": SPIN_FASTEST}, "site-order", "the spin running faster"),
        (sequential, {"sign": -1}, "parameter", "momentum phase has the opposite sign."),
        (sequential, {"inserted": lambda _: "gyg5"}, "parameter", "gamma structure is gyg5, not gxg5"),
        (source, {"sign": -1}, "parameter", "momentum phase has the opposite sign."),
        (noise, {"drawn": (4, 3, 2, 4, 4, 3)}, "condition", "displaced by 3 in z."),
        (noise, {"drawn": (4, 6, 2, 4, 4, 1)}, "condition", "displaced by 1 in colour."),
        (noise, {"chances": (0.55, 0.15, 0.15, 0.15)}, "condition", "and not 25%"),
        (noise, {"then": lambda out: out * 2**0.5}, "condition", "none of the noise's values"),
        (noise, {"then": lambda out: np.roll(out, 1, 0)}, "parameter", "time = 3"),
    ],
)
def test_a_planted_fault_is_named(function, fault, cause, words):
    (failure,) = checked(function, fault, variants=KERNELS[function]).failures
    assert [own.id for own in failure.causes if own.id != "convention"] == [cause]
    assert words in failure.causes[0].text


def test_staggered_phases_that_only_the_wall_sink_lacks_are_named():
    report = checked(staggered, {"forgets_at_wall": True}, variants={"sink": ["point", "wall"]})
    assert all("sink=wall" in failure.case for failure in report.failures)
    assert "the result is that for g5" in report.failures[0].causes[0].text


def test_noise_has_the_same_values_in_every_basis():
    assert checked(noise, {}, convention=get_convention("refqcd", basis="ukqcd"))


@pytest.mark.parametrize(
    ("target", "value", "words"),
    [
        (
            np.s_[..., 3, 2],
            lambda out: out[..., 0, 1],
            "spin 0, colour 1 has the correlation 1.00 with spin 3, colour 2",
        ),
        (np.s_[..., 2:, :], lambda out: out[..., :2, :].conj(), "repeats itself"),
        (np.s_[:, 5], lambda out: out[:, 0], "the plane z = 0 has the correlation 1.00 with the plane z = 5"),
        (np.s_[..., 3, 2], lambda out: abs(out[..., 3, 2]), "100% of spin 3, colour 2"),
    ],
)
def test_a_fault_in_a_small_part_of_the_noise_is_named(target, value, words):
    def spoilt(out):
        out[target] = value(out)
        return out

    time = 2 if "%" in words else None  # On all slices, the whole noise would show the bias too.
    (failure,) = checked(noise, {"then": spoilt}, variants={"noise": "z4", "time": time}).failures
    assert words in failure.causes[0].text


def test_exchanged_parities_of_the_nucleon_are_not_blamed_on_the_basis():
    def exchanged(up, down):
        positive, negative, matrix = nucleon_correlator(up, down)
        return negative, positive, matrix

    (failure,) = check_kernel(exchanged, "nucleon_contraction", extents=EXTENTS, precisions="double").failures
    assert "holds the right values of" in failure.causes[0].text


def test_a_missing_conjugation_is_named():
    (failure,) = check_kernel(lambda p, q: p @ q.mT, "open_contraction", extents=EXTENTS, precisions="double").failures
    assert "the input psi is conjugated" in failure.causes[0].text.lower()
