"""What `refqcd validate` runs passes, one family at a time."""

import pytest

from refqcd.catalogue import CATALOGUE
from refqcd.validation import validate
from sweeps import EXHAUSTIVE

# Eager solves take a third of the whole run. Their gold is in test_case_folders.py, and the rest in tests/solvers.
FAMILIES = sorted({entry.family for entry in CATALOGUE.values()} - {"solve", "pseudofermion", "eigen"})


@pytest.mark.parametrize("family", FAMILIES)
def test_gold_identities_and_backends(family):
    report = validate(only=[family])
    assert report.passed, str(report)


def test_identities_are_tried_only_on_the_variants_that_they_hold_for():
    kernels = ["*"] if EXHAUSTIVE else ["wilson_hop[[]", "staggered_hop[[]"]
    report = validate(only=[f"{kernel}*xpay=True*" for kernel in kernels], backends=["numpy"])
    assert report.passed, str(report)
    assert any(result.against == "identity" for result in report.results)
