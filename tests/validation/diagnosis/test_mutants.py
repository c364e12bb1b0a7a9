"""Real faults of other codes are caught, and the diagnosis says of each what docs/diagnosis.md does."""

import re
from pathlib import Path

import numpy as np
import pytest

from mutants import MUTANTS
from seeded_cases import ids, text_of


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_mutant(mutant):
    with np.errstate(invalid="ignore", divide="ignore"):
        sound, faulty = (mutant.compute(flag, *mutant.setup.inputs) for flag in (False, True))
    assert mutant.setup.check(sound, mutant.precision).status == "pass"
    result = mutant.setup.check(faulty, mutant.precision)
    assert result.status == "fail"
    assert ids(result)[0] == mutant.cause
    assert mutant.says.lower() in text_of(result).lower()


def test_the_docs_list_every_mutant_with_its_outcome():
    page = (Path(__file__).parents[3] / "docs" / "diagnosis.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \|.*\| (named|located|caught) \| `([\w-]+)`", page, re.MULTILINE)
    assert rows == [(mutant.name, mutant.outcome, mutant.cause) for mutant in MUTANTS]
    named, located = (sum(mutant.outcome == outcome for mutant in MUTANTS) for outcome in ("named", "located"))
    assert f"{len(MUTANTS)} are caught, {named} are named and {located} more are located" in " ".join(page.split())
    assert len(MUTANTS) >= 30
    assert named + located >= 24
