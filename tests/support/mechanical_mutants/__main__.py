"""Diagnose mechanical mutants and judge the causes: PYTHONPATH=tests/support python -m mechanical_mutants."""

import argparse
import collections
import functools
import time
from unittest import mock

from refqcd.validation.checking import verdict

from .cases import FAMILIES, Program
from .judge import NAMED, OUTCOMES, check, judge
from .mutation import draw, family_of
from .population import HALVES, kernels_digest, screen, seeds_of, stored, variant_of


def timed(function, spans):
    @functools.wraps(function)
    def wrapper(*fields, **params):
        started = time.process_time()
        try:
            return function(*fields, **params)
        finally:
            spans.append((started, time.process_time()))

    return wrapper


def examine(seed, verbose):
    """Print one mutant's line, and return its family, its outcome and the diagnosis's own CPU time."""
    mutant, calls, diagnoses = draw(seed), [], []
    params, program = variant_of(mutant), Program(mutant.kernel, timed(mutant.program.function, calls))
    with mock.patch.object(verdict, "diagnose", timed(verdict.diagnose, diagnoses)):
        result = check(program, params)
    seconds = sum(b - a - sum(end - start for start, end in calls if a <= start <= b) for a, b in diagnoses)
    outcome, reason = judge(mutant, params, result)
    cause = f"{result.causes[0].id}: {result.causes[0].text}" if result.causes else ""
    word = f"{outcome.upper()}{f' ({reason})' if reason else ''}"
    print(f"{seed} {mutant.family} {mutant.kernel} {mutant} | {word} {seconds:.1f} s | {cause}", flush=True)
    if verbose:
        print(f"  {params}\n  {result}\n  terms: {result.where.get('terms')}", flush=True)
    return mutant.family, outcome, seconds


def print_table(rows):
    print(f"\n{'family':12}{'mutants':>8}{''.join(f'{word:>12}' for word in OUTCOMES)}{'named':>8}{'longest':>10}")
    for family in (*FAMILIES, "all"):
        if own := [row for row in rows if family in (row[0], "all")]:
            counts = collections.Counter(outcome for _, outcome, _ in own)
            cells = "".join(f"{counts[word]:12}" for word in OUTCOMES)
            print(f"{family:12}{len(own):8}{cells}{counts[NAMED] / len(own):8.0%}{max(row[2] for row in own):8.1f} s")
    print("Set aside, in both halves:", ", ".join(f"{n} {why}" for why, n in stored()["set aside"].items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default=HALVES[0])
    parser.add_argument("--family", choices=FAMILIES, nargs="+", default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, nargs="+", help="only these, which must be in the half")
    parser.add_argument("--verbose", action="store_true", help="add the parameters and the whole result")
    parser.add_argument("--list", action="store_true", help="show the mutants, and check none")
    parser.add_argument("--screen", action="store_true", help="find the mutants again, after an edit of the kernels")
    options = parser.parse_args()
    if options.screen:
        return screen()
    if stored()["kernels"] != kernels_digest():
        parser.error("the kernels have changed since the mutants were found; run --screen")
    if unknown := set(options.seeds or ()) - set(seeds_of(options.half)):
        parser.error(f"the {options.half} half has no mutant with the seeds {sorted(unknown)}")
    seeds = [seed for seed in options.seeds or seeds_of(options.half) if family_of(seed) in options.family]
    if options.list:
        return print(
            *(f"{mutant.seed} {mutant.family} {mutant.kernel} {mutant}" for mutant in map(draw, seeds)), sep="\n"
        )
    return print_table([examine(seed, options.verbose) for seed in seeds])


if __name__ == "__main__":
    main()
