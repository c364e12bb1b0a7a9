"""Sweeps over the catalogue take a seeded sample. With REFQCD_EXHAUSTIVE=1 (`tox -e exhaustive`) they take all."""

import functools
import os
import random

from refqcd.catalogue.entry import Call

EXHAUSTIVE = bool(os.environ.get("REFQCD_EXHAUSTIVE"))
_DERIVED_FAMILIES = ("force", "pseudofermion")


def shuffled(items, seed):
    """The seed is a kernel's name, so that a new entry changes no other's sample."""
    return random.Random(seed).sample(list(items), len(items))


def sample(items, count, seed):
    return list(items) if EXHAUSTIVE else shuffled(items, seed)[:count]


def representatives(entries):
    """Of the solves and forces that one function makes for many operators, keep the first for each kind of field."""
    found = {}
    for entry in entries:
        is_derived = entry.accuracy == "iterative" or entry.family in _DERIVED_FAMILIES
        path = _source(entry.function), tuple(entry.outputs), *list(entry.inputs.values())[-1:]
        found.setdefault(path if is_derived and not EXHAUSTIVE else entry.name, entry)
    return list(found.values())


def _source(function):
    if isinstance(function, functools.partial):
        return _source(function.func)
    return getattr(function, "__code__", function)


def remember_runs(monkeypatch):
    """Compute each call of a kernel once, for a test that judges many results against the same references."""
    run, done = Call.run, {}

    def remembered(call, inputs=None, **changes):
        fields = call.inputs if inputs is None else inputs
        setting = call.entry.function, call.backend, call.precision, repr({**call.params, **changes})
        key = *setting, *((x.shape, x.tobytes()) for x in fields)
        if key not in done:
            done[key] = run(call, inputs, **changes)
        return done[key]

    monkeypatch.setattr(Call, "run", remembered)
