"""Composed operators, as sums of products of their even-odd blocks."""

from collections.abc import Iterator

import numpy as np

from ....catalogue.actions import ACTIONS, PREPARED_ACTIONS, apply_on_parity, scaled
from ....catalogue.entry import CATALOGUE
from ....catalogue.even_odd_forms import FORMS, FULL
from ....catalogue.roles import Role
from ....operators.operator import IDENTITY
from ..explanations import Explanation
from ..fields import Values
from ..problem import Problem
from .account import without_path
from .regression import drawn, sparse_fit
from .weights import sum_of

_LONGEST, _ROWS = 4, 400


def _products(problem: Problem) -> dict[str, Values]:
    """Apply each short product of A, A⁻¹ and K that has the form's number of hops at most."""
    call, entry = problem.call, problem.call.entry
    name = entry.stages.operator or entry.name
    action, inputs = (ACTIONS | PREPARED_ACTIONS)[name], dict(zip(call.input_kinds, call.inputs, strict=True))
    addend = {str(entry.addend): inputs.pop(str(entry.addend))} if call.value(Role.ADDEND) else {}
    *fields, (psi, source) = inputs.items()
    own = CATALOGUE[name].read({key: value for key, value in call.params.items() if key in action.parameters})
    dirac = scaled(action.built([x for _, x in fields], len(source), own), call.value(Role.SCALE, 1))
    dirac, mark = (dirac.dagger, "†") if call.value(Role.DAGGER) else (dirac, "")
    blocks = {
        f"K{mark}": dirac.off_diagonal(),
        f"A⁻{mark or '¹'}": dirac.diagonal_inverse(),
        f"A{mark}": dirac.diagonal(),
    }
    hop, inverse, diagonal = blocks
    level: dict[tuple[str, ...], Values] = {(key,): x for key, x in {psi: source, **addend}.items()}
    products, hops = dict(level), FORMS[call.value(Role.FORM, FULL)].hops
    for _ in range(_LONGEST):
        words = [(block, *word) for word in level for block in blocks if {block, word[0]} != {inverse, diagonal}]
        words = [w for w in words if w[-1] == psi and w.count(hop) <= hops and len(w) - w.count(hop) <= 3]
        level = {word: blocks[word[0]](level[word[1:]]) for word in words}
        products |= level
    parity, five = call.value(Role.PARITY), entry.parity_counts_s
    return {
        " ".join(word): apply_on_parity(IDENTITY, x, None, parity, flips=False, five=five)
        for word, x in products.items()
    }


def by_blocks(problem: Problem) -> Iterator[Explanation]:
    """Write the user's and the right result in the blocks, which shows one that is missing, doubled or misplaced."""
    call, entry = problem.call, problem.call.entry
    is_composed = entry.stages.operator or (
        entry.name in ACTIONS | PREPARED_ACTIONS and FORMS[call.value(Role.FORM)].schur
    )
    if not is_composed or call.right_hand_sides or call.value(Role.NORMAL):
        return
    products, noise = _products(problem), problem.tolerance * float(problem.scale)
    rows, names = drawn(np.flatnonzero(problem.finite & (problem.want != 0)), _ROWS), list(products)
    columns = np.array([x.ravel()[rows] for x in products.values()])
    got, want = (sparse_fit(columns, x.ravel()[rows], noise) for x in (problem.got, problem.want))
    if got and want:
        model = np.sum([weight * products[names[k]] for k, weight in got[0].items()], axis=0)
        new, old = (
            sum_of([(weights[k], names[k]) for k in sorted(weights)], resolution) for weights, resolution in (got, want)
        )
        if (left := float(problem.errors_of(problem.got, model).max())) <= min(problem.tolerance, problem.error / 10):
            text = f"it is {new}, where {old} belongs (A is the operator's site term, and K its hopping term)"
            yield without_path(text, left, "weight")
