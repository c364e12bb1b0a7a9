"""A wrong result fails and a right one passes: scales, tolerances, sums and solves."""

import numpy as np
import pytest

import other_code as code
from refqcd import ParameterError
from refqcd.catalogue import CATALOGUE
from refqcd.dirac import Wilson, WilsonHop
from refqcd.gauge import random_gauge_transformation, random_links, stout, transform_links, wilson_flow
from refqcd.lattice import random_spinor
from refqcd.solvers import solve
from refqcd.validation import CaseFolderError, check_folder, check_kernel, compare_arrays, export
from seed_sweep import LOWER_PRECISIONS, ROUNDING_KERNELS, link_types_of, sweep
from seeded_cases import Setup
from stand_in_functions import right_function
from sweeps import EXHAUSTIVE, representatives, sample

TINY = (4, 2, 2, 4)
pytestmark = pytest.mark.usefixtures("verdicts_only")


def verdict(function, kernel, precision="double", **options):
    """Check the plain variant alone."""
    (result,) = check_kernel(function, kernel, variants=kernel, precisions=precision, **options).results
    return result


@pytest.mark.parametrize("kernel", ["wilson_hop", "stout", "blas.axpyCGNorm", "topological_charge"])
def test_single_precision_raises_no_false_alarm_over_many_seeds(kernel):
    seeds = range(100 if EXHAUSTIVE else 10)
    results = [one for links in link_types_of(kernel) for one in sweep(kernel, "single", links, seeds, TINY)]
    assert [str(result) for result in results if not result] == []
    assert max(result.error for result in results) > 0


@pytest.mark.parametrize("kernel", [entry.name for entry in representatives(map(CATALOGUE.get, ROUNDING_KERNELS))])
def test_no_kernel_raises_a_false_alarm_on_any_type_of_links(kernel):
    """The sample has one type for each kernel."""
    results = [one for links in sample(link_types_of(kernel), 1, kernel) for one in sweep(kernel, "single", links, [0])]
    assert [str(result) for result in results if not result] == []


@pytest.mark.parametrize("precision", LOWER_PRECISIONS)
def test_each_format_passes_its_own_tolerance_and_fails_the_next_finer(precision):
    function = right_function("wilson_hop", precision)
    assert verdict(function, "wilson_hop", precision, extents=TINY)
    finer = {"single": "double", "fixed16": "single", "half": "fixed16"}[precision]
    assert not verdict(function, "wilson_hop", finer, extents=TINY)


@pytest.mark.parametrize("extent", [4, 8, 12, 16] if EXHAUSTIVE else [4, 8, 12])
@pytest.mark.parametrize("order", ["forwards", "backwards", "largest first"])
def test_a_sum_passes_in_any_order_at_any_volume(extent, order):
    def norm2(x):
        terms = x.view(np.float32).ravel() ** 2
        terms = {"forwards": terms, "backwards": terms[::-1], "largest first": -np.sort(-terms)}[order]
        return float(np.cumsum(terms, dtype=np.float32)[-1])

    assert verdict(norm2, "blas.norm2", "single", extents=(extent,) * 4)


def test_a_sum_that_passes_only_for_its_order_says_so():
    def norm2(x):
        return float(np.cumsum(x.view(np.float32).ravel() ** 2, dtype=np.float32)[-1])

    assert "one by one" in verdict(norm2, "blas.norm2", "single", extents=(12,) * 4).warnings[-1]
    assert not verdict(lambda x: 1.002 * np.vdot(x, x).real, "blas.norm2", "single", extents=(12,) * 4)


def test_a_sum_in_single_precision_fails_in_double():
    assert not verdict(lambda x: np.sum(np.abs(x) ** 2, dtype=np.float32), "blas.norm2")


@pytest.mark.parametrize("precision", ["single", "fixed16", "half"])
@pytest.mark.parametrize(
    "wrong",
    [lambda x, y: 0j, lambda x, y: np.vdot(y, x), lambda x, y: np.sum(x * y), lambda x, y: np.vdot(x[1:], y[1:])],
    ids=["zero", "exchanged", "not conjugated", "a slice short"],
)
def test_a_wrong_inner_product_fails_in_any_precision(wrong, precision):
    assert verdict(lambda x, y: (np.vdot(x, y),), "blas.cDotProduct", precision)
    assert not verdict(lambda x, y: (wrong(x, y),), "blas.cDotProduct", precision)


@pytest.mark.parametrize(
    "wrong",
    [
        lambda x: x.view(float).max(),
        lambda x: abs(x.real).max(),
        lambda x: abs(x.imag).max(),
        lambda x: abs(x[:4].view(float)).max(),
        lambda x: abs(x[4:].view(float)).max(),
    ],
    ids=["signed", "real parts", "imaginary parts", "first half", "second half"],
)
def test_a_maximum_that_overlooks_some_elements_fails(wrong):
    assert verdict(lambda x: abs(x.view(float)).max(), "blas.max")
    assert not verdict(wrong, "blas.max")


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_the_heavy_quark_residual_is_tried_on_a_site_that_vanishes():
    def residual(guarded):
        def function(x, y):
            below, above = ((abs(field) ** 2).sum(axis=(-2, -1)) for field in (x, y))
            return below.sum(), above.sum(), np.where(guarded & (below == 0), 1, above / below).mean()

        return function

    assert verdict(residual(True), "blas.HeavyQuarkResidualNorm")
    assert not verdict(residual(False), "blas.HeavyQuarkResidualNorm")


def test_a_sum_that_misses_an_element_does_not_pass_silently():
    result = verdict(lambda x: np.sum(abs(x.ravel()[:-1].astype(complex)) ** 2), "blas.norm2", "single")
    assert not result or "missing site" in result.warnings[-1]


def test_one_single_precision_step_among_twenty_fails_in_double():
    def smeared(first_type):
        return lambda links, rho: stout(stout(links, rho).astype(first_type).astype(complex), rho, steps=19)

    options = {"params": {"steps": 20}, "extents": TINY}
    assert verdict(smeared(np.complex128), "stout", **options)
    assert not verdict(smeared(np.complex64), "stout", **options)


@pytest.mark.parametrize(
    ("kernel", "params", "want"),
    [
        ("wilson_hop", {}, 1e-13),
        ("wilson", {"form": "schur_left", "parity": 0}, 2e-13),
        ("wilson", {"form": "schur", "parity": 0, "normal": True}, 4e-13),
        ("stout", {"steps": 5}, 5e-13),
        ("wilson_flow", {"steps": 4}, 12e-13),
        ("wilson_solve", {}, 1e-11),
        ("extract_block", {}, 0),
    ],
)
def test_tolerances_follow_the_number_of_stages(kernel, params, want):
    result = verdict(right_function(kernel), kernel, params=params, extents=None if want == 0 else TINY)
    assert (result.status, result.tolerance) == ("pass", pytest.approx(want, rel=1e-9, abs=0))


def test_a_stated_tolerance_replaces_the_usual_one():
    def axpy(x, y, a):
        return (y + a * x) * (1 + 1e-9)

    assert not verdict(axpy, "blas.axpy")
    assert verdict(axpy, "blas.axpy", tolerance=1e-8).tolerance == 1e-8
    for tolerance in (np.inf, np.nan, -1):
        with pytest.raises(ParameterError, match="finite number from 0 up"):
            verdict(axpy, "blas.axpy", tolerance=tolerance)


def test_a_wrong_reduction_fails_beside_a_right_field():
    def axpy_norm(x, y, a):
        return y + a * x, (np.linalg.norm(y + a * x) ** 2 * (1 + 1e-9),)

    result = verdict(axpy_norm, "blas.axpyNorm")
    assert (result.status, result.message.split(":")[0]) == ("fail", "result")


def test_an_unknown_output_is_an_error():
    case = Setup("refqcd", "wilson_hop", "U4", {})
    with pytest.raises(CaseFolderError, match="unknown output 'uot'"):
        case.check({"uot": case.out()})


def check_output(folder, kernel, out, **options):
    export(kernel, folder, override={"files": "npy"}, stages=False, overwrite=True, **options)
    np.save(folder / f"{kernel}.out.npy", out)
    return check_folder(folder).results[0]


@pytest.mark.parametrize("size", [1e-30, 1e-15, 1e15])
def test_a_field_is_judged_on_its_own_scale_however_small(tmp_path, size):
    links, psi = random_links(TINY, seed=0), size * random_spinor(TINY, seed=1)
    right, options = (
        WilsonHop(links).onto()(psi),
        {"gauge": links, "inputs": {"psi": psi}, "params": {"boundary": (1,) * 4}},
    )
    assert check_output(tmp_path, "wilson_hop", right, **options)
    for wrong in (0 * right, right * (1 + 1e-9)):
        assert not check_output(tmp_path, "wilson_hop", wrong, **options)


def test_a_correlator_is_judged_slice_by_slice_on_a_long_lattice(tmp_path):
    links, params = random_links((2, 2, 2, 24), seed=0), {"mass": 4.0, "site": (0,) * 4, "boundary": (1,) * 4}
    source = np.zeros((12, 24, 2, 2, 2, 4, 3), complex)
    source[:, 0, 0, 0, 0] = np.eye(12).reshape(12, 4, 3)
    solution = source / 8
    for _ in range(60):  # The hopping expansion keeps small elements accurate.
        solution = (source + code.dslash(links, solution) / 2) / 8
    right = (np.abs(solution) ** 2).reshape(12, 24, -1).sum(axis=(0, 2))
    assert right[12] < 1e-18 * right[0]
    assert check_output(tmp_path, "wilson_pion", right, gauge=links, params=params)
    right[12] *= 1.01
    assert not check_output(tmp_path, "wilson_pion", right, gauge=links, params=params)


@pytest.fixture(scope="module")
def flowed():
    return wilson_flow(random_links((4, 4, 4, 4), seed=1, roughness=0.3), 0.05, steps=60)


def energy_of_plaquettes(links):
    planes = [(mu, nu) for mu in range(4) for nu in range(mu)]
    sides = [(links[m] @ code.fetch(links[n], m, 1), links[n] @ code.fetch(links[m], n, 1)) for m, n in planes]
    return 36 * (1 - sum((one * other.conj()).real.sum(axis=(-2, -1)).mean() for one, other in sides) / 18)


def field_strength(links):
    pairs = [(0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3)]
    return np.array([code.without_trace(code.field_strength(links, *pair)) for pair in pairs])


@pytest.mark.parametrize("precision", ["double", "single"])
def test_small_differences_pass_on_flowed_links(flowed, precision):
    assert verdict(energy_of_plaquettes, "plaquette_energy_density", precision, gauge=flowed)
    assert verdict(field_strength, "field_strength", precision, gauge=flowed, params={"traceless": True})


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize("quanta", [0, 1])
def test_a_charge_that_vanishes_passes(precision, quanta):
    x, y = np.indices((4, 4, 4, 4))[:1:-1]
    angles = np.array([np.where(x == 3, -4 * y, 0), x, 0 * x, 0 * x]) * (quanta * 2 * np.pi / 16)
    flux = np.exp(1j * angles[..., None] * [1, -1, 0])[..., None] * np.eye(3)
    links = transform_links(random_gauge_transformation((4, 4, 4, 4), seed=3), flux)

    def charge(links):
        f = field_strength(links).astype(links.dtype)
        density = -np.einsum("...aa->...", f[0] @ f[5] - f[1] @ f[4] + f[2] @ f[3]).real / (4 * np.pi**2)
        return density.sum(), density

    assert verdict(charge, "topological_charge", precision, gauge=links, params={"traceless": True})


def test_wrong_differences_still_fail_on_flowed_links(flowed):
    assert not verdict(lambda links: 1.001 * energy_of_plaquettes(links), "plaquette_energy_density", gauge=flowed)
    options = {"gauge": flowed, "params": {"traceless": True}}
    assert not verdict(lambda links: 1.000001 * field_strength(links), "field_strength", **options)


def solver(mass_error=0.0, tolerance=None):
    def solution(links, psi, *, mass, boundary):
        dirac = Wilson(links.astype(complex), mass + mass_error, boundary=boundary)
        return solve(dirac, psi.astype(complex), tolerance=tolerance).x.astype(psi.dtype)

    return solution


def test_a_solve_reports_its_true_residual():
    assert verdict(solver(), "wilson_solve", extents=TINY).true_residual < 1e-13
    result = verdict(
        lambda *fields, mass, boundary: solver()(*fields, mass=mass, boundary=boundary) * (1 + 1e-6),
        "wilson_solve",
        extents=TINY,
    )
    assert (result.status, result.true_residual) == ("fail", pytest.approx(1e-6, rel=1e-3))


@pytest.mark.parametrize(
    ("precision", "mass_error"), [("double", 1e-9), ("single", 1e-3), ("fixed16", 2e-3), ("half", 0.01)]
)
def test_the_solution_of_another_equation_fails_in_any_precision(precision, mass_error):
    assert verdict(solver(), "wilson_solve", precision, extents=TINY)
    assert not verdict(solver(mass_error), "wilson_solve", precision, extents=TINY)


def test_a_solve_that_the_reference_cannot_beat_is_not_judged():
    report = check_kernel(
        solver(), "wilson_solve", variants="wilson_solve", precisions="double", extents=TINY, tolerance=1e-16
    )
    assert not report
    assert [(result.status, result.message[:12]) for result in report.results] == [("error", "cannot judge")]


def test_two_correlators_are_compared_in_their_tails():
    want = np.exp(-1.2 * np.arange(32))
    assert compare_arrays(want.astype(np.float32), want)
    assert not compare_arrays((want * np.where(np.arange(32) < 12, 1, -1)).astype(np.float32), want)


@pytest.mark.parametrize("shape", [(-1,), (1, 1, 1, -1)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_entries_that_pass_only_beside_larger_ones_draw_a_warning(shape, dtype):
    want = np.cosh(0.6 * (np.arange(128) - 64)).astype(dtype).reshape(shape)
    assert compare_arrays(want * (1 + 2 * np.finfo(dtype).eps), want).warnings == ()
    got = want.copy()
    got[..., 64] *= 1.05
    assert "1 of 128 entries differ" in compare_arrays(got, want).warnings[0]


def test_a_whole_float_is_compared_with_an_integer_as_an_integer():
    assert compare_arrays(np.array([2**60]), np.array([2.0**60]))
    assert not compare_arrays(np.array([2**60 + 1]), np.array([2.0**60]))


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_integers_are_compared_as_integers(dtype):
    want = np.array([2**60, 5], dtype)
    assert compare_arrays(want.astype(np.int64), want)
    assert "is 1152921504606846977" in str(compare_arrays(want + np.array([1, 0], dtype), want))
    assert not compare_arrays(np.array([10**9, 6], dtype), np.array([10**9, 5], dtype))
