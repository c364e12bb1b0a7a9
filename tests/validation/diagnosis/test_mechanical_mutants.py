"""Faults that nobody chose are caught and never misnamed, by a judge that tells true accounts from false ones."""

import ast
import dataclasses
import random

import pytest

from mechanical_mutants.cases import FAMILIES, VALUES, variants
from mechanical_mutants.judge import LOCATED, MISSED, NAMED, UNEXPLAINED, WRONG, check, judge
from mechanical_mutants.mutation import KINDS, draw, planted, sound
from mechanical_mutants.population import HALVES, kernels_digest, seeds_of, stored, variant_of
from refqcd.validation import Result
from refqcd.validation.comparison.results import Cause

SAMPLE = 12
PERIODIC = {"boundary": (1, 1, 1, 1)}
HOP = {"parity": None, "dagger": False, "xpay": True, "a": 0.62, **PERIODIC}
STOUT = {"rho": 0.1, "steps": 1, "directions": (0, 1, 2)}
PARAMS = {
    "wilson_hop": HOP,
    "wilson": {"mass": 0.1, "dagger": False, **PERIODIC},
    "stout": STOUT,
    "wilson_flow": {"epsilon": 0.03, "steps": 1},
    "field_strength": {"traceless": False},
    "blas.axpyZpbx": {"a": 0.7, "b": -0.3},
}


@pytest.mark.parametrize("kernel", VALUES)
def test_the_plain_kernels_are_right(kernel):
    for params in variants(kernel, 0)[: 1 if kernel in FAMILIES["flow"] | FAMILIES["fat_links"] else None]:
        result = check(sound(kernel), params)
        assert result, result


def test_the_stored_mutants_are_those_of_todays_kernels():
    assert stored()["kernels"] == kernels_digest(), "run python -m mechanical_mutants --screen"
    halves = [[draw(seed) for seed in seeds_of(half)] for half in HALVES]
    assert len({ast.dump(mutant.definition) for half in halves for mutant in half}) == sum(map(len, halves)) >= 300
    for half in halves:
        assert {mutant.family for mutant in half} == set(FAMILIES)
        assert {mutant.kind for mutant in half} == set(KINDS)


def test_a_sample_is_caught_and_never_misnamed():
    outcomes = {}
    for mutant in map(draw, random.Random(0).sample(seeds_of("development"), SAMPLE)):
        params = variant_of(mutant)
        outcomes[mutant.seed] = judge(mutant, params, check(mutant.program, params))
    assert {seed: outcome for seed, outcome in outcomes.items() if outcome[0] in (MISSED, WRONG)} == {}
    assert sum(outcome == NAMED for outcome, _ in outcomes.values()) >= 0.8 * SAMPLE


def terms(change, *paths, field=None, component=None):
    return [{"component": component, "input": field, "path": path, "changes": [change]} for path in paths]


def failure(account, output="out"):
    """Make the result that gives an account: a cause's id, with its text after a colon, or a list of terms."""
    id, _, text = account.partition(":") if isinstance(account, str) else ("term", "", "")
    where = {"output": output, "terms": account if id == "term" else None}
    return Result("", "", "", "numpy", "double", "refqcd", "fail", 1.0, causes=(Cause(id, text, 0.0),), where=where)


BACKWARD, FORWARD = ["-x", "-y", "-z", "-t"], ["+x", "+y", "+z", "+t"]
LOWER_STAPLES = [f"-{nu}+{mu}+{nu}" for mu in "xyz" for nu in "xyz" if mu != nu]
UPPER_STAPLES = [f"+{nu}+{mu}-{nu}" for mu in "xyz" for nu in "xyz" if mu != nu]
PLANES = ["xy", "xz", "yz", "xt", "yt", "zt"]
ACCOUNTS = {
    "link of the backward hop": (
        ("wilson_hop", "dslash", "u[mu, behind]", "u[mu, sites]"),
        [terms("link", *BACKWARD)],
        [
            *(terms("link", *paths) for paths in (BACKWARD[1:], FORWARD, [*BACKWARD, "+t"], [None], ["+x+x"])),
            *(terms(change, *BACKWARD) for change in ("missing", "weight", "colour")),
            *("dagger", "scale", "boundary", "halo", "non-finite", "gamma-basis", "parameter: a", "in-place"),
            *("unwritten", "precision", "site-order", "not-repeatable", "convention: hop_sign=1"),
        ],
    ),
    "bound of the directions": (
        ("wilson_hop", "dslash", "range(4)", "range(3)"),
        [terms("missing", "+t", "-t")],
        [terms("missing", "+t"), terms("link", "+t", "-t"), terms("extra", None), "direction-order"],
    ),
    "stale product in the backward hop": (
        ("wilson_hop", "dslash", "moved = adj_mat_vec", "_ = adj_mat_vec"),
        [terms("missing", *BACKWARD) + terms("spin", *FORWARD)],
        [terms("spin", *FORWARD), terms("missing", *BACKWARD), terms("link", *FORWARD, *BACKWARD)],
    ),
    "addend": (
        ("wilson_hop", "wilson_hop", "x + out", "psi + out"),
        [terms("missing", "", field="x") + terms("extra", None, field="psi")],
        [terms("missing", "", field="x"), terms("extra", None, field="psi")],
    ),
    "sign of gamma": (
        ("wilson_hop", "dslash", "-1.0 if dagger else 1.0", "-1.0"),
        ["dagger", "hop-sign", "gamma-basis", "convention: hop_sign=1", terms("spin", *FORWARD, *BACKWARD)],
        ["conjugated", "links-transposed", "parity"],
    ),
    "mass": (("wilson", "wilson", "4.0", "5.0"), ["parameter: mass", terms("weight", "")], ["scale", "boundary"]),
    "transposed": (
        ("wilson", "load_links", ".copy()", ".mT.copy()"),
        ["links-transposed"],
        ["links-conjugated", terms("spin", *FORWARD, *BACKWARD)],
    ),
    "a staple twice": (
        ("stout", "staple_sum", "nu + 4", "nu"),
        [terms("link", *LOWER_STAPLES), terms("missing", *LOWER_STAPLES) + terms("weight", *UPPER_STAPLES)],
        [
            *(terms("link", *UPPER_STAPLES), terms("missing", *LOWER_STAPLES), "parameter: rho"),
            *(terms(change, None) for change in ("constant", "function")),
        ],
    ),
    "weight of a stage": (
        ("wilson_flow", "symanzik_flow", "0.75", "1.5"),
        [terms("constant", None)],
        [terms("weight", "+y+x-y")],
    ),
    "sign of a leaf": (
        (
            "field_strength",
            "clover_field",
            "leaves += term(mult_na(leaf, u[nu])",
            "leaves -= term(mult_na(leaf, u[nu])",
        ),
        [terms("weight", *(f"+{a}+{b}-{a}-{b}" for a, b in planes)) for planes in (PLANES, [p[::-1] for p in PLANES])],
        [terms("weight", *(f"-{a}-{b}+{a}+{b}" for a, b in PLANES)), terms("constant", None), "scale"],
    ),
}


@pytest.mark.parametrize("fault", ACCOUNTS)
def test_the_judge_tells_true_accounts_from_false_ones(fault):
    change, true, false = ACCOUNTS[fault]
    mutant, params = planted(*change), PARAMS[change[0]]
    assert [judge(mutant, params, failure(account)) for account in true] == [(NAMED, "")] * len(true)
    assert [account for account in false if judge(mutant, params, failure(account))[0] != WRONG] == []


def test_the_judge_knows_an_update_that_reads_its_own_result():
    first, second = "ys[:, i] += a * xs[:, i]", "xs[:, i] = zs[:, i] + b * xs[:, i]"
    mutant = planted("blas.axpyZpbx", "axpyZpbx", f"{first}\n        {second}", f"{second}\n        {first}", "order")
    accounts = ["in-place", terms("weight", "", field="x") + terms("extra", None, field="z")]
    accounts += [terms("weight", "", field="x"), terms("weight", "", field="y") + accounts[1]]
    outcomes = [judge(mutant, PARAMS[mutant.kernel], failure(account, "y"))[0] for account in accounts]
    assert outcomes == [NAMED, NAMED, WRONG, WRONG]


def test_the_other_outcomes():
    mutant = planted("wilson_hop", "apply_boundary", "*= boundary[mu]", "*= -boundary[mu]")
    outcomes = [judge(mutant, HOP, failure(account))[0] for account in ("boundary", "halo", "unexplained")]
    assert outcomes == [NAMED, LOCATED, UNEXPLAINED]
    assert judge(mutant, HOP, dataclasses.replace(failure("halo"), status="pass"))[0] == MISSED
