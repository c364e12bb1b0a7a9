"""A user's force against differences of the user's action."""

import json

import numpy as np
import pytest

from gauge_paths import algebra_part, dagger
from refqcd import FieldError, ParameterError, gauge
from refqcd.conventions import CONVENTIONS, from_convention, get_convention, to_convention
from refqcd.validation import check_force

EXTENTS = (4, 2, 2, 4)


def ahead(field, mu, steps=1):
    return np.roll(field, -steps, 3 - mu)


def action(u):
    loops = (u[m] @ ahead(u[n], m) * np.conj(u[n] @ ahead(u[m], n)) for m in range(4) for n in range(m))
    return 1.9 * sum((3 - loop.real.sum((-2, -1))).sum() for loop in loops)


def unprojected(u, without=None):
    def staples(m, n):
        above = u[n] @ ahead(u[m], n) @ dagger(ahead(u[n], m))
        return above + ((m, n) != without) * ahead(dagger(u[n]) @ u[m] @ ahead(u[n], m), n, -1)

    return -0.95 * np.stack([sum(staples(m, n) for n in range(4) if n != m) @ dagger(u[m]) for m in range(4)])


def force(u, without=None):
    return algebra_part(unprojected(u, without))


def scaled_on(index, factor):
    def wrong(u):
        result = force(u)
        result[index] *= factor
        return result

    return wrong


def result_of(action, force, **options):
    (result,) = check_force(action, force, **{"extents": EXTENTS, **options}).results
    return result


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1.2e-9), ("single", 2e-3)])
def test_a_right_force_passes_closely(precision, tolerance):
    result = result_of(action, force, precision=precision)
    assert result
    assert result.tolerance < tolerance
    assert not result.warnings


def test_half_precision_passes_a_right_force_and_fails_a_missing_staple():
    def halved(function):
        return lambda u: function(u.view(np.float32).astype(np.float16).astype(np.float32).view(np.complex64))

    assert result_of(halved(action), halved(force), precision="half")
    wrong = result_of(halved(action), halved(lambda u: force(u, (1, 0))), precision="half", seconds=0)
    assert (wrong.status, wrong.where["wrong_directions"]) == ("fail", [1])


@pytest.mark.parametrize("name", ["milc", "openqcd", "tmlqcd", "quda"])
def test_a_force_in_a_codes_layout_and_normalisation_passes(name):
    def native(array):
        return from_convention(array, name, kind="links", extents=EXTENTS)

    def stored_force(array):
        return to_convention(CONVENTIONS[name].formulas.force_factor * force(native(array)), name, kind="algebra")

    assert result_of(lambda array: action(native(array)), stored_force, convention=name)


@pytest.mark.parametrize(("factor", "precision"), [(-1, "double"), (-2, "single"), (0.5, "double")])
def test_a_usual_factor_is_a_convention_whose_override_passes(factor, precision):
    (cause,) = result_of(action, lambda u: factor * force(u), precision=precision).causes
    assert cause.id == "convention"
    assert f"force_factor={factor:g}" in cause.text
    assert result_of(action, lambda u: factor * force(u), convention=get_convention("refqcd", force_factor=factor))


@pytest.mark.parametrize(
    ("wrong", "ids", "words"),
    [
        (lambda u: force(u) / 3, ["scale"], "0.33333"),
        (lambda u: (1 + 1e-7) * force(u), ["scale"], "1.0000001"),
        (lambda u: 2j * force(u), ["scale", "convention"], "Hermitian"),
        (lambda u: force(u).conj(), ["conjugated"], "conjugated"),
        (lambda u: dagger(u) @ force(u) @ u, ["term"], "U†FU"),
        (unprojected, ["term"], "not projected"),
        (scaled_on((2, 1, 0, 0, 3), np.nan), ["non-finite"], "U_z(3, 0, 0, 1)"),
        (lambda u: 0 * u, ["unexplained"], "not the derivative"),
    ],
)
def test_other_causes(wrong, ids, words):
    causes = result_of(action, wrong, seconds=0).causes
    assert [cause.id for cause in causes] == ids
    assert words in causes[0].text


def test_other_generators_are_a_convention():
    convention = get_convention("refqcd", algebra="openqcd")
    tmlqcd = get_convention("refqcd", algebra="tmlqcd")
    (cause,) = result_of(
        action, lambda u: to_convention(force(u), tmlqcd, kind="algebra"), convention=convention
    ).causes
    assert (cause.id, "algebra=tmlqcd" in cause.text) == ("convention", True)


@pytest.mark.parametrize(("precision", "factor"), [("double", 1 + 1e-6), ("single", 1.2)])
def test_two_wrong_links_are_found(precision, factor, tmp_path):
    wrong = scaled_on(([0, 3], [1, 3], [0, 1], [1, 0], [2, 3]), factor)
    report = check_force(action, wrong, extents=EXTENTS, precision=precision)
    for write, name in ((report.write_json, "r.json"), (report.write_html, "r.html"), (report.write_junit, "r.xml")):
        write(tmp_path / name)
    where = json.loads((tmp_path / "r.json").read_text())["results"][0]["where"]
    assert where["wrong_links"] == [{"site": [2, 1, 0, 1], "direction": 0}, {"site": [3, 0, 1, 3], "direction": 3}]
    assert where["all_wrong_links_listed"]
    assert "U_x(2, 1, 0, 1) and U_t(3, 0, 1, 3)" in str(report)


def test_a_missing_staple_is_located_to_its_direction():
    result = result_of(action, lambda u: force(u, without=(2, 0)))
    assert result.where["wrong_directions"] == [2]
    assert not result.where["all_wrong_links_listed"]
    assert result.where["wrong_slices"]["t"] == [0, 1, 2, 3]


def test_a_wrong_face_and_wrong_generators_are_located():
    def wrong(u):
        result = force(u)
        result[3, -1] *= 1 + np.eye(3)
        return result

    result = result_of(action, wrong)
    assert (result.where["wrong_slices"]["t"], result.where["wrong_generators"]) == ([3], [3, 8])
    assert "start at t = 3" in str(result)


def test_an_action_that_is_no_polynomial_and_a_users_own_links():
    links = gauge.random_links(EXTENTS, seed=4)
    middle = action(links)

    def stiff(u):
        return np.arctan(3 * (action(u) - middle) + 1)

    assert result_of(stiff, lambda u: 1.5 * force(u), gauge=links, extents=None)
    assert not result_of(stiff, lambda u: 1.5001 * force(u), gauge=links, extents=None)


def test_what_cannot_be_judged_does_not_pass():
    noise = np.random.default_rng(0)
    for own, words in (
        (lambda u: action(u) + 10 * noise.normal(), "so noisy"),
        (lambda u: np.nan, "the action is nan"),
    ):
        result = result_of(own, force)
        assert (result.status, words in result.message) == ("error", True)
    assert result_of(lambda u: 1.0, lambda u: 0 * u).status == "error"


def test_bad_functions_and_options_are_errors():
    with pytest.raises(FieldError, match="one real number"):
        result_of(force, force)
    with pytest.raises(FieldError, match="returned the force"):
        result_of(action, lambda u: force(u)[0])
    with pytest.raises(FieldError, match="not in the group"):
        check_force(action, force, gauge=1.01 * gauge.unit_links(EXTENTS))
    with pytest.raises(ParameterError, match="its own `extents`"):
        result_of(action, force, gauge=gauge.unit_links(EXTENTS))
