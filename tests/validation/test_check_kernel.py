"""Checking callables, and comparing two arrays."""

from collections import defaultdict

import numpy as np
import pytest

import site_loops
from refqcd import BackendUnavailableError, FieldError, ParameterError, get_backend, to_numpy
from refqcd.conventions import get_convention
from refqcd.dirac import Clover
from refqcd.gauge import unit_links
from refqcd.validation import check_kernel, compare_arrays
from refqcd_backends import library_of
from site_loops import GAMMA, gaussian, half_of, site_parities
from stand_in_functions import right_function

EXTENTS = (4, 2, 2, 6)
QUICK = {"extents": EXTENTS, "precisions": "double"}


def plain_hop(links, psi, sign=-1):
    out = np.zeros_like(psi)
    for mu, gamma in enumerate(GAMMA):
        forward = np.roll(psi, -1, -3 - mu) @ links[mu].mT
        backward = np.roll(psi @ links[mu].conj(), 1, -3 - mu)
        out += (np.eye(4) + sign * gamma) @ forward + (np.eye(4) - sign * gamma) @ backward
    return out


def whole_hop(links, psi, x=None, *, parity, dagger, a, boundary):
    for mu, phase in enumerate(boundary):
        np.moveaxis(links[mu], 3 - mu, 0)[-1] *= phase  # In place, which must harm no other variant.
    out = a * plain_hop(links, psi, 1 if dagger else -1) + (0 if x is None else x)
    return out if parity is None else out * (site_parities(EXTENTS) == parity)[..., None, None]


def statuses(report):
    return {result.case: result.status for result in report.results}


def test_a_right_function_passes_every_variant_in_both_precisions():
    report = check_kernel(whole_hop, "wilson_hop", extents=EXTENTS)
    assert all(report.results)
    assert {"wilson_hop", "wilson_hop[links=smooth]", "wilson_hop[links=free]"} <= set(statuses(report))
    assert (report.unchecked, report.without_gold) == ((), [])
    assert {result.precision: result.tolerance for result in report.results} == {"double": 1e-13, "single": 2e-6}


def test_a_fault_fails_its_own_variants_and_is_named():
    def deaf_to_dagger(*fields, **params):
        return whole_hop(*fields, parity=params["parity"], dagger=False, a=params["a"], boundary=params["boundary"])

    report = check_kernel(deaf_to_dagger, "wilson_hop", params={"parity": 0, "xpay": False}, **QUICK)
    assert {"dagger=True" in name for name, status in statuses(report).items() if status == "fail"} == {True}
    assert all(result for result in report.results if "dagger" not in result.case)
    assert "cause [dagger]" in str(report)


def test_variants_that_a_function_cannot_take_are_skipped_and_not_passed():
    report = check_kernel(lambda links, psi: plain_hop(links, psi), "wilson_hop", **QUICK)
    assert report
    assert statuses(report)["wilson_hop"] == "pass"
    messages = {result.case: result.message for result in report.results if result.status == "skip"}
    assert messages["wilson_hop[parity=0,dagger=True]"] == "the function has no keyword 'parity' or 'dagger'"
    assert "wilson_hop was checked with one value only of parity, dagger, xpay, a, boundary" in str(report)


def test_a_variant_that_was_asked_for_and_cannot_be_run_is_an_error():
    report = check_kernel(lambda links, psi: plain_hop(links, psi), "wilson_hop", variants={"dagger": [0, 1]}, **QUICK)
    assert not report
    assert "was asked for, but the function has no keyword 'dagger'" in report.errors[0].message


def test_a_function_without_options_is_judged_on_the_plain_kernel():
    def right(links, psi, *, mass, csw):
        return Clover(links, mass, csw)(psi)

    def zero_unless_daggered(links, psi, *, mass, csw, dagger=False):
        return Clover(links, mass, csw).dagger(psi) if dagger else 0 * psi

    assert check_kernel(right, "clover", **QUICK)
    assert not check_kernel(zero_unless_daggered, "clover", **QUICK)


def test_every_combination_that_is_asked_for_is_run_or_refused():
    asked = {"form": ["full", "schur"], "parity": [0, 1], "dagger": [False, True]}
    fixed = {"normal": False, "scale": 1.0, "mass": 0.1, "boundary": (1, 1, 1, 1)}
    report = check_kernel(right_function("wilson"), "wilson", variants=asked, params=fixed, **QUICK)
    ran = {name for name, status in statuses(report).items() if status == "pass" and "links" not in name}
    assert ran == {f"wilson[form=schur,parity={p}{d}]" for p in (0, 1) for d in ("", ",dagger=True")}
    assert [result.message for result in report.results if not result] == ["the form full takes no parity"] * 4


def test_the_diagnosis_reads_the_inputs_as_they_were_before_the_call():
    def antiperiodic(links, psi):
        links[3, -1] *= -1
        return plain_hop(links, psi)

    report = check_kernel(antiperiodic, "wilson_hop", params={"boundary": (1, 1, 1, 1)}, variants="wilson_hop", **QUICK)
    assert report.results[0].causes[0].id == "boundary"


@pytest.mark.parametrize("right_call", [0, 1])
def test_a_function_that_keeps_state_fails(right_call):
    calls = []

    def axpy(x, y, *, a):
        calls.append(a)
        return y + a * x * (1 if len(calls) - 1 == right_call else 2)

    (result,) = check_kernel(axpy, "blas.axpy", variants="blas.axpy", **QUICK).results
    assert [cause.id for cause in result.causes] == ["not-repeatable"]


def test_a_function_that_keeps_an_input_of_its_first_call_fails():
    uploaded = []

    def hop(links, psi):
        uploaded.append(psi)
        return plain_hop(links, uploaded[0])

    (result,) = check_kernel(hop, "wilson_hop", variants="wilson_hop", **QUICK).results
    assert result.causes[0].id == "not-repeatable"
    assert "right for the psi of an earlier call" in result.causes[0].text


def refusing(kernel, unless):
    def function(*fields, **params):
        if not unless(*fields, **params):
            raise NotImplementedError
        return right_function(kernel)(*fields, **params)

    return function


@pytest.mark.parametrize(
    ("kernel", "unless", "variants", "message"),
    [
        ("wilson", lambda *_, form, **__: form == "diagonal", None, "only single blocks were compared"),
        ("stout", lambda links, **_: not links.imag.any(), None, "nothing was compared on rough links"),
        ("stout", lambda _, steps, **__: steps == 1, {"steps": [1, 2]}, "steps=2 was asked for"),
    ],
)
def test_other_variants_do_not_stand_in_for_the_kernel_or_for_one_that_was_asked_for(kernel, unless, variants, message):
    report = check_kernel(refusing(kernel, unless), kernel, variants=variants, **QUICK)
    assert (bool(report), any(report.results), report.failures) == (False, True, [])
    assert [message in error.message for error in report.errors] == [True]


def test_types_of_links_that_are_asked_for_meet_all_other_values():
    report = check_kernel(whole_hop, "wilson_hop", variants={"links": ["rough", "free"], "dagger": [0, 1]}, **QUICK)
    assert statuses(report)["wilson_hop[dagger=True,links=free]"] == "pass"


def test_choices_that_no_variant_has_are_reported():
    (line,) = check_kernel(right_function("plaquette"), "plaquette", **QUICK).unchecked
    assert "was not checked with planes=xz" in line


@pytest.mark.parametrize(("name", "value"), [("a", 0.624), ("a", 0.5 - 0.25j), ("boundary", (1, 1j, 1, 0.123))])
def test_the_name_of_a_variant_with_a_users_value_repeats_it(name, value):
    seen = []

    def hop(links, psi, **params):
        seen.append(params[name])
        return whole_hop(links, psi, **{key: own for key, own in params.items() if key != "xpay"})

    case = check_kernel(hop, "wilson_hop", variants={name: [value], "xpay": False}, **QUICK).results[0].case
    seen.clear()
    assert check_kernel(hop, "wilson_hop", variants=case, **QUICK)
    assert seen == [value] * 2


def test_a_function_that_returns_its_own_buffer_is_judged_on_both_calls():
    buffer = np.zeros((*EXTENTS[::-1], 4, 3), complex)

    def axpy(x, y, *, a):
        buffer[...] = y + a * x if buffer.any() else 1
        return buffer

    assert not check_kernel(axpy, "blas.axpy", variants="blas.axpy", **QUICK)


@pytest.mark.parametrize(
    ("variants", "holds"),
    [
        ({"parity": ["even", 1], "xpay": True}, lambda seen: seen["parity"] == {0, 1} and seen["xpay"] == {True}),
        ({"a": [0.25, -3.0]}, lambda seen: seen["a"] == {0.25, -3.0}),
        (lambda params: params["parity"] is None, lambda seen: seen["parity"] == {None} and len(seen["dagger"]) == 2),
        ("wilson_hop[parity=1,dagger=True]", lambda seen: all(len(values) == 1 for values in seen.values())),
    ],
)
def test_variants_can_be_restricted(variants, holds):
    seen = defaultdict(set)

    def watched(*fields, **params):
        for name, value in params.items():
            seen[name].add(value)
        return whole_hop(*fields, **{name: value for name, value in params.items() if name != "xpay"})

    assert all(check_kernel(watched, "wilson_hop", variants=variants, **QUICK).results)
    assert holds(seen)


def test_half_volume_fields_and_kappa_in_the_convention_of_quda():
    parities = site_parities(EXTENTS)

    def schur(links, psi, *, kappa, parity):
        native, whole = np.empty((4, *parities.shape, 3, 3), complex), np.zeros((*parities.shape, 4, 3), complex)
        for own in (0, 1):
            native[:, parities == own] = links[:, own].reshape(4, -1, 3, 3)
        whole[parities == parity] = psi.reshape(-1, 4, 3)
        return half_of(whole - kappa**2 * plain_hop(native, plain_hop(native, whole)), parity).ravel()

    options = {"convention": "quda", "params": {"form": "schur", "kappa": 0.11}, "variants": {"dagger": False}}
    report = check_kernel(schur, "wilson", **options, **QUICK)
    assert report
    assert {"wilson[parity=0]", "wilson[parity=1]"} <= {result.case for result in report.results if result}


def test_parts_of_a_convention_can_be_overridden():
    def hop(links, psi):
        return -0.5 * plain_hop(links, psi, sign=1)

    convention = get_convention(hop_sign=1, hop_factor="-1/2")
    assert check_kernel(hop, "wilson_hop", convention=convention, variants="wilson_hop", **QUICK)
    assert not check_kernel(hop, "wilson_hop", variants="wilson_hop", **QUICK)


def test_another_ls_gets_coefficients_for_each_of_its_slices():
    def hop(links, psi, x, *, a):
        return x + np.broadcast_to(a, 6).reshape(6, 1, 1, 1, 1, 1, 1) * plain_hop(links, psi)

    fixed = {"xpay": True, "parity": None, "dagger": False}
    assert check_kernel(hop, "domain_wall_hop", ls=6, params=fixed, **QUICK)


@pytest.mark.parametrize("library", ["numpy", "strict", "cupy", "jax", "torch"])
def test_a_function_gets_and_returns_the_arrays_of_its_library(library):
    try:
        get_backend(library)
    except BackendUnavailableError as error:
        pytest.skip(str(error))
    seen = set()

    def update(x, y, z, *, a):
        seen.add((library_of(x), to_numpy(x).dtype.name))
        y = y + a * x
        return y, (np.vdot(to_numpy(z), to_numpy(y)),)

    report = check_kernel(update, "blas.caxpyDotzy", library=library, extents=EXTENTS)
    assert report.summary() == "4 passed, 0 failed, 0 skipped"
    assert seen == {(library, "complex128"), (library, "complex64")}


def test_a_configuration_serves_as_the_links_and_a_unit_one_draws_a_warning():
    def trace(links):
        return np.trace(links, axis1=-2, axis2=-1).real.mean() / 3

    report = check_kernel(trace, "link_trace", gauge=unit_links((4, 4, 4, 4)))
    assert report
    assert "warning: the links are at or near the unit matrix" in str(report)


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (lambda links: links, {}, ParameterError, "must take the keyword rho"),
        (lambda u, v, *, rho: u, {}, ParameterError, "passes the fields links by position"),
        (lambda links, rho: None, {}, FieldError, "returned nothing"),
        (lambda links, rho: links[0], {}, FieldError, r"must have the axes \[mu 4, t 6"),
        (lambda links, rho: {"smeared": links}, {}, FieldError, r"the outputs \['out'\]"),
        (site_loops.stout, {"variants": {"step": 1}}, ParameterError, "Did you mean 'steps'"),
        (site_loops.stout, {"variants": "stout[step=7]"}, ParameterError, "no variant of stout is selected"),
        (site_loops.stout, {"params": [1]}, ParameterError, "`params` is a dictionary"),
        (site_loops.stout, {"seed": -1}, ParameterError, "seed must be a whole number from 0 up, not -1"),
        (site_loops.stout, {"tolerance": "1e-5"}, ParameterError, "a tolerance is a finite number"),
        (site_loops.stout, {"library": "dask"}, ParameterError, "unknown library"),
        ("stout", {}, ParameterError, "give the function to check"),
    ],
)
def test_mistakes_are_named(function, options, error, message):
    with pytest.raises(error, match=message):
        check_kernel(function, "stout", **QUICK, **options)


def test_the_function_s_own_error_says_which_variant_it_met():
    with pytest.raises(ZeroDivisionError) as raised:
        check_kernel(lambda x: 1 / 0, "blas.norm2", **QUICK)
    assert raised.value.__notes__ == ["refqcd was checking blas.norm2 in double precision"]


WANT = gaussian((4, 6, 2, 4, 4, 3), 1)


def test_two_arrays_agree_to_the_lower_of_their_precisions():
    assert compare_arrays(WANT.astype(np.complex64), WANT).precision == "single"
    assert compare_arrays(WANT, WANT.astype(np.complex64))
    assert compare_arrays(WANT.ravel() + 1e-14, WANT.ravel())
    assert not compare_arrays(WANT + 1e-9, WANT)
    assert not compare_arrays(WANT[0], WANT)


@pytest.mark.parametrize(
    ("got", "cause"),
    [(WANT.conj(), "conjugated"), (-0.5 * WANT, "scale"), (WANT.astype(np.complex64).astype(complex), "precision")],
)
def test_two_arrays_that_differ_get_a_cause(got, cause):
    assert compare_arrays(got, WANT).causes[0].id == cause


def test_two_arrays_that_differ_on_a_face_get_its_place():
    got = WANT.copy()
    got[:, 5] = 0
    result = compare_arrays(got, WANT)
    assert "z = 5" in str(result)
    assert np.array_equal(np.flatnonzero(result.error_map.any(axis=(0, 2, 3))), [5])


def test_a_reference_with_a_nan_is_refused():
    with pytest.raises(FieldError, match="cannot serve as the reference"):
        compare_arrays(WANT, WANT * np.nan)
