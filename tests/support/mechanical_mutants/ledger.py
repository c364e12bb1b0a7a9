"""The plain kernels pass each term of their formula through `term`, so that it can be recorded or left out."""

import contextlib

import numpy as np

STEPS = ("+x", "+y", "+z", "+t", "-x", "-y", "-z", "-t")
_SAMPLES = 64
_open = []


def term(value, spelling="", **directions):
    """Return `value`, which is the term along a path. In "nmN", a capital steps against the direction of that name."""
    if not _open:
        return value
    entries, left_out = _open[-1]
    path = tuple((directions[letter.lower()] + 4 * letter.isupper()) % 8 for letter in spelling)
    if path not in entries:
        entries[path] = np.ravel(value)[np.linspace(0, np.size(value) - 1, _SAMPLES).astype(int)]
    return value * 0 if path in left_out else value


@contextlib.contextmanager
def ledger(left_out=()):
    """Yield a dictionary that receives, for each path, a sample of its term's first value."""
    _open.append(({}, left_out))
    try:
        yield _open[-1][0]
    finally:
        _open.pop()


def read_path(text):
    return tuple(STEPS.index(text[n : n + 2]) for n in range(0, len(text), 2))


def spell(path):
    return "".join(STEPS[step] for step in path) or "the site term"


def reverse(path):
    return tuple((step + 4) % 8 for step in reversed(path))
