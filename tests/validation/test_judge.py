"""The verdict on users' results: tolerances, and warnings of inputs that would hide faults."""

from dataclasses import replace

import numpy as np
import pytest

from refqcd import ParameterError
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.inputs import Lattice
from refqcd.gauge import unit_links
from refqcd.validation.checking.blind_spots import blind_spots
from refqcd.validation.checking.verdict import judge
from refqcd.validation.comparison.tolerances import field_tolerance
from rounded_results import LOWER_PRECISIONS, judged_in, seeded_call, stored, subject_of

TINY = Lattice((4, 2, 2, 4))


@pytest.mark.parametrize("kernel", ["wilson_hop", "mobius", "stout", "blas.axpyCGNorm", "topological_charge"])
def test_single_precision_raises_no_false_alarm_over_100_seeds(kernel):
    results = [judged_in("single", seeded_call(kernel, seed, TINY)) for seed in range(100)]
    assert all(results)
    assert 0 < max(result.error / result.tolerance for result in results) < 0.5


@pytest.mark.parametrize("precision", LOWER_PRECISIONS)
def test_each_format_passes_its_own_tolerance_and_fails_the_next_finer(precision):
    call = seeded_call("wilson_hop")
    assert judged_in(precision, call)
    finer = {"single": "double", "fixed16": "single", "half": "fixed16"}[precision]
    assert not judge(
        subject_of(
            call, {"out": stored(call.run([stored(f, precision) for f in call.inputs])["out"], precision)}, finer
        )
    )


def test_a_sum_added_term_by_term_in_single_precision_passes():
    for seed in range(100):
        call = seeded_call("blas.norm2", seed, Lattice())
        terms = np.abs(call.inputs[0].astype(np.complex64)).ravel() ** 2
        assert judge(subject_of(call, {"result": np.cumsum(terms)[-1:]}, "single"))
    assert not judge(subject_of(call, {"result": np.cumsum(terms)[-1:]}, "double"))


def test_one_single_precision_step_among_twenty_fails_in_double():
    call = seeded_call("stout", lattice=TINY, steps=20)
    rounded = call.run(steps=1)["out"].astype(np.complex64)
    assert judge(subject_of(call, call.run([call.run(steps=1)["out"]], steps=19)))
    assert not judge(subject_of(call, call.run([rounded], steps=19)))


@pytest.mark.parametrize(
    ("kernel", "params", "want"),
    [
        ("wilson_hop", {}, 1e-13),
        ("mobius", {"form": "schur_left"}, 2e-13),
        ("mobius", {"form": "schur", "normal": True}, 4e-13),
        ("stout", {"steps": 5}, 5e-13),
        ("stout", {"steps": 10**6}, 1e-10),
        ("wilson_flow", {"steps": 4}, 12e-13),
        ("wilson_solve", {}, 1e-11),
        ("extract_block", {}, 0),
    ],
)
def test_tolerances_follow_the_length(kernel, params, want):
    assert field_tolerance(CATALOGUE[kernel], params, "double") == pytest.approx(want, rel=1e-9, abs=0)


def test_a_stated_tolerance_replaces_the_usual_one():
    call = seeded_call("blas.axpy")
    got = {"y": call.run()["y"] * (1 + 1e-9)}
    assert not judge(subject_of(call, got))
    assert judge(subject_of(call, got, tolerance=1e-8)).tolerance == 1e-8
    for tolerance in (np.inf, np.nan, -1):
        with pytest.raises(ParameterError, match="finite number from 0 up"):
            judge(subject_of(call, got, tolerance=tolerance))


def test_a_wrong_reduction_fails_beside_a_right_field():
    call = seeded_call("blas.axpyNorm")
    right = call.run()
    result = judge(subject_of(call, {"y": right["y"], "result": right["result"] * (1 + 1e-9)}))
    assert (result.status, result.message.split(":")[0]) == ("fail", "result")


def test_a_wrong_shape_fails_and_an_unknown_output_is_an_error():
    call = seeded_call("wilson_hop")
    assert "the shape is" in str(judge(subject_of(call, {"out": call.run()["out"][0]})))
    with pytest.raises(ParameterError, match="unknown output 'uot'"):
        judge(subject_of(call, {"uot": call.run()["out"]}))


def test_a_solve_reports_its_true_residual():
    call = seeded_call("wilson_solve", lattice=TINY)
    solution = call.run()["out"]
    assert judge(subject_of(call, {"out": solution})).true_residual < 1e-13
    result = judge(subject_of(call, {"out": solution * (1 + 1e-6)}))
    assert (result.status, result.true_residual) == ("fail", pytest.approx(1e-6, rel=1e-3))


@pytest.mark.parametrize("kernel", ["wilson_hop", "mobius", "shamir", "fifth_dimension", "stout", "blas.axpy"])
def test_the_default_inputs_draw_no_warning(kernel):
    assert blind_spots(seeded_call(kernel, lattice=Lattice())) == ()


def test_weak_inputs_and_parameters_draw_one_warning_each():
    def usual(kernel, **changes):
        return seeded_call(kernel, lattice=Lattice(), **changes)

    hop = usual("wilson_hop", xpay=True)
    links, psi, x = hop.inputs
    for call, words in [
        (replace(hop, inputs=(unit_links(Lattice().extents), psi, x)), "unit matrix"),
        (replace(hop, inputs=(links, psi, 0 * x)), "the input x is zero"),
        (replace(hop, inputs=(links, psi, psi.copy())), "psi and x are identical"),
        (seeded_call("wilson_hop", lattice=Lattice((6, 2, 4, 8))), "extent y = 2"),
        (seeded_call("wilson_hop", lattice=Lattice((4, 6, 4, 8))), "equal extents (x = z)"),
        (usual("mobius", m5=1.8, b=1.5, c=0.5), "near the identity"),
        (usual("shamir", mass=0), "mass is zero"),
        (seeded_call("shamir", lattice=Lattice(ls=2)), "Ls of 1 or 2"),
    ]:
        (warning,) = judge(subject_of(call, call.run())).warnings
        assert words in warning
