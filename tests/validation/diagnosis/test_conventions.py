"""A kernel in another convention is told the override, and passes with it."""

import shlex

import numpy as np
import pytest

import other_code as code
from refqcd.conventions import from_convention, get_convention, to_convention
from refqcd.conventions.formulas import BASES
from refqcd.dirac import hisq_first_level, with_staggered_phases
from refqcd.gauge import plaquette
from refqcd.validation import check_folder, check_kernel, evaluate, export

EXTENTS = (4, 2, 2, 6)
EVEN_ODD = get_convention(even_odd="even-first")


def hop_in_ukqcd(links, psi):
    return BASES["ukqcd"].T @ code.dslash(links, BASES["ukqcd"] @ psi)


def hop_on_even_odd_arrays(links, psi):
    native = [from_convention(x.ravel(), EVEN_ODD, kind, EXTENTS) for x, kind in ((links, "links"), (psi, "spinor"))]
    return to_convention(code.dslash(*native), EVEN_ODD).ravel()


def hop_with_x_slowest(links, psi):
    def turned(field):
        return field.swapaxes(-3, -6).swapaxes(-4, -5)

    return turned(code.dslash(turned(links), turned(psi)))


def first_level_in_su3(links, *, phases, boundary):
    v, w = hisq_first_level(links)
    w = w * np.exp(-1j * np.angle(np.linalg.det(w)) / 3)[..., None, None]
    return tuple(with_staggered_phases(field, phases, boundary=boundary) for field in (v, w))


@pytest.mark.parametrize(
    ("function", "kernel", "first", "typed"),
    [
        (hop_in_ukqcd, "wilson_hop", "gamma-basis", 'basis="ukqcd"'),
        (lambda links, psi: -code.dslash(links, psi) / 2, "wilson_hop", "scale", 'hop_factor="-1/2"'),
        (lambda links, psi: code.dslash(links.mT, psi), "wilson_hop", "links-transposed", 'site col row"'),
        (lambda links, psi: code.dslash(links[[1, 2, 3, 0]], psi), "wilson_hop", "direction-order", '"txyz"'),
        (hop_on_even_odd_arrays, "wilson_hop", "site-order", 'even_odd="even-first"'),
        (hop_with_x_slowest, "wilson_hop", "site-order", 'site_order="xyzt"'),
        (first_level_in_su3, "hisq_level1", "parameter", 'hisq_projection="su3"'),
        (lambda links: 3 * plaquette(links), "plaquette", "scale", "plaquette_factor=3"),
    ],
)
def test_a_function_passes_with_the_override_that_it_is_told(function, kernel, first, typed):
    options = {"variants": kernel, "precisions": "double", "extents": EXTENTS}
    result = check_kernel(function, kernel, **options).results[-1]
    assert result.causes[0].id == first
    (text,) = (cause.text for cause in result.causes if cause.id == "convention")
    assert typed in text
    convention = eval(text.partition("convention=")[2], {"get_convention": get_convention})
    assert check_kernel(function, kernel, convention=convention, **options).results[-1]


@pytest.mark.parametrize(
    ("kernel", "actual", "first"),
    [
        ("wilson_hop", {"hop_sign": 1}, "dagger"),
        ("wilson_hop", {"spinor": "parity s spin site colour"}, "site-order"),
        ("wilson", {"boundary": "spread"}, "convention"),
        ("staggered", {"staggered": "2m-D"}, "convention"),
    ],
)
def test_a_folder_passes_with_the_override_that_it_is_told(run_refqcd, tmp_path, kernel, actual, first):
    for name, override in (("stated", {}), ("actual", actual)):
        export(kernel, tmp_path / name, extents=EXTENTS, override=override, stages=False)
    evaluate(tmp_path / "actual", tmp_path / "stated")
    (result,) = check_folder(tmp_path / "stated").results
    assert result.causes[0].id == first
    (text,) = (cause.text for cause in result.causes if cause.id == "convention")
    assert run_refqcd("check", tmp_path / "stated", *shlex.split(text.partition("passes with")[2])).returncode == 0
