"""Slips in the doublet and at a time boundary are named."""

import pytest

from refqcd.catalogue import CATALOGUE
from refqcd.validation import check_kernel


@pytest.mark.parametrize(
    ("kernel", "params", "slip", "words"),
    [
        ("twisted_mass_doublet", {"mu": 0.35, "epsilon": 0.17}, {"epsilon": -0.17}, "epsilon is -0.17"),
        ("bounded_clover", {"csw": 1.3, "cf": 1.12}, {"cf_prime": 1}, "cf_prime is 1, not 1.12"),
        ("bounded_clover", {"csw": 1.3, "ends": "sf"}, {"ends": "open-sf"}, "ends is open-sf"),
    ],
)
def test_a_wrong_parameter_is_the_first_cause(kernel, params, slip, words):
    entry, params = CATALOGUE[kernel], {"mass": 0.1, "boundary": (1, 1, 1, -1), **params}

    def wrong(links, psi):
        return entry.function(links, psi, **entry.read(params | slip))

    report = check_kernel(wrong, kernel, params=params, extents=(4, 4, 2, 4), precisions="double")
    cause = next(result for result in report.results if result.status == "fail").causes[0]
    assert (cause.id, words in cause.text) == ("parameter", True), cause
