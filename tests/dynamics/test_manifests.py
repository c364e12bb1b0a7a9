"""Other codes' names for the dynamics, in the forms that their gold lacks, and the causes of a wrong factor."""

import json
import math

import numpy as np
import pytest

from gauge_paths import algebra_part, assert_close, dagger, exponential, rectangle_sum, staple_sum
from refqcd import dynamics, gauge
from refqcd.validation import CaseFolderError, check_folder, check_kernel, evaluate

EXTENTS = (4, 2, 2, 4)
LINKS, MOMENTA = gauge.random_links(EXTENTS, seed=1), dynamics.random_momenta(EXTENTS, seed=2)


@pytest.fixture
def computed(tmp_path):
    def compute(code, kernel, fields, outputs=("out",), **params):
        for name, field in fields.items():
            np.save(tmp_path / f"{name}.npy", field)
        case = {"kernel": kernel, "inputs": list(fields), "params": params, "outputs": outputs}
        (tmp_path / "manifest.json").write_text(json.dumps({"format": 1, "convention": code, "cases": {"a": case}}))
        return dict(np.load(*evaluate(tmp_path, tmp_path / "out")))

    return compute


def test_qudas_gauge_force_starts_from_zero_without_a_momentum(computed):
    staples = np.stack([1.3 * staple_sum(LINKS, mu) + 0.2 * rectangle_sum(LINKS, mu) for mu in range(4)])
    got = computed("quda", "gauge_force", {"u": LINKS}, dt=-0.4, plaquette_coeff=1.3, rectangle_coeff=0.2)
    assert_close(got["out"], -0.4 * algebra_part(staples @ dagger(LINKS)))


@pytest.mark.parametrize("conjugate", [0, 1])
def test_qudas_link_update_in_all_its_forms(computed, conjugate):
    exponent, fields = 0.5 * (dagger(MOMENTA) if conjugate else MOMENTA), {"u": LINKS, "p": MOMENTA}
    series = sum(np.linalg.matrix_power(exponent, n) / math.factorial(n) for n in range(9))
    for exact, want in enumerate([series, exponential(exponent)]):
        got = computed("quda", "update_gauge", fields, dt=0.5, exact=exact, conj_mom=conjugate)
        assert_close(got["out"], want @ LINKS)


def test_grids_minimum_norm_with_any_lambda(computed):
    params = {"beta": 3.1, "c1": -0.1, "length": 0.2, "steps": 1, "lambda": 0.3}
    got = computed("grid", "md_minimum_norm", {"u": LINKS, "p": MOMENTA}, ["links", "momenta"], **params)
    links, momenta = LINKS, MOMENTA
    for kick, drift in ((0.06, 0.1), (0.08, 0.1), (0.06, 0)):
        momenta = momenta - 2 * kick * gauge.gauge_force(links, 3.1, c1=-0.1)
        links = exponential(drift * momenta) @ links
    assert_close(got["links"], links)
    assert_close(got["momenta"], momenta)


def test_stored_fields_outside_the_group_or_the_algebra_are_errors(computed):
    with pytest.raises(CaseFolderError, match="input u, the links are not in the group"):
        computed("quda", "gauge_force", {"u": 1.001 * LINKS}, dt=0.1, plaquette_coeff=1)
    with pytest.raises(CaseFolderError, match="input p, the momenta are not in the algebra"):
        computed("quda", "momentum_action", {"p": 1j * MOMENTA})
    assert computed("quda", "update_gauge", {"u": LINKS.astype(np.complex64), "p": MOMENTA}, dt=0.1)


@pytest.mark.parametrize("factor", [-1, -2, 0.5])
def test_a_force_with_a_usual_factor_is_a_convention(factor):
    def function(links, beta, c1):
        return gauge.gauge_action(links, beta, c1=c1), factor * gauge.gauge_force(links, beta, c1=c1)

    (result,) = check_kernel(
        function, "gauge_action", variants="gauge_action", precisions="double", extents=EXTENTS
    ).results
    assert result.causes[0].id == "convention"
    assert f"force_factor={factor}" in result.causes[0].text


@pytest.mark.parametrize(
    ("code", "kernel", "params", "output", "part"),
    [
        ("grid", "gauge_action_iwasaki", {"beta": 2.2}, "force", "force_factor"),
        ("quda", "gauge_force", {"dt": 0.1, "plaquette_coeff": 1.0}, "out", "momentum_factor"),
    ],
)
def test_so_it_is_under_a_codes_own_name(computed, tmp_path, code, kernel, params, output, part):
    np.savez(tmp_path / "a.npz", **{output: -2 * computed(code, kernel, {"u": LINKS}, [output], **params)[output]})
    (result,) = check_folder(tmp_path).results
    assert any(cause.id == "convention" and f"{part}=-2" in cause.text for cause in result.causes)
    assert check_folder(tmp_path, override={part: -2})
