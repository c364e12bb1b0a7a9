"""Which seeds give a new mutant that changes the result. Finding them takes minutes, so they are stored."""

import ast
import collections
import functools
import hashlib
import json
import signal
import warnings
from pathlib import Path

import numpy as np

from .cases import VALUES, same, variants
from .mutation import SOURCES, draw, sound

HALVES = ("development", "unseen")
"""Those of the first and of the second half of the seeds. A change that was drawn before does not count again."""
_STORE = Path(__file__).with_name("population.json")
_SEEDS, _CPU_SECONDS = 2000, 60


def kernels_digest():
    return hashlib.sha256(repr((SOURCES, [list(values) for values in VALUES.values()])).encode()).hexdigest()[:16]


def stored():
    return json.loads(_STORE.read_text("utf-8"))


def seeds_of(half):
    return [seed for seed in map(int, stored()["variant of seed"]) if HALVES[2 * seed // _SEEDS] == half]


def variant_of(mutant):
    return variants(mutant.kernel, mutant.seed)[stored()["variant of seed"][str(mutant.seed)]]


@functools.lru_cache(maxsize=200)
def _right(kernel, items):
    return sound(kernel)(sound(kernel).inputs(dict(items)), dict(items))


def _effect(mutant, params):
    """Return a few sums of the mutant's result if that is wrong, which tell it from other mutants'."""
    want, got = _right(mutant.kernel, tuple(params.items())), mutant.program(mutant.program.inputs(params), params)
    if any(got[name].shape != want[name].shape for name in want):
        raise ValueError("the result has another shape")
    if all(same(got[name], want[name]) for name in want):
        return None
    with np.errstate(all="ignore"):
        sums = [np.sum((got[name] - x).ravel() * np.cos(np.arange(x.size))) for name, x in want.items()]
    return tuple(f"{complex(total):.6g}" for total in sums)


def _first_effect(mutant, seed):
    for number, params in enumerate(variants(mutant.kernel, seed)):
        if effect := _effect(mutant, params):
            return number, params, effect
    return None


def _out_of_time(*_):
    raise TimeoutError


def _screened(mutant, earlier):
    """Return the number of the first variant in which a mutant shows, or the reason to set it aside."""
    signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
    try:
        with warnings.catch_warnings(action="error"):
            found = _first_effect(mutant, mutant.seed)
            # Two changes with one effect are one mutant, which only the same variant can show.
            comparable = found and (_first_effect(mutant, 0) or found)
    except TimeoutError:
        return "hangs"
    except Exception:
        return "raises"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    if found is None:
        return "changes nothing"
    if (key := (mutant.kernel, repr(comparable[1:]))) in earlier:
        return "repeats an earlier one"
    earlier.update([key, ast.dump(mutant.definition)])
    return found[0]


def screen():
    """Go through the seeds in order, and store the outcome."""
    signal.signal(signal.SIGVTALRM, _out_of_time)
    kept, set_aside, earlier = {}, collections.Counter(), set()
    for mutant in map(draw, range(_SEEDS)):
        found = "repeats an earlier one" if ast.dump(mutant.definition) in earlier else _screened(mutant, earlier)
        if isinstance(found, str):
            set_aside[found] += 1
        else:
            kept[mutant.seed] = found
    population = {"kernels": kernels_digest(), "set aside": set_aside, "variant of seed": kept}
    _STORE.write_text(json.dumps(population) + "\n", "utf-8")
